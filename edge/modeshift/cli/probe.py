from contextlib import ExitStack, closing
from pathlib import Path

import click
from click.core import ParameterSource
from serial.tools.list_ports import comports

from modeshift.beam import Beam
from modeshift.cli.options import CONFIG_SETTINGS, FiniteRange, beam_option, echo_json, json_option
from modeshift.cli.terminal import printable
from modeshift.config import Config, load_config
from modeshift.node.probing import Probe, probe
from modeshift.node.sensor import borrow_sensor
from modeshift_bridge.port import Port, socket_name


@click.command("probe")
@click.argument("port", required=False)
@click.option("--config", "path", **CONFIG_SETTINGS)
@beam_option
@click.option("--baud", type=click.IntRange(300, 12_000_000), default=115200, show_default=True)
@click.option("--seconds", type=FiniteRange(0.5, 120), default=5.0, show_default=True)
@json_option
def command(
    port: str | None, path: Path, beam_name: str | None, baud: int, seconds: float, as_json: bool
) -> None:
    """List serial ports, or check what PORT or a configured beam's sensor sends.

    A configured port is read at its beam's baud rate, and borrowed from a running daemon.
    """
    source = click.get_current_context().get_parameter_source("path")
    names_beam = not port and (beam_name or source is ParameterSource.COMMANDLINE)
    config = load_config(path) if names_beam or path.exists() else None
    if not port and not names_beam:
        _list_ports(config, as_json)
        return
    beam = config.beam(beam_name) if config and names_beam else _beam_on(config, port)
    with ExitStack() as stack:
        if config and beam:
            opened = stack.enter_context(borrow_sensor(config, beam)).port
        else:
            opened = stack.enter_context(closing(Port(str(port), baud)))
        result = probe(opened, seconds, beam)
    if as_json:
        echo_json(result)
    else:
        click.echo("\n".join(_lines(result)))


def _beam_on(config: Config | None, port: str | None) -> Beam | None:
    device = Path(str(port)).resolve()
    beams = config.beams if config else []
    return next(
        (beam for beam in beams if beam.sensor.port and Path(beam.sensor.port).resolve() == device),
        None,
    )


def _list_ports(config: Config | None, as_json: bool) -> None:
    ports = sorted(comports())
    if not ports and not as_json:
        click.echo("No serial port found. Is the board plugged in with a data cable?")
    for port in ports:
        beam = _beam_on(config, port.device)
        stable = socket_name(port.device) or port.device
        if as_json:
            fields = {"port": port.device, "stable_name": stable, "description": port.description}
            echo_json(fields | {"beam": beam and beam.name})
        else:
            used = f", used by {beam.name}" if beam else ""
            click.echo(f'{port.device}  {port.description}{used}\n    port = "{stable}"')


def _lines(result: Probe) -> list[str]:
    facts: dict[str, object] = {"port": result.port, "format": result.format or "unknown"}
    if result.frequencies_hz:
        facts["last line"] = ", ".join(str(hz or "-") for hz in result.frequencies_hz) + " Hz"
    if found := result.samples:
        stated = f" (stated: {found.stated_rate_hz:.1f})" if found.stated_rate_hz else ""
        facts |= {
            "rate": f"{found.rate_hz} Hz{stated}",
            "noise": ", ".join(map(str, found.noise)),
            "gaps": found.gaps,
            "clipped": f"{found.clipped_samples} samples",
            "sensor id": found.sensor_id,
            "temperature": found.temperature_c,
        }
    facts |= {f"skipped {kind.replace('_', ' ')}": n for kind, n in result.skipped.items()}
    lines = [f"{name + ':':13} {value}" for name, value in facts.items() if value is not None]
    lines += [f"{'received:':13} {printable(line)}" for line in result.lines]
    return [*lines, "", *(result.advice or ["Nothing to fix."])]
