"""Simulated recordings that break the model of a clean tap, each with its true frequencies."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from modeshift.diagnosis.baseline import expectation
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.measurements import Expected, Recording
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge import vibration
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import NOW, noisy, site
from tests.support.taps import MODEL_HZ, RATE_HZ, draw

POLE_HZ = np.array([1.3, 6.2, 16.1, 31.0, 50.9, 75.8, 105.7, 140.6])


class Scene(NamedTuple):
    recording: Recording
    expected: Expected
    main_hz: np.ndarray
    side_hz: np.ndarray = np.full(8, np.nan)


def one_channel(samples, true_hz, drawn_hz=MODEL_HZ, rate_hz=RATE_HZ):
    expected = Expected(drawn_hz, 10 * drawn_hz, is_measured=False)
    return Scene(Recording(samples[:, None], rate_hz), expected, true_hz)


def as_built(rng, drawn_hz=MODEL_HZ):
    """Sizes up to 8 % off the drawing, in a clamp that lowers mode 1 by up to 10 %."""
    softness = rng.uniform(0, 0.1) * (drawn_hz[0] / drawn_hz) ** 0.2
    return draw(rng, drawn_hz * rng.uniform(0.92, 1.08) * (1 - softness))


def clean_tap(rng):
    truth = as_built(rng)
    return one_channel(truth.tap(rng, lead_s=rng.uniform(0, 1)), truth.frequencies_hz)


def _windy(truth, rng, seconds=10.0):
    return vibration.random_forcing(
        truth.frequencies_hz, rng, seconds=seconds, damping=truth.damping
    )


def knock_in_wind(rng):
    """A quarter of a second of rattling, which the modes also feel."""
    truth = as_built(rng)
    samples = _windy(truth, rng)
    force = rng.normal(0, 1, 800)
    times_s = np.arange(samples.size - 320) / RATE_HZ
    angle = 2 * np.pi * np.outer(times_s, truth.frequencies_hz)
    waves = np.exp(-truth.damping * angle) * np.sin(np.sqrt(1 - truth.damping**2) * angle)
    samples[320:] += np.convolve(waves.sum(axis=1), force)[: times_s.size] * rng.uniform(0, 0.01)
    samples[320:1120] += force
    return one_channel(samples, truth.frequencies_hz)


def light_tap_in_wind(rng):
    truth = as_built(rng)
    truth = truth._replace(amplitudes_g=truth.amplitudes_g * rng.uniform(0.2, 1))
    samples = _windy(truth, rng) + truth.tap(rng, seconds=9.9, lead_s=0.1, strays_hz=())
    return one_channel(samples, truth.frequencies_hz)


def firm_pluck(rng):
    """Mode 1 rings up to 5 % low and is damped more while it swings wide, and has harmonics."""
    drawn_hz = MODEL_HZ * rng.uniform(1, 5)
    truth = as_built(rng, drawn_hz)
    hz, times_s = truth.frequencies_hz[0], np.arange(32_000) / RATE_HZ
    decay, friction = 2 * np.pi * hz * rng.uniform(0.003, 0.012), rng.uniform(0, 2)
    envelope = 1 / ((1 + friction) * np.exp(decay * times_s) - friction)
    detuning = 10 ** rng.uniform(-3, -1.3) * envelope ** rng.choice([1, 1.5, 2])
    phase = np.cumsum(np.sqrt((2 * np.pi * hz) ** 2 - decay**2) * (1 - detuning)) / RATE_HZ
    swing = envelope * np.cos(phase)
    faint = truth._replace(amplitudes_g=np.append(0, 0.3 * 0.3 ** np.arange(7)))
    samples = faint.tap(rng, lead_s=0.3, strays_hz=())
    samples[960:] += 3 * swing + 0.05 * swing**2 + 0.1 * swing**7
    return one_channel(samples, truth.frequencies_hz, drawn_hz)


def repeated_blows(rng):
    """Each blow, hard or soft, falls on the ringing of those before it."""
    truth = as_built(rng)
    samples = vibration.quiet(rng, seconds=20)
    for start in (np.cumsum(rng.uniform(0.3, 5, 4)) * RATE_HZ).astype(int):
        softness = rng.choice([1, 0.3]) ** np.arange(8)
        blow = truth._replace(amplitudes_g=draw(rng).amplitudes_g * softness)
        samples[start:] += blow.ringing(np.arange(samples.size - start) / RATE_HZ, rng, noise_g=0)
    return one_channel(samples, truth.frequencies_hz)


def folded_modes(rng):
    """A short beam on an ADXL345, with two more modes than are expected."""
    drawn_hz = MODEL_HZ * rng.uniform(3, 12)
    true_hz = as_built(rng, drawn_hz).frequencies_hz
    all_hz = np.append(true_hz, true_hz[-1] * np.array([1.284, 1.604]))
    samples = vibration.tap(all_hz, rng, strays_hz=(), chip=vibration.ADXL345)
    return one_channel(samples, true_hz, drawn_hz)


def pairs(rng, modes=4, lowest_gap=0.004, highest_gap=0.016):
    """The main and side frequencies of a round pole, whose sensor is turned by up to 40 degrees."""
    main_hz = np.where(np.arange(8) < modes, POLE_HZ * rng.uniform(0.9, 1.05), np.nan)
    side_hz = main_hz * (1 + rng.choice([-1, 1]) * rng.uniform(lowest_gap, highest_gap, 8))
    return main_hz, side_hz, rng.uniform(-40, 40)


def wind_on_a_pole(rng, rate_hz=200.0, **options):
    main_hz, side_hz, sensor_deg = pairs(rng)
    samples = vibration.wind(main_hz, side_hz, rng, rate_hz, sensor_deg=sensor_deg, **options)
    expected = Expected(POLE_HZ, POLE_HZ, is_measured=False, is_round=True)
    return Scene(Recording(samples, rate_hz), expected, main_hz, side_hz)


def tap_on_a_pole(rng, blow_deg=None):
    main_hz, side_hz, sensor_deg = pairs(rng, 8, 0.003, 0.02)
    blow_deg = rng.uniform(20, 70) if blow_deg is None else blow_deg
    samples = vibration.two_plane_tap(
        main_hz, side_hz, rng, 1000, 20, 0.5, blow_deg=blow_deg, sensor_deg=sensor_deg
    )
    expected = Expected(POLE_HZ, POLE_HZ, is_measured=False, is_round=True)
    return Scene(Recording(samples, 1000), expected, main_hz, side_hz)


def tap_on_a_bar(rng, blow_deg=None):
    """The sensor is turned at any angle."""
    drawn_side_hz = MODEL_HZ * rng.uniform(1.5, 6)
    main_hz, side_hz = (as_built(rng, hz).frequencies_hz for hz in (MODEL_HZ, drawn_side_hz))
    blow_deg = rng.uniform(20, 70) if blow_deg is None else blow_deg
    samples = vibration.two_plane_tap(
        main_hz, side_hz, rng, lead_s=0.2, blow_deg=blow_deg, sensor_deg=rng.uniform(0, 360)
    )
    expected = Expected(MODEL_HZ, drawn_side_hz, is_measured=False)
    return Scene(Recording(samples, RATE_HZ), expected, main_hz, side_hz)


ONE_CHANNEL = (
    clean_tap,
    knock_in_wind,
    light_tap_in_wind,
    firm_pluck,
    repeated_blows,
    folded_modes,
)
SCENES = (*ONE_CHANNEL, tap_on_a_bar, tap_on_a_pole, wind_on_a_pole)


def wind_limit_hz(true_hz, seconds=600, damping=0.005):
    """The least standard error of a frequency under random forcing."""
    return np.sqrt(damping * true_hz / (2 * np.pi * seconds))


class Trials(NamedTuple):
    """Arrays are (trials, 16): the main plane's modes, and then the side plane's."""

    true_hz: np.ndarray
    found_hz: np.ndarray
    sigma_hz: np.ndarray

    @property
    def errors_hz(self):
        return self.found_hz - self.true_hz

    @property
    def found(self):
        return np.isfinite(self.errors_hz).sum() / np.isfinite(self.true_hz).sum()

    @property
    def covered(self):
        """The share of the modes found that lie within 1.96 standard errors of the truth."""
        is_within = np.abs(self.errors_hz) < 1.96 * self.sigma_hz
        return is_within.sum() / np.isfinite(self.errors_hz).sum()

    @property
    def misnumbered(self):
        """How many modes are not there, or off by both 0.3 % and five standard errors."""
        limit_hz = np.maximum(0.003 * self.true_hz, 5 * self.sigma_hz)
        return int((np.isfinite(self.found_hz) & ~(np.abs(self.errors_hz) < limit_hz)).sum())


def trials(scene, rng, count):
    rows = []
    for _ in range(count):
        recording, expected, main_hz, side_hz = scene(rng)
        estimate = estimate_modes(recording, expected)
        found_hz = np.append(estimate.frequencies_hz, estimate.side_frequencies_hz)
        sigma_hz = np.append(estimate.sigma_hz, estimate.side_sigma_hz)
        rows.append([np.append(main_hz, side_hz), found_hz, sigma_hz])
    return Trials(*np.swapaxes(rows, 0, 1))


def report_when_intact(scene, rng):
    """The diagnosis of a one-channel scene, against a baseline that is true to 30 ppm."""
    recording, drawn, true_hz, _ = scene(rng)
    shortening = np.sqrt(drawn.frequencies_hz[0] / MODEL_HZ[0])
    beam = site(replace(PAPER_BEAM, length_mm=float(PAPER_BEAM.length_mm / shortening)))
    baseline = calibrate([noisy(true_hz, 3e-5, rng) for _ in range(8)], beam, NOW).baseline
    reading = estimate_modes(recording, expectation(beam.member, baseline)).reading()
    return Diagnoser(beam, baseline, None).judge(reading, NOW)
