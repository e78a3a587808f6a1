"""Which peak is which mode, and which is none."""

from itertools import combinations

import numpy as np
import pytest

from modeshift.spectra.numbering import _pairings
from modeshift_bridge.vibration import ADXL345, quiet, random_forcing, tap
from tests.support.taps import MODEL_HZ, TIMES_S, assert_found, draw, measure


def test_the_sums_over_assignments_equal_those_of_listing_them_all(rng):
    odds = rng.exponential(size=(3, 5, 1))
    total, held = 0, np.zeros_like(odds)
    for count in range(4):
        for modes in combinations(range(3), count):
            for lines in combinations(range(5), count):
                weight = odds[modes, lines].prod()
                total += weight
                held[modes, lines] += weight
    pairings, totals = _pairings(odds)
    np.testing.assert_allclose(pairings, held)
    np.testing.assert_allclose(totals, total)


def test_the_modes_of_a_structure_need_not_be_spaced_as_a_beams(rng):
    table_hz = np.array([9.0, 24.0, 26.5, 88.0, 190.0, 215.0, 420.0, 455.0])
    true_hz = table_hz * (1.02 + rng.normal(0, 0.01, 8))
    assert_found(measure(tap(true_hz, rng, strays_hz=(), amplitudes_g=0.5), table_hz), true_hz)


@pytest.mark.parametrize("seed", range(8))
def test_a_mode_that_folds_into_the_place_of_an_absent_one_is_not_taken_for_it(seed):
    """In some of these the modes above it are lost in the noise, and no other peak has folded."""
    rng = np.random.default_rng(seed)
    true_hz = MODEL_HZ * 3200 / (MODEL_HZ[4] + MODEL_HZ[5])
    samples = tap(np.delete(true_hz, 4), rng, strays_hz=(), amplitudes_g=0.5, chip=ADXL345)
    estimate = measure(samples, true_hz)
    np.testing.assert_allclose(estimate.frequencies_hz[:4], true_hz[:4], rtol=3e-4)
    assert estimate.seen == 4
    assert "folded" in estimate.reasons[4]


def test_two_equal_peaks_in_a_modes_place_leave_it_open(rng):
    both_hz = MODEL_HZ[3] * np.array([0.985, 1.015])
    samples = tap([*np.delete(MODEL_HZ, 3), *both_hz], rng, damping=0.001, amplitudes_g=0.5)
    estimate = measure(samples)
    assert estimate.seen == 7
    assert "both fit" in estimate.reasons[3]


def test_a_peak_among_others_of_its_size_must_lie_where_the_mode_is_due(rng):
    crowd_hz = MODEL_HZ[2] * np.array([0.96, 1.17, 0.8])
    samples = tap([*MODEL_HZ[:2], *crowd_hz], rng, amplitudes_g=0.5, strays_hz=())
    assert measure(samples).seen == 2


def test_faint_peaks_far_from_the_high_modes_are_not_taken_for_them(rng):
    faint_hz = MODEL_HZ[6:] * [0.9, 0.75]
    samples = tap([*MODEL_HZ[:3], *faint_hz], rng, amplitudes_g=[1, 0.3, 0.2, 0.02, 0.02])
    assert measure(samples).seen == 3


def test_hum_that_comes_and_goes_is_no_mode(rng):
    expected_hz = MODEL_HZ * 60 / MODEL_HZ[2]
    hum = 0.3 * np.sin(2 * np.pi * 60 * TIMES_S) * np.exp(-0.1 * TIMES_S)
    estimate = measure(tap(np.delete(expected_hz, 2), rng) + hum, expected_hz)
    assert estimate.seen == 7
    assert "steady tone" in estimate.reasons[2]


def test_the_beat_of_two_machine_tones_is_no_mode(rng):
    def tone(hz):
        return np.sin(2 * np.pi * hz * TIMES_S)

    beat = 0.2 * tone(MODEL_HZ[1]) * np.exp(-0.2 * TIMES_S)
    assert measure(tone(170) + tone(170 + MODEL_HZ[1]) + beat + quiet(rng)).seen == 0


