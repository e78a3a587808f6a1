"""Readings from files of either kind, for the commands that calibrate and diagnose."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from modeshift.adapters.files.formats import read_file
from modeshift.adapters.files.options import AS_WRITTEN, ReadOptions
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline, expectation
from modeshift.errors import InputError
from modeshift.measurements import Reading, Recording, Response

if TYPE_CHECKING:
    from modeshift.spectra.estimate import ModeEstimate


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


def measure(
    path: Path, recording: Recording | Response, beam: Beam, baseline: Baseline | None
) -> "ModeEstimate":
    """The modes in the recording from `path`, numbered by the baseline or else the beam model."""
    from modeshift.spectra.estimate import estimate_modes  # a table does not wait for it

    try:
        return estimate_modes(recording, expectation(beam.member, baseline))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
