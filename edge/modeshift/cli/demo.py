import secrets
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import click
import msgspec
from msgspec.structs import replace

from modeshift.adapters.mqtt.embedded_broker import HOST, embedded_broker
from modeshift.adapters.mqtt.link import BrokerError, connect
from modeshift.adapters.mqtt.topics import Topics
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.api import calibrate_readings, simulate
from modeshift.beam import Beam
from modeshift.cli.demo_stories import STORIES, Scene
from modeshift.cli.options import echo_json, existing_file, json_option
from modeshift.cli.picture import describe
from modeshift.config import Config, MqttConfig, load_config
from modeshift.diagnosis.report import Report
from modeshift.node.daemon import Daemon
from modeshift.node.identity import Identity
from modeshift.node.rig import Planes, Rig
from modeshift_bridge.simulator import simulated_sensor

_BASELINE_TAPS = 8
_PATIENCE_S = 60.0
_SIDE_GIVES = 0.008
"""A real round member is never quite alike in its two planes."""


def _address(text: str) -> MqttConfig:
    parts = urlsplit(f"//{text}")
    return MqttConfig(host=parts.hostname or HOST, port=parts.port or MqttConfig().port)


@click.command("demo")
@click.argument("member", type=click.Choice(list(STORIES)), default="strip")
@click.option("--broker", type=_address, metavar="HOST[:PORT]", help="Publish to this broker.")
@click.option("--config", "path", type=existing_file, help="Publish to the broker in this file.")
@json_option
def command(member: str, broker: MqttConfig | None, path: Path | None, as_json: bool) -> None:
    """Calibrate a simulated strip or pole, crack it, and show what an MQTT subscriber receives.

    Only the member and its sensor are simulated. Unless given a broker, it starts its own.
    """
    story = STORIES[member]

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
            name=name, port=str(device.path), input="samples", material="steel", **story.keys
        )
        config = Config(
            beams=[beam],
            state_dir=folder,
            mqtt=replace(mqtt, gateway=name, client_id=name, home_assistant=False),
        )
        daemon = Daemon(config)
        subscriber = stack.enter_context(closing(_Subscriber(config.mqtt, daemon.identity)))
        rig = Rig(beam, device, story.rate_hz, story.turned_deg)

        say(f"{story.text} Calibrating on {_BASELINE_TAPS} taps.")
        readings = rig.measure_taps(_BASELINE_TAPS, _planes(beam, Scene("")), story.celsius)
        baseline = calibrate_readings(beam, readings, "", None)
        BaselineStore(folder, beam).add(baseline.record)
        for plane, hertz in (
            ("main", baseline.frequencies_hz),
            ("side", baseline.side_frequencies_hz),
        ):
            modes = ", ".join(f"{hz:.2f}" for hz in ([] if hertz is None else hertz) if hz == hz)
            click.echo(f"Its modes in the {plane} plane: {modes} Hz", err=as_json)

        stack.enter_context(daemon)
        say(f"The daemon is running. Below is what arrives on {subscriber.topic}.")
        excite = rig.blow if beam.sensor.ambient_every_s else rig.tap
        for scene in story.scenes:
            say(scene.text)
            for _ in range(scene.readings):
                excite(_planes(beam, scene), story.celsius and story.celsius + scene.warmer_k)
                report = subscriber.next_report()
                if as_json:
                    echo_json(report)
                else:
                    click.echo(describe(report, beam.member))
                if report.alarm:
                    break
        say("To watch a real beam, start with modeshift init.")


def _planes(beam: Beam, scene: Scene) -> Planes:
    main_hz, side_hz = simulate(beam, scene.cracks, scene.masses)
    warming = 1 - beam.member.properties.drop_per_k * scene.warmer_k
    return main_hz * warming, side_hz * warming * (1 - _SIDE_GIVES)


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
