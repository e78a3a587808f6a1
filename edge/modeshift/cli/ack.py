import click

from modeshift.adapters.state.latch import Latch
from modeshift.cli.options import beam_option, config_option, echo_json, json_option
from modeshift.config import Config


@click.command("ack")
@config_option
@beam_option
@json_option
def command(config: Config, beam_name: str | None, as_json: bool) -> None:
    """Acknowledge a beam's latched alarm. Damage that is still there will raise it again."""
    beam = config.beam(beam_name)
    latch = Latch(config.state_dir, beam.name)
    alarm = latch.read()
    latch.clear()
    if as_json:
        echo_json({"beam": beam.name, "acknowledged": alarm})
    elif alarm:
        click.echo(f"{beam.name}: {alarm} is acknowledged")
    else:
        click.echo(f"{beam.name}: no alarm is open")
