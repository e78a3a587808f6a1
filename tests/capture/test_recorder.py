import tracemalloc
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from modeshift.capture.allowance import Allowance
from modeshift.capture.clock import BOARD_SIGMA, CHIP_SIGMA, HostClock, paced_times
from modeshift.capture.decimation import Decimator, passband_only
from modeshift.capture.plan import TAP_SAMPLES, WINDOW_SAMPLES, Plan, plan_recordings
from modeshift.capture.recorder import Recorder
from modeshift.errors import InputError
from modeshift.measurements import Expected
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge.samples import Samples
from modeshift_bridge.vibration import quiet, random_forcing, tap, wind

RATE_HZ = 1600.0
MODES_HZ = [4.09, 25.6, 71.7, 140.0, 232.0, 347.0]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def cut(signal, stamps=None, speed=None, faults=None, chunk=400, **options):
    """The recordings in `signal`, if it reaches the host at `speed` times the nominal rate."""
    configured_hz = options.get("configured_hz", RATE_HZ if stamps is None else None)
    capture = Recorder(
        Counter() if faults is None else faults, options.get("plan", Plan()), configured_hz
    )
    done = []
    for start in range(0, len(signal), chunk):
        slots = np.arange(start, min(start + chunk, len(signal)))
        values = signal[slots, None].astype(np.float32)
        part = Samples(values, slots, None if stamps is None else stamps[slots], start == 0)
        done += capture.feed(part, speed and slots[-1] / RATE_HZ / speed)
    return [buffer.recording() for buffer in done + capture.flush()]


def seconds(recordings):
    return [round(len(recording.samples) / recording.rate_hz) for recording in recordings]


@pytest.mark.parametrize("lead_s", [0.0, 0.03, 0.12, 0.195, 0.25, 3.0, 14.0])
@pytest.mark.parametrize("unit", [1.0, 9810.0])
def test_a_tap_is_caught_from_its_first_sample(rng, lead_s, unit):
    signal = unit * (1 + tap(MODES_HZ, rng, RATE_HZ, 25, lead_s))
    (recording,) = cut(signal)
    assert seconds([recording]) == [10]
    assert np.float32(signal[round(lead_s * RATE_HZ) :][:50].max()) in recording.samples[:400]


@pytest.mark.parametrize("each_s", [3, 10])
def test_taps_back_to_back_give_a_recording_each(rng, each_s):
    signal = np.concatenate([tap(MODES_HZ, rng, RATE_HZ, each_s) for _ in range(12)])
    assert seconds(cut(signal)) == [each_s] * 12


def test_a_double_hit_is_one_tap(rng):
    first = 0.1 * tap(MODES_HZ, rng, RATE_HZ, 0.5, lead_s=2)
    assert seconds(cut(np.concatenate([first, tap(MODES_HZ, rng, RATE_HZ, 12)]))) == [10]


def test_a_smooth_pluck_is_caught(rng):
    pluck = 0.2 * np.sin(2 * np.pi * 2.0 * np.arange(20_000) / RATE_HZ)
    assert seconds(cut(np.r_[np.zeros(4000), pluck] + quiet(rng, RATE_HZ, 15))) == [10]


def test_noise_glitches_and_steady_vibration_are_no_taps(rng):
    glitchy = quiet(rng, RATE_HZ, 60)
    glitchy[::7001] = 16.0
    flickering = 0.004 * (rng.random(90_000) < 1e-3)
    steady = random_forcing(MODES_HZ, rng, RATE_HZ, 120)
    assert [cut(signal) for signal in (glitchy, flickering, steady)] == [[], [], []]


def test_ambient_windows_follow_the_schedule():
    ramp_s = np.arange(round(700 * RATE_HZ)) / RATE_HZ
    found = cut(ramp_s, chunk=8000, plan=Plan(ambient_every_s=300))
    assert [round(r.samples[0, 0]) for r in found] == [10, 310, 610]
    assert seconds(found) == [120, 120, 90]


def test_the_windows_of_all_sensors_share_one_allowance_in_turn():
    allowance, plan = Allowance(), Plan(ambient_s=20, ambient_every_s=20, windows_at_once=2)
    recorders = [Recorder(Counter(), plan, RATE_HZ, allowance) for _ in range(6)]
    ended = []
    for second in range(140):
        slots = np.arange(second * 1600, (second + 1) * 1600)
        samples = Samples(slots[:, None].astype(np.float32), slots, None, second == 0)
        ended += [(k, second) for k, each in enumerate(recorders) if each.feed(samples, None)]
    assert [k for k, _ in ended] == [*range(6)] * 2
    assert all(
        later - second >= 19 for (_, second), (_, later) in zip(ended, ended[2:], strict=False)
    )


