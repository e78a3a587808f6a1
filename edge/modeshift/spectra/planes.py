"""The two bending planes among a sensor's axes.

A direction in a cross-section is written as a complex number at twice its angle, so that opposite
directions are equal. Its square is then the same for both planes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modeshift.arrays import Floats
from modeshift.spectra.bands import squared
from modeshift.spectra.peaks import Bins, Complexes, Spectrum, cell_power, summits

PAIR_REACH = 0.025
"""The two modes of one number on a round member lie within this share of each other."""
CLEAREST_PEAKS = 12
TURNED = 2.5
"""Standard errors by which a pair must be coupled to be taken as turned from the baseline."""


class _Moments(NamedTuple):
    """Of the peaks of a spectrum, in bins. The matrices are (peaks, axes, axes)."""

    poles: Complexes
    weights: Floats
    motion: Floats
    """The covariance of the motion, with a trace of one."""
    detuning: Floats
    """The same with each bin weighed by its distance from the peak's centroid."""


def find_directions(spectra: Sequence[Bins], has_pairs: bool) -> Floats:
    """(2, axes) unit vectors of the planes in (axes, bins) spectra, the first nearer axis one.

    Where the modes come in close pairs, the direction of a peak is merely that of the force, and
    the planes are those between which the frequency differs most.
    """
    each = [_moments(bins, has_pairs) for bins in spectra]
    _, weights, motion, detuning = (np.concatenate(part) for part in zip(*each, strict=True))
    axes = len(spectra[0])
    if not weights.size:
        return np.eye(axes)[:2]
    section = np.linalg.eigh(np.einsum("p,pij->ij", weights, motion))[1][:, :-3:-1].T
    motion, detuning = (section @ matrices @ section.T for matrices in (motion, detuning))
    leanings = _splitting(motion, detuning) if has_pairs else _leaning(motion)
    angle = np.angle(weights @ np.exp(2j * np.angle(leanings))) / 4
    directions = _rotation(angle) @ section
    directions = directions[np.argsort(-np.abs(directions) @ 0.1 ** np.arange(axes))]
    return directions * np.sign(directions[[0, 1], np.abs(directions).argmax(axis=1)])[:, None]


def uncoupled(spectrum: Spectrum) -> Spectrum:
    """The spectrum of a round member's planes, turned wherever a pair has turned.

    A crack at an angle to the planes gives each pair axes of its own.
    """
    bins = spectrum.bins
    poles, _, motion, detuning = _moments(bins, has_pairs=True)
    splitting = _splitting(motion, detuning)
    # Random forcing leaves a coupling in doubt by twice as much as a frequency.
    is_turned = np.abs(splitting.imag) > TURNED * np.sqrt(2 * poles.imag / np.pi)
    if not is_turned.any():
        return spectrum
    order = np.argsort(poles.real)
    angles = np.where(is_turned, np.angle(splitting**2) / 4, 0)[order]
    knots = np.outer(poles.real[order], [1 - 4 * PAIR_REACH, 1 + 4 * PAIR_REACH]).ravel()
    angle = np.interp(np.arange(bins.shape[1]), np.sort(knots), angles.repeat(2))
    cosines, sines = _rotation(angle.astype(np.float32))[0]
    bins = np.array([cosines * bins[0] + sines * bins[1], cosines * bins[1] - sines * bins[0]])
    values = np.fft.irfft(bins, spectrum.length) * np.float32(spectrum.length)
    return Spectrum(values.astype(np.float32, copy=False), bins)


def _moments(bins: Bins, has_pairs: bool) -> _Moments:
    power = cell_power(bins).sum(axis=0, keepdims=True)
    poles = summits(power, bins.shape[1]).poles[:CLEAREST_PEAKS]
    weights = np.empty(poles.size)
    motion, detuning = np.empty((2, poles.size, len(bins), len(bins)))
    for peak, pole in enumerate(poles.tolist()):
        reach = 3 + 4 * pole.imag + has_pairs * PAIR_REACH * pole.real
        band = bins[:, max(1, round(pole.real - reach)) : round(pole.real + reach) + 1]
        energies = squared(band).sum(axis=0, dtype=float)
        total, positions = energies.sum() + 1e-300, np.arange(energies.size)
        motion[peak] = (band @ band.conj().T).real / total
        detuning[peak] = (
            band * (positions - positions @ energies / total) @ band.conj().T
        ).real / total
        # A machine's tone has a direction of its own, and nearly all its energy in three bins.
        breadth = 1.01 - np.sort(energies)[-3:].sum() / total
        weights[peak] = total * pole.real * breadth**2
    return _Moments(poles, weights / (weights.sum() + 1e-300), motion, detuning)


def _leaning(matrices: Floats) -> Complexes:
    """The principal direction of (peaks, 2, 2) matrices, as long as their eigenvalues differ."""
    return matrices[:, 0, 0] - matrices[:, 1, 1] + 2j * matrices[:, 0, 1]


def _splitting(motion: Floats, detuning: Floats) -> Complexes:
    """The direction of each pair's higher mode, as long as the gap between the two in bins.

    The matrix K of the pair's frequencies obeys K motion + motion K = 2 detuning, whatever the
    force. This is the solution for its part without trace.
    """
    lean, pull = _leaning(motion), 2 * _leaning(detuning)
    return pull + lean * (lean.conj() * pull).real / np.maximum(1 - squared(lean), 1e-4)


def _rotation(angle: Floats) -> Floats:
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
