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

    judged = told = 0
    readings = readings_from(files, beam, baseline, read_options)
    for judged, report in enumerate(judge_readings(diagnoser, readings, in_order, pass_over), 1):  # noqa: B007
        told = _tell(refusals, told)
        yield report
    if refusals and not judged:
        raise InputError(refusals[0])
    _tell(refusals, told)


def print_reports(reports: Iterable[Report], beam: Beam, as_json: bool) -> None:
    for report in reports:
        if as_json:
            echo_json(report)
        else:
            click.echo(describe(report, beam.member))


def _tell(refusals: list[str], told: int) -> int:
    for refusal in refusals[told:]:
        click.echo(f"Passed over {refusal}", err=True)
    return len(refusals)
