"""An open edge crack as a spring: depth, compliance and severity.

Compliance is the extra rotation per unit moment, over L/EI. Severity is the gamma of Onchis,
Gillich, Hogea and Tufisi (2023): the fraction by which that spring, put at the root of a
cantilever, lowers the frequency that its sag under its own weight implies.
"""

from functools import lru_cache

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from modeshift.arrays import Floats
from modeshift.physics.member import Member

DEEPEST = 0.9
"""Largest depth, over the section's height, that the model considers."""

_DEPTHS = np.linspace(0.0, DEEPEST, 361)
_ROUND_STRIPS = 40


def severity_of(compliance: ArrayLike) -> Floats:
    return 1 - (1 + 4 * np.asarray(compliance)) ** -0.5


def compliance_of(severity: ArrayLike) -> Floats:
    return ((1 - np.asarray(severity)) ** -2.0 - 1) / 4


def bending_factor(depth_ratio: ArrayLike) -> Floats:
    """Tada's K / (stress * sqrt(pi * depth)) for an edge crack in pure bending."""
    angle = np.pi / 2 * np.asarray(depth_ratio)
    return _tada_prefix(angle) * (0.923 + 0.199 * (1 - np.sin(angle)) ** 4)


def tension_factor(depth_ratio: ArrayLike) -> Floats:
    """The same in uniform tension."""
    ratio = np.asarray(depth_ratio)
    angle = np.pi / 2 * ratio
    return _tada_prefix(angle) * (0.752 + 2.02 * ratio + 0.37 * (1 - np.sin(angle)) ** 3)


def _tada_prefix(angle: Floats) -> Floats:
    return np.sqrt(np.sinc(angle / np.pi) / np.cos(angle)) / np.cos(angle)


class CrackSpring(Struct, frozen=True, eq=False):
    """The spring of one beam's section. Depths are ratios of the section's height."""

    roots: Floats
    """(3, depths) square roots of the bending, coupling and axial compliance: near linear."""
    known_to: float
    """Largest depth that a published formula covers; zero for a tube."""

    @property
    def softest(self) -> float:
        return float(self.roots[0, -1] ** 2)

    def compliance(self, depth: ArrayLike) -> Floats:
        return np.interp(np.asarray(depth), _DEPTHS, self.roots[0]) ** 2

    def depth(self, compliance: ArrayLike) -> Floats:
        return np.interp(np.sqrt(compliance), self.roots[0], _DEPTHS)

    def matrix(self, compliance: Floats) -> Floats:
        """(..., 2, 2) rotation and stretch per moment and tension, for this bending compliance."""
        root = np.sqrt(compliance)
        matrix = np.empty((*compliance.shape, 2, 2))
        matrix[..., 0, 0] = compliance
        matrix[..., 0, 1] = matrix[..., 1, 0] = np.interp(root, self.roots[0], self.roots[1]) ** 2
        matrix[..., 1, 1] = np.interp(root, self.roots[0], self.roots[2]) ** 2
        return matrix


@lru_cache(maxsize=32)
def crack_spring(beam: Member) -> CrackSpring:
    """Integrate the energy release rate in plane strain over the crack's face.

    A rod is cut into strips, each an edge-cracked plate (Dimarogonas and Papadopoulos), which
    holds up to its radius. A tube borrows the rod's coupling to tension but has no depth.
    """
    if beam.width_mm:
        heights, width_over_inertia, known_to = np.ones(1), 12.0, DEEPEST
    else:
        heights = np.sqrt(1 - ((np.arange(_ROUND_STRIPS) + 0.5) / _ROUND_STRIPS) ** 2)
        width_over_inertia = 64 / np.pi / _ROUND_STRIPS
        known_to = 0.0 if beam.wall_mm else 0.5

    middles = (_DEPTHS[1:] + _DEPTHS[:-1]) / 2
    aspect = beam.height_mm / beam.length_mm
    bending = aspect / 2 * bending_factor(middles)
    tension = beam.slenderness**2 * tension_factor(middles)
    strip_depths = (_DEPTHS[:, None] - (1 - heights) / 2) / heights
    scale = 2 * np.pi * (1 - beam.properties.poisson**2) / aspect * width_over_inertia

    def integral(release: Floats, power: int) -> Floats:
        plate = np.r_[0.0, np.cumsum(middles * release) * _DEPTHS[1]]
        return scale * np.interp(strip_depths, _DEPTHS, plate) @ heights**power

    compliances = [integral(bending**2, 4), integral(bending * tension, 3), integral(tension**2, 2)]
    return CrackSpring(np.sqrt(compliances), known_to)
