"""Putting a baseline in force, which can hide damage and so needs care under an open alarm."""

import sys

import click

from modeshift.adapters.state.latch import Latch
from modeshift.beam import Beam
from modeshift.config import Config
from modeshift.errors import StateError

yes_option = click.option(
    "--yes", is_flag=True, help="Replace the baseline even under an open alarm, without asking."
)


def confirm_replacement(config: Config, beam: Beam, yes: bool) -> None:
    alarm = Latch(config.state_dir, beam.name).read()
    if alarm is None or yes:
        return
    warning = f"{beam.name}: {alarm} is open, and another baseline could hide the damage"
    if not (sys.stdin.isatty() and click.confirm(f"{warning}. Replace it?", err=True)):
        raise StateError(f"{warning}; pass --yes to confirm, or run modeshift ack first")
