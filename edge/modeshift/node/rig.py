"""A simulated steel cantilever with a sensor on a pseudo-terminal, for the demo."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from modeshift.beam import Beam
from modeshift.diagnosis.baseline import expectation
from modeshift.measurements import Reading, Recording
from modeshift.node.sensor import Sensor
from modeshift.physics.shifts import cracked_frequencies_hz
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge import vibration
from modeshift_bridge.simulator import LoopbackSensor, SimulatedSensor, sample_frames

RATE_HZ = 3200
ROOM_C = 15.0


class Rig:
    def __init__(self, beam: Beam, device: SimulatedSensor | LoopbackSensor) -> None:
        self._beam, self._device = beam, device
        self._rng = np.random.default_rng()
        self._samples = self._frames = 0

    def tap(self, cracks: Sequence[tuple[float, float]] = (), celsius: float = ROOM_C) -> None:
        """Send the frames of one tap, with (position_mm, depth_mm) cracks, faster than life."""
        warming = 1 - self._beam.member.properties.drop_per_k * (celsius - ROOM_C)
        hertz = cracked_frequencies_hz(self._beam.member, cracks) * warming
        samples = vibration.tap(hertz, self._rng, RATE_HZ, seconds=20.0, lead_s=1.0)
        times_s = (self._samples + np.arange(len(samples))) / RATE_HZ
        frames = sample_frames(
            samples, times_s, RATE_HZ, first_sequence=self._frames, temperature_c=celsius
        )
        self._samples += len(samples)
        self._frames += len(frames)
        self._device.send(b"".join(frames))

    def intact_readings(self, count: int) -> Iterator[Reading]:
        """Tap the intact beam, and measure each tap at the other end of the serial line."""
        expected = expectation(self._beam.member, None)
        with closing(Sensor(self._beam)) as sensor, ThreadPoolExecutor(1) as hammer:
            taps = [hammer.submit(self.tap) for _ in range(count)]
            while (heard := sensor.poll()) or not taps[-1].done():
                for recording in heard:
                    assert isinstance(recording, Recording)
                    yield estimate_modes(recording, expected).reading()
