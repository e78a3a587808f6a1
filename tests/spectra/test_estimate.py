"""Taps and ambient vibration with known modes."""

from datetime import UTC, datetime

import numpy as np
import pytest

from modeshift.errors import InputError
from modeshift.measurements import Expected, Recording
from modeshift.physics.member import Member
from modeshift.physics.modes import Modes
from modeshift.spectra.coaching import judge_tap
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge.vibration import quiet, random_forcing, tap
from tests.support.taps import MODEL_HZ, RATE_HZ, draw, measure, rms

TIMES_S = np.arange(32_000) / RATE_HZ


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def assert_found(estimate, true_hz, relative=2e-4):
    assert estimate.reasons == (None,) * 8
    np.testing.assert_allclose(estimate.frequencies_hz, true_hz, rtol=relative)
    assert (np.abs(estimate.frequencies_hz - true_hz) < 5 * estimate.sigma_hz).all()


def test_taps_reach_the_cramer_rao_bound_with_honest_errors(rng):
    trials = []
    for _ in range(100):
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
    for _ in range(40):
        truth = draw(rng)
        estimate = measure(random_forcing(truth.frequencies_hz, rng, damping=truth.damping))
        assert (estimate.excitation, estimate.seen) == ("ambient", 8)
        error_hz = estimate.frequencies_hz - truth.frequencies_hz
        trials.append([error_hz / truth.ambient_limit_hz(120), error_hz / estimate.sigma_hz])
    over_limit, over_sigma = np.swapaxes(trials, 0, 1)
    assert rms(over_limit) < 1.3
    assert 0.8 < rms(over_sigma) < 1.2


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
    beam = Member(length_mm=2000, width_mm=30, thickness_mm=5, material="steel")
    model_hz = Modes(beam).frequencies_hz[0] * 4 * np.arange(1, 9) ** 2
    samples = tap(model_hz, rng, amplitudes_g=[1, *[0.08] * 7], strays_hz=())
    assert_found(measure(samples, model_hz), model_hz, relative=1e-3)


def test_a_mode_beside_mains_hum_or_a_stray_keeps_its_accuracy(rng):
    truth = draw(rng)
    hz = truth.frequencies_hz
    samples = truth.tap(rng, mains_hz=hz[1] + 0.2, strays_hz=[hz[3] + 1.0])
    assert_found(measure(samples), hz)


def test_a_tone_or_harmonic_in_a_modes_place_is_named(rng):
    samples = tap([4.0, 141.0, 233.0], rng, damping=0.003, amplitudes_g=0.8)
    samples += 0.03 * np.exp(-0.3 * TIMES_S) * np.sin(2 * np.pi * 24 * TIMES_S)
    samples += 0.2 * np.sin(2 * np.pi * 71.5 * TIMES_S)
    reasons = measure(samples).reasons
    assert "24 Hz may be a harmonic" in reasons[1]
    assert "steady tone" in reasons[2]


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


def test_of_two_taps_one_is_measured_alone(rng):
    truth = draw(rng)
    samples = np.concatenate([truth.tap(rng, seconds=3), truth.tap(rng)])
    assert_found(measure(samples), truth.frequencies_hz, relative=5e-5)


@pytest.mark.parametrize("amplitude_g", [0.5, 1.0, 2.0])
def test_a_softening_beam_gives_its_small_amplitude_frequency(rng, amplitude_g):
    envelope = amplitude_g * np.exp(-0.15 * TIMES_S)
    detuned_s = TIMES_S - 0.002 * (amplitude_g - envelope) / 0.15
    samples = envelope * np.sin(2 * np.pi * MODEL_HZ[0] * detuned_s) + quiet(rng)
    estimate = measure(samples)
    error = abs(estimate.frequencies_hz[0] / MODEL_HZ[0] - 1)
    assert error < 0.1 * 0.002 * amplitude_g
    assert error < estimate.sigma_hz[0] / MODEL_HZ[0]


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
