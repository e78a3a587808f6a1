import secrets
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import click
import msgspec
from msgspec.structs import replace

from modeshift.adapters.mqtt.embedded_broker import HOST, embedded_broker
from modeshift.adapters.mqtt.link import BrokerError, connect
from modeshift.adapters.mqtt.topics import Topics
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.beam import Beam
from modeshift.cli.options import echo_json, existing_file, json_option
from modeshift.cli.picture import describe
from modeshift.config import Config, MqttConfig, load_config
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.patience import AGREEING_READINGS
from modeshift.diagnosis.report import Report
from modeshift.node.daemon import Daemon
from modeshift.node.identity import Identity
from modeshift.node.rig import ROOM_C, Rig
from modeshift_bridge.simulator import simulated_sensor

CRACK = (310.0, 1.2)
_BASELINE_TAPS = 8
_PATIENCE_S = 60.0
_SCENES: list[tuple[str, list[tuple[float, float]], float]] = [
    ("A tap on the intact beam.", [], ROOM_C),
    (
        "A hot afternoon, 20 K warmer. Every mode drops 0.3 %, as the thermometer predicts.",
        [],
        35.0,
    ),
    (
        f"Now a crack {CRACK[1]} mm deep at {CRACK[0]:.0f} mm. One reading is reported at once; "
        f"{AGREEING_READINGS} that agree raise the alarm.",
        [CRACK],
        ROOM_C,
    ),
    *[("", [CRACK], ROOM_C)] * (AGREEING_READINGS - 1),
]


def _address(text: str) -> MqttConfig:
    parts = urlsplit(f"//{text}")
    return MqttConfig(host=parts.hostname or HOST, port=parts.port or MqttConfig().port)


@click.command("demo")
@click.option("--broker", type=_address, metavar="HOST[:PORT]", help="Publish to this broker.")
@click.option("--config", "path", type=existing_file, help="Publish to the broker in this file.")
@json_option
def command(broker: MqttConfig | None, path: Path | None, as_json: bool) -> None:
    """Calibrate a simulated beam, crack it, and show what an MQTT subscriber receives.

    Only the beam and its sensor are simulated. Unless given a broker, it starts its own.
    """

    def say(text: str) -> None:
        click.secho(f"\n{click.wrap_text(text, 80)}", bold=True, err=as_json)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        mqtt = broker or (load_config(path).mqtt if path else None)
        # On someone's own broker the name must not be that of a real beam.
        name = f"demo-{secrets.token_hex(2)}" if mqtt else "demo"
        mqtt = mqtt or MqttConfig(HOST, stack.enter_context(embedded_broker()))
        device = simulated_sensor(folder / "tty")
        stack.push(device)
        beam = Beam(
            name=name, port=str(device.path), input="samples", ambient_every_s=0.0,
            length_mm=1000, width_mm=50, thickness_mm=5, material="steel",
        )  # fmt: skip
        config = Config(
            beams=[beam],
            state_dir=folder,
            mqtt=replace(mqtt, gateway=name, client_id=name, home_assistant=False),
        )
        daemon = Daemon(config)
        subscriber = stack.enter_context(closing(_Subscriber(config.mqtt, daemon.identity)))
        rig = Rig(beam, device)

        say(
            f"A simulated steel cantilever, 1000 x 50 x 5 mm. Calibrating on {_BASELINE_TAPS} taps."
        )
        readings = list(rig.intact_readings(_BASELINE_TAPS))
        baseline = calibrate(readings, beam, datetime.now(UTC)).baseline
        BaselineStore(folder, beam).add(baseline)
        modes = ", ".join(f"{hz:.2f}" for hz in baseline.per_mode("frequency_hz"))
        click.echo(f"Its modes: {modes} Hz", err=as_json)

        stack.enter_context(daemon)
        say(f"The daemon is running. Below is what arrives on {subscriber.topic}.")
        for story, cracks, celsius in _SCENES:
            if story:
                say(story)
            rig.tap(cracks, celsius)
            report = subscriber.next_report()
            if as_json:
                echo_json(report)
            else:
                click.echo(describe(report, beam.member))
        say("To watch a real beam, start with modeshift init.")


class _Subscriber:
    def __init__(self, mqtt: MqttConfig, identity: Identity) -> None:
        topics, name = Topics(mqtt.prefix), identity.gateway
        self.topic = topics.beam(name, "report")
        self._retained = [topics.own_copy(name, identity.node, name)]
        self._retained += [topics.beam(name, "state"), topics.beam(name, "availability")]
        self._retained += [topics.gateway(name, "state"), topics.gateway(name, "availability")]
        self._payloads: list[bytes | bytearray] = []
        self._link = link = connect(mqtt, f"{name}-subscriber")
        link.client.on_message = lambda _c, _u, message: self._payloads.append(message.payload)
        link.client.subscribe(self.topic, qos=1)
        link.exchange(1.0)

    def next_report(self) -> Report:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not self._payloads:
            if time.monotonic() > deadline_s:
                raise BrokerError(f"no report came from the broker at {self._link.name}")
            self._link.exchange(0.1)
        return msgspec.json.decode(self._payloads.pop(0), type=Report)

    def close(self) -> None:
        """Take the demo's retained alarm off the broker."""
        sent = [self._link.client.publish(topic, qos=1, retain=True) for topic in self._retained]
        deadline_s = time.monotonic() + _PATIENCE_S
        # A message that could not be sent shows as a lost connection in `exchange`.
        while any(m.rc or not m.is_published() for m in sent) and time.monotonic() < deadline_s:
            self._link.exchange(0.1)
        self._link.close()
