"""Readings in order: pooled evidence, learned habits, the latched alarm and each crack's growth."""

import math
from datetime import datetime

import msgspec
import numpy as np
from msgspec.structs import replace

from modeshift.diagnosis import growth
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.evidence import LEAST_SCATTER, Evidence, Shifts, in_planes
from modeshift.diagnosis.experience import Experience
from modeshift.diagnosis.growth_words import growth_in_words
from modeshift.diagnosis.instruments import believable, thermometer_problem
from modeshift.diagnosis.known import Known
from modeshift.diagnosis.memory import Alarm, FirstSighting, Memory
from modeshift.diagnosis.patience import LONGEST_STEP_HOURS, Patience
from modeshift.diagnosis.report import ALARMING, Report
from modeshift.diagnosis.sizing import sighting
from modeshift.diagnosis.verdict import Verdict
from modeshift.measurements import Reading

_UNTIMED_HOURS = 1.0  # Readings that carry no time are taken to be this far apart.
_STUCK = "The thermometer is stuck at {:g} C: the frequencies show that the temperature moves."
_FROZEN = "The meter repeats itself exactly, which a working one would not."


class Monitor:
    def __init__(
        self, diagnoser: Diagnoser, alarm: Alarm | None = None, memory: Memory | None = None
    ) -> None:
        self.alarm = alarm
        self._diagnoser, self._reference = diagnoser, diagnoser.reference
        self._memory = self._fitting(memory)
        self._experience = Experience(self._reference, self._memory)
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
        return replace(memory, pools=self._experience.pools.stored(), **changing)

    def acknowledge(self) -> None:
        """Clear the latch. A crack must grow to raise it again, and other damage be confirmed."""
        self.alarm = None
        self._memory.patience.start_again()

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
        evidence, known = self._experience.evidence(shifts), memory.known
        fixture = known.fixture
        judge, length_mm = self._diagnoser.judge_evidence, reference.member.length_mm
        verdict, news = known.judged(judge, evidence, circumstances, memory.patience, length_mm)
        report = self._report(reading, evidence, verdict, now, problems)
        if news.state == "insufficient_data":
            return report

        hours = min(hours, LONGEST_STEP_HOURS)
        is_new = memory.patience.confirms(news, circumstances, hours, evidence.shifts.readings)
        if is_new:
            self._raise(report)
            report = replace(report, alarm=True)
        if not (self.alarm and known.damage):
            self._experience.learn(shifts, evidence.shifts, news, circumstances, hours)
        self._compare_thermometer(measured, news)
        known.note(news, evidence, circumstances, hours)
        if known.fixture is not fixture:
            memory.recent = None
        is_timed = reading.time is not None or elapsed_s is not None
        report = self._with_growth(report, verdict, shifts, evidence, is_timed)
        if verdict.cracks and is_new:
            known.keep(report.cracks, verdict, evidence)
            memory.patience.mass_hours = 0.0  # What outlasted a bird is no longer news.
        elif verdict.cracks:
            known.update(report.cracks, verdict, news, evidence, self.alarm is not None)
        return report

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

    def _raise(self, report: Report) -> None:
        first = None
        if report.cracks and (depth_mm := report.cracks[0].depth_mm) is not None:
            first = FirstSighting(report.time, report.cracks[0].position_mm, depth_mm)
        state = report.state if report.state in ALARMING else "unexplained"
        self.alarm = self.alarm or Alarm(raised=report.time, state=state, first=first)

    def _compare_thermometer(self, measured: Shifts, news: Verdict) -> None:
        thermometer = self._memory.thermometer
        is_warmth = news.is_unchanged or "temperature" in (news.cause, *news.other_causes)
        if measured.temperature_c is not None and is_warmth:
            slopes = self._reference.habits.slopes[0] * measured.seen
            # Blind to known changes of any size, since a crack grows as steadily as a day warms.
            known = self._memory.known.drops * measured.seen
            apart = slopes - known * (known @ slopes) / (known @ known or 1.0)
            weights = apart / (apart @ slopes)
            sigma_k = math.sqrt(weights @ measured.noise @ weights)
            thermometer.compare(float(weights @ measured.drops), sigma_k, self._memory.hours)

    def _with_growth(
        self, report: Report, verdict: Verdict, newest: Shifts, evidence: Evidence, is_timed: bool
    ) -> Report:
        memory, beam = self._memory, self._diagnoser.beam
        # A crack at a weld often reads as a loose clamp, and that is no sign that it has gone.
        if not report.cracks and (not memory.tracks or report.state in ALARMING):
            return report
        cracks = report.cracks
        if not verdict.hidden:
            sightings = [
                sighting(crack, fitted, newest, evidence, beam.member)
                for crack, fitted in zip(cracks, verdict.cracks, strict=True)
            ]
            memory.tracks, cracks = growth.follow(
                memory.tracks, sightings, memory.hours / 24, report.time, beam
            )
        if (urgent := growth.most_urgent(cracks)) is None:
            return report
        outlook = growth_in_words(urgent, len(cracks) > 1, is_timed)
        explanation = f"{report.explanation} {outlook}".rstrip()
        return replace(report, cracks=cracks, growth=urgent.growth, explanation=explanation)
