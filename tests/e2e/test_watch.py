import json
import os
import pty
import select
import subprocess
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from modeshift.adapters.mqtt.link import connect
from modeshift.adapters.mqtt.subscription import Subscription
from modeshift.adapters.mqtt.topics import STALE_AFTER_S, Topics
from modeshift.cli.watch import follow
from modeshift.config import MqttConfig
from modeshift.node.daemon import Daemon
from modeshift.node.fleet import Fleet
from modeshift.node.status import BeamStatus
from tests.support.broker import MOSQUITTO, Subscriber, needs_mosquitto
from tests.support.node import MODESHIFT, Node, cracked_lines, healthy_lines
from tests.support.waiting import wait_for


def state(number, **fields):
    usual = {"state": "healthy", "last_state": "healthy", "last_reading_age_s": 5.0}
    names = {"beam": f"beam-{number}", "gateway": f"pi-{number % 50}", "time": datetime.now(UTC)}
    payload = msgspec.json.encode(BeamStatus(sensor="connected", **names | usual | fields))
    return f"modeshift/beam-{number}/state", payload


@pytest.fixture
def publish(broker):
    with Subscriber(broker.port, "nothing") as gateways:

        def retained(*messages):
            sent = [gateways.client.publish(*message, qos=1, retain=True) for message in messages]
            sent[-1].wait_for_publish(60)

        yield retained


def watch(broker, *options):
    return [*MODESHIFT, "watch", "--host", "127.0.0.1", "--port", str(broker.port), *options]


@contextmanager
def following(broker, prefix="modeshift"):
    fleet = Fleet(Topics(prefix))
    with closing(
        Subscription(MqttConfig(port=broker.port), fleet.subscriptions, fleet.hear)
    ) as source:
        yield follow(fleet, source)


@pytest.mark.skipif(not MOSQUITTO, reason="too many messages for the embedded broker")
def test_a_thousand_beams_from_fifty_gateways(broker, publish):
    publish(*((f"modeshift/gateway/pi-{n}/availability", "online") for n in range(50)))
    publish(*map(state, range(1000)))
    publish(
        state(777, state="crack", alarm=True), ("modeshift/gateway/pi-3/availability", "offline")
    )
    printed = subprocess.check_output(watch(broker, "--once", "--json"), timeout=120)
    beams = list(map(json.loads, printed.splitlines()))
    assert len(beams) == 1000
    assert beams[0]["beam"] == "beam-777"
    assert {(beam["gateway"], beam["state"]) for beam in beams[1:21]} == {("pi-3", "silent")}

    with following(broker) as views:
        publish(*(state(n, temperature_c=float(turn)) for turn in range(3) for n in range(1000)))
        wait_for(lambda: [s.temperature_c for s in next(views)] == [2.0] * 1000)


def test_the_live_table_shows_broker_text_as_text(broker, publish):
    publish(state(1), state(2, alarm=True, problem="[red]\x1b]0;title\x07"))
    terminal, its_end = pty.openpty()
    shown = b""
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "160"}
    with subprocess.Popen(watch(broker), stdout=its_end, env=environment) as process:
        try:
            while b"beam-1" not in shown and select.select([terminal], [], [], 60)[0]:
                shown += os.read(terminal, 65536)
        finally:
            process.kill()
            os.close(terminal)
            os.close(its_end)
    assert shown.index(b"beam-2") < shown.index(b"beam-1")
    assert rb"[red]\x1b]0;title\x07" in shown


def test_without_the_broker_no_beam_looks_healthy(broker, publish):
    publish(state(1))
    with following(broker) as views:
        wait_for(lambda: next(views))
        broker.stop()
        wait_for(lambda: next(views)[0].silent)
    result = subprocess.run(watch(broker, "--once"), capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_a_state_that_is_not_refreshed_goes_silent():
    fleet = Fleet(Topics("modeshift"))
    fleet.hear(*state(1), sent_s=0)
    assert [fleet.worst_first(now_s)[0].silent for now_s in (1, STALE_AFTER_S + 1)] == [False, True]


@needs_mosquitto
def test_a_kept_state_is_as_old_as_the_broker_says_whatever_the_gateways_clock(broker):
    with closing(connect(MqttConfig(port=broker.port), "gateway")) as link:
        for number, days in enumerate([-400, 400]):
            link.publish(*state(number, time=datetime.now(UTC) + timedelta(days=days)), retain=True)
        link.exchange(1.0)
    time.sleep(3)
    printed = subprocess.check_output(watch(broker, "--once", "--json"), timeout=120)
    beams = list(map(json.loads, printed.splitlines()))
    assert [beam["state"] for beam in beams] == ["healthy"] * 2
    assert all(5 + 3 <= beam["last_reading_age_s"] < 5 + STALE_AFTER_S for beam in beams)


@pytest.mark.parametrize("second_name", ["pi", "other"])
def test_gateways_that_share_names_hide_no_alarm(tmp_path, broker, second_name):
    for name in "ab":
        (tmp_path / name).mkdir()
    with (
        Node(tmp_path / "a", broker.port, mqtt={"prefix": "x/y"}).calibrate() as cracked,
        Node(tmp_path / "b", broker.port, mqtt={"prefix": "x/y", "gateway": second_name}) as intact,
        Subscriber(broker.port) as subscriber,
        Daemon(cracked.config),
    ):
        cracked.sensor.send(cracked_lines())
        subscriber.latest("x/y/arm/state", lambda s: s["alarm"])
        with Daemon(intact.calibrate().config):
            intact.sensor.send(healthy_lines())
            subscriber.latest("x/y/arm/state", lambda s: s["state"] == "healthy")
            command = watch(broker, "--once", "--prefix", "x/y")
            _, first, second = subprocess.check_output(command, text=True, timeout=120).splitlines()
            assert cracked.gateway().problems == []
    assert "ALARM crack since 20" in first
    assert "healthy" in second
    assert "name clash: 2 gateways have a beam named arm" in first
    assert ("2 gateways are named pi" in second) == (second_name == "pi")


def test_growth_and_a_tubes_crack_are_shown(broker, publish):
    figures = {"position_mm": 15.0, "arc_mm": 90.0, "angle_deg": 40.0, "arc_mm_per_day": 0.25}
    publish(state(1, days_left=(30.5, 80.0), **figures), state(2, state="disturbed", cause="mass"))
    shown = subprocess.check_output(watch(broker, "--once"), text=True, timeout=120)
    assert "90 mm long at 15 mm, 40 degrees round  0.250 mm/day  30 to 80" in shown
    assert "disturbed (mass)" in shown


@pytest.mark.parametrize(
    "payload", [b"\xff", b"[]", b'{"schema": 2}', b" " * 10**6, state(2)[1]], ids=range(5)
)
def test_what_is_not_this_beams_state_is_counted(payload):
    fleet = Fleet(Topics("modeshift"))
    fleet.hear("modeshift/beam-1/state", payload, 0)
    assert (fleet.worst_first(0), fleet.unreadable) == ([], 1)
