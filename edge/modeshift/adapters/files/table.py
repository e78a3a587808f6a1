"""Frequency tables: one reading a row."""

import math
import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from modeshift.adapters.files.cells import TEMPERATURE_C, TEMPERATURE_NAME, moment, number, words
from modeshift.adapters.files.sheets import Row, Sheet
from modeshift.arrays import MODES
from modeshift.errors import InputError
from modeshift.measurements import Reading
from modeshift_bridge.rounding import SIGMA_PER_STEP, Rounding, form_of

T = TypeVar("T")

MAX_ROWS = 500_000
MODE_NAME = re.compile(r"(f|rfs|side|siderfs)0?([1-9]\d?)(?:hz)?")
TIME_NAME = re.compile(r"(?:date|time|datetime|timestamp)(?:utc)?")
UNIT = re.compile(r"\s*(?:hz|°c|-|[(\[].*[)\]])\s*", re.IGNORECASE)
SUMMARIES = frozenset({"total", "totals", "sum", "mean", "average"})


def table_header(sheet: Sheet) -> Row | None:
    """The row that names mode columns, if there is one."""
    best, most = None, 0
    for row in sheet.head:
        keys = [_key(cell) for cell in row.cells if cell.lstrip("#( ")[:1].isalpha()]
        count = sum(bool(MODE_NAME.fullmatch(key)) for key in keys)
        # A lone F1 beside an acceleration is a force channel.
        if count > most and (count > 1 or not any("acc" in key for key in keys)):
            best, most = row, count
    return best


def is_summary(row: Row) -> bool:
    return row.cells[0].strip(" :").lower() in SUMMARIES


def read_table(sheet: Sheet, header: Row) -> list[Reading]:
    """The readings under `header`. Frequencies are used where it also names shifts."""
    columns = _columns(sheet, header)
    kind = "f" if any(key.startswith("f") for key in columns) else "rfs"
    modes = [(m, columns[key]) for m in range(MODES) if (key := f"{kind}{m + 1}") in columns]
    if not modes:
        raise InputError(f"{sheet.path}: the table has none of {kind}1 to {kind}{MODES}")

    def cell(row: Row, index: int | None, parse: Callable[[str], T]) -> T:
        try:
            return parse("" if index is None else row.cells[index])
        except ValueError as error:
            raise sheet.error(row.line, header.cells[index or 0], error) from None

    sides = [
        (m, columns[key])
        for m in range(MODES)
        if (key := f"side{kind.removeprefix('f')}{m + 1}") in columns
    ]
    rounding = Rounding()
    readings: list[Reading] = []
    for row in sheet.below(header):
        if is_summary(row):
            continue
        if not readings and _is_units(row.cells):
            continue
        if len(readings) == MAX_ROWS:
            raise InputError(f"{sheet.path}: a table may hold at most {MAX_ROWS:,} rows")
        values, below_hz = np.full(MODES, np.nan), 0.0
        for mode, index in modes:
            values[mode] = value = cell(row, index, _frequency if kind == "f" else _shift)
            if kind == "f" and not math.isnan(value):
                if value <= below_hz:
                    cause = f"{value:g} Hz is not above the mode before it, {below_hz:g} Hz"
                    raise sheet.error(row.line, header.cells[index], cause)
                below_hz = value
        side = np.full(MODES, np.nan)
        for mode, index in sides:
            side[mode] = cell(row, index, _frequency if kind == "f" else _shift)
        forms = tuple(form_of(repr(v)) if v == v else None for v in np.r_[values, side].tolist())
        rounding.learn(forms)
        sigmas = np.array(rounding.steps(forms)) * SIGMA_PER_STEP
        readings.append(
            Reading(
                frequencies_hz=values if kind == "f" else None,
                rfs=values if kind == "rfs" else None,
                sigma_hz=sigmas[:MODES],
                side_hz=side if sides and kind == "f" else None,
                side_rfs=side if sides and kind == "rfs" else None,
                side_sigma_hz=sigmas[MODES:] if sides else None,
                temperature_c=cell(row, columns.get("temperature_c"), _temperature),
                time=cell(_with_date(row, columns), columns.get("time"), moment),
            )
        )
    if not readings:
        raise InputError(f"{sheet.path}: the table has a header but no rows")
    return readings


def _key(name: str) -> str:
    return "".join(words(name))


def _columns(sheet: Sheet, header: Row) -> dict[str, int]:
    """Index of each known column, under its standard name."""
    columns: dict[str, int] = {}
    for index, key in enumerate(map(_key, header.cells)):
        if mode := MODE_NAME.fullmatch(key):
            key = mode[1] + mode[2]
        elif TIME_NAME.fullmatch(key):
            key = "date" if key == "date" else "time"
        elif TEMPERATURE_NAME.fullmatch(key):
            key = "temperature_c"
        else:
            continue
        if columns.setdefault(key, index) != index:
            raise sheet.error(header.line, header.cells[index], f"a second column for {key}")
    if "date" in columns and "time" not in columns:
        columns["time"] = columns.pop("date")
    return columns


def _with_date(row: Row, columns: dict[str, int]) -> Row:
    """Put a date that has a column of its own before a bare time of day."""
    if "date" not in columns or not re.match(r"\s*\d\d?:", row.cells[columns["time"]]):
        return row
    cells = row.cells.copy()
    date = cells[columns["date"]].removesuffix(" 00:00:00")
    cells[columns["time"]] = f"{date.strip()} {cells[columns['time']].strip()}"
    return Row(row.line, cells)


def _is_units(cells: list[str]) -> bool:
    """Whether a row holds no digit, and somewhere a unit or the dash that stands for none."""
    return not re.search(r"\d", "".join(cells)) and any(map(UNIT.fullmatch, cells))


def _frequency(cell: str) -> float:
    value = number(cell)
    if value <= 0:
        raise ValueError(f"{value:g} is not a positive frequency; leave a mode not seen empty")
    return value


def _shift(cell: str) -> float:
    value = number(cell)
    if abs(value) >= 1:
        raise ValueError(f"{value:g} is not a relative shift; 1 % is written 0.01")
    return value


def _temperature(cell: str) -> float | None:
    value = number(cell)
    if value < TEMPERATURE_C[0] or value > TEMPERATURE_C[1]:
        raise ValueError(f"{value:g} is not a temperature in degrees Celsius")
    return None if math.isnan(value) else value
