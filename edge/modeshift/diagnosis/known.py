"""Changes that are already known, and that the alarm therefore looks past.

A crack is known once someone has acknowledged it, and a harmless change once it has stayed for
days. Their drops are taken off each reading, and what is left is the news.
"""

from collections.abc import Callable

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from modeshift.arrays import Floats
from modeshift.diagnosis.baseline import KnownDamage
from modeshift.diagnosis.causes import Circumstances
from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.report import Cause
from modeshift.diagnosis.verdict import Verdict

Judge = Callable[[Evidence, Circumstances], Verdict]

STAYS_HOURS = 30.0
_SIZE_DOUBT, _SHAPE_DOUBT = 0.03, 0.015
"""About the drops of a known change. A crack must outgrow them to alarm again."""
_SAME_PLACE = 0.015
_HEALED_READINGS = 24


class Fixture(Struct, frozen=True):
    """A harmless change that has come to stay, such as a new sign or a tightened bolt."""

    cause: Cause
    masses: list[tuple[float, float]]
    drops: list[float]
    error: list[list[float]]
    """The covariance of those drops."""


class Known(Struct):
    damage: KnownDamage | None = None
    fixture: Fixture | None = None
    staying_hours: float = 0.0
    """For which a harmless change that could be a fixture has been there."""
    readings_without: int = 0
    """In a row, that showed none of what is known."""

    @property
    def drops(self) -> Floats | float:
        return sum(
            (np.array(each.drops) for each in (self.damage, self.fixture) if each), start=0.0
        )

    def judged(
        self, judge: Judge, evidence: Evidence, circumstances: Circumstances, length_mm: float
    ) -> tuple[Verdict, Verdict]:
        """The verdict on the beam, and that on the news alone."""
        if fixture := self.fixture:
            rest = _less(evidence, fixture.drops, np.array(fixture.error))
            verdict, news = self._with_damage(judge, rest, circumstances, length_mm)
            if verdict.is_unchanged:
                return replace(
                    verdict, state="disturbed", cause=fixture.cause, masses=fixture.masses
                ), news
            whole, whole_news = self._with_damage(judge, evidence, circumstances, length_mm)
            # A support that was tightened and gives a little again is still better than it was.
            is_undone = whole_news.is_unchanged or (news.state == "root" and whole_news.is_rise)
            if news.is_unchanged or not is_undone:
                return verdict, news
            self.fixture = None
            return whole, whole_news
        return self._with_damage(judge, evidence, circumstances, length_mm)

    def note(
        self, news: Verdict, evidence: Evidence, circumstances: Circumstances, hours: float
    ) -> None:
        """Take a harmless change as a fixture once it has stayed."""
        is_rise = news.is_rise and news.state in ("disturbed", "unexplained")
        is_rise &= news.cause in (None, "support") and not circumstances.may_be_frozen
        # In one plane, a mass that stays is too like a crack to be looked past.
        if not (is_rise or (news.cause in ("mass", "sensor") and evidence.shifts.has_both_planes)):
            self.staying_hours = max(self.staying_hours - hours, 0.0)
            return
        self.staying_hours += hours
        shifts = evidence.shifts
        if self.staying_hours < STAYS_HOURS or shifts.readings < 12:
            return
        before, seen = self.fixture, np.outer(shifts.seen, shifts.seen)
        if news.cause == "mass":
            drops = np.add(news.own, before.drops if before else 0.0)
            error = np.add(shifts.noise * seen, before.error if before else 0.0)
            masses = (before.masses[-3:] if before else []) + news.masses
        else:
            drops = (shifts.drops - (self.damage.drops if self.damage else 0.0)) * shifts.seen
            error, masses = (evidence.covariance + evidence.law) * seen, []
        self.fixture = Fixture(news.cause or "support", masses, drops.tolist(), error.tolist())
        self.staying_hours = 0.0

    def _with_damage(
        self, judge: Judge, evidence: Evidence, circumstances: Circumstances, length_mm: float
    ) -> tuple[Verdict, Verdict]:
        if (damage := self.damage) is None:
            verdict = judge(evidence, circumstances)
            return verdict, verdict
        news = judge(_less(evidence, damage.drops, evidence.shifts.noise), circumstances)
        places_mm = [
            mm for crack in damage.cracks for mm in (crack.position_mm, *crack.other_positions_mm)
        ]
        if any(
            abs(mm / length_mm - new.position) < _SAME_PLACE
            for mm in places_mm
            for new in news.cracks
        ):
            # A bird is unlikely to sit just where it would look like this very crack.
            news = replace(
                news, other_causes=[cause for cause in news.other_causes if cause != "mass"]
            )
        may_be_bird = "mass" in {news.cause, *news.other_causes} - circumstances.outlasted
        if may_be_bird and not news.is_rise and news.state != "root":
            evidence = _less(evidence, np.ravel(news.own).tolist(), 0.0)
        verdict = judge(
            evidence, replace(circumstances, outlasted=frozenset({"mass"}), familiar=frozenset())
        )
        self.readings_without = (self.readings_without + 1) * verdict.is_unchanged
        if self.readings_without >= _HEALED_READINGS:
            self.damage = None
        return verdict, verdict if verdict.is_unchanged else news


def _less(evidence: Evidence, known: list[float], error: Floats | float) -> Evidence:
    shifts, drops = evidence.shifts, np.array(known)
    doubt = _SIZE_DOUBT**2 * np.outer(drops, drops) + error
    doubt += (_SHAPE_DOUBT * np.abs(drops).max()) ** 2 * np.eye(len(drops))
    rest = replace(shifts, drops=(shifts.drops - drops) * shifts.seen)
    return replace(evidence, shifts=rest, covariance=evidence.covariance + doubt)
