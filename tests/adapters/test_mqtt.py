import json
import re
import shutil
import subprocess
import time
from contextlib import closing, contextmanager

import jinja2
import msgspec
import pytest
from msgspec.structs import replace

from modeshift.adapters.history.outbox import Outbox
from modeshift.adapters.mqtt import publisher as publisher_module
from modeshift.adapters.mqtt.credentials import check_credentials
from modeshift.adapters.mqtt.embedded_broker import embedded_broker
from modeshift.adapters.mqtt.home_assistant import discovery_messages
from modeshift.adapters.mqtt.link import BrokerError, connect
from modeshift.adapters.mqtt.publisher import Publisher
from modeshift.adapters.mqtt.topics import Topics
from modeshift.config import MqttConfig
from modeshift.diagnosis.report import Growth
from modeshift.errors import ConfigError
from modeshift.node.status import BeamStatus
from tests.support.broker import (
    CONNACK,
    MOSQUITTO,
    Broker,
    Relay,
    Subscriber,
    needs_mosquitto,
    without_acknowledgements,
)
from tests.support.diagnosing import NOW
from tests.support.node import Node
from tests.support.reports import report
from tests.support.waiting import wait_for

needs_tools = pytest.mark.skipif(
    not (MOSQUITTO and shutil.which("mosquitto_passwd") and shutil.which("openssl")),
    reason="needs mosquitto, mosquitto_passwd and openssl",
)
PASSWORD = "correct hörse #1"


@contextmanager
def publishing(state_dir, port, client_id="publisher", **keys):
    state_dir.mkdir(exist_ok=True)
    with closing(Outbox(state_dir, 10_000)) as outbox:
        publisher = Publisher(MqttConfig(port=port, **keys), "pi", client_id, outbox)
        publisher.start()
        try:
            yield outbox, publisher
        finally:
            publisher.stop()


def problem(publisher, text):
    return wait_for(lambda: next((each for each in publisher.problems if text in each), None), text)


def test_a_backlog_drains_in_order(tmp_path, broker, subscriber):
    with publishing(tmp_path, broker.port) as (outbox, _):
        outbox.add(map(report, range(600)))
        assert [int(entry["id"]) for entry in subscriber.reports(600)] == list(range(600))
        wait_for(lambda: outbox.backlog == 0)


def test_a_broker_that_refuses_mqtt_5_is_served_too(tmp_path):
    with (
        embedded_broker() as port,
        Subscriber(port) as subscriber,
        publishing(tmp_path, port) as (outbox, publisher),
    ):
        outbox.add([report(1)])
        assert subscriber.reports(1) == [json.loads(msgspec.json.encode(report(1)))]
        assert publisher.version == "3.1.1"
        with pytest.raises(BrokerError, match="refused MQTT 5: Unsupported protocol"):
            connect(MqttConfig(port=port, protocol="5"), "test")


@needs_mosquitto
def test_a_slow_broker_is_still_spoken_to_in_mqtt_5_unless_configured_otherwise(broker):
    def slowly(kind, packet):
        time.sleep(1.5 * (kind == CONNACK))
        return packet

    with (
        Relay(broker.port, slowly) as relay,
        closing(connect(MqttConfig(port=relay.port), "a", ("will", b""))) as link,
    ):
        assert link.version == "5"
    with closing(connect(MqttConfig(port=broker.port, protocol="3.1.1"), "b")) as link:
        assert link.version == "3.1.1"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (b"\x20\x03\x00\x89\x00", "Server busy"),
        (b"\x20\x03\x00\x8a\x00", "Banned"),
        (b"", "did not answer"),
    ],
)
def test_the_brokers_own_reason_is_given(broker, monkeypatch, answer, message):
    monkeypatch.setattr("modeshift.adapters.mqtt.link.CONNECT_TIMEOUT_S", 20 if answer else 0.3)
    with (
        Relay(broker.port, lambda *_: answer) as relay,
        pytest.raises(BrokerError, match=message) as caught,
    ):
        connect(MqttConfig(port=relay.port), "test")
    assert "tls" not in str(caught.value)


