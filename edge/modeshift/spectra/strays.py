"""How likely a resonance is to be there without being a bending mode of the plane."""

from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean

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
MAINS_HZ = 50.0, 60.0, 100.0, 120.0, 150.0, 180.0


def is_tone(line: Resonance) -> bool:
    """Whether it is driven from outside. Hum that comes and goes is still hum."""
    is_lasting = line.damping < 5e-4 or not line.rings_down
    is_hum = is_lasting and any(abs(line.frequency_hz / hz - 1) < 0.002 for hz in MAINS_HZ)
    return line.is_steady or is_hum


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
    hz, amplitudes, rms = np.array([(x.frequency_hz, x.amplitude, x.rms) for x in lines]).T

    def over_leading(power: int) -> Floats:
        sizes = sorted(line.amplitude / line.frequency_hz**power for line in everything)
        return amplitudes / hz**power / fmean(sizes[-expected_hz.size :])

    # A hard blow leaves the low modes small in acceleration, so they may lead in velocity instead.
    weakness = 1 / (1 + (np.maximum(over_leading(0), over_leading(1)) / WEAK) ** 4)
    logs = np.log(hz)
    gaps = np.maximum(np.interp(logs, *_spacing(tuple(expected_hz.tolist()))), NARROWEST_GAP)
    # Between two modes there is room for one mode only, so comparable lines there show strays.
    energies = amplitudes * rms
    are_near = np.abs(logs[:, None] - logs) < gaps[:, None] / 3
    are_near.flat[:: hz.size + 1] = False
    rivals = are_near @ (energies / (1 + distortion)) / energies
    return (STRONG_STRAYS + WEAK_STRAYS * weakness + RIVAL_STRAYS * rivals) / gaps


@lru_cache(maxsize=128)
def _spacing(expected_hz: tuple[float, ...]) -> tuple[Floats, Floats]:
    """The logarithm of each frequency, and how far apart those lie there."""
    logs = np.log(expected_hz)
    return logs, np.gradient(logs) if logs.size > 1 else np.ones(1)


def distortion_density(
    lines: Sequence[Resonance], everything: Sequence[Resonance], expected_hz: Floats
) -> Floats:
    """As `stray_density`, of the harmonics of the widest motion and the beats of the tones."""
    hz, sigma_hz, amplitudes = np.array(
        [(line.frequency_hz, line.sigma_hz, line.amplitude) for line in lines]
    ).T
    parent = max(everything, key=lambda line: line.amplitude)
    orders = np.maximum(np.rint(hz / parent.frequency_hz), 2)
    slack_hz = np.hypot(sigma_hz, DRIFT * hz + 2 * orders * parent.doubt_hz)
    chance = (amplitudes < FAINT * parent.amplitude) / (1 + (orders / 12) ** 2)
    # The modes of a pinned beam or a taut wire are themselves multiples of the first.
    ratios = (expected_hz[1:3] / expected_hz[0]).tolist()
    chance *= any(abs(ratio - round(ratio)) > 0.01 * round(ratio) for ratio in ratios)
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
