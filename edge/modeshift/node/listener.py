"""The one thread that keeps every sensor read, whatever the analysis is busy with."""

import logging
import select
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from modeshift.adapters.bell import Bell
from modeshift.adapters.state.locks import port_is_requested
from modeshift.beam import Beam
from modeshift.capture.allowance import Allowance
from modeshift.capture.buffer import Buffer
from modeshift.capture.plan import Plan
from modeshift.diagnosis.baseline import Baseline, expectation
from modeshift.measurements import Reading
from modeshift.node.checkpoint import Moment
from modeshift.node.sensor import DRAIN_S, GATHER_S, Sensor, port_of
from modeshift.node.status import SensorState
from modeshift_bridge.port import PortError, socket_name

log = logging.getLogger(__name__)

STREAM_SILENT_S = 10.0
REOPEN_AFTER_S = 60.0
"""Silence after which the port is opened afresh, which resets most boards."""
_BATCH_ITEMS = 32
_WAITING_BATCHES = 2
_BACKLOG_BYTES = 8192
_CATCH_UP_S = 0.1


class Batch(NamedTuple):
    feed: "Feed"
    items: list[Reading | Buffer]
    arrived: Moment


class Feed:
    """One beam's sensor, through unplugs and loans to other commands.

    Opening a port can block, so the analysis thread does that in `tend`. From then on the sensor
    belongs to the listener, which alone closes it.
    """

    def __init__(self, beam: Beam, state_dir: Path, allowance: Allowance) -> None:
        self.beam = beam
        self.state: SensorState = "stopped"
        self.problem: str | None = None
        self.faults: Counter[str] = Counter()
        self.sensor: Sensor | None = None
        self.must_close = False
        self.room = threading.Semaphore(_WAITING_BATCHES)
        """Released for each batch that has been judged, so no sensor can crowd out another."""
        self.decoded: deque[tuple[list[Reading | Buffer], Moment]] = deque()
        self._state_dir, self._allowance = state_dir, allowance
        self._socket: str | None = None
        self._failure: Exception | None = None
        self._opened_s = self._heard_s = 0.0

    def tend(self, plan: Plan, baseline: Baseline) -> None:
        """Open the port if it is free, have it closed if it is wanted or hung, and say which."""
        sensor = self.sensor
        is_requested = port_is_requested(self._state_dir, self.beam.name)
        try:
            if failure := self._failure:
                self._failure = None
                raise failure
            if sensor:
                sensor.recorder.plan, sensor.frequencies.mode_count = plan, baseline.mode_count
                self._check(sensor, is_requested)
            elif is_requested:
                self.enter("borrowed", "another command is using the sensor")
            else:
                self._open(plan, baseline)
        except PortError as error:
            self.must_close = True
            self.faults["unplugs"] += self.state in ("connected", "silent")
            self.enter("unplugged", str(error))
        except Exception as error:
            self.must_close = True
            self.faults["errors"] += 1
            self.enter("unplugged", f"reading the sensor failed: {error!r}", is_bug=True)

    def drain(self) -> int:
        """The listener's. A sensor that outruns the analysis is left to wait."""
        try:
            return self.sensor.drain() if self.sensor and not self.decoded else 0
        except Exception as error:
            self._close(error)
            return 0

    def decode(self) -> None:
        """The listener's."""
        sensor, is_closing = self.sensor, self.must_close
        if not sensor or not (is_closing or (sensor.is_ready and not self.decoded)):
            return
        try:
            if items := sensor.decode():
                arrived = Moment.now()
                starts = range(0, len(items), _BATCH_ITEMS)
                self.decoded += ((items[k : k + _BATCH_ITEMS], arrived) for k in starts)
        except Exception as error:
            self._close(error)
        else:
            if is_closing or sensor.failure:
                self._close(sensor.failure)

    def enter(self, state: SensorState, problem: str | None, is_bug: bool = False) -> None:
        # Only a change of state is logged: a noisy line must not fill the journal.
        if state != self.state:
            level = logging.INFO if state in ("connected", "borrowed") else logging.WARNING
            detail = problem or f"reading {self.beam.sensor.port}"
            log.log(level, "%s: %s", self.beam.name, detail, exc_info=is_bug)
        self.state, self.problem = state, problem

    def _open(self, plan: Plan, baseline: Baseline) -> None:
        path = self._socket if self._socket and Path(self._socket).exists() else port_of(self.beam)
        sensor = Sensor(self.beam, plan, self.faults, self._allowance, path)
        sensor.frequencies.mode_count = baseline.mode_count
        sensor.frequencies.first_mode_hz = expectation(self.beam.member, baseline).frequencies_hz[0]
        self._socket = socket_name(path) or self._socket
        self._opened_s, self.must_close, self.sensor = sensor.heard_s, False, sensor
        if self.state != "silent":
            self._heard_s = self._opened_s
            self.enter("connected", None)

    def _check(self, sensor: Sensor, is_requested: bool) -> None:
        sensor.port.check_name()
        silent_s = STREAM_SILENT_S if sensor.streams else self.beam.sensor.silent_after_s
        if sensor.heard_s > self._opened_s:
            self._heard_s = sensor.heard_s
        if time.monotonic() - self._heard_s <= silent_s:
            self.enter("connected", sensor.last_fault)
        else:
            advice = "check `input`, `baud` and the sketch with modeshift probe"
            self.enter("silent", sensor.last_fault or f"no usable input; {advice}")
        if is_requested or time.monotonic() - sensor.heard_s > max(silent_s, REOPEN_AFTER_S):
            self.must_close = True

    def _close(self, failure: Exception | None) -> None:
        assert self.sensor
        self.sensor.close()
        self._failure, self.sensor = failure, None


