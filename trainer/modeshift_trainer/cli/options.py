"""Options and output that the trainer's commands share."""

import time
from collections.abc import Callable
from pathlib import Path

import click

from modeshift.beam import Beam
from modeshift.cli.options import FiniteRange
from modeshift.config import load_config

folder = click.Path(file_okay=False, path_type=Path)
config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Work on a beam of this configuration.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True, metavar="N"
)
effort_option = click.option(
    "--effort",
    type=FiniteRange(0.001, 10),
    default=1.0,
    show_default=True,
    help="Multiple of the usual number of scenarios and training steps.",
)


def configured_beam(path: Path | None, name: str | None) -> tuple[Beam, Path] | None:
    """The beam and the state folder, if a configuration was given."""
    if path is None:
        if name is not None:
            raise click.UsageError("--beam needs --config")
        return None
    config = load_config(path)
    return config.beam(name), config.state_dir


def progress() -> Callable[[str], None]:
    """Prints lines on standard error, each led by the minutes and seconds since this call."""
    start = time.monotonic()

    def log(line: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - start), 60)
        click.echo(f"{minutes:2}:{seconds:02}  {line}", err=True)

    return log
