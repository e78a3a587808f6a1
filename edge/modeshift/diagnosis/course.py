"""The way ahead of a crack at one place: its critical size, and how it speeds up towards that."""

from functools import lru_cache
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from modeshift.arrays import Floats
from modeshift.beam import Beam, Limits
from modeshift.physics import fracture
from modeshift.physics.compliance import CrackSpring, sizing_spring

Basis = Literal["configured", "toughness", "range", "default"]
"""What set a critical size. With `range`, the formulas end before the toughness is reached."""

EXPONENTS = np.array([2.0, 2.5, 3.0, 3.5, 4.0, 4.75])
"""Of Paris's law, by which a crack grows as a power of its stress intensity."""
USUAL = 2
"""The index of the exponent of structural steel."""

_SOLID_LOSS, _HOLLOW_LOSS = 0.5, 0.25
"""The share of the section's area that is cracked at the default critical size."""
_STEPS = np.geomspace(0.002, 1.0, 500)


class Course(Struct, frozen=True, eq=False):
    critical_mm: float
    basis: Basis
    spring: CrackSpring
    sizes_mm: Floats
    slownesses: Floats
    """(EXPONENTS, sizes) the loading that one mm of growth takes, in units of no meaning."""
    lives: Floats
    """Their sums from each size to the last, which steady loading uses up at a steady pace."""

    def slowness(self, sizes_mm: ArrayLike) -> Floats:
        """(EXPONENTS, sizes)"""
        return self._at(sizes_mm, self.slownesses)

    def life(self, sizes_mm: ArrayLike) -> Floats:
        """(EXPONENTS, sizes)"""
        return self._at(sizes_mm, self.lives)

    def scale_to(self, other: "Course", size_mm: float) -> float:
        """How many times as large a crack must be at the `other` place, to be as soft as here."""
        if other is self or size_mm <= 0:
            return 1.0
        return float(other.spring.size_mm(self.spring.compliance(size_mm))) / size_mm

    def _at(self, sizes_mm: ArrayLike, table: Floats) -> Floats:
        return np.array([np.interp(np.asarray(sizes_mm), self.sizes_mm, row) for row in table])


@lru_cache(maxsize=32)
def course_at(beam: Beam, position_mm: float) -> Course:
    return _course(sizing_spring(beam.member, position_mm / beam.member.length_mm), beam.limits)


@lru_cache(maxsize=16)
def _course(spring: CrackSpring, limits: Limits) -> Course:
    sizes_mm = spring.sizes_mm[-1] * _STEPS
    intensities = fracture.stress_intensity(spring.section, sizes_mm, 1.0)
    slownesses = (intensities / intensities.mean()) ** -EXPONENTS[:, None]
    steps = (slownesses[:, 1:] + slownesses[:, :-1]) / 2 * np.diff(sizes_mm)
    lives = np.c_[steps[:, ::-1].cumsum(axis=1)[:, ::-1], np.zeros(len(EXPONENTS))]
    critical_mm, basis = _critical(spring, limits)
    critical_mm = round(min(critical_mm, sizes_mm.item(-1)), 2)
    return Course(critical_mm, basis, spring, sizes_mm, slownesses, lives)


def _critical(spring: CrackSpring, limits: Limits) -> tuple[float, Basis]:
    section = spring.section
    if configured_mm := limits.critical_arc_mm if spring.is_arc else limits.critical_depth_mm:
        return configured_mm, "configured"
    if np.isnan(spring.lost_areas[-1]):  # A learned structure whose thickness is not given.
        return spring.sizes_mm.item(-1), "default"
    if limits.stress_mpa and limits.toughness_mpa_sqrt_m and fracture.has_formula(section):
        size_mm = fracture.fracture_size_mm(section, limits.stress_mpa, limits.toughness_mpa_sqrt_m)
        if size_mm is None:
            return fracture.largest_size_mm(section), "range"
        return size_mm, "toughness"
    loss = _HOLLOW_LOSS if section.wall else _SOLID_LOSS
    return float(np.interp(loss, spring.lost_areas, spring.sizes_mm)), "default"
