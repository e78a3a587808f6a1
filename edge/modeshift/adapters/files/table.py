"""Frequency tables: one reading a row."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import numpy as np

from modeshift.adapters.files.dates import CLOCK, DATE, DateError, moments_of, with_date
from modeshift.adapters.files.heading import DIMENSIONS, Heading, cut_cell, data_rows
from modeshift.adapters.files.long_tables import widened
from modeshift.adapters.files.numbers import (
    Numbers,
    decimal_mark,
    fault_of,
    is_number,
    numbers_of,
    rounding_steps,
)
from modeshift.adapters.files.options import ReadOptions, listing, shown
from modeshift.adapters.files.sheets import Row, Sheet
from modeshift.arrays import MODES, Flags, Floats
from modeshift.errors import InputError
from modeshift.measurements import Reading
from modeshift_bridge.labels import PER_MODE, Label, Unit, label_of, words
from modeshift_bridge.rounding import SIGMA_PER_STEP

MAX_ROWS = 500_000
_SUMMARY = re.compile(
    r"\W*((grand |sub)?totals?|sum(me)?|mean|average|avg|median|mittelwert|min(imum)?|max(imum)?"
    r"|st(an)?d\w*\W*(dev\w*)?|count)\W*",
    re.IGNORECASE,
)
_UNIX_TIME = re.compile(r"1\d{9}(\d{3})?([.,]\d+)?")
_KELVIN = (200.0, 400.0)


class Table(NamedTuple):
    readings: list[Reading]
    lines: list[int]
    """The line of each reading in the file."""
    further: dict[str, Floats]
    """The other columns that were asked for, NaN where a cell is empty."""
    notes: list[str]
    """How it was read."""


def is_table(names: Sequence[str]) -> bool:
    quantities = [label_of(name).quantity for name in names]
    modes = sum(quantity in PER_MODE for quantity in quantities)
    if "acceleration" in quantities:
        return modes > 1  # A lone F1 beside an acceleration is a force.
    # A column called mode may also say how a logger was set.
    is_listed = "frequency" in quantities or "time" not in quantities
    return modes > 0 or ("mode" in quantities and is_listed)


def read_table(
    sheet: Sheet,
    heading: Heading,
    beam_name: str | None,
    options: ReadOptions,
    further: Sequence[str] = (),
) -> Table:
    """Frequencies are used where a table also has shifts. It must have the `further` columns."""
    rows = list(islice(data_rows(sheet, heading), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise InputError(f"{sheet.path}: a table may hold at most {MAX_ROWS:,} rows")
    notes = []
    if rows and (cut := cut_cell(sheet)) is not None and cut < len(heading.names):
        rows[-1].cells[cut] = ""
        notes.append(f"line {rows[-1].line} is cut short, so its last value is left out")
    count = len(rows)
    names, rows = options.renamed(heading.names), [row for row in rows if not _is_remark(row)]
    if count := count - len(rows):
        notes.append(f"passed over {count} of its lines, as totals or text")
    if not rows:
        raise InputError(f"{sheet.path}: the table has a header but no rows")
    if wide := widened(sheet, names, rows):
        names, rows, note = wide
        notes.append(note)

    columns = _Columns(sheet, names, rows, heading.first_line - 1)
    columns.keep_beam(beam_name)
    kind = columns.kind()
    values, sigmas = columns.modes(kind)
    times, celsius = columns.times(options.date_order), columns.temperatures()
    extra = {name: columns.named(name) for name in further}

    missing = [None] * len(values)
    has_side = np.ravel(np.isfinite(values[:, MODES:]).any(axis=1)).tolist()
    sides, side_sigmas = (
        [row if is_there else None for row, is_there in zip(both[:, MODES:], has_side, strict=True)]
        for both in (values, sigmas)
    )
    planes = [list(values[:, :MODES]), missing, sides, missing]
    hz, rfs, side_hz, side_rfs = planes if kind == "f" else [planes[i] for i in (1, 0, 3, 2)]
    readings = [
        Reading(
            frequencies_hz=hz[row],
            rfs=rfs[row],
            sigma_hz=sigmas[row, :MODES],
            temperature_c=celsius[row],
            time=times[row],
            side_hz=side_hz[row],
            side_rfs=side_rfs[row],
            side_sigma_hz=side_sigmas[row],
        )
        for row in range(len(values))
    ]
    amount = f"{len(readings)} reading{'s' * (len(readings) > 1)}"
    lines = [row.line for row in columns.rows]
    return Table(readings, lines, extra, [amount, *columns.notes(), *notes])


def _is_remark(row: Row) -> bool:
    """A total, a footer or a rule: a row that starts with words, and is no reading."""
    first = next((text for cell in row.cells if (text := cell.strip(" -"))), "")
    if first[:1].isdecimal():
        return False
    is_alone = sum(bool(cell.strip(" -=:")) for cell in row.cells) <= 1
    is_words = len(first) > 2 and not is_number(first) and not DATE.match(first)
    return (
        not first or bool(_SUMMARY.fullmatch(first)) or (is_alone and is_words and first != "nan")
    )


class _Columns:
    """Takes a table's columns one meaning at a time, and remembers which it used."""

    def __init__(self, sheet: Sheet, names: list[str], rows: list[Row], heading_line: int) -> None:
        self.rows = rows
        self._sheet, self._heading_line = sheet, heading_line
        self._names, self._shown = names, shown(names)
        self._labels = [label_of(name) for name in names]
        self._notes: list[str] = []
        self._used: set[int] = set()

    def having(self, *quantities: str | None) -> list[int]:
        """The plainest names first."""
        found = [i for i, label in enumerate(self._labels) if label.quantity in quantities]
        return sorted(found, key=lambda index: not self._labels[index].is_plain)

    def kind(self) -> str:
        """`f` or `rfs`. Shifts go before frequencies that may be others, such as `Ref 1 (Hz)`."""
        found = [self._labels[index] for index in self.having("f", "rfs")]
        best = [label.quantity for label in found if label.is_plain == found[0].is_plain]
        return "f" if "f" in best else "rfs"

    def notes(self) -> list[str]:
        unused = [
            name
            for index, name in enumerate(self._shown)
            if index not in self._used and (self._names[index] or self._example(index))
        ]
        return self._notes + [f"left out {listing(unused)}"] * bool(unused)

    def keep_beam(self, beam_name: str | None) -> None:
        """Drop the rows of other beams. An empty cell continues the one above it."""
        for index in self.having("beam")[:1]:
            owners, owner = [], ""
            for cell in self._cells(index):
                owners.append(owner := cell.strip() or owner)
            beams = sorted(set(owners) - {""})
            wanted = beam_name or (beams[0] if len(beams) == 1 else None)
            same = {name for name in beams if name == wanted} or {
                name for name in beams if wanted and words(name) == words(wanted)
            }
            if beams and not same:
                raise InputError(
                    f"{self._sheet.path}: its rows are for {listing(shown(beams))}, not for "
                    f"{beam_name or 'one beam'}; choose with --beam, or give --column beam=ignore"
                )
            if beams:
                count = len(self.rows)
                self.rows = [r for r, name in zip(self.rows, owners, strict=True) if name in same]
                self._used.add(index)
                self._notes.append(f"{len(self.rows)} of {count} rows are for {wanted}")

    def modes(self, kind: str) -> tuple[Floats, Floats]:
        """Values and their rounding errors, both (rows, 2 MODES) with the side plane last."""
        places = self._mode_places(kind)
        decimal = decimal_mark("\n".join(self._cells(index)) for index in places.values())
        values = np.full((len(self.rows), 2 * MODES), np.nan)
        scales = np.ones(2 * MODES)
        texts: list[Sequence[str]] = [["nan"] * len(self.rows)] * (2 * MODES)
        for place, index in places.items():
            numbers = self._numbers(index, decimal)
            unit = self._unit(index, numbers, DIMENSIONS[kind])
            values[:, place], texts[place], scales[place] = (
                numbers.values,
                numbers.texts,
                unit.scale,
            )
        sigmas = rounding_steps(values, texts) * scales * SIGMA_PER_STEP
        values *= scales
        for place, index in places.items():
            column = values[:, place]
            if kind == "f":
                cause = "{:g} is not a positive frequency; leave a mode not seen empty"
                self._refuse(column <= 0, index, cause, column)
                lower = values[:, place - place % MODES : place]
                below = np.fmax.reduce(lower, axis=1, initial=0.0)
                cause = "{:g} Hz is not above the mode before it, {:g} Hz"
                self._refuse(column <= below, index, cause, column, below)
            else:
                cause = (
                    "{:g} is not a relative shift; write 1 % as 0.01, or head the column with (%)"
                )
                self._refuse(np.abs(column) >= 1, index, cause, column)
        self._use("modes" if kind == "f" else "shifts", *places.values())
        return values, sigmas

    def _mode_places(self, kind: str) -> dict[int, int]:
        """The column for each place in a row of both planes."""
        places: dict[int, int] = {}
        for index in self.having(kind, "side" if kind == "f" else "side_rfs"):
            quantity, _, mode, is_plain = self._labels[index]
            if not mode:
                raise self._error(
                    None,
                    index,
                    "modes are numbered from 1, so renumber the columns if this is the first "
                    f"mode; if it is no mode, give --column {index + 1}=ignore",
                )
            if mode <= MODES:
                first = places.setdefault(mode - 1 + MODES * (quantity != kind), index)
                if first != index and self._labels[first].is_plain == is_plain:
                    raise self._error(None, index, f"a second column for {quantity}{mode}")
        if min(places, default=MODES) >= MODES:
            raise InputError(
                f"{self._sheet.path}: the table has none of f1 to f{MODES}, or rfs1 to rfs{MODES}"
            )
        return dict(sorted(places.items()))

    def temperatures(self) -> list[float | None]:
        """As the thermometer gave them, even -127. The diagnosis decides what to believe."""
        for index in self.having("temperature", "T"):
            if index in self._used or not self._example(index):
                continue
            label = self._labels[index]
            if not label.is_plain and not is_number(self._example(index)):
                continue  # Such as the name of the thermometer.
            numbers = numbers_of(self._cells(index))
            unit = self._unit(index, numbers, "temperature")
            known = numbers.values[np.isfinite(numbers.values)]
            is_bare = not label.unit and not numbers.unit
            if is_bare and known.size and _KELVIN[0] < np.median(known) < _KELVIN[1]:
                cause = (
                    f"{np.median(known):g} looks like kelvin, not degrees Celsius; head the column "
                    f"temperature_k or temperature_c, or give --column {index + 1}=temperature_k"
                )
                raise self._error(None, index, cause)
            self._use("temperature", index)
            self._notes[-1] += " converted to Celsius" * bool(unit.offset)
            if numbers.bad_rows:
                self._notes.append(f"{len(numbers.bad_rows)} temperatures are not numbers")
            return list(map(Label(unit=unit).celsius, numbers.values.tolist()))
        return [None] * len(self.rows)

    def times(self, order: str | None) -> list[datetime | None]:
        """From a column named as the time or, in any language, one that holds dates."""
        named = [index for index in self.having("time") if self._example(index)]
        others = [index for index in self.having(None, "T") if self._holds_dates(index)]
        clocks = [i for i in named + self.having(None) if CLOCK.fullmatch(self._example(i))]
        dated = [index for index in named + others if index not in clocks]
        for index in dated or [index for index in clocks if self._labels[index].is_plain]:
            label, cells, used = self._labels[index], self._cells(index), [index]
            own_clock = CLOCK.search(self._example(index))
            if dated and clocks and (not own_clock or own_clock[0] == "00:00:00"):
                used.append(clocks[0])
                cells = list(map(with_date, cells, self._cells(clocks[0])))
            try:
                times = moments_of(cells, " ".join(self._names[i] for i in used), order)
            except DateError as error:
                if label.is_plain or DATE.match(self._example(index)):
                    raise self._error(error.row, index, error) from None
                continue
            # Seconds since the start may be as large as a spreadsheet's days since 1900.
            is_elapsed = (
                label.unit and label.unit.scale < 86_400 and len(cells[0].split(".")[0]) == 5
            )
            if any(times) and not is_elapsed:
                self._use("time", *used)
                return times
        return [None] * len(self.rows)

    def named(self, name: str) -> Floats:
        """Its unit may be written twice, as in `depth_mm` over a row of units."""
        wanted = set(words(name))
        found = [index for index, own in enumerate(self._names) if set(words(own)) == wanted]
        if len(found) != 1:
            raise InputError(f"{self._sheet.path}: the table needs exactly one column {name}")
        self._use(name, *found)
        return self._numbers(found[0]).values

    def _holds_dates(self, index: int) -> bool:
        """A serial number may be as large as a Unix time, but it does not change."""
        example = self._example(index)
        is_unix = _UNIX_TIME.fullmatch(example) and example != self.rows[-1].cells[index].strip()
        return bool(is_unix or DATE.match(example))

    def _cells(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.rows]

    def _example(self, index: int) -> str:
        return next((cell for row in self.rows if (cell := row.cells[index].strip(" -"))), "")

    def _numbers(self, index: int, decimal: str = "") -> Numbers:
        numbers = numbers_of(self._cells(index), decimal)
        for row in numbers.bad_rows[:1]:
            raise self._error(row, index, fault_of(self.rows[row].cells[index]))
        return numbers

    def _unit(self, index: int, numbers: Numbers, dimension: str) -> Unit:
        unit = label_of(f"temp {numbers.unit}").unit or self._labels[index].unit or Unit(dimension)
        if unit.dimension != dimension:
            cause = f"its unit is not one that a {dimension} is read in; --column can rename it"
            raise self._error(None, index, cause)
        return unit

    def _use(self, meaning: str, *indices: int) -> None:
        self._used.update(indices)
        self._notes.append(f"{meaning} from {listing([self._shown[index] for index in indices])}")

    def _refuse(self, is_bad: Flags, index: int, cause: str, *columns: Floats) -> None:
        for row in np.flatnonzero(is_bad)[:1]:
            raise self._error(int(row), index, cause.format(*(column[row] for column in columns)))

    def _error(self, row: int | None, index: int, cause: object) -> InputError:
        line = self._heading_line if row is None else self.rows[row].line
        return self._sheet.error(line, self._shown[index], cause)
