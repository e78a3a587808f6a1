"""The thread that carries the outbox and the retained topics to the broker."""

import logging
import math
import threading
import time
from collections import deque
from typing import Any, NamedTuple

from paho.mqtt.reasoncodes import ReasonCode

from modeshift.adapters.bell import Bell
from modeshift.adapters.history.outbox import Entry, Outbox
from modeshift.adapters.mqtt.link import BrokerError, HangUpError, Link, connect
from modeshift.adapters.mqtt.topics import OFFLINE, ONLINE, STALE_AFTER_S, Topics
from modeshift.config import MqttConfig
from modeshift_bridge.errors import ModeshiftError

log = logging.getLogger(__name__)

RETRY_S = (0.25, 5.0)
"""First and longest wait between attempts to connect."""
REFUSED_RETRY_S = 30.0
ACK_TIMEOUT_S = 20.0
FAREWELL_S = 2.0
STEADY_S = 60.0
"""A connection that has lasted this long is no longer suspected of being about to fail."""
MAX_REPORTS_PER_S = 2500
"""A broker discards what a slow subscriber has not taken, so a backlog is not sent flat out."""
_PAGE = 200
_EVICTIONS = 3
_PACKET_TOO_LARGE = 149


class _Sent(NamedTuple):
    topic: str
    entry: Entry | None
    """None for a retained message."""
    time_s: float


