"""The resonances in a free decay, with standard errors that allow for what the fit leaves over."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from modeshift.arrays import Flags, Floats
from modeshift.spectra.backbone import departure, small_amplitude_shift
from modeshift.spectra.periodogram import Complexes, fast_length
from modeshift.spectra.pursuit import Pursuit, pursue
from modeshift.spectra.resonance import Resonance

MIN_DAMPING = 4e-5
"""No structure is damped less: such a line is driven."""
CONTACT_S = 0.1
NONLINEAR = 300.0
"""Misfit of the strongest mode beyond which its skirts would bury the weak ones."""
DOUBT = 0.3
"""Share of an amplitude-dependent shift that is counted as standard error."""


class Decay(NamedTuple):
    resonances: list[Resonance]
    unexplained: float
    """Share of the signal's energy that the resonances leave over."""
    is_exact: bool
    """Whether there are resonances, and only noise is left beneath them."""
    is_distorted: bool
    """Whether any is far from a damped sinusoid."""


def analyse_decay(signal: Floats, absent: Flags, clipped: Flags, rate_hz: float) -> Decay:
    """All are (n,) and start at the blow. The signal has a range of about one."""
    decay = _analyse(signal, absent | clipped, rate_hz)
    if not (decay.is_distorted and clipped[: signal.size // 2].any()):
        return decay
    # Only a model that fits can bridge clipped peaks. So measure from the last of them on,
    # and take from the whole signal, as it is, just the modes that have faded by then.
    after = slice(int(np.flatnonzero(clipped[: signal.size // 2])[-1]) + 1, None)
    decay = _analyse(signal[after], (absent | clipped)[after], rate_hz)
    if not decay.resonances:
        return decay
    main_hz = max(decay.resonances, key=lambda line: line.snr).frequency_hz
    known_hz = np.array([line.frequency_hz for line in decay.resonances])
    faded = [
        replace(line, sigma_hz=max(line.sigma_hz, 0.5 * line.damping * line.frequency_hz))
        for line in _analyse(signal, absent, rate_hz).resonances
        if abs(line.frequency_hz / main_hz - round(line.frequency_hz / main_hz)) > 0.25
        and np.abs(known_hz / line.frequency_hz - 1).min() > 0.03
    ]
    return decay._replace(resonances=decay.resonances + faded)


def _analyse(signal: Floats, missing: Flags, rate_hz: float) -> Decay:
    used = slice(0, fast_length(signal.size))
    state = pursue(signal[used], missing[used])
    if skip := _contact_length(state.fit.residual, rate_hz):
        used = slice(skip, skip + fast_length(signal.size - skip))
        state = pursue(signal[used], missing[used])
    misfit = state.misfit(state.rest.bins)
    signal, missing = signal[used], missing[used]
    unexplained = float(state.fit.residual @ state.fit.residual / (signal @ signal))
    if not misfit.size:
        return Decay([], unexplained, is_exact=False, is_distorted=False)

    leftover = state.rest.bins
    main = state.fit.energies.argmax()
    is_distorted = bool(misfit.max() > NONLINEAR)
    if misfit[main] > NONLINEAR:
        distortion = departure(state.fit.poles[main], state.fit.residual, missing)
        state = pursue(signal - distortion, missing)
        leftover = state.rest.bins + np.fft.rfft(distortion)
        misfit = state.misfit(leftover)
    noise = state.floor / np.count_nonzero(~missing)
    resonances = _resonances(state, noise, misfit, leftover, rate_hz / signal.size)
    return Decay(resonances, unexplained, bool((misfit == 1).all()), is_distorted)


def _roughness(residual: Floats, blocks: int) -> Floats:
    """(blocks,) energy of the residual's steps, which a slow misfit hardly enters."""
    steps = np.diff(residual)
    steps = steps[: steps.size // blocks * blocks].reshape(blocks, -1)
    return np.einsum("ij,ij->i", steps, steps) + 1e-30


def _contact_length(residual: Floats, rate_hz: float) -> int:
    """Leading samples in which the hand or hammer still touches the beam."""
    block = max(8, round(CONTACT_S / 16 * rate_hz))
    blocks = min(96, residual.size // (2 * block))
    if blocks < 16:
        return 0
    energy = _roughness(residual[: blocks * block + 1], blocks)
    rough = np.flatnonzero(energy[: blocks // 6] > 20 * np.sort(energy)[blocks // 2] + 1e-7)
    return int(rough[-1] + 1) * block if rough.size else 0


def _early_noise(poles: Complexes, residual: Floats) -> Floats:
    """Noise while each pole rings over the average. Timing jitter makes it follow the signal."""
    blocks = min(128, residual.size // 16)
    energy = _roughness(residual, blocks)
    weights = np.exp(2 * poles.real[:, None] * np.arange(blocks) / blocks)
    return np.maximum(1, weights @ energy / weights.sum(axis=1) / energy.mean())


def _resonances(
    state: Pursuit, noise: Floats, misfit: Floats, leftover: Complexes, bin_hz: float
) -> list[Resonance]:
    """`noise` is the variance at each pole's frequency, and `leftover` the FFT of the unfitted."""
    fit = state.fit
    early = _early_noise(fit.poles, fit.residual)
    sigma = np.sqrt(fit.unit_variance * noise * early)
    decay, angle = -fit.poles.real, fit.poles.imag.copy()
    # A tone that swells or wanders has a misfit, and then a slight decay proves nothing.
    sigma = np.maximum(sigma, np.minimum(sigma * np.sqrt(misfit), 0.2 * np.maximum(decay, 1)))
    steady = (decay < np.minimum(4 * sigma, 20)) | (decay < MIN_DAMPING * angle)
    main, detuning = fit.energies.argmax(), 0.0
    for index in np.flatnonzero((misfit > 1) & ~steady):
        shift, at_start = small_amplitude_shift(fit.poles[index], fit.amplitudes[index], leftover)
        if index == main:
            angle[index] += shift
            sigma[index] = np.hypot(sigma[index], DOUBT * shift)
            detuning = at_start / angle[index]
        else:  # a hidden neighbour or the largest motion may as well be what bends this one
            sigma[index] = np.hypot(sigma[index], min(abs(shift), 0.002 * angle[index]))
    if detuning or (misfit[main] > NONLINEAR and not steady[main]):
        # The largest motion detunes the other modes too, which fade too soon to show it.
        # It also splits the faint ones into sidebands, of which the fit may catch any.
        faint = np.abs(fit.amplitudes) < 0.05 * abs(fit.amplitudes[main])
        doubt = np.hypot(DOUBT * detuning * angle, decay * np.where(faint, 0.5, 0.15))
        doubt[main] = 0
        sigma = np.hypot(sigma, doubt)
    angle = np.hypot(angle, decay)  # the undamped frequency
    hz = bin_hz / (2 * np.pi)
    columns = angle * hz, sigma * hz, decay / angle, abs(fit.amplitudes), state.snr / np.sqrt(early)
    return [Resonance(*row) for row in zip(*(c.tolist() for c in (*columns, steady)), strict=True)]
