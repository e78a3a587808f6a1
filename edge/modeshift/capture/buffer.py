"""A recording while it is being made, and until its turn comes to be analysed."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from modeshift.arrays import Floats
from modeshift.capture.clock import Scale, paced_times, timing_of
from modeshift.capture.decimation import PASSBAND, Decimator, Rows
from modeshift.capture.plan import MAX_SAMPLES
from modeshift.capture.ticks import stamps_of
from modeshift.measurements import Recording
from modeshift_bridge.samples import Samples

_FEWEST_SAMPLES = 8
_LONGEST_TICK_S = 0.004
"""A longer step in the times of text, and over three periods, is taken for lost lines."""


class Buffer:
    """Holds each slot of the stream in single precision, since all sensors may record at once.

    The channels are the axes and then the lateness: a sample's stamp, less what the nominal rate
    makes of its slot. Unlike the stamp, that is small enough for single precision.

    `paced` says that the chip spaced the slots evenly, so that scatter in the stamps is their own.
    """

    def __init__(self, nominal_hz: float, paced: bool, decimation: int) -> None:
        self.scale = Scale(1.0, 0.0)
        """Of the stream's seconds, which is known best once the recording has ended."""
        self._nominal_hz, self._paced, self._decimation = nominal_hz, paced, decimation
        self._decimator = Decimator(decimation) if decimation > 1 else None
        self._parts: list[Rows] = []
        self._last_row: Rows | None = None
        self._gaps: list[NDArray[np.int64]] = []
        self._slots = 0

    @property
    def is_full(self) -> bool:
        return self._slots >= MAX_SAMPLES * self._decimation

    def append(self, samples: Samples) -> None:
        stamps_s = stamps_of(samples)
        if self._last_row is None:
            self._start_s = self._last_s = stamps_s[0]
            self._last_slot = samples.slots[0] - 1
            # The filter blurs the stamps of bursts, and their pauses are no gaps to bridge.
            self._paced |= samples.in_bursts and self._decimation > 1
        places = self._slots - 1 + np.cumsum(self._steps(samples.slots, stamps_s))
        lateness_s = stamps_s - self._start_s - places / self._nominal_hz
        channels = np.vstack([samples.values.T, lateness_s], dtype=np.float32)
        end = min(int(places[-1]) + 1, MAX_SAMPLES * self._decimation)
        if end - self._slots != len(places) or places[-1] >= end:
            channels = self._bridged(channels, places, end)
        self._last_row = channels[:, -1].copy() if channels.size else self._last_row
        self._slots, self._last_slot, self._last_s = end, samples.slots[-1], stamps_s[-1]
        self._temperature_c, self._sensor_id = samples.temperature_c, samples.sensor_id
        if self._decimator:
            channels = self._decimator.feed(channels)
        self._parts.append(channels)

    def recording(self) -> Recording | None:
        """None if its clock stood still. This uses the buffer up."""
        parts, self._parts = self._parts, []
        if sum(part.shape[1] for part in parts) < _FEWEST_SAMPLES:
            return None
        channels = np.concatenate(parts, axis=1)
        del parts
        places = np.arange(channels.shape[1])
        if self._gaps:
            places = np.setdiff1d(places, np.concatenate(self._gaps), assume_unique=True)
            channels = channels[:, places]
        times_s: Floats = np.multiply(places, self._decimation / self._nominal_hz, dtype=float)
        times_s += channels[-1]
        if self._paced and len(places) >= _FEWEST_SAMPLES:
            times_s = paced_times(places, times_s)
        times_s -= times_s[0]
        times_s *= self.scale.factor
        if times_s[-1] <= 1 / self._nominal_hz:
            return None
        # The samples stay in single precision, which is all that any sensor has.
        values = cast(Floats, channels[:-1].T)
        # Single precision may have put equal stamps out of order.
        timing = timing_of(np.maximum.accumulate(times_s, out=times_s), values, places)
        return Recording(
            values,
            rate_hz=timing.rate_hz,
            times_s=timing.times_s,
            rate_sigma=float(np.hypot(self.scale.sigma, timing.rate_sigma)),
            temperature_c=self._temperature_c,
            sensor_id=self._sensor_id,
            passband_hz=PASSBAND * timing.rate_hz if self._decimator else None,
        )

    def _steps(self, slots: NDArray[np.int64], stamps_s: Floats) -> NDArray[np.int64]:
        """Slots from each sample's predecessor to it."""
        steps = np.maximum(slots - np.append(self._last_slot, slots[:-1]), 1)
        if self._decimator and not self._paced:
            periods = (stamps_s - np.append(self._last_s, stamps_s[:-1])) * self._nominal_hz
            is_gap = periods > max(3, _LONGEST_TICK_S * self._nominal_hz)
            steps[is_gap] = np.round(periods[is_gap])
        return steps

    def _bridged(self, channels: Rows, places: NDArray[np.int64], end: int) -> Rows:
        """With straight lines across the gaps, which the filter needs and the recording omits."""
        every = np.arange(self._slots, end)
        missing = np.setdiff1d(every, places, assume_unique=True)
        self._gaps.append(missing[missing % self._decimation == 0] // self._decimation)
        if self._last_row is not None:
            channels = np.column_stack([self._last_row, channels])
            places = np.append(self._slots - 1, places)
        return np.array([np.interp(every, places, channel) for channel in channels], np.float32)
