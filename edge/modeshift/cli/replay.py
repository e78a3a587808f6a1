from pathlib import Path

import click

from modeshift.adapters.files.options import ReadOptions
from modeshift.cli.file_options import file_options
from modeshift.cli.judging import print_reports, reports_on
from modeshift.cli.options import beam_option, config_option, existing_file, json_option
from modeshift.config import Config


@click.command("replay")
@click.argument("files", nargs=-1, required=True, type=existing_file)
@config_option
@beam_option
@file_options
@json_option
def command(
    files: tuple[Path, ...],
    config: Config,
    beam_name: str | None,
    as_json: bool,
    read_options: ReadOptions,
) -> None:
    """Pass the readings in FILES, in order, through the daemon's alarm logic.

    Readings without times count as an hour apart. The live alarm and history are neither read nor
    changed.
    """
    beam = config.beam(beam_name)
    print_reports(reports_on(files, beam, config.state_dir, read_options, True), beam, as_json)
