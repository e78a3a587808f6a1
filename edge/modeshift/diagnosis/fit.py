"""One crack, exactly: its place, size and angle, and what they cost."""

import math

import numpy as np
from msgspec import Struct

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis import tolerances
from modeshift.diagnosis.causes import FIRST, HYPOTHESES, Effect
from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.patterns import CRACK, MASS, Patterns, pair_sums
from modeshift.diagnosis.placing import LEAST_GAIN, placing_price
from modeshift.diagnosis.scan import AROUND, Points, Profile, inner_nodes, polished, profile_of
from modeshift.diagnosis.weighing import Weighed
from modeshift.physics.grid import CELLS
from modeshift.physics.shifts import swarf

_BASINS = 6
_ANGLES_DEG = np.linspace(0, 90, 46)
_FACING = np.cos(np.radians(_ANGLES_DEG))[:, None] ** 2
_SKEW = np.sqrt(_FACING * (1 - _FACING))
_ANGLE_PRICE = 4.0
_WELD_ODDS = 6.0  # Poles crack at their base twenty times as often as at any one place near it.


class Located(Struct, frozen=True):
    """The best crack under one hypothesis, and what `bounds` needs to say how sure it is."""

    row: int
    position: float
    compliance: float
    angle_deg: float | None
    drops: Floats
    misfit: float
    cost: float
    is_at_weld: bool
    covariance: Floats
    precision: Floats
    factors: Floats
    """(modes,) on the pattern of a plain hinge."""
    profile: Profile
    basins: Points
    best: int
    """Its index among the `basins`."""


def locate_crack(
    weighed: Weighed, row: int, evidence: Evidence, patterns: Patterns, gaps: Floats
) -> Located:
    """Refine the crack that hypothesis `row` found."""
    assert weighed.placed is not None
    drops, case, found = evidence.shifts.drops, row - FIRST["crack"], weighed.placed.points
    own, compliance = weighed.placed.owns[case], found.sizes.item(case)
    position, price = found.nodes.item(case) / CELLS, weighed.prices.item(row)
    covariance, precision = weighed.covariances[row], weighed.precisions[row]
    is_paired = patterns.is_round and evidence.shifts.has_both_planes
    angle_deg, is_rough = None, Effect.ROUGH in HYPOTHESES[row].effects
    if is_paired:
        plain = covariance - weighed.crack_covariance
        plain += tolerances.crack_covariance(patterns, np.maximum(own, 0.0), own.max(), True)
        precision = np.linalg.inv(plain)

    has_weld = is_paired and 0 in patterns.clamps
    for _ in range(2 if is_paired else 1):
        compliance = max(compliance, 1e-9)
        table = patterns.table(CRACK, pair_sums(own) if is_paired else own)
        factors, across = patterns.couplings(position, compliance, own)
        if is_paired:
            whole = compliance * factors * table[:, round(position * CELLS)]
            angle_deg, shares, swings = _angle(whole, across, gaps, drops, precision)
            factors *= shares
            covariance = plain + tolerances.between_planes(np.diag(swings**2 * 16**is_rough))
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
            table[:MODES] += (1 - facing) * patterns.shears[:MODES]
            table[MODES:] += facing * patterns.shears[MODES:]
        profile, basins = _basins(table, precision, drops, patterns.largest.item(CRACK), has_weld)
        # Of twins on a symmetric member, the one nearer the root is named first.
        costs = basins.misfits + 0.05 / CELLS * basins.nodes * (1 + basins.misfits)
        costs[-1] -= _WELD_ODDS * has_weld
        best = int(costs.argmin())
        position, compliance = basins.nodes.item(best) / CELLS, basins.sizes.item(best)
        fitted = compliance * basins.patterns[best]
        own = fitted + weighed.own_variances * (precision @ (drops - fitted))

    if is_paired:
        before, after = np.linalg.slogdet(np.array([weighed.covariances[row], covariance]))[1]
        price += after - before + _ANGLE_PRICE
    misfit = basins.misfits.item(best)
    gain = drops @ precision @ drops - misfit
    return Located(
        row=row,
        position=position,
        compliance=compliance,
        angle_deg=angle_deg,
        drops=fitted,
        misfit=misfit,
        cost=float(price + misfit + placing_price(gain)) if gain >= LEAST_GAIN else math.inf,
        is_at_weld=has_weld and best == len(costs) - 1,
        covariance=covariance,
        precision=precision,
        factors=factors,
        profile=profile,
        basins=basins,
        best=best,
    )


def _basins(
    table: Floats, precision: Floats, drops: Floats, most: float, has_weld: bool
) -> tuple[Profile, Points]:
    """The misfit along the member, and the bottoms of its deepest basins, with any weld last."""
    profile = profile_of(table, precision[None], drops, 0.0, most)
    (bottoms,), (offsets,) = profile.bottoms()
    (nodes,) = (bottoms < bottoms.min() + 200).nonzero()
    nodes = nodes[bottoms[nodes].argsort()[:_BASINS]]
    if has_weld:
        nodes = np.concatenate([nodes, [0]])
    middles = inner_nodes(nodes)
    near = table[:, middles[:, None] + AROUND].swapaxes(0, 1)
    starts = nodes + offsets[nodes] * np.isfinite(bottoms[nodes]) - middles
    return profile, polished(near, middles, starts, precision[None], drops, 0.0, most)


def _angle(
    whole: Floats, across: float, gaps: Floats, drops: Floats, precision: Floats
) -> tuple[float, Floats, Floats]:
    """The best angle of a crack in a round member, which would cause `whole` facing each plane.

    Returns it in degrees, each mode's share of `whole`, and the doubt about what each pair passes
    between its planes. A crack at an angle couples a pair, and so drives it apart.
    """
    whole = np.maximum(whole, 1e-12)
    turned = (1 - across) * _FACING
    main, side = (across + turned) * whole[:MODES], (1 - turned) * whole[MODES:]
    coupling = _SKEW * ((1 - across) * np.sqrt(whole[:MODES] * whole[MODES:]))
    half = (main - side - gaps) / 2
    apart = np.sqrt(half * half + coupling * coupling)
    passed = np.copysign(apart, half) - half
    candidates = np.concatenate([main + passed, side - passed], axis=1)
    weighted = candidates @ precision
    gains = np.maximum(weighted @ drops, 0.0) ** 2 / (weighted * candidates).sum(axis=1)
    best = int(gains.argmax())
    # Where the pair's own directions lie near the diagonals, either may be called the main one.
    is_ambiguous = np.abs(half[best]) < 0.2 * apart[best]
    swings = 0.2 * np.abs(passed[best]) + 2 * apart[best] * is_ambiguous
    return _ANGLES_DEG.item(best), candidates[best] / whole, swings