def test_endless_knocking_is_counted(rng):
    faults = Counter()
    knocks = [tap([300.0], rng, RATE_HZ, 1.4, damping=0.05, strays_hz=[]) for _ in range(10)]
    assert cut(np.concatenate(knocks), faults=faults) == []
    assert faults["cut_short"] >= 8


def plan_for(lowest_hz, side_ratio=1.0):
    hertz = lowest_hz * np.array([1, 5, 13.5, 27, 45, 68, 96, 128])
    return plan_recordings(Expected(hertz, side_ratio * hertz, True), None, 3600)


@pytest.mark.parametrize("side_ratio", [1.0, 10.0])
@pytest.mark.parametrize("lowest_hz", [0.2, 1.0, 2.0, 4.1, 30.0])
def test_slow_members_get_long_recordings_in_no_more_memory(lowest_hz, side_ratio):
    plan = plan_for(lowest_hz, side_ratio)
    kept_hz = 3200 / plan.tap_decimation(3200)
    assert plan.ambient_s == (600 if lowest_hz < 3 else 120)
    assert plan.tap_s * lowest_hz >= 12
    assert kept_hz >= min(3200, 2.5 * 128 * lowest_hz)
    assert plan.tap_s * kept_hz <= TAP_SAMPLES
    assert plan.ambient_s * 3200 / plan.window_decimation(3200) <= WINDOW_SAMPLES


@pytest.mark.parametrize("form", ["paced", "coarse"])
def test_a_pole_keeps_its_modes_on_three_axes_and_nothing_folds_onto_them(rng, form):
    """The true rate is 3 % off the nominal one, and one frame in a hundred is lost."""
    slots = np.arange(32 * 20_000).reshape(-1, 32)
    slots = slots[(rng.random(len(slots)) > 0.01) | (slots[:, 0] < 1000)].ravel()
    times_s = slots / 3104.0
    slow = np.sin(2 * np.pi * np.outer(times_s, [1.0, 5.0, 45.0]))
    values = (slow + np.sin(2 * np.pi * 380.0 * times_s)[:, None] + [0, 0, 1]).astype(np.float32)
    plan = replace(plan_for(1.0), tap_s=2.0, ambient_s=190.0)
    recorder, found = Recorder(Counter(), plan), []
    for rows in np.array_split(np.arange(len(slots)), 400):
        samples = Samples(values[rows], slots[rows], times_s[rows], not rows[0], 3200)
        if form == "coarse":
            samples = Samples(values[rows], rows, np.floor(1e3 * times_s[rows]), not rows[0])
        found += recorder.feed(samples, None)
    (recording,) = (buffer.recording() for buffer in found)
    assert recording.rate_hz == pytest.approx(3104 / 8, rel=2e-3)
    for axis, hz in zip(recording.samples.T, [1.0, 5.0, 45.0], strict=True):
        phasor = np.exp(2j * np.pi * np.outer([hz, 3104 / 8 - 380], recording.times_s))
        kept, folded = 2 * np.abs(phasor @ (axis - axis.mean())) / len(axis)
        assert kept == pytest.approx(1, abs=0.01)
        assert folded < 0.002


@pytest.mark.parametrize("factor", [2, 7, 30])
def test_the_filter_is_flat_in_its_band_and_80_db_down_from_half_the_new_rate(factor):
    cycles = np.r_[np.linspace(0.01, 0.4, 20), np.linspace(0.5, factor / 2, 80)] / factor
    waves = np.cos(2 * np.pi * np.outer(cycles, np.arange(300 * factor))).astype(np.float32)
    decimator = Decimator(factor)
    out = np.hstack([decimator.feed(part) for part in np.array_split(waves, 17, axis=1)])
    assert np.abs(out - waves[:, ::factor][:, : out.shape[1]])[:20, 30:].max() < 2e-4
    assert np.abs(out[20:, 30:]).max() < 1e-4


@pytest.mark.parametrize("as_kept_in_a_file", [False, True])
def test_a_mode_on_the_filters_slope_is_left_out_and_not_misread(rng, as_kept_in_a_file):
    """At a third of 3200 Hz the band ends at 427 Hz, between the sixth mode and the seventh."""
    hertz = np.array([*MODES_HZ[:5], 420.0, 486.0, 648.0])
    expected = Expected(hertz, np.nan * hertz, True)
    signal = random_forcing(hertz, rng, 3200, 131)
    (recording,) = cut(signal, configured_hz=3200, plan=plan_recordings(expected, None, 3600))
    if as_kept_in_a_file:
        recording = replace(passband_only(recording), passband_hz=None)
    estimate = estimate_modes(recording, expected)
    errors = (estimate.frequencies_hz - hertz) / estimate.sigma_hz
    assert np.nanmax(np.abs(errors)) < 4
    assert np.isfinite(errors[: 5 if as_kept_in_a_file else 6]).all()
    assert np.isnan(errors[6:]).all()


