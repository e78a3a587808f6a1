"""The best crack or mass under each hypothesis that seeks one, all found in one scan."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis.causes import ACTS, FIRST, NAMES, PLACED, Effect
from modeshift.diagnosis.patterns import CRACK, MASS, Patterns, pair_sums
from modeshift.diagnosis.scan import AROUND, Points, inner_nodes, polished, profile_of
from modeshift.diagnosis.tolerances import SIDE_FACTOR
from modeshift.physics.grid import CELLS

LEAST_GAIN = 9.0
COARSE = 2

_KINDS = np.array([CRACK if name == "crack" else MASS for name in NAMES[PLACED]])
_CASES = np.arange(len(_KINDS))
_CRACKS, _MASSES = (
    slice(FIRST["mass"] - FIRST["crack"]),
    slice(FIRST["mass"] - FIRST["crack"], None),
)
_REMOVABLE = -1.0 * (_KINDS == MASS) * (ACTS[PLACED, Effect.WARMTH] == 0)
"""Only a plain mass may be taken off, or it would be a crack's double beside any common drop."""
_REMOVAL_PRICE = 6.0  # Things settle on a beam more often than they fall off it.
_HEAVIEST_PRICE = 30.0
"""Beside a support a heavier mass, nearer to it, fits as well. So the scan prefers light ones."""
_LOOSE = int(ACTS[PLACED, Effect.CLAMP].argmax())
_UNEXPLAINED = NAMES.index("unexplained")
_MOST_STEPS = 3


class Sought(NamedTuple):
    """Arrays are (modes,)."""

    drops: Floats
    own: Floats
    """A guess at the drops that the crack or the mass causes by itself."""
    least_own: Floats
    """A mass must cause at least these, since no weather can."""
    own_variances: Floats
    is_paired: bool
    """Whether a crack's angle shares its drop between the planes."""


class Placed(Struct, frozen=True):
    """Arrays run over the hypotheses that are PLACED."""

    points: Points
    costs: Floats
    owns: Floats
    """The drops that each leaves to its crack or mass."""
    pulls: Floats
    """Its weighted residual."""
    tables: Floats
    """(2, modes, coarse nodes) for a crack and for a mass."""


def placing_price(gain: Floats | float) -> Floats:
    """For finding a place and a size, each the more exactly the more misfit they remove."""
    return 2 * np.log1p(np.maximum(gain, 0.0))


def place(
    sought: Sought, patterns: Patterns, precisions: Floats, prices: Floats, unplaced: Floats
) -> Placed:
    """The arrays run over all hypotheses. `unplaced` are the misfits without any crack or mass."""
    unexplained = prices[_UNEXPLAINED] + unplaced[_UNEXPLAINED]
    precisions, prices, unplaced = precisions[PLACED], prices[PLACED], unplaced[PLACED]
    drops, own, least_own, own_variances, is_paired = sought
    factors = np.full((len(drops), 1), 0.5 if is_paired else 1.0)
    if not patterns.is_round:
        factors[MODES:] = SIDE_FACTOR
    guesses = [pair_sums(own) if is_paired else own, np.maximum(own, least_own)]
    tables = patterns.tables(np.array(guesses), COARSE)
    tables[CRACK] *= factors
    most = patterns.largest[_KINDS]
    least = most * _REMOVABLE
    profile = profile_of(tables[_KINDS], precisions, drops, least[:, None], most[:, None])
    profile.misfits[_MASSES] += (
        _HEAVIEST_PRICE / (most[-1] + 1e-12) * profile.sizes[_MASSES].clip(0)
    )
    bottoms, offsets = profile.bottoms()
    best = bottoms.argmin(axis=1)

    def left_to(fitted: Floats) -> tuple[Floats, Floats]:
        """The drops less every effect, and the weighted residual."""
        pulls = ((drops - fitted)[:, None] @ precisions)[:, 0]
        return fitted + own_variances * pulls, pulls

    fitted = tables[_KINDS, :, best] * profile.sizes[_CASES, best, None]
    nodes = (best + offsets[_CASES, best]) * COARSE
    for _ in range(_MOST_STEPS):
        owns, _pulls = left_to(fitted)
        np.maximum(owns[_MASSES], least_own, out=owns[_MASSES])
        if is_paired:
            owns[_CRACKS] = pair_sums(owns[_CRACKS])
        middles = inner_nodes(nodes)
        near = patterns.near(_KINDS, owns, middles[:, None] + AROUND)
        near[_CRACKS] *= factors
        points = polished(near, middles, nodes - middles, precisions, drops, least, most)
        nodes, fitted = points.nodes, points.patterns * points.sizes[:, None]
        # The scan only guessed the change's own drops, so its place may be more than a step off.
        leader = int((points.misfits + prices).argmin())
        if abs(nodes.item(leader) - middles.item(leader)) < 1 or nodes.item(leader) in (0, CELLS):
            break

    gains = unplaced - points.misfits
    costs = prices + points.misfits + placing_price(gains) + _REMOVAL_PRICE * (points.sizes < 0)
    # One that finds nothing is only a dearer copy of a hypothesis that seeks nothing.
    is_empty = gains < LEAST_GAIN
    # Beside a loose clamp, a crack at that clamp is the same thing twice.
    is_twice = any(abs(nodes.item(_LOOSE) / CELLS - clamp) < 0.04 for clamp in patterns.clamps)
    is_loose_empty = is_empty[_LOOSE] or is_twice
    if is_paired:  # Until its angle is fitted, much of a crack is left in doubt.
        is_empty[_CRACKS] = False
    is_empty[_LOOSE] = is_loose_empty
    # But where the model is rough, a mass may be too slight to prove and still be all there is.
    # It is then named beside "unexplained", and does not win against it.
    floors = np.where((_KINDS == MASS) & (points.sizes > 0), unexplained + 1, np.inf)
    costs[is_empty] = np.maximum(costs, floors)[is_empty]
    return Placed(points, costs, *left_to(fitted), tables)
