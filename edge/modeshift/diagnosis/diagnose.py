"""One reading to one report."""

import math
import os
from datetime import datetime
from typing import get_args

import numpy as np

from modeshift.arrays import MODES, listed
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline
from modeshift.diagnosis.evidence import Evidence, Reference
from modeshift.diagnosis.explanation import explain
from modeshift.diagnosis.fit import FittedCrack
from modeshift.diagnosis.models import Models
from modeshift.diagnosis.report import (
    ALARMING,
    STATE_CODES,
    Answer,
    Answers,
    Checks,
    Crack,
    DamageClass,
    Report,
)
from modeshift.diagnosis.scan import patterns_of
from modeshift.diagnosis.verdict import Verdict, decide, measured_rfs
from modeshift.measurements import Reading
from modeshift.physics.compliance import severity_of

_COMPLIANCE_ERROR = 0.08
"""95 % bound on the compliance formula: a real crack front is only mostly in plane strain."""

_POSITION_ERROR = 0.0012
"""95 % bound, over the length, on where a solid beam's clamp and free end effectively lie."""

_CRACK_CLASSES: tuple[DamageClass, ...] = get_args(DamageClass)[1:4]


class Diagnoser:
    def __init__(self, beam: Beam, baseline: Baseline | None, models: Models | None) -> None:
        self.beam = beam
        self.reference = Reference(beam, baseline)
        self._patterns = patterns_of(beam.member)
        self._models = models

    def judge(self, reading: Reading, now: datetime) -> Report:
        """The report on `reading` alone. `now` stands in where it carries no time."""
        return self.report(reading, self.reference.evidence(reading), now)

    def report(self, reading: Reading, evidence: Evidence, now: datetime) -> Report:
        """The report on `reading`, judged by `evidence`, which may pool earlier readings."""
        verdict = decide(self._patterns, evidence, self._models, self.reference.modes_needed)
        cracks = [self._crack(crack) for crack in verdict.fit.cracks] if verdict.fit else []
        fitted = verdict.fit.drops if verdict.fit else np.full(MODES, verdict.offset)
        fitted_rfs = np.where(evidence.seen, -np.expm1(-fitted - evidence.thermal_drop), np.nan)
        frequencies_hz = reading.frequencies_hz
        return Report(
            id=os.urandom(16).hex(),
            beam=self.beam.name,
            time=reading.time or now,
            state=verdict.state,
            state_code=STATE_CODES[verdict.state],
            alarm=verdict.state in ALARMING,
            cracks=cracks,
            root_severity=round(-math.expm1(-verdict.root_drop), 7) + 0.0,
            uniform_shift=round(-math.expm1(-verdict.offset), 7),
            damage_class=self._damage_class(verdict, evidence, cracks),
            frequencies_hz=[None] * MODES if frequencies_hz is None else listed(frequencies_hz, 6),
            rfs=listed(self.reference.rfs(reading), 8),
            fitted_rfs=listed(fitted_rfs, 8),
            temperature_c=reading.temperature_c,
            readings_pooled=evidence.readings,
            models=self._answers(verdict, cracks),
            checks=Checks(_truth(verdict.explains_shifts), _truth(verdict.models_agree)),
            explanation=explain(verdict, cracks, evidence, self.beam.member),
        )

    def _crack(self, fitted: FittedCrack) -> Crack:
        spring, compliance = self._patterns.spring, fitted.compliance
        bounds = _widened(compliance, fitted.compliance_interval, _COMPLIANCE_ERROR * compliance)
        nearest, farthest = _widened(fitted.position, fitted.interval, _POSITION_ERROR)
        depths = spring.depth([compliance, *bounds])
        depth_mm, shallowest_mm, deepest_mm = (
            (depths * self.beam.member.height_mm).round(3).tolist()
        )
        has_depth = 0 < depths[0] <= spring.known_to
        return Crack(
            position_mm=self._mm(fitted.position),
            position_interval_mm=(self._mm(nearest), self._mm(min(farthest, 1.0))),
            other_positions_mm=[self._mm(position) for position in fitted.others],
            severity=round(float(severity_of(compliance)), 7),
            depth_mm=depth_mm if has_depth else None,
            depth_interval_mm=(shallowest_mm, deepest_mm) if has_depth else None,
        )

    def _answers(self, verdict: Verdict, cracks: list[Crack]) -> Answers:
        if not cracks:
            return Answers()
        physics = Answer(cracks[0].position_mm, cracks[0].severity)
        if verdict.proposals is None:
            return Answers(physics=physics)
        lcnr, ensemble = (Answer(self._mm(x), round(size, 7)) for x, size in verdict.proposals)
        return Answers(lcnr, ensemble, physics)

    def _damage_class(
        self, verdict: Verdict, evidence: Evidence, cracks: list[Crack]
    ) -> DamageClass | None:
        """The soft vote's choice among the classes that the state allows."""
        if verdict.state in ("healthy", "uniform_shift"):
            return "DS0"
        if verdict.state == "root":
            return "DS4"
        if not cracks or self._models is None:
            return None
        votes = self._models.classify(measured_rfs(evidence, verdict.offset))
        return _CRACK_CLASSES[int(votes[1:4].argmax())]

    def _mm(self, position: float) -> float:
        return round(float(position) * self.beam.member.length_mm, 2)


def _widened(value: float, interval: tuple[float, float], doubt: float) -> tuple[float, float]:
    low, high = interval
    return max(value - math.hypot(value - low, doubt), 0.0), value + math.hypot(high - value, doubt)


def _truth(value: float | None) -> float | None:
    return None if value is None else round(float(value), 3)
