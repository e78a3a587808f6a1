"""Guided calibration at a terminal. Prompts go to standard error and need no key."""

from pathlib import Path

import click

from modeshift.beam import Beam
from modeshift.cli.spectrum import check_plot, plot_spectra
from modeshift.config import Config
from modeshift.errors import InputError
from modeshift.measurements import Reading
from modeshift.node.guided import collect_lines, collect_taps
from modeshift.node.sensor import borrow_sensor

READINGS = 20
TAPS = 8


def collect_readings(
    config: Config, beam: Beam, count: int | None, plot: Path | None
) -> list[Reading]:
    """`count` readings or good taps. The spectra of the taps are saved as `plot`."""
    if plot:
        if beam.sensor.input != "samples":
            raise InputError('--plot needs input = "samples": frequencies have no spectrum')
        check_plot(plot)
    with borrow_sensor(config, beam) as sensor:
        if beam.sensor.input != "samples":
            return collect_lines(sensor, beam, count or READINGS, _say)
        estimates = collect_taps(sensor, beam, count or TAPS, _say)
    if plot:
        try:
            plot_spectra(estimates, plot)
        except OSError as error:  # the taps are worth more than their picture
            _say(f"The plot was not saved: {error}")
    return [estimate.reading() for estimate in estimates]


def _say(text: str) -> None:
    click.echo(text, err=True)
