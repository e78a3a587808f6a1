"""Any input file, as a table of readings or as a recording."""

from pathlib import Path

from modeshift.adapters.files.options import AS_WRITTEN, ReadOptions
from modeshift.adapters.files.sheets import read_sheets
from modeshift.adapters.files.table import read_table, table_header
from modeshift.errors import InputError
from modeshift.measurements import Reading, Recording, Response

INSTRUMENT_FILES = (".wav", ".npy", ".npz", ".mat", ".lvm", ".uff", ".unv", ".uff58")
UNREAD_FILES = (".xls", ".ods", ".numbers", ".zip", ".gz")
MIN_ROWS = 64
"""Fewer rows of numbers are a table with wrong column names, not a recording."""


def read_file(
    path: Path,
    sample_rate_hz: float | None = None,
    beam_name: str | None = None,
    options: ReadOptions = AS_WRITTEN,
) -> list[Reading] | Recording | Response:
    """`sample_rate_hz` serves a recording that carries neither times nor a rate."""
    suffix = path.suffix.lower()
    if suffix in UNREAD_FILES:
        raise InputError(f"{path}: {suffix} files are not read; save or unpack it as CSV or xlsx")
    if suffix not in INSTRUMENT_FILES:
        for sheet in read_sheets(path):
            if header := table_header(sheet):
                return read_table(sheet, header)
    return _read_recording(path, suffix, sample_rate_hz)


def _read_recording(path: Path, suffix: str, rate_hz: float | None) -> Recording | Response:
    # Imported here so that a frequency table does not wait for them.
    from modeshift.adapters.files import instruments
    from modeshift.adapters.files.arrays import ARRAY_FILES
    from modeshift.adapters.files.channels import to_recording
    from modeshift.adapters.files.columns import read_columns
    from modeshift.adapters.files.responses import frequency_axis, to_response

    if suffix in INSTRUMENT_FILES:
        readers = {".wav": instruments.read_wav, ".lvm": instruments.read_lvm}
        readers |= dict.fromkeys(ARRAY_FILES, instruments.read_array_file)
        channels, stored_hz = readers.get(suffix, instruments.read_uff)(path)
        if axis := frequency_axis(channels):
            return to_response(path, axis, channels)[0]
        return to_recording(path, channels, rate_hz if stored_hz is None else stored_hz)
    for sheet in read_sheets(path):
        if channels := read_columns(sheet):
            if len(channels[0].values) < MIN_ROWS:
                break
            if axis := frequency_axis(channels):
                return to_response(path, axis, channels)[0]
            return to_recording(path, channels, rate_hz)
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    raise InputError(
        f"{path}: found neither a table with columns f1, f2, ... or rfs1, rfs2, ..., nor a "
        f"recording of {MIN_ROWS} or more rows such as time_s,accel_g; text must be UTF-8"
    )
