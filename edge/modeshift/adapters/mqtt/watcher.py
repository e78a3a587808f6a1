"""A subscription that keeps a `Fleet` up to date."""

import secrets
import time
from datetime import UTC, datetime
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from modeshift.adapters.mqtt.fleet import TOPICS, Fleet
from modeshift.adapters.mqtt.link import BrokerError, Link, connect
from modeshift.adapters.mqtt.payloads import BeamStatus
from modeshift.config import MqttConfig


class Watcher:
    """The first connection must succeed; later ones are retried."""

    def __init__(self, config: MqttConfig) -> None:
        self.problem: str | None = None
        self.fleet = Fleet()
        self._config = config
        self._kept_heard = False
        self._link: Link | None = self._connect()

    def listen(self, seconds: float) -> list[BeamStatus]:
        """The fleet, worst first, after `seconds` more of messages."""
        deadline_s = time.monotonic() + seconds
        try:
            self._link = self._link or self._connect()
            while (left_s := deadline_s - time.monotonic()) > 0:
                self._link.exchange(left_s)
        except BrokerError as error:
            self.problem, self._link = str(error), None
            time.sleep(max(0.0, deadline_s - time.monotonic()))
        statuses = self.fleet.worst_first(time.monotonic())
        if self.problem:
            return [status.silenced("the broker cannot be heard") for status in statuses]
        return statuses

    def catch_up(self, seconds: float) -> list[BeamStatus]:
        """As `listen`, but for as long as the broker is still sending what it had kept."""
        while True:
            self._kept_heard = False
            statuses = self.listen(seconds)
            if not self._kept_heard:
                return statuses

    def close(self) -> None:
        if self._link:
            self._link.close()

    def _connect(self) -> Link:
        link = connect(self._config, f"modeshift-{secrets.token_hex(6)}")
        link.client.on_message = self._on_message
        link.client.on_subscribe = self._on_subscribe
        link.client.subscribe([(topic, 0) for topic in TOPICS])
        self.problem = None
        return link

    def _on_subscribe(
        self, _c: Any, _u: Any, _mid: int, answers: list[ReasonCode], _p: Any
    ) -> None:
        if any(answer.is_failure for answer in answers):
            self.problem = "the broker refuses the subscription; check its ACL"

    def _on_message(self, _client: Any, _userdata: Any, message: MQTTMessage) -> None:
        self._kept_heard |= message.retain
        retained_at = datetime.now(UTC) if message.retain else None
        self.fleet.hear(message.topic, bytes(message.payload), time.monotonic(), retained_at)
