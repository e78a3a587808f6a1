"""Where the modes have lain in the last few days, as a second reference for a sudden change.

Most doubt about a reading is lasting: the baseline's own wander, ice that lay on it, and the
temperature law between its season and this one. None of that separates today from yesterday.
Slow damage is absorbed here, and is left to the baseline, which never moves.
"""

import numpy as np
from msgspec import Struct

from modeshift.arrays import Flags, Floats

MEMORY_HOURS = 72.0
_LEAST_HOURS = 24.0


class Recent(Struct, frozen=True):
    """A fading mean of the readings that showed nothing new."""

    drops: list[float]
    """Before compensation, and without the changes that are known."""
    causes: list[float]
    seen: list[bool]
    hours: float
    """How many it covers."""
    until: float
    """The monitor's clock at its last reading."""

    @property
    def is_ready(self) -> bool:
        return self.hours >= _LEAST_HOURS


def with_reading(
    recent: Recent | None, drops: Floats, causes: Floats, seen: Flags, hours: float, clock: float
) -> Recent:
    """Take in a reading that stands for `hours`, and ends at `clock`."""
    if recent and seen.tolist() == recent.seen:
        covered = min(recent.hours + hours, MEMORY_HOURS)
        kept = 1 - hours / covered if covered else 0.0
        drops = drops + kept * (np.array(recent.drops) - drops)
        causes = causes + kept * (np.array(recent.causes) - causes)
        hours = covered
    elif recent and clock - recent.until < min(recent.hours, _LEAST_HOURS):
        return recent  # The modes that it holds will probably be back.
    return Recent(drops.tolist(), causes.tolist(), seen.tolist(), hours, clock)
