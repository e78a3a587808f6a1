import logging
import signal
import sys
import time
from contextlib import closing

import click
import msgspec

from modeshift.cli.options import beam_option, config_option, json_option
from modeshift.config import Config
from modeshift.diagnosis.report import Report
from modeshift.node.daemon import Daemon
from modeshift.node.service import Printer, tune_process


class _LinuxCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Before the configuration is read, whose faults would be beside the point."""
        if sys.platform != "linux" and not set(args) & set(ctx.help_option_names):
            raise click.UsageError("modeshift run needs Linux; the other commands work here")
        return super().parse_args(ctx, args)


@click.command("run", cls=_LinuxCommand)
@config_option
@beam_option
@json_option
def command(config: Config, beam_name: str | None, as_json: bool) -> None:
    """Monitor every beam and publish reports over MQTT, until interrupted. Needs Linux."""
    logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s")
    tune_process()
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _frame: signals.append(caught))
    line = msgspec.json.encode if as_json else _in_words
    with (
        closing(Printer()) as printer,
        Daemon(config, config.selection(beam_name), lambda report: printer.print(line(report))),
    ):
        # Polled, because a handler that took a lock could deadlock with this thread.
        while not signals:
            time.sleep(0.2)


def _in_words(report: Report) -> bytes:
    return f"{report.beam}: {report.state}{' ALARM' * report.alarm}. {report.explanation}".encode()
