"""Options and output that the commands share."""

import math
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
import msgspec

from modeshift.config import load_config


class FiniteRange(click.FloatRange):
    """click's range lets NaN and infinity through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def moment(text: str) -> datetime:
    parsed = datetime.fromisoformat(text)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


CONFIG_SETTINGS: dict[str, Any] = {
    "type": click.Path(path_type=Path),
    "default": "modeshift.toml",
    "envvar": "MODESHIFT_CONFIG",
    "show_default": True,
    "show_envvar": True,
    "metavar": "FILE",
    "help": "Configuration file.",
}
config_option = click.option(
    "--config", callback=lambda _context, _option, path: load_config(path), **CONFIG_SETTINGS
)
since_option = click.option(
    "--since", type=moment, metavar="TIME", help="ISO 8601; UTC unless it says."
)
beam_option = click.option(
    "--beam", "beam_name", metavar="NAME", help="Which beam, where the file has several."
)
json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object per line.")
existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)


def echo_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))
