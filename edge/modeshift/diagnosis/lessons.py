"""What healthy readings have shown of a beam's ways, as sums that can be stored and added to.

A row is two causes, the warmth and the frost, followed by the drop of each mode. Only how rows
differ from those near them in time is kept, so the intact reference stays where the baseline put
it, and a crack that grows over months leaves no trace in the sums.
"""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from modeshift.arrays import Floats

CAUSES = 2
BLOCK_READINGS, BLOCK_HOURS = 24, 20.0
"""Readings are learned from in blocks of this many, which must span this long."""

_RECENT_BLOCKS = 8
_USEFUL_SWING_K = 1.0  # Below this, a thermometer's own errors are much of what it shows.

Matrix = list[list[float]]


class Lessons(Struct, frozen=True):
    reference: tuple[float, float]
    """The warmth and the frost at which the baseline's frequencies hold."""
    swings: Matrix
    """Sums of products of the causes with the rows, each less its block's mean."""
    count: float
    """Degrees of freedom behind `scatter` and `jitter`."""
    scatter: Matrix
    """The same of the rows with themselves, over blocks without frost."""
    jitter: Matrix
    """The same from successive differences, which leaves out whatever changes slowly."""
    seasons: Matrix
    """Sums of products of 1 and the warmth with 1 and the row, over the blocks' means."""
    level: list[float]
    """The sum of 1 and the row over the means of all blocks, even those unfit for `seasons`."""
    wander_count: float
    wander: Matrix
    """Sums of products of how each block's mean departs from those of the blocks before it."""
    recent: Matrix
    """The means of those blocks."""

    @classmethod
    def none(cls, reference: tuple[float, float], width: int) -> "Lessons":
        square = np.zeros((CAUSES + width,) * 2).tolist()
        seasons = np.zeros((2, 1 + CAUSES + width)).tolist()
        return cls(
            reference, square[:CAUSES], 0.0, square, square, seasons, seasons[0], 0.0, square, []
        )

    def with_scatter(
        self,
        rows: Floats,
        trend: Floats | None = None,
        weight: float = 1.0,
        is_frosty: bool = False,
    ) -> "Lessons":
        """`rows` has no NaN. What follows `trend`, the times of the rows, is left out."""
        centred = rows - rows.mean(axis=0)
        if trend is not None:
            trend = trend - trend.mean()
            centred = centred - np.outer(trend, trend @ centred / (trend @ trend))
        if centred[:, 0].std() < _USEFUL_SWING_K:
            centred[:, :CAUSES] = 0.0
        # On a day that barely freezes, ice that comes or goes would pass for a very steep law.
        if is_frosty and 0 < centred[:, 1].std() < _USEFUL_SWING_K:
            return self
        swings = (self.swings + weight * centred[:, :CAUSES].T @ centred).tolist()
        # A steep law makes much of a thermometer's error, which summer would inherit.
        if is_frosty:
            return replace(self, swings=swings)
        steps = np.diff(centred, axis=0)
        return replace(
            self,
            swings=swings,
            count=self.count + float(weight) * (len(rows) - 1 - (trend is not None)),
            scatter=(self.scatter + weight * centred.T @ centred).tolist(),
            jitter=(self.jitter + weight * steps.T @ steps / 2).tolist(),
        )

    def with_level(self, mean: Floats) -> "Lessons":
        return replace(self, level=np.add(self.level, [1, *mean]).tolist())

    def with_season(self, mean: Floats) -> "Lessons":
        return replace(self, seasons=(self.seasons + np.outer([1, mean[0]], [1, *mean])).tolist())

    def with_wander(self, mean: Floats, slopes: Floats, usual: Floats) -> "Lessons":
        """Only rises are counted. Wander makes as many of them as of falls, and damage none.

        One far beyond the `usual` covariance counts for less, or else each would admit a larger.
        """
        recent = [*self.recent[1 - _RECENT_BLOCKS :], mean.tolist()]
        if len(self.recent) < 2:
            return replace(self, recent=recent)
        departure = mean - np.mean(self.recent, axis=0)
        left = departure[CAUSES:] - departure[:CAUSES] @ slopes
        if left.sum() > 0:
            return replace(self, recent=recent)
        departure /= max(1.0, left @ np.linalg.solve(usual, left) / (len(left) + 4)) ** 0.5
        wander = (self.wander + np.outer(departure, departure)).tolist()
        return replace(self, wander_count=self.wander_count + 1, wander=wander, recent=recent)


def causes_at(temperature_c: float) -> tuple[float, float]:
    """The warmth and the frost, in kelvin. Each mode's law may bend where water freezes."""
    return temperature_c, min(temperature_c, 0.0)


def filled(rows: Floats, covariance: Floats) -> Floats:
    """`rows` with each missing drop made up from the causes and from the rest of its row.

    `covariance` is of what the causes leave. A mode that is missing throughout is given no drop.
    """
    causes, drops = rows[:, :CAUSES], rows[:, CAUSES:]
    seen = np.isfinite(drops)
    is_held, whole = seen.any(axis=0), np.where(seen, drops, 0.0)
    if (gappy := np.flatnonzero((seen != is_held).any(axis=1))).size:
        design = np.c_[np.ones(len(rows)), causes - causes.mean(axis=0)]
        inverse = np.linalg.pinv(design)
        gaps = ~seen[gappy]
        known = covariance * ~(gaps[:, None] | gaps[..., None])
        known += gaps[:, None] * np.eye(len(covariance))
        gains = np.linalg.solve(known, covariance * ~gaps[..., None])
        for _ in range(12):
            fitted = design[gappy] @ (inverse @ whole)
            guessed = fitted + ((whole[gappy] - fitted)[:, None] @ gains)[:, 0]
            whole[gappy] = np.where(gaps & is_held, guessed, whole[gappy])
    return np.c_[causes, whole]
