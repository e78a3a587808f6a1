"""Readings in order: pooled evidence, learned habits, the latched alarm and each crack's growth."""

import math
from datetime import datetime
from typing import Literal

import msgspec
import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from modeshift.arrays import Floats
from modeshift.diagnosis import growth
from modeshift.diagnosis.baseline import KnownDamage
from modeshift.diagnosis.causes import Circumstances
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.evidence import LEAST_SCATTER, Evidence, Shifts, in_planes
from modeshift.diagnosis.growth_words import growth_in_words
from modeshift.diagnosis.instruments import Meter, Thermometer, believable, thermometer_problem
from modeshift.diagnosis.known import Known
from modeshift.diagnosis.learning import LEAST_STEP_HOURS, with_day
from modeshift.diagnosis.lessons import BLOCK_READINGS, Lessons
from modeshift.diagnosis.patience import LONGEST_STEP_HOURS, Patience
from modeshift.diagnosis.pool import Pools, StoredPool
from modeshift.diagnosis.report import ALARMING, Report, State
from modeshift.diagnosis.sizing import sighting
from modeshift.diagnosis.verdict import Verdict
from modeshift.measurements import Reading

_UNTIMED_HOURS = 1.0  # Readings that carry no time are taken to be this far apart.
_STUCK = "The thermometer is stuck at {:g} C: the frequencies show that the temperature moves."
_FROZEN = "The meter repeats itself exactly, which a working one would not."


class FirstSighting(Struct, frozen=True):
    time: datetime
    position_mm: float
    depth_mm: float


