"""What the errors of a fit say about the ways in which a real mode departs from the model."""

from typing import NamedTuple

import numpy as np

from modeshift.arrays import Floats
from modeshift.spectra.bands import squared
from modeshift.spectra.peaks import Complexes
from modeshift.spectra.poles import Step

TILT = 2.2, 1.5
"""Mean and spread of the power of frequency by which the skirts of a forced peak slope.

A white force gives 3 in acceleration and -1 in strain, and the force of wind falls by 5/3.
"""


GUST_SAMPLES = 33
"""How many values of the force its strength at one time is judged from."""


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
    evidence = squared(amount) * size / step.scatter
    if step.old.is_any_forced:  # what was taken for a force may have been the bend
        costs = step.likeliest_forcing(step.errors - bands.spread(amount) * own)[2]
        evidence = np.maximum(evidence, step.costs - costs)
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
    excess = step.weights * squared(step.errors) / bands.spread(step.scatter) - 1
    shared = bands.total(by_tilt * by_frequency)
    lean = shared * step.sigma**2
    precision = np.maximum(bands.total(by_tilt**2) - shared * lean, 0) + 1 / spread**2
    power = (bands.total(by_tilt * excess) + mean / spread**2) / precision
    return -lean * power, 1 + shared * lean / precision


class History:
    """A fit's errors, and their slopes against each pole, as they run in time.

    The model's force and noise are steady. A knock, a gust and the jitter of a clock are not.
    """

    def __init__(self, step: Step) -> None:
        self._bands = bands = step.bands
        whitened = np.array([step.errors, step.slopes]) * np.sqrt(step.weights)
        in_time = np.concatenate([np.fft.ifft(whitened[:, band]) for band in bands.slices], axis=1)
        self._errors, self._slopes = in_time
        self._noise, self._leverage = squared(in_time) + 1e-300

    def unevenness(self) -> Floats:
        """The noise while each pole was measured over its average, if that is more than chance."""
        bands = self._bands
        shares = self._leverage / bands.spread(bands.total(self._leverage))
        # The fit has absorbed part of the noise where it leans on few moments.
        left = 1 - np.minimum(2 * shares, 0.7)
        ratios = bands.total(self._noise * shares / left) * bands.counts / bands.total(self._noise)
        return np.where(ratios > 1 + 5 * np.sqrt(bands.total(shares**2)), ratios, 1)

    def opening_share(self) -> Floats:
        """How much of what is known of each pole comes from the first quarter of the time."""
        bands = self._bands
        moments = np.arange(self._leverage.size) - bands.spread(bands.starts)
        is_early = 4 * moments < bands.spread(bands.counts * bands.spacings)
        return bands.total(self._leverage * is_early) / bands.total(self._leverage)

    def persistence(self, peak: int) -> float:
        """The force at a usual moment over its mean: near one in wind, and low for one jolt."""
        noise = np.sort(self._noise[self._bands.slices[peak]])
        return float(noise[noise.size // 2] / noise.mean() / np.log(2))

    def calmed(self) -> tuple[Floats, Floats]:
        """The shift in bins, and the factor on the variance, from weighing each moment by its calm.

        A mode that a gust drives says no more than one that a breeze drives, but is far larger.
        """
        bands, window = self._bands, np.hanning(GUST_SAMPLES + 2)[1:-1]
        levels = [
            np.convolve(np.pad(noise, window.size // 2, "reflect"), window, "valid")
            for noise in bands.split(self._noise)
        ]
        weights = 1 / np.concatenate(levels)
        scores = (self._slopes.conj() * self._errors).real
        plain, weighted = bands.total(self._leverage), bands.total(weights * self._leverage)
        shift = bands.total(weights * scores) / weighted - bands.total(scores) / plain
        variance = bands.total(weights**2 * self._leverage * self._noise) / weighted**2
        variance *= 1 + 6 / GUST_SAMPLES  # since the weights come from the same errors
        return shift, variance * plain * bands.counts / bands.total(self._noise)
