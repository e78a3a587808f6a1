from pathlib import Path

import click

from modeshift.adapters.files.formats import read_file
from modeshift.adapters.files.options import ReadOptions
from modeshift.adapters.files.readings import measure
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.arrays import listed
from modeshift.cli.file_options import file_options
from modeshift.cli.options import beam_option, config_option, echo_json, existing_file, json_option
from modeshift.cli.spectrum import check_plot, plot_spectra
from modeshift.cli.terminal import printable
from modeshift.config import Config
from modeshift.errors import BaselineError, InputError
from modeshift.spectra.estimate import ModeEstimate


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
    echo_json({
        "frequencies_hz": listed(estimate.frequencies_hz, 7),
        "sigma_hz": listed(estimate.sigma_hz.clip(1e-7), 9),
        "damping": listed(estimate.damping, 6),
        "snr": listed(estimate.snr, 1),
        "reasons": estimate.reasons,
        "problems": list(estimate.problems.values()),
        "excitation": estimate.excitation,
        "axis": estimate.axis + 1,
        "sample_rate_hz": round(estimate.recording.rate_hz, 4),
        "file": name,
    })  # fmt: skip


def _echo_table(name: str, estimate: ModeEstimate) -> None:
    count, axes = estimate.recording.samples.shape
    name, rate_hz = printable(name), estimate.recording.rate_hz
    axis = f", channel {estimate.axis + 1} of {axes}" if axes > 1 else ""
    click.echo(f"{name}: {estimate.excitation}, {count / rate_hz:.1f} s at {rate_hz:.1f} Hz{axis}")
    for problem in estimate.problems.values():
        click.echo(f"  {problem}")
    click.echo("mode  frequency_hz  sigma_hz  damping_%      snr")
    for mode, reason in enumerate(estimate.reasons):
        cells = (
            f"  not seen: {reason}"
            if reason
            else f"{estimate.frequencies_hz[mode]:14.5f}{estimate.sigma_hz[mode]:10.5f}"
            f"{100 * estimate.damping[mode]:11.3f}{estimate.snr[mode]:9.0f}"
        )
        click.echo(f"{mode + 1:4}{cells}")
    click.echo()
