"""A recording while it is being made."""

import numpy as np

from modeshift.arrays import Floats
from modeshift.capture.clock import Scale, paced_times
from modeshift.capture.timeline import stamps_of
from modeshift.measurements import Recording
from modeshift_bridge.samples import Samples

_SURVEY_STEPS = 32_768


class Tape:
    """Grows in place and becomes the recording without a copy; an ambient window is large.

    `paced` says that the chip spaced the slots evenly, so that scatter in the stamps is their own.
    """

    def __init__(self, paced: bool) -> None:
        self.samples = 0
        self._paced = paced
        self._values, self._stamps, self._slots = bytearray(), bytearray(), bytearray()

    def append(self, block: Samples) -> None:
        self._values += block.values.astype(np.float64).tobytes()
        self._stamps += stamps_of(block).tobytes()
        if self._paced:
            self._slots += block.slots.tobytes()
        self.samples += len(block.slots)
        self._last = block

    def values(self) -> Floats:
        """(n, axes). Nothing can be appended while this view lives."""
        return np.frombuffer(self._values).reshape(self.samples, -1)

    def recording(self, scale: Scale) -> Recording | None:
        """None if its clock stood still. This uses the tape up."""
        times_s = np.frombuffer(self._stamps)
        if self._paced:
            times_s = paced_times(np.frombuffer(self._slots, np.int64), times_s)
        self._stamps, self._slots = bytearray(), bytearray()
        times_s -= times_s[0]
        times_s *= scale.factor
        if times_s[-1] <= 0:
            return None
        period_s = times_s[-1] / (self.samples - 1)
        offsets_s = np.linspace(0, times_s[-1], self.samples)
        offsets_s -= times_s
        is_even = np.ptp(offsets_s) < 0.01 * period_s
        steps_s = np.diff(times_s[:_SURVEY_STEPS])
        low_s, usual_s, high_s = np.quantile(steps_s, [0.1, 0.5, 0.9])
        # Gaps are left out of the rate, unless the clock is too coarse to tell a gap from a tick.
        if not is_even and high_s < 1.5 * low_s:
            period_s = steps_s[steps_s < 1.5 * usual_s].mean()
        return Recording(
            self.values(),
            rate_hz=float(1 / period_s),
            times_s=None if is_even else times_s,
            rate_sigma=scale.sigma,
            temperature_c=self._last.temperature_c,
            sensor_id=self._last.sensor_id,
        )
