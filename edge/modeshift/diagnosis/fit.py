"""One crack, exactly: its place, size and angle, their intervals, and the places that fit too."""

import math

import numpy as np
from msgspec import Struct

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis import tolerances
from modeshift.diagnosis.causes import FIRST, HYPOTHESES, Effect
from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.patterns import CRACK, MASS, Patterns
from modeshift.diagnosis.scan import AROUND, Profile, polished, profile_of
from modeshift.diagnosis.weighing import LEAST_GAIN, Weighed, pair_sums, placing_price
from modeshift.physics.grid import CELLS
from modeshift.physics.shifts import swarf

INSIDE_95 = 3.84
FITS_AS_WELL = 9.0

_BASINS = 6
_ANGLES = np.radians(np.linspace(0, 90, 46))[:, None]
_ANGLE_PRICE = 4.0
_WELD_ODDS = 6.0  # Poles crack at their base twenty times as often as at any one place near it.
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


def fit_crack(
    weighed: Weighed, row: int, evidence: Evidence, patterns: Patterns, gaps: Floats
) -> Fit:
    """Refine the crack that hypothesis `row` found."""
    assert weighed.placed is not None and weighed.owns is not None
    drops = evidence.shifts.drops
    case = row - FIRST["crack"]
    own, compliance = weighed.owns[case], float(weighed.placed.sizes[case])
    position = float(weighed.placed.nodes[case]) / CELLS
    covariance, precision = weighed.covariances[row], weighed.precisions[row]
    price = weighed.prices[row]
    is_paired = patterns.is_round and evidence.shifts.has_both_planes
    angle_deg, is_rough = None, Effect.ROUGH in HYPOTHESES[row].effects
    if is_paired:
        plain = covariance - weighed.crack_covariance
        price -= np.linalg.slogdet(covariance)[1] - _ANGLE_PRICE
        plain += tolerances.crack_covariance(patterns, np.maximum(own, 0.0), own.max(), True)
        precision = np.linalg.inv(plain)

    has_weld = is_paired and 0 in patterns.member.clamps
    for _ in range(2 if is_paired else 1):
        compliance = max(compliance, 1e-9)
        table = patterns.table(CRACK, pair_sums(own) if is_paired else own)
        factors = patterns.axial_factors(position, compliance, own)
        across = patterns.side_factor(position, compliance)
        if is_paired:
            whole = compliance * factors * table[:, round(position * CELLS)]
            angle_deg, shares, swings = _angle(whole, across, gaps, drops, precision)
            factors *= shares
            covariance = plain + tolerances.pair_covariance(swings * (4 if is_rough else 1))
            precision = np.linalg.inv(covariance)
        elif not patterns.is_round:
            factors[MODES:] = across
        table *= factors[:, None]
        if patterns.member.cut_width_mm:
            table -= patterns.table(MASS, own) * (
                swarf(patterns.member, position, compliance) / compliance
            )
        if angle_deg is not None:
            facing = math.cos(math.radians(angle_deg)) ** 2
            table += np.repeat([1 - facing, facing], MODES)[:, None] * patterns.shears
        most = patterns.largest[CRACK]
        profile = profile_of(table, precision[None], drops, 0.0, most)
        (bottoms,), (offsets,) = profile.bottoms()
        basins = np.flatnonzero(bottoms < bottoms.min() + 200)
        basins = basins[bottoms[basins].argsort()[:_BASINS]]
        if has_weld:
            basins = np.append(basins, 0)
        middles = basins.clip(1, CELLS - 1)
        near = table[:, middles[:, None] + AROUND].swapaxes(0, 1)
        starts = basins + offsets[basins].clip(-0.5, 0.5) - middles
        points = polished(near, middles, starts, precision[None], drops, 0.0, most)
        # Of twins on a symmetric member, the one nearer the root is named first.
        costs = points.misfits + 0.05 * points.nodes / CELLS * (1 + points.misfits)
        costs[-1] -= _WELD_ODDS * has_weld
        best = int(costs.argmin())
        position, compliance = points.nodes.item(best) / CELLS, points.sizes.item(best)
        fitted = compliance * points.patterns[best]
        own = fitted + weighed.own_variances * (precision @ (drops - fitted))

    if is_paired:
        price += np.linalg.slogdet(covariance)[1]
    misfit = points.misfits.item(best)
    # A fit that is worse than its errors allow has errors that are too small.
    inflation = max(misfit / max(evidence.modes - 1, 3), 1.0)
    least = min(misfit, profile.misfits.item(0, round(position * CELLS)))
    interval, compliances = _intervals(position, compliance, profile, least, inflation)
    rivals = sorted(zip(points.misfits.tolist(), (points.nodes / CELLS).tolist(), strict=True))
    others = [place for rival, place in rivals if rival <= misfit + FITS_AS_WELL * inflation]

    columns = np.array([compliance * points.slopes[best] * CELLS, points.patterns[best]])
    weighted = columns @ precision
    spreads = np.linalg.inv(weighted @ columns.T + _VAGUEST)
    moves, gains = spreads @ weighted
    # An error in the mounting shifts a crack's pattern along the member, and its place with it.
    changes = compliance * factors * patterns.doubts[round(position * CELLS)]
    per_give, doubts, is_two_sided = changes[0], changes[1:], patterns.is_two_sided
    step, variance = _slide(
        np.concatenate([columns, doubts[is_two_sided]]),
        covariance,
        weighed.model_errors[row],
        drops - fitted,
    )
    if has_weld and best == len(basins) - 1:  # The odds put it there, and not the misfit.
        step = 0.0
    step -= float(per_give @ moves) * _added_give(weighed.clamp_drops[row], patterns)
    # The profile has the interval's shape, and the slide's variance its width.
    profiled = inflation * spreads.item(0)
    more = max(variance - profiled, 0.0) + np.square(doubts[~is_two_sided] @ moves).sum()
    reach = math.sqrt(INSIDE_95 * more)
    narrowing = math.sqrt(min(variance / profiled, 1.0))
    low, high = (math.hypot((end - position) * narrowing, reach) for end in interval)
    position = min(max(position + step, 0.0), 1.0)
    crack = FittedCrack(
        position,
        (max(position - low, 0.0), min(position + high, 1.0)),
        [place for place in others if not -low <= place - position <= high],
        compliance,
        compliances,
        gains,
        angle_deg,
    )
    gain = drops @ precision @ drops - misfit
    cost = float(price + misfit + placing_price(gain)) if gain >= LEAST_GAIN else math.inf
    return Fit([crack], fitted, misfit, cost)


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


