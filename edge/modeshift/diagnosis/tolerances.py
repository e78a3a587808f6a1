"""How far the drops of a real crack or mass may stray from the beam model.

The errors follow the data and not any one fit, so that all places are weighed alike.
"""

import numpy as np

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis.patterns import Patterns

ROUGH = 0.03
"""Error per mode, over the largest drop, that real fixtures may add."""

SIDE_FACTOR = 0.38
"""A bar's crack is this soft across its width, for the bending stiffness there."""

_OF_LARGEST, _OF_OWN = 0.005, 0.01  # A solid is not a beam.
_OF_MISFIT = 4.0  # A member that misses its frequencies has the nodes of its modes misplaced too.
_MOST_MISPLACED = 0.15  # But misplaced nodes cannot spare every mode of a plane.
_OF_STRAIN = 0.6  # So has one whose tension is far from that of its baseline.
_OF_ROUND = 0.02  # A crack in a round member also twists it.
_OF_SIDE, _SIDE_FACTOR_DOUBT = 0.08, 0.2  # Bent sideways, a cracked bar shears and twists.
_DETUNING = 0.05  # Doubt about the gap between the squares of a bending and an axial mode.
_PASSING = np.array([[1.0, -1.0], [-1.0, 1.0]])[:, None, :, None]


def shape_variances(patterns: Patterns, own: Floats, largest: float, strain: float = 0.0) -> Floats:
    """Per mode, for a change of either kind that causes the drops `own`."""
    misplaced = np.minimum(_OF_MISFIT * patterns.misfits[: len(own)], _MOST_MISPLACED)
    share = _OF_LARGEST + misplaced + _OF_STRAIN * strain
    return (share * largest) ** 2 + (_OF_OWN * own) ** 2


def crack_covariance(
    patterns: Patterns, own: Floats, largest: float, has_both_planes: bool
) -> Floats:
    """What a crack adds to the `shape_variances`. `own` is not negative."""
    # A one-sided crack couples each mode to the axial ones. The fit includes that, but beside
    # an axial mode the effect hangs on a gap that the nominal geometry gives only roughly.
    gaps = np.abs(patterns.axial_ratios * (1 + largest - 2 * own)[:, None] - 1).min(axis=1)
    # The coupling can cancel a mode's own drop, so that drop alone does not bound it.
    coupling = (own + largest / 4) * largest
    detuning = _DETUNING + largest + patterns.give
    variances = coupling * np.minimum(4 * coupling * detuning**2 / (gaps**4 + 1e-18), 1)
    if patterns.is_round:
        return np.diag(variances + (_OF_ROUND * largest) ** 2 * ("tube" in patterns.shapes))
    variances[MODES:] = 0.0
    if not has_both_planes:
        return np.diag(variances)
    side = own.copy()
    side[:MODES] = 0.0
    # A cracked I or box twists so much that its side plane says little of where the crack is.
    if is_solid := patterns.shapes == {"bar"}:
        side = np.minimum(side, SIDE_FACTOR * own[:MODES].max())
    variances[MODES:] = ((_OF_SIDE if is_solid else 0.5) * side.max()) ** 2
    return (
        np.diag(variances) + np.outer(side, side) * (_SIDE_FACTOR_DOUBT if is_solid else 1.0) ** 2
    )


def between_planes(covariance: Floats) -> Floats:
    """Of all modes, from the (MODES, MODES) one of drop that passes from one plane to the other."""
    return (_PASSING * covariance[:, None]).reshape(2 * MODES, -1)
