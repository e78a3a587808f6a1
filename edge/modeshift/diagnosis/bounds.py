"""How sure a crack's place and size are: their intervals, and the other places that fit too."""

import math

import numpy as np
from msgspec import Struct

from modeshift.arrays import Floats
from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.fit import Located
from modeshift.diagnosis.patterns import Patterns
from modeshift.diagnosis.scan import Profile
from modeshift.diagnosis.weighing import Weighed
from modeshift.physics.grid import CELLS

INSIDE_95 = 3.84
FITS_AS_WELL = 9.0

_LONGEST_STEP = 0.03  # The mounting's effect on a place is linear only so far.
_VAGUEST = np.diag([_LONGEST_STEP**-2, 1e-9])
_OTHER_SCALES = (4.0 ** np.arange(-4, 2) - 1)[:, None, None]
"""What makes the model's errors from a sixteenth to twice the size that is assumed."""


class FittedCrack(Struct, frozen=True):
    """Positions are over the length; intervals are 95 %."""

    position: float
    interval: tuple[float, float]
    others: list[float]
    compliance: float
    compliance_interval: tuple[float, float]
    gains: Floats
    """The change of the fitted compliance per change of each drop."""
    angle_deg: float | None = None


class Fit(Struct, frozen=True):
    cracks: list[FittedCrack]
    drops: Floats
    """Those of the cracks alone."""
    misfit: float
    cost: float


def bounded(found: Located, weighed: Weighed, evidence: Evidence, patterns: Patterns) -> Fit:
    position, compliance, misfit = found.position, found.compliance, found.misfit
    basins, node = found.basins, round(position * CELLS)
    # A fit that is worse than its errors allow has errors that are too small.
    inflation = max(misfit / max(evidence.modes - 1, 3), 1.0)
    least = min(misfit, found.profile.misfits.item(0, node))
    interval, compliances = _intervals(position, compliance, found.profile, least, inflation)
    rivals = sorted(zip(basins.misfits.tolist(), (basins.nodes / CELLS).tolist(), strict=True))
    others = [place for rival, place in rivals if rival <= misfit + FITS_AS_WELL * inflation]

    columns = np.array(
        [compliance * CELLS * basins.slopes[found.best], basins.patterns[found.best]]
    )
    weighted = columns @ found.precision
    spreads = np.linalg.inv(weighted @ columns.T + _VAGUEST)
    moves, gains = spreads @ weighted
    # An error in the mounting shifts a crack's pattern along the member, and its place with it.
    changes = compliance * found.factors * patterns.doubts[node]
    per_give, *per_doubt = (changes @ moves).tolist()
    step, variance = _slide(
        np.concatenate([columns, changes[1:][patterns.is_two_sided]]),
        found.covariance,
        weighed.model_errors[found.row],
        evidence.shifts.drops - found.drops,
    )
    if found.is_at_weld:  # The odds put it there, and not the misfit.
        step = 0.0
    if patterns.drop_per_give:
        step -= per_give * weighed.clamp_drops.item(found.row) / patterns.drop_per_give

    # The profile has the interval's shape, and the slide's variance its width.
    profiled = inflation * spreads.item(0)
    sides = zip(per_doubt, patterns.is_two_sided.tolist(), strict=True)
    more = max(variance - profiled, 0.0) + sum(move**2 for move, is_done in sides if not is_done)
    reach, narrowing = math.sqrt(INSIDE_95 * more), math.sqrt(min(variance / profiled, 1.0))
    low, high = (math.hypot((end - position) * narrowing, reach) for end in interval)
    position = min(max(position + step, 0.0), 1.0)
    crack = FittedCrack(
        position,
        (max(position - low, 0.0), min(position + high, 1.0)),
        [place for place in others if not -low <= place - position <= high],
        compliance,
        compliances,
        gains,
        found.angle_deg,
    )
    return Fit([crack], found.drops, misfit, found.cost)


def _slide(
    columns: Floats, covariance: Floats, model_errors: Floats, left: Floats
) -> tuple[float, float]:
    """The mean and the variance of a last correction to the place, from what the fit has `left`.

    `columns` are the drops per unit place, per unit size and per doubt of the mounting. The
    variances `model_errors` in `covariance` are only a guess at their scale, so it is averaged
    over: a crack that fits the model closely is placed more exactly than one that does not.
    """
    scaled = columns.copy()
    scaled[0] *= _LONGEST_STEP
    covariances = covariance + scaled.T @ scaled + _OTHER_SCALES * np.diag(model_errors)
    both = np.array([left, scaled[0] * _LONGEST_STEP])
    products = both @ np.linalg.solve(covariances, both.T[None])
    (misfits, slides), (_, known) = products.transpose(1, 2, 0)
    costs = misfits + np.linalg.slogdet(covariances)[1]
    weights = np.exp((costs.min() - costs) / 2)
    weights /= weights.sum()
    slide = float(weights @ slides)
    return slide, float(weights @ (_LONGEST_STEP**2 - known + (slides - slide) ** 2))


def _intervals(
    position: float, compliance: float, profile: Profile, least: float, inflation: float
) -> tuple[tuple[float, float], tuple[float, float]]:
    """Profile-likelihood intervals of the place and the size, within the basin of `position`."""
    excess = (profile.misfits[0] - least) / inflation
    (outside,) = (excess > INSIDE_95).nonzero()
    split = int(outside.searchsorted(position * CELLS))
    left = int(outside[split - 1]) if split else -1
    right = int(outside[split]) if split < len(outside) else CELLS + 1

    def edge(outer: int, inner: int) -> float:
        if not 0 <= outer <= CELLS:
            return inner / CELLS
        start, base = position, 0.0
        if left < inner < right and (inner / CELLS - start) * (outer - inner) > 0:
            start, base = inner / CELLS, math.sqrt(max(excess[inner], 0.0))
        share = (math.sqrt(INSIDE_95) - base) / (math.sqrt(excess[outer]) - base)
        return start + share * (outer / CELLS - start)

    basin, stiffnesses = slice(left + 1, right), profile.stiffnesses[0]
    reaches = np.sqrt((INSIDE_95 - excess[basin]) * inflation / stiffnesses[basin])
    centres = profile.sizes[0, basin]
    reach = math.sqrt(INSIDE_95 * inflation / stiffnesses[round(position * CELLS)])
    lowest = min([compliance - reach, *(centres - reaches).tolist()])
    highest = max([compliance + reach, *(centres + reaches).tolist()])
    return (edge(left, left + 1), edge(right, right - 1)), (max(lowest, 0.0), highest)
