"""What is done about a ring-down that is no clean damped sinusoid.

Either a second pole hides in its peak, and is then fitted too. Or the opening is at fault, through
contact or a swing so wide that it detunes the beam, and the pole is then measured from later on.
"""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from modeshift.arrays import Flags, Floats
from modeshift.spectra import doubts
from modeshift.spectra.bands import squared
from modeshift.spectra.peaks import SHORTEST, Complexes, Peaks, Spectrum, fast_length
from modeshift.spectra.poles import BLUR, MIN_SNR, Poles, Step, fit_poles

MIN_DAMPING = 8e-5
"""No structure is damped less, so such a line is driven."""
BENT = 11.0
"""Noise alone gives this much evidence of a bend once in 60,000 times."""
DISTURBED = 4.0
"""Unevenness of the noise that makes a later start worth trying."""
FAINT = 0.1
"""Share of the amplitude of a wide swing that its distortion products stay below."""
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
        self.history = doubts.History(step)
        self.unevenness = self.history.unevenness()
        self.bend = doubts.bend(step)
        self.snr = step.snr / np.sqrt(self.unevenness)

        # A mode either decays, or is kept going by a random force that makes up for its damping.
        poles = step.new.poles
        least = MIN_DAMPING * poles.real
        decays = poles.imag > np.maximum(least, 3 * step.sigma * np.sqrt(self.unevenness))
        sustained_width = 2 * np.pi * step.new.knees**2 / step.snr**2
        for peak in np.flatnonzero(~decays & (sustained_width > 0)).tolist():
            sustained_width[peak] *= min(1, 1.5 * self.history.persistence(peak))
        self.is_steady: Flags = ~decays & (sustained_width < np.maximum(least, BLUR))
        fades = (step.free_share > 0.5) | (self.history.opening_share() > 0.85)
        self.is_ring_down: Flags = fades & ~self.is_steady & (self.snr > MIN_SNR)
        # Carrying a pole to vanishing amplitude costs much accuracy, so a ring-down that fits in
        # every other way needs twice the evidence.
        needed = np.where(step.new.knees > 0, BENT, 2 * BENT)
        self.is_bent: Flags = self.is_ring_down & (self.bend.evidence > needed)
        self.is_suspect: Flags = self.is_ring_down & (self.bend.evidence > needed / 2.5)
        self.is_disturbed = self.is_bent | (self.is_ring_down & (self.unevenness > DISTURBED))

    def measured(self, is_bent: Flags) -> Measured:
        """The poles with their errors. The bent ones are carried to vanishing amplitude."""
        step = self.step
        shift = np.where(is_bent, self.bend.shift, 0)
        factor = self.unevenness * np.where(is_bent, self.bend.variance_factor, 1)
        is_forced = step.old.knees > 0
        if is_forced.any():
            if (is_shaken := is_forced & ~self.is_ring_down & ~self.is_steady & ~is_bent).any():
                calm_shift, calm_factor = self.history.calmed()
                shift += np.where(is_shaken, calm_shift, 0)
                factor = np.where(is_shaken, calm_factor, factor)
            tilt_shift, tilt_factor = doubts.tilt(step)
            shift, factor = shift + tilt_shift, factor * tilt_factor
        # A bend or a hidden pole may be too slight to prove, and still shift the frequency.
        may_be_bent = is_bent | self.is_suspect
        doubt = EXTRAPOLATION_DOUBT * np.abs(self.bend.shift.real) * may_be_bent
        return Measured(step.new.poles + shift, step.sigma * np.sqrt(factor), doubt)


def with_hidden_poles(fit: Fit) -> Fit:
    """The fit with a second pole beside each one that then leaves nothing but noise."""
    step, known = fit.step, fit.step.new
    # Wind forces every mode, so a force on only a few is more likely a misfit.
    is_forced = known.knees > 0
    is_odd = (is_forced.mean() < 0.4) | (fit.is_ring_down & (step.free_share > 0.9))
    suspects = np.flatnonzero(
        fit.is_disturbed | fit.is_suspect & ~is_forced | (is_forced & is_odd)
    ).tolist()
    pairs = {peak: pair for peak in suspects if (pair := _as_two_poles(step, peak))}
    for _ in range(2):  # the second time with only those that proved genuine
        if not pairs:
            break
        others = known.only(np.setdiff1d(np.arange(known.poles.size), list(pairs)))
        guess = reduce(Poles.joined, pairs.values(), others)
        if not (better := fit_poles(step.bands.spectrum, guess)):
            break
        trial = Fit(better)
        is_clean = ~trial.is_bent & (better.new.knees < better.bands.reach / 8)
        # Two poles mimic a wide swing too, but never explain all of a recording that has one.
        if is_clean.mean() < 0.8:
            break
        genuine = {
            peak: pair for peak, pair in pairs.items() if is_clean[better.new.nearest(pair)].all()
        }
        if len(genuine) == len(pairs):
            return trial
        pairs = genuine
    return fit


