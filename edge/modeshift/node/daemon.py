"""The daemon: one thread reads the sensors, one judges and stores, and one publishes.

listener -> inbox -> station.judge -> outbox -> publisher -> broker
"""

import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Self

from modeshift.adapters.history.outbox import Outbox
from modeshift.adapters.mqtt.credentials import check_credentials
from modeshift.adapters.mqtt.home_assistant import discovery_messages
from modeshift.adapters.mqtt.publisher import FAREWELL_S, Publisher
from modeshift.adapters.mqtt.topics import Topics
from modeshift.adapters.state.locks import claim_state_dir
from modeshift.beam import Beam
from modeshift.capture.allowance import Allowance
from modeshift.config import Config
from modeshift.diagnosis.report import Report
from modeshift.errors import StateError
from modeshift.node.announcer import Announcer
from modeshift.node.checkpoint import Moment
from modeshift.node.identity import identify
from modeshift.node.listener import Batch, Feed, Listener
from modeshift.node.service import notify_systemd, return_free_memory
from modeshift.node.station import Station
from modeshift.node.status import GatewayStatus
from modeshift.node.status_socket import Snapshot, StatusServer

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
        self.identity = identify(config, self._beams)
        self._inbox: queue.SimpleQueue[Batch | None] = queue.SimpleQueue()
        self._failures: dict[str, str] = {}
        self._refresh_s = 0.0

    def start(self) -> None:
        """Every port that exists is open on return. Raises if no beam can be watched."""
        config, identity, topics = self._config, self.identity, Topics(self._config.mqtt.prefix)
        check_credentials(config.mqtt)
        with ExitStack() as stack:
            stack.enter_context(claim_state_dir(config.state_dir))
            self._outbox = Outbox(config.state_dir, config.max_reports)
            stack.callback(self._outbox.close)
            allowance = Allowance()
            feeds = [Feed(beam, config.state_dir, allowance) for beam in self._beams]
            self._stations = {feed: Station(feed, config.state_dir, self._outbox) for feed in feeds}
            self._refresh_stations()

            self._listener = Listener(feeds, self._inbox.put)
            stack.callback(self._listener.stop)
            self._listener.start()
            for station in self._stations.values():
                station.tend()

            self._publisher = Publisher(
                config.mqtt, identity.gateway, identity.client_id, self._outbox
            )
            for beam in self._beams if config.mqtt.home_assistant else []:
                for topic, payload in discovery_messages(
                    topics, beam.name, identity.gateway
                ).items():
                    self._publisher.retain(topic, payload)
            self._announcer = Announcer(topics, identity, self._publisher)
            self._server = StatusServer(config.state_dir, self._announce())
            stack.callback(self._server.close)
            self._publisher.start()
            self._thread = threading.Thread(target=self._run, name="analysis", daemon=True)
            self._thread.start()
            self._resources = stack.pop_all()
        notify_systemd("READY=1")

    def stop(self) -> None:
        """Judge and store what has been read, tell the broker, and let go of everything.

        Raises StateError if reports could not be stored.
        """
        notify_systemd("STOPPING=1")
        with self._resources:
            self._inbox.put(None)
            self._thread.join()
            self._listener.stop()
            while not self._inbox.empty():
                self._step(self._inbox.get())
            lost = self._give_up_unstored()
            self._announce(running=False)
            self._publisher.stop()
        if lost:
            raise StateError(
                f"{lost.total()} reports were never stored, and {lost['dropped_unsent']} of them "
                f"never reached the broker: {self._outbox.problem}"
            )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _run(self) -> None:
        tick_s = 0.0
        while True:
            if time.monotonic() >= tick_s:
                tick_s = time.monotonic() + TICK_S
                self._step(None)
            with suppress(queue.Empty):
                batch = self._inbox.get(timeout=max(0.0, tick_s - time.monotonic()))
                if batch is None:
                    return
                self._step(batch)
                del batch  # its buffers count against the allowance while they live

    def _step(self, batch: Batch | None) -> None:
        """Judge a batch, or without one do the chores."""
        try:
            if batch:
                self._judge(batch)
            else:
                self._tick()
        except Exception:
            log.exception("unexpected error; carrying on")

    def _judge(self, batch: Batch) -> None:
        if batch.feed.beam.sensor.input == "samples":
            self._listener.let_catch_up()
        try:
            reports = self._stations[batch.feed].judge(batch)
        finally:
            self._listener.release(batch)
            self._publisher.wake()
        for report in reports:
            self._on_report(report)

    def _tick(self) -> None:
        if time.monotonic() >= self._refresh_s:
            return_free_memory()
            self._refresh_stations()
        for station in self._stations.values():
            station.tend()
        self._outbox.maintain()
        self._server.snapshot = self._announce()
        # Last, so that systemd restarts a daemon whose ticks hang or always fail.
        notify_systemd("WATCHDOG=1")

    def _refresh_stations(self) -> None:
        is_first, self._refresh_s = not self._refresh_s, time.monotonic() + REFRESH_S
        failures = {}
        for station in self._stations.values():
            station.refresh()
            station.hold_room()
            if station.failure:
                failures[station.beam.name] = station.failure
        if is_first and len(failures) == len(self._stations):
            raise next(iter(failures.values()))
        for name, failure in failures.items():
            if str(failure) != self._failures.get(name):
                log.error("%s is not being watched: %s", name, failure)
        self._failures = {name: str(failure) for name, failure in failures.items()}

    def _announce(self, running: bool = True) -> Snapshot:
        now, outbox, publisher = Moment.now(), self._outbox, self._publisher
        gateway = GatewayStatus(
            gateway=self.identity.gateway,
            time=now.time,
            running=running,
            connected=publisher.version is not None,
            protocol=publisher.version,
            backlog=outbox.backlog,
            problems=[problem for problem in (outbox.problem, *publisher.problems) if problem],
            counters={"dropped_unsent": 0, **outbox.losses},
        )
        beams = [station.status(self.identity, now) for station in self._stations.values()]
        self._announcer.announce(gateway, beams)
        alarms = {station.beam.name: station.alarm for station in self._stations.values()}
        return Snapshot(now.steady_s, gateway, beams, alarms)

    def _give_up_unstored(self) -> Counter[str]:
        """Before the last announcement, so that the gateway's state counts them."""
        self._outbox.commit()
        if not self._outbox.problem:
            return Counter()
        deadline_s = time.monotonic() + FAREWELL_S
        while self._publisher.version and self._outbox.backlog and time.monotonic() < deadline_s:
            time.sleep(0.02)
        return self._outbox.close()
