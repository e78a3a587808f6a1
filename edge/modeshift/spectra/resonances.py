"""The resonances in one stretch of signal, before it is known which mode each is, if any."""

import math
from dataclasses import dataclass, replace

import numpy as np

from modeshift.arrays import Flags, Floats
from modeshift.spectra.bands import squared
from modeshift.spectra.departures import Fit, measure_again, with_hidden_poles
from modeshift.spectra.gaps import refilled
from modeshift.spectra.peaks import Spectrum, find_peaks
from modeshift.spectra.poles import MAX_DAMPING, MIN_SNR, Poles, Step, fit_poles

MOST_REFILLS = 6
MISALIGNMENT = 0.02
"""Usual error, in radians, of the direction of a plane."""


@dataclass(frozen=True, slots=True)
class Resonance:
    channel: int
    frequency_hz: float
    """Undamped, and at vanishing amplitude."""
    noise_hz: float
    """The part of the standard error that further blows average away."""
    doubt_hz: float
    """The part that they share."""
    damping: float
    """Ratio to critical damping."""
    amplitude: float
    """At the blow, or typical under random forcing."""
    rms: float
    """Over the whole stretch."""
    snr: float
    """Root of its energy over the noise's variance."""
    rings_down: bool
    """Whether it is mostly the decay after a blow."""
    is_steady: bool
    """Whether it neither decays nor fluctuates, as hum and the tones of machines do."""

    @property
    def sigma_hz(self) -> float:
        return math.hypot(self.noise_hz, self.doubt_hz)


def find_resonances(spectrum: Spectrum, missing: Flags, rate_hz: float) -> list[Resonance]:
    """There is one channel, or one for each plane. The (n,) `missing` samples hold only a guess."""
    length = spectrum.length
    step = fit_poles(spectrum, Poles.guess(find_peaks(spectrum)))
    for _ in range(MOST_REFILLS if 0 < np.count_nonzero(missing) < length else 0):
        if not step or (filled := refilled(spectrum.values, missing, step)) is None:
            break
        spectrum = Spectrum(filled)
        step = fit_poles(spectrum, Poles.guess(find_peaks(spectrum)))
    if not step:
        return []

    fit = with_hidden_poles(Fit(step))
    step = fit.step
    poles, noise, doubt = measure_again(fit)
    is_echo, leak = _other_channel(step)
    bin_hz, undamped = rate_hz / length, np.abs(poles)
    share = step.free_share
    columns = (
        step.new.channels,
        undamped * bin_hz,
        noise * bin_hz,
        np.hypot(doubt, leak) * bin_hz,
        poles.imag.clip(0) / undamped,
        2 * np.sqrt(share * squared(step.ring_downs) + (1 - share) * step.energy),
        np.sqrt(2 * step.energy),
        fit.snr,
        fit.is_ring_down & (poles.imag > 3 * noise),
        fit.is_steady,
    )
    found = [Resonance(*row) for row in zip(*(c[~is_echo].tolist() for c in columns), strict=True)]
    sound = [line for line in found if line.snr > MIN_SNR and line.damping < MAX_DAMPING]
    return _merged(sound, bin_hz)


def _merged(lines: list[Resonance], bin_hz: float) -> list[Resonance]:
    """Two resonances within each other's width may be one that is not quite a damped sinusoid.

    The stronger stands for both, with the doubt that the other casts on it.
    """
    kept: list[Resonance] = []
    for line in sorted(lines, key=lambda line: -line.rms):
        for index, other in enumerate(kept):
            apart_hz = abs(line.frequency_hz - other.frequency_hz)
            reach_hz = bin_hz + 1.5 * (line.damping + other.damping) * line.frequency_hz
            are_modes = not (line.is_steady or other.is_steady)
            if line.channel == other.channel and are_modes and apart_hz < reach_hz:
                share = line.rms**2 / (line.rms**2 + other.rms**2)
                doubt_hz = math.hypot(other.doubt_hz, share * apart_hz)
                kept[index] = replace(other, doubt_hz=doubt_hz)
                break
        else:
            kept.append(line)
    return kept


def _other_channel(step: Step) -> tuple[Flags, Floats]:
    """Which poles only echo the other channel, and the error in bins from its forced motion."""
    bands, new = step.bands, step.new
    if len(bands.spectrum.bins) == 1:
        return np.zeros(new.poles.size, bool), np.zeros(new.poles.size)
    own, other = bands.values, bands.of(1 - new.channels)
    focus = 1 / (step.offsets.real**2 + bands.spread(1 + 4 * new.poles.imag**2)) ** 2
    own_power, other_power, shared = bands.total(
        focus * np.stack([squared(own), squared(other), (own * other.conj()).real])
    )
    ratio = np.sqrt(other_power / (own_power + 1e-300))
    # Of two channels that carry one motion, the weaker is the stronger times a real number.
    unexplained = own_power - shared**2 / (other_power + 1e-300)
    is_echo = unexplained < 0.01 * own_power + 5 * new.noise * bands.total(focus)

    partners = new.poles[new.nearest(replace(new, channels=1 - new.channels))]
    has_partner = np.isin(1 - new.channels, new.channels)
    apart = np.where(has_partner, np.abs(new.poles - partners), np.inf)
    is_echo |= (step.free_share > 0.9) & (apart < new.poles.imag / 8)
    overlaps = (new.knees > 0) & (apart < 1 + 4 * new.poles.imag)
    return is_echo & (ratio > 1), MISALIGNMENT * ratio * np.where(overlaps, apart, 0)