def _angle(
    whole: Floats, across: float, gaps: Floats, drops: Floats, precision: Floats
) -> tuple[float, Floats, Floats]:
    """The best angle of a crack in a round member, which would cause `whole` facing each plane.

    Returns it in degrees, each mode's share of `whole`, and the doubt about what each pair passes
    between its planes. A crack at an angle couples a pair, and so drives it apart.
    """
    cos, sin = np.cos(_ANGLES), np.sin(_ANGLES)
    whole = np.maximum(whole, 1e-12)
    main = (cos**2 + across * sin**2) * whole[:MODES]
    side = (sin**2 + across * cos**2) * whole[MODES:]
    coupling = (1 - across) * sin * cos * np.sqrt(whole[:MODES] * whole[MODES:])
    half = (main - side - gaps) / 2
    apart = np.hypot(half, coupling)
    passed = np.copysign(apart, half) - half
    candidates = np.concatenate([main + passed, side - passed], axis=1)
    weighted = candidates @ precision
    gains = np.maximum(weighted @ drops, 0.0) ** 2 / (weighted * candidates).sum(axis=1)
    best = int(gains.argmax())
    # Where the pair's own directions lie near the diagonals, either may be called the main one.
    is_ambiguous = np.abs(half[best]) < 0.2 * apart[best]
    swings = 0.2 * np.abs(passed[best]) + 2 * apart[best] * is_ambiguous
    return math.degrees(_ANGLES.item(best)), candidates[best] / whole, swings


def _added_give(clamp_drop: float, patterns: Patterns) -> float:
    """The give that would lower the modes by `clamp_drop` on average."""
    return clamp_drop / patterns.drop_per_give if patterns.drop_per_give else 0.0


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