@needs_mosquitto
def test_what_the_acl_refuses_is_tried_again_and_holds_up_no_other_beam(tmp_path, monkeypatch):
    monkeypatch.setattr(publisher_module, "REFUSED_RETRY_S", 0.2)
    acl = tmp_path / "acl"
    acl.write_text("topic read #\ntopic modeshift/arm/#\ntopic modeshift/gateway/#\n")
    with (
        Broker(tmp_path, ["allow_anonymous true", f"acl_file {acl}"]) as broker,
        Subscriber(broker.port) as subscriber,
        publishing(tmp_path, broker.port) as (outbox, publisher),
    ):
        publisher.retain("homeassistant/config", b"[1]")
        outbox.add(report(number, "arm" if number % 2 else "leg") for number in range(100))
        assert [int(entry["id"]) for entry in subscriber.reports(50)] == list(range(1, 100, 2))
        wait_for(lambda: outbox.backlog == 50)
        problem(publisher, "refuses modeshift/leg/report (Not authorized")
        acl.write_text("topic #\n")
        broker.reload()
        wait_for(lambda: outbox.backlog == 0 and not publisher.problems)
        assert subscriber.latest("homeassistant/config") == [1]


def test_publishes_that_are_never_acknowledged_time_out(tmp_path, broker, subscriber, monkeypatch):
    monkeypatch.setattr(publisher_module, "ACK_TIMEOUT_S", 0.5)
    with (
        Relay(broker.port, without_acknowledgements) as relay,
        publishing(tmp_path, relay.port) as (outbox, publisher),
    ):
        outbox.add(map(report, range(50)))
        problem(publisher, "did not acknowledge")
        assert outbox.backlog == 50
        monkeypatch.setattr(publisher_module, "REFUSED_RETRY_S", 0.2)
        relay.meddle = lambda _kind, packet: packet
        wait_for(lambda: outbox.backlog == 0)
    wait_for(lambda: len({entry["id"] for entry in subscriber.reports()}) == 50)


@needs_mosquitto
def test_a_report_too_large_for_the_broker_waits_and_lets_the_others_by(tmp_path):
    with (
        Broker(tmp_path, ["allow_anonymous true", "max_packet_size 5000"]) as broker,
        Subscriber(broker.port) as subscriber,
        publishing(tmp_path, broker.port) as (outbox, publisher),
    ):
        outbox.add([report(0), replace(report(1), explanation="long " * 1000), report(2)])
        assert [int(entry["id"]) for entry in subscriber.reports(2)] == [0, 2]
        problem(publisher, "too large")
        wait_for(lambda: outbox.backlog == 1)
        assert subscriber.payloads("modeshift/gateway/pi/availability") == [b"online"]


@needs_mosquitto
def test_a_topic_at_which_the_broker_hangs_up_blocks_no_other(tmp_path):
    with (
        Broker(tmp_path, ["allow_anonymous true", "max_packet_size 5000"]) as broker,
        Subscriber(broker.port) as subscriber,
        publishing(tmp_path, broker.port, protocol="3.1.1") as (outbox, publisher),
    ):
        wait_for(lambda: subscriber.messages)
        outbox.add([replace(report(0, "leg"), explanation="long " * 1000), report(1)])
        assert subscriber.reports(1)[0]["beam"] == "arm"
        problem(publisher, "refuses modeshift/leg/report")


@needs_mosquitto
def test_a_client_that_keeps_being_evicted_says_why(tmp_path, broker):
    with (
        publishing(tmp_path / "one", broker.port, "twin") as (_, publisher),
        publishing(tmp_path / "two", broker.port, "twin"),
    ):
        assert "`client_id`" in problem(publisher, "another client has the id twin")


def test_a_gateway_whose_analysis_hangs_goes_offline(tmp_path, broker, subscriber, monkeypatch):
    def availability():
        return subscriber.payloads("site/7/gateway/pi/availability")[-1:]

    with publishing(tmp_path, broker.port, prefix="site/7") as (_, publisher):
        wait_for(lambda: availability() == [b"online"])
        monkeypatch.setattr(publisher_module, "STALE_AFTER_S", 1.0)
        wait_for(lambda: availability() == [b"offline"])
        wait_for(lambda: publisher.vouch() or availability() == [b"online"])


@pytest.mark.parametrize("prefix", ["", "a/", "/a", "a/+", "#", "$SYS", "a b", "a\n"])
def test_a_prefix_holds_no_wildcard(prefix):
    with pytest.raises(ValueError, match="prefix"):
        MqttConfig(prefix=prefix)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """An authority with a broker's and a node's certificate, and a stranger's own."""
    folder = tmp_path_factory.mktemp("keys")

    def issue(name, *options):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            f"-subj /CN={name} -keyout {name}.key -out {name}.crt"
        )
        subprocess.run([*command.split(), *options], cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    for authority in ("ca", "stranger"):
        issue(authority, "-addext", "keyUsage=keyCertSign,digitalSignature")
    issue("broker", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    issue("node", *signed)
    (folder / "password").write_text(PASSWORD + "\n", encoding="utf-8")
    (folder / "wrong").write_text("hunter2\n")
    subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "users", "pi", PASSWORD], check=True)
    return folder


