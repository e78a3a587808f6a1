import csv
import sys
from datetime import datetime

import click

from modeshift.adapters.history.queries import read_history
from modeshift.arrays import MODES
from modeshift.cli.options import (
    beam_option,
    config_option,
    echo_json,
    json_option,
    moment,
    since_option,
)
from modeshift.config import Config
from modeshift.diagnosis.report import Report

# `time`, `temperature_c`, `f1`.. and `side1`.. make the output a table that `replay` can read.
_COLUMNS = [
    *("time", "beam", "state", "alarm", "damage_class"),
    *("position_mm", "position_low_mm", "position_high_mm", "depth_mm", "severity"),
    *("position2_mm", "depth2_mm", "root_severity", "temperature_c"),
    *(f"f{mode}" for mode in range(1, MODES + 1)),
    *("id", "explanation", "cause", "arc_mm", "angle_deg"),
    *(f"side{mode}" for mode in range(1, MODES + 1)),
]
_OF_CRACK = ("position_mm", "depth_mm", "severity", "arc_mm", "angle_deg")


@click.command("history")
@config_option
@beam_option
@since_option
@click.option("--until", type=moment, metavar="TIME", help="Up to but not including this.")
@json_option
def command(
    config: Config,
    beam_name: str | None,
    since: datetime | None,
    until: datetime | None,
    as_json: bool,
) -> None:
    """Print stored reports in the order they were made, as CSV or JSON."""
    config.selection(beam_name)  # a misspelt name is an error, not an empty history
    reports = read_history(config.state_dir, beam_name, since, until)
    if as_json:
        for report in reports:
            echo_json(report)
    else:
        writer = csv.DictWriter(sys.stdout, _COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(map(_row, reports))


def _row(report: Report) -> dict[str, object]:
    row = {name: getattr(report, name, None) for name in _COLUMNS}
    row["time"] = report.time.isoformat().replace("+00:00", "Z")
    row["alarm"] = str(report.alarm).lower()
    row |= {f"f{mode}": hz for mode, hz in enumerate(report.frequencies_hz, 1)}
    row |= {f"side{mode}": hz for mode, hz in enumerate(report.side_frequencies_hz, 1)}
    for crack in report.cracks[:1]:
        row["position_low_mm"], row["position_high_mm"] = crack.position_interval_mm
        row |= {name: getattr(crack, name) for name in _OF_CRACK}
    for crack in report.cracks[1:2]:
        row |= {"position2_mm": crack.position_mm, "depth2_mm": crack.depth_mm}
    return row
