"""A reading as shifts against the baseline, with everything that is uncertain about them.

Shifts are held as drops: half the relative fall of each squared frequency. For small shifts that
is the RFS. Unlike the RFS, it stays proportional to a change of stiffness or of tension.
Arrays run over the main plane's modes and then, where the baseline has them, the side plane's.
"""

import math
from datetime import datetime
from functools import cache

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from modeshift.arrays import MODES, Flags, Floats
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline
from modeshift.diagnosis.habits import FROST_DOUBT, Assumed, habits_from
from modeshift.diagnosis.instruments import believable
from modeshift.diagnosis.lessons import CAUSES, Lessons, causes_at
from modeshift.diagnosis.recent import MEMORY_HOURS, Recent
from modeshift.diagnosis.signatures import signatures_of
from modeshift.errors import BaselineError, IdentityError, InputError
from modeshift.measurements import Reading
from modeshift.physics.mounting import unknown_mounting

MODES_TO_PLACE = 3
LEAST_SCATTER = 1e-5
"""No real beam holds steadier, whatever a run of readings suggests."""

_POSSIBLE_RATIOS = (0.1, 1.25)
"""Damage cannot take a frequency outside this multiple of its baseline; a cut line can."""
_MOST_WITH_TENSION = 3.0  # Cold can tighten a slender tie rod this much.
_UNSEEN_VARIANCE = 1.0  # So large that the mode counts for nothing, yet keeps its number.
_LAG_K = 2.0  # Near freezing, the beam may be on the other side of it from its thermometer.
_WANDER_HOURS = 12.0
_NO_MODES = np.full(MODES, np.nan)


class Shifts(Struct, frozen=True):
    """Of one reading, or of several pooled."""

    drops: Floats
    """After temperature compensation; zero for a mode not seen."""
    seen: Flags
    noise: Floats
    """The covariance that more readings would average away."""
    causes: Floats
    """(CAUSES,) the warmth and the frost, from those of the baseline, that were compensated."""
    temperature_c: float | None
    """None unless it was believed and could be compensated."""
    rate_sigma: float
    hours: float
    """Since the baseline."""
    lasting: Floats | float = 0.0
    """The covariance of further errors that do not average away."""
    readings: int = 1

    @property
    def has_both_planes(self) -> bool:
        seen = self.seen.tolist()
        return any(seen[:MODES]) and any(seen[MODES:])

    @property
    def mode_numbers(self) -> int:
        """How many were seen in either plane."""
        return len({index % MODES for index, is_seen in enumerate(self.seen.tolist()) if is_seen})


class Evidence(Struct, frozen=True):
    shifts: Shifts
    covariance: Floats
    """Of the drops of an unchanged beam."""
    law: Floats
    """What is added to that if the modes' temperature laws are not in the estimated ratios."""
    modes: int
    """How many were seen, in all planes."""
    strain: float = 0.0
    """How far a change of tension may have moved mode 1, as a drop."""
    recent: "Evidence | None" = None
    """The same against the readings of the last few days, where a monitor has them."""
    ice: Floats | None = None
    """For a baseline from a frost, the part of the covariance that allows for ice on it."""

    @property
    def is_rise(self) -> bool:
        """Whether some mode has clearly risen, and none clearly fallen."""
        sigmas = (self.shifts.drops / np.sqrt(self.covariance.diagonal())).tolist()
        return min(sigmas) < -3 and max(sigmas) < 3


def drops_of(rfs: Floats) -> Floats:
    return rfs - rfs * rfs / 2


def rfs_of(drops: Floats) -> Floats:
    return 1 - np.sqrt(np.maximum(1 - 2 * drops, 0.0))


def in_planes(main: Floats | None, side: Floats | None, width: int) -> Floats:
    main = _NO_MODES if main is None else main
    return main if width == MODES else np.concatenate([main, _NO_MODES if side is None else side])


