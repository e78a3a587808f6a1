"""One axis of a recording, made ready for analysis: evenly spaced, scaled, its faults marked."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from modeshift.arrays import Flags, Floats
from modeshift.errors import InputError
from modeshift.measurements import Recording
from modeshift.spectra.faults import clipped, frozen_tail, is_dead, repeated_share, spikes
from modeshift.spectra.resampling import Grid, on_grid

MIN_SAMPLES = 256
MAX_AXES = 4
"""Of more channels, only the liveliest are tried."""


@dataclass(frozen=True, slots=True)
class Signal:
    """Arrays are (n,). The values, in single precision, have no mean, a range of one, no gaps."""

    values: Floats
    absent: Flags
    clipped: Flags
    rate_hz: float
    top_hz: float
    """Above it lie only mirror images."""
    scale: float
    """The range, in the recording's unit."""
    problems: dict[str, str]


def live_axes(samples: Floats) -> list[int]:
    """The columns of (n, axes) samples that move, liveliest first."""
    if len(samples) < MIN_SAMPLES:
        raise InputError(
            f"the recording is too short: {len(samples)} samples, of {MIN_SAMPLES} needed"
        )
    ranges = {}
    for axis, values in enumerate(samples.T):
        values = _finite(values)
        if values.size >= MIN_SAMPLES and not is_dead(values):
            ranges[axis] = np.ptp(values) if samples.shape[1] > 1 else 0
    if not ranges:
        cause = "does not change" if np.isfinite(samples).mean() > 0.5 else "holds no numbers"
        raise InputError(f"dead sensor: the signal {cause}; check its power and wiring")
    return sorted(ranges, key=lambda axis: -ranges[axis])[:MAX_AXES]


def condition(recording: Recording, axis: int) -> Signal:
    """`axis` is one of the live axes."""
    problems = {}
    values = np.ascontiguousarray(recording.samples[:, axis], float)
    times_s = recording.times_s
    if frozen := frozen_tail(_finite(values)):
        problems["frozen"] = f"frozen: the last {frozen} samples do not change"
        end = max(MIN_SAMPLES, np.flatnonzero(np.isfinite(values))[-frozen])
        values, times_s = values[:end], None if times_s is None else times_s[:end]
    known = _finite(values)
    if wild := spikes(known):
        problems["spikes"] = f"spikes: {len(wild)} lone wild samples were left out"
        values = values.copy()
        values[np.flatnonzero(np.isfinite(values))[wild]] = np.nan
        known = _finite(values)
    at_rail = clipped(known)
    rails = set(known[at_rail].tolist())
    if rails:
        problems["clipped"] = f"clipped: {at_rail.sum()} samples lie at the end of the range"
    loud = slice(max(0, int(known.argmax()) - 64), int(known.argmax()) + 448)
    if repeats := repeated_share(known[loud][~at_rail[loud]]):
        problems["repeats"] = f"repeats: {repeats:.0%} of the samples repeat the one before"

    if known is not values:
        values = np.where(np.isfinite(values), values, np.nan)
    grid = Grid(values, recording.rate_hz)
    if times_s is not None:
        grid = on_grid(values, times_s)
    present, absent = _finite(grid.values), np.isnan(grid.values)
    if present.size < max(MIN_SAMPLES, absent.size / 4) or not (scale := float(np.ptp(present))):
        raise InputError("too much of the recording is missing: check the link to the sensor")
    if not 1e-100 < scale < 1e100:
        raise InputError(f"the samples span {scale:.3g}, which is no acceleration in any unit")
    centred = grid.values - present.mean()
    signal = np.multiply(centred, 1 / scale, out=centred).astype(np.float32)
    if present.size < absent.size:
        if (lost := absent.sum() - len(wild)) > 0:
            problems["gaps"] = f"gaps: {lost} of {absent.size} samples are missing"
        signal[absent] = np.interp(np.flatnonzero(absent), np.flatnonzero(~absent), signal[~absent])
    on_rail = np.zeros(signal.size, bool)
    for rail in rails:
        on_rail |= grid.values == rail
    top_hz = (1 - repeats) * grid.rate_hz / 2
    return Signal(cast(Floats, signal), absent, on_rail, grid.rate_hz, top_hz, scale, problems)


def _finite(values: Floats) -> Floats:
    finite = np.isfinite(values)
    return values if finite.all() else values[finite]
