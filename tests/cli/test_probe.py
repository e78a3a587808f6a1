import threading
from contextlib import contextmanager

import numpy as np
import pytest

from modeshift.capture.survey import survey
from modeshift_bridge.samples import Samples
from modeshift_bridge.simulator import SimulatedSensor, frequency_line, sample_frames, sample_lines
from modeshift_bridge.vibration import quiet, tap
from tests.support.commands import CONFIG, Commands


@contextmanager
def sending(path, pieces):
    """A sensor that sends `pieces`, a hundred a second."""
    stop = threading.Event()

    def send():
        for piece in pieces:
            if stop.wait(0.01):
                return
            sensor.offer(piece)

    with SimulatedSensor(path) as sensor:
        thread = threading.Thread(target=send)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


SIGNAL = quiet(np.random.default_rng(0), seconds=20)
TIMES_S = np.arange(len(SIGNAL)) / 3200
LINE = frequency_line([4.09, 25.6, 71.8])


@pytest.mark.parametrize(
    ("pieces", "format", "advice"),
    [
        (sample_frames(SIGNAL, TIMES_S, 3200), "frames", 'Set input = "samples"'),
        ([sample_lines(SIGNAL[:32], None)] * 2000, "text", "sample_rate_hz"),
        ([LINE, *[b""] * 19] * 100, "frequencies", "Nothing to fix"),
        ([b"\xfe\x80\x9f"] * 2000, "unknown", "baud rate"),
        (
            [b"MPU not found \x1b[2J\n", *[b""] * 9] * 200,
            "unknown",
            "received:     MPU not found \\x1b[2J",
        ),
        ([sample_lines(SIGNAL[:1], None)] * 2000, "text", "sample_rate_hz"),
        ([], "unknown", "Nothing arrived"),
    ],
    ids=["frames", "text", "frequencies", "garbage", "words", "slow", "silence"],
)
def test_it_names_the_format_and_what_to_fix(tmp_path, pieces, format, advice):
    cli = Commands(tmp_path, CONFIG + f'port = "{tmp_path}/tty"')
    with sending(tmp_path / "tty", pieces):
        shown = cli.text("probe", "--seconds", 1.5)
    assert f"format:       {format}\n" in shown
    assert advice in shown
    assert ("Check the baud rate" in shown) == (advice == "baud rate")


def test_modes_above_the_filter_of_an_adxl355_are_not_counted(tmp_path):
    """Modes 7 and 8 of this beam are near 1350 and 1790 Hz, so both are below half the rate."""
    cli = Commands(tmp_path, CONFIG.replace("1000", "600") + f'port = "{tmp_path}/tty"')
    with sending(tmp_path / "tty", sample_frames(SIGNAL, TIMES_S * 0.8, 4000)):
        assert "filter at 1000 Hz passes 6 of 8 modes" in cli.text("probe", "--seconds", 1)


def test_a_missing_port_is_named(tmp_path):
    assert "no such port" in Commands(tmp_path).error("probe", tmp_path / "nowhere")


def surveyed(values, rate_hz=3200.0, keep=slice(None)):
    """`values` stamped for 3200 Hz, arriving in a hundred reads at `rate_hz`."""
    parts = np.array_split(np.arange(len(values))[keep], 100)
    return survey(
        [
            (slots[-1] / rate_hz, Samples(values[slots, None], slots, slots / 3200, n == 0))
            for n, slots in enumerate(parts)
        ],
        None,
    )


def test_a_sound_sensor_needs_no_advice():
    found = surveyed(SIGNAL, rate_hz=3086.0)
    assert (found.rate_hz, found.gaps, found.advice) == (3086.0, 0, [])
    assert found.noise == pytest.approx([0.0066], rel=0.1)


def test_faults_are_measured():
    ringing = tap([25.0, 70.0], np.random.default_rng(0), lead_s=5).clip(-0.3, 0.3)
    assert "clips" in surveyed(ringing).advice[0]
    assert "dead" in surveyed(np.zeros(9000)).advice[0]
    assert "not the 3200 stated" in surveyed(SIGNAL, rate_hz=680.0).advice[0]
    assert surveyed(SIGNAL, keep=np.arange(len(SIGNAL)) % 10_000 < 9_900).gaps == 6
