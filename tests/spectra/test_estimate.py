"""Taps and ambient vibration with known modes."""

from datetime import UTC, datetime

import numpy as np
import pytest

from modeshift.errors import InputError
from modeshift.measurements import Expected, Recording
from modeshift.spectra.coaching import judge_tap
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge.vibration import quiet, random_forcing, tap, two_plane_tap
from tests.support.taps import MODEL_HZ, RATE_HZ, TIMES_S, assert_found, draw, measure, rms


def test_taps_reach_the_cramer_rao_bound_with_honest_errors(rng):
    trials = []
    for _ in range(200):
        truth = draw(rng)
        estimate = measure(truth.tap(rng, lead_s=rng.uniform(0, 1)))
        error_hz = estimate.frequencies_hz - truth.frequencies_hz
        trials.append(np.array([error_hz, estimate.sigma_hz, truth.bound_hz()]) / MODEL_HZ)
        np.testing.assert_allclose(estimate.damping, truth.damping, rtol=0.1)
    errors, sigmas, bounds = np.swapaxes(trials, 0, 1)
    assert np.isfinite(errors).all()
    assert rms(errors) < 1.25 * rms(bounds)
    assert 0.9 < rms(errors / sigmas) < 1.1


def test_random_forcing_reaches_the_statistical_limit(rng):
    trials = []
    for _ in range(16):
        truth = draw(rng)
        estimate = measure(random_forcing(truth.frequencies_hz, rng, damping=truth.damping))
        assert (estimate.excitation, estimate.seen) == ("ambient", 8)
        error_hz = estimate.frequencies_hz - truth.frequencies_hz
        trials.append([error_hz / truth.ambient_limit_hz(120), error_hz / estimate.sigma_hz])
    over_limit, over_sigma = np.swapaxes(trials, 0, 1)
    assert rms(over_limit) < 1.3
    assert 0.8 < rms(over_sigma) < 1.2


def test_noise_alone_shows_no_mode(rng):
    assert all(measure(quiet(rng)).seen == 0 for _ in range(30))


def test_modes_above_half_the_rate_say_so(rng):
    estimate = measure(tap(MODEL_HZ, rng, rate_hz=800), rate_hz=800)
    assert estimate.seen == 6
    assert "half the sample rate" in estimate.reasons[7]


def test_the_bending_axis_is_chosen_over_a_livelier_sideways_one(rng):
    truth = draw(rng)
    bending = truth.tap(rng)
    sideways = 0.05 * bending + tap([41, 253, 700], rng, amplitudes_g=2.0)
    estimate = measure(np.column_stack([sideways, np.ones(bending.size), bending]))
    assert estimate.axis == 2
    assert_found(estimate, truth.frequencies_hz)


def test_clipping_is_reported_and_bridged(rng):
    truth = draw(rng)
    estimate = measure(truth.tap(rng).clip(-1.5, 1.5))
    assert list(estimate.problems) == ["clipped"]
    assert_found(estimate, truth.frequencies_hz)


def test_lost_frames_are_reported_and_cost_no_accuracy(rng):
    truth = draw(rng)
    kept = np.repeat(rng.random(1000) > 0.05, 32)
    estimate = measure(truth.tap(rng)[kept], times_s=TIMES_S[kept])
    assert list(estimate.problems) == ["gaps"]
    assert_found(estimate, truth.frequencies_hz, relative=5e-5)


def test_a_garbled_sample_does_not_hide_the_tap(rng):
    truth = draw(rng)
    samples = truth.tap(rng)
    samples[[9000, 20_000, 21_000]] = 300, -40, np.nan
    estimate = measure(samples)
    assert set(estimate.problems) == {"spikes", "gaps"}
    assert_found(estimate, truth.frequencies_hz, relative=5e-5)


def test_a_sensor_that_freezes_is_used_until_then(rng):
    truth = draw(rng)
    samples = truth.tap(rng)
    samples[12_000:] = 0
    estimate = measure(samples)
    assert list(estimate.problems) == ["frozen"]
    assert_found(estimate, truth.frequencies_hz)


