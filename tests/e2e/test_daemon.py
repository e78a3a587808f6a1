"""Frequencies from a pseudo-terminal, through the daemon and a broker, to a subscriber."""

import csv
import io
import json
import os
import socket
import subprocess
import sys
from datetime import datetime, timedelta

import psutil
import pytest

from modeshift.adapters.history.queries import read_history
from modeshift.errors import StateError
from modeshift.node import checkpoint
from modeshift.node.daemon import Daemon
from modeshift.node.sensor import Sensor, borrow_sensor
from modeshift_bridge import port
from modeshift_bridge.simulator import SimulatedSensor, frequency_line
from tests.support.broker import Subscriber
from tests.support.cases import solid_cases
from tests.support.node import (
    CRACK_MM,
    CRACKED_HZ,
    HEALTHY_HZ,
    cracked_lines,
    healthy_lines,
    number_of,
    numbered_line,
)
from tests.support.waiting import wait_for

STATE = "modeshift/arm/state"
GATEWAY = "modeshift/gateway/pi"


def test_the_subscriber_gets_what_locate_prints(make_node, subscriber, tmp_path):
    node = make_node().calibrate(noise=2e-6)  # so that neighbouring cases are not pooled
    cases = solid_cases("paper", "depths")
    lines = b"".join(frequency_line(HEALTHY_HZ * (1 - case.rfs)) for case in cases)
    with node.running("--json", stdout=(tmp_path / "out").open("wb")) as process:
        node.sensor.send(lines)
        received = subscriber.reports(len(cases))
        assert not any(c.status == "LISTEN" for c in psutil.Process(process.pid).net_connections())
    assert process.returncode == 0
    assert list(map(json.loads, (tmp_path / "out").read_text().splitlines())) == received

    (tmp_path / "table.csv").write_bytes(b"f1,f2,f3,f4,f5,f6,f7,f8\n" + lines)
    located = node.cli("locate", tmp_path / "table.csv", "--json").stdout.splitlines()
    for live, alone in zip(received, map(json.loads, located), strict=True):
        assert live["state"] == alone["state"] == "crack"
        assert live["cracks"][0]["position_mm"] == pytest.approx(
            alone["cracks"][0]["position_mm"], abs=0.5
        )


def test_output_that_nobody_reads_holds_nothing_up(node, subscriber):
    with node.running("--json", stdout=subprocess.PIPE) as process:
        node.sensor.send(healthy_lines(300))
        assert len(subscriber.reports(300)) == 300
    assert process.returncode == 0


def test_bad_input_is_counted_and_skipped(node, subscriber):
    good = frequency_line(HEALTHY_HZ)
    bad = [
        b"\xff\x00boot\n",
        good[:30] + b"\n",
        b"nan," + good[10:],
        b"-" + good,
        b"7" * 2**20 + b"\n",
    ]
    bad += [frequency_line(HEALTHY_HZ[::-1]), frequency_line(HEALTHY_HZ * 3)]
    with Daemon(node.config):
        node.sensor.send(b"".join(bad) + good)
        state = subscriber.latest(STATE, lambda s: s["counters"]["readings"])
    assert state["counters"] == {"readings": 1, "bad_lines": 6, "rejected": 1}
    assert [report["state"] for report in subscriber.reports(1)] == ["healthy"]


def test_an_alarm_is_retained_latched_and_shown_by_the_commands(node, broker, subscriber, tmp_path):
    with node.running():
        node.sensor.send(healthy_lines() + cracked_lines())
        position_mm = subscriber.latest(STATE, lambda s: s["alarm"])["position_mm"]
        node.status(lambda s: s.state == "crack")
        assert f"1.50 mm deep at {position_mm:.0f} mm" in node.cli("status").stdout
        with Subscriber(broker.port) as late:
            assert late.latest(STATE)["position_mm"] == pytest.approx(CRACK_MM, abs=1)
            raised = subscriber.reports(4)[-1]["time"]
            assert (
                late.latest(STATE).items() >= {"alarm_cause": "crack", "alarm_time": raised}.items()
            )
            assert late.reports() == []
        node.cli("ack")
        subscriber.latest(STATE, lambda s: not s["alarm"])
    subscriber.latest(STATE, lambda s: (s["state"], s["last_state"]) == ("silent", "crack"))

    status = json.loads(node.cli("status", "--json").stdout)
    assert (status["state"], status["daemon"]["running"]) == ("silent", False)
    history = node.cli("history", "--json").stdout.splitlines()
    assert list(map(json.loads, history)) == subscriber.reports(4)
    table = node.cli("history", "--since", "2000-01-01").stdout
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [row["alarm"] for row in rows] == ["false", "false", "false", "true"]
    assert float(rows[3]["position_mm"]) == pytest.approx(CRACK_MM, abs=1)
    assert float(rows[3]["side1"]) == subscriber.reports(4)[3]["side_frequencies_hz"][0]
    assert rows[3].keys() >= {"cause", "arc_mm", "angle_deg"}
    (tmp_path / "history.csv").write_text(table)
    replayed = node.cli("replay", tmp_path / "history.csv", "--json").stdout.splitlines()
    assert [json.loads(line)["alarm"] for line in replayed] == [False, False, False, True]


