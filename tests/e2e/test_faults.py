"""No fault may lose an alarm, or leave a beam looking healthy while nobody watches it."""

import json
import shutil
import signal
import sqlite3
import subprocess
import tarfile
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from modeshift.adapters.history import read_history
from modeshift.adapters.history.schema import database_path
from modeshift.adapters.state.latch import Latch, read_acknowledgements
from modeshift.diagnosis.monitor import Monitor
from modeshift.diagnosis.patience import AGREEING_READINGS
from modeshift.diagnosis.report import Size
from modeshift.node import checkpoint, status_socket
from modeshift.node.daemon import Daemon
from modeshift_bridge.simulator import frequency_line
from modeshift_bridge.vibration import quiet, tap
from tests.support.broker import needs_mosquitto
from tests.support.faults import FAULTS, torment
from tests.support.node import HEALTHY_HZ, cracked_lines, healthy_lines, refusing_writes
from tests.support.streams import Board
from tests.support.waiting import wait_for

STATE = "modeshift/arm/state"
GATEWAY = "modeshift/gateway/pi/state"


@pytest.fixture
def calls(monkeypatch):
    """The name and arguments of each call that reaches a monitor."""
    made = []
    for name in ("__init__", "observe", "acknowledge"):

        def spy(monitor, *arguments, name=name, real=getattr(Monitor, name)):  # noqa: B008
            made.append((name, arguments))
            return real(monitor, *arguments)

        monkeypatch.setattr(Monitor, name, spy)
    return lambda wanted: [arguments for name, arguments in made if name == wanted]


