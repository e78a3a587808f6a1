"""One beam's sensor: bytes from its port become readings, or recordings of samples."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np

from modeshift.adapters.state.locks import request_port
from modeshift.arrays import MODES
from modeshift.beam import Beam
from modeshift.capture.allowance import Allowance
from modeshift.capture.buffer import Buffer
from modeshift.capture.plan import Plan, plan_recordings
from modeshift.capture.recorder import Recorder
from modeshift.config import Config
from modeshift.diagnosis.baseline import expectation
from modeshift.errors import ConfigError, InputError
from modeshift.measurements import Reading, Recording
from modeshift_bridge.frequencies import Frequencies, FrequencyDecoder
from modeshift_bridge.port import MAX_READ_BYTES, Port, PortBusyError, PortError
from modeshift_bridge.stream import SampleDecoder

DRAIN_S = 0.035
"""A port is emptied this often, since a USB adapter is held up once 4 kB wait."""
GATHER_S = 0.5
"""Decoding has a fixed cost for each call, so it waits for this much of the samples."""
STOPPED_AFTER_S = 1.5
"""A pause in the samples that ends the recording in progress."""
OPENING_S = 0.1
"""A silence this long after the port opens shows that no line was under way."""
HANDOVER_S = 5.0


class Sensor:
    """Open from construction until `close`. Skipped input is counted in `faults`."""

    def __init__(
        self,
        beam: Beam,
        plan: Plan | None = None,
        faults: Counter[str] | None = None,
        allowance: Allowance | None = None,
        path: str | None = None,
    ) -> None:
        """Without a `plan` it records only taps. `path` stands in for the configured port."""
        self.faults: Counter[str] = Counter() if faults is None else faults
        self.streams = beam.sensor.input == "samples"
        self.frequencies = FrequencyDecoder(self.faults)
        self._samples = SampleDecoder(self.faults)
        if plan is None and self.streams:
            plan = plan_recordings(expectation(beam.member, None), beam.sensor.tap_s, 0.0)
        self.recorder = Recorder(self.faults, plan or Plan(), beam.sensor.sample_rate_hz, allowance)
        self.port = Port(path or port_of(beam), beam.sensor.baud)
        self._early = b""
        if not self.streams:
            # What a meter sends as the port opens may be the end of a line.
            with suppress(PortError):  # The first drain fails in the same way.
                self._early = self.port.read(OPENING_S)
        self.heard_s = self._arrived_s = self._decoded_s = time.monotonic()
        """When the last usable input arrived, or else when the port was opened."""
        self.failure: PortError | None = None
        """Set once the port has gone."""
        self._gathered = bytearray()
        self._stream_fault: str | None = None

    @property
    def last_fault(self) -> str | None:
        """Why input was last skipped, where there is more to say than a count."""
        return self._stream_fault or self.frequencies.last_fault

    @property
    def is_ready(self) -> bool:
        """Whether it is time to `decode`."""
        enough = MAX_READ_BYTES if self.streams else 1
        is_due = time.monotonic() - self._decoded_s >= GATHER_S
        return is_due or len(self._gathered) >= enough or self.failure is not None

    def drain(self, timeout_s: float = 0.0) -> int:
        """Empty the port's buffer, unless too much waits to be decoded. Returns the byte count."""
        if len(self._gathered) >= 4 * MAX_READ_BYTES:
            return 0
        try:
            data = self.port.read(timeout_s)
        except PortError as error:
            self.failure, data = error, b""
        if data:
            self._gathered += data
            self._arrived_s = time.monotonic()
        return len(data)

    def decode(self) -> list[Reading | Buffer]:
        """What the bytes drained so far complete, without a time."""
        data, self._decoded_s = bytes(self._gathered), time.monotonic()
        self._gathered.clear()
        if self.streams:
            return list(self._record(data))
        early, self._early = self._early, b""
        if lines := self.frequencies.feed(early + data, was_under_way=bool(early)):
            self.heard_s = self._arrived_s
        return [_reading(line) for line in lines]

    def poll(self) -> list[Reading | Recording]:
        """Wait for what the next moment completes. Raises PortError if the sensor is gone."""
        while not self.is_ready:
            self.drain(DRAIN_S)
        done = [item.recording() if isinstance(item, Buffer) else item for item in self.decode()]
        if self.failure and not done:
            raise self.failure
        return [item for item in done if item]

    def close(self) -> None:
        self.port.close()

    def _record(self, data: bytes) -> list[Buffer]:
        done: list[Buffer] = []
        parts = self._samples.feed(data) if data else []
        if parts:
            self._stream_fault = None
        for part in parts:
            try:
                done += self.recorder.feed(part, self._arrived_s if part is parts[-1] else None)
            except InputError as error:
                self.faults["bad_times"] += len(part.slots)
                self._stream_fault = str(error)
        if parts and not self._stream_fault:
            self.heard_s = self._arrived_s
        has_paused = (
            not parts or self._stream_fault
        ) and time.monotonic() - self.heard_s > STOPPED_AFTER_S
        if has_paused or self.failure:
            done += self.recorder.flush()
        return done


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
