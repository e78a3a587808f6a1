"""The modes of an intact member in one plane, by Ritz's method on a Timoshenko beam.

Each trial shape is the deflection under a smooth field of bending moment. Curvature is moment over
stiffness, so tapers and steps need no finer basis, and a mode's moment, which is what opens a
crack, comes out directly. Every support is a spring, so one solver serves all ways of holding.
Units are those of `grid`.
"""

from functools import cached_property, lru_cache

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from modeshift.arrays import MODES, Floats
from modeshift.errors import ConfigError
from modeshift.physics.grid import CELLS, GRID, along, cells_of, on_nodes
from modeshift.physics.member import Member
from modeshift.physics.section import MAIN

BENDING_MODES = 20
AXIAL_MODES = 6

_MOMENT_TERMS, _SHEAR_TERMS, _AXIAL_TERMS = 34, 14, 14
_LEAST_GIVE, _LEAST_SLIP = 1e-7, 1e-10  # Stiffer springs would cost precision and change nothing.
_COARSE = GRID[::10]


class Mounting(Struct, frozen=True):
    """What no drawing gives about one plane of a member."""

    gives: tuple[float, ...]
    """Rotation of each clamp per moment, over L/EI of the section that it holds."""
    slips: tuple[float, ...]
    """Deflection of each support per force."""
    tension: float
    masses: tuple[float, ...]
    """Each attached mass over its stated value."""
    scale: float = 1.0
    """Factor on every frequency, for errors in the modulus, the density and the thickness."""
    moves: tuple[float, ...] = ()
    """How far each attached mass lies beyond its stated place, if any does."""

    def with_masses(self, count: int) -> "Mounting":
        """For a member that has `count` more, listed first, which are as stated."""
        moves = self.moves and (0.0,) * count + self.moves
        return replace(self, masses=(1.0,) * count + self.masses, moves=moves)


def as_drawn(member: Member) -> Mounting:
    """Rigid supports, and the stated tension and masses."""
    return Mounting(
        gives=(0.0,) * len(member.clamps),
        slips=(0.0,) * len(member.held_at),
        tension=member.tension_n / cells_of(member).unit_n,
        masses=(1.0,) * len(member.attached),
        moves=(0.0,) * len(member.attached),
    )


class Response(Struct, frozen=True, eq=False):
    """How one family of modes answers a small change at each node: a crack, or a mass."""

    squares: Floats
    """(modes,) squared angular frequencies."""
    shares: Floats
    """(nodes, modes) a unit change lowers a squared frequency by the square of this fraction."""
    static: Floats
    """(coarse nodes, coarse nodes) the part of the answer that does not depend on frequency."""

    def static_between(self, first: Floats, second: Floats) -> Floats:
        """Of the same shape as the two arrays of positions."""
        nearness = np.maximum(1 - np.abs(second[..., None] - _COARSE) / _COARSE[1], 0.0)
        return (along(self.static, first) * nearness).sum(axis=-1)


class BucklingError(ConfigError):
    def __init__(self) -> None:
        super().__init__("the member would buckle: check `tension_n`, `upright` and the masses")


class _Trials:
    """Trial shapes of one plane as columns: two rigid ones, then others of unit strain energy."""

    def __init__(self, member: Member, plane: int) -> None:
        self.cells = cells = cells_of(member)
        self.bending = cells.bending_compliance[plane].copy()
        self.overhang = cells.overhang[plane]
        middles = (GRID[1:] + GRID[:-1]) / 2
        poisson = member.properties.poisson
        # A clamp keeps a wide strip from curling across its width, which stiffens it nearby.
        reach = np.sqrt(self.overhang * (1 - poisson) / 6) + 1e-9
        for clamp in member.clamps:
            self.bending *= 1 - poisson**2 * np.exp(-np.abs(middles - clamp) / reach)

        forces = [*cells.point_masses[:, 0], *(support.position for support in member.held_at)]
        steps = [start for start, _, _ in member.stretches[1:]]
        moments = np.c_[
            _chebyshev(GRID, _MOMENT_TERMS),
            np.maximum(np.subtract.outer(GRID, forces), 0.0),
            np.maximum(np.subtract.outer(GRID, steps), 0.0) ** 2,
            np.zeros((CELLS + 1, _SHEAR_TERMS)),
        ]
        shears = -np.diff(moments, axis=0) * CELLS
        # Rotary inertia and axial load make the shear differ from the moment's slope.
        shears[:, -_SHEAR_TERMS:] = _chebyshev(middles, _SHEAR_TERMS)
        in_cells = (moments[1:] + moments[:-1]) / 2
        curvatures = in_cells * self.bending[:, None]
        strains = shears * cells.shear_compliance[plane, :, None]
        rotations = _integral(curvatures)
        slopes = (rotations[1:] + rotations[:-1]) / 2 + strains
        unit = _unit_energy((in_cells.T @ curvatures + shears.T @ strains) / CELLS)

        def with_rigid(table: Floats, turned: float) -> Floats:
            return np.c_[np.zeros(len(table)), np.full(len(table), turned), table @ unit]

        self.moments = with_rigid(moments, 0.0)
        self.rotations = with_rigid(rotations, 1.0)
        self.slopes = with_rigid(slopes, 1.0)
        self.deflections = _integral(self.slopes)
        self.deflections[:, 0] = 1.0

        self.stiffness = np.diag(np.r_[0.0, 0.0, np.ones(unit.shape[1])])
        self.stiffness -= _gram(self.slopes, cells.weight / CELLS)
        self.stretching = self.slopes.T @ self.slopes / CELLS
        self.inertia = _gram(self.deflections, on_nodes(cells.mass))
        self.inertia += _gram(self.rotations, on_nodes(cells.rotary_inertia[plane]))
        self.clamps = np.array(member.clamps)
        self.supports = np.array([support.position for support in member.held_at])
        self.at_springs = np.r_[
            along(self.rotations, self.clamps), along(self.deflections, self.supports)
        ]
        self.clamp_units = along(cells.bending_compliance[plane], self.clamps)
        self.rigid_motions = member.rigid_motions
        self.poisson = poisson


