"""One model for taps, wind and all between: a ring-down on top of forced motion, in noise.

Near a mode with the pole s = frequency + i half width, both in bins, the spectrum at bin x is

    (start + force(x)) / (x - s) + background(x) + noise(x)

`start` is the state in which a blow left the mode, and the force and the noise are white. With no
force the greatest likelihood is a least-squares fit of a damped sinusoid, and with no blow it is
Whittle's fit to the periodogram. Times (x - s), the equation is linear in all its unknowns, and its
error has the variance noise * (knee^2 + |x - s|^2). The knee is the distance from the peak at which
forced motion sinks into the noise. Each step is a weighted regression on that equation.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from modeshift.arrays import Flags, Floats
from modeshift.spectra.bands import Array, Bands, squared
from modeshift.spectra.peaks import LOWEST_BIN, Complexes, Indices, Peaks, Spectrum

MAX_DAMPING = 0.1
MIN_SNR = 6.0
ROUNDS = 4
STEPS = 6
KNEES = np.array([0, 1 / 32, 1 / 12, 1 / 5, 1 / 2, 2], np.float32)
"""The knees that are tried, as shares of the band's reach."""
FORCE_EVIDENCE = 4.0
"""Gain in log likelihood below which a mode is taken to ring freely."""
BLUR = 0.15
"""Added to each distance from a pole, so that a tone that falls on a bin has a finite weight."""


@dataclass(frozen=True)
class Poles:
    """The unknowns. Arrays are (peaks,)."""

    channels: Indices
    poles: Complexes
    starts: Complexes
    knees: Floats
    noise: Floats
    """Variance of a bin."""

    @classmethod
    def guess(cls, peaks: Peaks) -> Self:
        knees = (np.abs(peaks.poles.imag) + BLUR) * peaks.heights
        return cls(peaks.channels, peaks.poles, 0 * peaks.poles, knees, np.ones(knees.size))

    @property
    def are_fitted(self) -> bool:
        """A mere guess comes without its start and its noise."""
        return int(np.count_nonzero(self.starts)) == self.starts.size

    @property
    def is_any_forced(self) -> bool:
        return bool(np.count_nonzero(self.knees))

    def only(self, chosen: Array) -> Self:
        return type(self)(*(part[chosen] for part in vars(self).values()))

    def joined(self, other: Self) -> Self:
        return type(self)(*map(np.append, vars(self).values(), vars(other).values()))

    def nearest(self, others: Self) -> Indices:
        """For each of the others, the nearest of these poles in its channel."""
        apart = np.abs(others.poles[:, None] - self.poles)
        return np.where(others.channels[:, None] == self.channels, apart, np.inf).argmin(axis=1)


class Regression:
    """Weighted least squares, band by band, on the start, a sloping background and neighbours."""

    def __init__(self, bands: Bands, poles: Poles, offsets: Complexes, weights: Floats) -> None:
        self._bands, self._weights = bands, weights
        shapes, variances = _neighbours(bands, poles) if poles.are_fitted else ([], [])
        self._terms = terms = np.empty((3 + len(shapes), offsets.size), complex)
        terms[0], terms[1] = 1, offsets
        for term, shape in zip(terms[2:], [offsets, *shapes], strict=True):
            np.multiply(shape, offsets, out=term)
        weighted = terms.conj()
        weighted *= weights
        normal = np.array([weighted[:, band] @ terms[:, band].T for band in bands.slices])
        diagonal = normal.reshape(len(normal), -1)[:, :: len(terms) + 1]
        diagonal *= 1 + 1e-12
        for term, variance in enumerate(variances, 3):
            diagonal[:, term] += poles.noise / (variance + 1e-60)
        self._inverse = np.linalg.inv(normal)

    def __call__(self, values: Complexes) -> tuple[Complexes, Complexes]:
        """The start that best fits (bins,) values, and what all the terms leave of them."""
        sums = self._bands.total(self._terms * (values.conj() * self._weights)).conj()
        factors = (self._inverse @ sums.T[..., None])[..., 0].T
        fitted = self._bands.spread(factors)
        fitted *= self._terms
        return factors[0], values - fitted.sum(axis=0)