class Listener:
    """Hands batches to `deliver`, whose owner calls `release` once it has dealt with each."""

    def __init__(self, feeds: list[Feed], deliver: Callable[[Batch], None]) -> None:
        self._feeds, self._deliver = feeds, deliver
        self._streams = [feed for feed in feeds if feed.beam.sensor.input == "samples"]
        self._lines = [feed for feed in feeds if feed not in self._streams]
        self._drain_s = 0.0
        self._is_behind = False
        self._resting = threading.Event()
        self._stopping = threading.Event()
        self._bell = Bell()
        self._thread = threading.Thread(target=self._run, name="listener", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def let_catch_up(self) -> None:
        """Call before each long computation.

        While another thread computes, every read waits for the interpreter. The ports' buffers
        outlast one recording's analysis, but not that of all sensors' taps in a row.
        """
        self._resting.wait(_CATCH_UP_S)

    def release(self, batch: Batch) -> None:
        batch.feed.room.release()
        if batch.feed.decoded:
            self._bell.ring()

    def stop(self) -> None:
        """Hand over what has been read, and close every port."""
        if self._stopping.is_set():
            return
        self._stopping.set()
        self._bell.ring()
        if self._thread.is_alive():
            self._thread.join()
        self._resting.set()
        for feed in self._feeds:
            feed.must_close, feed.state = True, "stopped"
            feed.decode()
            while feed.decoded:
                self._deliver(Batch(feed, *feed.decoded.popleft()))
        self._bell.close()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._serve()
            except Exception:
                log.exception("unexpected error in reading the sensors; carrying on")
                self._stopping.wait(GATHER_S)

    def _serve(self) -> None:
        for feed in self._wait():
            feed.drain()
        if self._is_behind:
            self._drain_streams()
        for feed in self._feeds:
            # However long all the decoding takes, no stream's port is left to overflow.
            if time.monotonic() >= self._drain_s:
                self._drain_streams()
            feed.decode()
            while feed.decoded and feed.room.acquire(blocking=False):
                self._deliver(Batch(feed, *feed.decoded.popleft()))

    def _wait(self) -> list[Feed]:
        """Until the streams are due, or lines arrive. Returns the feeds that have some."""
        ports = {f.sensor.port.fileno(): f for f in self._lines if f.sensor and not f.decoded}
        timeout_s = 0.0 if self._is_behind else max(0.0, self._drain_s - time.monotonic())
        if timeout_s:
            self._resting.set()
        readable, _, _ = select.select([self._bell.fileno(), *ports], [], [], timeout_s)
        self._resting.clear()
        if self._bell.fileno() in readable:
            self._bell.clear()
        return [feed for port, feed in ports.items() if port in readable]

    def _drain_streams(self) -> None:
        due_s = time.monotonic() + (DRAIN_S if self._streams else GATHER_S / 5)
        self._is_behind = max((feed.drain() for feed in self._streams), default=0) >= _BACKLOG_BYTES
        # Even if draining has become slow, decoding gets its turn.
        self._drain_s = max(due_s, time.monotonic() + DRAIN_S / 2)
