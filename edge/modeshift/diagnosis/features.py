"""A reading as the learned models' inputs, and their outputs as a crack. Training shares this copy.

The reading is set against the member's own pattern at each of PLACES places. A row says how well
a crack there would do, and nothing of what kind of member it is, so one network serves them all.
"""

import math
from typing import NamedTuple

import numpy as np

from modeshift.arrays import MODES, Flags, Floats, Indices
from modeshift.diagnosis.patterns import CRACK, Patterns
from modeshift.diagnosis.signatures import Signatures
from modeshift.diagnosis.tolerances import crack_covariance, shape_variances
from modeshift.physics.grid import CELLS

_STEP = 5
PLACES = CELLS // _STEP + 1
CANDIDATES = 4
"""The trees are too slow to look at every place, so they choose among this many."""

SLIDE, SIZE, MISFIT, TAME_MISFIT, BEST, TAME_BEST, STRENGTH, SEEN = range(8)
"""The first columns of a row. "Tame" is without the mode that fits worst."""
SUMMARY = 8
COLUMNS = SUMMARY + MODES
"""The other columns hold what is left of each mode."""

SIZE_SCALE = 5.0
"""The column SIZE holds the logarithm of the size over the largest possible, divided by this."""

_LONGEST_SLIDE = 0.6
_TAME_PRICE = 12.0  # As much misfit as setting a mode aside must remove, to make a candidate.
_ASYMMETRY = 0.05


class Sight(NamedTuple):
    """What the models are shown. Arrays run over the MODES of one plane."""

    patterns: Patterns
    signatures: Signatures
    drops: Floats
    """Zero for a mode not seen."""
    seen: Flags
    covariance: Floats


class Places(NamedTuple):
    rows: Floats
    """(PLACES, COLUMNS)"""
    candidates: Indices
    """(CANDIDATES,) the bottoms of the deepest basins of the misfit."""
    is_symmetric: bool
    """Whether a crack and its mirror image look alike."""


def places_of(sight: Sight) -> Places:
    patterns, drops = sight.patterns, sight.drops
    seen = drops[sight.seen].tolist()
    floor, span = min(seen), max(seen) - min(seen)
    own = np.maximum(drops - max(floor, 0.0), 0.0)
    in_planes, most = np.concatenate([own] * patterns.planes), max(span, floor / 2)
    table = patterns.table(CRACK, in_planes, _STEP)[:MODES]

    # A crack leaves some mode almost alone, so the smallest drop bounds those from the weather
    # and from a weak clamp.
    clamp = sight.signatures.clamps[:, :MODES].sum(axis=0)
    clamp *= max(floor, 0.0) / (clamp.min() + 1e-12)
    harmless = np.array([clamp, sight.signatures.tension[0, :MODES] * drops[0]])
    covariance = sight.covariance + floor**2 + harmless.T @ harmless
    covariance += crack_covariance(patterns, in_planes, most, False)[:MODES, :MODES]
    covariance.flat[:: MODES + 1] += shape_variances(patterns, own, most)
    precision, largest = np.linalg.inv(covariance), patterns.largest.item(CRACK)

    # Least squares for a size at each place, and for a slide towards the next place.
    slopes = np.empty_like(table)
    slopes[:, 1:-1] = (table[:, 2:] - table[:, :-2]) / 2
    slopes[:, 0], slopes[:, -1] = table[:, 1] - table[:, 0], table[:, -1] - table[:, -2]
    weighted = precision @ table
    stiffnesses = _dots(weighted, table) + 1e-12
    across = slopes - table * (_dots(weighted, slopes) / stiffnesses)
    turned = precision @ across
    pulls = np.maximum(drops @ weighted, 1e-12)
    slides = drops @ turned * stiffnesses / (pulls * _dots(turned, across) + 1e-30)
    slides = np.minimum(np.maximum(slides, -_LONGEST_SLIDE), _LONGEST_SLIDE)
    slid = table + slides * slopes
    weighted = precision @ slid
    stiffnesses = _dots(weighted, slid) + 1e-12
    wanted = drops @ weighted / stiffnesses
    sizes = np.minimum(np.maximum(wanted, 1e-7 * largest), largest)

    unchanged = precision @ drops
    left = unchanged[:, None] - sizes * weighted
    misfits = _dots(left, drops[:, None] - sizes * slid)
    # Leaving a mode out is the same as letting it take any value.
    leverages = weighted * weighted * ((sizes == wanted) / stiffnesses)
    left /= np.sqrt(1.001 * precision.diagonal()[:, None] - leverages)
    tame = np.maximum(misfits - (left * left).max(axis=0), 0.0)

    best, tame_best = misfits.min(), tame.min()
    columns = np.empty((COLUMNS, PLACES))
    columns[SLIDE] = slides
    columns[SIZE] = np.log(sizes / largest) / SIZE_SCALE
    columns[MISFIT] = np.log1p(misfits - best) / 3
    columns[TAME_MISFIT] = np.log1p(tame - tame_best) / 3
    logs = [math.log1p(value) / 3 for value in (best, tame_best, unchanged @ drops)]
    columns[BEST:SUMMARY].T[:] = [*logs, len(seen) / MODES]
    columns[SUMMARY:] = left / np.sqrt(misfits + MODES)

    costs = np.minimum(misfits, tame + _TAME_PRICE)
    is_slope = np.zeros(PLACES, dtype=bool)
    is_slope[1:] = costs[1:] > costs[:-1]
    is_slope[:-1] |= costs[:-1] > costs[1:]
    candidates = np.lexsort((costs, is_slope))[:CANDIDATES]
    is_symmetric = np.abs(table - table[:, ::-1]).max() < _ASYMMETRY * table.max()
    return Places(columns.T, candidates, bool(is_symmetric))


def crack_from(rows: Floats, places: Indices | range, outputs: Floats) -> tuple[float, float]:
    """The position over the length, and the size over the largest, that a model's outputs mean.

    For each of `places` they hold a score, a further slide and a logarithmic factor on the size.
    """
    best = int(outputs[:, 0].argmax())
    _, slide, factor = outputs[best].tolist()
    place = int(places[best])
    position = (place + rows.item(place, SLIDE) + slide) / (PLACES - 1)
    size = math.exp(min(SIZE_SCALE * rows.item(place, SIZE) + factor, 0.0))
    return min(max(position, 0.0), 1.0), size


def _dots(first: Floats, second: Floats) -> Floats:
    """Of each pair of columns."""
    return np.einsum("mp,mp->p", first, second)
