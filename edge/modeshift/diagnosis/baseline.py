"""What is stored about a beam while it is intact."""

import math
from datetime import datetime
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis.causes import FREEZING_C
from modeshift.diagnosis.lessons import Lessons
from modeshift.diagnosis.report import Crack
from modeshift.measurements import Expected
from modeshift.physics.learned import Learned, Runs
from modeshift.physics.member import Member
from modeshift.physics.modes import Modes, Mounting
from modeshift.physics.mounting import FittedMounting
from modeshift.physics.section import MAIN, SIDE

Positive = Annotated[float, Meta(gt=0)]
Spread = Annotated[float, Meta(ge=0)]

# Correcting these does not spoil measured frequencies.
_INCIDENTAL = ("e_gpa", "density", "poisson", "tension_n", "cut_width_mm")


class Thermal(Struct, frozen=True):
    """The temperatures of the baseline, and how the modes fall on average as the beam warms."""

    reference_c: float
    low_c: float
    high_c: float
    drop_per_k: float
    drop_per_k_sigma: Spread


class ModeBaseline(Struct, frozen=True):
    """One mode. All spreads are standard deviations, relative to the frequency."""

    frequency_hz: Positive
    scatter: Positive
    """Of one reading, apart from what all modes share."""
    error: Spread
    """Of `frequency_hz` itself; no number of later readings averages it away."""
    estimate_sigma: Spread
    """What the readings typically claimed for themselves."""


PlaneModes = Annotated[list[ModeBaseline | None], Meta(min_length=MODES, max_length=MODES)]


class KnownDamage(Struct, frozen=True):
    """Cracks that someone knows of, and the drop that they cause in each mode."""

    cracks: list[Crack]
    drops: list[float]


class StoredBaseline(Struct, frozen=True, kw_only=True):
    """The fields of format 1, which every later format has too."""

    format: Literal[1, 2]
    beam: Member
    time: datetime
    note: str
    readings: Annotated[int, Meta(ge=1)]
    modes: PlaneModes
    scatter_is_measured: bool
    common_scatter: Spread
    """Of the shift that all modes of one reading share, after temperature compensation."""
    rate_sigma: Spread
    thermal: Thermal | None
    sensor_id: int | None


class Baseline(StoredBaseline, frozen=True, kw_only=True):
    """Arrays over its modes hold the main plane's, then the side plane's if it has any."""

    format: Literal[2] = 2
    mountings: Annotated[tuple[FittedMounting, ...], Meta(min_length=1, max_length=2)]
    """The member as calibration found it, for each plane."""
    lessons: Lessons
    side_modes: PlaneModes | None = None
    directions: list[list[float]] | None = None
    """Of the two planes, in the sensor's axes."""
    measured: datetime | None = None
    """The time of its last reading, where the readings had times."""
    carried: KnownDamage | None = None
    """Damage that was there already. The frequencies are those of the member without it."""

    def per_mode(self, field: str, missing: float = math.nan) -> Floats:
        """The values of one ModeBaseline field."""
        modes = self.modes + (self.side_modes or [])
        return np.array([getattr(mode, field) if mode else missing for mode in modes])

    @property
    def measured_hz(self) -> Floats:
        """The frequencies as they were measured, with any damage that it carries."""
        drops = np.array(self.carried.drops) if self.carried else 0.0
        return self.per_mode("frequency_hz") * np.sqrt(1 - 2 * drops)

    @property
    def is_from_frost(self) -> bool:
        """Whether ice may have lain on the beam."""
        return self.thermal is not None and self.thermal.reference_c <= FREEZING_C

    @property
    def both_mountings(self) -> list[Mounting]:
        """A side plane that was never measured is taken to be held like the main one."""
        return [self.mountings[0].mounting, self.mountings[-1].mounting]

    @property
    def mode_count(self) -> int:
        """Number of the highest mode that it holds in the main plane."""
        return max((number for number, mode in enumerate(self.modes, 1) if mode), default=1)

    @property
    def modes_held(self) -> int:
        """How many mode numbers it holds, in either plane."""
        return int(np.isfinite(self.per_mode("frequency_hz")).reshape(-1, MODES).any(axis=0).sum())

    def differences(self, member: Member) -> list[str]:
        """The ways in which `member` is not the one it was taken for."""
        return [
            f"{key} was {getattr(self.beam, key)}, is now {getattr(member, key)}"
            for key in Member.__struct_fields__
            if key not in _INCIDENTAL and getattr(self.beam, key) != getattr(member, key)
        ]


def expectation(member: Member, baseline: Baseline | None) -> Expected:
    """Where the modes lie: by the baseline and its fitted member, or else by the drawing."""
    if isinstance(member, Learned):
        return _expected_of_runs(member.runs, baseline)
    if baseline is None:
        main_hz, side_hz = (Modes(member, plane).frequencies_hz for plane in (MAIN, SIDE))
        return Expected(main_hz, side_hz, False, member.is_round)
    hertz = np.concatenate(
        [Modes(baseline.beam, *pair).frequencies_hz for pair in enumerate(baseline.both_mountings)]
    )
    measured = baseline.measured_hz
    np.copyto(hertz[: len(measured)], measured, where=np.isfinite(measured))
    directions = None if baseline.directions is None else np.array(baseline.directions)
    return Expected(hertz[:MODES], hertz[MODES:], True, member.is_round, directions)


def _expected_of_runs(runs: Runs, baseline: Baseline | None) -> Expected:
    hertz, no_side = runs.frequencies_hz, np.full(MODES, np.nan)
    if baseline is None:
        return Expected(hertz, no_side, False)
    hertz *= baseline.mountings[MAIN].mounting.scale
    measured = baseline.measured_hz[:MODES]
    return Expected(np.where(np.isfinite(measured), measured, hertz), no_side, True)
