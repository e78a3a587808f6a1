"""Readings in order: pooled evidence, the latched alarm and the crack's growth."""

from collections import deque
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.pool import MOST_READINGS, Pool
from modeshift.diagnosis.report import ALARMING, Growth, Report, State
from modeshift.measurements import Reading

AGREEING_READINGS = 3
"""Readings in a row that must agree on a crack or a loose clamp before the alarm is raised."""

TROUBLED_READINGS = 8
"""Readings in a row that raise it even if they disagree, or if nothing explains them."""

_SAME_CRACK = 0.05  # Distance over the length within which a crack is the one seen before.


class Sighting(Struct, frozen=True):
    time: datetime
    position_mm: float
    depth_mm: float


class Alarm(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    raised: datetime
    state: State
    first: Sighting | None = None
    """The crack when it was first confirmed, from which growth is measured."""

    def __str__(self) -> str:
        return f"the {self.state} alarm of {self.raised:%Y-%m-%d %H:%M} UTC"


class Memory(Struct, frozen=True):
    """What a monitor has gathered, apart from its alarm, in a form that JSON can hold."""

    streak: int = 0
    recent: list[bool] = []


class Monitor:
    def __init__(
        self, diagnoser: Diagnoser, alarm: Alarm | None = None, memory: Memory | None = None
    ) -> None:
        memory = memory or Memory()
        self.alarm = alarm
        self._diagnoser = diagnoser
        self._first = alarm.first if alarm else None
        self._settled: Pool | None = None
        self._departing: Pool | None = None
        self._streak = memory.streak
        self._recent = deque(memory.recent, maxlen=MOST_READINGS)

    def memory(self) -> Memory:
        return Memory(self._streak, list(self._recent))

    def acknowledge(self) -> None:
        """Clear the latch. Damage that is still there must be confirmed again to raise it."""
        self.alarm, self._streak = None, 0
        self._recent.clear()

    def observe(self, reading: Reading, now: datetime, elapsed_s: float | None = None) -> Report:
        """`elapsed_s` is the time since the reading before by a steady clock, where one knows."""
        evidence = self._diagnoser.reference.evidence(reading)
        if evidence.modes >= self._diagnoser.reference.modes_needed:
            evidence = self._pooled(evidence)
        report = self._diagnoser.report(reading, evidence, now)

        growth = None
        if self._confirms(report):
            growth = self._growth(report)
            alarm = self.alarm or Alarm(raised=report.time, state=report.state)
            self.alarm = replace(alarm, first=self._first)

        explanation = report.explanation
        if self.alarm and report.state not in ALARMING:
            explanation += f" Until modeshift ack, {self.alarm} stands."
        return replace(report, alarm=self.alarm is not None, growth=growth, explanation=explanation)

    def _confirms(self, report: Report) -> bool:
        """Count `report`, and say whether it makes the trouble certain."""
        if report.state == "insufficient_data":
            return False
        is_alarming = report.state in ALARMING
        self._recent.append(is_alarming)
        self._streak = self._streak + 1 if is_alarming else 0
        agreeing = min(self._streak, report.readings_pooled)
        return is_alarming and (
            (report.state != "unexplained" and agreeing >= AGREEING_READINGS)
            or self._streak >= TROUBLED_READINGS
            # A crack that opens only under load comes and goes.
            or 2 * sum(self._recent) >= MOST_READINGS
        )

    def _pooled(self, evidence: Evidence) -> Evidence:
        """`evidence` with the recent readings it agrees with, or alone if it plainly differs.

        Departing readings replace the settled ones only once they agree among themselves, so a
        wild reading costs none of the evidence gathered before it.
        """
        pools = [pool for pool in (self._settled, self._departing) if pool]
        surprises = [pool.surprise(evidence) for pool in pools]
        if min(surprises, default=2.0) > 1:
            self._departing = Pool(evidence)
            return evidence
        pool = pools[surprises.index(min(surprises))]
        pool.add(evidence)
        if pool.evidence.readings >= AGREEING_READINGS:
            self._settled, self._departing = pool, None
        return pool.evidence

    def _growth(self, report: Report) -> Growth | None:
        if not report.cracks or (depth_mm := report.cracks[0].depth_mm) is None:
            return None
        crack, first = report.cracks[0], self._first
        low, high = crack.position_interval_mm
        reach_mm = _SAME_CRACK * self._diagnoser.beam.member.length_mm
        if first is None or not low - reach_mm <= first.position_mm <= high + reach_mm:
            if report.readings_pooled < AGREEING_READINGS and first is not None:
                return None
            first = self._first = Sighting(report.time, crack.position_mm, depth_mm)
        days = (report.time - first.time).total_seconds() / 86400
        change_mm = depth_mm - first.depth_mm
        rate = round(change_mm / days, 5) if days >= 1 else None
        return Growth(first.time, first.depth_mm, round(change_mm, 3), rate)