_trials_of = lru_cache(maxsize=4)(_Trials)


class Modes:
    """Mass-normalised bending modes. Per-mode results are for the first MODES of them.

    A drop is half the relative fall of a squared frequency: for small changes, the RFS.
    """

    def __init__(self, member: Member, plane: int = MAIN, mounting: Mounting | None = None) -> None:
        self.mounting = mounting = mounting or as_drawn(member)
        self._member, self._plane = member, plane
        self._trials = trials = _trials_of(member, plane)
        gives = np.maximum(mounting.gives, _LEAST_GIVE) * trials.clamp_units
        self._springs = 1 / np.r_[gives, np.maximum(mounting.slips, _LEAST_SLIP)]
        self._stiffness = trials.stiffness + mounting.tension * trials.stretching
        self._stiffness += _gram(trials.at_springs, self._springs)
        places, masses = trials.cells.point_masses.T
        self.mass_places = np.maximum(places + (mounting.moves or 0.0), 0.0)
        attached = _gram(along(trials.deflections, self.mass_places), masses * mounting.masses)
        squares, shapes = _lowest(self._stiffness, trials.inertia + attached)
        elastic = slice(trials.rigid_motions, trials.rigid_motions + BENDING_MODES)
        self.squares, self._shapes = squares[elastic], shapes[:, elastic]
        self._rigid = shapes[:, : trials.rigid_motions]
        if self.squares[0] <= 0:
            raise BucklingError

    def remounted(self, mounting: Mounting) -> "Modes":
        return Modes(self._member, self._plane, mounting)

    @cached_property
    def frequencies_hz(self) -> Floats:
        unit_hz = self._trials.cells.unit_hz * self.mounting.scale
        return unit_hz * np.sqrt(self.squares[:MODES]) * (1 + self.plate_stiffening)

    @cached_property
    def plate_stiffening(self) -> Floats:
        """The rise of each frequency because short waves leave a wide strip no room to curl.

        It follows from Kirchhoff's plate with a parabolic shape across the width.
        """
        trials = self._trials
        if not trials.overhang.any():
            return np.zeros(MODES)
        moments = trials.moments @ self._shapes[:, :MODES]
        twist = (trials.overhang * trials.bending) @ (np.diff(moments, axis=0) * CELLS) ** 2
        ratio = (1 - trials.poisson) / 6 * twist / (trials.bending @ moments[1:] ** 2)
        gain = trials.poisson**2 / (1 - trials.poisson**2) * ratio / (1 + ratio)
        return np.sqrt(1 + gain * self.bending_share) - 1

    @property
    def stoutness(self) -> Floats:
        """(Wavenumber times radius of gyration) squared. Shear lowers a mode by twice this."""
        cells = self._trials.cells
        gyration = (cells.rotary_inertia[self._plane] / cells.mass).mean()
        return gyration * np.sqrt(self.squares[:MODES] * (self._trials.bending * cells.mass).mean())

    @cached_property
    def bending_share(self) -> Floats:
        """Of each mode's energy; the rest is in shear, in the supports and in the tension."""
        moments = self._trials.moments @ self._shapes[:, :MODES]
        return on_nodes(self._trials.bending) @ moments**2 / self.squares[:MODES]

    @cached_property
    def deflections(self) -> Floats:
        """(nodes, BENDING_MODES)"""
        return self._trials.deflections @ self._shapes

    @cached_property
    def curvature_shares(self) -> Floats:
        """(nodes, BENDING_MODES) moment over angular frequency."""
        return self._trials.moments @ self._shapes / np.sqrt(self.squares)

    def drops_per_spring(self) -> Floats:
        """(clamps + supports, MODES) for a unit more of each give, then of each slip."""
        trials = self._trials
        reactions = self._springs[:, None] * (trials.at_springs @ self._shapes[:, :MODES])
        units = np.r_[trials.clamp_units, np.ones(len(trials.supports))]
        return units[:, None] * reactions**2 / (2 * self.squares[:MODES])

    def drops_per_tension(self) -> Floats:
        shapes = self._shapes[:, :MODES]
        return -(shapes * (self._trials.stretching @ shapes)).sum(0) / (2 * self.squares[:MODES])

    def drops_per_mass(self, positions: Floats) -> Floats:
        """(positions, MODES)"""
        return along(self.deflections[:, :MODES], positions) ** 2 / 2

    def drops_per_move(self, positions: Floats) -> Floats:
        """(positions, MODES) as a unit mass moves along the member."""
        slopes = along(self._trials.slopes, positions) @ self._shapes[:, :MODES]
        return along(self.deflections[:, :MODES], positions) * slopes

    def response_to_mass(self) -> Response:
        rigid = along(self._trials.deflections, _COARSE) @ self._rigid
        return Response(self.squares, self.deflections, rigid @ rigid.T)

    def response_to_crack(self) -> Response:
        """Its static part is the moment with which the supports and the tension resist a kink."""
        trials = self._trials
        kinked = GRID[:-1, None] >= _COARSE - 1e-9
        tension = (self.mounting.tension - trials.cells.weight) / CELLS
        at_springs = np.r_[
            np.outer(trials.clamps, np.ones(len(_COARSE))),
            np.maximum(np.subtract.outer(trials.supports, _COARSE), 0.0),
        ]
        loads = trials.at_springs.T * self._springs @ at_springs
        loads += trials.slopes.T * tension @ kinked
        held = self._stiffness + 1e-4 * trials.inertia * bool(trials.rigid_motions)
        unrelaxed = _gram(at_springs, self._springs) + kinked.T * tension @ kinked
        static = unrelaxed - loads.T @ np.linalg.solve(held, loads)
        return Response(self.squares, self.curvature_shares, static)


