"""A picture of recordings' spectra, with the modes that were found in them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from modeshift.arrays import Floats
from modeshift.errors import InputError, needs_extra
from modeshift.measurements import Response
from modeshift.spectra.conditioning import condition
from modeshift.spectra.peaks import LOWEST_BIN, cells_of, transform
from modeshift.spectra.response import impulse_response
from modeshift.spectra.results import ModeEstimate


def check_plot(path: Path) -> None:
    """Fail now, before anyone has tapped a beam, if the picture could not be saved."""
    with needs_extra("plot"):
        from matplotlib.backend_bases import FigureCanvasBase

    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path}: give the plot the name of an image, such as spectrum.png")
    if not path.parent.is_dir():
        raise InputError(f"{path}: its folder does not exist")


def plot_spectra(estimates: Sequence[ModeEstimate], path: Path) -> None:
    """`path` has passed `check_plot`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.5), layout="constrained")
    axes = figure.subplots()
    for estimate in estimates:
        for lines_hz, amplitudes, style in _spectra(estimate):
            axes.loglog(lines_hz, amplitudes, style, linewidth=0.7, alpha=0.8)
    main = np.array([estimate.frequencies_hz for estimate in estimates])
    side = np.array([estimate.side_frequencies_hz for estimate in estimates])
    for table, prefix, height in ((main, "", 1.01), (side, "side ", 0.02)):
        for number, column in enumerate(table.T, 1):
            if not np.isnan(column).all():
                hz = float(np.nanmedian(column))
                axes.axvline(hz, color="0.6", linewidth=0.6, linestyle=":", zorder=0)
                label = f"{prefix}{number}\n{hz:.4g}"
                place = axes.get_xaxis_transform()
                axes.text(hz, height, label, ha="center", size=8, transform=place)
    axes.set(xlabel="Frequency (Hz)", ylabel="Amplitude (unit of the recording)")
    figure.savefig(path, dpi=150)


def _spectra(estimate: ModeEstimate) -> Iterator[tuple[Floats, Floats, str]]:
    """Frequencies, amplitudes and a line style for the main plane, and for the side if it rang."""
    source = estimate.recording
    signal = impulse_response(source) if isinstance(source, Response) else condition(source, np.inf)
    if estimate.directions is None:
        values = signal.values[[estimate.axis]]
    else:
        values = estimate.directions[: 1 + bool(estimate.side_seen)].astype("f") @ signal.values
    bins = transform(values)
    edges = cells_of(bins.shape[1]).edges[LOWEST_BIN:]
    power = np.add.reduceat(np.abs(bins[:, :-1]) ** 2, edges[:-1], axis=1) / np.diff(edges)
    hz = (edges[:-1] + edges[1:] - 1) / 2 * signal.rate_hz / values.shape[1]
    for row, style in zip(power, ("-", "--"), strict=False):
        yield hz, 2 * np.sqrt(row) * signal.scale, style
