"""The truth of a statement about a bundle, over simulated cracks."""

from typing import Literal

import numpy as np
from msgspec import Struct

from modeshift.diagnosis.logic import within
from modeshift.diagnosis.models import Models
from modeshift.physics.compliance import crack_spring, severity_of
from modeshift.physics.member import Member
from modeshift.physics.mounting import unknown_mounting
from modeshift_trainer.cases import simulate
from modeshift_trainer.logic import forall
from modeshift_trainer.statement import Statement
from modeshift_trainer.variability import Variability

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
    models: Models,
    noise: float,
    model_error: bool,
    seed: int,
) -> list[Answer]:
    """One answer for each regressor. Cracks too faint to detect count as well."""
    rng, fitted = np.random.default_rng(seed), unknown_mounting(beam)
    variability = Variability(
        noise=(noise, noise),
        missing=(0.0,) * statement.modes_missing + (1.0,),
        clamp=float(statement.weak_clamp),
        model_error=model_error,
    )
    positions_mm = rng.uniform(*statement.positions_mm, (_CASES // _AT_A_TIME, _AT_A_TIME))
    depths = rng.uniform(*statement.depths, positions_mm.shape)
    cracks = [
        crack
        for at_mm, shares in zip(positions_mm, depths, strict=True)
        for crack in simulate(
            beam, fitted, at_mm / beam.length_mm, shares[:, None], variability, rng
        )
    ]
    proposals = [models.propose(crack.sight) for crack in cracks]
    true_mm, true_severities = positions_mm.ravel(), severity_of([c.compliance for c in cracks])
    depths_mm = depths.ravel() * [crack_spring(beam, c.position).full_size_mm for c in cracks]
    # On a symmetric beam the mirror point is as good an answer.
    is_mirrored = (true_mm > beam.length_mm / 2) & [each.is_mirrored for each in proposals]

    answers = []
    for name in ("lcnr", "ensemble"):
        positions, compliances = np.transpose([getattr(each, name) for each in proposals])
        found_mm = np.where(is_mirrored, 1 - positions, positions) * beam.length_mm
        severities = severity_of(compliances)
        if statement.unit == "mm":
            errors = np.abs(found_mm - true_mm)
        else:
            errors = 100 * np.abs(severities / true_severities - 1)
        failures = int((errors > statement.tolerance).sum())
        table = np.c_[true_mm, depths_mm, true_severities, found_mm, severities, errors]
        worst = table[np.argsort(-errors)[: min(failures, _WORST)]].round(6).tolist()
        truth = round(float(forall(within(errors**2, statement.tolerance))), 4)
        examples = [CounterExample(*row) for row in worst]
        answers.append(Answer(name, truth, not failures, _CASES, failures, examples))
    return answers
