"""Which columns of samples are the clock, the accelerations and the temperature. No I/O.

A column is known by its content as well as by its label. A clock rises in any language, a counter
that steps by one is no clock, and of two clocks the finer wins.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modeshift_bridge.labels import Label

SURVEY_ROWS = 256
"""Enough to show a clock that ticks once in a burst of 64 samples."""
_MOST_ROWS = 20_000
_UNIX_TIMES = 1e9
_SENSOR_WIDTHS = (1, 3, 4, 6, 7)
"""Values that one chip gives: an axis or three, a gyroscope's three, a temperature."""


class Roles(NamedTuple):
    """Column numbers."""

    axes: list[int]
    clock: int | None
    counter: int | None
    temperature: int | None


def roles_of(labels: Sequence[Label], columns: Sequence[NDArray[Any]], is_live: bool) -> Roles:
    """A live stream is judged by its first moment, in which a slow swing may rise like a clock."""
    filled = [index for index, column in enumerate(columns) if np.isfinite(column).any()]
    steps = {index: _steps(columns[index]) for index in filled}
    rising = [i for i in filled if _rises(labels[i], columns[i], steps[i], is_live)]
    if is_live:
        bare = [index for index in filled if labels[index].quantity is None]
        leading = next((k for k, index in enumerate(bare) if index not in rising), len(bare))
        while leading and len(bare) - leading not in (0, *_SENSOR_WIDTHS):
            leading -= 1
        rising = [index for index in rising if index not in bare[leading:]]
    if rising == filled:
        rising = [index for index in rising if labels[index].quantity == "time"]
    counters = [index for index in rising if _counts(labels[index], steps[index])]
    clocks = [index for index in rising if index not in counters]

    def merit(index: int) -> tuple[int, bool, bool]:
        fineness = round(math.log2(np.mean(steps[index] > 0)))
        return fineness, labels[index].quantity == "time", labels[index].unit is not None

    def having(*quantities: str | None) -> list[int]:
        return [i for i in filled if labels[i].quantity in quantities and i not in rising]

    # `Time_chan_2` is a signal over time, and not a time.
    signals = [i for i in having("time") if not labels[i].is_plain and not labels[i].unit]
    unnamed, thermometers = having(None) or signals, having("temperature", "T")
    # An MPU6050 sends its gyroscope, and perhaps its raw temperature, after three accelerations.
    is_inertial = len(unnamed) in (6, 7) and all(labels[index].is_plain for index in unnamed)
    return Roles(
        axes=having("acceleration")
        or having("g_axis")
        or (unnamed[:3] if is_inertial else unnamed),
        clock=max(clocks, key=merit) if clocks else None,
        counter=next(iter(counters), None),
        temperature=next(
            (i for i in thermometers if labels[i].is_plain), next(iter(thermometers), None)
        ),
    )


def _steps(column: NDArray[Any]) -> NDArray[np.float64]:
    return np.diff(column[np.isfinite(column)][:_MOST_ROWS].astype(float))


def _rises(label: Label, column: NDArray[Any], steps: NDArray[np.float64], is_live: bool) -> bool:
    """The less its label suggests a clock, the more often a column must rise to be one."""
    up, down = int((steps > 0).sum()), int((steps < 0).sum())
    if up < max(1, 20 * down):
        return False
    if label.quantity in ("time", "counter"):
        return True
    if label.quantity in (None, "step", "T"):
        return bool(up > max(1.0, len(steps) / 100) or np.nanmax(column) > _UNIX_TIMES)
    # An oscilloscope or a plotting program calls its times X.
    is_x = label.quantity == "acceleration" and label.unit is None and not is_live
    return bool(is_x and up > 0.99 * len(steps))


def _counts(label: Label, steps: NDArray[np.float64]) -> bool:
    if label.unit and label.unit.dimension == "time":
        return False
    if label.quantity == "counter":
        return bool((steps == steps.round()).all())
    return bool(np.mean(steps == 1) > 0.99)


def signed(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], int]:
    """Signed counts that were printed unsigned, put right, and where they wrapped; else 0."""
    known = values[np.isfinite(values)]
    if not known.size or known.min() < 0 or not 2**11 <= known.max() < 2**32 or (known % 1).any():
        return values, 0
    wrap = 2 ** int(known.max()).bit_length()
    fixed = np.where(known >= wrap / 2, known - wrap, known)
    # A converter whose zero lies at half its range would be made rougher by this, not smoother.
    is_smoother = np.sum(np.diff(fixed) ** 2) < np.sum(np.diff(known) ** 2) / 4
    return (
        (np.where(values >= wrap / 2, values - wrap, values), wrap) if is_smoother else (values, 0)
    )
