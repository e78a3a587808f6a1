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
from modeshift.spectra.peaks import LOWEST_BIN, Bins, Complexes, Indices, Peaks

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
CROSS_TALK = 0.1
"""Share of one plane's motion that may be expected in the other's channel."""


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
        shapes, variances = _neighbours(bands, poles)
        terms = np.array([np.ones_like(offsets), offsets, offsets, *shapes])
        terms[2:] *= offsets
        self._terms = bands.split(terms)
        normal = np.array(
            [(t * w).conj() @ t.T for t, w in zip(self._terms, bands.split(weights), strict=True)]
        )
        diagonal = np.einsum("pii->pi", normal)
        diagonal *= 1 + 1e-12
        for term, variance in enumerate(variances, 3):
            diagonal[:, term] += poles.noise / (variance + 1e-60)
        self._inverse = np.linalg.inv(normal)

    def __call__(self, values: Complexes) -> tuple[Complexes, Complexes]:
        """The start that best fits (bins,) values, and what all the terms leave of them."""
        weighted = self._bands.split(values.conj() * self._weights)
        sums = np.array(list(map(np.dot, self._terms, weighted))).conj()
        factors = np.einsum("pij,pj->pi", self._inverse, sums)
        return factors[:, 0], values - np.concatenate(list(map(np.dot, factors, self._terms)))


def _neighbours(bands: Bands, poles: Poles) -> tuple[list[Complexes], list[Floats]]:
    """The (bins,) spectra that other poles add, and the (peaks,) variances of their factors."""
    is_same_plane = poles.channels[:, None] == poles.channels
    variances = squared(poles.starts) * np.where(is_same_plane, 1, CROSS_TALK**2)
    np.fill_diagonal(variances, 0)
    # A neighbour matters if its skirt curves by more than the noise within the band.
    apart = squared(poles.poles[:, None] - poles.poles) + BLUR
    curvature = variances * bands.reach[:, None] ** 5 / apart**3
    if not (needed := (curvature > 10 * poles.noise[:, None]).sum(axis=1).max()):
        return [], []
    peaks, nearest = np.arange(len(apart)), np.argsort(-curvature).T[: min(2, needed)]
    shapes = [1 / (bands.positions - bands.spread(poles.poles[other])) for other in nearest]
    sizes = [variances[peaks, other] for other in nearest]
    # If it lies within the band, then the error of its pole matters too.
    is_inside = (is_same_plane & (apart < bands.reach[:, None] ** 2))[peaks, nearest[0]]
    if is_inside.any():
        errors = is_inside * (0.3 * np.abs(poles.poles.imag[nearest[0]]) + BLUR)
        shapes.append(shapes[0] ** 2)
        sizes.append(sizes[0] * errors**2)
    return shapes, sizes


class Step:
    """One step of Fisher's scoring from the poles `old` to the poles `new`."""

    def __init__(self, bands: Bands, old: Poles, length: int) -> None:
        """`length` is the number of samples that were transformed."""
        self.bands, self.old = bands, old
        self.length = length
        self.offsets = bands.positions - bands.spread(old.poles)
        distances = squared(self.offsets) + BLUR**2
        self._distances = distances.astype(np.float32)
        self.weights = 1 / (distances + bands.spread(old.knees**2))
        self.regress = Regression(bands, old, self.offsets, self.weights)

        # A real signal has a mirror image of each pole, about zero and about half the rate.
        mirrors = np.where(old.poles.real < length / 4, 0, length) - old.poles.conj()
        images = bands.spread(old.starts.conj()) / (bands.positions - bands.spread(mirrors))
        starts, errors = self.regress(self.offsets * (bands.values + images))
        motion = (bands.spread(starts) + errors) / self.offsets
        self.smoothed = motion - self.offsets.conj() * errors * self.weights
        """The mode's own spectrum without the noise: the error's slope against the pole."""
        start_slopes, self.slopes = self.regress(self.smoothed)

        self.information = bands.total(self.weights * squared(self.slopes)) + 1e-300
        score = bands.total(self.weights * self.slopes.conj() * errors)
        if old.knees.any():
            score -= self._expected_score(errors, score)
        change = score / self.information
        self.change = change / np.maximum(1, 3 * np.abs(change) / bands.reach)
        self.errors = errors - bands.spread(self.change) * self.slopes
        knees, noise, self.costs = self.likeliest_forcing(self.errors)
        starts = starts - self.change * start_slopes
        self.new = Poles(old.channels, old.poles + self.change, starts, knees, noise)
        self.scatter = bands.total(self.weights * squared(self.errors)) / bands.freedom + 1e-300
        """The noise by this step's weights, which come from the old knees."""
        self.sigma = np.sqrt(self.scatter / (2 * self.information))
        """Standard error of either part of each pole."""
        self.energy = bands.total(squared(self.smoothed)) + 1e-300
        self.snr = np.sqrt(2 * self.energy / noise)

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
        left = np.exp(2j * np.pi * (poles.real + 1j * poles.imag.clip(-1)))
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
        return np.minimum(free / self.energy, 1)

    def _expected_score(self, errors: Complexes, score: Complexes) -> Complexes:
        """Forced motion is correlated with its force, so the score is not zero at the true pole."""
        bands, noise = self.bands, self.old.noise
        if not self.old.starts.all():  # a mere guess comes without its noise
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
        variances = bands.spread(knees**2) + self._distances
        noise = bands.total(squared(errors).astype(np.float32) / variances) + 1e-30
        costs = bands.counts * np.log(noise) + bands.total(np.log(variances))
        costs[0] -= FORCE_EVIDENCE
        best = costs.argmin(axis=0), np.arange(bands.counts.size)
        return knees[best].astype(float), noise[best] / bands.freedom, costs[best]


def fit_poles(spectra: Bins, length: int, poles: Poles) -> Step | None:
    """The last step of the fit, without the guesses that came to nothing. None if all did."""
    step = None
    poles = poles.only(_is_in_range(poles.poles, length))
    for remaining in reversed(range(ROUNDS)):
        if not poles.poles.size:
            return None
        # The bands follow the poles, which at first are known too roughly to finish with.
        is_first = not poles.starts.all()
        bands = Bands(
            spectra, poles.channels, poles.poles, poles.knees, is_narrow=is_first and remaining > 0
        )
        for _ in range(2 if is_first else STEPS):
            step = None  # so that the arrays of two steps are never held at once
            step = Step(bands, poles, length)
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
    widths = new.poles.imag.clip(0)
    is_sound = _is_in_range(new.poles, length) & (step.snr > MIN_SNR)
    is_sound &= np.abs(new.poles.imag) < MAX_DAMPING * new.poles.real
    # Two freely ringing poles can be told apart within their width, and forced ones cannot.
    reach = np.where(new.knees > 0, 1 + 2 * widths, 0.2 + 0.3 * widths)
    is_near = np.abs(new.poles[:, None] - new.poles) < np.maximum(reach[:, None], reach)
    apart = np.abs(new.poles.real[:, None] - new.poles.real)
    is_near |= apart < np.minimum(widths[:, None], widths) / 2
    energy = step.energy * is_sound
    is_near &= (new.channels[:, None] == new.channels) & (energy[:, None] < energy)
    return is_sound & ~is_near.any(axis=1)
