"""How long each harmless cause can last, and when what it excused becomes an alarm.

Birds leave, the sun sets and ice thaws. A crack does not heal.
"""

from msgspec import Struct

from modeshift.diagnosis.causes import FREEZING_C, RAIN, THIN_ICE, Circumstances
from modeshift.diagnosis.report import ALARMING, Cause
from modeshift.diagnosis.verdict import Verdict

AGREEING_READINGS = 3
"""Readings in a row that must agree on damage that nothing excuses, before the alarm is raised."""

TROUBLED_READINGS = 8
"""Such readings that raise it even if they disagree, or come and go."""

MASS_HOURS, SUN_HOURS, RAIN_HOURS, ICE_HOURS = 12.0, 16.0, 36.0, 168.0
HEAVIEST_BIRD = 0.02
"""A mass beyond this share of the member's own is not waited for: its double is a deep crack."""

_BEYOND_SCATTER = 100.0  # Real scatter has long tails, so only ten sigma is surely that large.
_OTHER_HOURS = 24.0
_THAW_KELVIN_HOURS, _LEAST_ICE_HOURS = 200.0, 80.0  # Ice in the shade outlasts a mild day or three.
LONGEST_STEP_HOURS = 4.0  # Readings a day apart do not show that the sun never set.
_FADING = 0.25
"""What comes and goes still adds up, since each hour or reading without it takes off this much."""
_SAME_PLACE, _SAME_WEIGHT, _SUDDEN = 0.1, 2.0, 3.0
_FAMILIAR_AFTER, _ICED_READINGS = 2, 6
_PASSING: frozenset[Cause] = frozenset({"mass", "temperature", "coating"})


