"""Least squares for the size of one change at every place along the member, in closed form."""

import numpy as np
from msgspec import Struct

from modeshift.arrays import Floats, Indices

AROUND = np.array([-1, 0, 1])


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
    before, at, after = near[..., 0], near[..., 1], near[..., 2]
    slope, bend = (after - before) / 2, after + before - 2 * at
    step = offsets[:, None]
    columns = np.stack([at + step * (slope + step / 2 * bend), slope + step * bend], axis=1)
    weighted = columns @ precisions
    (a, b), (_, c) = (weighted @ columns.swapaxes(1, 2)).transpose(1, 2, 0)
    first, second = (weighted @ drops).T
    step = (offsets + (a * second - b * first) / (c * first - b * second + 1e-30)).clip(-1, 1)[
        :, None
    ]
    patterns = at + step * (slope + step / 2 * bend)
    weighted = (patterns[:, None] @ precisions)[:, 0]
    pulls, stiffnesses = weighted @ drops, (weighted * patterns).sum(axis=1) + 1e-12
    sizes = np.minimum(np.maximum(pulls / stiffnesses, least), most)
    misfits = precisions @ drops @ drops + sizes * (sizes * stiffnesses - 2 * pulls)
    return Points(middles + step[:, 0], sizes, misfits, patterns, slope + step * bend)
