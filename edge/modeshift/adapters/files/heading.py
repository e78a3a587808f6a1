"""Where a sheet's data begins, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from modeshift.adapters.files.dates import CLOCK, DATE
from modeshift.adapters.files.numbers import is_number
from modeshift.adapters.files.sheets import Row, Sheet
from modeshift.errors import InputError
from modeshift_bridge.labels import label_of, unit_words
from modeshift_bridge.layout import STAMP

_WIDEST = 64
"""A heading is recognised by this many of its first cells."""
DIMENSIONS = {
    "f": "frequency",
    "side": "frequency",
    "rfs": "fraction",
    "side_rfs": "fraction",
    "temperature": "temperature",
}
"""Of the units that a table's quantities come in."""


class Heading(NamedTuple):
    names: list[str]
    """One for each column, joined with a unit written under it. Empty for one without a name."""
    first_line: int
    """Of the data."""
    above: list[Row]
    """Titles, settings and the heading itself."""


def find_heading(sheet: Sheet) -> Heading | None:
    """The row that names most modes or else, as settings hold numbers too, what heads the most."""
    modes = [_count_modes(row) for row in sheet.head]
    if max(modes, default=0) > 1:
        top = modes.index(max(modes))
        below = sheet.head[top + 1 : top + 2]
        rows = 2 if below and _is_units(below[0].cells) else 1
        above = sheet.head[: top + rows]
        names = _names(above[top:])
        return Heading(
            _with_units(names, above[top - 1].cells) if top else names, above[-1].line + 1, above
        )

    heading = _above_values(sheet)
    if heading:
        firsts = [row.cells[0] for row in sheet.head if row.line >= heading.first_line][:2]
        if [label_of(cell)[::2] for cell in firsts] == [("f", 1), ("f", 2)]:
            heading.names[0] = "mode"  # The rows are called f1, f2 or Mode 1, Mode 2.
    return heading


def _above_values(sheet: Sheet) -> Heading | None:
    values = [frozenset(i for i, c in enumerate(row.cells) if _is_value(c)) for row in sheet.head]
    usual = Counter(filter(None, values))
    if not usual:
        return None
    columns = max(usual, key=lambda indices: (usual[indices], len(indices)))
    is_data = [
        2 * len(indices & columns) > len(columns) and not is_comment(row.cells)
        for row, indices in zip(sheet.head, values, strict=True)
    ]
    runs = [list(run) for data, run in groupby(range(len(values)), is_data.__getitem__) if data]
    if not runs:
        return None
    start, width = max(runs, key=len)[0], max(columns) + 1
    # Data further up belongs to the same run, unless a row of names lies between.
    for top in reversed(range(start)):
        cells = sheet.head[top].cells
        if _names_columns(cells, width) and not is_data[top]:
            has_names_above = (
                top and len(sheet.head[top - 1].cells) >= width and not values[top - 1]
            )
            rows = 2 if has_names_above and _is_units(cells[:width]) else 1
            names = _names(sheet.head[top + 1 - rows : top + 1])
            if len(names) > width and _is_remark_sign(names[0]):
                del names[0]
            return Heading(names, sheet.head[top].line + 1, sheet.head[: top + 1])
        if values[top] >= columns and is_data[top]:
            start = top
    above = sheet.head[:start]
    # Names that say nothing, such as CH1, head the data only from just above it.
    is_named = above and len(above[-1].cells) >= width and not values[start - 1]
    return Heading(_names(above[-1:]) if is_named else [""] * width, sheet.head[start].line, above)


def data_rows(sheet: Sheet, heading: Heading) -> Iterator[Row]:
    """The rows under `heading`, each as wide as it, without comments and repeats of it."""
    width, is_named = len(heading.names), any(heading.names)
    repeats = [row.cells for row in heading.above[-2:]]
    for row in sheet.rows_from(heading.first_line):
        cells = row.cells
        if cells in repeats or is_comment(cells):
            continue
        if len(cells) != width:
            if is_named and any(map(is_number, cells[width:])):
                raise InputError(
                    f"{sheet.path}, line {row.line}: {len(cells)} cells under {width} "
                    "column names; with decimal commas, separate the cells by semicolons"
                )
            row = Row(row.line, (cells + [""] * width)[:width])
        yield row