class Publisher:
    def __init__(self, config: MqttConfig, gateway: str, client_id: str, outbox: Outbox) -> None:
        self.version: str | None = None
        """Of MQTT, while connected."""
        self._config, self._client_id, self._outbox = config, client_id, outbox
        self._topics = Topics(config.prefix)
        self._availability = self._topics.gateway(gateway, "availability")
        self._lock = threading.Lock()
        self._retained: dict[str, bytes] = {}
        self._changed: dict[str, bytes] = {}
        self._in_flight: dict[int, _Sent] = {}
        self._page: deque[Entry] = deque()
        self._problems: dict[str, str] = {}
        """By topic, or else under `link`, `eviction` or `size`."""
        self._refused: set[str] = set()
        self._unanswered_topic: str | None = None
        self._has_answered = False
        self._retry_s, self._paced_s, self._vouched_s = math.inf, 0.0, time.monotonic()
        self._stopping = threading.Event()
        self._bell = Bell()
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)

    @property
    def problems(self) -> list[str]:
        return list(self._problems.copy().values())[:5]

    def start(self) -> None:
        self._thread.start()

    def retain(self, topic: str, payload: bytes) -> None:
        """Publish this now if it is new, and again after every reconnection."""
        with self._lock:
            if self._retained.get(topic) == payload:
                return
            self._retained[topic] = self._changed[topic] = payload
        self.wake()

    def vouch(self) -> None:
        """The retained topics are up to date. The gateway is `online` only while this is called."""
        self._vouched_s = time.monotonic()

    def wake(self) -> None:
        """There is something new in the outbox."""
        self._bell.ring()

    def stop(self) -> None:
        """Send what fits in `FAREWELL_S`; the rest stays in the outbox."""
        self._stopping.set()
        self.wake()
        self._thread.join(FAREWELL_S + 1)
        if not self._thread.is_alive():
            self._bell.close()

    def _run(self) -> None:
        delay_s, hang_ups = RETRY_S[0], 0
        while not self._stopping.is_set():
            began_s, link = time.monotonic(), None
            try:
                link = connect(self._config, self._client_id, (self._availability, OFFLINE))
                self._serve(link)
            except Exception as error:
                self._complain(
                    "link", str(error) or repr(error), not isinstance(error, ModeshiftError)
                )
                was_brief = time.monotonic() - began_s < STEADY_S
                hang_ups = hang_ups + 1 if was_brief and isinstance(error, HangUpError) else 0
                delay_s = delay_s if was_brief else RETRY_S[0]
                # Most brokers do not say why they evict a client, so a pattern has to do.
                if link and (link.was_taken_over or hang_ups >= _EVICTIONS):
                    self._complain(
                        "eviction",
                        "the broker keeps closing the connection, as it does when another client "
                        f"has the id {self._client_id}; give each gateway its own `client_id`",
                    )
                self._suspect_unanswered()
            self.version = None
            self._stopping.wait(delay_s)
            delay_s = min(1.5 * delay_s, RETRY_S[1])

    def _serve(self, link: Link) -> None:
        log.info("connected to the broker at %s in MQTT %s", link.name, link.version)
        self.version, self._has_answered = link.version, False
        self._problems.pop("link", None)
        link.client.on_publish = self._on_answer
        with self._lock:
            self._changed = dict(self._retained)
        self._rewind()
        steady_s, leave_s = time.monotonic() + STEADY_S, math.inf
        try:
            while (now_s := time.monotonic()) < leave_s:
                self._bell.clear()
                stopping = self._stopping.is_set()
                is_alive = not stopping and now_s - self._vouched_s < STALE_AFTER_S
                self.retain(self._availability, ONLINE if is_alive else OFFLINE)
                if now_s > steady_s:
                    self._problems.pop("eviction", None)
                wait_s = self._send(link, now_s)
                if stopping:
                    leave_s = min(leave_s, now_s + FAREWELL_S)
                    if not (self._in_flight or self._page):
                        link.close()
                        return
                link.exchange(wait_s, self._bell)
        finally:
            link.abandon()

    def _send(self, link: Link, now_s: float) -> float:
        """Fill the window, retained topics first. Returns how long there is then nothing to do."""
        oldest = next(iter(self._in_flight.values()), None)
        if oldest and now_s - oldest.time_s > ACK_TIMEOUT_S:
            raise BrokerError(
                f"the broker at {link.name} did not acknowledge {oldest.topic} "
                f"in {ACK_TIMEOUT_S:g} s"
            )
        if now_s > self._retry_s and not oldest:
            with self._lock:
                self._changed |= {t: p for t, p in self._retained.items() if t in self._refused}
            self._refused, self._retry_s = set(), math.inf
            self._rewind()
        while len(self._in_flight) < link.window:
            if self._changed:
                with self._lock:
                    topic = next(iter(self._changed))
                    payload = self._changed.pop(topic)
                self._publish(link, topic, payload, None)
                continue
            if now_s > self._retry_s:  # what is in flight must land before all is offered again
                break
            self._page = self._page or deque(self._outbox.offer(_PAGE))
            if not self._page:
                break
            if self._paced_s > now_s:
                return self._paced_s - now_s + 0.005
            entry = self._page.popleft()
            self._publish(link, self._topics.beam(entry.report.beam, "report"), entry.body, entry)
        return 0.5

    def _publish(self, link: Link, topic: str, payload: bytes, entry: Entry | None) -> None:
        sent = _Sent(topic, entry, time.monotonic())
        if topic in self._refused:  # a beam's later reports wait too, to stay in order
            return
        if not link.fits(topic, payload):
            self._pass_over(sent, f"it takes at most {link.max_packet_bytes} bytes a packet")
            return
        if entry:
            self._paced_s = max(self._paced_s, sent.time_s - 0.1) + 1 / MAX_REPORTS_PER_S
        self._in_flight[link.publish(topic, payload, retain=entry is None)] = sent

    def _on_answer(self, _c: Any, _u: Any, mid: int, answer: ReasonCode, _p: Any) -> None:
        sent, self._has_answered = self._in_flight.pop(mid), True
        if sent.topic == self._unanswered_topic:
            self._unanswered_topic = None
        if answer.value == _PACKET_TOO_LARGE:
            self._pass_over(sent, str(answer))
        elif answer.is_failure:
            self._refuse(sent.topic, f"{answer}; check its ACL")
        else:
            self._problems.pop(sent.topic, None)
            if sent.entry:
                self._outbox.mark_delivered(sent.entry)

    def _suspect_unanswered(self) -> None:
        """Some brokers refuse a topic by silence or by hanging up. It must not block the rest."""
        oldest = next(iter(self._in_flight.values()), None)
        if oldest and self._has_answered:
            if oldest.topic == self._unanswered_topic:
                self._refuse(oldest.topic, "it never acknowledges it; check its ACL and limits")
            self._unanswered_topic = oldest.topic
        self._in_flight.clear()

    def _refuse(self, topic: str, reason: str) -> None:
        self._refused.add(topic)
        self._complain(topic, f"the broker refuses {topic} ({reason})")
        self._retry_s = min(self._retry_s, time.monotonic() + REFUSED_RETRY_S)

    def _pass_over(self, sent: _Sent, reason: str) -> None:
        """A report that is too large waits for a higher limit, and lets smaller ones by."""
        if sent.entry is None:
            self._refuse(sent.topic, reason)
        elif "size" not in self._problems:
            self._complain(
                "size", f"a report on {sent.topic} is too large for the broker ({reason})"
            )
            self._retry_s = min(self._retry_s, time.monotonic() + 10 * REFUSED_RETRY_S)

    def _rewind(self) -> None:
        self._problems.pop("size", None)
        self._page.clear()
        self._outbox.rewind()

    def _complain(self, about: str, problem: str, is_bug: bool = False) -> None:
        if problem != self._problems.get(about):
            log.warning("%s", problem, exc_info=is_bug)
        self._problems[about] = problem
