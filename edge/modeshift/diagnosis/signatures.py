"""The drop of each mode under each cause that has no place along the member."""

from functools import lru_cache

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from modeshift.arrays import MODES, Floats
from modeshift.physics.grid import along, cells_of, on_nodes
from modeshift.physics.learned import Learned, Runs
from modeshift.physics.member import Member
from modeshift.physics.modes import Modes
from modeshift.physics.mounting import FittedMounting

STATIONS = np.linspace(0.0, 0.95, 20)
"""The places at which the smallest visible crack is worked out."""

_SOFTENING = 0.005  # The further give by which the pattern of a softer clamp is found.


class Signatures(Struct, frozen=True, eq=False):
    """The last axis of each array runs over the modes of all planes."""

    coatings: Floats
    """(2, modes) ice or water of one weight per length, and of one thickness. Each has mean 1."""
    clamps: Floats
    """(clamps, modes) a unit more give."""
    clamp_bend: Floats
    """How the pattern of all clamps together, scaled to a mean of 1, changes per unit drop."""
    tension: Floats
    """(3, modes) a loss of tension, by powers of the drop in mode 1. Zero if it can hold none."""
    restraint_per_k: float
    """The drop in mode 1 that a kelvin would cause if both ends were rigidly held."""
    sensor: Floats
    """The sensor moved by a fiftieth of the length. Zero if its mass is not known."""
    cracks: Floats
    """(stations, modes) a shallow crack of unit compliance, if it faced each plane in turn."""


@lru_cache(maxsize=64)
def signatures_of(member: Member, mountings: tuple[FittedMounting, ...]) -> Signatures:
    if isinstance(member, Learned):
        return _of_runs(member.runs)
    planes = [_of_plane(member, plane, fitted) for plane, fitted in enumerate(mountings)]
    coatings, clamps, softer, tension, sensor, cracks = (
        np.concatenate(parts, axis=-1) for parts in zip(*planes, strict=True)
    )
    bend = np.zeros(len(sensor))
    if member.clamps:
        bend = (softer / softer.mean() - clamps.sum(0) / clamps.sum(0).mean()) / softer.mean()
    restraint_per_k = 0.0
    if tension.any():
        per_tension = tension[0, 0]
        tension = tension / per_tension ** np.arange(1, 4)[:, None]
        expansion = member.properties.expansion_per_k * (len(member.held_at) > 1)
        restraint_per_k = -per_tension * expansion / cells_of(member).axial_compliance.mean()
    coatings /= coatings.mean(axis=1, keepdims=True)
    return Signatures(coatings, clamps, bend, tension, restraint_per_k, sensor, cracks)


def _of_runs(runs: Runs) -> Signatures:
    """Runs show cracks alone. A coating is taken to lower all modes alike."""
    cracks, none = along(np.array(runs.terms)[:, 0], STATIONS), np.zeros(MODES)
    clamps, tension = np.zeros((0, MODES)), np.zeros((3, MODES))
    return Signatures(np.ones((2, MODES)), clamps, none, tension, 0.0, none, cracks)


def _of_plane(member: Member, plane: int, fitted: FittedMounting) -> list[Floats]:
    cells, mounting = cells_of(member), fitted.mounting
    modes = Modes(member, plane, mounting)

    def drops(**changes: object) -> Floats:
        changed = modes.remounted(replace(mounting, **changes))
        return (1 - changed.squares[:MODES] / modes.squares[:MODES]) / 2

    outlines = [np.ones_like(cells.perimeter), cells.perimeter / cells.perimeter.mean()]
    coatings = (
        np.array([on_nodes(outline) for outline in outlines]) @ modes.deflections[:, :MODES] ** 2
    )
    softer = drops(gives=tuple(give + _SOFTENING for give in mounting.gives))

    tension = np.zeros((3, MODES))
    if member.can_hold_tension:
        slope = modes.drops_per_tension()
        pulls = np.array([0.15, 0.3]) / abs(slope[0])
        bends = [drops(tension=mounting.tension + pull) - slope * pull for pull in pulls]
        tension = np.vstack([slope, np.linalg.solve(np.c_[pulls**2, pulls**3], bends)])

    sensor = np.zeros(MODES)
    if member.sensor_mass_g:
        position, mass = cells.point_masses[-1]
        sensor = modes.drops_per_move(position) * mass / 50

    local = along(cells.bending_compliance[plane], STATIONS)[:, None]
    cracks = local * along(modes.curvature_shares[:, :MODES], STATIONS) ** 2 / 2
    return [
        coatings,
        modes.drops_per_spring()[: len(member.clamps)],
        softer,
        tension,
        sensor,
        cracks,
    ]
