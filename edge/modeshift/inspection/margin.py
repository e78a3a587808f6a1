"""How far a crack in a bent member is from the size at which it runs."""

import math
from dataclasses import dataclass

from modeshift.errors import InputError
from modeshift.physics.fracture import fracture_size_mm, stress_intensity
from modeshift.physics.section import Section


@dataclass(frozen=True)
class Load:
    stress_mpa: float
    """In bending, at the surface of the intact section."""
    toughness_mpa_sqrt_m: float

    def __post_init__(self) -> None:
        if not 0 <= self.stress_mpa < math.inf:
            raise InputError(f"the bending stress must be 0 MPa or more, not {self.stress_mpa:g}")
        if not 0 < self.toughness_mpa_sqrt_m < math.inf:
            raise InputError(
                f"the toughness must be above 0 MPa sqrt(m), not {self.toughness_mpa_sqrt_m:g}"
            )


@dataclass(frozen=True)
class Margin:
    k_mpa_sqrt_m: float
    critical_mm: float | None
    """Where K reaches the toughness; None if it does not within the formulas' range."""
    margin_mm: float | None
    """That size less the crack's, so negative past it."""

    @property
    def is_past(self) -> bool:
        return self.margin_mm is not None and self.margin_mm <= 0


def fracture_margin(section: Section, size_mm: float, load: Load) -> Margin:
    """The size is a depth, or in a tube an arc. Yielding and fatigue are not judged."""
    if not 0 <= size_mm < section.height * (math.pi if section.shape == "tube" else 1):
        raise InputError(f"a crack of {size_mm:g} mm does not fit the section as it is configured")
    k = float(stress_intensity(section, size_mm, load.stress_mpa))
    critical_mm = fracture_size_mm(section, load.stress_mpa, load.toughness_mpa_sqrt_m)
    if critical_mm is None and k >= load.toughness_mpa_sqrt_m:
        critical_mm = size_mm
    return Margin(k, critical_mm, None if critical_mm is None else critical_mm - size_mm)
