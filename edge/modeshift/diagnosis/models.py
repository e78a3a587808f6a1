"""What the diagnosis asks of a bundle of learned models.

On a beam they are a second opinion, and move no crack: the fit is measured to miss less often.
On a learned structure theirs is the crack that is published.
"""

from typing import NamedTuple, Protocol

import numpy as np

from modeshift.arrays import MODES
from modeshift.diagnosis.bounds import FittedCrack
from modeshift.diagnosis.evidence import MODES_TO_PLACE, Evidence, Reference
from modeshift.diagnosis.features import Sight
from modeshift.diagnosis.learned import published
from modeshift.diagnosis.logic import within
from modeshift.diagnosis.patterns import patterns_of
from modeshift.diagnosis.report import Answer, Answers
from modeshift.diagnosis.verdict import Verdict
from modeshift.physics.compliance import severity_of
from modeshift.physics.learned import Learned

_AGREEMENT = 0.03  # Distance over the length at which the models stop agreeing with the fit.


class Proposal(NamedTuple):
    position: float
    """Over the length."""
    compliance: float


class Proposals(NamedTuple):
    lcnr: Proposal
    ensemble: Proposal
    is_mirrored: bool
    """Whether the member is symmetric, so that both measure from the nearer end."""


class Models(Protocol):
    def propose(self, sight: Sight) -> Proposals:
        """Each model's single crack, whatever uniform shift lies under it."""


class Opinion(NamedTuple):
    cracks: list[FittedCrack]
    """Those to publish."""
    answers: Answers
    agreement: float | None
    """The truth of "a model puts it where the fit allows"."""


def second_opinion(
    models: Models | None, reference: Reference, evidence: Evidence, verdict: Verdict
) -> Opinion:
    cracks, length_mm = verdict.cracks, reference.member.length_mm
    if not cracks:
        return Opinion(cracks, Answers(), None)

    def answer(crack: Proposal | FittedCrack) -> Answer:
        severity = float(severity_of(crack.compliance))
        return Answer(round(float(crack.position) * length_mm, 2), round(severity, 7))

    if models is None or (sight := sight_of(reference, evidence)) is None:
        return Opinion(cracks, Answers(physics=answer(cracks[0])), None)
    proposals = models.propose(sight)
    answers = Answers(answer(proposals.lcnr), answer(proposals.ensemble), answer(cracks[0]))
    if len(cracks) > 1:
        return Opinion(cracks, answers, None)
    agreement = _agreement(proposals, cracks[0])
    if isinstance(member := reference.member, Learned):
        cracks = [published(proposals[:2], cracks[0], member.runs)]
    return Opinion(cracks, answers, agreement)


def sight_of(reference: Reference, evidence: Evidence) -> Sight | None:
    """The main plane of the evidence; None if it has too few modes to place a crack."""
    shifts, covariance = evidence.shifts, evidence.covariance
    patterns = patterns_of(reference.member, reference.mountings)
    drops, seen = shifts.drops[:MODES], shifts.seen[:MODES]
    if patterns.is_round and patterns.planes == 2:
        # A crack's angle only shares its drop between the planes, so their sum is free of it.
        in_both = seen & shifts.seen[MODES:]
        if np.count_nonzero(in_both) >= MODES_TO_PLACE:
            drops, seen = (drops + shifts.drops[MODES:]) * in_both, in_both
            covariance = covariance.reshape(2, MODES, 2, MODES).sum(axis=(0, 2))
    if np.count_nonzero(seen) < MODES_TO_PLACE:
        return None
    return Sight(patterns, reference.signatures, drops, seen, covariance[:MODES, :MODES])


def _agreement(proposals: Proposals, crack: FittedCrack) -> float:
    low, high = crack.interval
    truths = []
    for position, _ in (proposals.lcnr, proposals.ensemble):
        meant = [position, 1 - position] if proposals.is_mirrored else [position]
        distances = [max(low - x, x - high, 0.0) for x in meant]
        distances += [abs(x - other) for x in meant for other in crack.others]
        truths.append(within(min(distances) ** 2, _AGREEMENT))
    return sum(truths) / 2
