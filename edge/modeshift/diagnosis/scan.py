"""The misfit of one crack at every position along the beam, in closed form.

With z the relative rise in a mode's flexibility, a spring of compliance c at x satisfies
z = c (a(x) - z g(x)), where a is the mode's own share of the moment there and g the response of
all other modes at the measured frequency. So given the measurement, the shifts are linear in c.
"""

from functools import lru_cache

import numpy as np
from msgspec import Struct

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis.tolerances import clamp_covariance
from modeshift.physics.compliance import crack_spring
from modeshift.physics.member import Member
from modeshift.physics.modes import BENDING_MODES, modal_basis

ROOT_PENALTY = 9.0
"""Chi-square that a common drop beyond its harmless causes must gain to be believed."""

_UNCOUPLED = 0.005
"""Span of the shifts over the gap to an axial mode, up to which that mode moves a fitted crack by
about 1e-5 of the length, and by 1e-4 once in a hundred times."""

_PENALTIES = np.array([[0.0], [ROOT_PENALTY]])
_OWN = np.eye(BENDING_MODES, MODES)
_ONES = np.ones(MODES)


class Patterns:
    """The drop of each mode per unit compliance, along one beam."""

    def __init__(self, beam: Member) -> None:
        self.beam = beam
        self.basis = basis = modal_basis(beam)
        self.spring = crack_spring(beam)
        self._intact = basis.flexibilities[:MODES]
        self._own = _OWN / self._intact
        # An infinite flexibility leaves each mode out of its own sum over the others.
        self._others = np.where(_OWN, np.inf, basis.flexibilities[:BENDING_MODES, None])
        restraint = (basis.self_stresses[:, 0] ** 2).sum(axis=1)
        self._moments = np.c_[basis.forces[:, 0, :BENDING_MODES] ** 2, restraint]
        self.first_order = self.given(np.zeros(MODES))
        """(grid, MODES) patterns of a shallow crack."""
        self.root = self.first_order[0] / 2 if beam.is_clamped else np.ones(MODES)
        """(MODES,) drops for a loose clamp of unit severity: close to 1 throughout."""
        self.exact_below = _UNCOUPLED * float(np.abs(basis.axial_ratios - 1).min())
        """Span of the shifts up to which the coupling to axial modes makes no difference."""
        self.root_covariance = clamp_covariance(self.root)

    def given(self, drops: Floats) -> Floats:
        """(grid, MODES) patterns, exact in bending for the crack that causes `drops`."""
        growth = np.exp(2 * drops)
        weights = np.empty((BENDING_MODES + 1, MODES))
        weights[-1] = loss = 1 - growth
        weights[:-1] = loss / (self._others - self._intact * growth) + self._own
        return self._moments @ (weights / (2 * growth))


patterns_of = lru_cache(maxsize=32)(Patterns)


class Weighting:
    """Weighs drops by their covariance, and keeps the common drop apart."""

    def __init__(self, covariance: Floats, offset_sigma: float) -> None:
        self.precision = np.linalg.inv(covariance)
        common = _ONES @ self.precision
        self.offset_error = float(common @ _ONES) ** -0.5
        """Standard error of a freely fitted common drop."""
        self.common = common * self.offset_error
        """Its product with drops is their common drop, in standard errors."""
        held = offset_sigma**2 / (offset_sigma**2 + self.offset_error**2)
        self.absorbed = np.array([[held], [1.0]])
        """Share of a common drop that is put down to harmless causes, then to a loose clamp."""

    def chi_square(self, drops: Floats) -> float:
        return float(drops @ self.precision @ drops)


class Profile(Struct, frozen=True):
    """Each array is (2, positions): with a sound clamp, then with a free common drop."""

    costs: Floats
    """Chi-square, plus ROOT_PENALTY in the second row."""
    compliances: Floats
    offsets: Floats
    stiffnesses: Floats
    """One over the variance of each compliance."""


class Scan:
    """Least squares for compliance and common drop at each of some positions."""

    def __init__(self, patterns: Floats, weighting: Weighting, softest: float) -> None:
        self._weighting = weighting
        self._softest = softest
        self._weighted = patterns @ weighting.precision
        self._common = patterns @ weighting.common
        squares = self._weighted * patterns @ _ONES
        self._stiffnesses = np.maximum(squares - weighting.absorbed * self._common**2, 1e-12)

    def profile(self, drops: Floats) -> Profile:
        weighting = self._weighting
        common = float(drops @ weighting.common)
        absorbed = weighting.absorbed * common
        pulls = self._weighted @ drops - absorbed * self._common
        compliances = np.minimum(np.maximum(pulls / self._stiffnesses, 0.0), self._softest)
        uncracked = weighting.chi_square(drops) - absorbed * common + _PENALTIES
        costs = uncracked + compliances * (compliances * self._stiffnesses - 2 * pulls)
        offsets = (common - compliances * self._common) * (
            weighting.absorbed * weighting.offset_error
        )
        return Profile(costs, compliances, offsets, self._stiffnesses)