class Patience(Struct):
    """Times are in hours."""

    thaw: float = _THAW_KELVIN_HOURS
    """Kelvin-hours since it last froze."""
    ice_hours: float = 0.0
    """For which all modes have lain low, since that last changed as if new ice had formed."""
    ice_drop: float = 0.0
    mass_hours: float = 0.0
    mass_position: float = 0.0
    mass_share: float = 0.0
    lowered_hours: float = 0.0
    """For which all modes have lain low."""
    sunken_hours: float = 0.0
    """For which they have lain lower than rain can put them."""
    risen: float = 0.0
    """The most by which all modes have lain above the baseline, with no frost, as a drop."""
    was_frozen: bool = False
    """At any time since they fell."""
    suspect_hours: float = 0.0
    streak: int = 0
    trouble: float = 0.0
    spell: dict[Cause, int] = {}
    """The readings that each cause has explained best, since the beam was last unchanged."""
    passed: dict[Cause, int] = {}
    """How often each has come and gone."""

    def circumstances(
        self, temperature_c: float | None, hours: float, is_sunny: bool
    ) -> Circumstances:
        """For the next reading, which comes after `hours`."""
        if temperature_c is not None:
            warmth = temperature_c - FREEZING_C
            self.thaw = 0.0 if warmth <= 0 else min(self.thaw + warmth * hours, _THAW_KELVIN_HOURS)
        may_linger = self.lowered_hours > 0 and self.ice_hours < _LEAST_ICE_HOURS
        is_cold = self.thaw < _THAW_KELVIN_HOURS or may_linger
        # Old ice may linger through a thaw, but new ice needs a frost.
        is_freezing = self.thaw < _THAW_KELVIN_HOURS / 20
        self.was_frozen |= is_freezing or temperature_c is None
        may_be_frozen = temperature_c is None or (is_cold and self.was_frozen)

        outlasted: set[Cause] = {"mass"} if self.mass_hours > MASS_HOURS else set()
        if self.lowered_hours > (ICE_HOURS if self.was_frozen else RAIN_HOURS):
            outlasted |= {"coating", "temperature"}
        if self.sunken_hours > SUN_HOURS:
            outlasted |= {"temperature", "mass", "coating"}
        familiar = {cause for cause, count in self.passed.items() if count >= _FAMILIAR_AFTER}
        usual = _usual(may_be_frozen and temperature_c is not None, is_sunny)
        return Circumstances(may_be_frozen, frozenset(outlasted), usual | familiar)

    def confirms(
        self, verdict: Verdict, circumstances: Circumstances, hours: float, agreeing: int
    ) -> bool:
        """Count `verdict`, which `agreeing` readings share. Says whether damage is now certain."""
        self._count(verdict, circumstances, hours)
        is_damage = verdict.state in ALARMING and not self.excuses(verdict, circumstances)
        self.streak = self.streak + 1 if is_damage else 0
        self.trouble = max(self.trouble + (1.0 if is_damage else -_FADING), 0.0)
        self.trouble = min(self.trouble, TROUBLED_READINGS)
        is_agreed = min(self.streak, agreeing) >= AGREEING_READINGS
        return is_damage and (is_agreed or self.trouble >= TROUBLED_READINGS)

    def start_again(self) -> None:
        self.streak, self.trouble = 0, 0.0

    def _count(self, verdict: Verdict, circumstances: Circumstances, hours: float) -> None:
        if verdict.masses and (share := verdict.masses[0][1]) > 0:  # No crack lightens a beam.
            # From the nearer end, since a symmetric member cannot tell them apart.
            position = 0.5 - abs(0.5 - verdict.masses[0][0])
            # Another place or weight after a pause is another bird, and so is a sudden heavy one.
            is_same = abs(position - self.mass_position) <= _SAME_PLACE
            is_same &= 1 / _SAME_WEIGHT < self.mass_share / share < _SAME_WEIGHT
            if share > _SUDDEN * self.mass_share or not (is_same or self.spell):
                self.mass_hours = 0.0
            self.mass_position, self.mass_share = position, share
            self.mass_hours = min(self.mass_hours + hours, 2 * MASS_HOURS)
        else:
            # Ice on joints that freeze by night can pass for the same mass every night.
            is_iced = verdict.cause == "coating" and verdict.lowering > THIN_ICE
            self.mass_hours = max(self.mass_hours - (2.0 if is_iced else _FADING) * hours, 0.0)

        is_lowered = not verdict.is_unchanged and verdict.lowering > 0
        self.lowered_hours = _running(self.lowered_hours, hours, is_lowered)
        if verdict.state == "disturbed" and self.thaw > 0:
            self.risen = max(self.risen, -verdict.lowering)
        self.ice_hours = _running(self.ice_hours, hours, is_lowered)
        if self.thaw == 0 and abs(verdict.lowering - self.ice_drop) > RAIN:
            self.ice_hours, self.ice_drop = 0.0, verdict.lowering
        is_sunken = is_lowered and verdict.lowering > RAIN and not circumstances.may_be_frozen
        self.sunken_hours = _running(self.sunken_hours, hours, is_sunken)
        self.suspect_hours = _running(self.suspect_hours, hours, verdict.state in ALARMING)

        if verdict.is_unchanged:
            for cause, readings in self.spell.items():
                # One reading may be a wild one, and a spell that outlasted its cause was none.
                if readings > 1 and cause not in circumstances.outlasted:
                    self.passed = self.passed | {cause: self.passed.get(cause, 0) + 1}
            self.spell = {}
            self.was_frozen &= self.lowered_hours > 0
        elif (likeliest := verdict.cause or next(iter(verdict.other_causes), None)) in _PASSING:
            self.spell = self.spell | {likeliest: self.spell.get(likeliest, 0) + 1}

    def excuses(self, verdict: Verdict, circumstances: Circumstances) -> list[Cause]:
        """The causes of what looks like damage that are still being waited for."""
        causes = [cause for cause in verdict.other_causes if cause not in circumstances.outlasted]
        is_heavy = sum(abs(mass) for _, mass in verdict.masses) > HEAVIEST_BIRD
        if is_heavy and verdict.strength > _BEYOND_SCATTER:
            causes = [cause for cause in causes if cause != "mass"]
        # Under ice that is known to lie there, what frozen joints do no longer shows as a rise.
        is_iced = self.spell.get("coating", 0) >= _ICED_READINGS and not verdict.cracks
        is_iced &= "frost" in circumstances.familiar and verdict.state in ALARMING
        if "frost" in causes or is_iced or (verdict.state == "unexplained" and verdict.is_rise):
            is_over = max(self.suspect_hours, self.lowered_hours) > ICE_HOURS
            rise: Cause = "frost" if circumstances.may_be_frozen else "support"
            return [] if is_over else causes or [rise]
        is_over = self.suspect_hours > _OTHER_HOURS
        return [cause for cause in causes if cause in _PASSING or not is_over]


def _running(clock: float, hours: float, goes_on: bool) -> float:
    """A break of some hours stops the clock, and one wild reading only sets it back."""
    return clock + hours if goes_on else max(0.75 * clock - hours, 0.0)


def alone(temperature_c: float | None, is_sunny: bool) -> Circumstances:
    """The circumstances of a reading of which only its temperature is known."""
    is_freezing = temperature_c is not None and temperature_c <= FREEZING_C
    may_be_frozen = is_freezing or temperature_c is None
    return Circumstances(may_be_frozen, familiar=_usual(is_freezing, is_sunny))


def _usual(is_freezing: bool, is_sunny: bool) -> frozenset[Cause]:
    """The causes that are familiar without having come and gone."""
    usual: set[Cause] = {"coating", "frost"} if is_freezing else set()
    if is_sunny:
        usual.add("temperature")
    return frozenset(usual)
