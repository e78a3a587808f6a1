"""How likely a resonance is to be there without being a bending mode of the plane."""

from collections.abc import Sequence

import numpy as np

from modeshift.arrays import Floats
from modeshift.spectra.departures import FAINT
from modeshift.spectra.resonances import Resonance

STRONG_STRAYS, WEAK_STRAYS = 0.01, 0.7
"""Twisting, sideways and support modes that are expected between two bending modes."""
WEAK = 0.2
"""Share of the leading resonances' mean amplitude below which one counts as weak."""
RIVAL_STRAYS = 0.5
"""Further strays that are expected for each neighbouring resonance of the same size."""
NARROWEST_GAP = 0.1
DRIFT = 0.0015
"""A distortion product is strongest while its parent is detuned by about this share."""
MAINS_HZ = np.array([50.0, 60.0, 100.0, 120.0, 150.0, 180.0])


def is_tone(line: Resonance) -> bool:
    """Whether it is driven from outside. Hum that comes and goes is still hum."""
    is_lasting = line.damping < 5e-4 or not line.rings_down
    return line.is_steady or (is_lasting and np.abs(line.frequency_hz / MAINS_HZ - 1).min() < 0.002)


def stray_density(
    lines: Sequence[Resonance],
    everything: Sequence[Resonance],
    expected_hz: Floats,
    distortion: Floats,
) -> Floats:
    """(lines,) strays like each line that are expected for each unit of log frequency.

    `everything` also holds the tones, and `expected_hz` is rising and finite. A line with a high
    density of `distortion` is no rival to its neighbours.
    """
    logs = np.log([line.frequency_hz for line in lines])
    amplitudes = np.array([line.amplitude for line in lines])
    # A hard blow leaves the low modes small in acceleration, so they may lead in velocity instead.
    strengths = np.zeros(len(lines))
    for power in (0, 1):
        sizes = sorted(line.amplitude / line.frequency_hz**power for line in everything)
        leading = np.mean(sizes[-expected_hz.size :])
        strengths = np.maximum(strengths, amplitudes / np.exp(power * logs) / leading)
    weakness = 1 / (1 + (strengths / WEAK) ** 4)
    expected = np.log(expected_hz)
    spacing = np.gradient(expected) if expected.size > 1 else np.ones(1)
    gaps = np.maximum(np.interp(logs, expected, spacing), NARROWEST_GAP)
    # Between two modes there is room for one mode only, so comparable lines there show strays.
    energies = amplitudes * np.array([line.rms for line in lines])
    are_near = np.abs(logs[:, None] - logs) < gaps[:, None] / 3
    np.fill_diagonal(are_near, False)
    rivals = are_near @ (energies / (1 + distortion)) / energies
    return (STRONG_STRAYS + WEAK_STRAYS * weakness + RIVAL_STRAYS * rivals) / gaps


def distortion_density(
    lines: Sequence[Resonance], everything: Sequence[Resonance], expected_hz: Floats
) -> Floats:
    """As `stray_density`, of the harmonics of the widest motion and the beats of the tones."""
    hz, sigma_hz, amplitudes = np.array(
        [(line.frequency_hz, line.sigma_hz, line.amplitude) for line in lines]
    ).T
    parent = max(everything, key=lambda line: line.amplitude)
    orders = np.round(hz / parent.frequency_hz).clip(2)
    slack_hz = np.hypot(sigma_hz, DRIFT * hz + 2 * orders * parent.doubt_hz)
    chance = (amplitudes < FAINT * parent.amplitude) / (1 + (orders / 12) ** 2)
    # The modes of a pinned beam or a taut wire are themselves multiples of the first.
    ratios = expected_hz[1:3] / expected_hz[0]
    chance *= np.abs(ratios / ratios.round() - 1).max(initial=0) > 0.01
    density = chance * _normal(hz - orders * parent.frequency_hz, slack_hz)
    if parent.doubt_hz:
        # High harmonics lie too densely to be told by their place. They outlast the modes near
        # them, since the wide swing keeps feeding them.
        outlasts = np.array([line.damping < parent.damping / 2 for line in lines])
        density += (
            outlasts * (amplitudes < FAINT * parent.amplitude) * (orders > 24) / parent.frequency_hz
        )

    tones = sorted(
        (line for line in everything if line.is_steady), key=lambda line: -line.amplitude
    )
    if len(tones) > 1:
        tones_hz = np.array([tone.frequency_hz for tone in tones[:8]])
        beats_hz = np.abs(tones_hz[:, None] + np.append(tones_hz, -tones_hz)).ravel()
        apart_hz = np.abs(hz[:, None] - beats_hz).min(axis=1)
        density += (amplitudes < tones[0].amplitude) * _normal(apart_hz, 2 * sigma_hz)
    return density * hz


def _normal(values: Floats, sigma: Floats) -> Floats:
    return np.exp(-0.5 * (values / sigma) ** 2) / (np.sqrt(2 * np.pi) * sigma)
