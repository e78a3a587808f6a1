"""A matrix of samples in delimited text or a workbook, without its titles, notes and numbering."""

from array import array
from itertools import chain
from pathlib import Path

import numpy as np

from modeshift.adapters.files.channels import is_time_name
from modeshift.adapters.files.numbers import number
from modeshift.adapters.files.sheets import Row, Sheet, open_sheets
from modeshift.arrays import Floats
from modeshift.errors import InputError


def read_matrix(path: Path) -> tuple[Floats, list[str]]:
    """The numbers in the first sheet that has some, and each column's name or ""."""
    with open_sheets(path) as sheets:
        for sheet in sheets:
            numeric = [_numeric_columns(row.cells) for row in sheet.head]
            if most := max(map(len, numeric), default=0):
                # A row with a few bad cells is still data, so that the error names them.
                start = next(index for index, row in enumerate(numeric) if len(row) > most / 2)
                used = set(chain.from_iterable(numeric[start:]))
                return _unnumbered(*_matrix(sheet, start, min(used), max(used) + 1))
    raise InputError(f"{path}: found no numbers; the cells must hold no units")


def _numeric_columns(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if _is_number(cell)]


def _is_number(cell: str) -> bool:
    try:
        number(cell)
    except ValueError:
        return False
    return bool(cell.strip(" -"))


def _matrix(sheet: Sheet, start: int, left: int, right: int) -> tuple[Floats, list[str]]:
    """From row `start` of the head down, in the columns from `left` up to `right`."""
    headings = [row.cells for row in sheet.head[:start][-2:] if len(row.cells) >= right]
    names = [" ".join(row[column] for row in headings).strip() for column in range(left, right)]
    values = array("d")
    for row in chain(sheet.head[start:], sheet.rest):
        if row.cells not in headings and not row.cells[0].startswith("# "):
            values.extend(_samples(sheet, row, left, right))
    return np.frombuffer(values).reshape(-1, right - left), names


def _samples(sheet: Sheet, row: Row, left: int, right: int) -> list[float]:
    if len(row.cells) < right or _numeric_columns(row.cells[right:]):
        raise InputError(f"{sheet.path}, line {row.line}: {len(row.cells)} cells, not {right}")
    samples: list[float] = []
    try:
        samples.extend(map(number, row.cells[left:right]))
    except ValueError as error:
        raise sheet.error(row.line, str(left + len(samples) + 1), error) from None
    return samples


def _unnumbered(matrix: Floats, names: list[str]) -> tuple[Floats, list[str]]:
    """Without the 0, 1, 2 that pandas and spreadsheets put above and beside the data."""
    if len(matrix) > 1 and (_counts(matrix[0]) or _counts(matrix[0, 1:])):
        matrix = matrix[1:]
    if not is_time_name(names[0]) and _counts(matrix[:, 0]):
        return matrix[:, 1:], names[1:]
    return matrix, names


def _counts(values: Floats) -> bool:
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
