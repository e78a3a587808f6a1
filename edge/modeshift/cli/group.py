"""A command group that imports lazily and reports every user error as one line."""

import gc
import io
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from modeshift.cli.terminal import printable
from modeshift_bridge.errors import ModeshiftError


class LazyGroup(click.Group):
    """Subcommand `name` is the object `command` in the module `package.name`."""

    def __init__(self, name: str, package: str, summaries: dict[str, str], **options: Any) -> None:
        super().__init__(name, context_settings={"help_option_names": ["-h", "--help"]}, **options)
        self.package = package
        self.summaries = summaries
        click.version_option(package_name="modeshift")(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.summaries:
            return None
        # Imports leave no garbage, yet searching their objects for it is a tenth of start-up.
        gc.disable()
        try:
            return import_module(f"{self.package}.{cmd_name}").command
        finally:
            gc.freeze()
            gc.enable()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self.summaries.items()))

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A redirected output on Windows cannot encode every name or unit.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
            raise
        except click.UsageError as error:
            _fail(error.format_message())
        except (ModeshiftError, OSError) as error:
            _fail(str(error))


def _fail(message: str) -> NoReturn:
    click.echo(f"error: {printable(' '.join(message.split()))}", err=True)
    sys.exit(2)
