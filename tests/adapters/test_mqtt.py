import json
import re
import shutil
import subprocess
from contextlib import closing, contextmanager

import jinja2
import msgspec
import pytest

from modeshift.adapters.history.outbox import Store
from modeshift.adapters.mqtt import publisher as publisher_module
from modeshift.adapters.mqtt.embedded_broker import embedded_broker
from modeshift.adapters.mqtt.home_assistant import discovery_messages
from modeshift.adapters.mqtt.link import BrokerError, check_credentials, connect
from modeshift.adapters.mqtt.payloads import BeamStatus
from modeshift.adapters.mqtt.publisher import Publisher
from modeshift.config import MqttConfig
from modeshift.errors import ConfigError
from tests.support.broker import MOSQUITTO, Broker, Subscriber
from tests.support.diagnosing import NOW
from tests.support.node import Node
from tests.support.reports import report
from tests.support.waiting import wait_for

needs_mosquitto = pytest.mark.skipif(
    not (MOSQUITTO and shutil.which("mosquitto_passwd") and shutil.which("openssl")),
    reason="needs mosquitto, mosquitto_passwd and openssl",
)
PASSWORD = "correct hörse #1"


@contextmanager
def publishing(state_dir, port):
    with closing(Store(state_dir, 10_000)) as store:
        publisher = Publisher(MqttConfig(port=port), "pi", "publisher", store)
        publisher.start()
        try:
            yield store, publisher
        finally:
            publisher.stop()


def test_a_backlog_drains_in_order(tmp_path, broker, subscriber):
    with publishing(tmp_path, broker.port) as (store, _):
        store.add(map(report, range(600)))
        assert [int(entry["id"]) for entry in subscriber.reports(600)] == list(range(600))
        wait_for(lambda: store.backlog == 0)


def test_a_broker_without_mqtt_5_is_served_too(tmp_path):
    with (
        embedded_broker() as port,
        Subscriber(port) as subscriber,
        publishing(tmp_path, port) as (store, _),
    ):
        store.add([report(1)])
        assert subscriber.reports(1) == [json.loads(msgspec.json.encode(report(1)))]


@needs_mosquitto
def test_what_the_acl_refuses_is_kept_and_holds_up_no_other_beam(tmp_path, monkeypatch):
    monkeypatch.setattr(publisher_module, "REFUSED_RETRY_S", 0.2)
    monkeypatch.setattr("modeshift.adapters.mqtt.link.MQTT5_PATIENCE_S", 60)
    acl = tmp_path / "acl"
    acl.write_text("topic read #\ntopic modeshift/arm/#\ntopic modeshift/gateway/#\n")
    with (
        Broker(tmp_path, ["allow_anonymous true", f"acl_file {acl}"]) as broker,
        Subscriber(broker.port) as subscriber,
        publishing(tmp_path, broker.port) as (store, publisher),
    ):
        store.add(report(number, "arm" if number % 2 else "leg") for number in range(100))
        assert [int(entry["id"]) for entry in subscriber.reports(50)] == list(range(1, 100, 2))
        wait_for(lambda: store.backlog == 50)
        assert "refuses modeshift/leg/report" in wait_for(lambda: publisher.problem)
        acl.write_text("topic #\n")
        broker.stop()
        broker.start()
        wait_for(lambda: store.backlog == 0)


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


@needs_mosquitto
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


@needs_mosquitto
def test_reports_go_out_over_tls_and_no_password_is_logged(secure, tmp_path, monkeypatch):
    mqtt = {key: str(value) for key, value in secure.items() if key.endswith("_file")}
    del mqtt["password_file"]
    mqtt |= {"tls": True, "username": "pi", "password_env": "SECRET"}
    with Node(tmp_path, secure["port"], mqtt=mqtt).calibrate() as node:
        with closing(Store(node.config.state_dir, 1000)) as store:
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
    topics = [topic for name in names for topic in discovery_messages(name, "pi")]
    assert len(set(topics)) == len(topics)
    for topic in topics:
        assert re.fullmatch(r"homeassistant/(binary_)?sensor/[\w-]+/[\w-]+/config", topic, re.ASCII)


def test_discovery_templates_read_the_real_state():
    status = BeamStatus(beam="arm", gateway="pi", time=NOW, alarm=True).with_report(report(0), 1.0)
    state = json.loads(msgspec.json.encode(status))
    shown = {}
    for entity in map(json.loads, discovery_messages("arm", "pi").values()):
        template = jinja2.Template(entity["value_template"], undefined=jinja2.StrictUndefined)
        shown[entity["name"]] = template.render(value_json=state)
    assert shown == {
        "Alarm": "ON",
        "Silent": "OFF",
        "State": "healthy",
        "Crack position": "None",
        "Crack depth": "None",
        "Last reading": "2027-01-01T00:00:00Z",
    }
