import json
import os
import pty
import select
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from modeshift.adapters.mqtt.fleet import STALE_AFTER_S, Fleet
from modeshift.adapters.mqtt.payloads import BeamStatus
from modeshift.adapters.mqtt.watcher import Watcher
from modeshift.config import MqttConfig
from tests.support.broker import MOSQUITTO, Subscriber
from tests.support.node import MODESHIFT
from tests.support.waiting import wait_for


def state(number, **fields):
    usual = {"state": "healthy", "last_state": "healthy", "last_reading_age_s": 5.0}
    names = {"beam": f"beam-{number}", "gateway": f"pi-{number % 50}", "time": datetime.now(UTC)}
    payload = msgspec.json.encode(BeamStatus(**names, sensor="connected", **usual | fields))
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

    with closing(Watcher(MqttConfig(port=broker.port))) as watcher:
        publish(*(state(n, temperature_c=float(turn)) for turn in range(3) for n in range(1000)))
        wait_for(lambda: [s.temperature_c for s in watcher.listen(0.1)] == [2.0] * 1000)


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
    with closing(Watcher(MqttConfig(port=broker.port))) as watcher:
        wait_for(lambda: watcher.listen(0.1))
        broker.stop()
        wait_for(lambda: watcher.listen(0.1)[0].silent)
    result = subprocess.run(watch(broker, "--once"), capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_a_state_that_is_not_refreshed_goes_silent():
    fleet = Fleet()
    fleet.hear(*state(1), now_s=0, retained_at=None)
    fleet.hear(*state(2), now_s=0, retained_at=datetime.now(UTC) + timedelta(days=1))
    assert [(s.beam, s.silent) for s in fleet.worst_first(1)] == [
        ("beam-2", True),
        ("beam-1", False),
    ]
    assert all(status.silent for status in fleet.worst_first(STALE_AFTER_S + 1))


@pytest.mark.parametrize(
    "payload", [b"\xff", b"[]", b'{"schema": 2}', b" " * 10**6, state(2)[1]], ids=range(5)
)
def test_what_is_not_this_beams_state_is_counted(payload):
    fleet = Fleet()
    fleet.hear("modeshift/beam-1/state", payload, 0, None)
    assert (fleet.worst_first(0), fleet.unreadable) == ([], 1)
