"""The daemon's status as other commands on the node see it."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from modeshift.adapters.history.queries import latest_report, unsent_count
from modeshift.adapters.mqtt.payloads import BeamStatus, GatewayStatus
from modeshift.adapters.mqtt.topics import gateway_name
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.adapters.state.latch import Latch
from modeshift.adapters.state.locks import daemon_is_running
from modeshift.beam import Beam
from modeshift.config import Config
from modeshift.diagnosis.report import Report
from modeshift.errors import BaselineError

_BURST_WRITES = 120
_WRITE_EVERY_S = 60.0


class _Snapshot(Struct, frozen=True):
    monotonic_s: float
    gateway: GatewayStatus
    beams: list[BeamStatus]
    format: Literal[1] = 1


class StatusFile:
    """Written at once on a change, but in the long run once a minute at most, to spare the card."""

    def __init__(self, state_dir: Path) -> None:
        self._path = _path(state_dir)
        self._spent_until_s = -float("inf")

    def write(self, gateway: GatewayStatus, beams: list[BeamStatus]) -> bool:
        """False if it must be tried again later."""
        now_s = time.monotonic()
        if self._spent_until_s > now_s:
            return False
        earliest_s = now_s - _BURST_WRITES * _WRITE_EVERY_S
        self._spent_until_s = max(self._spent_until_s, earliest_s) + _WRITE_EVERY_S
        draft = self._path.with_suffix(".draft")
        # Not synced: it means nothing once the daemon has gone.
        with suppress(OSError):
            draft.write_bytes(msgspec.json.encode(_Snapshot(now_s, gateway, beams)))
            draft.replace(self._path)
            return True
        return False

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def read_status(config: Config, beams: list[Beam]) -> tuple[GatewayStatus, list[BeamStatus]]:
    """From the running daemon where it watches a beam, and otherwise from what is stored."""
    now, running = datetime.now(UTC), daemon_is_running(config.state_dir)
    live: dict[str, BeamStatus] = {}
    gateway = GatewayStatus(
        gateway=gateway_name(config.mqtt, config.beams), time=now, running=running
    )
    if running:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            snapshot = msgspec.json.decode(_path(config.state_dir).read_bytes(), type=_Snapshot)
            elapsed_s = time.monotonic() - snapshot.monotonic_s
            gateway = snapshot.gateway
            live = {status.beam: status.aged(elapsed_s) for status in snapshot.beams}

    def stored(beam: Beam) -> BeamStatus:
        problem = "the daemon is not " + ("reporting on this beam" if running else "running")
        try:
            BaselineStore(config.state_dir, beam).required()
        except BaselineError as error:
            problem = str(error)
        report = latest_report(config.state_dir, beam.name)
        status = BeamStatus(beam=beam.name, gateway=gateway.gateway, time=now)
        return status.with_report(report, age_by_wall_clock(report)).silenced(problem)

    statuses = [
        replace(
            live.get(beam.name) or stored(beam), alarm=Latch(config.state_dir, beam.name).is_set
        )
        for beam in beams
    ]
    if not live:
        gateway = replace(gateway, backlog=unsent_count(config.state_dir))
    return gateway, statuses


def age_by_wall_clock(report: Report | None) -> float | None:
    """None if the report lies in the future, as when a Pi boots into the past."""
    if report is None:
        return None
    age_s = (datetime.now(UTC) - report.time).total_seconds()
    return age_s if age_s >= 0 else None


def _path(state_dir: Path) -> Path:
    return state_dir / "status.json"