def _neighbours(bands: Bands, poles: Poles) -> tuple[list[Complexes], list[Floats]]:
    """The (bins,) spectra that other poles add, and the (peaks,) variances of their factors."""
    variances = squared(poles.starts) * bands.cross_talk
    # A neighbour matters if its skirt curves by more than the noise within the band.
    apart = squared(poles.poles[:, None] - poles.poles) + BLUR
    curvature = (
        variances
        * (bands.reach**5 / (bands.spacings * poles.noise))[:, None]
        / (apart * apart * apart)
    )
    peaks, nearest = np.arange(len(apart)), (-curvature).argsort()[:, :2].T
    nearest = nearest[curvature[peaks, nearest].max(axis=1) > 10]
    if not len(nearest):
        return [], []
    shapes = list(1 / (bands.positions - bands.spread(poles.poles[nearest])))
    sizes = list(variances[peaks, nearest])
    # If it lies within the band, then the error of its pole matters too.
    first = nearest[0]
    is_inside = (poles.channels[first] == poles.channels) & (apart[peaks, first] < bands.reach**2)
    if np.count_nonzero(is_inside):
        errors = is_inside * (0.3 * np.abs(poles.poles.imag[first]) + BLUR)
        shapes.append(shapes[0] * shapes[0])
        sizes.append(sizes[0] * errors**2)
    return shapes, sizes


class Step:
    """One step of Fisher's scoring from the poles `old` to the poles `new`."""

    def __init__(self, bands: Bands, old: Poles) -> None:
        self.bands, self.old, length = bands, old, bands.spectrum.length
        self.offsets = offsets = bands.positions - bands.spread(old.poles)
        distances = squared(offsets) + BLUR**2
        self._distances = distances.astype(np.float32)
        self.weights = weights = 1 / (distances + bands.spread(old.knees**2))
        self.regress = Regression(bands, old, offsets, weights)

        values = bands.values
        if old.are_fitted:
            # A real signal has a mirror image of each pole, about zero and about half the rate.
            mirrors = length * (old.poles.real >= length / 4) - old.poles.conj()
            apart = bands.positions - bands.spread(mirrors)
            values = values + bands.spread(old.starts.conj()) / apart
        starts, errors = self.regress(offsets * values)
        weighted = errors * weights
        self.smoothed = (bands.spread(starts) + errors) / offsets - offsets.conj() * weighted
        """The mode's own spectrum without the noise: the error's slope against the pole."""
        start_slopes, self.slopes = self.regress(self.smoothed)

        self.information = bands.total(weights * squared(self.slopes)) + 1e-300
        score = bands.total(self.slopes.conj() * weighted)
        if old.is_any_forced:
            score -= self._expected_score(errors, score)
        change = score / self.information
        self.change = change / np.maximum(1, 3 * np.abs(change) / bands.reach)
        self.errors = errors - bands.spread(self.change) * self.slopes
        knees, noise, self.costs = self.likeliest_forcing(self.errors)
        starts = starts - self.change * start_slopes
        self.new = Poles(old.channels, old.poles + self.change, starts, knees, noise)

    @cached_property
    def scatter(self) -> Floats:
        """The noise by this step's weights, which come from the old knees."""
        return self.bands.total(self.weights * squared(self.errors)) / self.bands.freedom + 1e-300

    @cached_property
    def sigma(self) -> Floats:
        """Standard error of either part of each pole."""
        return np.sqrt(self.scatter / (2 * self.information))

    @cached_property
    def energy(self) -> Floats:
        return self.bands.total(squared(self.smoothed)) * self.bands.spacings + 1e-300

    @cached_property
    def snr(self) -> Floats:
        return np.sqrt(2 * self.energy / (self.bands.spacings * self.new.noise))

    @property
    def is_settled(self) -> Flags:
        """Whether a further step would move each pole by well under its standard error."""
        # A free ring-down converges quadratically. A forced mode about halves its error, and its
        # frequency hardly depends on its width.
        size, width = np.abs(self.change), np.maximum(self.new.poles.imag, 0.5)
        knees = self.new.knees, self.old.knees
        left = np.where(
            knees[0] == 0, size**2 / width, np.abs(self.change.real) / 3 + size**2 / width / 4
        )
        return (np.maximum(*knees) <= 5 * np.minimum(*knees)) & (left < self.sigma / 2)

    @cached_property
    def _unit_ring_downs(self) -> Complexes:
        """The spectrum of each pole's ring-down from an amplitude of one."""
        poles = self.old.poles
        left = np.exp(2j * np.pi * (poles.real + 1j * np.maximum(poles.imag, -1)))
        return self.bands.spread((1 - left) / (2j * np.pi)) / self.offsets

    @cached_property
    def ring_downs(self) -> Complexes:
        """The complex amplitude of each pole's ring-down."""
        unit = self._unit_ring_downs
        sums: Complexes = self.bands.total(unit.conj() * self.smoothed)
        return sums / self.bands.total(squared(unit))

    @cached_property
    def free_share(self) -> Floats:
        """The share of each pole's energy that is in its ring-down."""
        free = squared(self.ring_downs) * self.bands.total(squared(self._unit_ring_downs))
        return np.minimum(free * self.bands.spacings / self.energy, 1)

    def _expected_score(self, errors: Complexes, score: Complexes) -> Complexes:
        """Forced motion is correlated with its force, so the score is not zero at the true pole."""
        bands, noise = self.bands, self.old.noise
        if not self.old.are_fitted:
            misfit = bands.total(self.weights * squared(errors)) - squared(score) / self.information
            noise = misfit / bands.counts
        force = self.old.knees**2 * noise
        along, widths = self.offsets.real, np.maximum(self.old.poles.imag, 0.5)
        shape = self.weights / (along**2 + bands.spread(widths**2))
        return force * (bands.total(shape * along) - 1j * widths * bands.total(shape))

    def likeliest_forcing(self, errors: Complexes) -> tuple[Floats, Floats, Floats]:
        """Each peak's knee and noise, and the negative log likelihood of (bins,) errors by them."""
        bands = self.bands
        knees = KNEES[:, None] * bands.reach.astype(np.float32)
        variances = bands.spread(knees**2)
        variances += self._distances
        noise = bands.total(squared(errors).astype(np.float32) / variances) + 1e-30
        costs = bands.counts * np.log(noise) + bands.total(np.log(variances))
        costs[0] -= FORCE_EVIDENCE
        best = costs.argmin(axis=0), np.arange(bands.counts.size)
        return knees[best].astype(float), noise[best] / bands.freedom, costs[best]


