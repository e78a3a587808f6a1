"""Columns of numbers out of text or a worksheet.

Lines as a sensor prints them go through the decoder that serves a port. What only a spreadsheet
writes, such as quoted numbers, empty cells and separators of thousands, is read cell by cell.
"""

import math
import re
from collections import Counter
from itertools import islice, pairwise

import numpy as np

from modeshift.adapters.files.channels import Channel, Contents, Rate, check_extent
from modeshift.adapters.files.heading import Heading, cut_cell, data_rows
from modeshift.adapters.files.numbers import decimal_mark, fault_of, is_number, numbers_of, quoted
from modeshift.adapters.files.options import shown
from modeshift.adapters.files.sheets import FILLED_LINE, HEAD_ROWS, Sheet, filled_lines
from modeshift.arrays import Floats
from modeshift.errors import InputError
from modeshift_bridge.labels import label_of
from modeshift_bridge.layout import STAMP_NAME, Layout, is_message, layout_of

MOST_BAD_SHARE = 0.1
_BLOCK_CHARACTERS = 1_000_000
_BLOCK_ROWS = 20_000
_TIME_OF_DAY = re.compile(r"(?:(\d\d?):)?(\d\d):(\d\d(?:[.,:]\d+)?)")
_SETTING = re.compile(
    r"(?:(?P<rate>sampl\w*[ _]?(?:rate|freq\w*)|\bfs|\bodr|\b(?<!baud )rate)"
    r"|sampl\w*[ _]?(?:interval|period)|increment|\btinc|delta_?x|\bdt)"
    r"(?P<before>(?:ch\d:|\W|_|k?hz|[mu]?s){0,12})(?P<value>\d+(?:\.\d+)?(?:e[-+]?\d\d?)?)"
    r"\W?(?P<after>\w*)",
    re.IGNORECASE,
)


def read_columns(sheet: Sheet, heading: Heading | None) -> Contents | None:
    """None if the sheet holds no numbers."""
    contents = _sensor_lines(sheet, heading) or (heading and _cells(sheet, heading))
    if not contents or not contents.channels:
        return None
    return contents._replace(rate=_stated_rate(heading)) if heading else contents


def _sensor_lines(sheet: Sheet, heading: Heading | None) -> Contents | None:
    """None unless the text is lines that a sensor might send."""
    first_line = heading.first_line if heading else 1
    lines = (pair for pair in filled_lines(sheet.path, sheet.text) if pair[0] >= first_line)
    top = [line for _, line in islice(lines, HEAD_ROWS)]
    if not top:
        return None
    text = sheet.text[("\n" + sheet.text[: 2**22]).find(f"\n{top[0]}\n") :]
    if sheet.delimiter != "," and "." not in text and re.search(r"\d,\d", text):
        if not all(len(re.findall(r"\d,\d", cell)) < 2 for cell in re.split(r"[;\s|]", top[-1])):
            return None
        text, top = text.replace(",", "."), [line.replace(",", ".") for line in top]
    layout, agreeing = Counter(layout_of(line.encode()) for line in top[::3]).most_common(1)[0]
    if layout is None or 2 * agreeing < len(top[::3]):
        return None
    names = list(layout.names)
    is_labelled = any(names[layout.is_stamped :]) or "->" in top[-1]
    if heading and any(heading.names):
        given = [""] * (len(names) - len(heading.names) == 1 and layout.is_stamped) + heading.names
        if len(given) == len(names):
            names = [f"{name} {own}".strip() for name, own in zip(given, names, strict=True)]
            names[0] = STAMP_NAME if layout.is_stamped else names[0]
        elif not is_labelled:
            return None
    if not is_labelled and _is_from_spreadsheet(text, top[-1], sheet.delimiter):
        return None

    table, skipped = _decode(sheet, layout, text)
    is_mostly_bad = len(skipped) > MOST_BAD_SHARE * len(table)
    # Cells may hold what no sensor prints, such as a typographic minus sign.
    is_typed = any(not line.isascii() and "\ufffd" not in line for line in skipped)
    is_odd = is_typed or (is_mostly_bad and re.search(r"\d", skipped[-1]))
    if heading and not is_labelled and (is_odd or _may_be_grouped(table)):
        return None
    if is_mostly_bad:
        raise InputError(f"{sheet.path}: many lines are no samples, such as {quoted(skipped[0])}")
    channels = [Channel(name, column) for name, column in zip(names, table.T, strict=True)]
    return Contents(channels, None, _skipped_note(len(skipped), skipped[0]) if skipped else ())


def _is_from_spreadsheet(text: str, line: str, delimiter: str) -> bool:
    has_empty_cell = delimiter != " " and delimiter * 2 in delimiter + line.rstrip(delimiter + " ")
    has_both_marks = '"' in text if delimiter == "," else "," in text and "." in text
    is_accounting = "(" in text and re.search(r"\([\d.]+\)", text) is not None
    return has_empty_cell or has_both_marks or is_accounting


def _may_be_grouped(table: Floats) -> bool:
    """As when 869 is followed by 2.692, which is 2692."""
    for column in table.T:
        sizes = np.abs(column[np.isfinite(column)])
        is_whole = sizes == sizes.round()
        whole, broken = sizes[is_whole], sizes[~is_whole]
        if whole.size and broken.size and 1 < broken.min() <= broken.max() < whole.max() < 1000:
            return True
    return False


