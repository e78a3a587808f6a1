"""How each beam and the gateway are doing: the payloads of the retained topics."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from modeshift.diagnosis.report import DamageClass, Report, State

HEARTBEAT_S = 30.0
"""The retained states are refreshed at least this often."""

SensorState = Literal["connected", "silent", "unplugged", "borrowed", "stopped"]


class BeamStatus(Struct, frozen=True, kw_only=True):
    schema: Literal[1] = 1
    beam: str
    gateway: str
    time: datetime
    state: State | Literal["silent", "waiting"] = "waiting"
    """The last report's while it is fresh, so that silence never reads as health."""
    alarm: bool = False
    silent: bool = False
    sensor: SensorState = "stopped"
    problem: str | None = None
    last_state: State | None = None
    last_reading_time: datetime | None = None
    last_reading_age_s: float | None = None
    position_mm: float | None = None
    depth_mm: float | None = None
    damage_class: DamageClass | None = None
    temperature_c: float | None = None
    counters: dict[str, int] = {}

    @property
    def is_watched(self) -> bool:
        return self.sensor == "connected" and not self.silent

    def with_report(self, report: Report | None, age_s: float | None) -> "BeamStatus":
        if report is None:
            return self
        crack = report.cracks[0] if report.cracks else None
        return replace(
            self,
            state=report.state,
            last_state=report.state,
            last_reading_time=report.time,
            last_reading_age_s=None if age_s is None else round(age_s, 1),
            position_mm=crack.position_mm if crack else None,
            depth_mm=crack.depth_mm if crack else None,
            damage_class=report.damage_class,
            temperature_c=report.temperature_c,
        )

    def silenced(self, problem: str | None = None) -> "BeamStatus":
        return replace(self, state="silent", silent=True, problem=problem or self.problem)

    def aged(self, seconds: float) -> "BeamStatus":
        age_s = self.last_reading_age_s
        return (
            self if age_s is None else replace(self, last_reading_age_s=round(age_s + seconds, 1))
        )


class GatewayStatus(Struct, frozen=True, kw_only=True):
    schema: Literal[1] = 1
    gateway: str
    time: datetime
    running: bool
    connected: bool = False
    """To the broker."""
    backlog: int = 0
    problems: list[str] = []
    counters: dict[str, int] = {}
