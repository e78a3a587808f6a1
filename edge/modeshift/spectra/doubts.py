"""What the errors of a fit say about the ways in which a real mode departs from the model."""

from typing import NamedTuple

import numpy as np

from modeshift.arrays import Floats
from modeshift.spectra.bands import squared
from modeshift.spectra.peaks import Complexes
from modeshift.spectra.poles import Step

TILT = 1.5, 1.5
"""Mean and spread of the power of frequency by which the skirts of a forced peak slope.

A white force gives 3 in acceleration and -1 in strain, and the force of wind falls by 5/3.
"""


class Bend(NamedTuple):
    """How a pole changes with the amplitude. Arrays are (peaks,)."""

    evidence: Floats
    """Gain in log likelihood from letting it change."""
    shift: Complexes
    """From the fitted pole to that at vanishing amplitude, in bins."""
    variance_factor: Floats
    """By which that pole's variance exceeds the fitted one's."""


def bend(step: Step) -> Bend:
    """Friction in a clamp, and the air, change a pole in proportion to the amplitude.

    That acts as a force that follows the square of the ring-down, and so fades twice as fast.
    """
    bands, weights = step.bands, step.weights
    widths = np.maximum(step.old.poles.imag, 0.05)
    force = step.regress(1 / (step.offsets - 1j * bands.spread(widths)))[1]
    shared = bands.total(weights * step.slopes.conj() * force) / step.information
    own = force - bands.spread(shared) * step.slopes
    size = bands.total(weights * squared(own)) + 1e-300
    amount = bands.total(weights * own.conj() * step.errors) / size
    evidence = squared(amount) * size / step.new.noise
    return Bend(
        evidence,
        -np.multiply(amount, shared, dtype=complex),
        1 + squared(shared) * step.information / size,
    )


def tilt(step: Step) -> tuple[Floats, Floats]:
    """The shift in bins, and the factor on the variance, from fitting a forced peak's slope."""
    bands, (mean, spread) = step.bands, TILT
    along = step.offsets.real
    forced_share = step.weights * bands.spread(step.old.knees**2)
    # These are the slopes of a bin's log variance against the tilt and against the frequency.
    centre = bands.total(forced_share**2 * along) / (bands.total(forced_share**2) + 1e-30)
    by_tilt = forced_share * (along - bands.spread(centre)) / bands.spread(step.old.poles.real)
    by_frequency = forced_share * 2 * along / (squared(step.offsets) + 1)
    excess = step.weights * squared(step.errors) / bands.spread(step.new.noise) - 1
    shared = bands.total(by_tilt * by_frequency)
    lean = shared * step.sigma**2
    precision = np.maximum(bands.total(by_tilt**2) - shared * lean, 0) + 1 / spread**2
    power = (bands.total(by_tilt * excess) + mean / spread**2) / precision
    return -lean * power, 1 + shared * lean / precision


def unevenness(step: Step) -> Floats:
    """The noise at the times when each pole was measured over its average, if more than chance.

    The model's noise is steady. A knock, a gust and the jitter of a clock are not.
    """
    whitened = np.stack([step.errors, step.slopes]) * np.sqrt(step.weights)
    ratios = np.ones(step.sigma.size)
    for peak, band in enumerate(step.bands.slices):
        size = 1 << int(band.stop - band.start - 1).bit_length()
        errors, leverage = squared(np.fft.ifft(whitened[:, band], size))
        leverage /= leverage.sum() + 1e-300
        ratio = errors @ leverage / (errors.mean() + 1e-300)
        if ratio > 1 + 3 * np.sqrt(leverage @ leverage):
            ratios[peak] = ratio
    return ratios
