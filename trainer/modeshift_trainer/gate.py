"""The robustness gate: exported files must hold up on sets of growing variability."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from modeshift.adapters.bundles.interpreter import Model
from modeshift.arrays import Floats
from modeshift.diagnosis.features import decode_cracks
from modeshift_bridge.errors import ModeshiftError
from modeshift_trainer.family import Family
from modeshift_trainer.metrics import detection_scores
from modeshift_trainer.scenarios import CLASS_NOISE, Scenarios, Variability, draw_states

MAX_BUNDLE_BYTES = 1_950_000
"""With the manifest, this keeps a bundle under 2 MB."""

PLACED_WITHIN = 0.02
_CASES = 1500

_AT_LEAST = {"tpr": 0.95, "tnr": 0.95, "precision": 0.95, "class_accuracy": 0.9, "placed": 0.85}
_AT_MOST = {"position_error": 0.004, "severity_error": 0.06}


class GateError(ModeshiftError):
    """The trained models are not good enough to be used."""


class Errors(NamedTuple):
    """(cracks,) position errors over the length, and relative errors of the severity."""

    position: Floats
    severity: Floats


def _ladder() -> dict[str, Variability]:
    # All sets hold like cracks. A fainter one is just what noise looks like in the other sets.
    sets = {"ideal": (last := Variability(detectable_at=CLASS_NOISE))}
    sets["+noise"] = last = replace(last, noise=(CLASS_NOISE, CLASS_NOISE))
    sets["+missing modes"] = last = replace(last, missing=(0.4, 0.3, 0.3))
    sets["+clamp"] = last = replace(last, clamp=0.5)
    sets["+temperature"] = last = replace(last, temperature=True)
    sets["+slenderness"] = replace(last, slenderness=True)
    return sets


LADDER = _ladder()
"""Each set varies in one way more than the set before it."""


def ladder_sets(family: Family, rng: np.random.Generator) -> dict[str, Scenarios]:
    return {name: draw_states(family, each, _CASES, rng) for name, each in LADDER.items()}


def crack_errors(outputs: Floats, cracks: Scenarios, reach: float) -> Errors:
    positions, severities = decode_cracks(np.asarray(outputs), cracks.spreads, reach)
    return Errors(np.abs(positions - cracks.positions), np.abs(severities / cracks.severities - 1))


def vote_scores(votes: Floats, states: Scenarios) -> dict[str, float]:
    """A positive is a crack, DS1 to DS3."""
    chosen = votes.argmax(axis=1)
    detection = detection_scores(states.is_cracked, np.isin(chosen, (1, 2, 3)))
    return detection._asdict() | {"class_accuracy": float(np.mean(chosen == states.classes))}


def placing_scores(errors: Errors) -> dict[str, float]:
    """Median errors, and the share of cracks placed within PLACED_WITHIN of the length."""
    return {
        "position_error": float(np.median(errors.position)),
        "severity_error": float(np.median(errors.severity)),
        "placed": float(np.mean(errors.position <= PLACED_WITHIN)),
    }


def pass_gate(
    files: Mapping[str, bytes], family: Family, rng: np.random.Generator
) -> dict[str, dict[str, dict[str, float]]]:
    """Scores by set and model, from the node's own interpreter. Raises if any falls short."""
    models = {name: Model(content, name) for name, content in files.items()}
    scores = {}
    for label, states in ladder_sets(family, rng).items():
        cracks = states[states.is_cracked]
        scores[label] = {"voters": vote_scores(models["voters"](states.voter_inputs), states)}
        for name in ("lcnr", "ensemble"):
            outputs = models[name](cracks.regressor_inputs)
            errors = crack_errors(outputs, cracks, family.coverage.reach)
            scores[label][name] = placing_scores(errors)

    faults = [
        f"{name} has {key} {value:.3g} on the set {label!r}, and the limit is "
        f"{(_AT_LEAST | _AT_MOST)[key]}"
        for label, by_model in scores.items()
        for name, values in by_model.items()
        for key, value in values.items()
        if not _AT_LEAST.get(key, -np.inf) <= value <= _AT_MOST.get(key, np.inf)
    ]
    if (size := sum(map(len, files.values()))) > MAX_BUNDLE_BYTES:
        faults.append(f"the files hold {size:,} bytes, and the limit is {MAX_BUNDLE_BYTES:,}")
    if faults:
        raise GateError(
            f"no bundle was written, as {len(faults)} of the gate's checks failed: "
            + "; ".join(faults[:3])
        )
    return scores