@cache
def same_modes(width: int) -> Floats:
    """The covariance of a unit error in each mode, which is the same in both planes."""
    return np.tile(np.eye(MODES), (width // MODES,) * 2)


def _thawed(apart: Floats) -> float:
    """The variance of a common drop since a frost, whose law sun and a late thermometer hide."""
    return (FROST_DOUBT * max(apart.item(1), 0.0)) ** 2


class Reference:
    """A baseline made ready to compare readings with. Without one, only RFS can be judged."""

    def __init__(self, beam: Beam, baseline: Baseline | None) -> None:
        self.name, self.member, self.baseline = beam.name, beam.member, baseline
        if baseline:
            self.mountings = baseline.mountings
            self.hertz = baseline.per_mode("frequency_hz")
            self.held = np.isfinite(self.hertz)
            self.scatter = baseline.per_mode("scatter", beam.sensor.rfs_noise)
            self._claimed = baseline.per_mode("estimate_sigma", 0.0) ** 2
            self._error = np.diag(baseline.per_mode("error", 0.0) ** 2)
        else:
            planes = 1 if self.member.model == "learned" else 2
            self.mountings = (unknown_mounting(self.member),) * planes
            self.hertz = np.full(planes * MODES, np.nan)
            self.held = np.ones(planes * MODES, dtype=bool)
            self.scatter = np.full(planes * MODES, beam.sensor.rfs_noise)
            self._claimed = np.zeros(planes * MODES)
            self._error = np.zeros((planes * MODES,) * 2)
        self.width = len(self.held)
        self.has_thermometer = bool(baseline and baseline.thermal)
        self.modes_needed = (
            2 if baseline and baseline.modes_held < MODES_TO_PLACE else MODES_TO_PLACE
        )
        """Fewest modes on which a beam is called healthy."""
        self.signatures = signatures_of(self.member, self.mountings)
        # A mode is of no use where nothing says what a crack does to it, as in runs that lack it.
        self.held &= self.signatures.cracks.any(axis=0)
        self._highest = _MOST_WITH_TENSION if self.member.can_hold_tension else _POSSIBLE_RATIOS[1]
        signatures, held = self.signatures, self.held.astype(float)
        self._assumed = Assumed(
            held=held,
            scatter=self.scatter,
            least_scatter=np.sqrt(np.maximum(self._claimed, LEAST_SCATTER**2)),
            common_scatter=baseline.common_scatter if baseline and baseline.thermal else 0.0,
            drop_per_k=self.member.properties.drop_per_k,
            restraint=signatures.restraint_per_k * signatures.tension[0] * held,
            has_thermometer=self.has_thermometer,
            is_visit=not (baseline and baseline.lessons.recent),
        )
        self.learn(baseline.lessons if baseline else Lessons.none((0.0, 0.0), self.width))

    def learn(self, lessons: Lessons) -> None:
        """Take up the habits that follow from `lessons`."""
        baseline, self.lessons = self.baseline, lessons
        self.habits = habits = habits_from(lessons, self._assumed)
        self._reference = lessons.reference + habits.offset
        # Student's t at the detection level, with about three modes behind a decision.
        caution = 1 + 4 / lessons.count if lessons.count else 1.0
        self.noise = caution * habits.noise
        self._lasting = caution * (habits.slow + self._error)
        if baseline:
            shape = habits.slopes[0] / habits.slopes[0][self.held].mean()
            shared = self._assumed.held if self.has_thermometer else shape
            share = 1 / baseline.readings + (not self.has_thermometer)
            self._lasting += baseline.common_scatter**2 * share * np.outer(shared, shared)
        self._frost_lag = _LAG_K**2 * np.outer(habits.slopes[1], habits.slopes[1])
        self._laws = habits.law.reshape(2, CAUSES**2, -1)

    def rfs(self, reading: Reading) -> Floats:
        """Relative frequency shifts before any compensation."""
        if reading.rfs is not None:
            return in_planes(reading.rfs, reading.side_rfs, self.width)
        if self.baseline is None:
            raise BaselineError("there is no baseline for this beam: run modeshift calibrate")
        return 1 - in_planes(reading.frequencies_hz, reading.side_hz, self.width) / self.hertz

    def shifts(self, reading: Reading, now: datetime) -> Shifts:
        """Raises InputError for a reading that cannot be of this beam."""
        rfs = self.rfs(reading)
        self._check(reading, rfs)
        seen = (rfs == rfs) & self.held
        excess = np.zeros(self.width)
        if reading.sigma_hz is not None or reading.side_sigma_hz is not None:
            sigmas = in_planes(reading.sigma_hz, reading.side_sigma_hz, self.width)
            claimed = sigmas if reading.rfs is not None else sigmas / self.hertz
            excess = np.fmax(claimed**2 - self._claimed, 0.0)
        temperature_c, causes = None, np.zeros(CAUSES)
        if (
            self.has_thermometer
            and (temperature_c := believable(reading.temperature_c)) is not None
        ):
            causes = np.subtract(causes_at(temperature_c), self._reference)
        hours, rate_sigma = 0.0, reading.rate_sigma
        if baseline := self.baseline:
            began = (reading.time and baseline.measured) or baseline.time
            hours = abs(((reading.time or now) - began).total_seconds()) / 3600
            rate_sigma = math.hypot(rate_sigma, baseline.rate_sigma)
        return Shifts(
            drops=np.where(seen, drops_of(rfs) - causes @ self.habits.slopes, 0.0),
            seen=seen,
            noise=self.noise + np.diag(np.where(seen, excess, _UNSEEN_VARIANCE)),
            causes=causes,
            temperature_c=temperature_c,
            rate_sigma=rate_sigma,
            hours=hours,
        )

    def evidence(self, shifts: Shifts) -> Evidence:
        # A baseline from one visit has not wandered yet when the next reading follows at once.
        wandered = 1.0 if self.lessons.recent else -math.expm1(-shifts.hours / _WANDER_HOURS)
        lasting = wandered * self.habits.wander + self._assumed.is_visit * _thawed(shifts.causes)
        return self._evidence(shifts, lasting, shifts.causes, 0.0)

    def with_ice(self, evidence: Evidence, ice: float, unevenness: float) -> Evidence:
        """The baseline may have held `ice`, which lowered each mode alone by `unevenness` too."""
        coatings = self.signatures.coatings
        shapes = ice * (coatings / coatings[:, self.held].mean(axis=1, keepdims=True) - 1)
        doubt = shapes.T @ shapes / len(shapes) + unevenness**2 * same_modes(self.width)
        return replace(evidence, covariance=evidence.covariance + doubt, ice=doubt)

    def evidence_since(self, recent: Recent, shifts: Shifts, clock: float) -> Evidence:
        """The same `shifts` against the `recent` readings, in place of the baseline."""
        seen, before = shifts.seen & recent.seen, recent.causes - self.habits.offset
        drops = (shifts.drops - recent.drops + before @ self.habits.slopes) * seen
        # Half of the wander is the baseline's. Recent readings have as much once they are stale.
        staleness = 1 - math.exp((recent.until - clock) / MEMORY_HOURS) / 2
        lasting = staleness * self.habits.drift + np.diag(_UNSEEN_VARIANCE * (shifts.seen > seen))
        since, apart = replace(shifts, drops=drops, seen=seen), shifts.causes - before
        return self._evidence(since, lasting + _thawed(apart), apart, recent.drops[0])

    def unevenness(self, recent: Recent) -> float:
        """By how much each mode lies off the baseline, beyond its wander and what all share."""
        seen, slopes = np.array(recent.seen), self.habits.slopes
        drops = (recent.drops - recent.causes @ slopes)[seen]
        shared = np.array([self.held, slopes[0], self.signatures.tension[0]])[:, seen]
        rest = np.eye(len(drops)) - np.linalg.pinv(shared, 0.01) @ shared
        if (freedom := rest.trace()) < 1.5:
            return math.inf
        excess = drops @ rest @ drops - (rest * self.habits.wander[seen][:, seen]).sum() / 4
        return math.sqrt(max(excess, 0.0) / freedom)

    def _evidence(
        self, shifts: Shifts, lasting: Floats, apart: Floats, strained: float
    ) -> Evidence:
        """The readings compared lie `apart` in their causes. Mode 1 of the first was `strained`."""
        narrow, wide = self.law_doubt(apart)
        covariance = shifts.noise + self._lasting + lasting + narrow
        covariance += shifts.lasting + shifts.rate_sigma**2
        if shifts.temperature_c is not None and shifts.temperature_c < 2 * _LAG_K:
            covariance += self._frost_lag
        size = 0.0
        if (tension := self.signatures.tension)[0, 0]:
            # A large change of tension changes the modes' shapes, and with them its own pattern.
            size = strained + shifts.drops[0] + apart[0] * self.habits.slopes[0, 0]
            square, cube = size**2 - strained**2, size**3 - strained**3
            bends = np.array([square * tension[1], cube * tension[2], square * tension[0] ** 2 / 2])
            covariance += bends.T @ bends + np.diag((0.05 * bends[0]) ** 2)
        return Evidence(shifts, covariance, wide, int(np.count_nonzero(shifts.seen)), abs(size))

    def law_doubt(self, causes: Floats) -> Floats:
        """The two covariances of `Habits.law`, for the drops that these causes bring."""
        warmth, frost = causes.tolist()
        products = np.array([warmth * warmth, warmth * frost, warmth * frost, frost * frost])
        return (products @ self._laws).reshape(2, self.width, self.width)

    def _check(self, reading: Reading, rfs: Floats) -> None:
        ids = (reading.sensor_id, self.baseline.sensor_id if self.baseline else None)
        if None not in ids and ids[0] != ids[1]:
            raise IdentityError(
                f"sensor {ids[0]} is on the port of {self.name}, whose baseline was taken "
                f"with sensor {ids[1]}: are two cables swapped?"
            )
        for index, shift in enumerate(rfs.tolist()):
            if shift > 1 - _POSSIBLE_RATIOS[0] or shift < 1 - self._highest:
                mode = f"{'side ' * (index >= MODES)}mode {index % MODES + 1} of {self.name}"
                if reading.rfs is not None:
                    raise InputError(f"{shift:g} cannot be the relative shift of {mode}")
                hertz = self.hertz[index]
                raise InputError(
                    f"{hertz * (1 - shift):g} Hz cannot be {mode}, which lies near {hertz:.4g} Hz"
                )
