"""Simulated taps with known truth, and the least error with which they can be measured."""

from typing import NamedTuple

import numpy as np

from modeshift.measurements import Expected, Recording
from modeshift.physics.modes import Modes
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge import vibration
from tests.support.cases import PAPER_BEAM

RATE_HZ = 3200.0
MODEL_HZ = Modes(PAPER_BEAM).frequencies_hz
TIMES_S = np.arange(32_000) / RATE_HZ


class Truth(NamedTuple):
    frequencies_hz: np.ndarray
    damping: np.ndarray
    amplitudes_g: np.ndarray

    def tap(self, rng, **options):
        return vibration.tap(
            self.frequencies_hz,
            rng,
            damping=self.damping,
            amplitudes_g=self.amplitudes_g,
            **options,
        )

    def ringing(self, times_s, rng, noise_g=vibration.PLAIN.noise_g):
        """The modes alone, with noise, at any times."""
        angle = 2 * np.pi * np.outer(times_s, self.frequencies_hz)
        waves = np.exp(-self.damping * angle) * np.sin(
            np.sqrt(1 - self.damping**2) * angle + rng.uniform(0, 2 * np.pi, 8)
        )
        return waves @ self.amplitudes_g + rng.normal(0, noise_g, len(times_s))

    def bound_hz(self, chip=vibration.PLAIN, seconds=10.0):
        """Cramer-Rao bound of each mode alone, with amplitude, phase and damping unknown."""
        times_s = np.arange(round(seconds * RATE_HZ))[:, None] / RATE_HZ
        weights = np.exp(-4 * np.pi * self.damping * self.frequencies_hz * times_s)
        centres_s = np.average(times_s + 0 * weights, axis=0, weights=weights)
        spread = (weights * (times_s - centres_s) ** 2).sum(axis=0)
        variance = chip.noise_g**2 + chip.step_g**2 / 12
        return np.sqrt(2 * variance / spread) / (2 * np.pi * self.amplitudes_g)

    def ambient_limit_hz(self, seconds):
        return np.sqrt(self.damping * self.frequencies_hz / (2 * np.pi * seconds))


def draw(rng, frequencies_hz=MODEL_HZ):
    """The beam, a little off the model, with the damping and amplitudes of one tap."""
    return Truth(
        frequencies_hz * rng.uniform(0.99, 1.01),
        rng.uniform(*vibration.DAMPING, 8),
        rng.uniform(*vibration.AMPLITUDE_G, 8),
    )


def measure(samples, expected_hz=MODEL_HZ, from_baseline=False, rate_hz=RATE_HZ, times_s=None):
    recording = Recording(samples.reshape(len(samples), -1), rate_hz, times_s)
    return estimate_modes(recording, Expected(expected_hz, expected_hz * np.nan, from_baseline))


def assert_found(estimate, true_hz, relative=2e-4):
    assert estimate.reasons == (None,) * 8
    np.testing.assert_allclose(estimate.frequencies_hz, true_hz, rtol=relative)
    assert (np.abs(estimate.frequencies_hz - true_hz) < 5 * estimate.sigma_hz).all()


def rms(values):
    return float(np.sqrt(np.nanmean(np.square(values))))
