"""Relative frequency shifts (RFS) of a cracked beam, by the exact rotational-spring model."""

from collections.abc import Sequence

import numpy as np

from modeshift.arrays import MODES, Floats
from modeshift.physics.compliance import crack_spring
from modeshift.physics.member import Member
from modeshift.physics.modes import AXIAL_MODES, BENDING_MODES, along, modal_basis

_EACH_MODE = np.eye(BENDING_MODES + AXIAL_MODES)


def exact_rfs(beam: Member, positions: Floats, compliances: Floats) -> Floats:
    """(cases, MODES) shifts for (cases, cracks) positions over length and bending compliances.

    A weak clamp is a crack at position 0. Each crack adds its rotation and its stretch to the
    modal flexibility matrix, so cracks interact, and bending couples to nearby axial modes.
    """
    basis = modal_basis(beam)
    cases, joints = len(positions), 2 * positions.shape[1]
    springs = crack_spring(beam).matrix(compliances)
    forces = along(basis.forces, positions)
    openings: np.ndarray = (springs @ forces).reshape(cases, joints, -1)
    if basis.self_stresses.size:
        # Redundant supports resist the opening, and so take back part of it.
        held = along(basis.self_stresses, positions)
        restraint = (springs @ held).reshape(cases, joints, -1) @ _columns(held)
        openings = np.linalg.solve(np.eye(joints) + restraint, openings)
    flexibility = _EACH_MODE * basis.flexibilities + _columns(forces) @ openings
    intact = basis.flexibilities[:MODES]
    return 1 - np.sqrt(intact / _bending_flexibilities(flexibility, intact[-1]))


def cracked_frequencies_hz(beam: Member, cracks: Sequence[tuple[float, float]]) -> Floats:
    """(MODES,) frequencies of `beam` with (position_mm, depth_mm) cracks."""
    intact_hz = modal_basis(beam).frequencies_hz
    if not cracks:
        return intact_hz
    positions_mm, depths_mm = np.transpose(cracks)
    compliances = crack_spring(beam).compliance(depths_mm / beam.height_mm)
    rfs = exact_rfs(beam, positions_mm[None] / beam.length_mm, compliances[None])
    return intact_hz * (1 - rfs[0])


def _bending_flexibilities(flexibility: Floats, least: float) -> Floats:
    """(cases, MODES) of the modes that a transverse sensor sees; none lies below `least`."""
    if 2 * max(flexibility[:, BENDING_MODES, BENDING_MODES].tolist()) < least:
        # The first axial mode lies well above them all, so the shapes need not be looked at.
        return np.asarray(np.linalg.eigvalsh(flexibility), np.float64)[:, : -MODES - 1 : -1]
    values, vectors = np.linalg.eigh(flexibility)
    axial_shares = (vectors[:, BENDING_MODES:] ** 2).sum(axis=1)
    bending = np.sort(axial_shares.argsort()[:, :BENDING_MODES])[:, : -MODES - 1 : -1]
    return values[np.arange(len(values))[:, None], bending]


def _columns(table: Floats) -> Floats:
    """(cases, cracks, 2, n) as (cases, n, 2 * cracks)."""
    return table.reshape(len(table), -1, table.shape[-1]).swapaxes(1, 2)
