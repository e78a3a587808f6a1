"""Where values go in a figure.

Every figure is as wide as the narrowest phone shows it, so its labels are never scaled down.
"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import ArrayLike

from modeshift.arrays import Floats

WIDTH = 296
LEFT, RIGHT, TOP, BOTTOM = 54, 288, 12, 132

_DAY_S = 86400.0
_LEAST_SPAN_S = 3600.0


@dataclass(frozen=True)
class Axis:
    """Maps values from `low` to `high` onto pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    ticks: list[tuple[float, str]]

    def __call__(self, value: ArrayLike) -> Floats:
        share = (np.asarray(value) - self.low) / (self.high - self.low)
        return np.round(self.start + share * (self.end - self.start), 1)


def round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * n for n in (1, 2, 5, 10) if power * n >= least)


def value_axis(
    values: ArrayLike, least_span: float, start: float = BOTTOM, end: float = TOP
) -> Axis:
    """An axis that holds `values` and ends on round numbers."""
    low, high = float(np.min(values)), float(np.max(values))
    margin = max(least_span - (high - low), 0.0) / 2
    low, high = low - margin, high + margin
    step = round_step((high - low) / 4)
    ticks = [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return Axis(ticks[0], ticks[-1], start, end, [(tick, f"{tick:.6g}") for tick in ticks])


def time_axis(moments: ArrayLike, is_timed: bool, start: float = LEFT) -> Axis:
    """Of Unix seconds, or else of the numbers of readings."""
    low, high = float(np.min(moments)), float(np.max(moments))
    if not is_timed:
        return value_axis([low, high], 4, start, RIGHT - 16)
    high = max(high, low + _LEAST_SPAN_S)
    days = (high - low) / _DAY_S
    style, shares = "%d %b", [1 / 6, 1 / 2, 5 / 6]
    if days > 300:
        style = "%b %Y"
    elif days < 4:
        style, shares = "%d %b %H:%M", [1 / 4, 3 / 4]
    ticks = [low + (high - low) * share for share in shares]
    labels = [(tick, f"{datetime.fromtimestamp(tick, UTC):{style}}") for tick in ticks]
    return Axis(low, high, start, RIGHT, labels)


def dots(xs: ArrayLike, ys: ArrayLike) -> str:
    """An SVG path with a dot in each cell of two pixels that holds a point, so it stays small."""
    cells = np.unique(np.round(np.c_[np.broadcast_arrays(xs, ys)] / 2).astype(int), axis=0)
    return "".join(f"M{x} {y}h0" for x, y in (2 * cells).tolist())


def outline(xs: ArrayLike, ys: ArrayLike) -> str:
    """A closed SVG path through these points."""
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in np.c_[xs, ys].tolist()) + "z"
