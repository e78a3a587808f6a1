"""Recent readings that agree with one another, averaged so that a small lasting shift shows."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from modeshift.arrays import Floats
from modeshift.diagnosis.evidence import Reference, Shifts
from modeshift.diagnosis.habits import Habits

MOST_READINGS = 24
SETTLED_READINGS = 3

_DRIFT_K, _BLIND_DRIFT_K, _DRIFT = 2.0, 10.0, 1e-4
"""How far the warmth, with and without a thermometer, and all modes may move between readings."""


class StoredPool(Struct, frozen=True):
    drops: list[float]
    noise: list[list[float]]
    causes: list[float]
    unseen_for: list[int]
    least_noise: list[float]
    readings: int


class Pool:
    """A Kalman filter that takes the pattern from all readings, and the warmth from the newest.

    It forgets at the rate that leaves it as precise as the mean of MOST_READINGS.
    """

    def __init__(self, stored: StoredPool) -> None:
        self.readings = stored.readings
        self.drops, self._noise = np.array(stored.drops), np.array(stored.noise)
        self.causes = np.array(stored.causes)
        self._unseen_for = np.array(stored.unseen_for)
        self._least_noise = np.array(stored.least_noise)

    @classmethod
    def of(cls, first: Shifts) -> "Pool":
        unseen_for = np.where(first.seen, 0, MOST_READINGS)
        arrays = first.drops, first.noise, first.causes, unseen_for, first.noise.diagonal()
        return cls(StoredPool(*arrays, 1))  # type: ignore[arg-type]

    def stored(self) -> StoredPool:
        arrays = self.drops, self._noise, self.causes, self._unseen_for, self._least_noise
        return StoredPool(*(array.tolist() for array in arrays), self.readings)  # type: ignore[call-arg]

    def surprise(self, shifts: Shifts, drift: Floats, reference: Reference) -> float:
        """How much `shifts` differs; by chance it passes 1 about once in 10,000 readings.

        Against a single reading that is once in 100, since a split then loses next to nothing.
        """
        difference = (shifts.drops - self.drops) * shifts.seen
        covariance = shifts.noise + self._noise + drift + 2 * reference.habits.slow
        covariance += reference.law_doubt(shifts.causes - self.causes).sum(axis=0)
        bar = (16 if self.readings > 1 else 4) + 2 * np.count_nonzero(shifts.seen)
        return float(difference @ np.linalg.solve(covariance, difference)) / bar

    def add(self, shifts: Shifts, drift: Floats, reference: Reference) -> Shifts:
        """Take in `shifts`, and return the pooled ones."""
        self.readings = min(self.readings + 1, MOST_READINGS)
        forgetting = 1 + 2 / MOST_READINGS * (self.readings == MOST_READINGS)
        self._unseen_for = (self._unseen_for + 1) * ~shifts.seen
        # Until the pool has settled, a mode that goes missing may have been one wild value.
        seen = self._unseen_for < (SETTLED_READINGS if self.readings > SETTLED_READINGS else 1)
        before = self._noise * forgetting + drift + np.diag(~seen)
        gain = np.linalg.solve(before + shifts.noise, before).T
        self.drops = self.drops + gain @ ((shifts.drops - self.drops) * shifts.seen)
        noise = gain @ shifts.noise
        self._noise = (noise + noise.T) / 2
        self.causes = self.causes + (shifts.causes - self.causes) * forgetting**8 / self.readings
        # A reading's own error may be its rounding, which is the same every time.
        self._least_noise = np.minimum(self._least_noise * 1.2, shifts.noise.diagonal())
        rounding = np.maximum(self._least_noise - reference.noise.diagonal(), 0.0)
        apart = reference.law_doubt(shifts.causes - self.causes)
        return replace(
            shifts,
            drops=self.drops * seen,
            seen=seen,
            noise=self._noise,
            lasting=np.diag(rounding) + apart[0],
            causes=self.causes,
            readings=self.readings,
        )


class Pools:
    """The settled readings, and those that depart from them.

    Departing readings replace the settled ones only once they agree among themselves, so a wild
    reading costs none of the evidence gathered before it.
    """

    def __init__(self, reference: Reference, stored: list[StoredPool]) -> None:
        self._reference = reference
        self._pools = [Pool(pool) for pool in stored]

    def stored(self) -> list[StoredPool]:
        return [pool.stored() for pool in self._pools]

    def pooled(self, shifts: Shifts) -> Shifts:
        """`shifts` with the recent readings it agrees with, or alone if it plainly differs."""
        reference = self._reference
        warmth = reference.habits.slopes[0]
        warmth = warmth * (_BLIND_DRIFT_K if shifts.temperature_c is None else _DRIFT_K)
        drift = np.outer(warmth, warmth) + (_DRIFT**2 + 2 * shifts.rate_sigma**2)
        surprises = [pool.surprise(shifts, drift, reference) for pool in self._pools]
        if min(surprises, default=2.0) > 1:
            settled = [pool for pool in self._pools if pool.readings >= SETTLED_READINGS]
            self._pools = [*settled, Pool.of(shifts)]
            return shifts
        pool = self._pools[surprises.index(min(surprises))]
        pooled = pool.add(shifts, drift, reference)
        if pool.readings >= SETTLED_READINGS:
            self._pools = [pool]
        return pooled

    def recompensate(self, before: Habits) -> None:
        """Follow a change of the reference's habits."""
        after = self._reference.habits
        for pool in self._pools:
            measured = pool.drops + pool.causes @ before.slopes
            pool.causes = pool.causes + before.offset - after.offset
            pool.drops = measured - pool.causes @ after.slopes
