"""The thread that keeps one sensor read, whatever the analysis is busy with."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from modeshift.adapters.mqtt.payloads import SensorState
from modeshift.adapters.state.locks import port_is_requested
from modeshift.beam import Beam
from modeshift.measurements import Reading, Recording
from modeshift.node.sensor import Sensor, port_of
from modeshift_bridge.port import PortError, socket_name

log = logging.getLogger(__name__)

Batch = list[Reading | Recording]

RETRY_S = 0.25
STREAM_SILENT_S = 10.0
REOPEN_AFTER_S = 60.0
"""Silence after which the port is opened afresh, which resets most boards."""
_BATCH_ITEMS = 32
_WAITING_BATCHES = 4


class Reader:
    """Hands batches to `deliver`, whose owner calls `release` once it has dealt with each.

    A sensor that outruns the analysis waits its turn, so it can crowd out no other.
    """

    def __init__(
        self,
        beam: Beam,
        state_dir: Path,
        deliver: Callable[[Batch], None],
        ambient_delay_s: float,
    ) -> None:
        self.state: SensorState = "stopped"
        self.problem: str | None = None
        self.faults: Counter[str] = Counter()
        self.mode_count = 1
        self.rate_correction = 0.0
        self._beam, self._state_dir, self._deliver = beam, state_dir, deliver
        self._ambient_delay_s = ambient_delay_s
        self._path = port_of(beam)
        self._socket: str | None = None
        self._heard_s = time.monotonic()
        self._room = threading.Semaphore(_WAITING_BATCHES)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=beam.name, daemon=True)

    def start(self) -> None:
        """The first attempt to open the port is over when this returns."""
        self._first = self._try(self._open)
        self._thread.start()

    def release(self) -> None:
        self._room.release()

    def ask_to_stop(self) -> None:
        self._stopping.set()
        self._room.release(10_000)  # what it has already read is still handed over

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join(2.0)
        self.state = "stopped"

    def _run(self) -> None:
        sensor = self._first
        del self._first
        while True:
            if sensor:
                self._try(self._read, sensor)
            if self._stopping.wait(RETRY_S):
                return
            sensor = self._try(self._open)

    def _try(self, step: Callable[..., Sensor | None], *arguments: Sensor) -> Sensor | None:
        try:
            return step(*arguments)
        except PortError as error:
            self.faults["unplugs"] += self.state in ("connected", "silent")
            self._enter("unplugged", str(error))
        except Exception as error:
            self.faults["errors"] += 1
            self._enter("unplugged", f"reading the sensor failed: {error!r}", is_bug=True)
        return None

    def _open(self) -> Sensor | None:
        if port_is_requested(self._state_dir, self._beam.name):
            self._enter("borrowed", "another command is using the sensor")
            return None
        path = self._socket if self._socket and Path(self._socket).exists() else self._path
        sensor = Sensor(self._beam, self.faults, self._ambient_delay_s, path)
        self._socket = socket_name(path) or self._socket
        if self.state != "silent":
            self._heard_s = time.monotonic()
            self._enter("connected", None)
        return sensor

    def _read(self, sensor: Sensor) -> None:
        streams = self._beam.sensor.input == "samples"
        silent_s = STREAM_SILENT_S if streams else self._beam.sensor.silent_after_s
        opened_s, check_s = sensor.heard_s, 0.0
        with closing(sensor):
            while not self._stopping.is_set():
                sensor.frequencies.mode_count = self.mode_count
                items = sensor.poll()
                self.rate_correction = sensor.capture.rate_correction
                self._hand_over(items)
                del items
                if (now_s := time.monotonic()) < check_s:
                    continue
                check_s = now_s + RETRY_S / 2
                if sensor.heard_s > opened_s:
                    self._heard_s = sensor.heard_s
                if now_s - self._heard_s <= silent_s:
                    self._enter("connected", sensor.last_fault)
                else:
                    advice = "check `input`, `baud` and the sketch with modeshift probe"
                    self._enter("silent", sensor.last_fault or f"no usable input; {advice}")
                hung = now_s - sensor.heard_s > max(silent_s, REOPEN_AFTER_S)
                if hung or port_is_requested(self._state_dir, self._beam.name):
                    return

    def _hand_over(self, items: Batch) -> None:
        now = datetime.now(UTC)
        for start in range(0, len(items), _BATCH_ITEMS):
            self._room.acquire()
            self._deliver([replace(item, time=now) for item in items[start : start + _BATCH_ITEMS]])

    def _enter(self, state: SensorState, problem: str | None, is_bug: bool = False) -> None:
        # Only a change of state is logged: a noisy line must not fill the journal.
        if state != self.state:
            level = logging.INFO if state in ("connected", "borrowed") else logging.WARNING
            detail = problem or f"reading {self._path}"
            log.log(level, "%s: %s", self._beam.name, detail, exc_info=is_bug)
        self.state, self.problem = state, problem
