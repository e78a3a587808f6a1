import getpass
import os
from contextlib import suppress
from datetime import UTC, datetime

import click

from modeshift.adapters.state.latch import Acknowledgement, Latch
from modeshift.cli.options import beam_option, config_option, echo_json, json_option
from modeshift.cli.terminal import printable, storable
from modeshift.config import Config
from modeshift.errors import StateError
from modeshift.node.status_query import NOT_ANSWERING, read_status

MAX_TEXT = 2000


def _login() -> str:
    with suppress(OSError, KeyError, ImportError):  # a user without a name
        return os.environ.get("SUDO_USER") or getpass.getuser()
    return "unknown"


def _text(value: str) -> str:
    if len(value) > MAX_TEXT:
        raise click.BadParameter(f"it may hold at most {MAX_TEXT} characters")
    return storable(value)


@click.command("ack")
@config_option
@beam_option
@click.option("--note", type=_text, default="", metavar="TEXT", help="What was found or done.")
@click.option("--who", type=_text, default=_login, metavar="NAME", help="[default: your login]")
@json_option
def command(config: Config, beam_name: str | None, note: str, who: str, as_json: bool) -> None:
    """Acknowledge a beam's latched alarm, and record who did so, when and why."""
    beam = config.beam(beam_name)
    latch = Latch(config.state_dir, beam.name)
    status = read_status(config, [beam])
    alarm = status.alarms[beam.name]
    if alarm is None and NOT_ANSWERING in status.gateway.problems:
        problems = ", and ".join(status.gateway.problems)
        raise StateError(f"{beam.name}: no alarm is stored, but one may be open, since {problems}")
    record = alarm and Acknowledgement(time=datetime.now(UTC), who=who, note=note, alarm=alarm)
    if record:
        try:
            latch.acknowledge(record)
        except OSError as error:
            raise StateError(
                f"{beam.name}: {alarm} is still open, because {config.state_dir} cannot be "
                f"written: {error.strerror}"
            ) from error
    if as_json:
        details = {"time": record.time, "who": who, "note": note} if record else {}
        echo_json({"beam": beam.name, "acknowledged": alarm, **details})
    elif alarm:
        click.echo(f"{beam.name}: {alarm} is acknowledged by {printable(who)}")
    else:
        click.echo(f"{beam.name}: no alarm is open")
