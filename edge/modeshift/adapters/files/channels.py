"""From named columns of numbers to a recording: which is time, in what unit, and which to keep."""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modeshift.adapters.files.options import ReadOptions, listing, shown
from modeshift.arrays import Floats
from modeshift.capture.clock import Timing, timing_of
from modeshift.capture.ticks import Unwrapper, usual_limit
from modeshift.errors import InputError
from modeshift.measurements import Recording
from modeshift_bridge.labels import Label, Unit, label_of
from modeshift_bridge.roles import SURVEY_ROWS, Roles, roles_of, signed
from modeshift_bridge.rounding import SIGMA_PER_STEP, form_of

MAX_SAMPLES = 4_000_000
MAX_CHANNELS = 16
MAX_VALUES = 16_000_000
SLOWEST_HZ = 2.0
TABLE_ADVICE = "if it is a frequency table, head its columns f1, f2, ... or name them with --column"
_SHORTEST_RUN = 16
"""Fewer samples between two jumps of the clock have damaged times, as a cut first line has."""
_BRIEFEST_S = 0.02
_LARGEST_BARE_C = 200.0


class Channel(NamedTuple):
    name: str
    """With the unit, where the file gives one; empty where it names nothing."""
    values: NDArray[Any]


class Rate(NamedTuple):
    """A sample rate that a file states."""

    hz: float
    sigma: float = 0.0
    """Relative standard error."""

    @classmethod
    def from_step(cls, written: str, unit_s: float = 1.0) -> "Rate":
        """A step is rounded as written, unless it gives a whole number of samples a second."""
        step = float(written)
        hz = 1 / (step * unit_s)
        is_whole = math.isclose(hz, round(hz), rel_tol=1e-9)
        return cls(hz, 0.0 if is_whole else SIGMA_PER_STEP * 10.0 ** form_of(written)[1] / step)


class Contents(NamedTuple):
    """What each format's reader gives."""

    channels: list[Channel]
    """Equally long."""
    rate: Rate | None = None
    notes: tuple[str, ...] = ()


def is_time_name(name: str) -> bool:
    return label_of(name).quantity in ("time", "T")


def check_extent(path: Path, samples: int, channels: int) -> None:
    if channels > 4 * MAX_CHANNELS:
        raise InputError(f"{path}: {channels} channels; at most {MAX_CHANNELS} are read")
    if samples > MAX_SAMPLES or samples * channels > MAX_VALUES:
        raise InputError(
            f"{path}: a recording may hold at most {MAX_SAMPLES:,} samples a channel, "
            f"and {MAX_VALUES:,} in all"
        )


def to_recording(
    path: Path, contents: Contents, configured_hz: float | None, options: ReadOptions
) -> tuple[Recording, list[str]]:
    """The recording, and how it was read. `configured_hz` serves only samples without times."""
    columns = [channel.values for channel in contents.channels]
    names = [channel.name for channel in contents.channels]
    labels, roles = _roles(names, columns, options)
    names = shown(names)
    if not roles.axes:
        raise InputError(
            f"{path}: none of {listing(names)} is an acceleration; name one with --column, "
            f"as in {len(names)}=accel"
        )
    if len(roles.axes) > MAX_CHANNELS:
        raise InputError(f"{path}: {len(roles.axes)} channels; at most {MAX_CHANNELS} are read")
    used, notes, axes = {*roles.axes}, [], []
    for index in roles.axes:
        values, wrap = signed(columns[index].astype(float, copy=False))
        axes.append(values)
        notes += [f"{names[index]} wraps at {wrap} and is read as signed"] * bool(wrap)
    samples = np.column_stack(axes)
    unnamed = [i for i, label in enumerate(labels) if label.quantity is None]
    _refuse_frequencies(
        path, [columns[i] for i in unnamed if i not in (roles.clock, roles.counter)]
    )

    clock, ticks = _clock(path, labels, columns, roles, names)
    try:
        if clock is not None:
            samples, timing = _timed(samples, ticks, labels[clock].unit, configured_hz)
            source = f"time from {names[clock]}"
        else:
            rate, source = _stated_rate(contents.rate, configured_hz)
            timing = Timing(rate.hz, None, rate.sigma)
            if (clock := roles.counter) is not None:  # It shows the samples that were lost.
                samples, timing = _timed(samples, columns[clock], Unit("time", 1 / rate.hz), None)
                timing = Timing(rate.hz, timing.times_s, rate.sigma)
                source += f", counted by {names[clock]}"
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    notes[:0] = [source, f"acceleration from {listing([names[index] for index in roles.axes])}"]
    if lost := len(columns[0]) - len(samples):
        notes.append(f"{lost} without a sound time left out")
    celsius = None
    if roles.temperature is not None:
        index = roles.temperature
        celsius = _temperature_c(labels[index], columns[index])
        if celsius is not None:
            used.add(index)
            notes.append(f"temperature from {names[index]}, {celsius:.1f} C")
    unused = [name for index, name in enumerate(names) if index not in used and index != clock]
    notes += [f"left out {listing(unused)}"] * bool(unused)
    recording = Recording(samples, timing.rate_hz, timing.times_s, timing.rate_sigma, celsius)
    return recording, [f"{len(samples)} samples at {timing.rate_hz:.6g} Hz", *notes]


