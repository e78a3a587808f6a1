"""The modes of an intact Timoshenko beam, and the internal forces that each one carries.

Everything is dimensionless: length, bending stiffness and mass per length are all 1. The modes
come from a Ritz solution on the flexibility: trial inertia loads are integrated to shear, moment
and tension by statics, so moments stay exact beside a point mass and for any supports.
"""

import math
from functools import lru_cache

import numpy as np
from msgspec import Struct

from modeshift.arrays import MODES, Floats
from modeshift.physics.member import Member

CELLS = 500
GRID = np.linspace(0.0, 1.0, CELLS + 1)
BENDING_MODES = 24
AXIAL_MODES = 6

_WEIGHTS = np.r_[0.5, np.ones(CELLS - 1), 0.5] / CELLS
_DEFLECTION_TERMS, _ROTATION_TERMS, _AXIAL_TERMS = 28, 16, 12


class ModalBasis(Struct, frozen=True, eq=False):
    """Mass-normalised modes: BENDING_MODES bending, then AXIAL_MODES axial."""

    frequencies_hz: Floats
    """(MODES,)"""
    deflections: Floats
    """(grid, MODES) shapes of the bending modes."""
    flexibilities: Floats
    """(modes,) one over the squared angular frequency."""
    axial_ratios: Floats
    """(AXIAL_MODES, MODES) flexibility of each axial mode over that of each bending mode."""
    forces: Floats
    """(grid, 2, modes) bending moment and tension under each mode's unit inertia load."""
    self_stresses: Floats
    """(grid, 2, redundants) the same for the unit-energy states that the supports alone hold."""
    is_symmetric: bool


def along(table: Floats, positions: Floats) -> Floats:
    """Rows of a (grid, ...) table at `positions` in [0, 1]: (*positions.shape, ...)."""
    scaled = positions * CELLS
    cell = np.minimum(scaled.astype(np.intp), CELLS - 1)
    fraction = (scaled - cell).reshape(positions.shape + (1,) * (table.ndim - 1))
    left = table[cell]
    return left + fraction * (table[cell + 1] - left)


@lru_cache(maxsize=32)
def modal_basis(beam: Member) -> ModalBasis:
    mass = _WEIGHTS.copy()
    for position, ratio in beam.point_masses:
        mass += ratio * np.maximum(1 - CELLS * np.abs(GRID - position), 0)
    chebyshev = np.cos(np.arccos(2 * GRID - 1)[:, None] * np.arange(_DEFLECTION_TERMS))
    bending, moments, held_moments, deflections = _bending(beam, mass, chebyshev)
    axial, tensions, held_tensions = _axial(beam, mass, chebyshev[:, :_AXIAL_TERMS])

    material = beam.properties
    wave_speed = math.sqrt(material.e_gpa * 1e9 / material.density)
    scale_hz = wave_speed * beam.slenderness / (beam.length_mm * 1e-3) / (2 * math.pi)
    return ModalBasis(
        frequencies_hz=scale_hz / np.sqrt(bending[:MODES]),
        deflections=deflections[:, :MODES],
        flexibilities=np.r_[bending, axial],
        axial_ratios=axial[:, None] / bending[:MODES],
        forces=_side_by_side(moments, tensions),
        self_stresses=_side_by_side(held_moments, held_tensions),
        is_symmetric=beam.supports != "clamped-free" and bool(np.allclose(mass, mass[::-1])),
    )


