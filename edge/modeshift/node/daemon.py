"""The daemon: a reader thread per sensor, one thread that judges and stores, one that publishes.

reader -> inbox -> station.judge -> store.add -> publisher -> broker
"""

import logging
import queue
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Self

from modeshift.adapters.history.outbox import Store
from modeshift.adapters.mqtt.home_assistant import discovery_messages
from modeshift.adapters.mqtt.link import check_credentials
from modeshift.adapters.mqtt.payloads import BeamStatus
from modeshift.adapters.mqtt.publisher import Publisher
from modeshift.adapters.mqtt.topics import gateway_name
from modeshift.adapters.state.locks import claim_state_dir
from modeshift.beam import Beam
from modeshift.capture.recorder import AMBIENT_S
from modeshift.config import Config
from modeshift.diagnosis.report import Report
from modeshift.node import systemd
from modeshift.node.announcer import Announcer
from modeshift.node.process import return_free_memory
from modeshift.node.sensor_thread import Batch
from modeshift.node.station import Station
from modeshift.node.status_file import StatusFile

log = logging.getLogger(__name__)

TICK_S = 0.5
REFRESH_S = 2.0


class Daemon:
    """Runs in its own threads between `start` and `stop`, or for the length of a `with` block."""

    def __init__(
        self,
        config: Config,
        beams: list[Beam] | None = None,
        on_report: Callable[[Report], None] = lambda _: None,
    ) -> None:
        self._config, self._beams, self._on_report = config, beams or config.beams, on_report
        self.gateway = gateway_name(config.mqtt, self._beams)
        self._inbox: queue.SimpleQueue[tuple[Station, Batch] | None] = queue.SimpleQueue()
        self._failures: dict[str, str] = {}
        self._refresh_s = 0.0

    def start(self) -> None:
        """Every port that exists is open on return. Raises if no beam can be watched."""
        config = self._config
        check_credentials(config.mqtt)
        with ExitStack() as stack:
            stack.enter_context(claim_state_dir(config.state_dir))
            self._store = Store(config.state_dir, config.max_reports)
            stack.callback(self._store.close)
            self._stations = [self._station(k, beam) for k, beam in enumerate(self._beams)]
            stack.callback(self._stop_readers)
            for station in self._stations:
                station.refresh()
            failures = [station.failure for station in self._stations if station.failure]
            if len(failures) == len(self._stations):
                raise failures[0]

            # A broker evicts a client whose id is taken, and beam names are unique in the fleet.
            client_id = f"modeshift-{zlib.crc32(self._beams[0].name.encode()):08x}"
            self._publisher = Publisher(config.mqtt, self.gateway, client_id, self._store)
            file = StatusFile(config.state_dir)
            self._announcer = Announcer(self.gateway, self._publisher, self._store, file)
            for beam in self._beams if config.mqtt.home_assistant else []:
                for topic, payload in discovery_messages(beam.name, self.gateway).items():
                    self._publisher.retain(topic, payload)
            self._announcer.announce(self._statuses())
            self._publisher.start()
            self._thread = threading.Thread(target=self._run, name="analysis", daemon=True)
            self._thread.start()
            self._resources = stack.pop_all()
        systemd.notify("READY=1")

    def stop(self) -> None:
        """Judge and store what has been read, tell the broker, and let go of everything."""
        systemd.notify("STOPPING=1")
        with self._resources:
            self._stop_readers()
            self._inbox.put(None)
            self._thread.join()
            self._announcer.announce(self._statuses(), running=False)
            self._publisher.stop()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _station(self, place: int, beam: Beam) -> Station:
        # Ambient windows are large, so the beams take turns.
        delay_s = place * min(1.1 * AMBIENT_S, beam.sensor.ambient_every_s / len(self._beams))
        return Station(beam, self._config.state_dir, lambda *job: self._inbox.put(job), delay_s)

    def _run(self) -> None:
        tick_s = 0.0
        while True:
            try:
                if time.monotonic() >= tick_s:
                    tick_s = time.monotonic() + TICK_S
                    self._tick()
                with suppress(queue.Empty):
                    job = self._inbox.get(timeout=max(0.0, tick_s - time.monotonic()))
                    if job is None:
                        return
                    self._handle(*job)
                    del job
            except Exception:
                log.exception("unexpected error; carrying on")

    def _handle(self, station: Station, batch: Batch) -> None:
        reports = station.judge(batch)
        self._store.add(reports)
        self._publisher.wake()
        for report in reports:
            self._on_report(report)

    def _tick(self) -> None:
        if time.monotonic() >= self._refresh_s:
            self._refresh_s = time.monotonic() + REFRESH_S
            return_free_memory()
            for station in self._stations:
                station.refresh()
                failure = str(station.failure or "")
                if failure and failure != self._failures.get(station.beam.name):
                    log.error("%s is not being watched: %s", station.beam.name, failure)
                self._failures[station.beam.name] = failure
        self._store.commit()
        self._announcer.announce(self._statuses())
        # Last, so that systemd restarts a daemon whose ticks hang or always fail.
        systemd.notify("WATCHDOG=1")

    def _statuses(self) -> list[BeamStatus]:
        return [station.status(self.gateway) for station in self._stations]

    def _stop_readers(self) -> None:
        readers = [station.reader for station in self._stations if station.reader]
        for reader in readers:
            reader.ask_to_stop()
        for reader in readers:
            reader.join()
