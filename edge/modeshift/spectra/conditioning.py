"""A recording made ready for analysis: evenly spaced, scaled, and with its faults marked."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modeshift.arrays import Flags, Floats
from modeshift.errors import InputError
from modeshift.measurements import Recording
from modeshift.spectra.faults import clipped, frozen_tail, is_dead, repeated_share, spikes
from modeshift.spectra.resampling import Grid, on_grid

Singles = NDArray[np.float32]

MIN_SAMPLES = 256
LONG_SAMPLES = 2**17
"""A longer recording is thinned to the rate that its member needs."""
OVERSAMPLING = 4
"""Samples kept for each cycle of the highest mode."""
FILTER_TAPS = 8
"""Length of the filter that precedes thinning, in kept samples."""


@dataclass(frozen=True, slots=True)
class Signal:
    values: Singles
    """(axes, n) without mean or gaps, and with a range of about one. A dead axis is zero."""
    missing: Flags
    """(n,) samples that were lost, wild or clipped, and so hold only a guess."""
    rate_hz: float
    top_hz: float
    """The highest frequency that the samples can show."""
    scale: float
    """What a value of one is in the recording's unit."""
    problems: dict[str, str]
    folding_hz: float | None = None
    """The rate at which the sensor sampled, if motion above half of it may have folded back."""
    is_one_blow: bool = False
    """Whether it is known to hold one blow, at its first sample."""


class _Axis(NamedTuple):
    values: Singles
    missing: Flags
    rate_hz: float
    repeats: float
    scale: float
    problems: dict[str, str]
    is_thinned: bool


def condition(recording: Recording, highest_hz: float) -> Signal:
    """`highest_hz` is the frequency of the highest mode that is wanted."""
    samples = recording.samples
    if len(samples) < MIN_SAMPLES:
        raise InputError(
            f"the recording is too short: {len(samples)} samples, of {MIN_SAMPLES} needed"
        )
    cleaned = (_clean(column, recording, highest_hz) for column in samples.T)
    axes = {index: axis for index, axis in enumerate(cleaned) if axis}
    if not axes:
        cause = "does not change" if np.isfinite(samples).mean() > 0.5 else "holds no numbers"
        raise InputError(f"dead sensor: the signal {cause}; check its power and wiring")

    liveliest = max(axes.values(), key=lambda axis: axis.scale)
    values = np.zeros((samples.shape[1], liveliest.values.size), np.float32)
    missing, problems = liveliest.missing, liveliest.problems
    for index, axis in axes.items():
        # An axis that froze early, or that shows too little to judge its clock by, is left out.
        if axis.values.size >= missing.size and axis.rate_hz == liveliest.rate_hz:
            np.multiply(axis.values[: missing.size], axis.scale / liveliest.scale, values[index])
            # On a quiet axis the converter's steps look like faults.
            if axis.scale > liveliest.scale / 10:
                missing, problems = missing | axis.missing[: missing.size], axis.problems | problems
    sensor_hz = (1 - liveliest.repeats) * liveliest.rate_hz
    if top_hz := 0.35 * liveliest.rate_hz if liveliest.is_thinned else recording.passband_hz:
        return Signal(values, missing, liveliest.rate_hz, top_hz, liveliest.scale, problems)
    return Signal(
        values, missing, liveliest.rate_hz, sensor_hz / 2, liveliest.scale, problems, sensor_hz
    )


def _clean(column: Floats, recording: Recording, highest_hz: float) -> _Axis | None:
    """One axis of the recording, or None if it is dead."""
    values = np.ascontiguousarray(column, float)
    known = _finite(values)
    if known.size < MIN_SAMPLES or is_dead(known):
        return None
    problems = {}
    times_s = recording.times_s
    if frozen := frozen_tail(known):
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
    if rails := set(known[at_rail].tolist()):
        problems["clipped"] = f"clipped: {at_rail.sum()} samples lie at the end of the range"
    peak = int(known.argmax())
    loud = slice(max(0, peak - 64), peak + 448)
    if repeats := repeated_share(known[loud][~at_rail[loud]]):
        problems["repeats"] = f"repeats: {repeats:.0%} of the samples repeat the one before"

    if known is not values:
        values = np.where(np.isfinite(values), values, np.nan)
    grid = Grid(values, recording.rate_hz) if times_s is None else on_grid(values, times_s)
    centred, missing, scale = _without_gaps(grid.values)
    if (lost := np.count_nonzero(missing) - len(wild)) > 0:
        problems["gaps"] = f"gaps: {lost} of {missing.size} samples are missing"
    for rail in rails:
        missing |= grid.values == rail

    factor = int(min(grid.rate_hz / (OVERSAMPLING * highest_hz), centred.size / MIN_SAMPLES / 2))
    if centred.size > LONG_SAMPLES and factor > 1:
        return _Axis(
            *_thinned(centred, missing, factor),
            grid.rate_hz / factor,
            repeats,
            scale,
            problems,
            True,
        )
    return _Axis(centred, missing, grid.rate_hz, repeats, scale, problems, False)


def _without_gaps(values: Floats) -> tuple[Singles, Flags, float]:
    """The values less their mean and over their range, where they were NaN, and that range."""
    absent = np.isnan(values)
    present = values[~absent] if absent.any() else values
    if present.size < max(MIN_SAMPLES, absent.size / 4) or not (
        scale := float(present.max() - present.min())
    ):
        raise InputError("too much of the recording is missing: check the link to the sensor")
    if not 1e-30 < scale < 1e30:
        raise InputError(f"the samples span {scale:.3g}, which is no acceleration in any unit")
    centred = (values - present.sum() / present.size).astype(np.float32)
    centred *= 1 / scale
    if present.size < absent.size:
        centred[absent] = bridge(centred, absent)
    return centred, absent, scale


def bridge(values: Singles, gaps: Flags) -> Floats:
    """The values that straight lines across the (n,) `gaps` give there."""
    is_edge = np.convolve(gaps, [True, True, True], "same") & ~gaps
    edges = np.flatnonzero(is_edge)
    return np.interp(np.flatnonzero(gaps), edges, values[edges])


def _thinned(values: Singles, missing: Flags, factor: int) -> tuple[Singles, Flags]:
    """Every `factor`th sample after a low-pass filter, computed for those samples alone."""
    time = (np.arange(FILTER_TAPS * factor) + 0.5) / factor - FILTER_TAPS / 2
    taps = np.sinc(time) * np.kaiser(time.size, 6) / factor
    blocks = values[: values.size // factor * factor].reshape(-1, factor)
    parts = taps.astype(np.float32).reshape(FILTER_TAPS, factor) @ blocks.T
    count = len(blocks) - FILTER_TAPS + 1
    thinned = np.sum([part[lag : lag + count] for lag, part in enumerate(parts)], axis=0)
    is_guessed = np.zeros(len(blocks), bool)
    is_guessed[np.flatnonzero(missing[: blocks.size]) // factor] = True
    return thinned, is_guessed[FILTER_TAPS // 2 :][:count]


def _finite(values: Floats) -> Floats:
    finite = np.isfinite(values)
    return values if finite.all() else values[finite]