def _bending(
    beam: Member, mass: Floats, chebyshev: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Flexibilities, moments, self-stress moments and deflections of the bending modes."""
    nodes = len(GRID)
    # A trial motion is the deflection of every node, then the rotation of every node.
    inertia = np.r_[mass, beam.slenderness**2 * _WEIGHTS]
    trials = _side_by_side(chebyshev, chebyshev[:, :_ROTATION_TERMS])
    trials = trials.swapaxes(0, 1).reshape(2 * nodes, -1)
    if beam.supports == "free-free":
        rigid = np.c_[np.r_[np.ones(nodes), np.zeros(nodes)], np.r_[GRID, np.ones(nodes)]]
        trials = _without(trials[:, 2:], _orthonormal(rigid, inertia), inertia)

    loads = inertia[:, None] * trials
    shear = _sum_to_tip(loads[1:nodes])
    couples = (trials[nodes:-1] + trials[nodes + 1 :]) * beam.slenderness**2 / 2
    moment = np.r_[_sum_to_tip(shear + couples) / CELLS, np.zeros_like(shear[:1])]

    # A state of stress is the moment at every node, then the shear in every cell.
    stresses = np.r_[moment, shear]
    shear_compliance = 2 * (1 + beam.properties.poisson) / beam.shear_coefficient
    compliance = np.r_[_WEIGHTS, np.full(CELLS, shear_compliance * beam.slenderness**2 / CELLS)]
    tip_force = np.r_[1 - GRID, np.ones(CELLS)]
    held = np.empty((len(compliance), 0))
    if beam.supports == "pinned-pinned":
        stresses = stresses - np.outer(tip_force, moment[0])
    elif beam.supports == "clamped-clamped":
        tip_couple = np.r_[np.ones(nodes), np.zeros(CELLS)]
        held = _orthonormal(np.c_[tip_force, tip_couple], compliance)
        stresses = _without(stresses, held, compliance)

    flexibilities, shapes = _ritz(trials, inertia, stresses, compliance, BENDING_MODES)
    return flexibilities, stresses[:nodes] @ shapes, held[:nodes], trials[:nodes] @ shapes


def _axial(beam: Member, mass: Floats, trials: Floats) -> tuple[Floats, Floats, Floats]:
    """Flexibilities, tensions and self-stress of the axial modes."""
    uniform = np.ones((len(GRID), 1))
    if beam.supports == "free-free":
        trials = _without(trials[:, 1:], _orthonormal(uniform, mass), mass)
    loads = mass[:, None] * trials
    tension = _sum_to_tip(loads) - loads / 2
    compliance = beam.slenderness**2 * _WEIGHTS
    held = np.empty((len(GRID), 0))
    if not beam.supports.endswith("free"):
        held = _orthonormal(uniform, compliance)
        tension = _without(tension, held, compliance)
    flexibilities, shapes = _ritz(trials, mass, tension, compliance, AXIAL_MODES)
    return flexibilities, tension @ shapes, held


def _ritz(
    trials: Floats, inertia: Floats, stresses: Floats, compliance: Floats, count: int
) -> tuple[Floats, Floats]:
    """The `count` largest flexibilities, and their shapes as (trials, count) coefficients."""
    whiten = _whitener(trials, inertia)
    flexibility = whiten.T @ (stresses.T * compliance @ stresses) @ whiten
    values, vectors = np.linalg.eigh(flexibility)
    return values[::-1][:count], whiten @ vectors[:, ::-1][:, :count]


def _whitener(columns: Floats, weights: Floats) -> Floats:
    return np.linalg.inv(np.linalg.cholesky(columns.T * weights @ columns)).T


def _orthonormal(columns: Floats, weights: Floats) -> Floats:
    return columns @ _whitener(columns, weights)


def _without(columns: Floats, orthonormal: Floats, weights: Floats) -> Floats:
    return columns - orthonormal @ (orthonormal.T * weights @ columns)


def _sum_to_tip(loads: Floats) -> Floats:
    return loads[::-1].cumsum(axis=0)[::-1]


def _side_by_side(first: Floats, second: Floats) -> Floats:
    """Two (grid, n) tables as the diagonal blocks of one (grid, 2, n1 + n2) table."""
    split = first.shape[1]
    table = np.zeros((len(first), 2, split + second.shape[1]))
    table[:, 0, :split] = first
    table[:, 1, split:] = second
    return table
