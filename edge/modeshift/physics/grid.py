"""A member cut into cells, in units that make its length and its root's properties 1.

The root's properties are its mass per length and its bending stiffness in the main plane.
"""

import math
from functools import lru_cache

import numpy as np
from msgspec import Struct

from modeshift.arrays import Floats
from modeshift.errors import ConfigError
from modeshift.physics.member import Member
from modeshift.physics.section import MAIN, SIDE

CELLS = 500
GRID = np.linspace(0.0, 1.0, CELLS + 1)
GRAVITY = 9.81


def along(table: Floats, positions: Floats | float) -> Floats:
    """Rows of a (nodes, ...) table at `positions` in [0, 1]: (*positions.shape, ...)."""
    scaled = np.asarray(positions) * (len(table) - 1)
    cell = np.minimum(scaled.astype(np.intp), len(table) - 2)
    fraction = (scaled - cell).reshape(scaled.shape + (1,) * (table.ndim - 1))
    left = table[cell]
    return left + fraction * (table[cell + 1] - left)


def on_nodes(per_length: Floats) -> Floats:
    """(nodes,) shares of a quantity given for each of the cells."""
    return np.convolve(per_length, [0.5, 0.5]) / CELLS


class Cells(Struct, frozen=True, eq=False):
    """Arrays are (CELLS,), or (2, CELLS) for the two planes."""

    mass: Floats
    rotary_inertia: Floats
    bending_compliance: Floats
    shear_compliance: Floats
    axial_compliance: Floats
    perimeter: Floats
    overhang: Floats
    """How much wider than high a bar is, as the difference of the squares; zero for others."""
    weight: Floats
    """The compression that an upright member's weight causes, its masses included."""
    point_masses: Floats
    """(masses, 2) position and mass."""
    unit_hz: float
    unit_g: float
    unit_n: float


def check_is_beam(member: Member) -> None:
    if member.model == "learned":
        raise ConfigError('this needs beam theory, which does not describe a model = "learned"')


@lru_cache(maxsize=8)
def cells_of(member: Member) -> Cells:
    check_is_beam(member)
    material, length_mm = member.properties, member.length_mm
    root = member.section_at(0.0)
    area, inertia = root.area, root.inertia(MAIN)
    shear_modulus = 1 / (2 + 2 * material.poisson)

    columns = np.zeros((11, CELLS))
    for start, end, sizes in member.stretches:
        # A cell that holds a step takes from each stretch the share that lies in it.
        edges = GRID.clip(start, end)
        shares = ((edges[1:] + edges[:-1]) / 2 - start) / (end - start)
        section = sizes.section(shares)
        overhang = (section.width**2 - section.height**2) * (section.shape == "bar")
        planes = (MAIN, SIDE)
        columns += np.diff(edges) * CELLS * np.array([
            section.area / area,
            *(section.inertia(plane) / area / length_mm**2 for plane in planes),
            *(inertia / section.inertia(plane) for plane in planes),
            *(inertia / section.shear_area(plane, material.poisson) for plane in planes),
            inertia / section.area,
            section.perimeter,
            overhang,
            -overhang,
        ])  # fmt: skip

    unit_g = material.density * area * length_mm * 1e-6
    unit_n = material.e_gpa * 1e3 * inertia / length_mm**2
    masses = np.array([(m.position_mm / length_mm, m.mass_g / unit_g) for m in member.attached])
    masses = masses.reshape(-1, 2)
    carried = columns[0, ::-1].cumsum()[::-1] / CELLS - columns[0] / CELLS / 2
    carried += (GRID[:-1, None] < masses[:, 0]) @ masses[:, 1]
    return Cells(
        mass=columns[0],
        rotary_inertia=columns[1:3],
        bending_compliance=columns[3:5],
        shear_compliance=columns[5:7] / shear_modulus / length_mm**2,
        axial_compliance=columns[7] / length_mm**2,
        perimeter=columns[8] / length_mm,
        overhang=np.maximum(columns[9:], 0.0) / length_mm**2,
        weight=carried * (member.upright * GRAVITY * unit_g * 1e-3 / unit_n),
        point_masses=masses,
        unit_hz=math.sqrt(unit_n / (unit_g * length_mm * 1e-6)) / (2 * math.pi),
        unit_g=unit_g,
        unit_n=unit_n,
    )
