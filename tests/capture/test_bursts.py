"""Stamps that say when a FIFO was read, and not when its samples were taken."""

from collections import Counter

import numpy as np
import pytest

from modeshift.capture.clock import timing_of
from modeshift.capture.plan import Plan
from modeshift.capture.recorder import Recorder
from modeshift_bridge.stream import SampleDecoder
from modeshift_bridge.vibration import tap

RATE_HZ = 987.0
SIGNAL = tap([4.09, 25.6, 71.7, 140.0, 232.0], np.random.default_rng(0), RATE_HZ, 11, lead_s=0.5)
SLOTS = np.arange(len(SIGNAL))


def stamps(seed, size=32, print_s=0.0):
    """Each burst is read up to 4 ms late, and each of its samples takes `print_s` to print."""
    late_s = np.random.default_rng(seed).uniform(0, 0.004, len(SLOTS))[SLOTS // size]
    return (SLOTS // size + 1) * size / RATE_HZ + late_s + SLOTS % size * print_s


@pytest.mark.parametrize(("size", "print_s"), [(32, 0), (8, 0), (64, 1e-4), (32, 5e-4)])
def test_bursts_are_even_samples_at_a_rate_within_its_stated_error(size, print_s):
    timings = [timing_of(stamps(seed, size, print_s), SIGNAL[:, None]) for seed in range(40)]
    assert all(timing.times_s is None and timing.rate_sigma < 1e-4 for timing in timings)
    errors = [(timing.rate_hz / RATE_HZ - 1) / timing.rate_sigma for timing in timings]
    assert 0.6 < np.sqrt(np.mean(np.square(errors))) < 1.4


def test_bursts_of_any_size_from_a_timer():
    reads_s = np.cumsum(np.random.default_rng(0).uniform(0.01, 0.04, 1000))
    timing = timing_of(reads_s[np.searchsorted(reads_s, SLOTS / RATE_HZ)], SIGNAL[:, None])
    assert (timing.times_s, timing.rate_hz) == (None, pytest.approx(RATE_HZ, rel=2e-5))


def test_a_lost_burst_leaves_a_gap_of_its_size():
    kept = ~np.isin(SLOTS // 32, [50, 200, 201])
    timing = timing_of(stamps(0)[kept], SIGNAL[kept, None])
    np.testing.assert_allclose(timing.times_s * timing.rate_hz, SLOTS[kept], atol=1e-4)


def test_a_logger_that_stalls_keeps_its_gaps():
    kept = SLOTS % 64 < 32
    timing = timing_of(SLOTS[kept] / RATE_HZ, SIGNAL[kept, None])
    np.testing.assert_allclose(timing.times_s, SLOTS[kept] / RATE_HZ)


def test_a_polled_sensor_under_a_coarse_clock_is_followed():
    true_s = np.cumsum(1 + 0.02 * np.sin(SLOTS / 1000)) / 3000
    times_s = timing_of(np.floor(true_s * 1e3) / 1e3, SIGNAL[:, None]).times_s
    assert np.std(times_s - true_s) < 0.5 / 3000


@pytest.mark.parametrize("print_s", [0, 1e-4])
@pytest.mark.parametrize("top_hz", [400, 80])
def test_bursts_on_a_port(print_s, top_hz):
    """One line is damaged. For the lower top, the recorder keeps only one sample in several."""
    pairs = zip(1e6 * stamps(0, print_s=print_s), SIGNAL, strict=True)
    lines = [b"%d,%.4f\n" % pair for pair in pairs]
    lines[5000] = b"5\x00?\n"
    plan = Plan(main_top_hz=top_hz, top_hz=top_hz)
    recorder, decoder = Recorder(Counter(), plan), SampleDecoder(Counter())
    parts = [decoder.feed(b"".join(lines[k : k + 100])) for k in range(0, len(lines), 100)]
    (buffer,) = [done for some in parts for part in some for done in recorder.feed(part, None)]
    recording = buffer.recording()
    assert recording.rate_hz * plan.tap_decimation(RATE_HZ) == pytest.approx(RATE_HZ, rel=1e-4)
    if recording.times_s is not None:
        steps = Counter((np.diff(recording.times_s) * recording.rate_hz).round(2).tolist())
        assert steps == {1: len(recording.times_s) - 2, 2: 1}
