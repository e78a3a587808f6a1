"""The fit of single peaks, and each way in which a real one departs from a damped sinusoid."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeshift.spectra.peaks import Spectrum, find_peaks
from modeshift_bridge.vibration import quiet, random_forcing, tap
from tests.support.scenes import wind_limit_hz
from tests.support.taps import MODEL_HZ, TIMES_S, assert_found, draw, measure, rms


def ring_down(hz, damping, phase=0.0):
    angle = 2 * np.pi * hz * TIMES_S
    return np.exp(-damping * angle) * np.cos(np.sqrt(1 - damping**2) * angle + phase)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(hz=st.floats(3, 45), damping=st.floats(0.001, 0.04), phase=st.floats(0, 7))
def test_any_ring_down_gives_its_undamped_frequency_and_its_damping(hz, damping, phase):
    noise = np.random.default_rng(0).normal(0, 1e-4, TIMES_S.size)
    estimate = measure(ring_down(hz, damping, phase) + noise, MODEL_HZ * hz / MODEL_HZ[0])
    assert estimate.frequencies_hz[0] == pytest.approx(hz, rel=2e-5)
    assert estimate.damping[0] == pytest.approx(damping, rel=0.01)
    assert estimate.amplitude[0] == pytest.approx(1, rel=0.2)


def test_a_weak_mode_that_fades_at_once_is_found_in_a_long_recording(rng):
    samples = tap(MODEL_HZ[:5], rng, amplitudes_g=[0.5] * 4 + [0.1], damping=[0.002] * 4 + [0.02])
    assert measure(samples).frequencies_hz[4] == pytest.approx(MODEL_HZ[4], rel=5e-3)


@pytest.mark.parametrize("apart", [0.004, 0.006])
def test_a_stray_that_hides_in_a_peak_is_fitted_too(rng, apart):
    truth = draw(rng)._replace(damping=np.full(8, 0.002), amplitudes_g=np.full(8, 0.5))
    estimate = measure(truth.tap(rng, strays_hz=[truth.frequencies_hz[5] * (1 + apart)]))
    assert estimate.frequencies_hz[5] == pytest.approx(truth.frequencies_hz[5], rel=3e-5)
    assert estimate.sigma_hz[5] < 5e-5 * truth.frequencies_hz[5]


def test_a_peak_that_is_two_equal_halves_is_one_mode_with_a_wide_error(rng):
    halves_hz = MODEL_HZ[3] * np.array([0.998, 1.002])
    estimate = measure(tap([*MODEL_HZ[:3], *halves_hz], rng, damping=0.002, amplitudes_g=0.5))
    assert abs(estimate.frequencies_hz[3] - MODEL_HZ[3]) < 2 * estimate.sigma_hz[3]


def test_a_pluck_that_starts_far_out_of_tune_is_measured_from_its_quiet_end(rng):
    envelope = np.exp(-1.5 * TIMES_S)
    phase = 2 * np.pi * 20 * (TIMES_S - 0.05 * (1 - envelope) / 1.5)
    estimate = measure(3 * envelope * np.cos(phase) + quiet(rng), 5 * MODEL_HZ)
    assert abs(estimate.frequencies_hz[0] - 20) < 2 * estimate.sigma_hz[0] < 0.06


def test_a_wide_swing_casts_doubt_on_the_modes_that_it_detunes(rng):
    detuned_s = TIMES_S - 0.004 * (1 - np.exp(-0.4 * TIMES_S)) / 0.4
    angles = 2 * np.pi * np.outer(detuned_s, MODEL_HZ[[0, 3]])
    samples = np.exp(-np.outer(TIMES_S, [0.4, 12])) * np.cos(angles) @ [2, 0.5] + quiet(rng)
    estimate = measure(samples)
    assert abs(estimate.frequencies_hz[3] - MODEL_HZ[3]) < 3 * estimate.sigma_hz[3]


def test_noise_that_follows_the_motion_widens_the_error(rng):
    scores = []
    for _ in range(30):
        jitter = 1 + 0.2 * rng.standard_normal(TIMES_S.size)
        estimate = measure(ring_down(MODEL_HZ[0] * 30, 0.003) * jitter + quiet(rng), MODEL_HZ * 30)
        scores.append((estimate.frequencies_hz[0] - MODEL_HZ[0] * 30) / estimate.sigma_hz[0])
    assert rms(scores) < 1.4


def test_a_machine_tone_beside_a_forced_mode_does_not_drag_it(rng):
    samples = random_forcing(MODEL_HZ, rng, damping=0.003)
    samples += 0.1 * np.sin(2 * np.pi * 1.02 * MODEL_HZ[6] * np.arange(samples.size) / 3200)
    assert_found(measure(samples), MODEL_HZ, relative=5e-3)


def test_a_mode_beside_mains_hum_or_a_stray_keeps_its_accuracy(rng):
    truth = draw(rng)
    hz = truth.frequencies_hz
    samples = truth.tap(rng, mains_hz=hz[1] + 0.2, strays_hz=[hz[3] + 1.0])
    assert_found(measure(samples), hz)


@pytest.mark.parametrize("amplitude_g", [0.5, 1.0, 2.0])
def test_a_softening_beam_gives_its_small_amplitude_frequency(rng, amplitude_g):
    envelope = amplitude_g * np.exp(-0.15 * TIMES_S)
    detuned_s = TIMES_S - 0.002 * (amplitude_g - envelope) / 0.15
    samples = envelope * np.sin(2 * np.pi * MODEL_HZ[0] * detuned_s) + quiet(rng)
    estimate = measure(samples)
    error = abs(estimate.frequencies_hz[0] / MODEL_HZ[0] - 1)
    assert error < 0.1 * 0.002 * amplitude_g
    assert error < estimate.sigma_hz[0] / MODEL_HZ[0]


def test_a_tone_is_placed_within_its_bin_however_wide_its_cell(rng):
    values = (np.sin(2 * np.pi * 1234.52 * TIMES_S) + quiet(rng))[None].astype(np.float32)
    assert abs(find_peaks(Spectrum(values)).poles[0] - 12_345.2) < 1


def test_calm_spells_count_as_much_as_gusts(rng):
    scores = []
    for _ in range(6):
        samples = random_forcing(MODEL_HZ[3:] / 4, rng, 400, damping=0.005, rms_g=1)
        samples *= np.exp(2 * np.sin(np.linspace(0, 7, samples.size)))
        errors_hz = measure(samples, MODEL_HZ / 4, rate_hz=400).frequencies_hz - MODEL_HZ / 4
        scores.append(errors_hz / wind_limit_hz(MODEL_HZ / 4, seconds=120))
    assert rms(scores) < 1.5
