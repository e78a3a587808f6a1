"""Keeps the retained topics in step with the daemon."""

import math
import time
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from modeshift.adapters.mqtt.publisher import Publisher
from modeshift.adapters.mqtt.topics import HEARTBEAT_S, OFFLINE, ONLINE, Topics
from modeshift.node.identity import Identity
from modeshift.node.status import BeamStatus, GatewayStatus

_NO_TIME = datetime.fromtimestamp(0, UTC)


class Announcer:
    def __init__(self, topics: Topics, identity: Identity, publisher: Publisher) -> None:
        self._topics, self._identity, self._publisher = topics, identity, publisher
        self._told_beams: dict[str, BeamStatus] = {}
        self._told_gateway: GatewayStatus | None = None
        self._heartbeat_s = -math.inf

    def announce(self, gateway: GatewayStatus, beams: list[BeamStatus]) -> None:
        """Tell what has changed, apart from the mere passing of time."""
        topics, retain = self._topics, self._publisher.retain
        if time.monotonic() > self._heartbeat_s or not gateway.running:
            self._heartbeat_s = time.monotonic() + HEARTBEAT_S
            self._told_beams, self._told_gateway = {}, None
        for beam in beams:
            timeless = replace(beam, time=_NO_TIME, last_reading_age_s=None)
            if timeless != self._told_beams.get(beam.beam):
                self._told_beams[beam.beam], payload = timeless, msgspec.json.encode(beam)
                retain(topics.beam(beam.beam, "state"), payload)
                retain(
                    topics.beam(beam.beam, "availability"), ONLINE if beam.is_watched else OFFLINE
                )
                # A node that stops may come back under other names, so it leaves only its alarms.
                copy = topics.own_copy(gateway.gateway, self._identity.node, beam.beam)
                retain(copy, payload if gateway.running or beam.alarm else b"")
        if (timeless_gateway := replace(gateway, time=_NO_TIME)) != self._told_gateway:
            self._told_gateway = timeless_gateway
            retain(topics.gateway(gateway.gateway, "state"), msgspec.json.encode(gateway))
        self._publisher.vouch()
