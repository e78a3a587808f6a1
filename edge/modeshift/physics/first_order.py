"""Equations 1 to 3 of Onchis, Gillich, Hogea and Tufisi (2023): shifts to first order."""

import numpy as np
from numpy.typing import ArrayLike

from modeshift.arrays import MODES, Floats
from modeshift.physics.grid import along
from modeshift.physics.member import Member
from modeshift.physics.modes import Modes


def curvature_squared(member: Member, positions: ArrayLike) -> Floats:
    """(..., MODES) squared modal curvature, scaled to be 1 at the root of a slender cantilever."""
    shares = Modes(member).curvature_shares[:, :MODES]
    return along(shares, np.asarray(positions, dtype=float)) ** 2 / 4


def first_order_rfs(
    member: Member, positions: ArrayLike, severities: ArrayLike, root_severities: ArrayLike = 0.0
) -> Floats:
    """(..., MODES) shifts by equation 3, which is equation 2 when the clamp is perfect.

    Equation 1 is the intact frequency times one minus this.
    """
    crack = np.asarray(severities)[..., None] * curvature_squared(member, positions)
    return np.asarray(root_severities)[..., None] + crack