class Alarm(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    raised: datetime
    state: State
    first: FirstSighting | None = None
    """The crack that raised it."""

    def __str__(self) -> str:
        return f"the {self.state} alarm of {self.raised:%Y-%m-%d %H:%M} UTC"


class Memory(Struct):
    """What a monitor has gathered, apart from its alarm, in a form that JSON can hold."""

    format: Literal[1] = 1
    baseline: datetime | None = None
    """The time of the baseline to which all else here belongs."""
    hours: float = 0.0
    """Elapsed over all its readings."""
    began_hours: float = 0.0
    """The same when this baseline was taken up."""
    last_time: datetime | None = None
    lessons: Lessons | None = None
    block: list[list[float | None]] = []
    block_is_frosty: bool = False
    pools: list[StoredPool] = []
    patience: Patience = field(default_factory=Patience)
    thermometer: Thermometer = field(default_factory=Thermometer)
    meter: Meter = field(default_factory=Meter)
    tracks: list[growth.Track] = []
    confirmed: KnownDamage | None = None
    """The cracks behind the alarm."""
    known: Known = field(default_factory=Known)


class Monitor:
    def __init__(
        self, diagnoser: Diagnoser, alarm: Alarm | None = None, memory: Memory | None = None
    ) -> None:
        self.alarm = alarm
        self._diagnoser, self._reference = diagnoser, diagnoser.reference
        self._memory = self._fitting(memory)
        if self._memory.lessons:
            self._reference.learn(self._memory.lessons)
        self._pools = Pools(self._reference, self._memory.pools)
        baseline = self._reference.baseline
        scatter = self._reference.scatter
        claimed = baseline.per_mode("estimate_sigma", 0.0) if baseline else scatter
        is_live = (scatter > 1.2 * np.maximum(claimed, LEAST_SCATTER)) & bool(
            baseline and baseline.scatter_is_measured
        )
        self._live_scatter = scatter * is_live

    def memory(self) -> Memory:
        memory = self._memory
        changing = {
            name: replace(getattr(memory, name))
            for name in ("patience", "thermometer", "meter", "known")
        }
        return replace(memory, pools=self._pools.stored(), **changing)

    def acknowledge(self) -> None:
        """Clear the latch. A crack is known from now on; other damage must be confirmed again."""
        memory = self._memory
        memory.known.damage = memory.confirmed or memory.known.damage
        self.alarm = memory.confirmed = None
        memory.patience.start_again()

    def observe(self, reading: Reading, now: datetime, elapsed_s: float | None = None) -> Report:
        """`elapsed_s` is the time since the reading before by a steady clock, where one knows.

        Raises InputError for a reading that cannot be of this beam.
        """
        memory, reference = self._memory, self._reference
        shifts = measured = reference.shifts(reading, now)
        hours = self._advance(reading, elapsed_s)
        problem = thermometer_problem(reading.temperature_c, reference.has_thermometer)
        temperature_c = believable(reading.temperature_c)
        if memory.thermometer.is_stuck(shifts.temperature_c, memory.hours):
            problem, temperature_c = _STUCK.format(reading.temperature_c), None
            shifts = reference.shifts(replace(reading, temperature_c=None), now)
        problems = [problem] if problem else []
        shifts = replace(shifts, hours=max(shifts.hours, memory.hours - memory.began_hours))
        circumstances = memory.patience.circumstances(
            temperature_c, hours, reference.habits.is_sunny
        )

        if self._is_frozen(reading):
            evidence, verdict = reference.evidence(shifts), Verdict("insufficient_data")
            return self._report(reading, evidence, verdict, now, [*problems, _FROZEN])
        is_usable = np.count_nonzero(shifts.seen) >= reference.modes_needed
        pooled = self._pools.pooled(shifts) if is_usable else shifts
        evidence = reference.evidence(pooled, memory.patience.risen)
        judge, length_mm = self._diagnoser.judge_evidence, reference.member.length_mm
        verdict, news = memory.known.judged(judge, evidence, circumstances, length_mm)
        report = self._report(reading, evidence, verdict, now, problems)
        if news.state == "insufficient_data":
            return report

        if memory.patience.confirms(news, circumstances, hours, evidence.shifts.readings):
            self._raise(report, verdict, evidence)
            report = replace(report, alarm=True)
        self._learn(measured if shifts.temperature_c is not None else shifts, news, circumstances)
        self._compare_thermometer(measured, news)
        memory.known.note(news, evidence, circumstances, min(hours, LONGEST_STEP_HOURS))
        is_timed = reading.time is not None or elapsed_s is not None
        return self._with_growth(report, verdict, shifts, evidence, is_timed)

    def _fitting(self, memory: Memory | None) -> Memory:
        """A copy of as much of `memory` as applies to the baseline in force."""
        baseline = self._reference.baseline
        stamp, carried = (baseline.time, baseline.carried) if baseline else (None, None)
        if memory is None:
            first = self.alarm and self.alarm.first
            tracks = [growth.seeded(first.position_mm, first.time, first.depth_mm)] if first else []
            return Memory(baseline=stamp, known=Known(carried), tracks=tracks)
        memory = msgspec.json.decode(msgspec.json.encode(memory), type=Memory)
        if memory.baseline == stamp:
            return memory
        return Memory(
            baseline=stamp,
            hours=memory.hours,
            began_hours=memory.hours,
            last_time=memory.last_time,
            patience=Patience(thaw=memory.patience.thaw, passed=memory.patience.passed),
            tracks=memory.tracks if carried else [],
            known=Known(carried),
        )

    def _advance(self, reading: Reading, elapsed_s: float | None) -> float:
        """Move the monitor's own clock on, and return the hours since the reading before."""
        memory = self._memory
        if elapsed_s is not None:
            hours = elapsed_s / 3600
        elif reading.time is None:
            hours = _UNTIMED_HOURS
        else:
            hours = (
                max((reading.time - (memory.last_time or reading.time)).total_seconds(), 0) / 3600
            )
        memory.hours, memory.last_time = memory.hours + hours, reading.time
        return hours

    def _is_frozen(self, reading: Reading) -> bool:
        reference = self._reference
        steps = (
            in_planes(reading.sigma_hz, reading.side_sigma_hz, reference.width) / reference.hertz
        )
        return self._memory.meter.is_frozen(
            reference.rfs(reading), math.sqrt(12) * steps, self._live_scatter
        )

    def _report(
        self,
        reading: Reading,
        evidence: Evidence,
        verdict: Verdict,
        now: datetime,
        problems: list[str],
    ) -> Report:
        report = self._diagnoser.report(reading, evidence, verdict, now, problems)
        explanation = report.explanation
        if self.alarm and report.state not in ALARMING:
            explanation += f" Until modeshift ack, {self.alarm} stands."
        return replace(report, alarm=self.alarm is not None, explanation=explanation)

    def _raise(self, report: Report, verdict: Verdict, evidence: Evidence) -> None:
        first = None
        if report.cracks:
            shifts, crack = evidence.shifts, report.cracks[0]
            drops: Floats = np.where(shifts.seen, verdict.stray, 0.0) + verdict.own
            self._memory.confirmed = KnownDamage(report.cracks, drops.tolist())
            if crack.depth_mm is not None:
                first = FirstSighting(report.time, crack.position_mm, crack.depth_mm)
        state = report.state if report.state in ALARMING else "unexplained"
        self.alarm = self.alarm or Alarm(raised=report.time, state=state, first=first)

    def _learn(self, shifts: Shifts, news: Verdict, circumstances: Circumstances) -> None:
        memory, reference = self._memory, self._reference
        is_weather = news.is_unchanged
        cause = news.cause or (news.state == "root" and next(iter(news.other_causes), None))
        if shifts.temperature_c is None:
            is_weather |= "temperature" in news.other_causes
        elif circumstances.may_be_frozen:
            # Ground thaws later than air does, which no law of the temperature describes.
            is_weather |= cause == "frost" and shifts.temperature_c < 0
        else:
            is_weather |= cause == "temperature"
        is_due = not memory.block or memory.hours - (memory.block[-1][0] or 0.0) >= LEAST_STEP_HOURS
        is_comparable = reference.has_thermometer == (shifts.temperature_c is not None)
        if not (is_weather and is_due and is_comparable and reference.baseline):
            return
        drops = shifts.drops + shifts.causes @ reference.habits.slopes
        drops -= memory.known.drops
        row = [
            drop if seen else None
            for drop, seen in zip(drops.tolist(), shifts.seen.tolist(), strict=True)
        ]
        memory.block = [
            *memory.block,
            [memory.hours, *(shifts.causes + reference.habits.offset).tolist(), *row],
        ]
        memory.block_is_frosty |= circumstances.may_be_frozen and reference.has_thermometer
        if len(memory.block) >= BLOCK_READINGS:
            before, block = reference.habits, np.array(memory.block, dtype=float)
            memory.lessons = with_day(
                reference.lessons,
                block,
                before,
                reference.has_thermometer,
                memory.block_is_frosty,
            )
            memory.block, memory.block_is_frosty = [], False
            reference.learn(memory.lessons)
            self._pools.recompensate(before)

    def _compare_thermometer(self, measured: Shifts, news: Verdict) -> None:
        thermometer = self._memory.thermometer
        is_warmth = news.is_unchanged or "temperature" in (
            news.cause,
            *news.other_causes,
        )
        if measured.temperature_c is not None and is_warmth:
            slopes = self._reference.habits.slopes[0] * measured.seen
            weights = slopes / (slopes @ slopes)
            sigma_k = math.sqrt(weights @ measured.noise @ weights)
            thermometer.compare(float(weights @ measured.drops), sigma_k, self._memory.hours)

    def _with_growth(
        self, report: Report, verdict: Verdict, newest: Shifts, evidence: Evidence, is_timed: bool
    ) -> Report:
        memory, beam = self._memory, self._diagnoser.beam
        # A crack at a weld often reads as a loose clamp, and that is no sign that it has gone.
        if not report.cracks and (not memory.tracks or report.state in ALARMING):
            return report
        sightings = [
            sighting(crack, fitted, newest, evidence, beam.member)
            for crack, fitted in zip(report.cracks, verdict.cracks, strict=True)
        ]
        memory.tracks, cracks = growth.follow(
            memory.tracks, sightings, memory.hours / 24, report.time, beam
        )
        if (urgent := growth.most_urgent(cracks)) is None:
            return report
        outlook = growth_in_words(urgent, len(cracks) > 1, is_timed)
        explanation = f"{report.explanation} {outlook}".rstrip()
        return replace(report, cracks=cracks, growth=urgent.growth, explanation=explanation)
