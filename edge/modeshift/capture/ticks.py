"""A column of times, in whatever unit and however its counter wraps, as seconds."""

import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from modeshift.arrays import Floats
from modeshift.errors import InputError
from modeshift_bridge.labels import Unit
from modeshift_bridge.roles import SURVEY_ROWS
from modeshift_bridge.samples import Samples

UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)
MIDDLE_RATE_HZ = 630.0
"""Units lie a thousand apart, so just one puts the rate between 20 Hz and 20 kHz."""
WRAPS = (
    *(2.0**8, 2.0**16, 2.0**24, 2.0**31, 2.0**32),
    *(2.0**32 / 1e3, 2.0**32 / 1e6),  # A 32-bit counter printed in a larger unit.
    *(1e3, 1e6, 60.0, 3600.0, 43_200.0, 86_400.0),  # Parts of a second, and times of day.
)
SPREADSHEET_DAYS = (32_874, 73_051)
"""The years 1990 to 2099, as a spreadsheet counts them."""
_DAY_STEP = 6e-6
"""Half a second in days, and as seconds a step that is too short for any accelerometer."""
LONGEST_STEP_S = 0.5
"""A longer step is a jump of the clock, unless it makes such steps all the time."""


def seconds_per_tick(unit: Unit | None, step: float, likely_hz: float | None) -> float:
    """By the unit where one is written, or else by the step from one sample to the next."""
    if unit and unit.dimension == "time":
        return unit.scale
    if unit and unit.dimension != "raw":
        raise InputError("the unit of the times is not known; give them in s, ms, us or ns")
    return min(UNITS_S, key=lambda s: abs(math.log(s * step * (likely_hz or MIDDLE_RATE_HZ))))


def usual_limit(steps: Floats) -> float:
    """A bound on the steps of a sound clock, even one that stands still through each burst."""
    forward = steps[steps > 0]
    return 3 * float(np.quantile(forward, 0.995, method="lower")) if forward.size else 0.0


class Unwrapper:
    """Follows one clock. `survey` is a stretch of its ticks, from which it learns their size."""

    def __init__(self, survey: Floats, unit: Unit | None, likely_hz: float | None) -> None:
        steps = np.diff(survey)
        limit = usual_limit(steps)
        if not limit > 1e-12:
            raise InputError("the time of the samples does not advance")
        steps = steps[(steps >= 0) & (steps <= limit)]
        step, pauses = float(steps.mean()), np.flatnonzero(steps > limit / 9)
        self.in_bursts = bool(len(pauses) > 1 and limit > 12 * step > 16 * np.median(steps))
        if self.in_bursts:  # Only whole bursts show the rate.
            step = float(steps[pauses[0] : pauses[-1]].mean())
        if not unit and step < _DAY_STEP and SPREADSHEET_DAYS[0] < survey[0] < SPREADSHEET_DAYS[1]:
            unit = Unit("time", 86_400.0)
        self.tick_s = seconds_per_tick(unit, step, likely_hz)
        self.rate_hz = 1 / (step * self.tick_s)
        self._longest = max(LONGEST_STEP_S / self.tick_s, limit)
        self._origin = self._last = survey[0]
        self._suspect = math.nan

    def seconds(self, ticks: Floats) -> tuple[Floats, list[int]]:
        """Seconds since the first tick, NaN for a damaged one, and the rows at which it jumped."""
        steps = np.diff(ticks)
        odd_rows = np.flatnonzero((steps < 0) | (steps > self._longest)) + 1
        times_s, jumps = np.full(len(ticks), np.nan), []
        for start, end in pairwise([0, *odd_rows.tolist(), len(ticks)]):
            for row in range(start, end):
                if (wrap := self._wrap_to(ticks[row])) is not None:
                    self._origin -= wrap
                elif 0 <= ticks[row] - self._suspect <= self._longest:
                    jumps.append(row)  # Two in a row agree, so the clock itself has jumped.
                else:
                    self._suspect = ticks[row]
                    continue
                times_s[row:end] = (ticks[row:end] - self._origin) * self.tick_s
                self._last, self._suspect = ticks[end - 1], math.nan
                break
        return times_s, jumps

    def _wrap_to(self, tick: float) -> float | None:
        """What the counter lost on a short step forward: mostly 0. None if it is no such step."""
        step = tick - self._last
        if 0 <= step <= self._longest:
            return 0.0
        # On a twelve-hour clock, 12:59 is followed by 1:00.
        sizes = (n for n in WRAPS if self._last < n + 3600 * (n == 43_200))
        return next((n for n in sizes if 0 <= step + n <= min(self._longest, n / 4)), None)


class Stamper:
    """Gives all streamed samples `stamps` in seconds and a `nominal_hz`.

    Between restarts the stamps of text never fall. A sample whose time is damaged is dropped.
    """

    def __init__(self, configured_hz: float | None, faults: Counter[str]) -> None:
        self._configured_hz = configured_hz
        self._faults = faults
        self._survey: list[Samples] = []
        self._clock: Unwrapper | None = None

    def place(self, samples: Samples) -> list[Samples]:
        if samples.nominal_hz:
            return [samples]
        if samples.stamps is None:
            if self._configured_hz is None:
                raise InputError("the samples carry no time: set `sample_rate_hz` for this beam")
            stamps = samples.slots / self._configured_hz
            return [replace(samples, stamps=stamps, nominal_hz=self._configured_hz)]
        if samples.restart:
            self._survey, self._clock = [], None
        if self._clock is None:
            self._survey.append(samples)
            if sum(len(part.slots) for part in self._survey) < SURVEY_ROWS:
                return []
            samples, self._survey = replace(join(self._survey), restart=True), []
            clock = Unwrapper(stamps_of(samples), samples.stamp_unit, self._configured_hz)
            if not 1 / LONGEST_STEP_S < clock.rate_hz <= 1e6:
                raise InputError(f"the times of the samples give a rate of {clock.rate_hz:.3g} Hz")
            self._clock = clock
        times_s, jumps = self._clock.seconds(stamps_of(samples))
        stamped = replace(
            samples, stamps=times_s, nominal_hz=self._clock.rate_hz, in_bursts=self._clock.in_bursts
        )
        sound = np.flatnonzero(np.isfinite(times_s))
        if len(sound) == len(times_s) and not jumps:
            return [stamped]
        self._faults["bad_times"] += len(times_s) - len(sound)
        return [
            replace(
                stamped,
                values=samples.values[rows],
                slots=samples.slots[rows],
                stamps=times_s[rows],
                restart=samples.restart or run > 0,
            )
            for run, rows in enumerate(np.split(sound, np.searchsorted(sound, jumps)))
            if rows.size
        ]


def stamps_of(samples: Samples) -> Floats:
    assert samples.stamps is not None
    return samples.stamps


def join(parts: list[Samples]) -> Samples:
    """Consecutive stamped parts of one run as one."""
    return replace(
        parts[-1],
        values=np.concatenate([part.values for part in parts]),
        slots=np.concatenate([part.slots for part in parts]),
        stamps=np.concatenate([stamps_of(part) for part in parts]),
    )
