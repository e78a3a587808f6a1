"""Puts streamed samples on a line of seconds, whatever unit their times came in."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from modeshift.arrays import Floats
from modeshift.errors import InputError
from modeshift_bridge.samples import Samples

UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)
MIDDLE_RATE_HZ = math.sqrt(25 * 25_000)
"""Units lie a thousand apart, so just one puts the rate between 25 Hz and 25 kHz."""
WRAPS = (2.0**16, 2.0**24, 2.0**31, 2.0**32, 2.0**32 / 1e3, 2.0**32 / 1e6)
"""Counter sizes; the last two are a 32-bit counter printed in a larger unit."""
LONGEST_STEP_S = 0.5
SURVEY_SAMPLES = 128


class Timeline:
    """Gives all samples `stamps` in seconds and a `nominal_hz`.

    Between restarts the stamps of text never fall. A sample whose time is damaged is dropped.
    """

    def __init__(self, configured_hz: float | None, faults: Counter[str]) -> None:
        self._configured_hz = configured_hz
        self._faults = faults
        self._survey: list[Samples] = []
        self._unit_s = 0.0
        self._rate_hz = 0.0
        self._origin = 0.0
        self._last = 0.0
        self._suspect = math.nan

    def place(self, samples: Samples) -> list[Samples]:
        if samples.nominal_hz:
            return [samples]
        if samples.stamps is None:
            if self._configured_hz is None:
                raise InputError("the samples carry no time: set `sample_rate_hz` for this beam")
            stamps = samples.slots / self._configured_hz
            return [replace(samples, stamps=stamps, nominal_hz=self._configured_hz)]
        if samples.restart:
            self._survey, self._unit_s = [], 0.0
        if not self._unit_s:
            self._survey.append(samples)
            if sum(len(part.slots) for part in self._survey) < SURVEY_SAMPLES:
                return []
            samples, self._survey = join(self._survey), []
            self._find_unit(stamps_of(samples))
            samples = replace(samples, restart=True)
        return self._unwrap(samples)

    def _find_unit(self, stamps: Floats) -> None:
        # Steps across many samples, since a coarse clock gives neighbours the same time.
        lag = SURVEY_SAMPLES // 4
        step = float(np.median(stamps[lag:] - stamps[:-lag])) / lag
        rates_hz = [1 / (step * unit) for unit in UNITS_S] if step > 1e-12 else []
        likely_hz = self._configured_hz or MIDDLE_RATE_HZ
        rate_hz = min(rates_hz, key=lambda hz: abs(math.log(hz / likely_hz)), default=0.0)
        if not 1 / LONGEST_STEP_S < rate_hz <= 1e6:
            raise InputError("the first column of the samples does not advance like a time")
        self._rate_hz, self._unit_s = rate_hz, UNITS_S[rates_hz.index(rate_hz)]
        self._origin = self._last = stamps[0]

    def _unwrap(self, samples: Samples) -> list[Samples]:
        raw = stamps_of(samples)
        longest = LONGEST_STEP_S / self._unit_s
        steps = raw[1:] - raw[:-1]
        if 0 <= raw[0] - self._last <= longest and ((steps >= 0) & (steps <= longest)).all():
            self._last, self._suspect = raw[-1], math.nan
            stamps = (raw - self._origin) * self._unit_s
            return [replace(samples, stamps=stamps, nominal_hz=self._rate_hz)]

        runs: list[tuple[bool, list[int], list[float]]] = [(samples.restart, [], [])]
        for row, stamp in enumerate(raw.tolist()):
            if (wrap := _wrap_between(self._last, stamp, longest)) is not None:
                self._origin -= wrap
            elif 0 < stamp - self._suspect <= longest:
                # Two in a row agree, so the clock itself has jumped.
                self._origin = stamp
                runs.append((True, [], []))
            else:
                self._faults["bad_times"] += 1
                self._suspect = stamp
                continue
            self._last, self._suspect = stamp, math.nan
            runs[-1][1].append(row)
            runs[-1][2].append((stamp - self._origin) * self._unit_s)
        return [
            replace(
                samples,
                values=samples.values[rows],
                slots=samples.slots[rows],
                stamps=np.array(stamps),
                restart=restart,
                nominal_hz=self._rate_hz,
            )
            for restart, rows, stamps in runs
            if rows
        ]


def _wrap_between(last: float, stamp: float, longest: float) -> float | None:
    """What the counter lost on a short step forward: mostly 0. None if it is no such step."""
    step = stamp - last
    if 0 <= step <= longest:
        return 0.0
    return next((n for n in WRAPS if last < n and 0 <= step + n <= min(longest, n / 4)), None)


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
