"""An open crack as a spring: its size, its compliance and its severity.

Compliance is the extra rotation per unit moment, over L/EI of the cracked section. Severity is the
gamma of Onchis, Gillich, Hogea and Tufisi (2023): the fraction by which that spring, put at the
root of a cantilever, lowers the frequency that its sag under its own weight implies.
"""

import math
from functools import lru_cache

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from modeshift.arrays import Floats
from modeshift.physics.learned import Learned
from modeshift.physics.member import Member
from modeshift.physics.section import MAIN, SIDE, Section

DEEPEST = 0.9
"""Largest depth, over the section's height, that the model considers."""
LONGEST_ARC = 0.55
"""Largest share of a tube's circumference that Zahoor's formulas cover."""

_STEPS = np.linspace(0.0, 1.0, 181)
_ROUND_STRIPS = 20
_LEAST_BULGING = 0.375**0.25
_RELIEVED = 0.45
"""A crack in a bar acts as its net section would over this many heights of the length."""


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


def tube_factors(
    arc_ratio: ArrayLike, section: Section, freedom: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """Zahoor's K / (stress * sqrt(pi * arc / 2)) through a tube's wall: bending, then tension.

    A wall with no `freedom` to bulge is taken to act as the thickest that the formulas cover.
    """
    ratio = np.asarray(arc_ratio)
    thinness = min(max((section.height - section.wall) / 2 / section.wall, 5.0), 30.0)
    bulging = max(0.125 * thinness - 0.25, 0.4 * thinness - 3.0) ** 0.25
    bulging = _LEAST_BULGING + (bulging - _LEAST_BULGING) * freedom
    return (
        1 + bulging * (4.5967 * ratio**1.5 + 2.6422 * ratio**4.24),
        1 + bulging * (5.3303 * ratio**1.5 + 18.773 * ratio**4.24),
    )


class CrackSpring(Struct, frozen=True, eq=False):
    """The spring in one section. A crack's size is its depth, or in a tube its arc."""

    section: Section
    sizes_mm: Floats
    roots: Floats
    """(4, sizes) square roots, which are near linear, of the compliances: in bending, between
    bending and tension, in tension, and in bending at right angles to the crack."""
    lost_areas: Floats
    """(sizes,) over the section's."""
    known_to_mm: float
    """Largest size that a published formula covers; zero for a box or an I."""

    @property
    def full_size_mm(self) -> float:
        """The height, or a tube's mean circumference."""
        section = self.section
        return np.pi * (section.height - section.wall) if self.is_arc else section.height

    @property
    def is_arc(self) -> bool:
        return self.section.shape == "tube"

    @property
    def softest(self) -> float:
        return float(self.roots[0, -1] ** 2)

    def compliance(self, size_mm: ArrayLike) -> Floats:
        return np.interp(np.asarray(size_mm), self.sizes_mm, self.roots[0]) ** 2

    def size_mm(self, compliance: ArrayLike) -> Floats:
        return np.interp(np.sqrt(compliance), self.roots[0], self.sizes_mm)

    def companions(self, compliance: ArrayLike) -> list[Floats]:
        """The other three compliances of the crack that has this one in bending."""
        root = np.sqrt(compliance)
        return [np.interp(root, self.roots[0], other) ** 2 for other in self.roots[1:]]


def crack_spring(member: Member, position: float) -> CrackSpring:
    """`position` is over the length."""
    if isinstance(member, Learned):
        return _learned_spring(member)
    section = member.section_at(position, steps=100)  # so that nearby places share one spring
    clearance_mm = math.inf
    for clamp in member.clamps if section.shape == "tube" else ():
        if (away_mm := abs(position - clamp) * member.length_mm) < 3 * section.height:
            clearance_mm = round(away_mm / 5) * 5.0
    poisson = member.properties.poisson
    return _spring(section, member.length_mm, poisson, member.cut_width_mm, clearance_mm)


def sizing_spring(member: Member, position: float) -> CrackSpring:
    """The spring by which a crack that was found at `position` is sized.

    A base stiffens the wall beside it, and by a fifth more within millimetres, which no fit can
    resolve. So a crack there is sized as one at the weld, where it is longest.
    """
    return crack_spring(member, 0.0 if diameters_from_base(member, position) < 0.5 else position)


def diameters_from_base(member: Member, position: float) -> float:
    """Infinite unless the member is a tube that is clamped at its root."""
    root = member.section_at(0.0)
    has_base = root.shape == "tube" and 0 in member.clamps
    return position * member.length_mm / root.height if has_base else math.inf


@lru_cache(maxsize=64)
def _learned_spring(member: Learned) -> CrackSpring:
    """Each depth's size comes from the runs. The lost area is NaN unless the thickness is given.

    The section serves only to say how a crack speeds up. Unless the thickness is given, it is
    a bar that the deepest crack cuts half way.
    """
    depths_mm = np.array(member.runs.depths_mm)
    thickness_mm, deepest_mm = member.section_at(0.0).height, depths_mm.item(-1)
    height_mm = max(thickness_mm or 2 * deepest_mm, deepest_mm / DEEPEST)
    roots = np.sqrt(member.runs.sizes) * np.array([[1.0], [0.0], [0.0], [0.0]])
    lost_areas = np.minimum(depths_mm / (thickness_mm or np.nan), 1.0)
    return CrackSpring(Section("bar", height_mm, height_mm), depths_mm, roots, lost_areas, math.inf)


@lru_cache(maxsize=128)
def _spring(
    section: Section, length_mm: float, poisson: float, cut_mm: float, clearance_mm: float
) -> CrackSpring:
    """Each compliance is the energy release rate integrated over the crack's face."""
    inertia = section.inertia(MAIN)
    if section.shape == "tube":
        sizes_mm, compliances, net = _through_wall(section, clearance_mm)
        known_to_mm = sizes_mm[-1]
    else:
        sizes_mm = DEEPEST * section.height * _STEPS
        net = _net_of_depth(section, sizes_mm)
        if section.shape in ("bar", "rod"):
            compliances = (1 - poisson**2) * _by_strips(section, sizes_mm)
            known_to_mm = sizes_mm[-1] if section.shape == "bar" else section.height / 2
        else:
            compliances, known_to_mm = _RELIEVED * section.height * _softening(section, net), 0.0
    compliances = (compliances + cut_mm * _softening(section, net)) * inertia
    units = np.array([length_mm, length_mm**2, length_mm**3, length_mm])[:, None]
    roots = np.sqrt(np.maximum(compliances, 0.0) / units)
    return CrackSpring(section, sizes_mm, roots, 1 - net[0] / section.area, float(known_to_mm))


def _by_strips(section: Section, depths_mm: Floats) -> Floats:
    """(4, depths) compliances times E. Each strip of the section is an edge-cracked plate.

    For a rod this is the method of Dimarogonas and Papadopoulos, which holds up to its radius.
    """
    ratios = DEEPEST * _STEPS
    middles = (ratios[1:] + ratios[:-1]) / 2
    bending, tension = bending_factor(middles), tension_factor(middles)
    strips = _ROUND_STRIPS if section.is_round else 1
    offsets = (np.arange(strips) + 0.5) / strips * section.width / 2
    heights = np.sqrt(section.height**2 - 4 * offsets**2 * section.is_round)
    cracked = (depths_mm[:, None] - (section.height - heights) / 2) / heights

    def integral(factors: Floats, stresses: Floats | float) -> Floats:
        plate = np.r_[0.0, np.cumsum(middles * factors) * ratios[1]]
        weights = 2 * np.pi * section.width / strips * heights**2 * stresses
        return np.interp(cracked, ratios, plate) @ weights

    per_moment, per_force = heights / 2 / section.inertia(MAIN), 1 / section.area
    main = integral(bending**2, per_moment**2)
    if section.is_round:
        side = integral(tension**2, (offsets / section.inertia(SIDE)) ** 2)
    else:
        # Strips pulled opposite ways hold each other straight, which the plate formula ignores.
        # A third is exact for a shallow crack, and solids show it rising to 0.45.
        side = main * (1 + 0.7 * ratios) / 3 * section.inertia(MAIN) / section.inertia(SIDE)
    coupling = integral(bending * tension, per_moment * per_force)
    return np.array([main, coupling, integral(tension**2, per_force**2), side])


def _through_wall(section: Section, clearance_mm: float) -> tuple[Floats, Floats, Floats]:
    """Arcs, their (4, arcs) compliances times E, and the net section as in `_net_of_depth`."""
    radius, inertia = (section.height - section.wall) / 2, section.inertia(MAIN)
    halves = np.pi * LONGEST_ARC * _STEPS
    middles = (halves[1:] + halves[:-1]) / 2
    # A crack opens by unloading the wall for about its half length on either side. A clamp
    # within that distance takes away one side's share, and keeps the wall from bulging.
    freedom = -np.expm1(-clearance_mm / (radius * middles))
    bending, tension = tube_factors(middles / np.pi, section, freedom)
    bending, tension = bending * radius / inertia, tension / section.area
    # Bent at right angles, the stress runs linearly across the crack, from tension to compression.
    across = np.sin(middles) / 2 * radius / inertia
    release = np.array([bending**2, bending * tension, tension**2, across**2]) * middles
    release *= (1 + freedom) / 2
    compliances = 4 * np.pi * radius**2 * section.wall * halves[1] * release.cumsum(axis=1)

    left, swing = 1 - halves / np.pi, np.sin(2 * halves) / (2 * np.pi)
    area, shift = section.area * left, radius * np.sin(halves) / (np.pi * left)
    net = np.array(
        [area, shift, inertia * (left - swing) - area * shift**2, inertia * (left + swing)]
    )
    return 2 * radius * halves, np.c_[np.zeros(4), compliances], net


def _net_of_depth(section: Section, depths_mm: Floats) -> Floats:
    """(4, depths) what a cut leaves: area, the shift of its centroid, and the two inertias."""
    edges = np.linspace(0.0, section.height, 801)
    levels = section.height / 2 - (edges[1:] + edges[:-1]) / 2
    widths = np.full(len(levels), float(section.width))
    if section.is_round:
        widths = np.sqrt(section.height**2 - 4 * levels**2)
    cubes = widths**3
    if section.web:
        is_web = np.abs(levels) < section.height / 2 - section.wall
        widths[is_web] = section.web
        hollow = section.width**3 - (section.width - section.web) ** 3
        cubes[is_web] = section.web**3 if section.shape == "I" else hollow

    def beyond(density: Floats) -> Floats:
        return np.interp(depths_mm, edges, np.r_[density[::-1].cumsum()[::-1], 0.0]) * edges[1]

    area = beyond(widths)
    shift = -beyond(widths * levels) / area
    inertia, side = beyond(widths * levels**2) - area * shift**2, beyond(cubes)
    # The layers miss a thin wall's thickness a little, so scale them to the exact intact section.
    return np.array([
        area * section.area / area[0],
        shift,
        inertia * section.inertia(MAIN) / inertia[0],
        side * section.inertia(SIDE) / side[0],
    ])  # fmt: skip


def _softening(section: Section, net: Floats) -> Floats:
    """(4, sizes) compliances times E that each mm of length with the `net` section adds."""
    area, shift, inertia, side = net
    return np.array([
        1 / inertia - 1 / section.inertia(MAIN),
        shift / inertia,
        1 / area - 1 / section.area + shift**2 / inertia,
        1 / side - 1 / section.inertia(SIDE),
    ])  # fmt: skip
