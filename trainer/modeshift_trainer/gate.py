"""The robustness gate: exported files must hold up on sets of growing variability."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from modeshift.adapters.bundles.beam_models import MemberModels
from modeshift.adapters.bundles.interpreter import Model
from modeshift.arrays import Floats
from modeshift.diagnosis.bounds import FITS_AS_WELL
from modeshift.diagnosis.features import MISFIT, PLACES
from modeshift_bridge.errors import ModeshiftError
from modeshift_trainer.cases import Cases
from modeshift_trainer.variability import USUAL_NOISE, Variability

MAX_BUNDLE_BYTES = 1_950_000
"""With the manifest, this keeps a bundle under 2 MB."""

PLACED_WITHIN = 0.02
_CASES = 600
_FITS_AS_WELL = np.log1p(FITS_AS_WELL) / 3  # As the column MISFIT holds it.
_AT_LEAST = {"placed": 0.85}
_AT_MOST = {"position_error": 0.004, "severity_error": 0.06}

Draw = Callable[[Variability, int, np.random.Generator], Cases]
"""A source of so many cases."""


class GateError(ModeshiftError):
    """The trained models are not good enough to be used."""


class Errors(NamedTuple):
    """(cracks,) position errors over the length, and relative errors of the severity."""

    position: Floats
    severity: Floats


def _ladder() -> dict[str, Variability]:
    # All sets hold like cracks. A fainter one is just what noise looks like in the other sets.
    sets = {"ideal": (last := Variability(detectable_at=2 * USUAL_NOISE))}
    sets["+noise"] = last = replace(last, noise=(USUAL_NOISE, USUAL_NOISE))
    sets["+missing modes"] = last = replace(last, missing=(0.6, 0.2, 0.2))
    sets["+clamp and weather"] = last = replace(last, clamp=0.3, temperature=True, weather=0.3)
    sets["+wild mode"] = replace(last, wild=0.05)
    return sets


LADDER = _ladder()
"""Each set varies in one way more than the set before it."""


def errors_of(files: Mapping[str, bytes], cases: Cases) -> dict[str, Errors]:
    """By model, from the node's own interpreter."""
    models = MemberModels(Model(files["lcnr"]), Model(files["ensemble"]))
    answers = np.array([models.answer(cases.places(k), 1.0)[:2] for k in range(len(cases))])
    # On a member that is nearly symmetric, no model can be blamed for a mirror point that fits.
    mirrors = np.round((1 - cases.positions) * (PLACES - 1)).astype(int)
    has_twin = cases.rows[np.arange(len(cases)), mirrors, MISFIT] < _FITS_AS_WELL
    truths = np.array([cases.positions, np.where(has_twin, 1 - cases.positions, cases.positions)])
    errors = {}
    for index, name in enumerate(("lcnr", "ensemble")):
        positions, sizes = answers[:, index].T
        misses = np.abs(positions - truths).min(axis=0)
        errors[name] = Errors(misses, np.abs(sizes / np.exp(cases.log_sizes) - 1))
    return errors


def placing_scores(errors: Errors) -> dict[str, float]:
    """Median errors, and the share of cracks placed within PLACED_WITHIN of the length."""
    return {
        "position_error": float(np.median(errors.position)),
        "severity_error": float(np.median(errors.severity)),
        "placed": float(np.mean(errors.position <= PLACED_WITHIN)),
    }


def pass_gate(
    files: Mapping[str, bytes], draw: Draw, rng: np.random.Generator
) -> dict[str, dict[str, dict[str, float]]]:
    """Scores by set and model. Raises if any falls short."""
    scores = {}
    for label, variability in LADDER.items():
        errors = errors_of(files, draw(variability, _CASES, rng))
        scores[label] = {name: placing_scores(each) for name, each in errors.items()}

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
