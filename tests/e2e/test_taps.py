"""Simulated taps from a pseudo-terminal, through the daemon and a broker, to a subscriber."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from modeshift.capture.clock import HostClock, Scale
from modeshift.measurements import Expected
from modeshift.node.daemon import Daemon
from modeshift.node.sensor import borrow_sensor
from modeshift.physics.shifts import cracked_frequencies_hz
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge.vibration import quiet, random_forcing
from tests.support.cases import PAPER_BEAM
from tests.support.node import (
    CRACK_MM,
    CRACKED_HZ,
    CRACKED_PLANES_HZ,
    HEALTHY_HZ,
    HEALTHY_PLANES_HZ,
)
from tests.support.streams import NOMINAL_HZ, Board
from tests.support.waiting import wait_for

STATE = "modeshift/arm/state"


def calibrated(make_node, board, taps=8, hertz=HEALTHY_HZ, **keys):
    """A node whose baseline comes from taps on its own sensor."""
    node = make_node(beam={"input": "samples", **keys})
    found = []
    with borrow_sensor(node.config, node.config.beam(None)) as sensor, ThreadPoolExecutor() as pool:
        pool.submit(node.sensor.send, b"".join(board.tap(hertz) for _ in range(taps)))
        wait_for(lambda: found.extend(sensor.poll()) or len(found) == taps)
    expected = Expected(HEALTHY_HZ, hertz[1] if hertz.ndim == 2 else HEALTHY_HZ * np.nan, False)
    readings = [estimate_modes(r, expected).reading() for r in found]
    return node.calibrate(readings=readings)


@pytest.mark.parametrize("form", ["frames", "text", "untimed"])
def test_a_fifth_of_the_thickness_is_placed_within_2_mm(make_node, subscriber, form):
    board = Board(form, np.random.default_rng(1))
    node = calibrated(make_node, board, sample_rate_hz=NOMINAL_HZ)
    positions_mm = [90, 180, 310, 440, 570, 680, 790]
    with Daemon(node.config):
        for position_mm in positions_mm:
            node.sensor.send(board.tap(cracked_frequencies_hz(PAPER_BEAM, [(position_mm, 1.0)])))
        reports = subscriber.reports(len(positions_mm))
    found_mm = [report["cracks"][0]["position_mm"] for report in reports]
    assert np.median(np.abs(np.subtract(found_mm, positions_mm))) < 2


@pytest.mark.parametrize("form", ["frames", "text"])
def test_a_slow_drifting_wrapping_lossy_sensor_raises_no_alarm(make_node, subscriber, form):
    board = Board(form, np.random.default_rng(2), start_s=2**32 / 1e6 - 103)
    board.rate_hz, board.lost_share = 0.965 * NOMINAL_HZ, 0.01
    node = calibrated(make_node, board)
    with Daemon(node.config):
        for drift in np.linspace(0, 0.005, 12):
            board.rate_hz = 0.965 * NOMINAL_HZ * (1 - drift)
            node.sensor.send(board.tap(HEALTHY_HZ))
        reports = subscriber.reports(12)
    assert [(report["state"], report["alarm"]) for report in reports] == [("healthy", False)] * 12


@pytest.mark.parametrize("true_rate_hz", [0.965 * NOMINAL_HZ, NOMINAL_HZ])
def test_a_rate_measured_only_after_the_baseline_raises_no_alarm(
    make_node, subscriber, monkeypatch, true_rate_hz
):
    """A baseline from files holds the nominal rate's error or does not; the daemon cannot know."""
    node = make_node(beam={"input": "samples", "sample_rate_hz": NOMINAL_HZ})
    node.calibrate(hertz=HEALTHY_HZ * NOMINAL_HZ / true_rate_hz, noise=1e-4)
    monkeypatch.setattr(HostClock, "measured", lambda _: Scale(1 / 0.965, 5e-5))
    board = Board("untimed", np.random.default_rng(3))
    board.rate_hz = 0.965 * NOMINAL_HZ
    with Daemon(node.config):
        node.sensor.send(b"".join(board.tap(HEALTHY_HZ) for _ in range(4)))
        states = {report["state"] for report in subscriber.reports(4)}
    assert states <= {"healthy", "uniform_shift"}


def test_the_recording_behind_an_alarm_is_kept_and_gives_the_same_crack(make_node, subscriber):
    board = Board("frames", np.random.default_rng(4), axes=3)
    node = calibrated(make_node, board, hertz=HEALTHY_PLANES_HZ)
    with Daemon(node.config):
        node.sensor.send(b"".join(board.tap(CRACKED_PLANES_HZ) for _ in range(5)))
        alarm = next(report for report in subscriber.reports(5) if report["alarm"])
    (kept,) = (node.config.state_dir / "recordings" / "arm").iterdir()
    assert alarm["id"] in kept.name
    again = json.loads(node.cli("locate", kept, "--json").stdout)
    assert again["cracks"][0]["position_mm"] == pytest.approx(CRACK_MM, abs=2)


def test_a_swapped_sensor_is_an_identity_error_and_no_crack(make_node, subscriber):
    rng = np.random.default_rng(5)
    node = calibrated(make_node, Board("frames", rng, node_id=1), taps=3)
    with Daemon(node.config):
        node.sensor.send(Board("frames", rng, node_id=2).tap(CRACKED_HZ, 11))
        state = subscriber.latest(STATE, lambda s: s["counters"].get("wrong_sensor"))
    assert "swapped" in state["problem"]
    assert subscriber.reports() == []


def test_ambient_vibration_is_analysed_without_a_tap(make_node, subscriber):
    rng = np.random.default_rng(6)
    node = make_node(beam={"input": "samples"}).calibrate()
    with Daemon(node.config):
        node.sensor.send(Board("frames", rng).encode(random_forcing(HEALTHY_HZ, rng, seconds=131)))
        (report,) = subscriber.reports(1)
    assert report["state"] == "healthy"


def test_a_still_beam_gives_no_report(make_node, subscriber):
    rng = np.random.default_rng(7)
    node = make_node(beam={"input": "samples", "ambient_every_s": 20}).calibrate()
    with Daemon(node.config):
        node.sensor.send(Board("frames", rng).encode(quiet(rng, seconds=31)))
        assert subscriber.latest(STATE, lambda s: s["counters"]["rejected"])["state"] == "waiting"


def test_samples_without_a_time_name_the_missing_key(make_node, subscriber):
    node = make_node(beam={"input": "samples"}).calibrate()
    with Daemon(node.config):
        node.sensor.send(b"0.1,0.2,0.3\n" * 50)
        assert "sample_rate_hz" in subscriber.latest(STATE, lambda s: s["problem"])["problem"]
