"""A subscription that outlives its connections."""

import secrets
import time
from collections.abc import Callable, Iterable
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from modeshift.adapters.mqtt.link import CONNECT_TIMEOUT_S, BrokerError, Link, connect, kept_for_s
from modeshift.config import MqttConfig


class Subscription:
    """The first connection must succeed; later ones are retried.

    `hear` is given each topic, its payload, and the monotonic time at which it was published.
    """

    def __init__(
        self, config: MqttConfig, topics: Iterable[str], hear: Callable[[str, bytes, float], None]
    ) -> None:
        self.problem: str | None = None
        self._config, self._topics, self._hear = config, list(topics), hear
        self._has_news = False
        self._link: Link | None = self._connect()

    def listen(self, seconds: float) -> None:
        deadline_s = time.monotonic() + seconds
        try:
            self._link = self._link or self._connect()
            while (left_s := deadline_s - time.monotonic()) > 0:
                self._link.exchange(left_s)
        except BrokerError as error:
            self.problem, self._link = str(error), None
            time.sleep(max(0.0, deadline_s - time.monotonic()))

    def catch_up(self, seconds: float) -> None:
        """Listen until the broker has sent what it had kept, and then no more for `seconds`."""
        self._has_news = True
        while self._has_news:
            self._has_news = False
            self.listen(seconds)
        if self.problem:
            raise BrokerError(self.problem)

    def close(self) -> None:
        if self._link:
            self._link.close()

    def _connect(self) -> Link:
        link = connect(self._config, f"modeshift-{secrets.token_hex(6)}")
        self.problem = f"the broker at {link.name} has not answered the subscription"
        link.client.on_message = self._on_message
        link.client.on_subscribe = self._on_subscribe
        link.client.subscribe([(topic, 0) for topic in self._topics])
        deadline_s = time.monotonic() + CONNECT_TIMEOUT_S
        self._has_news = False
        while not self._has_news and time.monotonic() < deadline_s:
            link.exchange(0.1)
        return link

    def _on_subscribe(
        self, _c: Any, _u: Any, _mid: int, answers: list[ReasonCode], _p: Any
    ) -> None:
        self._has_news = True
        is_refused = any(answer.is_failure for answer in answers)
        self.problem = "the broker refuses the subscription; check its ACL" if is_refused else None

    def _on_message(self, _client: Any, _userdata: Any, message: MQTTMessage) -> None:
        self._has_news |= message.retain
        self._hear(message.topic, bytes(message.payload), time.monotonic() - kept_for_s(message))
