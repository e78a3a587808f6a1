from datetime import UTC, datetime
from pathlib import Path

import click

from modeshift.adapters.files.options import ReadOptions
from modeshift.adapters.history.queries import read_history
from modeshift.adapters.state.atomic import write_atomically
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.adapters.state.latch import read_acknowledgements
from modeshift.cli.file_options import file_options
from modeshift.cli.judging import reports_on
from modeshift.cli.options import (
    beam_option,
    config_option,
    echo_json,
    existing_file,
    json_option,
    since_option,
)
from modeshift.cli.terminal import printable
from modeshift.config import Config
from modeshift.errors import InputError
from modeshift.inspection.margin import Load
from modeshift.node.status_query import read_status
from modeshift.page.history import History
from modeshift.page.render import render


@click.command("report")
@click.argument("files", nargs=-1, type=existing_file)
@config_option
@beam_option
@file_options
@since_option
@click.option(
    "--out",
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it.  [default: BEAM-DATE-TIME.html]",
)
@click.option("--stress-mpa", type=float, help="Bending stress at the crack, for its margin.")
@click.option("--toughness", type=float, help="Fracture toughness in MPa sqrt(m).")
@json_option
def command(
    files: tuple[Path, ...],
    config: Config,
    beam_name: str | None,
    since: datetime | None,
    out: Path | None,
    stress_mpa: float | None,
    toughness: float | None,
    as_json: bool,
    read_options: ReadOptions,
) -> None:
    """Write one printable, self-contained HTML page from FILES, or else from the stored reports."""
    beam, now = config.beam(beam_name), datetime.now(UTC)
    if (stress_mpa is None) != (toughness is None):
        raise click.UsageError("--stress-mpa and --toughness go together")
    if stress_mpa is None:
        stress_mpa, toughness = beam.limits.stress_mpa, beam.limits.toughness_mpa_sqrt_m
    load = None if stress_mpa is None or toughness is None else Load(stress_mpa, toughness)
    out = out or Path(f"{beam.name}-{now:%Y%m%d-%H%M%S}.html")
    config.check_output(out)
    if out.exists() and any(out.samefile(file) for file in files):
        raise InputError(f"{out} is one of the files to be read; write to another file")

    state_dir = config.state_dir
    baseline = BaselineStore(state_dir, beam).latest_readable()
    if files:
        judged = reports_on(files, beam, state_dir, read_options, True)
        reports = (report for report in judged if not since or report.time >= since or report.alarm)
        page = render(History(beam, reports, since, judged_from=now), now, baseline, load=load)
    else:
        alarm = read_status(config, [beam]).alarms[beam.name]
        # What raised an open alarm heads the page, however long ago that was.
        start = min(since, alarm.raised) if since and alarm else since
        history = History(beam, read_history(state_dir, beam.name, start), since)
        acknowledgements = read_acknowledgements(state_dir, beam.name)
        page = render(history, now, baseline, alarm, acknowledgements, load)
    write_atomically(out, page.encode())
    if as_json:
        echo_json({"beam": beam.name, "page": click.format_filename(out)})
    else:
        click.echo(f"Wrote {printable(str(out))}")
