from pathlib import Path

import click

from modeshift.adapters.files.formats import read_file
from modeshift.adapters.files.options import ReadOptions
from modeshift.adapters.files.readings import measure
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.arrays import Floats, listed
from modeshift.cli.file_options import file_options
from modeshift.cli.options import beam_option, config_option, echo_json, existing_file, json_option
from modeshift.cli.spectrum import check_plot, plot_spectra
from modeshift.cli.terminal import printable
from modeshift.config import Config
from modeshift.errors import BaselineError, InputError
from modeshift.measurements import Recording
from modeshift.spectra.results import ModeEstimate


@click.command("modes")
@click.argument("files", nargs=-1, required=True, type=existing_file)
@config_option
@beam_option
@file_options
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the spectra, with the modes marked, as this image.",
)
@json_option
def command(
    files: tuple[Path, ...],
    config: Config,
    beam_name: str | None,
    plot: Path | None,
    as_json: bool,
    read_options: ReadOptions,
) -> None:
    """Measure the frequency, standard error and damping of each mode in each recording."""
    beam = config.beam(beam_name)
    if plot:
        check_plot(plot)
    try:
        baseline = BaselineStore(config.state_dir, beam).current()
    except BaselineError as error:
        click.echo(f"Numbering the modes by the beam model, since {error}", err=True)
        baseline = None
    plotted = []
    for path in files:
        recording = read_file(path, beam.sensor.sample_rate_hz, beam.name, read_options)
        if isinstance(recording, list):
            raise InputError(f"{path} is a frequency table, not a recording; locate reads it")
        estimate = measure(path, recording, beam, baseline)
        (_echo_object if as_json else _echo_table)(click.format_filename(path), estimate)
        if plot:
            plotted.append(estimate)
    if plot:
        plot_spectra(plotted, plot)


def _echo_object(name: str, estimate: ModeEstimate) -> None:
    source, directions = estimate.recording, estimate.directions
    echo_json({
        "frequencies_hz": listed(estimate.frequencies_hz, 7),
        "sigma_hz": listed(estimate.sigma_hz.clip(1e-7), 9),
        "damping": listed(estimate.damping, 6),
        "snr": listed(estimate.snr, 1),
        "reasons": estimate.reasons,
        "side_frequencies_hz": listed(estimate.side_frequencies_hz, 7),
        "side_sigma_hz": listed(estimate.side_sigma_hz.clip(1e-7), 9),
        "side_damping": listed(estimate.side_damping, 6),
        "side_snr": listed(estimate.side_snr, 1),
        "side_reasons": estimate.side_reasons,
        "directions": None if directions is None else directions.round(4).tolist(),
        "problems": list(estimate.problems.values()),
        "excitation": estimate.excitation,
        "blows": estimate.blows,
        "axis": estimate.axis + 1,
        "sample_rate_hz": round(source.rate_hz, 4) if isinstance(source, Recording) else None,
        "file": name,
    })  # fmt: skip


def _echo_table(name: str, estimate: ModeEstimate) -> None:
    click.echo(f"{printable(name)}: {_summary(estimate)}")
    for problem in estimate.problems.values():
        click.echo(f"  {problem}")
    main = estimate.frequencies_hz, estimate.sigma_hz, estimate.damping, estimate.snr
    _echo_plane("mode", estimate.reasons, *main)
    if estimate.side_seen:
        side = estimate.side_frequencies_hz, estimate.side_sigma_hz, estimate.side_damping
        _echo_plane("side", estimate.side_reasons, *side, estimate.side_snr)
    click.echo()


def _summary(estimate: ModeEstimate) -> str:
    source = estimate.recording
    if isinstance(source, Recording):
        count, channels = source.samples.shape
        parts = [estimate.excitation, f"{count / source.rate_hz:.1f} s at {source.rate_hz:.1f} Hz"]
    else:
        channels = source.values.shape[1]
        parts = ["frequency response", f"up to {source.frequencies_hz[-1]:.4g} Hz"]
    if estimate.blows > 1:
        parts.append(f"{estimate.blows} blows combined")
    if channels > 1:
        nearest = "" if estimate.directions is None else "main plane nearest "
        parts.append(f"{nearest}channel {estimate.axis + 1} of {channels}")
    return ", ".join(parts)


def _echo_plane(title: str, reasons: tuple[str | None, ...], *columns: Floats) -> None:
    click.echo(f"{title}  frequency_hz  sigma_hz  damping_%      snr")
    rows = zip(reasons, *columns, strict=True)
    for number, (reason, hz, sigma_hz, damping, snr) in enumerate(rows, 1):
        cells = f"{hz:14.5f}{sigma_hz:10.5f}{100 * damping:11.3f} {snr:8.0f}"
        click.echo(f"{number:4}{f'  not seen: {reason}' if reason else cells}")
