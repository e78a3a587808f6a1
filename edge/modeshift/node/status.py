"""How each beam and the gateway are doing: the payloads of the retained topics."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from modeshift.diagnosis.memory import Alarm
from modeshift.diagnosis.report import Cause, DamageClass, Report, Size, State

SensorState = Literal["connected", "silent", "unplugged", "borrowed", "stopped"]

_MAX_PROBLEM_CHARS = 1000


class BeamStatus(Struct, frozen=True, kw_only=True):
    schema: Literal[1] = 1
    beam: str
    gateway: str
    node: str | None = None
    """Tells apart two gateways that were given one name."""
    time: datetime
    state: State | Literal["silent", "waiting"] = "waiting"
    """The last report's while a verdict is fresh, so that silence never reads as health."""
    alarm: bool = False
    alarm_cause: State | None = None
    alarm_time: datetime | None = None
    silent: bool = False
    sensor: SensorState = "stopped"
    problem: str | None = None
    last_state: State | None = None
    last_reading_time: datetime | None = None
    last_reading_age_s: float | None = None
    cause: Cause | None = None
    position_mm: float | None = None
    depth_mm: float | None = None
    arc_mm: float | None = None
    angle_deg: float | None = None
    depth_mm_per_day: float | None = None
    arc_mm_per_day: float | None = None
    days_left: tuple[float, float | None] | None = None
    damage_class: DamageClass | None = None
    smallest_visible: Size | None = None
    frequencies_hz: list[float | None] | None = None
    side_frequencies_hz: list[float | None] | None = None
    temperature_c: float | None = None
    counters: dict[str, int] = {}

    @property
    def is_watched(self) -> bool:
        return self.sensor == "connected" and not self.silent

    def with_report(self, report: Report | None, age_s: float | None) -> "BeamStatus":
        if report is None:
            return self
        crack, growth = report.cracks[0] if report.cracks else None, report.growth
        return replace(
            self,
            state=report.state,
            last_state=report.state,
            last_reading_time=report.time,
            last_reading_age_s=None if age_s is None else round(age_s, 1),
            cause=report.cause,
            position_mm=crack and crack.position_mm,
            depth_mm=crack and crack.depth_mm,
            arc_mm=crack and crack.arc_mm,
            angle_deg=crack and crack.angle_deg,
            depth_mm_per_day=growth and growth.depth_mm_per_day,
            arc_mm_per_day=growth and growth.arc_mm_per_day,
            days_left=growth and growth.days_left,
            damage_class=report.damage_class,
            smallest_visible=report.smallest_visible,
            frequencies_hz=report.frequencies_hz,
            side_frequencies_hz=report.side_frequencies_hz,
            temperature_c=report.temperature_c,
        ).with_problems(*report.problems)

    def with_alarm(self, alarm: Alarm | None) -> "BeamStatus":
        cause, raised = (alarm.state, alarm.raised) if alarm else (None, None)
        return replace(self, alarm=alarm is not None, alarm_cause=cause, alarm_time=raised)

    def with_problems(self, *problems: str | None) -> "BeamStatus":
        """They go before those that it has already."""
        text = "; ".join(dict.fromkeys(filter(None, (*problems, self.problem))))
        return replace(self, problem=text[:_MAX_PROBLEM_CHARS] or None)

    def silenced(self, problem: str | None = None) -> "BeamStatus":
        return replace(self.with_problems(problem), state="silent", silent=True)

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
    protocol: str | None = None
    backlog: int = 0
    problems: list[str] = []
    counters: dict[str, int] = {}