@pytest.fixture(scope="module")
def secure(keys):
    """Settings that a broker accepts which wants TLS, a client certificate and a password."""
    files = {"cafile": "ca.crt", "certfile": "broker.crt", "keyfile": "broker.key"}
    lines = [f"{key} {keys / name}" for key, name in {**files, "password_file": "users"}.items()]
    with Broker(keys, [*lines, "require_certificate true"]) as broker:
        names = {"ca_file": "ca.crt", "cert_file": "node.crt", "key_file": "node.key"}
        paths = {key: keys / name for key, name in {**names, "password_file": "password"}.items()}
        yield {"port": broker.port, "tls": True, "username": "pi", **paths}


@needs_tools
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"password_file": "wrong"}, "refused the user name 'pi' or its password"),
        ({"password_file": None, "username": None}, "without `username` and password"),
        ({"ca_file": "stranger.crt"}, "certificate of the broker .* is not trusted"),
        ({"ca_file": None}, "certificate of the broker .* is not trusted"),
        ({"host": "localhost"}, "not trusted: Hostname mismatch"),
        ({"cert_file": "stranger.crt", "key_file": "stranger.key"}, "client certificate"),
        ({"cert_file": None, "key_file": None}, "client certificate"),
        ({"tls": False, "ca_file": None, "cert_file": None, "key_file": None}, "tls = true"),
    ],
)
def test_wrong_credentials_are_refused_by_name(secure, keys, change, message):
    change = {k: keys / v if v and k.endswith("_file") else v for k, v in change.items()}
    with pytest.raises(BrokerError, match=message):
        connect(MqttConfig(**secure | change), "test")


@needs_tools
def test_reports_go_out_over_tls_and_no_password_is_logged(secure, tmp_path, monkeypatch):
    mqtt = {key: str(value) for key, value in secure.items() if key.endswith("_file")}
    del mqtt["password_file"]
    mqtt |= {"tls": True, "username": "pi", "password_env": "SECRET"}
    with Node(tmp_path, secure["port"], mqtt=mqtt).calibrate() as node:
        with closing(Outbox(node.config.state_dir, 1000)) as store:
            store.add(map(report, range(100)))
        monkeypatch.setenv("SECRET", "hunter2")
        with node.running():
            wait_for(lambda: "its password" in node.log.read_text())
        monkeypatch.setenv("SECRET", PASSWORD)
        with node.running():
            wait_for(
                lambda: json.loads(node.cli("status", "--json").stdout)["daemon"]["backlog"] == 0
            )
        assert not re.search(f"hunter2|{PASSWORD}", node.log.read_text())


@pytest.mark.parametrize("key", ["password_file", "password_env", "ca_file", "cert_file"])
def test_missing_credentials_are_a_configuration_error(tmp_path, key):
    value = "NO_SUCH_VARIABLE" if key == "password_env" else tmp_path / "missing"
    with pytest.raises(ConfigError, match=key):
        check_credentials(MqttConfig(tls=True, username="pi", **{key: value}))


def test_a_certificate_without_tls_is_refused(tmp_path):
    with pytest.raises(ValueError, match="tls = true"):
        MqttConfig(ca_file=tmp_path)


def test_discovery_topics_are_legal_and_distinct_for_any_name():
    names = ["a.b", "a_b", "a-b", "a_2e_b", "bjælke"]
    topics = [
        topic for name in names for topic in discovery_messages(Topics("modeshift"), name, "pi")
    ]
    assert len(set(topics)) == len(topics)
    for topic in topics:
        assert re.fullmatch(r"homeassistant/(binary_)?sensor/[\w-]+/[\w-]+/config", topic, re.ASCII)
    assert "homeassistant/sensor/modeshift_a_b/state/config" in topics


def test_discovery_templates_read_the_real_state():
    growing = replace(report(0), growth=Growth(NOW, 1.0, 0.5, 0.02, days_left=(30.0, None)))
    status = BeamStatus(beam="arm", gateway="pi", time=NOW, alarm=True).with_report(growing, 1.0)
    state = json.loads(msgspec.json.encode(status))
    shown = {}
    for entity in map(json.loads, discovery_messages(Topics("modeshift"), "arm", "pi").values()):
        assert entity["expire_after"] == 90
        template = jinja2.Template(entity["value_template"], undefined=jinja2.StrictUndefined)
        shown[entity["name"]] = template.render(value_json=state)
    assert shown == {
        "Alarm": "ON",
        "Silent": "OFF",
        "State": "healthy",
        "Crack position": "None",
        "Crack depth": "None",
        "Crack arc": "None",
        "Crack growth": "0.02",
        "Days left at least": "30.0",
        "Last reading": "2027-01-01T00:00:00Z",
    }
