"""Any input file, as a table of readings, a recording or a frequency response."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from modeshift.adapters.files.arrays import ARRAY_FILES
from modeshift.adapters.files.heading import Heading, find_heading
from modeshift.adapters.files.limits import check_archive, parsing
from modeshift.adapters.files.options import AS_WRITTEN, ReadOptions
from modeshift.adapters.files.sheets import Sheet, open_sheets, text_sheet
from modeshift.adapters.files.table import Table, is_table, read_table
from modeshift.errors import InputError
from modeshift.measurements import Reading, Recording, Response
from modeshift_bridge.labels import label_of

if TYPE_CHECKING:
    from modeshift.adapters.files.channels import Contents

UFF_FILES = (".uff", ".unv", ".uff58")
INSTRUMENT_FILES = (".wav", ".tdms", *ARRAY_FILES, *UFF_FILES)
MIN_ROWS = 64
"""Fewer rows of numbers are a table with wrong column names, not a recording."""

_Sheets = list[tuple[Sheet, Heading | None]]


def read_file(
    path: Path,
    sample_rate_hz: float | None = None,
    beam_name: str | None = None,
    options: ReadOptions = AS_WRITTEN,
) -> list[Reading] | Recording | Response:
    """`sample_rate_hz` serves a recording that carries neither times nor a rate.

    Of a table with a `beam` column, only the rows of `beam_name` are read.
    """
    if path.suffix.lower() in INSTRUMENT_FILES:
        return _measurement(path, _instrument(path), sample_rate_hz, options)
    with _sheets(path) as sheets:
        if table := _first_table(sheets, beam_name, options, ()):
            return table.readings
        return _measurement(path, _first_columns(path, sheets), sample_rate_hz, options)


def read_table_file(
    path: Path,
    further: Sequence[str],
    beam_name: str | None = None,
    options: ReadOptions = AS_WRITTEN,
) -> Table:
    """A frequency table, with the `further` numeric columns that it must have."""
    with _sheets(path) as sheets:
        if table := _first_table(sheets, beam_name, options, further):
            return table
    raise InputError(f"{path}: found no table with columns f1, f2, ... or rfs1, rfs2, ...")


def _first_table(
    sheets: _Sheets, beam_name: str | None, options: ReadOptions, further: Sequence[str]
) -> Table | None:
    for sheet, heading in sheets:
        if heading and is_table(options.renamed(heading.names)):
            options.check_names(sheet.path, heading.names)
            table = read_table(sheet, heading, beam_name, options, further)
            _tell(sheet.path, options, [*table.notes, *_title(sheet)])
            return table
    return None


@contextmanager
def _sheets(path: Path) -> Iterator[_Sheets]:
    is_archive = path.suffix.lower() == ".zip"
    with nullcontext([_archived_sheet(path)]) if is_archive else open_sheets(path) as sheets:
        yield [(sheet, find_heading(sheet)) for sheet in sheets]


def _title(sheet: Sheet) -> tuple[str, ...]:
    return (f"sheet {sheet.title}",) if sheet.title else ()


def _archived_sheet(path: Path) -> Sheet:
    """The one text in a zip file or, in an export of phyphox, the one with the accelerations."""
    from zipfile import ZipFile

    with parsing(path, "zip"), ZipFile(path) as archive:
        check_archive(path)
        members = archive.namelist()
        names = [n for n in members if not n.startswith(("meta/", "__MACOSX/")) and n[-1] != "/"]
        if len(names) > 1 and any(name.startswith("meta/") for name in members):
            headings = {name: archive.open(name).readline(1000) for name in names[:64]}
            names = [name for name, line in headings.items() if _is_timed_acceleration(line)][:1]
        if len(names) != 1:
            raise InputError(f"{path}: it does not hold just one table or recording; unpack it")
        return text_sheet(path, archive.read(names[0]))


def _is_timed_acceleration(heading: bytes) -> bool:
    names = heading.decode(errors="replace").replace(";", ",").replace("\t", ",").split(",")
    return {"time", "acceleration"} <= {label_of(name).quantity for name in names}


# The readers of recordings are imported late, so that a frequency table does not wait for them.


def _instrument(path: Path) -> "Contents":
    from modeshift.adapters.files import instruments

    readers = {".wav": instruments.read_wav, ".tdms": instruments.read_tdms}
    readers |= dict.fromkeys(ARRAY_FILES, instruments.read_array_file)
    return readers.get(path.suffix.lower(), instruments.read_uff)(path)


def _first_columns(path: Path, sheets: _Sheets) -> "Contents":
    from modeshift.adapters.files.columns import read_columns
    from modeshift.adapters.files.instruments import LVM_START, read_lvm

    for sheet, heading in sheets:
        if sheet.text.startswith(LVM_START):
            return read_lvm(path, sheet.text)
        if not sheet.head and not sheet.title:
            raise InputError(f"{path}: the file is empty")
        contents = read_columns(sheet, heading)
        if contents and len(contents.channels[0].values) >= MIN_ROWS:
            return contents._replace(notes=contents.notes + _title(sheet))
    raise InputError(
        f"{path}: found neither a table with columns f1, f2, ... or rfs1, rfs2, ..., nor a "
        f"recording of {MIN_ROWS} or more rows such as time_s,accel_g; --column renames a column"
    )


def _measurement(
    path: Path, contents: "Contents", rate_hz: float | None, options: ReadOptions
) -> Recording | Response:
    from modeshift.adapters.files.channels import Channel, check_extent, to_recording
    from modeshift.adapters.files.responses import frequency_axis, to_response

    names, columns = [c.name for c in contents.channels], [c.values for c in contents.channels]
    if not columns or len(columns[0]) < 2:
        raise InputError(f"{path}: the recording holds no samples")
    check_extent(path, len(columns[0]), len(columns))
    options.check_names(path, names)
    contents = contents._replace(channels=list(map(Channel, options.renamed(names), columns)))
    measured: Recording | Response
    if axis := frequency_axis(contents.channels):
        measured, notes = to_response(path, axis, contents.channels)
    else:
        measured, notes = to_recording(path, contents, rate_hz, options)
    _tell(path, options, [*notes, *contents.notes])
    return measured


def _tell(path: Path, options: ReadOptions, notes: list[str]) -> None:
    if options.tell:
        options.tell(f"{path}: {'; '.join(notes)}")