def _as_two_poles(step: Step, peak: int) -> Poles | None:
    """The band of a peak as a ratio of polynomials with two poles, if that fits far better."""
    band, centre = step.bands.slices[peak], step.new.poles[peak].real
    x, values = step.bands.positions[band].real - centre, step.bands.values[band]
    if x.size < 16:
        return None
    design = np.column_stack([x * values, values, np.vander(x, 4)])
    left_over = squared(step.errors[band]) / (squared(step.offsets[band]) + BLUR**2)
    width = max(step.new.poles[peak].imag, 0.5)
    window = np.ones(min(2 * round(width / step.bands.spacings[peak]) + 1, x.size))
    roots = np.array([0, x[np.convolve(left_over, window, "same").argmax()]]) + 1j * width
    for _ in range(5):  # Sanathanan and Koerner's iteration
        weights = np.prod(squared(x - roots[:, None]) + BLUR**2, axis=0) ** -0.5
        weighted = design * weights[:, None]
        scales = np.linalg.norm(weighted, axis=0) + 1e-300
        solution = (
            np.linalg.lstsq(weighted / scales, weights * x**2 * values, rcond=None)[0] / scales
        )
        roots = np.roots([1, -solution[0], -solution[1]]).astype(complex)
    noise = np.mean(squared(weights * (x**2 * values - design @ solution)))
    # A second pole at the very same frequency is how a slight bend looks.
    is_distinct = abs(roots[0].real - roots[1].real) > max(1, roots.imag.min() / 2)
    is_inside = (np.abs(roots) < x.max()).all() and roots.imag.min() > -0.5
    if not (
        is_distinct
        and is_inside
        and x.size * np.log(left_over.mean() / (noise + 1e-300)) > 1.2 * BENT
    ):
        return None
    starts = np.polyval(solution[2:], roots) / (roots - roots[::-1])
    channels = step.new.channels[[peak, peak]]
    return Poles(channels, centre + roots, starts, np.zeros(2), np.full(2, noise + 1e-300))


def measure_again(fit: Fit) -> Measured:
    """Each pole as measured from whichever start in the signal errs least."""
    best = fit.measured(fit.is_bent)
    if not fit.is_disturbed.any():
        return best
    shared = _doubt_from_widest_swing(fit, best)
    first, values = fit.step.new, fit.step.bands.spectrum.values
    whole = values.shape[1]
    dissent = np.zeros(first.poles.size)
    for share in LATER_STARTS:
        length = fast_length(int(whole * (1 - share)))
        scale = length / whole
        still_rings = np.exp(-2 * np.pi * first.poles.imag.clip(0) * (1 - scale)) > 0.01
        if length < SHORTEST or not (fit.is_disturbed & still_rings).any():
            break
        guess = Poles.guess(Peaks(first.channels, first.poles * scale, np.sqrt(fit.snr))).only(
            still_rings
        )
        if step := fit_poles(Spectrum(values[:, -length:]), guess):
            _keep_better(best, dissent, fit, Fit(step), scale)
    return best._replace(doubt=np.hypot(np.maximum(best.doubt, dissent), shared))


def _doubt_from_widest_swing(fit: Fit, measured: Measured) -> Floats:
    """A swing that detunes its own mode detunes the others, which fade too soon to show it.

    It also splits the faint, faster modes into sidebands, of which the fit may have caught any.
    """
    centres, half_widths = measured.poles.real, measured.poles.imag.clip(0)
    if not fit.is_bent.any():
        return 0 * centres
    widest = np.argmax(fit.step.energy * fit.is_bent)
    amplitudes = np.abs(fit.step.ring_downs)
    is_split = (centres > centres[widest]) & (amplitudes < FAINT * amplitudes[widest])
    detuning = np.where(is_split, np.inf, 1.5 * measured.doubt[widest] / centres[widest] * centres)
    detuning[widest] = 0
    return np.minimum(detuning, half_widths / 2)


def _keep_better(best: Measured, dissent: Floats, fit: Fit, later: Fit, scale: float) -> None:
    """Update `best` from a fit to the last `scale` of the signal.

    `dissent` is by how much a later but noisier measurement contradicts it.
    """
    first = fit.step.new
    found = replace(later.step.new, poles=later.step.new.poles / scale)
    peaks = first.nearest(found)
    poles, noise, doubt = (part / scale for part in later.measured(fit.is_bent[peaks]))
    errors = np.hypot(noise, doubt)
    is_same = np.abs(found.poles - first.poles[peaks]) < 1 + 3 * first.poles.imag[peaks]
    is_usable = fit.is_disturbed[peaks] & is_same & ~later.is_steady & (later.snr > 2 * MIN_SNR)
    is_better = is_usable & (errors < np.hypot(best.noise, best.doubt)[peaks])
    for kept, new in zip(best, (poles, noise, doubt), strict=True):
        kept[peaks[is_better]] = new[is_better]
    dissent[peaks[is_better]] = 0
    beyond = np.abs(poles.real - best.poles.real[peaks]) - 2 * errors
    np.maximum.at(dissent, peaks[is_usable], beyond[is_usable])