def test_readings_taken_while_the_broker_is_down_survive_a_kill(node, broker):
    broker.stop()
    with node.running() as process:
        node.sensor.send(b"".join(map(numbered_line, range(5))))
        wait_for(lambda: len(list(read_history(node.config.state_dir))) == 5)
        process.kill()
    stored = list(read_history(node.config.state_dir))
    broker.start()
    with Subscriber(broker.port) as subscriber, node.running() as process:
        received = [(r["id"], datetime.fromisoformat(r["time"])) for r in subscriber.reports(5)]
        assert received == [(report.id, report.time) for report in stored]
        process.kill()
        wait_for(lambda: subscriber.payloads(f"{GATEWAY}/availability") == [b"online", b"offline"])


def test_states_and_discovery_return_after_a_broker_restart(make_node, broker):
    with Daemon(make_node(mqtt={"home_assistant": True}).calibrate().config):
        broker.stop()
        broker.start()
        with Subscriber(broker.port) as subscriber:
            assert subscriber.latest(STATE)["state"] == "waiting"
            assert subscriber.latest("homeassistant/sensor/#")["state_topic"] == STATE


def test_a_beam_that_cannot_start_joins_later_and_takes_up_new_baselines(make_node, subscriber):
    node = make_node(names=("arm", "leg"))
    result = node.cli("run")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "no baseline" in result.stderr
    with Daemon(node.calibrate("leg").config):
        assert "no baseline" in subscriber.latest(STATE, lambda s: s["silent"])["problem"]
        node.calibrate("arm")
        subscriber.latest(STATE, lambda s: s["sensor"] == "connected")
        node.sensor.send(frequency_line(CRACKED_HZ))
        subscriber.reports(1)
        node.calibrate("arm", hertz=CRACKED_HZ)
        node.sensor.send(frequency_line(CRACKED_HZ))
        assert [report["state"] for report in subscriber.reports(2)] == ["crack", "healthy"]


def test_two_daemons_cannot_share_a_state_directory(node):
    with Daemon(node.config), pytest.raises(StateError, match="another daemon"):
        Daemon(node.config).start()


def test_an_unplugged_sensor_disturbs_no_other_and_comes_back(make_node, subscriber):
    node = make_node(names=("arm", "leg")).calibrate()
    with Daemon(node.config):
        node.sensor.unplug()
        assert subscriber.latest(STATE, lambda s: s["sensor"] == "unplugged")["silent"]
        wait_for(lambda: subscriber.payloads("modeshift/arm/availability")[-1:] == [b"offline"])
        node.sensors["leg"].send(numbered_line(1))
        subscriber.reports(1)
        node.sensor.plug_in()
        subscriber.latest(STATE, lambda s: s["sensor"] == "connected")
        node.sensor.send(numbered_line(2))
        assert [report["beam"] for report in subscriber.reports(2)] == ["leg", "arm"]


def test_a_renamed_sensor_is_found_by_its_socket(make_node, subscriber, tmp_path, monkeypatch):
    monkeypatch.setattr(port, "BY_SOCKET", tmp_path / "by-path")
    port.BY_SOCKET.mkdir()
    with SimulatedSensor(port.BY_SOCKET / "usb-1") as old, SimulatedSensor(tmp_path / "new") as new:
        node = make_node(beam={"port": str(old.path.resolve())}).calibrate()
        with Daemon(node.config):
            # The link moves first, so the daemon never tries a name the system has given away.
            moved = old.path.rename(tmp_path / "old")
            old.path.symlink_to(new.path.resolve())
            old.path = moved
            old.unplug()
            wait_for(lambda: new.send(numbered_line(1)) or subscriber.reports())
    assert subscriber.reports()[0]["state"] == "healthy"


