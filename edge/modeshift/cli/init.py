from importlib.resources import files
from pathlib import Path

import click

from modeshift.cli.options import CONFIG_SETTINGS, echo_json, json_option
from modeshift.cli.terminal import printable
from modeshift.errors import ConfigError

_KINDS = ("beam", "strip", "pole", "pipe")


@click.command("init")
@click.argument("kind", type=click.Choice(_KINDS, case_sensitive=False), default=_KINDS[0])
@click.option("--config", "path", **CONFIG_SETTINGS)
@json_option
def command(kind: str, path: Path, as_json: bool) -> None:
    """Write a commented configuration for one kind of member. An existing one is never replaced."""
    starters = files(__package__) / "starters"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(
                b"".join(starters.joinpath(f"{part}.toml").read_bytes() for part in ("node", kind))
            )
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
