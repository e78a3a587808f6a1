"""The defect map and the notes that end `echo` and `thermal`."""

from pathlib import Path

import click

from modeshift.adapters.state.atomic import write_atomically
from modeshift.arrays import Floats
from modeshift.inspection.maps import defect_map


def _png_only(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() != ".png":
        raise click.BadParameter(f"{path} does not end in .png")
    return path


map_option = click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_png_only,
    metavar="PNG",
    help="Where the map goes; NAME-defects.png in this folder by default.",
)


def save_map(scores: Floats, source: Path, out: Path | None) -> Path:
    path = out or Path(f"{source.stem}-defects.png")
    write_atomically(path, defect_map(scores, source.name))
    return path


def echo_notes(warnings: list[str], map_path: Path | None) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}")
    if map_path:
        click.echo(f"The map is in {map_path}")
