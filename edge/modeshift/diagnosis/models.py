"""What the diagnosis asks of a bundle of learned models, already bound to one beam."""

from typing import NamedTuple, Protocol

import numpy as np

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis.evidence import MODES_TO_PLACE, Evidence, rfs_of
from modeshift.diagnosis.logic import within
from modeshift.diagnosis.report import Answer, Answers, Crack
from modeshift.diagnosis.verdict import Verdict
from modeshift.physics.member import Member

_AGREEMENT = 0.03  # Distance over the length at which the models stop agreeing with the fit.


class Proposal(NamedTuple):
    position: float
    """Over the length; from the nearer end, unless the beam is a cantilever."""
    severity: float


class Proposals(NamedTuple):
    lcnr: Proposal
    ensemble: Proposal


class Models(Protocol):
    def propose(self, rfs: Floats) -> Proposals:
        """Each regressor's single crack, whatever uniform shift lies under it.

        `rfs` is (MODES,), NaN for a mode not seen, after temperature compensation.
        """


def second_opinion(
    models: Models | None, evidence: Evidence, verdict: Verdict, cracks: list[Crack], member: Member
) -> tuple[Answers, float | None]:
    """Each model's own crack, and the truth of "a model puts it where the fit allows"."""
    if not cracks:
        return Answers(), None
    physics, shifts = Answer(cracks[0].position_mm, cracks[0].severity), evidence.shifts
    if models is None or np.count_nonzero(shifts.seen[:MODES]) < MODES_TO_PLACE:
        return Answers(physics=physics), None
    proposals = models.propose(np.where(shifts.seen, rfs_of(shifts.drops), np.nan)[:MODES])
    lcnr, ensemble = (
        Answer(round(x * member.length_mm, 2), round(size, 7)) for x, size in proposals
    )
    crack = verdict.cracks[0]
    low, high = crack.interval
    truths = []
    for position, _ in proposals:
        meant = [position] if member.supports == "clamped-free" else [position, 1 - position]
        distances = [max(low - x, x - high, 0.0) for x in meant]
        distances += [abs(x - other) for x in meant for other in crack.others]
        truths.append(within(min(distances) ** 2, _AGREEMENT))
    return Answers(lcnr, ensemble, physics), sum(truths) / 2 if len(cracks) == 1 else None