def is_comment(cells: list[str]) -> bool:
    """Spreadsheet errors, such as #DIV/0!, and serial numbers also start with the sign."""
    return cells[0].startswith(("#", "//")) and not re.fullmatch(r"#[A-Z/\d]+[!?]?", cells[0])


def cut_cell(sheet: Sheet) -> int | None:
    """The column inside which the text ends, if its last line is shorter than those before it."""
    if sheet.text[-1:] in '\n"' or not sheet.delimiter:
        return None
    delimiter = sheet.delimiter.strip() or None
    *before, last = (line.split(delimiter) for line in sheet.text[-20_000:].split("\n")[-21:])
    before = [cells for cells in before if len(cells) >= len(last) and cells]
    if not before or not last or not last[-1].strip().lstrip("-+")[:1].isdecimal():
        return None
    if len(last) < min(map(len, before)):
        return len(last) - 1
    above = [cell for cells in before if _is_value(cell := cells[len(last) - 1].strip())]
    return len(last) - 1 if _decimals(last[-1]) < min(map(_decimals, above), default=0) else None


def _decimals(cell: str) -> int:
    found = re.search(r"[.,](.*)", cell.strip())
    return len(found[1]) if found else 0


def _count_modes(row: Row) -> int:
    # A cheap test comes first, since most rows are data.
    names = (
        cell
        for cell in row.cells[:_WIDEST]
        if re.search(r"\d", cell) and re.search("[fFrRsSmMH]", cell)
    )
    return sum(label_of(name).mode is not None for name in names if not is_number(name))


def _is_value(cell: str) -> bool:
    text = cell.strip(" [")
    return is_number(text) or bool(text[:1].isdecimal() and (CLOCK.match(text) or DATE.match(text)))


def _names_columns(cells: list[str], width: int) -> bool:
    labels = [label_of(cell) for cell in cells[:_WIDEST] if cell.strip()]
    if len(cells) < width:  # Too few names for the data are a title, unless they are only names.
        return all(label.quantity and label.is_plain for label in labels)
    return any(label.quantity or label.unit for label in labels)


def _is_units(cells: list[str]) -> bool:
    """Whether a row holds a unit, but no number and no name. `0.1 °C` may be a unit."""
    units = [cell.strip(" ()[]") for cell in cells]
    if any(is_number(unit) and unit[-1].isdecimal() for unit in units):
        return False
    if any(label_of(unit).is_plain and unit for unit in units if len(unit) > 1):
        return False
    return any(label_of(f"temp ({unit})").unit for unit in units if not unit[:1].isdecimal())


def _with_units(names: list[str], upper: list[str]) -> list[str]:
    """Units from the row above, where one cell such as `Shifts in %` may span many columns."""
    joined, unit = [], ""
    for name, cell in zip_longest(names, upper[: len(names)], fillvalue=""):
        if cell.strip():
            unit = "" if re.search(r"\d", cell) else unit_words(cell)
        label, given = label_of(name), label_of(unit).unit
        fits = given and not label.unit and given.dimension == DIMENSIONS.get(label.quantity or "")
        joined.append(f"{name} ({unit})" if fits else name)
    return joined


def _is_remark_sign(name: str) -> bool:
    """As in `# time ax` and `;Headers, time, ax`."""
    return name.startswith(("#", ";", "%", "//")) and not label_of(name).quantity


def _names(rows: list[Row]) -> list[str]:
    names = [re.sub(STAMP, "", cell).strip() for cell in rows[0].cells]
    for index, unit in enumerate(rows[1].cells[: len(names)] if len(rows) > 1 else []):
        if (unit := unit.strip(" ()[]-")) and not re.fullmatch(r"[-+.,\deE]+", unit):
            names[index] += f" ({unit})"
    return names
