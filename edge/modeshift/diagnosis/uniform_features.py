"""The inputs and outputs of models that know one uniform beam, as the LCNR paper's does.

Bundles of format 1 hold such models, and the trainer's studies build them.
"""

import math

import numpy as np
from msgspec import Struct

from modeshift.arrays import MODES, Floats
from modeshift.physics.compliance import compliance_of, severity_of
from modeshift.physics.first_order import curvature_squared
from modeshift.physics.member import Member

REGRESSOR_INPUTS = MODES + 2
SEVERITY_SCALE = 8.0
"""The second output is log(compliance / spread) over this, which makes it about as wide as 0..1."""

_POSITIONS = (np.arange(400) + 0.5) / 400
_SUM = np.ones((MODES, 1))
"""A product with this sums one row sooner than `sum` does."""


class Match(Struct, frozen=True):
    """The first-order crack that suits each row best. Arrays are (rows,)."""

    place: np.typing.NDArray[np.intp]
    severity: Floats
    offset: Floats
    spread: Floats
    explained: Floats


class Features:
    """Dimensionless inputs for one beam. `rfs` is (rows, MODES), NaN for a mode not seen."""

    def __init__(self, beam: Member, reach: float) -> None:
        """`reach` is the last position that the models tell apart; the rest are mirrored."""
        positions = _POSITIONS / (2 if reach < 1 and not beam.attached else 1)
        self.places = np.minimum(positions, 2 * reach - positions) / reach
        self._patterns = curvature_squared(beam, positions)
        self._powers = np.hstack([self._patterns.T, self._patterns.T**2])
        self.stoutness = math.log(beam.slenderness / 2e-3) / 10

    def for_regressors(self, rfs: Floats) -> tuple[Floats, Floats]:
        """(rows, REGRESSOR_INPUTS) inputs, and the (rows,) spread that scales the severity.

        The pattern has its mean removed and unit length: a uniform shift cannot move it, and it
        fills the range of a quantised tensor whatever the size of the crack. A mode not seen is
        filled in from the first-order crack that suits the others.
        """
        drops = -np.log1p(-rfs)
        if math.isnan(drops.sum()):
            match = self.match(drops)
            filled = match.offset[:, None] + match.severity[:, None] * self._patterns[match.place]
            drops = np.where(np.isnan(drops), filled, drops)
        centred = drops - drops @ _SUM / MODES
        spread = np.sqrt(centred * centred @ _SUM + 1e-18)[:, 0]
        inputs = np.empty((len(rfs), REGRESSOR_INPUTS))
        inputs[:, :MODES] = centred / spread[:, None]
        # Size matters only once a crack is large enough to change the mode shapes.
        inputs[:, MODES] = np.sqrt(spread)
        inputs[:, MODES + 1] = self.stoutness
        return inputs, spread

    def match(self, drops: Floats) -> Match:
        """Regress the modes seen on every position's pattern, with an intercept."""
        seen = drops == drops
        share = seen / (seen @ _SUM)
        drops = np.where(seen, drops, 0.0)
        mean = share * drops @ _SUM
        weighted = share * (drops - mean)
        variance = weighted * (drops - mean) @ _SUM + 1e-18

        moments = share @ self._powers
        means, squares = moments[:, : len(_POSITIONS)], moments[:, len(_POSITIONS) :]
        covariances = np.maximum(weighted @ self._patterns.T, 0.0)
        severities = covariances / (squares - means * means + 1e-12)
        offsets = mean - severities * means
        explained = severities * covariances
        # Few modes suit several places, and then the one that needs no uniform shift is likelier.
        ties = 3e-4 * variance * variance / (offsets * offsets + 0.1 * variance)
        place = (explained + ties).argmax(axis=1)
        best = np.arange(len(drops)), place
        variance = variance[:, 0]
        spread = np.sqrt(MODES * variance)
        return Match(place, severities[best], offsets[best], spread, explained[best] / variance)


def encode_cracks(positions: Floats, severities: Floats, spreads: Floats) -> Floats:
    """(rows, 2) outputs that a regressor should give."""
    return np.c_[positions, np.log(compliance_of(severities) / spreads) / SEVERITY_SCALE]


def decode_cracks(outputs: Floats, spreads: Floats, reach: float) -> tuple[Floats, Floats]:
    """(rows,) positions and severities from (rows, 2) outputs."""
    compliances = spreads * np.exp(SEVERITY_SCALE * outputs[:, 1])
    return np.minimum(np.maximum(outputs[:, 0], 0.0), reach), severity_of(compliances)
