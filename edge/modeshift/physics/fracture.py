"""The stress intensity at a crack in a bent member, and the size at which the crack runs.

A size is a depth, or in a tube an arc. The stress is the intact section's, at its surface, and the
crack lies on the side in tension.
"""

import numpy as np
from numpy.typing import ArrayLike

from modeshift.arrays import Floats
from modeshift.physics.compliance import DEEPEST, LONGEST_ARC, bending_factor, tube_factors
from modeshift.physics.section import Section

_TABLE_ROWS = 2001


def has_formula(section: Section) -> bool:
    """Whether `stress_intensity` holds. For a box or an I it gives only a rough trend."""
    return section.shape in ("bar", "rod", "tube") and section.height > 0


def largest_size_mm(section: Section) -> float:
    """Where the formulas end."""
    if section.shape == "tube":
        return LONGEST_ARC * _circumference_mm(section)
    return section.height * (0.5 if section.shape == "rod" else DEEPEST)


def stress_intensity(section: Section, size_mm: ArrayLike, stress_mpa: float) -> Floats:
    """K in MPa sqrt(m). A rod is taken as its middle strip, a bar as high as the rod is thick."""
    size = np.asarray(size_mm, dtype=float)
    if section.shape == "tube":
        factor, length_mm = tube_factors(size / _circumference_mm(section), section)[0], size / 2
    else:
        factor, length_mm = bending_factor(size / section.height), size
    return stress_mpa * factor * np.sqrt(np.pi * length_mm / 1000)


def fracture_size_mm(
    section: Section, stress_mpa: float, toughness_mpa_sqrt_m: float
) -> float | None:
    """Where K reaches the toughness; None if it does not within the formulas' range."""
    # K is nearly linear in the root of the size.
    roots = np.linspace(0, np.sqrt(largest_size_mm(section)), _TABLE_ROWS)
    table = stress_intensity(section, roots**2, stress_mpa)
    if table[-1] < toughness_mpa_sqrt_m:
        return None
    return float(np.interp(toughness_mpa_sqrt_m, table, roots) ** 2)


def _circumference_mm(section: Section) -> float:
    return np.pi * (section.height - section.wall)
