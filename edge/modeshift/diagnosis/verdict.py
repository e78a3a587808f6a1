"""Evidence to a state: is there a change, does a crack explain it, or do all modes move alike?"""

import math
from enum import Enum, auto

import numpy as np
from msgspec import Struct

from modeshift.arrays import IDENTITY, Floats
from modeshift.diagnosis.evidence import MODES_TO_PLACE, Evidence
from modeshift.diagnosis.fit import Fit, fit_one_crack
from modeshift.diagnosis.logic import TRUE_FROM, within
from modeshift.diagnosis.models import Models, Proposals
from modeshift.diagnosis.pair import fit_two_cracks
from modeshift.diagnosis.report import State
from modeshift.diagnosis.scan import ROOT_PENALTY, Patterns, Weighting
from modeshift.diagnosis.tolerances import crack_variances
from modeshift.physics.member import Member
from modeshift.physics.modes import along

DETECTION = 25.0
"""Chi-square that a crack or a common drop must gain in one reading: five standard errors."""

_MODES_FOR_TWO = 6
_PAIR_GAIN = 8.0  # A second crack must also cut the misfit by this factor.
_ROOT_ZONE = 0.05  # Nearer the clamp than this, a crack and a loose clamp look alike.
_FIELD_ERROR = 0.025  # Misfit per mode, over the span of the shifts, that real fixtures may add.
_AGREEMENT = 0.03  # Distance over the length at which the models stop agreeing with the fit.
_CONVINCING = 0.7  # A fit this true stands even when the models disagree.


class Cause(Enum):
    """Why a state was chosen, where the state alone does not say."""

    PLAIN = auto()
    TOO_FEW_MODES = auto()
    NO_FIT = auto()
    MODELS_DISAGREE = auto()
    UNIFORM = auto()


class Verdict(Struct, frozen=True):
    state: State
    cause: Cause = Cause.PLAIN
    offset: float = 0.0
    """The drop that all modes share, after temperature compensation."""
    root_drop: float = 0.0
    """The same, where it is significant and a clamp could cause it."""
    fit: Fit | None = None
    proposals: Proposals | None = None
    explains_shifts: float | None = None
    models_agree: float | None = None


def decide(
    patterns: Patterns, evidence: Evidence, models: Models | None, modes_needed: int
) -> Verdict:
    modes = evidence.modes
    if not modes:
        return Verdict("insufficient_data")
    # Pooled evidence is looked at again with every reading, so it must clear a higher bar.
    bar = (DETECTION + 4 * math.log(evidence.readings)) * evidence.caution
    clamp = max(evidence.floor, 0.0) ** 2 * patterns.root_covariance
    covariance = evidence.noise + evidence.bias + clamp
    uniform = Weighting(covariance, evidence.offset_sigma)
    common = float(evidence.drops @ uniform.common)
    unevenness = uniform.chi_square(evidence.drops - common * uniform.offset_error)
    harmless_cost = unevenness + common**2 * (1 - uniform.absorbed[0, 0])
    misfit_bar = bar + 2 * (modes - 1)

    offset, explains = common * uniform.offset_error, within(unevenness, math.sqrt(misfit_bar))
    state, cause = _uniform_state(patterns, evidence, offset, uniform, bar)
    if unevenness > misfit_bar:
        state, cause = "unexplained", Cause.NO_FIT
    if modes < MODES_TO_PLACE and state in ("root", "unexplained"):
        return Verdict("unexplained", Cause.TOO_FEW_MODES, offset, explains_shifts=explains)
    if modes < modes_needed:
        return Verdict("insufficient_data", offset=offset)
    verdict = Verdict(state, cause, offset, offset * (state == "root"), explains_shifts=explains)
    if modes < MODES_TO_PLACE or harmless_cost < bar or unevenness < ROOT_PENALTY:
        return verdict

    proposals = models.propose(measured_rfs(evidence)) if models else None
    covariance = covariance + IDENTITY * crack_variances(evidence, patterns.basis)
    fit, covariance = _best_fit(patterns, evidence, covariance, proposals, bar)
    # A span crack that needs no help from the clamp has only to beat the clamp by a little.
    is_distinct = not fit.is_offset_free and fit.cracks[0].position > _ROOT_ZONE
    margin = ROOT_PENALTY if is_distinct else bar
    if harmless_cost - fit.cost < bar or unevenness - fit.misfit < margin:
        return verdict

    explains = _explains(evidence, fit, covariance, misfit_bar)
    agree = _agreement(fit, proposals, patterns.beam)
    if explains < TRUE_FROM:
        return Verdict("unexplained", Cause.NO_FIT, verdict.offset, explains_shifts=explains)
    if agree is not None and agree < TRUE_FROM and explains < _CONVINCING:
        cause = Cause.MODELS_DISAGREE
        return Verdict("unexplained", cause, verdict.offset, 0.0, None, None, explains, agree)
    is_loose = fit.is_offset_free or (
        evidence.weather > 0 and fit.offset > _least_offset(evidence, uniform)
    )
    root_drop = max(fit.offset, 0.0) if is_loose and patterns.beam.is_clamped else 0.0
    return Verdict("crack", Cause.PLAIN, fit.offset, root_drop, fit, proposals, explains, agree)