def test_gusts_on_a_pole_do_not_break_its_window(rng):
    hertz = np.array([1.0, 5.0, 13.5])
    signal = wind(hertz, 1.01 * hertz, rng, 200.0, 650.0)[:, 0]
    assert seconds(cut(signal, configured_hz=200.0, plan=plan_for(1.0))) == [600]


def test_a_quiet_stream_is_not_kept(rng):
    signal = quiet(rng, RATE_HZ, 300)
    tracemalloc.start()
    cut(signal, chunk=1600)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < signal.nbytes / 4


@pytest.mark.parametrize(
    "clock",
    [
        lambda t: t + 1.8e9,
        lambda t: np.floor(t * 1e3),
        lambda t: np.floor(t * 1e3 + 60_000) % 2**16,
        lambda t: np.round((t + 4290) * 1e6) % 2**32,
        lambda t: np.round((t + 2143) * 1e6 + 2**31) % 2**32 - 2**31,
        lambda t: np.round((t + 4290) * 1e6) % 2**32 / 1e6,
        lambda t: np.round(t * 1e9),
    ],
)
def test_the_true_rate_comes_from_times_in_any_unit_across_a_wrap(rng, clock):
    signal = tap(MODES_HZ, rng, 1544.0, 11, lead_s=1)
    (recording,) = cut(signal, clock(np.arange(len(signal)) / 1544.0))
    assert recording.rate_hz == pytest.approx(1544.0, rel=1e-4)
    assert seconds([recording]) == [10]


def test_a_damaged_time_costs_one_sample(rng):
    signal = tap(MODES_HZ, rng, RATE_HZ, 11, lead_s=1)
    stamps = 7e6 + 625.0 * np.arange(len(signal))
    stamps[[3000, 5999, 9000]] = 250, 9e9, stamps[8000]
    faults = Counter()
    (recording,) = cut(signal, stamps, faults=faults)
    assert faults == {"bad_times": 3}
    assert Counter(np.diff(recording.times_s * RATE_HZ).round().tolist())[2] == 3


def test_times_that_start_again_with_each_tap(rng):
    signal = np.concatenate([tap(MODES_HZ, rng, RATE_HZ, 6) for _ in range(3)])
    assert seconds(cut(signal, np.tile(np.arange(9600) / RATE_HZ, 3))) == [6, 6, 6]


def test_samples_without_a_usable_time_say_what_to_do():
    with pytest.raises(InputError, match="sample_rate_hz"):
        cut(np.zeros(400), configured_hz=None)
    with pytest.raises(InputError, match="does not advance"):
        cut(np.zeros(400), np.ones(400))


@pytest.mark.parametrize(
    ("stamped", "speed", "rate_hz", "sigma"),
    [
        (False, 0.965, 0.965 * RATE_HZ, 5e-5),
        (True, 1.003, 1.003 * RATE_HZ, 5e-5),
        (True, 0.965, 0.965 * RATE_HZ, 0.018),
        (False, 40.0, RATE_HZ, CHIP_SIGMA),
        (True, 40.0, RATE_HZ, 0.0),
        (True, 0.3, RATE_HZ, BOARD_SIGMA),
    ],
)
def test_the_host_is_the_reference_only_where_it_can_be(rng, stamped, speed, rate_hz, sigma):
    signal = tap(MODES_HZ, rng, RATE_HZ, 11, lead_s=1)
    (recording,) = cut(signal, np.arange(len(signal)) / RATE_HZ if stamped else None, speed)
    assert recording.rate_hz == pytest.approx(rate_hz, rel=1e-6)
    assert recording.rate_sigma == pytest.approx(sigma, rel=0.02)


@pytest.mark.parametrize(("span_s", "drift"), [(10, 0), (90, 0), (90, 0.005)])
def test_the_stated_uncertainty_covers_jitter_stalls_and_drift(rng, span_s, drift):
    stream_s = np.arange(0, span_s, 0.25)
    factors = 1.035 + drift * stream_s / span_s
    errors = []
    for _ in range(100):
        late_s = rng.uniform(0, 0.016, stream_s.size) + 0.3 * (rng.random(stream_s.size) < 0.05)
        clock = HostClock()
        for pair in zip(stream_s, np.cumsum(factors) * 0.25 + late_s, strict=True):
            clock.observe(*pair)
        scale = clock.scale(stamped=False)
        errors.append((scale.factor - factors[-40:].mean()) / scale.sigma)
    assert np.abs(errors).max() < 4


@pytest.mark.parametrize("drift", [0.0, 5e-4])
def test_scatter_in_the_stamps_of_frames_is_smoothed_away(rng, drift):
    slots = np.arange(32_000)
    true_s = np.cumsum(1 + drift * slots / slots.size) / 3088
    stamps_s = true_s + np.repeat(rng.uniform(-0.5, 0.5, 1000), 32) / 3088
    assert np.abs(paced_times(slots, stamps_s) - true_s).max() < 0.1 / 3088
