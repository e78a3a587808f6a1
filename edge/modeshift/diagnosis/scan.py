"""Least squares for the size of one change at every place along the member, in closed form."""

import numpy as np
from msgspec import Struct

from modeshift.arrays import Floats, Indices
from modeshift.physics.grid import CELLS

AROUND = np.array([-1, 0, 1])

_PARABOLA = np.array([[0.0, 1.0, 0.0], [-0.5, 0.0, 0.5], [0.5, -1.0, 0.5]])
_POWERS = np.arange(3)
_AT_STEP = np.hstack([_PARABOLA, np.diag([1.0, 2.0], 1) @ _PARABOLA])
"""Turns the powers of a step into the weights of three nodes in the value, and in the slope."""


class Profile(Struct, frozen=True):
    """Arrays are (cases, nodes)."""

    misfits: Floats
    """Chi-square."""
    sizes: Floats
    stiffnesses: Floats
    """One over the variance of each size."""

    def bottoms(self) -> tuple[Floats, Floats]:
        """The depth of each basin, at its lowest node and infinite elsewhere, and its offset.

        A basin narrower than a cell hides its bottom between the nodes, so take a parabola's.
        """
        misfits = self.misfits
        padded = np.concatenate([misfits[:, 1:2], misfits, misfits[:, -2:-1]], axis=1)
        before, after = padded[:, :-2] - misfits, padded[:, 2:] - misfits
        slope = before - after
        offsets = slope / (2 * np.abs(before + after) + 1e-12)
        is_bottom = np.minimum(before, after) >= 0
        return np.where(is_bottom, misfits - offsets * slope / 4, np.inf), offsets


def profile_of(
    table: Floats, precisions: Floats, drops: Floats, least: Floats | float, most: Floats | float
) -> Profile:
    """`table` is (modes, nodes) or one for each case, and `precisions` (cases, modes, modes)."""
    weighted = precisions @ table
    stiffnesses = np.einsum("...mn,...mn->...n", weighted, table) + 1e-12
    pulls = drops @ weighted
    sizes = np.minimum(np.maximum(pulls / stiffnesses, least), most)
    unchanged = (precisions @ drops @ drops)[:, None]
    return Profile(unchanged + sizes * (sizes * stiffnesses - 2 * pulls), sizes, stiffnesses)


class Points(Struct, frozen=True):
    """The best change of each case. Arrays are (cases,), or (cases, modes)."""

    nodes: Floats
    """Fractional."""
    sizes: Floats
    misfits: Floats
    patterns: Floats
    slopes: Floats
    """Of the pattern, per node."""


def inner_nodes(nodes: Floats | Indices) -> Indices:
    """The nearest that have a neighbour on each side."""
    return np.minimum(np.maximum(nodes + 0.5, 1), CELLS - 1).astype(np.intp)


def polished(
    near: Floats,
    middles: Indices,
    offsets: Floats,
    precisions: Floats,
    drops: Floats,
    least: Floats | float,
    most: Floats | float,
) -> Points:
    """One Gauss-Newton step from `offsets`, along the parabola through (cases, modes, 3) `near`."""
    rows = near.swapaxes(1, 2)

    def at(steps: Floats) -> tuple[Floats, Floats, Floats]:
        """The pattern and its slope, and their weighted products with the drops and each other."""
        columns = (steps[:, None] ** _POWERS @ _AT_STEP).reshape(-1, 2, 3) @ rows
        weighted = columns @ precisions
        return columns, (weighted @ drops).T, (weighted @ columns.swapaxes(1, 2)).reshape(-1, 4).T

    _, pulls, products = at(offsets)
    (first, second), (a, b, _, c) = pulls, products
    steps = offsets + (a * second - b * first) / (c * first - b * second + 1e-30)
    steps = np.minimum(np.maximum(steps, -1.0), 1.0)
    columns, pulls, products = at(steps)
    pull, stiffness = pulls[0], products[0] + 1e-12
    sizes = np.minimum(np.maximum(pull / stiffness, least), most)
    misfits = precisions @ drops @ drops + sizes * (sizes * stiffness - 2 * pull)
    return Points(middles + steps, sizes, misfits, columns[:, 0], columns[:, 1])
