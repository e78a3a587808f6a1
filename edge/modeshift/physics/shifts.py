"""The frequencies of a cracked member, by the exact spring model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from modeshift.arrays import MODES, Floats
from modeshift.physics.compliance import crack_spring
from modeshift.physics.grid import along, cells_of
from modeshift.physics.member import Member
from modeshift.physics.modes import Modes, Mounting, Response, axial_response
from modeshift.physics.section import MAIN, SIDE


class Cut(NamedTuple):
    """A crack of known place and size: its depth, or in a tube its arc."""

    position_mm: float
    size_mm: float
    angle_deg: float = 0.0
    """In a round member, of its centre from the main plane."""


def local_unit(member: Member, position: float) -> float:
    """The factor from a compliance in the section's own units to those of `grid`."""
    return member.section_at(0.0).inertia(MAIN) / member.section_at(position).inertia(MAIN)


def spring_matrix(member: Member, cut: Cut) -> Floats:
    """(3, 3) compliance of a crack to main moment, tension and side moment."""
    position = cut.position_mm / member.length_mm
    spring = crack_spring(member, position)
    bending = spring.compliance(cut.size_mm)
    coupling, axial, side = spring.companions(bending)
    own = np.array([[bending, coupling, 0], [coupling, axial, 0], [0, 0, side]], dtype=float)
    cos, sin = np.cos(np.radians(cut.angle_deg)), np.sin(np.radians(cut.angle_deg))
    turn = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
    return local_unit(member, position) * turn @ own @ turn.T


def swarf(member: Member, position: float, compliance: float) -> float:
    """The mass that a saw cut of this compliance takes away, in the units of `grid`."""
    spring = crack_spring(member, position)
    lost = np.interp(spring.size_mm(compliance), spring.sizes_mm, spring.lost_areas)
    return (
        float(lost * along(cells_of(member).mass, position))
        * member.cut_width_mm
        / member.length_mm
    )


def cracked_rfs(responses: Sequence[Response], positions: Floats, springs: Floats) -> list[Floats]:
    """Relative frequency shifts, as (cases, modes) for each family of modes.

    `positions` is (cases, cracks) and `springs` (cases, cracks, families, families). Each crack
    adds its opening to the modal flexibility matrix, so cracks interact, and the families couple.
    A mode is counted in the family that holds most of it.
    """
    (cases, cracks), families = positions.shape, len(responses)
    ends = np.cumsum([0, *(len(response.squares) for response in responses)])
    forces = np.zeros((cases, cracks, families, ends[-1]))
    restraint = np.zeros((cases, cracks, families, cracks, families))
    for k, response in enumerate(responses):
        shares = along(response.shares, positions)
        forces[:, :, k, ends[k] : ends[k + 1]] = shares / np.sqrt(response.squares)
        pairs = np.broadcast_arrays(positions[:, :, None], positions[:, None, :])
        restraint[:, :, k, :, k] = response.static_between(*pairs)
    joints = cracks * families
    resisted = (springs @ restraint.reshape(cases, cracks, families, joints)).reshape(
        cases, joints, -1
    )
    openings = np.linalg.solve(
        np.eye(joints) + resisted, (springs @ forces).reshape(cases, joints, -1)
    )
    intact = 1 / np.concatenate([response.squares for response in responses])
    flexibility = np.diag(intact) + forces.reshape(cases, joints, -1).swapaxes(1, 2) @ openings
    values, vectors = np.linalg.eigh(flexibility)

    shifts = []
    for start, end in pairwise(ends):
        outside = 1 - (vectors[:, start:end] ** 2).sum(axis=1)
        own = np.sort(outside.argsort()[:, : end - start])[:, ::-1]
        shifts.append(1 - np.sqrt(intact[start:end] / np.take_along_axis(values, own, axis=1)))
    return shifts


def cracked_frequencies_hz(member: Member, cuts: Sequence[Cut | tuple[float, float]]) -> Floats:
    """(MODES,) of the main plane, with the member held as drawn."""
    return both_planes_hz(member, cuts)[MAIN]


def both_planes_hz(
    member: Member,
    cuts: Sequence[Cut | tuple[float, float]] = (),
    mountings: Sequence[Mounting | None] = (None, None),
) -> Floats:
    """(2, MODES) frequencies of the main and the side plane."""
    planes = [Modes(member, plane, mountings[plane]) for plane in (MAIN, SIDE)]
    intact_hz = np.array([modes.frequencies_hz for modes in planes])
    if not cuts:
        return intact_hz
    main, side = (modes.response_to_crack() for modes in planes)
    positions = np.array([[cut[0] / member.length_mm for cut in cuts]])
    springs = np.array([[spring_matrix(member, Cut(*cut)) for cut in cuts]])
    shifts = cracked_rfs([main, axial_response(member), side], positions, springs)
    rfs = np.array([shifts[0][0, :MODES], shifts[2][0, :MODES]])
    for position, cut in zip(positions[0], cuts, strict=True):
        compliance = float(crack_spring(member, position).compliance(cut[1]))
        rfs -= swarf(member, position, compliance) * np.array(
            [m.drops_per_mass(position) for m in planes]
        )
    return intact_hz * (1 - rfs)
