"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from modeshift.arrays import Floats
from modeshift_bridge.labels import label_of
from modeshift_bridge.rounding import Rounding, form_of

MISSING = frozenset(
    {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "none", "null"}
)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
"""As a spreadsheet's accounting formats write it."""
_WITH_UNIT = re.compile(r"(.*\d)\s*([^\d\s.,][^.,]{0,9})")
_TELLING_VALUES = 5
"""So many different numbers do not all end in a zero by chance."""


class Numbers(NamedTuple):
    """One column."""

    values: Floats
    """NaN for a cell that says there is none, and for a bad one."""
    texts: Sequence[str]
    """As Python reads them, with the digits that were written."""
    bad_rows: list[int]
    unit: str = ""
    """One that is written in the cells, as in `4.08 Hz`."""


def number(cell: str) -> float:
    """A finite number, or NaN for a cell that says there is none. A lone comma is decimal."""
    value = float(_plain(cell))
    if math.isinf(value):
        raise ValueError(f"{quoted(cell)} is not a finite number")
    return value


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with or without a unit."""
    try:
        return math.isfinite(number(cell.strip().removesuffix(_unit_in(cell))))
    except ValueError:
        return False


def fault_of(cell: str) -> str:
    """Why a cell is among the bad ones of its column."""
    with suppress(ValueError):
        if math.isinf(float(cell)):
            return f"{quoted(cell)} is not a finite number"
    if is_number(cell):
        return f"{quoted(cell)} is in another unit than the rest of its column"
    return f"{quoted(cell)} is not a number"


def quoted(cell: str) -> str:
    return repr(cell.strip()[:40])


def decimal_mark(columns: Iterable[str]) -> str:
    """The one mark that cannot be separating thousands in these texts, or "" if not just one."""
    marks = set()
    for text in columns:
        for mark in ".,":
            pattern = r"M(?:(?<!\d0M)(?<=0M)\d|\d\d?(?!\d)|\d{4}|(?<=\d{4}M)\d|\d{3}[eE])"
            if re.search(pattern.replace("M", re.escape(mark)), text):
                marks.add(mark)
    return marks.pop() if len(marks) == 1 else ""


def numbers_of(cells: Sequence[str], decimal: str = "") -> Numbers:
    """`decimal` is the mark that the columns beside this one use, if they show it."""
    text = "\n".join(cells)
    if thousands := _thousands_mark(cells, text, decimal):
        cells = [cell.replace(thousands, "") for cell in cells]
    with suppress(ValueError):
        texts = [cell.strip().replace(",", ".") or "nan" for cell in cells]
        values = np.array(texts, float)
        if not np.isinf(values).any():
            return Numbers(values, texts, [])
    unit = next((_unit_in(cell) for cell in cells if is_number(cell)), "")
    texts, bad_rows = [], []
    for row, cell in enumerate(cells):
        try:
            texts.append(_plain(cell.strip().removesuffix(unit)))
        except ValueError:
            texts.append("inf")
        if math.isinf(float(texts[-1])):
            texts[-1] = "nan"
            bad_rows.append(row)
    return Numbers(np.array(texts, float), texts, bad_rows, unit)


def _thousands_mark(cells: Sequence[str], text: str, decimal: str) -> str:
    """2,692 is a count of thousands beside 0.5, or above and below such numbers as 869."""
    marks = [mark for mark in ".," if mark in text]
    if len(marks) != 1 or marks[0] == decimal:
        return ""
    if not all(_GROUPED.fullmatch(cell.strip()) for cell in cells if marks[0] in cell):
        return ""
    unmarked = {cell for cell in cells if marks[0] not in cell and cell.strip(" -+").isdecimal()}
    return marks[0] if decimal or len(unmarked) > 3 else ""


def _unit_in(cell: str) -> str:
    found = _WITH_UNIT.fullmatch(cell.strip())
    return found[2] if found and label_of(f"temp {found[2]}").unit else ""


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).strip().removeprefix("'")
    text = text.replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    if text.lower() in MISSING:
        return "nan"
    if negative := _NEGATIVE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    grouped = _GROUPED.fullmatch(text)
    if grouped and (grouped[2] or grouped[1] in " '" or text.count(grouped[1]) > 1):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    try:
        float(text)
    except ValueError:
        raise ValueError(f"{quoted(cell)} is not a number") from None
    return text


def rounding_steps(values: Floats, texts: Sequence[Sequence[str]]) -> Floats:
    """The rounding step of each of (rows, columns) values. `texts` has the columns as written."""
    seen = np.flatnonzero(np.isfinite(values).any(axis=0)).tolist()
    columns = (
        [form_of(text) if value == value else None for text, value in pairs]
        for pairs in (zip(texts[place], values[:, place].tolist(), strict=True) for place in seen)
    )
    rows = list(zip(*columns, strict=True))
    rounding, forms = Rounding(), set(rows)
    for form in forms:
        rounding.learn(form)
    by_form = {form: rounding.steps(form) for form in forms}
    steps = np.full(values.shape, np.nan)
    if seen:
        steps[:, seen] = [by_form[row] for row in rows]
    # A spreadsheet pads rounded numbers with zeros, which a whole column gives away.
    for place in seen:
        distinct = np.array(list({value for value in values[:, place].tolist() if value == value}))
        step = np.nanmin(steps[:, place])
        while len(distinct) >= _TELLING_VALUES and _divides(10 * step, distinct):
            step *= 10
        steps[:, place] = np.maximum(steps[:, place], step)
    return steps


def _divides(step: float, values: Floats) -> bool:
    return bool(np.allclose(values, np.round(values / step) * step, rtol=1e-13, atol=0))
