"""What is done about a ring-down that is no clean damped sinusoid.

Either a second pole hides in its peak, and is then fitted too. Or the opening is at fault, through
contact or a swing so wide that it detunes the beam, and the pole is then measured from later on.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from modeshift.arrays import Flags, Floats
from modeshift.spectra import doubts
from modeshift.spectra.bands import squared
from modeshift.spectra.conditioning import Singles
from modeshift.spectra.peaks import SHORTEST, Bins, Complexes, Peaks, fast_length, transform
from modeshift.spectra.poles import BLUR, MIN_SNR, Poles, Step, fit_poles

MIN_DAMPING = 8e-5
"""No structure is damped less, so such a line is driven."""
BENT = 11.0
"""Noise alone gives this much evidence of a bend once in 60,000 times."""
DISTURBED = 4.0
"""Unevenness of the noise that makes a later start worth trying."""
LATER_STARTS = (1 / 128, 1 / 32, 1 / 12, 1 / 5, 2 / 5)
EXTRAPOLATION_DOUBT = 0.5
"""Share of the shift to vanishing amplitude that counts as standard error.

The shift is taken to follow the amplitude, but friction may follow its root or its square.
"""


class Measured(NamedTuple):
    """Arrays are (peaks,), in bins."""

    poles: Complexes
    noise: Floats
    doubt: Floats


class Fit:
    """The last step of a fit, and what its errors say of each pole."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.unevenness = doubts.unevenness(step)
        self.bend = doubts.bend(step)
        self.snr = step.snr / np.sqrt(self.unevenness)

        # A mode either decays, or is kept going by a random force that makes up for its damping.
        poles = step.new.poles
        least = MIN_DAMPING * poles.real
        decays = poles.imag > np.maximum(least, 3 * step.sigma * np.sqrt(self.unevenness))
        sustained_width = 2 * np.pi * step.new.knees**2 / step.snr**2
        self.is_steady: Flags = ~decays & (sustained_width < np.maximum(least, BLUR))
        self.is_ring_down: Flags = ~self.is_steady & (step.free_share > 0.5) & (self.snr > MIN_SNR)
        self.is_bent: Flags = self.is_ring_down & (self.bend.evidence > BENT)
        self.is_disturbed = self.is_bent | (self.is_ring_down & (self.unevenness > DISTURBED))

    def measured(self, is_bent: Flags) -> Measured:
        """The poles with their errors. The bent ones are carried to vanishing amplitude."""
        step = self.step
        tilt_shift, tilt_factor = doubts.tilt(step) if step.old.knees.any() else (0.0, 1.0)
        shift = np.where(is_bent, self.bend.shift, 0)
        factor = self.unevenness * tilt_factor * np.where(is_bent, self.bend.variance_factor, 1)
        doubt = EXTRAPOLATION_DOUBT * np.abs(shift.real)
        return Measured(step.new.poles + shift + tilt_shift, step.sigma * np.sqrt(factor), doubt)


def with_hidden_poles(fit: Fit, bins: Bins, length: int) -> Fit:
    """The fit with a second pole beside each one that then leaves nothing but noise."""
    step, known = fit.step, fit.step.new
    is_suspect = fit.is_disturbed | (step.free_share > 0.9) & ~fit.is_steady & (known.knees > 0)
    suspects = np.flatnonzero(is_suspect)
    for _ in range(2):  # the second time with only those that proved genuine
        if not suspects.size:
            break
        hidden = np.array([_greatest_error(step, peak) for peak in suspects.tolist()])
        guess = known.joined(Poles.guess(Peaks(known.channels[suspects], hidden)))
        if not (better := fit_poles(bins, length, guess)):
            break
        trial = Fit(better)
        is_clean = ~trial.is_disturbed & (better.new.knees == 0)
        # A second pole at the very same frequency is how a slight bend looks.
        is_genuine = is_clean[better.new.nearest(known.only(suspects))]
        apart = np.abs(better.new.poles.real - known.poles.real[suspects, None])
        is_inside = apart < known.poles.imag[suspects, None] / 2
        is_genuine &= (is_inside & (better.new.channels == known.channels[suspects, None])).sum(
            1
        ) < 2
        if is_genuine.all():
            return trial
        suspects = suspects[is_genuine]
    return fit


def _greatest_error(step: Step, peak: int) -> complex:
    """A guess at a pole where the most is left over in the band of a peak."""
    band, width = step.bands.slices[peak], max(step.new.poles[peak].imag, 0.5)
    power = squared(step.errors[band]) / (squared(step.offsets[band]) + 4 * width**2)
    span = min(2 * round(width) + 1, power.size)
    return (
        step.bands.positions[band][np.convolve(power, np.ones(span), "same").argmax()] + 1j * width
    )


def measure_again(fit: Fit, values: Singles) -> Measured:
    """Each pole as measured from whichever start in the (channels, n) values errs least."""
    best = fit.measured(fit.is_bent)
    if not fit.is_disturbed.any():
        return best
    # The widest swing detunes the other modes too, which fade too soon to show it.
    widest = np.argmax(fit.step.energy * fit.is_bent)
    detuning = best.doubt[widest] / best.poles[widest].real * best.poles.real
    detuning[widest] = 0

    first, whole = fit.step.new, values.shape[1]
    for share in LATER_STARTS:
        length = fast_length(int(whole * (1 - share)))
        scale = length / whole
        still_rings = np.exp(-2 * np.pi * first.poles.imag.clip(0) * (1 - scale)) > 0.01
        if length < SHORTEST or not (fit.is_disturbed & still_rings).any():
            break
        guess = Poles.guess(Peaks(first.channels, first.poles * scale)).only(still_rings)
        if step := fit_poles(transform(values[:, -length:]), length, guess):
            _keep_better(best, fit, Fit(step), scale)
    shared = np.minimum(detuning, best.poles.imag.clip(0) / 2)
    return best._replace(doubt=np.hypot(best.doubt, shared))


def _keep_better(best: Measured, fit: Fit, later: Fit, scale: float) -> None:
    """Update `best` from a fit to the last `scale` of the signal."""
    first = fit.step.new
    found = replace(later.step.new, poles=later.step.new.poles / scale)
    peaks = first.nearest(found)
    poles, noise, doubt = (part / scale for part in later.measured(fit.is_bent[peaks]))
    errors = np.hypot(noise, doubt)
    is_same = np.abs(found.poles - first.poles[peaks]) < 1 + 3 * first.poles.imag[peaks]
    is_usable = fit.is_disturbed[peaks] & is_same & (later.snr > 2 * MIN_SNR)
    # The later is the nearer to vanishing amplitude, so where they disagree the earlier is off.
    beyond = np.abs(poles.real - best.poles.real[peaks]) - 2 * errors
    np.maximum.at(best.doubt, peaks[is_usable], beyond[is_usable])
    is_better = is_usable & (errors < np.hypot(best.noise, best.doubt)[peaks])
    for kept, new in zip(best, (poles, noise, doubt), strict=True):
        kept[peaks[is_better]] = new[is_better]