def _decode(sheet: Sheet, layout: Layout, text: str) -> tuple[Floats, list[str]]:
    """(samples, values), NaN where a line is damaged, and the lines that were skipped."""
    blocks, skipped, count = [], list[bytes](), 0
    cuts = [text.find("\n", at) + 1 or len(text) for at in range(0, len(text), _BLOCK_CHARACTERS)]
    for start, end in pairwise([0, *cuts[1:], len(text)]):
        if not (lines := re.findall(FILLED_LINE.encode(), text[start:end].encode())):
            continue
        table = layout.read(lines)
        if end == len(text) and cut_cell(sheet) is not None:
            table[-1] = np.nan
        misfits = np.flatnonzero(np.isnan(table).all(axis=1)).tolist()
        skipped += [lines[row] for row in misfits]
        blocks.append(np.delete(table, [row for row in misfits if is_message(lines[row])], axis=0))
        count += len(blocks[-1])
        check_extent(sheet.path, count, len(layout.names))
        if len(skipped) > _BLOCK_ROWS + MOST_BAD_SHARE * count:
            break
    return _trimmed(np.concatenate(blocks)), [line.decode() for line in skipped]


def _trimmed(table: Floats) -> Floats:
    """Without the banner and the footer, whose lines are not missing samples."""
    filled = np.flatnonzero(np.isfinite(table).any(axis=1))
    return table[filled[0] : filled[-1] + 1] if filled.size else table[:0]


def _cells(sheet: Sheet, heading: Heading) -> Contents:
    # Each column is kept as a few long strings, since a string a cell would fill the memory.
    parts: list[list[str]] = [[] for _ in heading.names]
    lines: list[int] = []
    rows = (row for row in data_rows(sheet, heading) if not _is_words(row.cells))
    while block := list(islice(rows, _BLOCK_ROWS)):
        lines += [row.line for row in block]
        check_extent(sheet.path, len(lines), len(parts))
        for part, column in zip(
            parts, zip(*(row.cells for row in block), strict=True), strict=True
        ):
            part.append("\n".join(cell.replace("\n", " ") for cell in column))
    texts = ["\n".join(part) for part in parts]
    tops = [text[:20_000].split("\n")[:HEAD_ROWS] for text in texts]
    # An oscilloscope puts its settings beside the data, in columns without names.
    is_numeric = [
        2 * sum(map(is_number, top)) > (sum(map(bool, top)) if name else len(top))
        for name, top in zip(heading.names, tops, strict=True)
    ]
    decimal = decimal_mark(text for text, use in zip(texts, is_numeric, strict=True) if use)

    table = np.full((len(lines), len(parts)), np.nan)
    names, faults = list(heading.names), dict[int, tuple[int, str]]()
    for index, text in enumerate(texts if lines else []):
        cells = text.split("\n")
        is_clock = 2 * sum(bool(_TIME_OF_DAY.search(cell)) for cell in tops[index]) > len(
            tops[index]
        )
        if is_clock:
            table[:, index], names[index] = list(map(_seconds_of_day, cells)), STAMP_NAME
        elif is_numeric[index] or label_of(names[index]).quantity == "acceleration":
            numbers = numbers_of(cells, decimal)
            table[:, index], names[index] = numbers.values, f"{names[index]} {numbers.unit}".strip()
            if is_numeric[index] or label_of(names[index]).is_plain:
                faults |= {row: (index, cells[row]) for row in numbers.bad_rows}
    if lines and cut_cell(sheet) is not None:
        table[-1] = np.nan
    notes: tuple[str, ...] = ()
    if faults:
        index, cell = faults[min(faults)]
        if len(faults) > MOST_BAD_SHARE * len(lines):
            raise sheet.error(lines[min(faults)], shown(names)[index], fault_of(cell))
        notes = (f"{len(faults)} rows hold what is no number, first on line {lines[min(faults)]}",)
    table = _trimmed(table)
    return Contents([Channel(*pair) for pair in zip(names, table.T, strict=True)], None, notes)


def _is_words(cells: list[str]) -> bool:
    """A message, or a summary such as `Mean, 0.98`."""
    first = cells[0].strip()
    if not first[:1].isalpha():
        return False
    return is_message(" ".join(cells).encode()) or bool(
        re.fullmatch("(?i)totals?|mean|average|sum", first)
    )


def _seconds_of_day(cell: str) -> float:
    found = _TIME_OF_DAY.search(cell)
    if not found:
        return math.nan
    return 3600 * int(found[1] or 0) + 60 * int(found[2]) + float(re.sub("[,:]", ".", found[3]))


def _skipped_note(count: int, first: str) -> tuple[str]:
    return (f"skipped {count} line{'s, first' if count > 1 else ','} {quoted(first)}",)


def _stated_rate(heading: Heading) -> Rate | None:
    """From a setting above the data, whose value stands beside its name or under it."""
    rows = [row.cells for row in heading.above]
    under = [pair for upper, lower in pairwise(rows) for pair in zip(upper, lower, strict=False)]
    for cells in [*rows, *under]:
        found = _SETTING.search(" ".join(re.sub(r"(?<=\d),(?=\d)", ".", cell) for cell in cells))
        if found and 1e-12 < float(found["value"]) < 1e12:
            unit = label_of(found["after"]).unit or label_of(found["before"]).unit
            dimension = "frequency" if found["rate"] else "time"
            scale = unit.scale if unit and unit.dimension == dimension else 1.0
            if found["rate"]:
                return Rate(float(found["value"]) * scale * (1e3 if found["after"] == "kS" else 1))
            return Rate.from_step(found["value"], scale)
    return None