def _roles(
    names: list[str], columns: list[NDArray[Any]], options: ReadOptions
) -> tuple[list[Label], Roles]:
    labels = [label_of(name) for name in names]
    chosen = [label_of(new).quantity for new in options.columns.values()]
    if any(label.quantity not in (None, "time", "other") for label in labels):
        # Beside named columns, one without a name is a row index or a stray.
        labels = [
            label if name else Label("counter") for name, label in zip(names, labels, strict=True)
        ]
    roles = roles_of(labels, columns, is_live=False)
    while "time" in chosen and roles.clock is not None and labels[roles.clock].quantity != "time":
        labels[roles.clock] = Label("other")
        roles = roles_of(labels, columns, is_live=False)
    return labels, roles


def _refuse_frequencies(path: Path, unnamed: list[NDArray[Any]]) -> None:
    """More columns than a tilted sensor has, each always well above the last, are modes."""
    if len(unnamed) > 3:
        rows = np.column_stack([column[:1000] for column in unnamed])
        rows = rows[np.isfinite(rows).all(axis=1)]
        if len(rows) and (rows > 0).all() and (rows[:, 1:] > 1.15 * rows[:, :-1]).all():
            raise InputError(f"{path}: its columns do not vibrate like a recording; {TABLE_ADVICE}")


def _clock(
    path: Path, labels: list[Label], columns: list[NDArray[Any]], roles: Roles, names: list[str]
) -> tuple[int | None, NDArray[Any]]:
    """The column of times, if any, and its ticks. Times that cannot be used are not passed over."""
    if roles.clock is not None:
        return roles.clock, columns[roles.clock]
    for index, (label, column) in enumerate(zip(labels, columns, strict=True)):
        known, is_used = column[np.isfinite(column)], index in (roles.counter, *roles.axes)
        if label.quantity == "step" and known.size and known.min() >= 0 and known.any():
            return index, np.cumsum(np.where(np.isfinite(column), column, np.median(known)))
        if label.quantity == "time" and not is_used and known.size and np.ptp(known):
            raise InputError(
                f"{path}: the times in {names[index]} do not rise; keep one recording in a file, "
                f"oldest sample first, or give --column {index + 1}=ignore"
            )
    return None, np.empty(0)


def _stated_rate(stored: Rate | None, configured_hz: float | None) -> tuple[Rate, str]:
    if stored and not 0 < stored.hz < math.inf:
        raise InputError(f"{stored.hz:g} Hz is not a sample rate")
    # The configured rate is the exact one, if the file's is a rounding of it.
    if configured_hz and (not stored or abs(configured_hz / stored.hz - 1) < 2 * stored.sigma):
        return Rate(configured_hz), "rate from sample_rate_hz"
    if stored is None:
        raise InputError(
            "the recording has no column of times, and one that steps by one only counts; "
            "set sample_rate_hz for the beam, or name the times with --column, as in 1=time_ms"
        )
    doubt = f", rounded and so uncertain by {100 * stored.sigma:.2g} % (set sample_rate_hz)"
    return stored, "rate as the file states it" + doubt * (stored.sigma > 1e-5)


def _timed(
    samples: Floats, ticks: NDArray[Any], unit: Unit | None, likely_hz: float | None
) -> tuple[Floats, Timing]:
    """The samples whose times are sound, and their timing."""
    rows = np.flatnonzero(np.isfinite(ticks))
    ticks = ticks[rows].astype(float)
    clock = Unwrapper(ticks, unit, likely_hz)
    if clock.rate_hz < SLOWEST_HZ:
        raise InputError(
            f"its rows are {1 / clock.rate_hz:.4g} s apart, too slow for a recording; "
            + TABLE_ADVICE
        )
    if clock.tick_s < 1 and len(ticks) < _BRIEFEST_S * clock.rate_hz and (ticks % 1).any():
        raise InputError(
            f"its times span only {len(ticks) / clock.rate_hz:.2g} s; if {ticks[-1]:.3f} has a "
            "separator of thousands, save the file without them"
        )
    times_s, jumps = clock.seconds(ticks)
    if ticks[1] - ticks[0] > usual_limit(np.diff(ticks[1:SURVEY_ROWS])) > 0:
        times_s[0] = np.nan  # The first line has lost its leading digits.
    for start, end in pairwise([0, *jumps, len(ticks)] if jumps else []):
        if end - start < _SHORTEST_RUN:
            times_s[start:end] = np.nan
    sound = np.isfinite(times_s)
    rows, ticks, times_s = rows[sound], ticks[sound], times_s[sound]
    for at in np.flatnonzero(np.diff(times_s) < 0)[:1]:
        raise InputError(
            f"time runs backwards near sample {rows[at + 1]}, from {ticks[at]:.15g} to "
            f"{ticks[at + 1]:.15g}; keep one recording in a file"
        )
    if sound.mean() < 0.5 or times_s[-1] == times_s[0]:
        raise InputError("the recording's times do not rise steadily")
    samples = samples if len(rows) == len(samples) else samples[rows]
    return samples, timing_of(times_s - times_s[0], samples, rows)


def _temperature_c(label: Label, column: NDArray[Any]) -> float | None:
    """Without a unit, a value that no beam has is in kelvin or in counts, and is left out."""
    celsius = label.celsius(float(np.median(column[np.isfinite(column)])))
    is_plausible = celsius is not None and abs(celsius) < _LARGEST_BARE_C
    return celsius if label.unit or is_plausible else None
