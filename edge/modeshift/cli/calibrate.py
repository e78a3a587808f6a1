from datetime import UTC, datetime
from pathlib import Path

import click

from modeshift.adapters.files.options import ReadOptions
from modeshift.adapters.files.readings import calibration_readings
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.arrays import listed
from modeshift.cli.confirmation import confirm_replacement, yes_option
from modeshift.cli.file_options import file_options
from modeshift.cli.options import beam_option, config_option, echo_json, existing_file, json_option
from modeshift.cli.terminal import storable
from modeshift.config import Config
from modeshift.diagnosis.advice import blind_spots
from modeshift.diagnosis.calibration import calibrate


@click.command("calibrate")
@click.argument("files", nargs=-1, type=existing_file)
@config_option
@beam_option
@file_options
@click.option("--count", type=click.IntRange(1, 100_000), help="Live readings or taps to take.")
@click.option(
    "--note", type=storable, default="", metavar="TEXT", help="Text to keep with the baseline."
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the spectrum of the live taps as this image.",
)
@yes_option
@json_option
def command(
    files: tuple[Path, ...],
    config: Config,
    beam_name: str | None,
    count: int | None,
    note: str,
    plot: Path | None,
    yes: bool,
    as_json: bool,
    read_options: ReadOptions,
) -> None:
    """Outbox the baseline of an intact beam: from tables or recordings, or else from its sensor."""
    beam = config.beam(beam_name)
    if files and (count or plot):
        raise click.UsageError("--count and --plot are for the live sensor, not for files")
    confirm_replacement(config, beam, yes)
    if files:
        readings = calibration_readings(files, beam, read_options)
    else:
        from modeshift.cli.guided import collect_readings

        readings = collect_readings(config, beam, count, plot)
    baseline, outliers = calibrate(readings, beam, datetime.now(UTC), note)
    number = BaselineStore(config.state_dir, beam).add(baseline)

    advice = blind_spots(baseline)
    if as_json:
        echo_json({
            "beam": beam.name,
            "baseline": number,
            "readings": baseline.readings,
            "outliers": outliers,
            "frequencies_hz": listed(baseline.per_mode("frequency_hz"), 6),
            "scatter": listed(baseline.per_mode("scatter"), 8),
            "thermal": baseline.thermal,
            "advice": advice,
        })  # fmt: skip
        return
    click.echo(
        f"{beam.name}: baseline {number} stored from {baseline.readings} readings, "
        f"with {outliers} wild values left out\n\nmode   frequency_hz   scatter_ppm"
    )
    for index, mode in enumerate(baseline.modes, 1):
        cells = (
            f"{mode.frequency_hz:15.4f}{mode.scatter * 1e6:14.0f}" if mode else "       not seen"
        )
        click.echo(f"{index:4}{cells}")
    if thermal := baseline.thermal:
        click.echo(
            f"\nFrom {thermal.low_c:.1f} to {thermal.high_c:.1f} C: frequencies fall "
            f"{thermal.drop_per_k * 1e6:.0f} +/- {thermal.drop_per_k_sigma * 1e6:.1f} ppm/K."
        )
    for paragraph in advice:
        click.echo("\n" + click.wrap_text(paragraph))
