"""One reading to one report."""

import os
from datetime import datetime

import numpy as np

from modeshift.arrays import MODES, Floats, listed
from modeshift.beam import Beam
from modeshift.diagnosis import sizing
from modeshift.diagnosis.baseline import Baseline
from modeshift.diagnosis.causes import REACH_SIGMAS, WEATHER_K, Circumstances
from modeshift.diagnosis.evidence import Evidence, Reference, rfs_of
from modeshift.diagnosis.explanation import explain
from modeshift.diagnosis.instruments import believable, thermometer_problem
from modeshift.diagnosis.models import Models, second_opinion
from modeshift.diagnosis.patience import alone
from modeshift.diagnosis.report import (
    ALARMING,
    STATE_CODES,
    AddedMass,
    Checks,
    Crack,
    DamageClass,
    Report,
    Size,
)
from modeshift.diagnosis.verdict import Judge, Verdict
from modeshift.measurements import Reading


class Diagnoser:
    def __init__(self, beam: Beam, baseline: Baseline | None, models: Models | None) -> None:
        self.beam = beam
        self.reference = Reference(beam, baseline)
        self._judge = Judge(self.reference)
        self._models = models
        self._visible: dict[tuple[object, ...], Size | None] = {}

    def judge(self, reading: Reading, now: datetime) -> Report:
        """The report on `reading` alone. `now` stands in where it carries no time."""
        reference = self.reference
        evidence = reference.evidence(reference.shifts(reading, now))
        circumstances = alone(believable(reading.temperature_c), reference.habits.is_sunny)
        problem = thermometer_problem(reading.temperature_c, reference.has_thermometer)
        verdict = self.judge_evidence(evidence, circumstances)
        return self.report(reading, evidence, verdict, now, [problem] if problem else [])

    def judge_evidence(self, evidence: Evidence, circumstances: Circumstances) -> Verdict:
        return self._judge.decide(evidence, circumstances)

    def report(
        self,
        reading: Reading,
        evidence: Evidence,
        verdict: Verdict,
        now: datetime,
        problems: list[str],
    ) -> Report:
        """The report on `reading`, whose `evidence` may pool earlier readings."""
        reference, member, shifts = self.reference, self.beam.member, evidence.shifts
        judged = evidence.recent if evidence.recent and verdict.is_sudden else evidence
        published, answers, agreement = second_opinion(self._models, reference, judged, verdict)
        cracks = [sizing.described(crack, member) for crack in published]
        cracks = verdict.hidden.cracks if verdict.hidden else cracks
        masses = [
            AddedMass(round(position * member.length_mm, 1), round(mass * member.mass_g, 1))
            for position, mass in verdict.masses
        ]
        rfs = listed(reference.rfs(reading), 8)
        fitted = verdict.fitted + shifts.causes @ reference.habits.slopes
        return Report(
            id=os.urandom(16).hex(),
            beam=self.beam.name,
            time=reading.time or now,
            state=verdict.state,
            state_code=STATE_CODES[verdict.state],
            alarm=verdict.state in ALARMING,
            cracks=cracks,
            root_severity=_rfs(verdict.root_drop),
            uniform_shift=_rfs(verdict.common),
            damage_class=self._damage_class(verdict, cracks),
            frequencies_hz=_hertz(reading.frequencies_hz),
            rfs=rfs[:MODES],
            fitted_rfs=listed(np.where(shifts.seen, rfs_of(fitted), np.nan)[:MODES], 8),
            temperature_c=believable(reading.temperature_c),
            readings_pooled=shifts.readings,
            models=answers,
            checks=Checks(_truth(verdict.explains_shifts), _truth(agreement)),
            explanation=" ".join(
                [explain(verdict, cracks, masses, evidence, member, agreement), *problems]
            ),
            cause=verdict.cause,
            masses=masses if verdict.cause == "mass" else [],
            other_causes=verdict.other_causes,
            side_frequencies_hz=_hertz(reading.side_hz),
            side_rfs=rfs[MODES:] or [None] * MODES,
            smallest_visible=self._smallest_visible(evidence),
            problems=problems,
        )

    def _smallest_visible(self, evidence: Evidence) -> Size | None:
        """It changes slowly, so it is worked out once for readings in like circumstances."""
        shifts, habits = evidence.shifts, self.reference.habits
        is_blind = shifts.temperature_c is None
        warmth = None if is_blind else round(shifts.causes.item(0) / 3)
        noise = round(2 * np.log(evidence.covariance.diagonal()).sum() / len(shifts.seen))
        key = (habits, shifts.seen.tobytes(), warmth, noise)
        if key not in self._visible:
            if len(self._visible) > 32:
                self._visible.clear()
            covariance = evidence.covariance + evidence.law
            unknown_k = is_blind * WEATHER_K / REACH_SIGMAS
            covariance += unknown_k**2 * np.outer(habits.slopes[0], habits.slopes[0])
            self._visible[key] = sizing.smallest_visible(self.reference, covariance, shifts.seen)
        return self._visible[key]

    def _damage_class(self, verdict: Verdict, cracks: list[Crack]) -> DamageClass | None:
        if cracks:
            return sizing.damage_class(cracks[0], self.beam.member)
        if verdict.state in ("healthy", "uniform_shift", "disturbed"):
            return "DS0"
        return "DS4" if verdict.state == "root" else None


def _hertz(frequencies_hz: Floats | None) -> list[float | None]:
    return [None] * MODES if frequencies_hz is None else listed(frequencies_hz, 6)


def _rfs(drop: float) -> float:
    return round(1 - max(1 - 2 * drop, 0.0) ** 0.5, 7) + 0.0


def _truth(value: float | None) -> float | None:
    return None if value is None else round(float(value), 3)