def measured_rfs(evidence: Evidence, offset: float = 0.0) -> Floats:
    """(MODES,) compensated RFS less a common drop, NaN for a mode not seen."""
    return np.where(evidence.seen, -np.expm1(offset - evidence.drops), np.nan)


def _uniform_state(
    patterns: Patterns, evidence: Evidence, offset: float, weighting: Weighting, bar: float
) -> tuple[State, Cause]:
    """The state if all modes moved alike."""
    unremarkable = math.sqrt(bar) * math.hypot(weighting.offset_error, evidence.drift_sigma)
    if abs(offset) <= unremarkable:
        return "healthy", Cause.PLAIN
    if abs(offset) <= math.hypot(unremarkable, evidence.weather):
        return "uniform_shift", Cause.PLAIN
    if offset > 0 and patterns.beam.is_clamped:
        return "root", Cause.PLAIN
    return "unexplained", Cause.UNIFORM


def _best_fit(
    patterns: Patterns,
    evidence: Evidence,
    covariance: Floats,
    proposals: Proposals | None,
    bar: float,
) -> tuple[Fit, Floats]:
    """One crack, or two where the data demands it, and the covariance it was fitted under."""
    weighting = Weighting(covariance, evidence.offset_sigma)
    starts = [proposal.position for proposal in proposals or ()]
    one = fit_one_crack(patterns, evidence, weighting, starts)
    if one.misfit > bar:
        # The spring's second-order effect is its least certain part: a crack that is wide, or
        # partly closed, has less of it. Doubt that before believing in a second crack.
        first_order = along(patterns.first_order, np.array(one.cracks[0].position))
        doubt = one.drops - one.offset - one.cracks[0].compliance * first_order
        lenient = covariance + np.outer(doubt, doubt)
        one = fit_one_crack(patterns, evidence, Weighting(lenient, evidence.offset_sigma), starts)
        if evidence.modes >= _MODES_FOR_TWO and one.misfit > bar:
            two = fit_two_cracks(patterns, evidence, weighting)
            if two and two.misfit < min(bar, one.misfit / _PAIR_GAIN) and one.cost - two.cost > bar:
                return two, covariance
        return one, lenient
    return one, covariance


def _explains(evidence: Evidence, fit: Fit, covariance: Floats, misfit_bar: float) -> float:
    residual = evidence.drops - fit.drops
    loose = covariance + (_FIELD_ERROR * evidence.span) ** 2 * IDENTITY
    return within(float(residual @ np.linalg.solve(loose, residual)), math.sqrt(misfit_bar))


def _agreement(fit: Fit, proposals: Proposals | None, beam: Member) -> float | None:
    """Truth of "a model puts the crack where the fit allows it". The models know of one crack."""
    if proposals is None or len(fit.cracks) > 1:
        return None
    crack = fit.cracks[0]
    low, high = crack.interval
    truths = []
    for position, _ in proposals:
        meant = [position] if beam.supports == "clamped-free" else [position, 1 - position]
        distances = [max(low - x, x - high, 0.0) for x in meant]
        distances += [abs(x - other) for x in meant for other in crack.others]
        truths.append(within(min(distances) ** 2, _AGREEMENT))
    return sum(truths) / len(truths)


def _least_offset(evidence: Evidence, uniform: Weighting) -> float:
    """The smallest common drop that stands out beside a crack."""
    if evidence.modes <= MODES_TO_PLACE:
        return evidence.weather
    return 3 * math.hypot(2 * uniform.offset_error, evidence.drift_sigma, 0.01 * evidence.span)
