"""The thread that carries the outbox and the retained topics to the broker."""

import logging
import math
import os
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

from paho.mqtt.reasoncodes import ReasonCode

from modeshift.adapters.history.outbox import Store, Unsent
from modeshift.adapters.mqtt.link import BrokerError, Link, connect
from modeshift.adapters.mqtt.topics import OFFLINE, ONLINE, beam_topic, gateway_topic
from modeshift.config import MqttConfig
from modeshift_bridge.errors import ModeshiftError

log = logging.getLogger(__name__)

RETRY_S = (0.25, 5.0)
"""First and longest wait between attempts to connect."""
REFUSED_RETRY_S = 30.0
FAREWELL_S = 2.0
MAX_REPORTS_PER_S = 2500
"""A broker discards what a slow subscriber has not taken, so a backlog is not sent flat out."""
_PAGE = 200


class Publisher:
    def __init__(self, config: MqttConfig, gateway: str, client_id: str, store: Store) -> None:
        self.connected = False
        self.problem: str | None = None
        self._config, self._client_id, self._store = config, client_id, store
        self._availability = gateway_topic(gateway, "availability")
        self._lock = threading.Lock()
        self._retained: dict[str, bytes] = {}
        self._changed: dict[str, bytes] = {}
        self._stopping = threading.Event()
        self._wake = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)

    def start(self) -> None:
        self.retain(self._availability, ONLINE)
        self._thread.start()

    def retain(self, topic: str, payload: bytes) -> None:
        """Publish this now if it is new, and again after every reconnection."""
        with self._lock:
            if self._retained.get(topic) == payload:
                return
            self._retained[topic] = self._changed[topic] = payload
        self.wake()

    def wake(self) -> None:
        """There is something new in the outbox."""
        os.eventfd_write(self._wake, 1)

    def stop(self) -> None:
        """Send what fits in `FAREWELL_S`; the rest stays in the outbox."""
        self.retain(self._availability, OFFLINE)
        self._stopping.set()
        self.wake()
        self._thread.join(FAREWELL_S + 1)
        if not self._thread.is_alive():
            os.close(self._wake)

    def _run(self) -> None:
        delay_s = RETRY_S[0]
        while not self._stopping.is_set():
            began_s = time.monotonic()
            try:
                self._serve(connect(self._config, self._client_id, (self._availability, OFFLINE)))
            except Exception as error:
                self._complain(str(error) or repr(error), not isinstance(error, ModeshiftError))
            self.connected = False
            delay_s = RETRY_S[0] if time.monotonic() - began_s > 60 else delay_s
            self._stopping.wait(delay_s)
            delay_s = min(1.5 * delay_s, RETRY_S[1])

    def _complain(self, problem: str, is_bug: bool = False) -> None:
        if problem != self.problem:
            log.warning("%s; reports wait in the outbox", problem, exc_info=is_bug)
        self.problem = problem

    def _serve(self, link: Link) -> None:
        log.info("connected to the broker at %s", link.name)
        self.connected, self.problem = True, None
        with self._lock:
            self._changed = dict(self._retained)
        sender = _Sender(link, self._store)
        leave_s = math.inf
        try:
            while time.monotonic() < leave_s:
                stopping = self._stopping.is_set()
                with suppress(BlockingIOError):
                    os.eventfd_read(self._wake)
                wait_s = sender.send(self._changed, self._lock)
                if sender.refusal:
                    self._complain(sender.refusal)
                else:
                    self.problem = None
                if stopping:
                    leave_s = min(leave_s, time.monotonic() + FAREWELL_S)
                    if sender.is_idle:
                        link.close()
                        return
                link.exchange(wait_s, self._wake)
        finally:
            link.abandon()


class _Sender:
    """What is in flight on one connection."""

    def __init__(self, link: Link, store: Store) -> None:
        self.refusal: str | None = None
        self._link, self._store = link, store
        self._in_flight: dict[int, Unsent | str] = {}
        self._page: deque[Unsent] = deque()
        self._read_seq = 0
        self._refused_beams: set[str] = set()
        self._retry_s = math.inf
        self._paced_s = 0.0
        link.client.on_publish = self._on_acknowledged

    @property
    def is_idle(self) -> bool:
        return not self._in_flight and not self._page

    def send(self, changed: dict[str, bytes], lock: threading.Lock) -> float:
        """Fill the window, retained topics first. Returns how long there is then nothing to do."""
        now_s = time.monotonic()
        if now_s > self._retry_s and not self._in_flight:
            self._page.clear()
            self._read_seq, self._refused_beams, self._retry_s = 0, set(), math.inf
        while len(self._in_flight) < self._link.window:
            if changed:
                with lock:
                    topic = next(iter(changed))
                    payload = changed.pop(topic)
                self._publish(topic, payload, topic)
                continue
            if not self._page:
                self._page.extend(self._store.unsent(self._read_seq, _PAGE))
                if not self._page:
                    break
                self._read_seq = self._page[-1].seq
            if self._paced_s > now_s:
                return self._paced_s - now_s + 0.005
            report = self._page.popleft()
            if report.beam not in self._refused_beams:
                self._paced_s = max(self._paced_s, now_s - 0.1) + 1 / MAX_REPORTS_PER_S
                self._publish(beam_topic(report.beam, "report"), report.body, report)
        return 0.5

    def _publish(self, topic: str, payload: bytes | str, item: Unsent | str) -> None:
        info = self._link.client.publish(topic, payload, qos=1, retain=isinstance(item, str))
        if info.rc:
            raise BrokerError(f"lost the connection to the broker at {self._link.name}")
        self._in_flight[info.mid] = item

    def _on_acknowledged(self, _c: Any, _u: Any, mid: int, answer: ReasonCode, _p: Any) -> None:
        item = self._in_flight.pop(mid)
        if answer.is_failure:
            topic = item if isinstance(item, str) else beam_topic(item.beam, "report")
            self.refusal = self.refusal or f"the broker refuses {topic} ({answer}); check its ACL"
            if isinstance(item, Unsent):
                # Its later reports wait too, to stay in order. Other beams carry on.
                self._refused_beams.add(item.beam)
                self._retry_s = min(self._retry_s, time.monotonic() + REFUSED_RETRY_S)
        elif isinstance(item, Unsent):
            self._store.acknowledge(item.seq)
            if self.refusal and beam_topic(item.beam, "report") in self.refusal:
                self.refusal = None
