from pathlib import Path

import click

from modeshift.adapters.files.options import ReadOptions
from modeshift.cli.file_options import file_options
from modeshift.cli.judging import print_reports, reports_on
from modeshift.cli.options import beam_option, config_option, existing_file, json_option
from modeshift.config import Config


@click.command("locate")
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
    """Judge each table row or recording in FILES alone, in order."""
    beam = config.beam(beam_name)
    print_reports(reports_on(files, beam, config.state_dir, read_options, False), beam, as_json)
