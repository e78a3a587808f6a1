"""Changes that are already known, and that the alarm therefore looks past.

A crack is known once it has raised the alarm, and a harmless change once it has stayed for days.
Their drops are taken off each reading, and what is left is the news. Cracks do not heal, so one
that a bird or ice hides for a while is reported as it was last measured.
"""

from collections.abc import Callable

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from modeshift.arrays import Floats
from modeshift.diagnosis.baseline import KnownDamage
from modeshift.diagnosis.bounds import FittedCrack
from modeshift.diagnosis.causes import THIN_ICE, Circumstances
from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.patience import ICE_HOURS, Patience
from modeshift.diagnosis.report import Cause, Crack
from modeshift.diagnosis.verdict import Hidden, Verdict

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

    @property
    def is_rise(self) -> bool:
        return self.cause == "support"


class Known(Struct):
    damage: KnownDamage | None = None
    fixture: Fixture | None = None
    staying_hours: float = 0.0
    """For which a harmless change that could be a fixture has been there."""
    readings_without: int = 0
    """That showed no change at all, since the known damage was last seen."""
    unseen_hours: float = 0.0
    """Since then. Nothing harmless hides a crack for longer than ice lies."""
    agreeing: int = 0
    """The most pooled readings that have borne out the known damage; 0 if a baseline holds it."""

    @property
    def drops(self) -> Floats | float:
        return sum(
            (np.array(each.drops) for each in (self.damage, self.fixture) if each), start=0.0
        )

    def judged(
        self,
        judge: Judge,
        evidence: Evidence,
        circumstances: Circumstances,
        patience: Patience,
        length_mm: float,
    ) -> tuple[Verdict, Verdict]:
        """The verdict on the beam, and that on the news alone."""

        def with_damage(evidence: Evidence) -> tuple[Verdict, Verdict]:
            if self.damage is None:
                verdict = judge(evidence, circumstances)
                return verdict, verdict
            return self._cracked(self.damage, judge, evidence, circumstances, patience, length_mm)

        if (fixture := self.fixture) is None:
            return with_damage(evidence)
        rest = _less(evidence, fixture.drops, np.array(fixture.error))
        if recent := evidence.recent:  # Those readings had it too, so its error cancels.
            rest = replace(rest, recent=_without(recent, fixture.drops))
        verdict, news = with_damage(rest)
        if verdict.is_unchanged:
            harmless = replace(verdict, state="disturbed", cause=fixture.cause)
            return replace(harmless, masses=fixture.masses), news
        # New ice makes the modes look just like a baseline that was taken under the old.
        if fixture.is_rise and circumstances.may_be_frozen and news.cause == "coating":
            return verdict, news
        whole, whole_news = with_damage(evidence)
        # A support that was tightened and gives a little again is still better than it was.
        is_undone = whole_news.is_unchanged or (news.state == "root" and whole_news.is_rise)
        if news.is_unchanged or not is_undone:
            return verdict, news
        self.fixture = None
        return whole, whole_news

    def keep(self, cracks: list[Crack], verdict: Verdict, evidence: Evidence) -> None:
        """The `cracks` of `verdict` have raised the alarm."""
        self.damage = KnownDamage(cracks, _crack_drops(verdict, evidence))
        self.agreeing, self.readings_without, self.unseen_hours = evidence.shifts.readings, 0, 0.0

    def update(
        self,
        cracks: list[Crack],
        verdict: Verdict,
        news: Verdict,
        evidence: Evidence,
        is_open: bool,
    ) -> None:
        """Measure the known cracks afresh. Their growth counts from when no alarm `is_open`."""
        if self.damage and (news.is_unchanged or self._is_overrated(verdict, evidence)):
            is_better = evidence.shifts.readings > self.agreeing > 0
            drops = _crack_drops(verdict, evidence) if is_open or is_better else self.damage.drops
            self.damage = KnownDamage(cracks, drops)
            self.agreeing = evidence.shifts.readings if is_better else self.agreeing

    def note(
        self, news: Verdict, evidence: Evidence, circumstances: Circumstances, hours: float
    ) -> None:
        """Take a harmless change as a fixture once it has stayed."""
        self.unseen_hours += hours
        is_rise = news.is_rise and news.state in ("disturbed", "unexplained")
        # Frozen ground thaws again, but ice that lay on the baseline has gone for good.
        if evidence.ice is None:
            is_rise &= news.cause in (None, "support") and not circumstances.may_be_frozen
        else:  # Tension may hide that rise in the low modes.
            is_rise |= news.state == "disturbed" and news.lowering < -THIN_ICE
        # In one plane, a mass that stays is too like a crack to be looked past.
        if not (is_rise or (news.cause in ("mass", "sensor") and evidence.shifts.has_both_planes)):
            self.staying_hours = max(self.staying_hours - hours, 0.0)
            return
        self.staying_hours += hours
        shifts = evidence.shifts
        if self.staying_hours < STAYS_HOURS or shifts.readings < 12:
            return
        before, seen = self.fixture, np.outer(shifts.seen, shifts.seen)
        cause: Cause = "support" if is_rise or news.cause is None else news.cause
        if cause == "mass":
            drops = np.add(news.own, before.drops if before else 0.0)
            error = np.add(shifts.noise * seen, before.error if before else 0.0)
            masses = (before.masses[-3:] if before else []) + news.masses
        else:
            drops = (shifts.drops - (self.damage.drops if self.damage else 0.0)) * shifts.seen
            ice = 0.0 if evidence.ice is None else evidence.ice
            error, masses = (evidence.covariance - ice + evidence.law) * seen, []
        self.fixture = Fixture(cause, masses, drops.tolist(), error.tolist())
        self.staying_hours = 0.0

    def _cracked(
        self,
        damage: KnownDamage,
        judge: Judge,
        evidence: Evidence,
        circumstances: Circumstances,
        patience: Patience,
        length_mm: float,
    ) -> tuple[Verdict, Verdict]:
        verdict = judge(
            evidence, replace(circumstances, outlasted=frozenset({"mass"}), familiar=frozenset())
        )
        if verdict.is_unchanged:
            self.readings_without += 1
            self.damage = None if self.readings_without >= _HEALED_READINGS else damage
            return verdict, verdict
        places_mm = [mm for c in damage.cracks for mm in (c.position_mm, *c.other_positions_mm)]

        def is_known(crack: FittedCrack) -> bool:
            return any(abs(mm / length_mm - crack.position) < _SAME_PLACE for mm in places_mm)

        if any(map(is_known, verdict.cracks)):
            self.readings_without, self.unseen_hours = 0, 0.0
        wary = replace(circumstances, familiar=circumstances.familiar - {"mass"})
        rest = _less(evidence, damage.drops, evidence.shifts.noise)
        if recent := evidence.recent:
            rest = replace(rest, recent=_less(recent, damage.drops, evidence.shifts.noise))
        news = judge(rest, wary)
        if any(map(is_known, news.cracks)):
            # A bird is unlikely to sit just where it would look like this very crack.
            others = [cause for cause in news.other_causes if cause != "mass"]
            news = replace(news, other_causes=others, masses=[])

        excuses = [news.cause] if news.cause else patience.excuses(news, circumstances)
        is_perched = "mass" in excuses and not news.is_rise and news.state != "root"
        is_measured = verdict.cracks and all(map(is_known, verdict.cracks)) and not is_perched
        is_removal = any(mass < 0 for _, mass in news.masses)
        is_gone = is_removal or self.readings_without or self.unseen_hours > ICE_HOURS
        if not excuses or is_measured or is_gone or self._is_overrated(verdict, evidence):
            return verdict, news
        hidden = Hidden(damage.cracks, "mass" if is_perched else excuses[0])
        fitted = np.add(news.fitted, damage.drops)
        return Verdict("crack", masses=news.masses, fitted=fitted, hidden=hidden), news

    def _is_overrated(self, verdict: Verdict, evidence: Evidence) -> bool:
        """Whether more readings agree on less: a bird sat there when the crack was measured."""
        if not (self.damage and verdict.cracks and evidence.shifts.readings > self.agreeing > 0):
            return False
        return bool(np.subtract(verdict.own, self.damage.drops) @ evidence.shifts.seen < 0)


def _crack_drops(verdict: Verdict, evidence: Evidence) -> list[float]:
    return (evidence.shifts.seen * verdict.stray + verdict.own).tolist()


def _without(evidence: Evidence, known: list[float]) -> Evidence:
    shifts = evidence.shifts
    return replace(evidence, shifts=replace(shifts, drops=(shifts.drops - known) * shifts.seen))


def _less(evidence: Evidence, known: list[float], error: Floats | float) -> Evidence:
    drops = np.array(known)
    doubt = _SIZE_DOUBT**2 * np.outer(drops, drops) + error
    doubt += (_SHAPE_DOUBT * np.abs(drops).max()) ** 2 * np.eye(len(drops))
    return replace(_without(evidence, known), covariance=evidence.covariance + doubt)
