from pathlib import Path

import click

from modeshift.adapters.files.options import ReadOptions
from modeshift.adapters.files.readings import calibration_readings
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.api import Baseline, calibrate_readings
from modeshift.arrays import MODES, listed
from modeshift.cli.confirmation import confirm_replacement, yes_option
from modeshift.cli.file_options import file_options
from modeshift.cli.options import beam_option, config_option, echo_json, existing_file, json_option
from modeshift.cli.terminal import storable
from modeshift.config import Config
from modeshift.diagnosis.explanation import crack_in_words, size_in_words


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
@click.option("--repaired", is_flag=True, help="Carry over no crack from the baseline before.")
@yes_option
@json_option
def command(
    files: tuple[Path, ...],
    config: Config,
    beam_name: str | None,
    count: int | None,
    note: str,
    plot: Path | None,
    repaired: bool,
    yes: bool,
    as_json: bool,
    read_options: ReadOptions,
) -> None:
    """Store the baseline of an intact beam: from tables or recordings, or else from its sensor."""
    beam = config.beam(beam_name)
    if files and (count or plot):
        raise click.UsageError("--count and --plot are for the live sensor, not for files")
    confirm_replacement(config, beam, yes)
    if files:
        readings = calibration_readings(files, beam, read_options)
    else:
        from modeshift.cli.guided import collect_readings

        readings = collect_readings(config, beam, count, plot)
    store = BaselineStore(config.state_dir, beam)
    before = None if repaired else store.latest_readable()
    baseline = calibrate_readings(beam, readings, note, before, config.state_dir)
    (_echo_object if as_json else _echo_text)(baseline, store.add(baseline.record))


def _echo_object(baseline: Baseline, number: int) -> None:
    record = baseline.record
    unseen: list[float | None] = [None] * MODES
    hertz, scatter = listed(record.measured_hz, 6), listed(record.per_mode("scatter"), 8)
    echo_json({
        "beam": baseline.beam.name,
        "baseline": number,
        "readings": record.readings,
        "outliers": baseline.outliers,
        "frequencies_hz": hertz[:MODES],
        "scatter": scatter[:MODES],
        "side_frequencies_hz": hertz[MODES:] or unseen,
        "side_scatter": scatter[MODES:] or unseen,
        "thermal": record.thermal,
        "findings": baseline.findings,
        "smallest_visible": baseline.smallest_visible,
        "carried_cracks": baseline.cracks,
        "advice": baseline.advice,
    })  # fmt: skip


def _echo_text(baseline: Baseline, number: int) -> None:
    record = baseline.record
    click.echo(
        f"{baseline.beam.name}: baseline {number} stored from {record.readings} readings, "
        f"with {baseline.outliers} wild values left out\n\nmode   frequency_hz   scatter_ppm"
        + "        side_hz   scatter_ppm"
        * bool(record.side_modes)
    )
    cells = [
        f"{hz:15.4f}{scatter * 1e6:14.0f}" if hz == hz else "       not seen".ljust(29)
        for hz, scatter in zip(record.measured_hz, record.per_mode("scatter"), strict=True)
    ]
    for mode in range(MODES):
        click.echo(f"{mode + 1:4}{''.join(cells[mode::MODES])}".rstrip())
    paragraphs = [" ".join(baseline.findings)]
    if thermal := record.thermal:
        paragraphs.append(
            f"From {thermal.low_c:.1f} to {thermal.high_c:.1f} C: frequencies fall "
            f"{thermal.drop_per_k * 1e6:.0f} +/- {thermal.drop_per_k_sigma * 1e6:.1f} ppm/K."
        )
    paragraphs.append(
        f"One reading reveals a crack {size_in_words(size)} over most of the length."
        if (size := baseline.smallest_visible)
        else "With this scatter and these modes, one reading would miss most cracks."
    )
    paragraphs += [
        f"A crack {crack_in_words(crack, record.beam)}, is still there and is carried over. If "
        "it has been repaired, or the change has another cause, calibrate again with --repaired."
        for crack in baseline.cracks
    ]
    for paragraph in paragraphs + baseline.advice:
        click.echo("\n" + click.wrap_text(paragraph))
