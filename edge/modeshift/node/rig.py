"""A simulated three-axis sensor on a member that is tapped or blown on, for the demo."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from modeshift.arrays import Floats
from modeshift.beam import Beam
from modeshift.capture.plan import plan_recordings
from modeshift.diagnosis.baseline import expectation
from modeshift.measurements import Reading, Recording
from modeshift.node.sensor import Sensor
from modeshift.spectra.estimate import estimate_blows
from modeshift.spectra.views import prepare
from modeshift_bridge import vibration
from modeshift_bridge.simulator import FRAME_SAMPLES, LoopbackSensor, SimulatedSensor, sample_frames

Planes = tuple[Floats, Floats]
"""The frequencies of the main and of the side plane."""

_REST_S = 5.0


class Rig:
    """It sends real frames, faster than life. Its first axis is `turned_deg` off the main plane."""

    def __init__(
        self, beam: Beam, device: SimulatedSensor | LoopbackSensor, rate_hz: int, turned_deg: float
    ) -> None:
        self._beam, self._device = beam, device
        self._rate_hz, self._turned_deg = rate_hz, turned_deg
        self._expected = expectation(beam.member, None)
        self._plan = plan_recordings(self._expected, None, beam.sensor.ambient_every_s)
        self._rng = np.random.default_rng()
        self._samples = self._frames = 0

    def tap(self, planes: Planes, celsius: float | None) -> None:
        """Across the corner, so that both planes ring."""
        samples = vibration.two_plane_tap(
            *planes,
            self._rng,
            self._rate_hz,
            seconds=self._plan.tap_s + _REST_S,
            lead_s=_REST_S,
            sensor_deg=self._turned_deg,
        )
        self._send(samples, celsius)

    def blow(self, planes: Planes, celsius: float | None) -> None:
        """Gusty wind for one ambient window."""
        # The board starts afresh, so that no window holds wind from two different scenes.
        self._samples = self._frames = 0
        seconds = self._plan.tap_s + self._plan.ambient_s + _REST_S
        samples = vibration.wind(
            *planes, self._rng, self._rate_hz, seconds, sensor_deg=self._turned_deg
        )
        self._send(samples, celsius)

    def measure_taps(self, count: int, planes: Planes, celsius: float | None) -> list[Reading]:
        """Tap, and measure each tap at the other end of the serial line."""
        prepared = []
        with closing(Sensor(self._beam)) as sensor, ThreadPoolExecutor(1) as hammer:
            taps = [hammer.submit(self.tap, planes, celsius) for _ in range(count)]
            while (heard := sensor.poll()) or not taps[-1].done():
                prepared += [prepare(r, self._expected) for r in heard if isinstance(r, Recording)]
        return [estimate.reading() for estimate in estimate_blows(prepared, self._expected)]

    def _send(self, samples_g: Floats, celsius: float | None) -> None:
        times_s = (self._samples + np.arange(len(samples_g))) / self._rate_hz
        frames = sample_frames(
            samples_g, times_s, self._rate_hz, first_sequence=self._frames, temperature_c=celsius
        )
        self._samples += len(frames) * FRAME_SAMPLES
        self._frames += len(frames)
        self._device.send(b"".join(frames))
