"""One beam's sensor: the port, its decoder and, for samples, the capture of recordings."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from modeshift.adapters.state.locks import request_port
from modeshift.arrays import MODES
from modeshift.beam import Beam
from modeshift.capture.recorder import Capture
from modeshift.config import Config
from modeshift.errors import ConfigError, InputError
from modeshift.measurements import Reading, Recording
from modeshift_bridge.frequencies import Frequencies, FrequencyDecoder
from modeshift_bridge.port import MAX_READ_BYTES, Port, PortBusyError, PortError
from modeshift_bridge.stream import SampleDecoder

POLL_S = 0.25
GATHER_S = 0.5
STOPPED_AFTER_S = 1.5
"""A pause in the samples that ends the recording in progress."""
HANDOVER_S = 5.0

# The kernel buffers some 20 kB at least, so the port is emptied often; decoding, which has a
# fixed cost per call, waits for GATHER_S of samples.
_NAP_S = 0.04
_BACKLOG_BYTES = 8192


class Sensor:
    """Open from construction until `close`. Skipped input is counted in `faults`."""

    def __init__(
        self,
        beam: Beam,
        faults: Counter[str] | None = None,
        ambient_delay_s: float | None = None,
        path: str | None = None,
    ) -> None:
        """Ambient windows start after `ambient_delay_s`, or never. `path` overrides the port."""
        self.faults: Counter[str] = Counter() if faults is None else faults
        self.frequencies = FrequencyDecoder(self.faults)
        self._samples = SampleDecoder(self.faults)
        every_s = 0.0 if ambient_delay_s is None else beam.sensor.ambient_every_s
        self.capture = Capture(
            self.faults,
            beam.sensor.sample_rate_hz,
            beam.sensor.tap_s,
            every_s,
            ambient_delay_s or 0.0,
        )
        self.port = Port(path or port_of(beam), beam.sensor.baud)
        self.heard_s = time.monotonic()
        """When the last usable input arrived, or else when the port was opened."""
        self._streams = beam.sensor.input == "samples"
        self._is_behind = False
        self._stream_fault: str | None = None

    @property
    def last_fault(self) -> str | None:
        """Why input was last skipped, where there is more to say than a count."""
        return self._stream_fault or self.frequencies.last_fault

    def poll(self) -> list[Reading | Recording]:
        """What the next moment completes, without a time. PortError if the sensor is gone."""
        if self._streams:
            return list(self._poll_samples())
        lines = self.frequencies.feed(self.port.read(POLL_S))
        if lines:
            self.heard_s = time.monotonic()
        return [_reading(line) for line in lines]

    def _poll_samples(self) -> list[Recording]:
        try:
            data, arrived_s = self._gather()
        except PortError:
            if last := self.capture.flush():
                return last  # the next poll fails in the same way
            raise
        done: list[Recording] = []
        parts = self._samples.feed(data)
        if parts:
            self._stream_fault = None
        for part in parts:
            try:
                done += self.capture.feed(part, arrived_s if part is parts[-1] else None)
            except InputError as error:
                self.faults["bad_times"] += len(part.slots)
                self._stream_fault = str(error)
        if parts and not self._stream_fault:
            self.heard_s = arrived_s
        if not parts and time.monotonic() - self.heard_s > STOPPED_AFTER_S:
            done += self.capture.flush()
        return done

    def _gather(self) -> tuple[bytes, float]:
        """About `GATHER_S` of bytes, and when the last of them were read."""
        deadline_s = time.monotonic() + GATHER_S
        more = data = self.port.read(POLL_S)
        arrived_s = time.monotonic()
        while more and arrived_s < deadline_s and len(data) < MAX_READ_BYTES:
            self._is_behind |= len(more) >= _BACKLOG_BYTES
            if not self._is_behind:
                time.sleep(_NAP_S)
            try:
                more = self.port.read(_NAP_S)
            except PortError:
                break
            if more:
                data, arrived_s = data + more, time.monotonic()
        self._is_behind = len(data) >= MAX_READ_BYTES
        return data, arrived_s

    def close(self) -> None:
        self.port.close()


def _reading(line: Frequencies) -> Reading:
    hz, sigma_hz, side_hz, side_sigma_hz = (
        np.array(values + [None] * (MODES - len(values)), dtype=float)
        for values in (line.hz, line.sigma_hz, line.side_hz, line.side_sigma_hz)
    )
    has_side = any(line.side_hz)
    return Reading(
        hz,
        sigma_hz=sigma_hz,
        temperature_c=line.temperature_c,
        side_hz=side_hz if has_side else None,
        side_sigma_hz=side_sigma_hz if has_side else None,
    )


def port_of(beam: Beam) -> str:
    if beam.sensor.port is None:
        raise ConfigError(f"beam {beam.name} has no `port`; modeshift probe lists the ports")
    return beam.sensor.port


@contextmanager
def borrow_sensor(config: Config, beam: Beam) -> Iterator[Sensor]:
    """The beam's sensor, which a running daemon gives up for the length of the block.

    It records taps only, no ambient windows.
    """
    with request_port(config.state_dir, beam.name):
        deadline_s = time.monotonic() + HANDOVER_S
        while True:
            try:
                sensor = Sensor(beam)
                break
            except PortBusyError:
                if time.monotonic() > deadline_s:
                    raise
                time.sleep(0.05)
        with closing(sensor):
            yield sensor
