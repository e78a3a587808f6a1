"""Two cracks or two masses at once: a search over pairs of places, then Gauss-Newton."""

import math

import numpy as np

from modeshift.arrays import Floats
from modeshift.diagnosis.bounds import INSIDE_95, Fit, FittedCrack
from modeshift.diagnosis.causes import FIRST
from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.patterns import CRACK, Patterns, pair_sums
from modeshift.diagnosis.placing import COARSE, placing_price
from modeshift.diagnosis.tolerances import SIDE_FACTOR
from modeshift.diagnosis.weighing import Weighed
from modeshift.physics.grid import GRID

_PRICE = 16.0
_STRIDE = 2
_PLACES = GRID[:: _STRIDE * COARSE]
_IS_APART = _PLACES[:, None] + 0.02 < _PLACES
_STARTS, _STEPS = 4, 4
_PROMISING = 0.02  # Share of the misfit that may be left on the coarse grid.
_NUDGES = np.r_[np.zeros((1, 4)), np.diag([1e-4, 1e-4, 1e-3, 1e-3])]
_VAGUEST = np.array([0.04, 0.04, 0.7, 0.7])  # A pair looser than this only soaks up misfit.
_LONGEST_STEP = np.array([0.02, 0.02, 0.5, 0.5])
_POSITION_ERROR = 0.004


def fit_pair(weighed: Weighed, kind: int, evidence: Evidence, patterns: Patterns) -> Fit | None:
    """The best pair in any weather, or None if no pair is well defined.

    Masses are returned as cracks, with the mass in place of the compliance.
    """
    assert weighed.placed is not None
    row = FIRST["crack" if kind == CRACK else "mass"] + 1
    drops, seen = evidence.shifts.drops, evidence.shifts.seen
    whiten = np.linalg.inv(np.linalg.cholesky(weighed.covariances[row])).T
    table = weighed.placed.tables[kind, :, ::_STRIDE]
    points = _starts(whiten.T @ table, drops @ whiten, patterns.largest[kind])
    if not len(points):
        return None

    is_paired = kind == CRACK and patterns.is_round and evidence.shifts.has_both_planes
    factors = np.array([1.0, SIDE_FACTOR if kind == CRACK and not patterns.is_round else 1.0])
    own = np.maximum(drops - drops[seen].min(), 0.0) * seen
    # A point is two positions and the logarithms of two sizes.
    lower = np.array([0.0, 0.0, -20.0, -20.0])
    upper = np.array([0.999, 0.999, *[math.log(patterns.largest[kind])] * 2])
    for step in range(_STEPS + 1):
        nudged = (points[:, None] + _NUDGES).reshape(-1, 4)
        given = pair_sums(own) if is_paired else own
        fitted = patterns.of_pairs(
            kind, given + 1e-12, nudged[:, :2], np.exp(nudged[:, 2:]), factors
        )
        fitted = fitted.reshape(len(points), -1, len(drops)) / (1 + is_paired)
        residuals = (drops - fitted[:, 0]) @ whiten
        slopes = (fitted[:, 1:] - fitted[:, :1]) @ whiten / _NUDGES.sum(axis=0)[:, None]
        covariances = np.linalg.inv(slopes @ slopes.swapaxes(1, 2) + np.diag(_LONGEST_STEP**-2) / 9)
        moves = (covariances @ slopes @ residuals[..., None])[..., 0]
        left = residuals - (moves[:, None] @ slopes)[:, 0]
        best = int((left**2).sum(axis=1).argmin())
        misfits = (residuals**2).sum(axis=1)
        if step == _STEPS or misfits[best] - left[best] @ left[best] < 0.5:
            break
        moves /= np.maximum(np.abs(moves / _LONGEST_STEP).max(axis=1, keepdims=True), 1.0)
        points = (points + moves).clip(lower, upper)
        own = drops - (whiten @ left[best]) @ (
            weighed.covariances[row] - np.diag(weighed.own_variances)
        )
        own = own * seen + ~seen * fitted[best, 0]

    best = int(misfits.argmin())
    reaches = np.sqrt(INSIDE_95 * max(misfits[best] / 3, 1.0) * np.diag(covariances[best]))
    if (reaches > _VAGUEST).any():
        return None
    rivals = points[misfits <= misfits[best] + INSIDE_95, :2]
    gains = covariances[best] @ slopes[best] @ whiten.T
    cracks = [_crack(points[best, n::2], reaches[n::2], rivals[:, n], gains[2 + n]) for n in (0, 1)]
    price = weighed.prices[row] + _PRICE + placing_price((slopes[best, 2:] ** 2).sum(axis=1)).sum()
    cracks.sort(key=lambda crack: -crack.compliance)
    return Fit(cracks, fitted[best, 0], float(misfits[best]), float(price + misfits[best]))


def _starts(table: Floats, drops: Floats, largest: float) -> Floats:
    """(starts, 4) the deepest basins of the misfit over pairs, with their drops simply added."""
    gram = table.T @ table
    squares, pulls = gram.diagonal(), drops @ table
    first = (pulls[:, None] * squares - gram * pulls) / (
        squares[:, None] * squares - gram**2 + 1e-9
    )
    shares = np.where((first > 0) & (first < largest), first * pulls[:, None], -np.inf)
    gains = np.where(_IS_APART, shares + shares.T, 0.0)

    starts: list[list[float]] = []
    while len(starts) < _STARTS:
        i, j = divmod(int(gains.argmax()), len(_PLACES))
        if gains[i, j] <= (1 - _PROMISING) * (drops @ drops) - 2 * len(drops) or gains[i, j] <= 0:
            break
        starts.append([_PLACES[i], _PLACES[j], math.log(first[i, j]), math.log(first[j, i])])
        gains[max(i - 4, 0) : i + 5, max(j - 4, 0) : j + 5] = 0.0
    return np.array(starts)


def _crack(point: Floats, reach: Floats, rivals: Floats, gains: Floats) -> FittedCrack:
    position, size = float(point[0]), math.exp(point[1])
    along = math.hypot(reach[0], _POSITION_ERROR)
    return FittedCrack(
        position,
        (max(position - along, 0.0), min(position + along, 1.0)),
        np.unique(rivals[np.abs(rivals - position) > along].round(3)).tolist(),
        size,
        (size * math.exp(-reach[1]), size * math.exp(reach[1])),
        gains * size,
    )
