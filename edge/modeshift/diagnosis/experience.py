"""What a monitor's earlier readings add to the evidence, and what a new one teaches it."""

import numpy as np
from msgspec.structs import replace

from modeshift.arrays import Floats
from modeshift.diagnosis.causes import Circumstances
from modeshift.diagnosis.evidence import Evidence, Reference, Shifts
from modeshift.diagnosis.learning import LEAST_STEP_HOURS, with_day
from modeshift.diagnosis.lessons import BLOCK_READINGS
from modeshift.diagnosis.memory import Memory
from modeshift.diagnosis.pool import SETTLED_READINGS, Pools
from modeshift.diagnosis.recent import with_reading
from modeshift.diagnosis.verdict import Verdict

_UNEVEN_ICE = 0.06  # Ice under which a baseline was taken has lowered each mode by its own share.
_USUAL_ICE = 0.006  # So much can hide behind frozen joints or the sun, and show as no rise.
_UNEVEN_MARGIN = 1.3  # The least of many days is less than the truth.


class Experience:
    """It changes the `memory`, and the habits of the `reference`."""

    def __init__(self, reference: Reference, memory: Memory) -> None:
        self._reference, self._memory = reference, memory
        if memory.lessons:
            reference.learn(memory.lessons)
        self.pools = Pools(reference, memory.pools)

    def evidence(self, shifts: Shifts) -> Evidence:
        """Pool `shifts`, and set them against the baseline and against the recent readings."""
        reference, memory = self._reference, self._memory
        if np.count_nonzero(shifts.seen) >= reference.modes_needed:
            shifts = self.pools.pooled(shifts)
        evidence, fixture = reference.evidence(shifts), memory.known.fixture
        if reference.baseline and reference.baseline.is_from_frost:
            ice = 0.0 if fixture and fixture.is_rise else max(memory.patience.risen, _USUAL_ICE)
            # Thawed days show how uneven the baseline is, and so how much it can have held.
            ice = min(ice, _UNEVEN_MARGIN * memory.unevenness / _UNEVEN_ICE)
            evidence = reference.with_ice(evidence, ice, _UNEVEN_ICE * ice)
        if not (memory.recent and memory.recent.is_ready and self._is_comparable(shifts)):
            return evidence
        since = reference.evidence_since(memory.recent, shifts, memory.hours)
        return replace(evidence, recent=since)

    def learn(
        self,
        shifts: Shifts,
        pooled: Shifts,
        news: Verdict,
        circumstances: Circumstances,
        hours: float,
    ) -> None:
        """From a reading that stands for `hours`, if it showed nothing but weather."""
        memory, reference = self._memory, self._reference
        if not (reference.baseline and self._is_comparable(shifts)):
            return
        if news.is_unchanged and news.is_quiet and pooled.readings >= SETTLED_READINGS:
            row = self._as_measured(pooled)
            memory.recent = with_reading(memory.recent, *row, pooled.seen, hours, memory.hours)
        is_due = not memory.block or memory.hours - (memory.block[-1][0] or 0.0) >= LEAST_STEP_HOURS
        if not (is_due and _is_weather(news, shifts.temperature_c, circumstances)):
            return
        drops, causes = self._as_measured(shifts)
        row_seen = zip(drops.tolist(), shifts.seen.tolist(), strict=True)
        line = [
            memory.hours,
            *causes.tolist(),
            *(drop if seen else None for drop, seen in row_seen),
        ]
        memory.block = [*memory.block, line]
        memory.block_is_frosty |= circumstances.may_be_frozen and reference.has_thermometer
        if len(memory.block) >= BLOCK_READINGS:
            self._end_day()

    def _end_day(self) -> None:
        memory, reference = self._memory, self._reference
        before, block = reference.habits, np.array(memory.block, dtype=float)
        memory.lessons = with_day(
            reference.lessons, block, before, reference.has_thermometer, memory.block_is_frosty
        )
        if memory.recent and memory.recent.is_ready and not memory.block_is_frosty:
            memory.unevenness = min(memory.unevenness, reference.unevenness(memory.recent))
        memory.block, memory.block_is_frosty = [], False
        reference.learn(memory.lessons)
        self.pools.recompensate(before)

    def _is_comparable(self, shifts: Shifts) -> bool:
        return self._reference.has_thermometer == (shifts.temperature_c is not None)

    def _as_measured(self, shifts: Shifts) -> tuple[Floats, Floats]:
        """The drops without the known changes, and the causes, both free of the present habits."""
        habits = self._reference.habits
        drops = shifts.drops + shifts.causes @ habits.slopes - self._memory.known.drops
        return drops, shifts.causes + habits.offset


def _is_weather(news: Verdict, temperature_c: float | None, circumstances: Circumstances) -> bool:
    if news.is_unchanged:
        return True
    if temperature_c is None:
        return "temperature" in news.other_causes
    cause = news.cause or (news.state == "root" and next(iter(news.other_causes), None))
    if circumstances.may_be_frozen:
        # Ground thaws later than air does, which no law of the temperature describes.
        return cause == "frost" and temperature_c < 0
    return cause == "temperature"
