"""Sets of growing variability, and the scores of the papers' models on them."""

from dataclasses import replace

import numpy as np

from modeshift.arrays import Floats
from modeshift.diagnosis.uniform_features import decode_cracks
from modeshift_trainer.gate import Errors
from modeshift_trainer.metrics import detection_scores
from modeshift_trainer.studies.paper.scenarios import Scenarios, draw_states
from modeshift_trainer.variability import USUAL_NOISE, Variability

_CASES = 1500


def _ladder() -> dict[str, Variability]:
    # All sets hold like cracks. A fainter one is just what noise looks like in the other sets.
    sets = {"ideal": (last := Variability(detectable_at=USUAL_NOISE))}
    sets["+noise"] = last = replace(last, noise=(USUAL_NOISE, USUAL_NOISE))
    sets["+missing modes"] = last = replace(last, missing=(0.4, 0.3, 0.3))
    sets["+clamp"] = last = replace(last, clamp=0.5)
    sets["+temperature"] = last = replace(last, temperature=True)
    sets["+slenderness"] = replace(last, slenderness=True)
    return sets


LADDER = _ladder()
"""Each set varies in one way more than the set before it."""


def ladder_sets(rng: np.random.Generator) -> dict[str, Scenarios]:
    return {name: draw_states(each, _CASES, rng) for name, each in LADDER.items()}


def crack_errors(outputs: Floats, cracks: Scenarios) -> Errors:
    positions, severities = decode_cracks(np.asarray(outputs), cracks.spreads, 1.0)
    return Errors(np.abs(positions - cracks.positions), np.abs(severities / cracks.severities - 1))


def vote_scores(votes: Floats, states: Scenarios) -> dict[str, float]:
    """A positive is a crack, DS1 to DS3."""
    chosen = votes.argmax(axis=1)
    detection = detection_scores(states.is_cracked, np.isin(chosen, (1, 2, 3)))
    return detection._asdict() | {"class_accuracy": float(np.mean(chosen == states.classes))}