def test_every_reason_says_what_to_do(rng):
    reasons = measure(tap(MODEL_HZ[1:4], rng, 800, seconds=1, strays_hz=()), rate_hz=800).reasons
    assert [reason.split("; ")[1] for reason in reasons if reason] == [
        "record for longer",
        *["tap harder, with something hard"] * 2,
        *["sample faster"] * 2,
    ]


@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_the_model_may_be_ten_percent_off(rng, factor):
    truth = draw(rng)
    assert_found(measure(truth.tap(rng), MODEL_HZ * factor), truth.frequencies_hz)


@pytest.mark.parametrize("place", np.linspace(0.05, 0.85, 9))
def test_the_modes_are_followed_through_a_deep_crack(rng, place):
    waves = (np.arange(8) + 0.5) * np.pi * place
    curvature = np.cos(waves) - np.sin(waves) + np.exp(-waves)
    true_hz = MODEL_HZ / np.sqrt(1 + 0.18 * curvature**2)
    estimate = measure(tap(true_hz, rng), from_baseline=True)
    assert estimate.seen >= 7
    assert np.nanmax(np.abs(estimate.frequencies_hz / true_hz - 1)) < 2e-4


@pytest.mark.parametrize("from_baseline", [False, True])
@pytest.mark.parametrize("mode", range(8))
def test_no_stray_takes_the_place_of_an_absent_mode(rng, mode, from_baseline):
    others_hz = np.delete(MODEL_HZ, mode)
    estimate = measure(tap(others_hz, rng), from_baseline=from_baseline)
    assert np.isnan(estimate.frequencies_hz[mode])
    assert estimate.reasons[mode]
    np.testing.assert_allclose(np.delete(estimate.frequencies_hz, mode), others_hz, rtol=2e-4)


def test_a_pinned_beams_modes_are_not_taken_for_harmonics(rng):
    model_hz = 4.1 * np.arange(1, 9) ** 2
    samples = tap(model_hz, rng, amplitudes_g=[1, *[0.08] * 7], strays_hz=())
    assert_found(measure(samples, model_hz), model_hz, relative=1e-3)


def test_a_tone_or_harmonic_in_a_modes_place_is_named(rng):
    samples = tap([4.0, 141.0, 233.0], rng, damping=0.003, amplitudes_g=0.8)
    samples += 0.03 * np.exp(-0.3 * TIMES_S) * np.sin(2 * np.pi * 24 * TIMES_S)
    samples += 0.2 * np.sin(2 * np.pi * 71.5 * TIMES_S)
    reasons = measure(samples).reasons
    assert "24 Hz may be a harmonic" in reasons[1]
    assert "steady tone" in reasons[2]


def test_a_machine_that_changes_its_load_is_still_a_tone(rng):
    times_s = np.arange(64_000) / 3200
    tone = np.sin(2 * np.pi * MODEL_HZ[2] * times_s + 2 * (times_s > 10))
    forced = random_forcing(np.delete(MODEL_HZ, 2), rng, seconds=20)
    estimate = measure(forced + np.where(times_s > 10, 0.03, 0.018) * tone)
    assert "steady tone" in estimate.reasons[2]


def test_a_faint_line_that_outlasts_a_wide_swing_is_no_high_mode(rng):
    envelope = np.exp(-0.3 * TIMES_S)
    phase = 2 * np.pi * MODEL_HZ[0] * (TIMES_S - 0.003 * (1 - envelope) / 0.3)
    fed = 0.02 * envelope * np.sin(2 * np.pi * 34.5 * MODEL_HZ[0] * TIMES_S)
    samples = 3 * envelope * np.cos(phase) + fed + tap(MODEL_HZ[1:3], rng, strays_hz=())
    assert "harmonic" in measure(samples).reasons[3]


def test_a_low_mode_that_is_small_in_acceleration_but_not_in_velocity_is_no_stray(rng):
    true_hz = MODEL_HZ * np.where(np.arange(8) == 1, 0.94, 1)
    samples = tap(true_hz, rng, amplitudes_g=true_hz / 300, damping=0.001, strays_hz=())
    assert measure(samples).frequencies_hz[1] == pytest.approx(true_hz[1], rel=1e-3)
