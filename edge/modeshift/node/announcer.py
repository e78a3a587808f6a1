"""Keeps the retained topics and the status file in step with the daemon."""

import math
import time
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from modeshift.adapters.history.outbox import Store
from modeshift.adapters.mqtt.payloads import HEARTBEAT_S, BeamStatus, GatewayStatus
from modeshift.adapters.mqtt.publisher import Publisher
from modeshift.adapters.mqtt.topics import OFFLINE, ONLINE, beam_topic, gateway_topic
from modeshift.node.status_file import StatusFile

_NO_TIME = datetime.fromtimestamp(0, UTC)


class Announcer:
    def __init__(self, gateway: str, publisher: Publisher, store: Store, file: StatusFile) -> None:
        self._gateway, self._publisher, self._store, self._file = gateway, publisher, store, file
        self._told: dict[str, BeamStatus | GatewayStatus] = {}
        self._heartbeat_s = -math.inf
        self._file_is_stale = True

    def announce(self, beams: list[BeamStatus], running: bool = True) -> None:
        """Tell what has changed, apart from the mere passing of time."""
        publisher, store = self._publisher, self._store
        gateway = GatewayStatus(
            gateway=self._gateway,
            time=datetime.now(UTC),
            running=running,
            connected=publisher.connected,
            backlog=store.backlog,
            problems=[problem for problem in (store.problem, publisher.problem) if problem],
            counters={"dropped_unsent": 0, **dict(store.losses)},
        )
        if is_heartbeat := time.monotonic() > self._heartbeat_s:
            self._heartbeat_s = time.monotonic() + HEARTBEAT_S
        for beam in beams:
            timeless = replace(beam, time=_NO_TIME, last_reading_age_s=None)
            self._tell(beam_topic(beam.beam, "state"), beam, timeless, is_heartbeat)
            availability = ONLINE if beam.is_watched else OFFLINE
            publisher.retain(beam_topic(beam.beam, "availability"), availability)
        topic = gateway_topic(self._gateway, "state")
        self._tell(topic, gateway, replace(gateway, time=_NO_TIME), is_heartbeat)
        if not running:
            self._file.remove()
        elif self._file_is_stale:
            self._file_is_stale = not self._file.write(gateway, beams)

    def _tell(
        self, topic: str, status: object, timeless: BeamStatus | GatewayStatus, regardless: bool
    ) -> None:
        changed = self._told.get(topic) != timeless
        if changed or regardless:
            self._told[topic] = timeless
            self._publisher.retain(topic, msgspec.json.encode(status))
        self._file_is_stale |= changed
