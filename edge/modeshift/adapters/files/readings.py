"""Readings from files of either kind, for the commands that calibrate and diagnose."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from modeshift.adapters.files.formats import read_file
from modeshift.adapters.files.options import AS_WRITTEN, ReadOptions
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline, expectation
from modeshift.errors import InputError
from modeshift.measurements import Reading, Recording, Response

if TYPE_CHECKING:  # The estimator is imported where it is used, so that a table does not wait.
    from modeshift.spectra.results import ModeEstimate
    from modeshift.spectra.views import Prepared


def readings_from(
    paths: Iterable[Path], beam: Beam, baseline: Baseline | None, options: ReadOptions = AS_WRITTEN
) -> Iterator[Reading]:
    """One reading for each table row or recording, in order."""
    for path in paths:
        contents = read_file(path, beam.sensor.sample_rate_hz, beam.name, options)
        if not isinstance(contents, list):
            yield measure(path, contents, beam, baseline).reading()
        else:
            yield from contents


def calibration_readings(
    paths: Iterable[Path], beam: Beam, options: ReadOptions = AS_WRITTEN
) -> list[Reading]:
    """One reading for each table row and then for each blow, with all blows numbered together."""
    readings: list[Reading] = []
    recordings = []
    for path in paths:
        contents = read_file(path, beam.sensor.sample_rate_hz, beam.name, options)
        if isinstance(contents, list):
            readings += contents
        else:
            recordings.append(_prepared(path, contents, beam))
    return readings + (_blows(recordings, beam, not readings) if recordings else [])


def measure(
    path: Path, recording: Recording | Response, beam: Beam, baseline: Baseline | None
) -> "ModeEstimate":
    """The modes in the recording from `path`, numbered by the baseline or else the beam model."""
    from modeshift.spectra.estimate import estimate_modes

    with _naming(path):
        return estimate_modes(recording, expectation(beam.member, baseline))


def _prepared(path: Path, recording: Recording | Response, beam: Beam) -> "Prepared":
    from modeshift.spectra.views import prepare

    with _naming(path):
        prepared = prepare(recording, expectation(beam.member, None))
    if isinstance(recording, Response):
        return prepared
    # All recordings are held at once, so each keeps only its smaller, conditioned samples.
    emptied = replace(recording, samples=recording.samples[:0].copy(), times_s=None)
    return prepared._replace(source=emptied)


def _blows(recordings: list["Prepared"], beam: Beam, needs_a_mode: bool) -> list[Reading]:
    from modeshift.spectra.estimate import estimate_blows

    estimates = estimate_blows(recordings, expectation(beam.member, None))
    if needs_a_mode and not any(estimate.seen for estimate in estimates):
        raise InputError(
            "the recordings show no mode to take a baseline from, and `modeshift modes` says why "
            f"of each. Mode 1: {estimates[0].reasons[0]}"
        )
    return [estimate.reading() for estimate in estimates if estimate.seen + estimate.side_seen]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
