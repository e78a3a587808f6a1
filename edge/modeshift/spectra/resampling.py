"""Samples with uneven times, placed on an even grid."""

from dataclasses import dataclass

import numpy as np

from modeshift.arrays import Floats
from modeshift.errors import InputError

EVEN_STEPS = 0.05
"""Times this close to a grid, in steps, are taken to lie on it."""
BRIDGED_STEPS = 12
"""Between uneven times, a pause up to this long is interpolated; a longer one is a gap."""
LONGEST_GAP = 0.5
"""A gap longer than this share of the samples ends the recording."""


@dataclass(frozen=True, slots=True)
class Grid:
    values: Floats
    """(n,), NaN in the gaps."""
    rate_hz: float


def on_grid(values: Floats, times_s: Floats) -> Grid:
    """Both are (n,), and the times never fall."""
    if not np.isfinite(times_s).all() or (np.diff(times_s) < 0).any() or np.ptp(times_s) == 0:
        raise InputError("the recording's times do not rise")
    values, times_s = _longest_run(values, times_s - times_s[0])
    step_s, offsets = fit_line(np.arange(values.size, dtype=float), times_s)
    steps_s = np.diff(times_s)
    blocks = offsets[: offsets.size // 8 * 8].reshape(8, -1).mean(axis=1)
    even = Grid(values, 1 / step_s)
    usual_s = float(np.median(steps_s))
    index = np.append(0, np.cumsum(np.round(steps_s / (usual_s or step_s))))
    grid_s, errors = fit_line(index, times_s)
    lost = index[-1] + 1 - values.size
    is_steady = np.ptp(blocks) < 0.25
    if steps_s.min() > 0.5 * usual_s and np.abs(errors).max() < EVEN_STEPS:
        # Times rounded to milliseconds also lie on a grid, but skip its points all the time.
        if is_steady and lost > 16:
            return even
        if index[-1] < 4 * values.size:
            filled = np.full(int(index[-1]) + 1, np.nan)
            filled[index.astype(int)] = values
            return Grid(filled, 1 / grid_s)
    interpolated = _interpolated(values, times_s)
    # Either the samples were taken unevenly or only stamped so. The wrong guess adds noise.
    return even if is_steady and _noise(even) < _noise(interpolated) else interpolated


def _longest_run(values: Floats, times_s: Floats) -> tuple[Floats, Floats]:
    steps_s = np.diff(times_s)
    usual_s = np.median(steps_s[steps_s > 0])
    breaks = np.flatnonzero(steps_s > LONGEST_GAP * values.size * usual_s) + 1
    bounds = np.concatenate([[0], breaks, [values.size]])
    longest = np.diff(bounds).argmax()
    run = slice(bounds[longest], bounds[longest + 1])
    if run.stop - run.start < 16 or np.ptp(times_s[run]) == 0:
        raise InputError("the recording's times do not rise steadily")
    return values[run], times_s[run]


def fit_line(index: Floats, times_s: Floats) -> tuple[float, Floats]:
    """Step of the straight line through the times, and their offsets from it in steps."""
    index, times_s = index - index.mean(), times_s - times_s.mean()
    step_s = float(index @ times_s / (index @ index))
    return step_s, times_s / step_s - index


def _interpolated(values: Floats, times_s: Floats) -> Grid:
    steps_s = np.diff(times_s)
    mean_s = float(steps_s.mean())
    step_s = max(float(np.median(steps_s)), mean_s / 2)
    grid_s = np.arange(times_s[0], times_s[-1], step_s)
    # A sample that ends a stall was read before the stall, or during it.
    prompt = np.append(True, steps_s < 1.75 * step_s)
    if prompt.mean() > 0.9:
        values, times_s = values[prompt], times_s[prompt]
    filled = np.interp(grid_s, times_s, values)
    after = np.searchsorted(times_s, grid_s).clip(1, times_s.size - 1)
    filled[np.diff(times_s)[after - 1] > BRIDGED_STEPS * step_s] = np.nan
    return Grid(filled, 1 / step_s)


def _noise(grid: Grid) -> float:
    """Median power of the loudest stretch, at frequencies too low for interpolation to hide it."""
    values = np.nan_to_num(grid.values - np.median(grid.values[np.isfinite(grid.values)]))
    start = max(0, min(int(np.abs(values).argmax()), values.size - 1024))
    loud = values[start : start + 1024]
    bins = np.fft.rfft(loud * np.hanning(loud.size))
    return float(np.median(np.abs(bins[: bins.size // 2]) ** 2))
