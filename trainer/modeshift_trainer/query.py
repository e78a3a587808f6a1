"""The truth of a statement about a bundle, over simulated cracks."""

from typing import Literal

import numpy as np
from msgspec import Struct

from modeshift.adapters.bundles.beam_models import Coverage
from modeshift.adapters.bundles.manifest import Bundle
from modeshift.diagnosis.features import decode_cracks
from modeshift.diagnosis.logic import within
from modeshift.physics.member import Member
from modeshift_trainer.logic import forall
from modeshift_trainer.scenarios import Variability, joined, simulate
from modeshift_trainer.statement import Statement

_CASES, _AT_A_TIME = 2000, 200
_WORST = 5


class CounterExample(Struct, frozen=True):
    position_mm: float
    depth_mm: float
    severity: float
    found_position_mm: float
    found_severity: float
    error: float
    """In the statement's unit."""


class Answer(Struct, frozen=True):
    model: Literal["lcnr", "ensemble"]
    truth: float
    """Real Logic's forall, which weighs every miss by its size."""
    holds: bool
    """Whether no case at all misses the tolerance."""
    cases: int
    failures: int
    counter_examples: list[CounterExample]


def ask(
    statement: Statement,
    beam: Member,
    bundle: Bundle[Coverage],
    noise: float,
    model_error: bool,
    seed: int,
) -> list[Answer]:
    """One answer for each regressor. Cracks too faint to detect count as well."""
    rng, reach = np.random.default_rng(seed), bundle.manifest.details.reach
    variability = Variability(
        noise=(noise, noise),
        missing=(0.0,) * statement.modes_missing + (1.0,),
        clamp=float(statement.weak_clamp),
        model_error=model_error,
    )
    positions_mm = rng.uniform(*statement.positions_mm, (_CASES // _AT_A_TIME, _AT_A_TIME))
    depths = rng.uniform(*statement.depths, positions_mm.shape)
    parts = zip(positions_mm / beam.length_mm, depths, strict=True)
    cracks = joined([simulate(beam, reach, *part, variability, rng)[0] for part in parts])
    true_mm, depths_mm = positions_mm.ravel(), depths.ravel() * beam.section_at(0).height

    answers = []
    for name in ("lcnr", "ensemble"):
        outputs = bundle.model(name)(cracks.regressor_inputs)
        positions, severities = decode_cracks(outputs, cracks.spreads, reach)
        # On a symmetric beam the mirror point is as good an answer.
        positions = np.where(true_mm > reach * beam.length_mm, 1 - positions, positions)
        found_mm = positions * beam.length_mm
        if statement.unit == "mm":
            errors = np.abs(found_mm - true_mm)
        else:
            errors = 100 * np.abs(severities / cracks.severities - 1)
        failures = int((errors > statement.tolerance).sum())
        table = np.c_[true_mm, depths_mm, cracks.severities, found_mm, severities, errors]
        worst = table[np.argsort(-errors)[: min(failures, _WORST)]].round(6).tolist()
        truth = round(float(forall(within(errors**2, statement.tolerance))), 4)
        examples = [CounterExample(*row) for row in worst]
        answers.append(Answer(name, truth, not failures, _CASES, failures, examples))
    return answers
