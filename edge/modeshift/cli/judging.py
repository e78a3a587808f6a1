"""What the commands that judge files share: files in, one report per reading out."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from modeshift.adapters.bundles.beam_models import models_for
from modeshift.adapters.files.options import ReadOptions
from modeshift.adapters.files.readings import readings_from
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.api import judge_readings
from modeshift.beam import Beam
from modeshift.cli.options import echo_json
from modeshift.cli.picture import describe
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.report import Report
from modeshift.errors import InputError


def reports_on(
    files: Iterable[Path], beam: Beam, state_dir: Path, read_options: ReadOptions, in_order: bool
) -> Iterator[Report]:
    """A reading that cannot be of this beam is passed over, as in the daemon, and named."""
    baseline = BaselineStore(state_dir, beam).current()
    diagnoser = Diagnoser(beam, baseline, models_for(beam, state_dir))
    refusals: list[str] = []

    def pass_over(index: int, error: InputError) -> None:
        refusals.append(f"reading {index + 1}: {error}")

    has_judged = False
    readings = readings_from(files, beam, baseline, read_options)
    for report in judge_readings(diagnoser, readings, in_order, pass_over):
        _tell(refusals)
        has_judged = True
        yield report
    if refusals and not has_judged:
        raise InputError(refusals[0])
    _tell(refusals)


def print_reports(reports: Iterable[Report], beam: Beam, as_json: bool) -> None:
    for report in reports:
        if as_json:
            echo_json(report)
        else:
            click.echo(describe(report, beam.member))


def _tell(refusals: list[str]) -> None:
    """Print them and empty the list."""
    for refusal in refusals:
        click.echo(f"Passed over {refusal}", err=True)
    refusals.clear()
