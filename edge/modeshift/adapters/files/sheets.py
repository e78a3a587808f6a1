"""Delimited text and workbooks as numbered rows of text cells."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from msgspec import Struct

from modeshift.adapters.files.limits import check_archive, check_size, parsing
from modeshift.errors import InputError

HEAD_ROWS = 200
"""Titles and export details may fill this many rows above the data."""
MAX_COLUMNS = 2048
MAX_LINES = 4_100_000
WORKBOOKS = (".xlsx", ".xlsm")
FILLED_LINE = r"[^\s,;\0][^\n]*"
"""From the first character that is more than a separator, so that blank lines cost no time."""

_CONTROL = re.compile(r"[\0-\x08\x0e-\x1a\x1c-\x1f]")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Sheet(Struct, frozen=True):
    """The rows that are not blank: the first HEAD_ROWS to search, and the rest to read once."""

    path: Path
    head: list[Row]
    rest: Iterator[Row]
    title: str = ""
    """Of a worksheet."""
    text: str = ""
    """All of a text file, with lines that end in LF."""
    delimiter: str = ""

    def rows_from(self, line: int) -> Iterator[Row]:
        return chain((row for row in self.head if row.line >= line), self.rest)

    def error(self, line: int, column: str, cause: object) -> InputError:
        return InputError(f"{self.path}, line {line}, column {column.strip()[:40]}: {cause}")


@contextmanager
def open_sheets(path: Path) -> Iterator[list[Sheet]]:
    """Each visible worksheet of a workbook, or the one sheet of a text file."""
    if path.suffix.lower() in WORKBOOKS:
        with path.open("rb") as file:
            yield list(_worksheets(path, file))
    else:
        check_size(path)
        yield [text_sheet(path, path.read_bytes())]


def text_sheet(path: Path, data: bytes) -> Sheet:
    # Only a byte-order mark says UTF-16, since a serial log may start with zeros. More may follow
    # the text, in a file that a logger made ahead of time.
    text = data.decode(json.detect_encoding(data[:3].replace(b"\0", b" ")), "replace").rstrip(
        "\0\x1a"
    )
    if len(_CONTROL.findall(text, 0, 65_536)) > 0.05 * min(len(text), 65_536):
        raise InputError(
            f"{path}: a binary file of a kind that is not supported; export it as CSV or xlsx"
        )
    return _parsed(path, text.replace("\r\n", "\n").replace("\r", "\n"))


def _parsed(path: Path, text: str) -> Sheet:
    first = [line for _, line in islice(filled_lines(path, text), HEAD_ROWS)]
    # A spreadsheet that held each line in one cell saves it in quotes.
    if len(first) > 1 and all(
        re.fullmatch(r'"([^"]|"")*[,;\t]([^"]|"")*",*', line) for line in first
    ):
        text = re.sub(r'(?m)^"|",*$', "", text).replace('""', '"')
        first = [line for _, line in islice(filled_lines(path, text), HEAD_ROWS)]
    try:
        delimiter = _delimiter(first)
    except csv.Error as error:
        raise InputError(f"{path}: not delimited text: {error}") from error
    rows = _filled(_text_rows(path, text, delimiter))
    return Sheet(path, list(islice(rows, HEAD_ROWS)), rows, "", text, delimiter)


def filled_lines(path: Path, text: str) -> Iterator[tuple[int, str]]:
    """Each line that holds something, with its number."""
    number, counted_to = 1, 0
    for count, found in enumerate(re.finditer(FILLED_LINE, text)):
        start = text.rfind("\n", 0, found.start()) + 1
        number += text.count("\n", counted_to, start)
        counted_to = start
        if found.end() - start > 100 * MAX_COLUMNS:
            raise InputError(
                f"{path}: not a table: a line is over {100 * MAX_COLUMNS:,} characters long"
            )
        if count > MAX_LINES:
            raise InputError(f"{path}: a file may hold at most {MAX_LINES:,} lines")
        yield number, text[start : found.end()]


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "".join(row.cells).strip())


def _text_rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    numbers: list[int] = []  # Of the lines that the next row is made of.

    def lines() -> Iterator[str]:
        for number, line in filled_lines(path, text):
            numbers.append(number)
            yield (_spaced(line) if delimiter == " " else line) + "\n"

    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if len(cells) > MAX_COLUMNS:
                raise InputError(f"{path}, line {numbers[0]}: more than {MAX_COLUMNS} columns")
            yield Row(numbers[0], cells)
            numbers.clear()
    except csv.Error as error:
        raise InputError(f"{path}, line {numbers[0]}: not delimited text: {error}") from error


def _spaced(line: str) -> str:
    """Where spaces separate cells, a unit in brackets stays with the name before it."""
    return re.sub(r"(?<=\w) (?=[(\[])", "", " ".join(line.split()))


def _delimiter(lines: Sequence[str]) -> str:
    """The one that cuts most lines alike. A comma loses ties, since it may be a decimal sign."""

    def agreement(delimiter: str) -> int:
        rows = csv.reader(map(_spaced, lines) if delimiter == " " else lines, delimiter=delimiter)
        return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)

    best = max("\t;|,", key=agreement)
    # Spaces also occur in titles and dates, so they count only where nothing else runs throughout.
    return " " if agreement(" ") > max(1, 3 * agreement(best)) else best


def _worksheets(path: Path, file: BinaryIO) -> Iterator[Sheet]:
    import openpyxl

    def rows(cells_by_row: Iterable[Sequence[Any]]) -> Iterator[Row]:
        numbered = enumerate(cells_by_row, 1)
        while True:
            with parsing(path, "xlsx"):  # This is left before yielding, as it silences warnings.
                batch = [
                    Row(number, list(map(_as_shown, cells[:MAX_COLUMNS])))
                    for number, cells in islice(numbered, HEAD_ROWS)
                ]
            if not batch:
                return
            yield from batch

    with parsing(path, "xlsx"):
        check_archive(path)
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for worksheet in workbook.worksheets:
        if worksheet.sheet_state == "visible":
            worksheet.reset_dimensions()  # Some programs store a wrong extent.
            filled = _filled(rows(worksheet.iter_rows()))
            yield Sheet(path, list(islice(filled, HEAD_ROWS)), filled, worksheet.title)


def _as_shown(cell: Any) -> str:
    """A cell that shows 0.35 % holds 0.0035, whatever its heading says."""
    if isinstance(cell.value, float) and cell.has_style and "%" in cell.number_format:
        return f"{100 * cell.value:.13g}%"
    return "" if cell.value is None else str(cell.value)
