import json
import subprocess

import pytest

from tests.support.broker import Subscriber
from tests.support.node import MODESHIFT


def demo(*arguments):
    return subprocess.check_output([*MODESHIFT, "demo", *arguments], text=True, timeout=200)


def test_it_tells_its_story_on_its_own_broker():
    reports = [json.loads(line) for line in demo("--json").splitlines()]
    assert [report["state"] for report in reports] == ["healthy"] * 2 + ["crack"] * 3
    assert reports[-1]["alarm"]
    assert reports[-1]["cracks"][0]["position_mm"] == pytest.approx(310, abs=2)
    assert all(report["side_frequencies_hz"][0] for report in reports)


def test_on_a_pole_in_the_wind_a_bird_raises_nothing_and_a_weld_crack_does():
    reports = [json.loads(line) for line in demo("pole", "--json").splitlines()]
    assert [report["alarm"] for report in reports] == [False] * (len(reports) - 1) + [True]
    assert [report["cause"] for report in reports[2:6]].count("mass") >= 3
    (crack,) = reports[-1]["cracks"]
    assert crack["position_mm"] < 0.02 * 8000
    assert crack["arc_mm"] == pytest.approx(120, rel=0.25)


def test_it_leaves_no_alarm_behind_on_a_given_broker(broker, subscriber):
    assert "ALARM" in demo("--broker", f"127.0.0.1:{broker.port}")
    assert subscriber.reports(5)[-1]["alarm"]
    with Subscriber(broker.port) as late:
        late.client.publish("end", json.dumps(True))
        late.latest("end")
        assert not late.payloads("modeshift/#")
