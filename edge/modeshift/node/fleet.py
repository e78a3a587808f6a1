"""Every beam on a broker, as its retained topics tell it. No I/O, and no clock of its own."""

from collections import defaultdict
from typing import NamedTuple

import msgspec

from modeshift.adapters.mqtt.topics import OFFLINE, STALE_AFTER_S, Topics
from modeshift.node.status import BeamStatus

MAX_BEAMS = 100_000
MAX_PAYLOAD_BYTES = 16_384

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


class _Source(NamedTuple):
    """Names are meant to be unique in a fleet, but nothing makes them so."""

    beam: str
    gateway: str
    node: str | None


class Fleet:
    def __init__(self, topics: Topics) -> None:
        self.unreadable = 0
        self.subscriptions = (
            topics.beam("+", "state"),
            topics.gateway("+", "availability"),
            topics.own_copy("+", "+", "+"),
        )
        self._topics = topics
        self._heard: dict[_Source, tuple[BeamStatus, float]] = {}
        self._listed: set[str] = set()
        """The beams that have a state topic, which is cleared to retire one."""
        self._offline: set[str] = set()

    def hear(self, topic: str, payload: bytes, sent_s: float) -> None:
        """`sent_s` is when the message was published, by the clock given to `worst_first`."""
        match self._topics.levels(topic):
            case ["gateway", gateway, "availability"]:
                if payload != OFFLINE:
                    self._offline.discard(gateway)
                elif len(self._offline) < MAX_BEAMS:
                    self._offline.add(gateway)
            case ["gateway", gateway, node, beam] if not payload:
                # A clean stop clears the copy, but the beam's own topic may still speak for it.
                if sum(source.beam == beam for source in self._heard) > 1:
                    self._heard.pop(_Source(beam, gateway, node), None)
            case ["gateway", _, _, beam]:
                self._note(beam, payload, sent_s)
            case [beam, "state"] if not payload:
                self._listed.discard(beam)
                self._heard = {key: old for key, old in self._heard.items() if key.beam != beam}
            case [beam, "state"]:
                if self._note(beam, payload, sent_s):
                    self._listed.add(beam)

    def worst_first(self, now_s: float) -> list[BeamStatus]:
        by_beam: dict[str, list[BeamStatus]] = defaultdict(list)
        nodes: dict[str, set[str | None]] = defaultdict(set)
        for status, sent_s in self._heard.values():
            if status.beam in self._listed:
                by_beam[status.beam].append(self._judged(status, now_s - sent_s))
        for name, rivals in by_beam.items():
            # One that was stopped with no alarm has handed the beam over.
            by_beam[name] = [s for s in rivals if s.alarm or s.sensor != "stopped"] or rivals[-1:]
            for status in by_beam[name]:
                nodes[status.gateway] |= {status.node} if status.sensor != "stopped" else set()
        statuses = (
            status.with_problems(_clash(status, rivals, len(nodes[status.gateway])))
            for rivals in by_beam.values()
            for status in rivals
        )
        return sorted(statuses, key=_rank)

    def _note(self, beam: str, payload: bytes, sent_s: float) -> bool:
        status = _status(payload)
        if status and status.beam == beam:
            source = _Source(beam, status.gateway, status.node)
            if source in self._heard or len(self._heard) < MAX_BEAMS:
                self._heard[source] = (status, sent_s)
                return True
        self.unreadable += 1
        return False

    def _judged(self, status: BeamStatus, age_s: float) -> BeamStatus:
        status = status.aged(age_s)
        if status.gateway in self._offline:
            return status.silenced("its gateway is offline")
        if age_s > STALE_AFTER_S:
            return status.silenced("its gateway has stopped reporting")
        return status


def _clash(status: BeamStatus, rivals: list[BeamStatus], namesakes: int) -> str | None:
    clashes = []
    if len(rivals) > 1:
        who = ", ".join(sorted(f"{rival.gateway}/{rival.node}" for rival in rivals[:5]))
        clashes.append(f"{len(rivals)} gateways have a beam named {status.beam} ({who})")
    if namesakes > 1:
        clashes.append(f"{namesakes} gateways are named {status.gateway}")
    return f"name clash: {' and '.join(clashes)}" if clashes else None


def _status(payload: bytes) -> BeamStatus | None:
    try:
        return _decode(payload) if len(payload) <= MAX_PAYLOAD_BYTES else None
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def _rank(status: BeamStatus) -> tuple[bool, int, int, str]:
    # A beam that fell silent with a crack in it is no better for that.
    states = filter(None, (status.state, status.last_state, status.alarm_cause))
    place = min(map(_WORST_FIRST.index, states))
    return not status.alarm, place, -int((status.damage_class or "DS0")[2:]), status.beam