def test_repeated_samples_are_reported(rng):
    truth = draw(rng)
    estimate = measure(truth.tap(rng)[np.arange(50_000) * 16 // 25], rate_hz=5000)
    assert "repeats" in estimate.problems
    assert_found(estimate, truth.frequencies_hz, relative=5e-4)


@pytest.mark.parametrize("clock", ["uneven samples", "late stamps", "milliseconds"])
def test_uneven_times(rng, clock):
    truth = draw(rng)
    late_s = TIMES_S + rng.uniform(0, 0.6, TIMES_S.size) / RATE_HZ
    samples = truth.ringing(late_s if clock == "uneven samples" else TIMES_S, rng)
    times_s = TIMES_S.round(3) if clock == "milliseconds" else late_s
    relative = 3e-4 if clock == "uneven samples" else 5e-5
    assert_found(measure(samples, times_s=times_s), truth.frequencies_hz, relative)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.full(5000, 9.81), "dead sensor"),
        (np.full(5000, np.nan), "no numbers"),
        (np.sin(np.arange(100.0)), "too short"),
        (np.sin(np.arange(5000.0)) * 1e200, "no acceleration"),
    ],
)
def test_an_unusable_recording_names_its_cause(samples, cause):
    with pytest.raises(InputError, match=cause):
        measure(samples)


@pytest.mark.filterwarnings("error")
def test_odd_signals_end_in_an_estimate_or_an_input_error():
    shapes = [
        lambda t, r: r.standard_cauchy(t.size),
        lambda t, r: np.cumsum(r.normal(size=t.size)),
        lambda t, r: np.sign(np.sin(r.uniform(1, 3000) * t)),
        lambda t, r: np.exp(-r.uniform(0, 100) * t),
        lambda t, r: np.exp(-r.uniform(0, 100) * t) * r.normal(size=t.size),
        lambda t, r: np.exp(-3 * t) * np.sin(r.uniform(1, 10_000) * t * (1 + r.choice([0, 1]) * t)),
        lambda t, r: np.where(t < r.uniform(0, t[-1]), 0, r.normal(size=t.size)),
        lambda t, r: np.where(r.random(t.size) < r.random(), np.nan, np.sin(300 * t) / (1 + 9 * t)),
    ]
    outcomes = 0
    for seed in range(160):
        rng = np.random.default_rng(seed)
        times_s = TIMES_S[: int(2 ** rng.uniform(8, 12.5))]
        stamps_s = np.cumsum(rng.exponential(1 / RATE_HZ, times_s.size)) if seed % 3 == 0 else None
        rate_hz = rng.choice([10.0, RATE_HZ, 1e5])
        try:
            estimate = measure(shapes[seed % 8](times_s, rng), rate_hz=rate_hz, times_s=stamps_s)
        except InputError:
            continue
        outcomes += 1
        seen = ~np.isnan(estimate.frequencies_hz)
        assert seen.tolist() == [reason is None for reason in estimate.reasons]
        assert (estimate.sigma_hz[seen] > 0).all()
    assert outcomes > 100


def test_the_reading_carries_the_recordings_circumstances(rng):
    time = datetime(2027, 1, 2, tzinfo=UTC)
    recording = Recording(tap(MODEL_HZ, rng)[:, None], RATE_HZ, None, 1e-5, 21.5, time, 7)
    estimate = estimate_modes(recording, Expected(MODEL_HZ, 10 * MODEL_HZ, False))
    reading = estimate.reading()
    assert (reading.rate_sigma, reading.temperature_c) == (1e-5, 21.5)
    assert (reading.time, reading.sensor_id) == (time, 7)
    np.testing.assert_array_equal(reading.sigma_hz, estimate.sigma_hz)


def test_taps_are_judged(rng):
    def judge(samples):
        return judge_tap(measure(samples), Expected(MODEL_HZ, MODEL_HZ, False), RATE_HZ, True)

    assert judge(tap(MODEL_HZ, rng)) == (True, "good, 8 modes")
    assert judge(tap(MODEL_HZ, rng).clip(-1, 1)) == (False, "clipped, tap softer")
    assert judge(tap(np.delete(MODEL_HZ, 6), rng)) == (True, "mode 7 weak, tap nearer the tip")
    assert not judge(quiet(rng)).accepted


def test_a_tap_in_one_plane_is_told_to_cross_the_corner(rng):
    expected = Expected(MODEL_HZ, 2 * MODEL_HZ, is_measured=False)

    def advice(blow_deg):
        samples = two_plane_tap(MODEL_HZ, 2 * MODEL_HZ, rng, blow_deg=blow_deg)
        estimate = estimate_modes(Recording(samples, RATE_HZ), expected)
        return judge_tap(estimate, expected, RATE_HZ, has_tip=True)

    assert advice(45) == (True, "good, 8 modes; 8 in the side plane")
    assert advice(0) == (True, "good, 8 modes; side plane silent, tap across the corner")
    assert not advice(90).accepted
