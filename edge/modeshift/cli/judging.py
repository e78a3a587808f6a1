"""What `locate` and `replay` share: files in, one report per reading out."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

import click

from modeshift.adapters.bundles.beam_models import models_for
from modeshift.adapters.files.options import ReadOptions
from modeshift.adapters.files.readings import readings_from
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.beam import Beam
from modeshift.cli.options import echo_json
from modeshift.cli.picture import describe
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.report import Report
from modeshift.measurements import Reading

Judge = Callable[[Reading, datetime], Report]


def print_reports(
    files: Iterable[Path],
    beam: Beam,
    state_dir: Path,
    as_json: bool,
    read_options: ReadOptions,
    judge_with: Callable[[Diagnoser], Judge],
) -> None:
    baseline = BaselineStore(state_dir, beam).current()
    judge = judge_with(Diagnoser(beam, baseline, models_for(beam, state_dir)))
    for reading in readings_from(files, beam, baseline, read_options):
        report = judge(reading, datetime.now(UTC))
        if as_json:
            echo_json(report)
        else:
            click.echo(describe(report, beam.member))