@pytest.fixture
def small_disk(tmp_path):
    """The state folder as a file system of its own."""
    folder = tmp_path / "state"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder]).returncode:
        pytest.skip("needs the right to mount a file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with suppress(OSError), (folder / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def raise_alarm(node, subscriber):
    node.sensor.send(cracked_lines())
    return subscriber.latest(STATE, lambda s: s["alarm"])


@needs_mosquitto
def test_random_faults_lose_no_alarm_and_no_report_uncounted(tmp_path):
    assert torment(tmp_path, events=len(FAULTS), seed=1).keys() >= set(FAULTS)


def test_the_evidence_outlives_a_kill_after_every_reading(node):
    reports = []
    while not any(report.alarm for report in reports):
        assert len(reports) < AGREEING_READINGS
        with node.running() as process:
            node.sensor.send(cracked_lines(1))
            reports += wait_for(lambda r=reports: list(read_history(node.state_dir))[len(r) :])
            process.kill()


def test_the_monitor_is_given_its_memory_and_steady_time(node, subscriber, calls, monkeypatch):
    for count in (1, 2, 3):
        if count == 3:
            monkeypatch.setattr(checkpoint, "_boot", lambda: "another")
        with Daemon(node.config):
            node.sensor.send(cracked_lines(1))
            subscriber.reports(count)
    first, restarted, rebooted = (elapsed_s for _, _, elapsed_s in calls("observe"))
    assert (first, 0 < restarted < 600, rebooted) == (None, True, None)
    with Daemon(node.config):
        raise_alarm(node, subscriber)
    with Daemon(node.config):
        node.calibrate()
        wait_for(lambda: len(calls("__init__")) == 6)
    *_, (_, alarm, memory), (_, same_alarm, same_memory) = calls("__init__")
    assert alarm == same_alarm is not None
    assert msgspec.json.encode(memory) == msgspec.json.encode(same_memory) != b"null"


@pytest.mark.parametrize(
    "damage", ["UPDATE checkpoints SET body = x'00'", "DELETE FROM checkpoints"]
)
def test_a_lost_memory_is_counted_and_the_alarm_stands(node, subscriber, caplog, damage):
    with Daemon(node.config):
        raise_alarm(node, subscriber)
    with closing(sqlite3.connect(database_path(node.state_dir))) as db, db:
        db.execute(damage)
    with Daemon(node.config):
        status = node.status()
    assert (status.alarm, status.counters["lost_memories"]) == (True, 1)
    assert "without its monitor's memory" in caplog.text


def test_an_acknowledgement_made_while_stopped_reaches_the_monitor_once(node, subscriber, calls):
    with Daemon(node.config):
        raise_alarm(node, subscriber)
    assert "is acknowledged" in node.cli("ack").stdout
    for _ in range(2):
        with Daemon(node.config):
            assert (node.status().alarm, len(calls("acknowledge"))) == (False, 1)


def test_a_deleted_latch_or_baseline_is_logged_and_the_alarm_stands(node, subscriber, caplog):
    latch = node.state_dir / "alarms/arm.json"
    with Daemon(node.config):
        raise_alarm(node, subscriber)
        latch.unlink()
        wait_for(latch.exists)
        shutil.rmtree(node.state_dir / "baselines")
        status = node.status(lambda s: s.silent)
    assert (status.alarm, status.counters["deleted_files"]) == (True, 2)
    assert "latch was deleted" in caplog.text
    assert "baseline 1 was deleted" in caplog.text
    latch.unlink()
    assert node.status().alarm


def test_a_full_disk_mutes_no_alarm_and_keeps_room_for_it_and_its_ack(small_disk, node, subscriber):
    with node.running() as process:
        fill(small_disk)
        raise_alarm(node, subscriber)
        assert subscriber.reports(AGREEING_READINGS)[-1]["alarm"]
        assert "cannot store" in str(node.gateway(lambda g: g.problems).problems)
        process.kill()
    assert Latch(small_disk, "arm").read().state == "crack"
    fill(small_disk)
    assert "is acknowledged" in node.cli("ack", "--note", "seen").stdout
    assert [record.note for record in read_acknowledgements(small_disk, "arm")] == ["seen"]
    assert not node.status().alarm


def test_a_disk_that_is_read_only_from_the_start_never_looks_well(small_disk, node, subscriber):
    with Daemon(node.config):
        pass
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    process = node.spawn()
    subscriber.latest(STATE, lambda s: s["sensor"] == "connected")
    raise_alarm(node, subscriber)
    assert subscriber.reports(AGREEING_READINGS)[-1]["alarm"]
    assert node.status().silent
    assert "one may be open" in node.cli("ack").stderr
    process.terminate()
    assert process.wait(60) == 2


def test_what_cannot_be_stored_is_shown_and_published_and_stored_later(node, subscriber):
    with node.running(stderr=subprocess.DEVNULL) as process:
        with refusing_writes(process):
            raise_alarm(node, subscriber)
            assert node.status(lambda s: s.state == "crack").alarm
            received = subscriber.reports(AGREEING_READINGS)
            assert "the crack alarm" in node.cli("ack").stdout
            subscriber.latest(STATE, lambda s: not s["alarm"])
        wait_for(
            lambda: [r.id for r in read_history(node.state_dir)] == [r["id"] for r in received]
        )
    assert (process.returncode, subscriber.reports()) == (0, received)


def test_a_stop_that_loses_reports_says_so(node, subscriber):
    with node.running(stderr=subprocess.PIPE) as process, refusing_writes(process):
        node.sensor.send(cracked_lines(10))
        subscriber.reports(10)
        process.terminate()
        assert process.wait(60) == 2
    assert b"10 reports were never stored, and 0 of them" in process.stderr.read()
    assert subscriber.latest(GATEWAY, lambda g: not g["running"])["counters"]["dropped_sent"] == 10
    assert node.status().alarm


def test_a_stopped_process_is_not_healthy(node, monkeypatch):
    with node.running() as process:
        node.sensor.send(healthy_lines())
        node.status(lambda s: s.state == "healthy")
        monkeypatch.setattr(status_socket, "PATIENCE_S", 0.5)
        process.send_signal(signal.SIGSTOP)
        assert node.status(lambda s: s.silent).last_state == "healthy"
        assert node.gateway().problems == ["the daemon is not answering"]
        process.send_signal(signal.SIGCONT)


def test_readings_without_a_verdict_do_not_keep_a_beam_watched(make_node, subscriber):
    node = make_node(beam={"silent_after_s": 1.5}).calibrate()
    one_mode = frequency_line([HEALTHY_HZ[0], *[np.nan] * 7])

    def is_blind():
        node.sensor.send(one_mode)
        status = node.status()
        return status.silent and status.last_state == "insufficient_data" and status

    with Daemon(node.config):
        node.sensor.send(healthy_lines())
        assert "no verdict" in wait_for(is_blind).problem
    with Daemon(node.config):
        assert node.status().silent
    assert subscriber.payloads("modeshift/arm/availability")[-1] == b"offline"


@pytest.mark.parametrize("trouble", ["knocks", "gaps"])
def test_recordings_that_are_always_cut_short_are_named(make_node, trouble):
    node = make_node(beam={"input": "samples", "silent_after_s": 0.5}).calibrate()
    rng = np.random.default_rng(0)
    board = Board("frames", rng)
    if trouble == "knocks":
        packets = board.packets(
            np.tile(tap([300.0], rng, seconds=1.4, damping=0.05, strays_hz=[]), 9)
        )
    else:
        packets = [p for k, p in enumerate(board.packets(quiet(rng, seconds=30))) if k % 500 < 300]
    with Daemon(node.config):
        node.sensor.send(b"".join(packets))
        assert node.status(lambda s: "cut the recordings short" in str(s.problem)).silent


def test_the_instruments_problems_and_the_visible_size_are_shown(node, subscriber, monkeypatch):
    observe = Monitor.observe
    news = {"problems": ["the thermometer is stuck"], "smallest_visible": Size(0.001, 0.42, None)}
    monkeypatch.setattr(Monitor, "observe", lambda *call: replace(observe(*call), **news))
    with Daemon(node.config):
        node.sensor.send(healthy_lines())
        subscriber.latest(STATE, lambda s: s["problem"] == "the thermometer is stuck")
        assert "smallest crack now visible is 0.42 mm deep" in node.cli("status").stdout


def test_a_state_folder_of_format_1_opens_whole(make_node, subscriber, tmp_path):
    """The first release wrote it: three reports sent, three unsent, an alarm, and then kill -9."""
    with tarfile.open(Path(__file__).parent / "state-format-1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    node = make_node()
    then = [json.loads(line) for line in (tmp_path / "history.jsonl").read_text().splitlines()]

    def assert_whole():
        now = [json.loads(line) for line in node.cli("history", "--json").stdout.splitlines()]
        assert [_cut_to(old, new) for old, new in zip(then, now, strict=False)] == then

    assert_whole()
    assert (node.status().alarm_cause, node.gateway().backlog) == ("crack", 3)
    with Daemon(node.config):
        assert subscriber.reports(3) == then[3:]
        node.sensor.send(cracked_lines(1))
        assert subscriber.reports(4)[-1]["alarm"]
        assert node.gateway().counters == {"dropped_unsent": 0}
    assert_whole()


def _cut_to(old, new):
    """`new` without the fields that have been added since `old`."""
    if isinstance(old, dict):
        return {key: _cut_to(value, new[key]) for key, value in old.items()}
    return list(map(_cut_to, old, new)) if isinstance(old, list) else new
