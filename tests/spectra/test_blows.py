"""Several blows in a recording, and several recordings in a calibration."""

import numpy as np
import pytest

from modeshift.measurements import Expected, Recording
from modeshift.spectra.estimate import estimate_blows
from modeshift.spectra.views import prepare
from modeshift_bridge.vibration import quiet, random_forcing, tap, two_plane_tap
from tests.support.taps import MODEL_HZ, RATE_HZ, TIMES_S, draw, measure

DRAWN = Expected(MODEL_HZ, 3 * MODEL_HZ, is_measured=False)


def calibration(*recordings, expected=DRAWN):
    columns = [Recording(samples.reshape(len(samples), -1), RATE_HZ) for samples in recordings]
    return estimate_blows([prepare(recording, expected) for recording in columns], expected)


def swing(hz, start_s, phase=0.0):
    since_s = (TIMES_S - start_s).clip(0)
    return (start_s <= TIMES_S) * np.exp(-0.1 * since_s) * np.sin(2 * np.pi * hz * since_s + phase)


def test_each_blow_is_a_reading_and_together_they_are_one_better_estimate(rng):
    truth = draw(rng)
    samples = np.concatenate([truth.tap(rng, seconds=4, lead_s=0.5) for _ in range(4)])
    blows, whole = calibration(samples), measure(samples)
    assert (len(blows), whole.blows) == (4, 4)
    for estimate in (*blows, whole):
        np.testing.assert_allclose(estimate.frequencies_hz, truth.frequencies_hz, rtol=1e-4)
    assert np.median(whole.sigma_hz / blows[0].sigma_hz) < 0.7


def test_a_soft_nudge_to_a_ringing_beam_starts_a_new_measurement(rng):
    hz = 5 * MODEL_HZ[0]
    estimate = measure(swing(hz, 0) + 0.3 * swing(hz, 4.013, 1) + quiet(rng), 5 * MODEL_HZ)
    assert estimate.blows == 2
    assert estimate.frequencies_hz[0] == pytest.approx(hz, rel=5e-6)


def test_nudges_too_close_to_measure_between_are_a_random_force(rng):
    hz = 5 * MODEL_HZ[0]
    nudges = [swing(hz, start_s, rng.uniform(0, 7)) for start_s in np.arange(0, 10, 0.25)]
    estimate = measure(sum(nudges) + quiet(rng), 5 * MODEL_HZ)
    assert estimate.blows == 1
    assert abs(estimate.frequencies_hz[0] - hz) < 3 * estimate.sigma_hz[0] < 0.015 * hz


def test_a_long_knock_is_left_out(rng):
    samples = random_forcing(MODEL_HZ, rng, seconds=10)
    samples[320:1120] += rng.normal(0, 1, 800)
    (stretch,) = prepare(Recording(samples[:, None], RATE_HZ), DRAWN).stretches
    assert 1120 <= stretch.start < 1400


def test_blows_that_disagree_widen_the_error(rng):
    factors = [0.999, 1, 1.001]
    samples = np.concatenate([tap(MODEL_HZ * f, rng, seconds=4, lead_s=0.5) for f in factors])
    assert np.all(measure(samples).sigma_hz > 3e-4 * MODEL_HZ)


def test_a_blow_that_cannot_be_numbered_alone_is_numbered_by_the_others(rng):
    true_hz = 0.87 * MODEL_HZ
    lone = tap(true_hz[[7]], rng, strays_hz=())
    assert measure(lone).seen == 0
    _, second = calibration(tap(true_hz, rng), lone)
    assert second.frequencies_hz[7] == pytest.approx(true_hz[7], rel=1e-4)


def test_a_blow_with_another_peak_in_a_modes_place_loses_only_that_mode(rng):
    odd_hz = MODEL_HZ * np.where(np.arange(8) == 0, 0.95, 1)
    *_, odd = calibration(*(tap(hz, rng, amplitudes_g=0.5) for hz in (MODEL_HZ, MODEL_HZ, odd_hz)))
    assert odd.seen == 7
    assert odd.reasons[0]


def test_all_readings_of_a_calibration_have_the_same_directions(rng):
    """At 45 degrees to the sensor, each tap alone might call either plane the main one."""
    expected = Expected(MODEL_HZ, MODEL_HZ, is_measured=False, is_round=True)
    taps = [
        two_plane_tap(MODEL_HZ, 1.01 * MODEL_HZ, rng, sensor_deg=45, blow_deg=blow_deg)
        for blow_deg in (20, 50, 70, 130)
    ]
    readings = [estimate.reading() for estimate in calibration(*taps, expected=expected)]
    for reading in readings:
        np.testing.assert_array_equal(reading.directions, readings[0].directions)
        np.testing.assert_allclose(reading.frequencies_hz, readings[0].frequencies_hz, rtol=2e-4)
        np.testing.assert_allclose(reading.side_hz, readings[0].side_hz, rtol=2e-4)
