"""From named columns of numbers to a recording: which is time, in what unit, and which to keep."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from modeshift.adapters.files.cells import TEMPERATURE_C, TEMPERATURE_NAME, words
from modeshift.arrays import Floats
from modeshift.errors import InputError
from modeshift.measurements import Recording

MAX_SAMPLES = 4_000_000
MAX_CHANNELS = 16
MAX_VALUES = 16_000_000
MICROS_WRAP = 2.0**32

# Each pattern is searched in a name's words joined by single spaces.
TIME = re.compile(r"time|zeit|temps|tiempo|elapsed|^(t|ts|secs?|seconds|millis|micros|[mμun]s)\b")
ACCELERATION = re.compile(r"acc|beschl|^(a|g|gf)? ?[xyz]\b|\b(m?g|m?m s2|m?m s 2)$")
OTHER = re.compile(
    r"absol|magnitude|total|betrag|(?<!g )(?<!g)force|gyr|temp|comment|\b(n|lbf|pounds|rad s)$"
    r"|^(index|sample|seq|i)( (no|number|index))?$"
)
SECONDS_PER_UNIT = {
    re.compile(r"\b(s|secs?|seconds?)\b"): 1.0,
    re.compile(r"\b(ms|msec|millis|milliseconds?)\b"): 1e-3,
    re.compile(r"\b([uμ]s|usec|micros|microseconds?)\b"): 1e-6,
    re.compile(r"\b(ns|nanos|nanoseconds?)\b"): 1e-9,
}
USUAL_RATE_HZ = 630.0
"""Middle of the three decades, 20 Hz to 20 kHz, that settle the unit of an unlabelled time."""


class Channel(NamedTuple):
    name: str
    """With the unit, where the file gives one; empty where it names nothing."""
    values: NDArray[Any]


def is_time_name(name: str) -> bool:
    return bool(TIME.search(_phrase(name)))


def is_acceleration_name(name: str) -> bool:
    return bool(ACCELERATION.search(_phrase(name))) and not OTHER.search(_phrase(name))


def is_clock(channel: Channel) -> bool:
    """Whether the values advance as times do, under a name that does not say otherwise."""
    if channel.name and not is_time_name(channel.name):
        return False
    steps = np.diff(channel.values[:10_000].astype(float))
    return int((steps > 0).sum()) > max(1, 20 * int((steps < 0).sum()))


def check_extent(path: Path, samples: int, channels: int) -> None:
    if samples > MAX_SAMPLES or samples * channels > MAX_VALUES:
        raise InputError(
            f"{path}: a recording may hold at most {MAX_SAMPLES:,} samples a channel, "
            f"and {MAX_VALUES:,} in all"
        )


def to_recording(path: Path, channels: Sequence[Channel], rate_hz: float | None) -> Recording:
    """`channels` are equally long. `rate_hz` counts where none of them is a time."""
    count = len(channels[0].values) if channels else 0
    check_extent(path, count, len(channels))
    if count < 2:
        raise InputError(f"{path}: the recording holds no samples")
    if len(channels) > 4 * MAX_CHANNELS:
        raise InputError(f"{path}: {len(channels)} channels; at most {MAX_CHANNELS} are read")
    clocks = [channel for channel in channels if is_clock(channel)]
    rest = [channel for channel in channels if not any(channel is clock for clock in clocks)]
    samples = np.column_stack([channel.values for channel in _accelerations(path, rest)])
    samples = samples.astype(float, copy=False)
    temperature_c = _temperature_c(rest)
    # An unnamed count of samples is no clock to prefer to a stated rate.
    if clocks and not (rate_hz and _is_count(clocks[0])):
        return replace(_timed(path, samples, clocks[0], rate_hz), temperature_c=temperature_c)
    if rate_hz is None:
        raise InputError(
            f"{path}: the recording has no column of rising times; add one named time_s, "
            "or set sample_rate_hz for the beam"
        )
    if not 0 < rate_hz < np.inf:
        raise InputError(f"{path}: {rate_hz:g} Hz is not a sample rate")
    return Recording(samples, float(rate_hz), temperature_c=temperature_c)


def _phrase(name: str) -> str:
    return " ".join(words(name))


def _is_count(clock: Channel) -> bool:
    return not clock.name and bool((np.diff(clock.values) == 1).all())


def _temperature_c(channels: list[Channel]) -> float | None:
    for name, values in channels:
        if TEMPERATURE_NAME.fullmatch("".join(words(name))):
            sane = values[(values > TEMPERATURE_C[0]) & (values < TEMPERATURE_C[1])]
            return float(np.median(sane)) if sane.size else None
    return None


def _accelerations(path: Path, channels: list[Channel]) -> list[Channel]:
    """Those named as accelerations or, failing that, all that are not named as something else."""
    filled = [channel for channel in channels if np.isfinite(channel.values).any()]
    chosen = [channel for channel in filled if is_acceleration_name(channel.name)] or [
        channel for channel in filled if not OTHER.search(_phrase(channel.name))
    ]
    if not chosen:
        raise InputError(f"{path}: the recording has no acceleration column")
    if len(chosen) > MAX_CHANNELS:
        raise InputError(f"{path}: {len(chosen)} channels; at most {MAX_CHANNELS} are read")
    return chosen


def _timed(path: Path, samples: Floats, clock: Channel, rate_hz: float | None) -> Recording:
    known = np.isfinite(clock.values)
    ticks = clock.values[known].astype(float)
    steps = np.diff(ticks)
    steps[(steps < -MICROS_WRAP / 2) & (ticks[:-1] < MICROS_WRAP)] += MICROS_WRAP
    if (steps < 0).any():
        at = int(np.argmax(steps < 0))
        raise InputError(
            f"{path}: time runs backwards at sample {at + 2}, from {ticks[at]:.15g} to "
            f"{ticks[at + 1]:.15g}; keep one recording in a file"
        )
    ticks = np.concatenate([[0.0], np.cumsum(steps)])
    times_s = ticks * seconds_per_tick(clock.name, steps.mean(), rate_hz or USUAL_RATE_HZ)
    # A line through all the times is far more exact than their rounded steps.
    index = np.arange(times_s.size) - (times_s.size - 1) / 2
    step_s = float(index @ times_s / (index @ index))
    is_even = np.ptp(times_s - step_s * index) < 0.02 * step_s
    is_even |= np.ptp(steps) < 0.005 * steps.mean()  # times summed in single precision
    return Recording(samples[known], 1 / step_s, None if is_even else times_s)


def seconds_per_tick(name: str, step: float, likely_rate_hz: float) -> float:
    for unit, seconds in SECONDS_PER_UNIT.items():
        if unit.search(_phrase(name)):
            return seconds
    return min(SECONDS_PER_UNIT.values(), key=lambda s: abs(np.log(s * step * likely_rate_hz)))
