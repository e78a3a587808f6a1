"""Tables with their modes down the rows, turned into one reading a row."""

from itertools import pairwise

from modeshift.adapters.files.numbers import is_number
from modeshift.adapters.files.options import listing, shown
from modeshift.adapters.files.sheets import Row, Sheet
from modeshift.arrays import MODES
from modeshift.errors import InputError
from modeshift_bridge.labels import label_of, unit_words, words


def widened(
    sheet: Sheet, names: list[str], rows: list[Row]
) -> tuple[list[str], list[Row], str] | None:
    """New names and rows, and a note; None unless a column numbers the modes.

    Each column of frequencies is a reading, and so is each new count of the modes.
    """
    labels = [label_of(name) for name in names]
    index = next((i for i, label in enumerate(labels) if label.quantity == "mode"), None)
    if index is None:
        return None
    modes = [_mode(row.cells[index]) for row in rows]
    counts_up = sum(later == mode + 1 for mode, later in pairwise(modes))
    if not all(modes) or 2 * counts_up < len(rows) - 1 or len(rows) == 1:
        if any(label.mode for label in labels):
            return None  # A column of that name may also say how an instrument was set.
        raise InputError(
            f"{sheet.path}: in this layout the column {shown(names)[index]} must count 1, 2, 3 "
            "for each reading; or give one reading a row, in columns f1, f2, ..."
        )
    if any(label.mode == 0 for label in labels):
        return None  # There is no telling what f0 means, which the table's reader says.
    kind, sources = _sources(names, rows, index)
    if not sources:
        raise InputError(f"{sheet.path}: the modes run down the rows, but no column is in Hz")

    blocks: list[dict[int, Row]] = []
    for row, mode, before in zip(rows, modes, [modes[0], *modes], strict=False):
        if mode <= before:
            blocks.append({})
        blocks[-1][mode] = row
    kept = [i for i in range(len(names)) if i != index and i not in sources]
    wanted = range(1, min(max(modes), MODES) + 1)
    wide = []
    for block in blocks:
        first = next(iter(block.values()))
        for source in sources:
            cells = [block[m].cells[source] if m in block else "" for m in wanted]
            wide.append(Row(first.line, cells + [first.cells[i] for i in kept]))
    if len({labels[source].unit for source in sources} - {None}) > 1:
        raise InputError(f"{sheet.path}: the columns of frequencies are in different units")
    heads = [f"{kind}{mode} {unit_words(names[sources[0]])}".strip() for mode in wanted]
    note = f"the modes run down {listing([shown(names)[source] for source in sources])}"
    return heads + [f"{names[i]} ignored" if labels[i].mode else names[i] for i in kept], wide, note


def _mode(cell: str) -> int:
    """From 2, `f2` or `Mode 2`; 0 if it is none."""
    return label_of(f"mode {cell.strip().removesuffix('.0')}").mode or 0


def _sources(names: list[str], rows: list[Row], mode_index: int) -> tuple[str, list[int]]:
    """`f` or `rfs`, and the columns that hold them: by their names, or else by their numbers."""
    labels = [label_of(name) for name in names]
    first, second = rows[0].cells, rows[1].cells
    shifts = [i for i, name in enumerate(names) if {"rfs", "shift"} & set(words(name))]
    changes = [i for i, name in enumerate(names) if {"diff", "change", "δ"} & set(words(name))]
    usable = [i for i in range(len(names)) if i not in (mode_index, *shifts, *changes)]
    named = [i for i in usable if labels[i].quantity in ("frequency", "f")]
    if shifts and not named:
        return "rfs", shifts
    unnamed = [i for i in usable if labels[i][:2] == (None, None) and first[i] != second[i]]
    return "f", named or [index for index in unnamed if is_number(first[index])]
