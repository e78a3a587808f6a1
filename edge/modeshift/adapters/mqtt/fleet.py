"""Every beam on a broker, as its retained topics tell it. No I/O, and no clock of its own."""

from datetime import datetime

import msgspec

from modeshift.adapters.mqtt.payloads import HEARTBEAT_S, BeamStatus
from modeshift.adapters.mqtt.topics import OFFLINE, beam_topic, gateway_topic

TOPICS = (beam_topic("+", "state"), gateway_topic("+", "availability"))
STALE_AFTER_S = 3 * HEARTBEAT_S
MAX_BEAMS = 100_000
MAX_PAYLOAD_BYTES = 8192

_WORST_FIRST = (
    "crack",
    "root",
    "unexplained",
    "silent",
    "insufficient_data",
    "disturbed",
    "uniform_shift",
    "waiting",
    "healthy",
)
_decode = msgspec.json.Decoder(BeamStatus).decode


class Fleet:
    def __init__(self) -> None:
        self.unreadable = 0
        self._beams: dict[str, tuple[BeamStatus, float]] = {}
        self._offline: set[str] = set()

    def hear(self, topic: str, payload: bytes, now_s: float, retained_at: datetime | None) -> None:
        """`retained_at` is the present time if the broker had kept the message, else None."""
        *_, name, leaf = topic.split("/")
        if leaf == "availability":
            if payload != OFFLINE:
                self._offline.discard(name)
            elif len(self._offline) < MAX_BEAMS:
                self._offline.add(name)
        elif not payload:  # someone cleared the topic of a beam that is no more
            self._beams.pop(name, None)
        elif (status := _status(payload)) and status.beam == name and self._has_room(name):
            # Only for a kept message must the gateway's clock be trusted.
            waited_s = retained_at.timestamp() - status.time.timestamp() if retained_at else 0.0
            self._beams[name] = (status, now_s - max(0.0, waited_s))
        else:
            self.unreadable += 1

    def worst_first(self, now_s: float) -> list[BeamStatus]:
        return sorted((self._judged(*entry, now_s) for entry in self._beams.values()), key=_rank)

    def _has_room(self, name: str) -> bool:
        return name in self._beams or len(self._beams) < MAX_BEAMS

    def _judged(self, status: BeamStatus, sent_s: float, now_s: float) -> BeamStatus:
        status = status.aged(now_s - sent_s)
        if status.gateway in self._offline:
            return status.silenced("its gateway is offline")
        if now_s - sent_s > STALE_AFTER_S:
            return status.silenced("its gateway has stopped reporting")
        return status


def _status(payload: bytes) -> BeamStatus | None:
    try:
        return _decode(payload) if len(payload) <= MAX_PAYLOAD_BYTES else None
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def _rank(status: BeamStatus) -> tuple[bool, int, int, str]:
    # A beam that fell silent with a crack in it is no better for that.
    place = min(_WORST_FIRST.index(state) for state in (status.state, status.last_state) if state)
    return not status.alarm, place, -int((status.damage_class or "DS0")[2:]), status.beam