def test_silence_is_not_health(make_node, subscriber):
    node = make_node(beam={"silent_after_s": 0.3}).calibrate()
    with Daemon(node.config):
        node.sensor.send(numbered_line(1))
        state = subscriber.latest(STATE, lambda s: s["last_state"] and s["silent"])
    assert (state["state"], state["last_state"]) == ("silent", "healthy")
    assert state["last_reading_age_s"] >= 0.3


def test_a_wall_clock_that_jumps_changes_neither_order_nor_age(node, subscriber, monkeypatch):
    class Jumping(datetime):
        days = 0

        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=cls.days)

    monkeypatch.setattr(checkpoint, "datetime", Jumping)
    with Daemon(node.config):
        for number, Jumping.days in enumerate([0, -4000, 4000], 1):
            node.sensor.send(numbered_line(number))
            state = subscriber.latest(STATE, lambda s, n=number: s["counters"]["readings"] == n)
            assert (state["state"], 0 <= state["last_reading_age_s"] < 600) == ("healthy", True)
    assert list(map(number_of, subscriber.reports(3))) == [1, 2, 3]
    Jumping.days = 0
    with Daemon(node.config):
        assert node.status().state == "healthy"
    monkeypatch.setattr(checkpoint, "_boot", lambda: "another")
    with Daemon(node.config):  # the last report lies in the future, so its age is now unknown
        assert node.status().state == "silent"


@pytest.mark.parametrize(
    "target",
    [
        f"{Sensor.__module__}.Sensor.decode",
        f"{Sensor.__module__}.Sensor.drain",
        "modeshift.diagnosis.monitor.Monitor.observe",
        "modeshift.diagnosis.monitor.Monitor.memory",
        "modeshift.adapters.history.outbox.Outbox.offer",
        "modeshift.adapters.history.outbox.Outbox.mark_delivered",
        "modeshift.node.station.Station.status",
    ],
)
def test_an_exception_in_any_thread_is_survived(node, subscriber, monkeypatch, target):
    raised = []

    def fail(*_):
        raised.append(True)
        raise RuntimeError("a bug")

    with Daemon(node.config):
        monkeypatch.setattr(target, fail)
        wait_for(lambda: node.sensor.send(numbered_line(1)) or raised)
        monkeypatch.undo()
        wait_for(
            lambda: node.sensor.send(numbered_line(2)) or 2 in map(number_of, subscriber.reports())
        )
        assert subscriber.latest(STATE, lambda s: s["temperature_c"] == 0.02)["state"] == "healthy"


def test_the_port_is_lent_and_comes_back_even_if_the_borrower_dies(node, subscriber):
    beam = node.config.beam(None)
    with Daemon(node.config):
        with borrow_sensor(node.config, beam) as sensor:
            node.sensor.send(numbered_line(1))
            assert wait_for(sensor.poll)[0].temperature_c == 0.01
            subscriber.latest(STATE, lambda s: s["sensor"] == "borrowed")
        subscriber.latest(STATE, lambda s: s["sensor"] == "connected")
        script = (
            "import sys, pathlib; from modeshift.adapters.state.locks import request_port\n"
            "with request_port(pathlib.Path(sys.argv[1]), 'arm'): input()"
        )
        command = [sys.executable, "-c", script, node.config.state_dir]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as borrower:
            assert subscriber.latest(STATE, lambda s: s["sensor"] == "borrowed")["silent"]
            borrower.kill()
        subscriber.latest(STATE, lambda s: s["sensor"] == "connected")
        node.sensor.send(numbered_line(2))
        assert list(map(number_of, subscriber.reports(1))) == [2]


def test_systemd_hears_ready_watchdog_and_stopping(node):
    name = f"modeshift-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(60)
        process = node.spawn(env={**os.environ, "NOTIFY_SOCKET": f"@{name}"})
        heard = set()
        while not heard >= {b"READY=1", b"WATCHDOG=1"}:
            heard.add(manager.recv(100))
        process.terminate()
        while manager.recv(100) != b"STOPPING=1":
            pass
    assert process.wait(60) == 0