@lru_cache(maxsize=8)
def axial_response(member: Member, is_held: bool = False) -> Response:
    """To a stretch at each node.

    The first support holds the member along its axis. So does the last if it is a clamp, carries a
    stated tension or `is_held`; a plain pin usually slides.
    """
    cells = cells_of(member)
    forces = _chebyshev((GRID[1:] + GRID[:-1]) / 2, _AXIAL_TERMS)
    forces = forces @ _unit_energy(_gram(forces, cells.axial_compliance / CELLS))
    motions = np.c_[np.ones(CELLS + 1), _integral(forces * cells.axial_compliance[:, None])]
    last = [each for each in member.held_at[-1:] if each.is_clamp or member.tension_n or is_held]
    ends = np.array(sorted({support.position for support in member.held_at[:1] + last}))
    held = along(motions, ends)
    stiffness = np.diag(np.r_[0.0, np.ones(forces.shape[1])])
    stiffness += held.T @ held * (1e6 / cells.axial_compliance.mean())
    inertia = _gram(motions, on_nodes(cells.mass))
    inertia += _gram(along(motions, cells.point_masses[:, 0]), cells.point_masses[:, 1])
    squares, shapes = _lowest(stiffness, inertia)
    elastic = slice(int(not len(ends)), int(not len(ends)) + AXIAL_MODES)
    shares = along(forces, GRID) @ shapes[1:, elastic] / np.sqrt(squares[elastic])
    static = np.zeros((len(_COARSE),) * 2)
    if len(ends) == 2:
        is_between = (ends[0] <= _COARSE) & (ends[1] >= _COARSE)
        static += np.outer(is_between, is_between) / cells.axial_compliance.mean() / np.ptp(ends)
    return Response(squares[elastic], shares, static)


def _lowest(stiffness: Floats, inertia: Floats) -> tuple[Floats, Floats]:
    """Squared frequencies, rising, and mass-normalised shapes as columns.

    Solved for the flexibility, in which the low modes are the accurate ones. One times the
    inertia is added to the stiffness and taken off again, so that a free member has one too.
    """
    try:
        whiten = np.linalg.inv(np.linalg.cholesky(stiffness + inertia))
    except np.linalg.LinAlgError:
        raise BucklingError from None
    flexibilities, shapes = np.linalg.eigh(whiten @ inertia @ whiten.T)
    flexibilities = np.maximum(flexibilities[::-1], 1e-30)
    return 1 / flexibilities - 1, whiten.T @ shapes[:, ::-1] / np.sqrt(flexibilities)


def _unit_energy(energies: Floats) -> Floats:
    """Columns that mix the trials into independent ones of unit energy, leaving out repeats."""
    scales = 1 / np.sqrt(np.diag(energies) + 1e-30)
    values, vectors = np.linalg.eigh(energies * np.outer(scales, scales))
    kept = values > 1e-10
    return scales[:, None] * vectors[:, kept] / np.sqrt(values[kept])


def _chebyshev(positions: Floats, terms: int) -> Floats:
    return np.cos(np.outer(np.arccos(2 * positions - 1), np.arange(terms)))


def _integral(in_cells: Floats) -> Floats:
    """From the root to each node."""
    return np.r_[np.zeros((1, in_cells.shape[1])), in_cells.cumsum(axis=0) / CELLS]


def _gram(columns: Floats, weights: Floats) -> Floats:
    return columns.T * weights @ columns
