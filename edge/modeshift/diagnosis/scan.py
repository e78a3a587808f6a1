"""Least squares for the size of one change at every place along the member, in closed form."""

import numpy as np
from msgspec import Struct

from modeshift.arrays import Flags, Floats, Indices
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
    is_limited: Flags
    """Where the size is the least or the most that is allowed."""

    def bottoms(self) -> tuple[Floats, Floats]:
        """The depth of each basin, at its lowest node and infinite elsewhere, and its offset.

        A basin narrower than a cell hides its bottom between the nodes, so take a parabola's.
        Beside a limited size, as at a support, the misfit has a cliff and is no parabola.
        """
        misfits = self.misfits
        padded = np.concatenate([misfits[:, 1:2], misfits, misfits[:, -2:-1]], axis=1)
        before, after = padded[:, :-2] - misfits, padded[:, 2:] - misfits
        slope = before - after
        offsets = slope / (2 * np.abs(before + after) + 1e-12)
        offsets[self.is_limited] = 0.0
        offsets[:, 1:][self.is_limited[:, :-1]] = offsets[:, :-1][self.is_limited[:, 1:]] = 0.0
        is_bottom = np.minimum(before, after) >= 0
        return np.where(is_bottom, misfits - offsets * slope / 4, np.inf), offsets


def profile_of(
    table: Floats, precisions: Floats, drops: Floats, least: Floats | float, most: Floats | float
) -> Profile:
    """`table` is (modes, nodes) or one for each case, and `precisions` (cases, modes, modes)."""
    weighted = precisions @ table
    stiffnesses = np.einsum("...mn,...mn->...n", weighted, table) + 1e-12
    pulls = drops @ weighted
    wanted = pulls / stiffnesses
    sizes = np.minimum(np.maximum(wanted, least), most)
    misfits = (precisions @ drops @ drops)[:, None] + sizes * (sizes * stiffnesses - 2 * pulls)
    return Profile(misfits, sizes, stiffnesses, sizes != wanted)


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

    def at(steps: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The pattern and its slope, the best size, the misfit it removes, and a better step."""
        columns = (steps[:, None] ** _POWERS @ _AT_STEP).reshape(-1, 2, 3) @ rows
        weighted = columns @ precisions
        first, second = (weighted @ drops).T
        a, b, _, c = (weighted @ columns.swapaxes(1, 2)).reshape(-1, 4).T
        sizes = np.minimum(np.maximum(first / (a + 1e-12), least), most)
        better = steps + (a * second - b * first) / (c * first - b * second + 1e-30)
        return columns, sizes, sizes * (2 * first - sizes * a), better

    _, _, gains, steps = at(offsets)
    steps = np.minimum(np.maximum(steps, -1.0), 1.0)
    stepped = at(steps)
    # The step knows no limit to the size, and beside a support may run into one.
    if (is_worse := stepped[2] < gains - 1.0).any():
        steps = np.where(is_worse, offsets, steps)
        stepped = at(steps)
    columns, sizes, gains, _ = stepped
    misfits = precisions @ drops @ drops - gains
    return Points(middles + steps, sizes, misfits, columns[:, 0], columns[:, 1])
