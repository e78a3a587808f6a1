"""The options of every command that reads tables and recordings."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from modeshift.adapters.files.options import ReadOptions
from modeshift.cli.terminal import printable
from modeshift_bridge.errors import ModeshiftError


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the argument `read_options`, which tells on standard error what was read."""

    @click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="OLD=NEW",
        callback=lambda _context, _option, pairs: dict(map(_renaming, pairs)),
        help="Read the column with this heading or number as NEW, such as 2=time_ms, "
        "CH1=accel, Probe=temperature_f, Peak=f1 or note=ignore. May be repeated.",
    )
    @click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="For dates such as 01/02/27.",
    )
    @wraps(command)
    def with_options(columns: dict[str, str], date_order: str | None, **others: Any) -> None:
        told: list[str] = []
        try:
            command(read_options=ReadOptions(columns, date_order, told.append), **others)
        except ModeshiftError as error:
            # An error stays one line, and a misread file is often its cause.
            path, _, notes = told[-1].partition(": ") if told else ("", "", "")
            is_about_it = len(others.get("files", ())) == 1 or str(error).startswith(f"{path}: ")
            if told and is_about_it:
                error.args = (f"{error} (read as {notes})",)
            raise
        for line in told:
            click.echo(printable(line), err=True)

    return with_options


def _renaming(pair: str) -> tuple[str, str]:
    old, _, new = (part.strip() for part in pair.rpartition("="))
    if not old or not new:
        raise click.BadParameter(f"{pair!r} is not OLD=NEW, such as 2=time_ms or note=ignore")
    return old, new