def fit_poles(spectrum: Spectrum, poles: Poles) -> Step | None:
    """The last step of the fit, without the guesses that came to nothing. None if all did."""
    step, length = None, spectrum.length
    poles = poles.only(_is_in_range(poles.poles, length))
    for remaining in reversed(range(ROUNDS)):
        if not poles.poles.size:
            return None
        # The bands follow the poles, which at first are known too roughly to finish with.
        is_first = not poles.are_fitted
        bands = Bands(
            spectrum, poles.channels, poles.poles, poles.knees, is_narrow=is_first and remaining > 0
        )
        for _ in range(2 if is_first else STEPS):
            step = None  # so that the arrays of two steps are never held at once
            step = Step(bands, poles)
            poles = step.new
            if not is_first and (step.is_settled | (step.snr < MIN_SNR)).all():
                break
        assert step
        is_sound = _is_sound(step, length)
        if remaining and (is_first or not is_sound.all()):
            poles = poles.only(is_sound)
        else:
            break
    return step


def _is_in_range(poles: Complexes, length: int) -> Flags:
    return (poles.real > LOWEST_BIN) & (poles.real < length / 2 - LOWEST_BIN)


def _is_sound(step: Step, length: int) -> Flags:
    """Whether each pole rings, stands out of the noise, and is no second name for a clearer one."""
    new = step.new
    is_sound = _is_in_range(new.poles, length) & (step.snr > MIN_SNR)
    is_sound &= np.abs(new.poles.imag) < MAX_DAMPING * new.poles.real
    widths = np.maximum(new.poles.imag, 0)
    # Two freely ringing poles can be told apart within their width, and forced ones cannot.
    reach = np.where(new.knees > 0, 1 + 2 * widths, 0.2 + 0.3 * widths)
    apart = new.poles[:, None] - new.poles
    is_near = np.abs(apart) < np.maximum.outer(reach, reach)
    is_near |= np.abs(apart.real) < np.minimum.outer(widths, widths) / 2
    if np.count_nonzero(is_near) == len(apart):  # Each is near itself alone.
        return is_sound
    energy = step.energy * is_sound
    is_near &= (new.channels[:, None] == new.channels) & (energy[:, None] < energy)
    return is_sound & ~is_near.any(axis=1)
