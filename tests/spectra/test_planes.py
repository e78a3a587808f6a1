"""Both bending planes, from all the axes of a sensor."""

import tracemalloc

import numpy as np
import pytest

from modeshift.measurements import Expected, Recording
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge.vibration import quiet, random_forcing, tap, two_plane_tap, wind
from tests.support.scenes import POLE_HZ
from tests.support.taps import MODEL_HZ, RATE_HZ, measure

MAIN_HZ = np.where(np.arange(8) < 4, POLE_HZ, np.nan)
SIDE_HZ = 1.012 * MAIN_HZ
DRAWN = Expected(POLE_HZ, POLE_HZ, is_measured=False, is_round=True)
CALIBRATED = Expected(POLE_HZ, 1.012 * POLE_HZ, True, True, np.eye(3)[:2])


def assert_within_errors(found_hz, sigma_hz, true_hz):
    np.testing.assert_array_equal(np.isnan(found_hz), np.isnan(true_hz))
    assert not (np.abs(found_hz - true_hz) > 4 * sigma_hz).any()


def assert_planes(estimate, main_hz, side_hz):
    assert_within_errors(estimate.frequencies_hz, estimate.sigma_hz, main_hz)
    assert_within_errors(estimate.side_frequencies_hz, estimate.side_sigma_hz, side_hz)


@pytest.mark.parametrize("wind_deg", [30, 45, 70])
def test_the_planes_of_a_pole_are_found_whatever_the_winds_direction(rng, wind_deg):
    samples = wind(MAIN_HZ, SIDE_HZ, rng, sensor_deg=25, wind_deg=wind_deg, cross_share=0.1)
    estimate = estimate_modes(Recording(samples, 200), DRAWN)
    assert_planes(estimate, MAIN_HZ, SIDE_HZ)
    turn = np.radians(25)
    np.testing.assert_allclose(estimate.directions[0], [np.cos(turn), np.sin(turn), 0], atol=0.06)


def test_the_main_plane_of_a_pole_is_the_one_nearer_the_first_axis(rng):
    samples = wind(MAIN_HZ, SIDE_HZ, rng, sensor_deg=70)
    assert_planes(estimate_modes(Recording(samples, 200), DRAWN), SIDE_HZ, MAIN_HZ)


@pytest.mark.parametrize("sensor_deg", [3, 20])
def test_a_plane_at_rest_does_not_take_the_other_planes_modes(rng, sensor_deg):
    shaken = wind(MAIN_HZ, SIDE_HZ, rng, sensor_deg=sensor_deg, wind_deg=90, cross_share=0)
    tapped = two_plane_tap(MAIN_HZ, SIDE_HZ, rng, 200, 60, sensor_deg=sensor_deg, blow_deg=90)
    for samples in (shaken, tapped):
        estimate = estimate_modes(Recording(samples, 200), CALIBRATED)
        assert_planes(estimate, MAIN_HZ * np.nan, SIDE_HZ)


def test_pairs_that_a_crack_has_turned_keep_their_own_frequencies(rng):
    samples = wind(MAIN_HZ, SIDE_HZ, rng, sensor_deg=30)
    assert_planes(estimate_modes(Recording(samples, 200), CALIBRATED), MAIN_HZ, SIDE_HZ)


def test_a_bars_planes_are_told_apart_by_frequency_even_after_the_sensor_was_turned(rng):
    samples = two_plane_tap(MODEL_HZ, 2 * MODEL_HZ, rng, sensor_deg=100)
    for directions in (None, np.eye(3)[:2]):
        expected = Expected(MODEL_HZ, 2 * MODEL_HZ, directions is not None, directions=directions)
        estimate = estimate_modes(Recording(samples, RATE_HZ), expected)
        assert_planes(estimate, MODEL_HZ, 2 * MODEL_HZ)
        assert estimate.axis == 1


def test_one_channel_gives_a_reading_without_a_side_plane(rng):
    reading = measure(tap(MODEL_HZ, rng)).reading()
    assert (reading.side_hz, reading.side_sigma_hz, reading.directions) == (None, None, None)


@pytest.mark.parametrize("places", [(1, 0.6), (1, 0.7, 0.4), (1, 0.8, 0.6, 0.4, 0.2)])
def test_sensors_along_a_beam_are_not_taken_for_axes(rng, places):
    modes = np.column_stack([tap([hz], rng, strays_hz=(), amplitudes_g=1) for hz in MODEL_HZ])
    waves = np.outer((np.arange(8) + 0.5) * np.pi, places)
    samples = modes @ (np.sin(waves) - np.cos(waves) + np.exp(-waves))
    samples += np.column_stack([quiet(rng) for _ in places])
    estimate = estimate_modes(Recording(samples, RATE_HZ), Expected(MODEL_HZ, 10 * MODEL_HZ, False))
    np.testing.assert_allclose(estimate.frequencies_hz, MODEL_HZ, rtol=1e-4)
    assert estimate.side_seen == 0


def test_a_long_fast_recording_of_a_pole_takes_little_more_memory_than_its_samples(rng):
    slow = wind(MAIN_HZ, SIDE_HZ, rng, seconds=300)
    samples = np.fft.irfft(np.fft.rfft(slow, axis=0), 16 * len(slow), axis=0)
    tracemalloc.start()
    estimate = estimate_modes(Recording(samples, 3200), DRAWN)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_planes(estimate, MAIN_HZ, SIDE_HZ)
    assert peak_bytes < 1.5 * samples.nbytes


def test_cross_talk_that_lags_is_no_side_plane_either(rng):
    main = random_forcing(MODEL_HZ, rng, seconds=30, damping=0.005, rms_g=0.5)
    samples = np.column_stack([main, 0.05 * np.roll(main, 2) + quiet(rng, seconds=30)])
    expected = Expected(MODEL_HZ, 1.005 * MODEL_HZ, True, True, np.eye(2))
    estimate = estimate_modes(Recording(samples, RATE_HZ), expected)
    assert estimate.seen >= 7
    assert estimate.side_seen == 0
