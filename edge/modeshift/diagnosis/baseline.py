"""What is stored about a beam while it is intact."""

import math
from datetime import datetime
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from modeshift.arrays import MODES, Floats
from modeshift.measurements import Expected
from modeshift.physics.member import Member
from modeshift.physics.modes import modal_basis

Positive = Annotated[float, Meta(gt=0)]
Spread = Annotated[float, Meta(ge=0)]

_EXTRAPOLATION_ERROR = 0.03
"""Standard error of the straight-line law outside the temperatures it has seen."""

# Elastic constants are left out: correcting them does not spoil measured frequencies.
_GEOMETRY = [key for key in Member.__struct_fields__ if key not in ("e_gpa", "density", "poisson")]


class Thermal(Struct, frozen=True):
    """How all frequencies fall as the beam warms from `reference_c`."""

    reference_c: float
    low_c: float
    high_c: float
    drop_per_k: float
    drop_per_k_sigma: Spread

    def drop(self, temperature_c: float) -> float:
        return self.drop_per_k * (temperature_c - self.reference_c)

    def drop_sigma(self, temperature_c: float) -> float:
        outside_k = max(self.low_c - temperature_c, temperature_c - self.high_c, 0.0)
        return math.hypot(
            self.drop_per_k_sigma * (temperature_c - self.reference_c),
            _EXTRAPOLATION_ERROR * self.drop_per_k * outside_k,
        )


class ModeBaseline(Struct, frozen=True):
    """One mode. All spreads are standard deviations, relative to the frequency."""

    frequency_hz: Positive
    scatter: Positive
    """Of one reading, apart from what all modes share."""
    error: Spread
    """Of `frequency_hz` itself; no number of later readings averages it away."""
    estimate_sigma: Spread
    """What the readings typically claimed for themselves."""


class Baseline(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    beam: Member
    time: datetime
    note: str
    readings: Annotated[int, Meta(ge=1)]
    modes: Annotated[list[ModeBaseline | None], Meta(min_length=MODES, max_length=MODES)]
    scatter_is_measured: bool
    common_scatter: Spread
    """Of the shift that all modes of one reading share, after temperature compensation."""
    rate_sigma: Spread
    thermal: Thermal | None
    sensor_id: int | None

    def per_mode(self, field: str, missing: float = math.nan) -> Floats:
        """(MODES,) values of one ModeBaseline field."""
        return np.array([getattr(mode, field) if mode else missing for mode in self.modes])

    @property
    def mode_count(self) -> int:
        """Number of the highest mode it holds."""
        return max(number for number, mode in enumerate(self.modes, 1) if mode)

    @property
    def modes_held(self) -> int:
        return sum(mode is not None for mode in self.modes)

    def expected_hz(self, beam: Member) -> Floats:
        """(MODES,) its frequencies, with the modes it lacks filled in from the scaled model."""
        measured, model = self.per_mode("frequency_hz"), modal_basis(beam).frequencies_hz
        seen = ~np.isnan(measured)
        return np.where(seen, measured, model * (measured / model)[seen].mean())

    def differences(self, beam: Member) -> list[str]:
        """The ways in which `beam` is not the one it was taken for."""
        return [
            f"{key} was {getattr(self.beam, key)}, is now {getattr(beam, key)}"
            for key in _GEOMETRY
            if getattr(self.beam, key) != getattr(beam, key)
        ]


def expectation(member: Member, baseline: Baseline | None) -> Expected:
    """Where the modes lie: by the baseline if there is one, and else by the member's drawing."""
    main_hz = baseline.expected_hz(member) if baseline else modal_basis(member).frequencies_hz
    side_hz = main_hz * (member.width_mm or member.height_mm) / member.height_mm
    return Expected(main_hz, side_hz, baseline is not None, member.diameter_mm is not None)
