from importlib.resources import files
from pathlib import Path

import click

from modeshift.cli.options import CONFIG_SETTINGS, echo_json, json_option
from modeshift.cli.terminal import printable
from modeshift.errors import ConfigError


@click.command("init")
@click.option("--config", "path", **CONFIG_SETTINGS)
@json_option
def command(path: Path, as_json: bool) -> None:
    """Write a commented configuration file. An existing one is never replaced."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(files(__package__).joinpath("starter.toml").read_bytes())
    except FileExistsError:
        raise ConfigError(
            f"{path} already exists; edit it, or name another with --config"
        ) from None
    if as_json:
        echo_json({"config": click.format_filename(path)})
    else:
        click.echo(
            f"Wrote {printable(str(path))}. Describe your beam in it, then run modeshift plan."
        )
