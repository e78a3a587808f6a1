"""Dates and times as people and spreadsheets write them, a column at a time."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

import numpy as np

from modeshift.adapters.files.numbers import MISSING, numbers_of, quoted
from modeshift.capture.ticks import SPREADSHEET_DAYS

CLOCK = re.compile(
    r"(?<![\d:+])(\d\d?)[:h](\d\d)(?::(\d\d)([.,]\d+)?)?(?:\s*([ap])\.?m\b\.?)?"
    r"(?:\s*(Z|UTC|GMT)\b)?(?:\s*([-+]\d\d?(?::?\d\d)?)\b)?(?: \(.*\))?",
    re.IGNORECASE,
)
DATE = re.compile(
    r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})|\d\d?\W{1,2}[A-Z][a-z]{2,8}\W{1,2}\d{2,4}"
    r"|[A-Z][a-z]{2,8}\W{1,2}\d\d?\W{1,2}\d{4}"
)
_ZONE = re.compile(r"(?:UTC|GMT)\s*([-+]\d\d?(?::?\d\d)?)", re.IGNORECASE)
_UNIX, _EXCEL = datetime(1970, 1, 1, tzinfo=UTC), datetime(1899, 12, 30)
_UNIX_RANGE_S = (6.3e8, 4.1e9)
"""The years 1990 to 2099, outside which a number is taken for an elapsed time."""


class DateError(ValueError):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def moments_of(cells: Sequence[str], heading: str, order: str | None) -> list[datetime | None]:
    """In UTC. A cell without a zone has the heading's, or else UTC. Elapsed times give None."""
    found = _ZONE.search(heading)
    zone = _zone(found[1]) if found else UTC
    texts = ["" if cell.strip().lower() in MISSING else cell.strip() for cell in cells]
    if not re.search(r"[:/T]|\d-|\..*\.", "\n".join(texts)) and (numbers := _numeric(texts, zone)):
        return numbers
    with suppress(ValueError, OverflowError):
        return [_in_utc(datetime.fromisoformat(text), zone) if text else None for text in texts]
    parts = [_split(text) for text in texts]
    days = _days([day for day, _ in parts], order, texts)
    moments: list[datetime | None] = []
    for row, (day, clock) in enumerate(parts):
        try:
            moments.append(_in_utc(_joined(days[day], clock), zone) if texts[row] else None)
        except (KeyError, ValueError, OverflowError):
            raise _unclear(row, texts) from None
    return moments


def with_date(date_cell: str, clock_cell: str) -> str:
    """One text from two columns. A spreadsheet gives a date a time of its own, at midnight."""
    return f"{_split(date_cell)[0]} {clock_cell}"


def _in_utc(moment: datetime, zone: tzinfo) -> datetime:
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def _numeric(texts: list[str], zone: tzinfo) -> list[datetime | None] | None:
    """Unix times in any unit, Excel's days, or digits such as 20270131. None for other text."""
    values, _, bad_rows, unit = numbers_of(texts)
    if bad_rows or np.isnan(values).all():
        return None
    low, high = np.nanmin(values), np.nanmax(values)
    if all(re.fullmatch(r"(20\d\d[01]\d[0-3]\d(\d{4}|\d{6})?)?", text) for text in texts):
        with suppress(ValueError):
            full = (text and text.ljust(14, "0") for text in texts)
            iso = (text and datetime.fromisoformat(f"{text[:8]}T{text[8:]}") for text in full)
            return [_in_utc(moment, zone) if moment else None for moment in iso]
    for per_s in (1, 1e3, 1e6, 1e9):
        if _UNIX_RANGE_S[0] < low / per_s and high / per_s < _UNIX_RANGE_S[1]:
            seconds = (values / per_s).tolist()
            return [_UNIX + timedelta(seconds=s) if s == s else None for s in seconds]
    if SPREADSHEET_DAYS[0] < low and high < SPREADSHEET_DAYS[1] and not unit:
        seconds = (values * 86_400).round().tolist()
        return [_in_utc(_EXCEL + timedelta(seconds=s), zone) if s == s else None for s in seconds]
    return [None] * len(texts)


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    clock = CLOCK.search(text)
    if clock:
        text = f"{text[: clock.start()].removesuffix('T')} {text[clock.end() :]}"
    return text.strip(" ,_@"), clock


def _joined(day: date, clock: re.Match[str] | None) -> datetime:
    if clock is None:
        return datetime.combine(day, time())
    hours, minutes, seconds, fraction, half, utc, offset = clock.groups()
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    micros = int((fraction or ".")[1:7].ljust(6, "0"))
    zone = _zone(offset) if offset else UTC if utc else None
    return datetime.combine(day, time(hour, int(minutes), int(seconds or 0), micros, zone))


def _zone(offset: str) -> tzinfo:
    """GMT+02:00 is east of Greenwich, as everyone but POSIX means it."""
    digits = offset[1:].replace(":", "")
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    size = timedelta(hours=int(hours) % 24, minutes=int(minutes) % 60)
    return timezone(-size if offset[0] == "-" else size)


def _days(texts: list[str], order: str | None, cells: list[str]) -> dict[str, date]:
    """Each text that is a date. One row that can be read in only one order settles it for all."""
    by_order: dict[str, dict[str, date]] = {name: {} for name in ("dmy", "mdy", "ymd")}
    if order:
        by_order = {order: {}}
    for text in dict.fromkeys(filter(None, texts)):
        readings = {name: day for name in by_order if (day := _day(text, name, bool(order)))}
        if not readings:
            raise _unclear(texts.index(text), cells)
        by_order = {name: by_order[name] for name in readings}
        for name, day in readings.items():
            by_order[name][text] = day
    days, *others = by_order.values()
    for text, day in days.items():
        if any(other[text] != day for other in others):
            orders = " or ".join(by_order)
            raise _unclear(texts.index(text), cells, f", or give --date-order {orders}")
    return days


def _day(text: str, order: str, is_given: bool) -> date | None:
    found = DATE.fullmatch(text)
    with suppress(ValueError, ArithmeticError, Warning):
        if not found or not found[1]:
            return _named_day(text)
        first, mark, second, third = found.groups()
        if len(first) == 4:
            order = "ymd"
        elif mark == "." and not is_given:
            order = "dmy"  # No country writes the month first with dots.
        fields = dict(zip(order, (first, second, third), strict=True))
        if len(fields["y"]) in (2, 4) and len(fields["d"]) <= 2:
            year = int(fields["y"]) + 2000 * (len(fields["y"]) == 2)
            return date(year, int(fields["m"]), int(fields["d"]))
    return None


def _named_day(text: str) -> date | None:
    """Read under two different defaults, to be sure that the text leaves nothing out."""
    from dateutil.parser import parse

    with warnings.catch_warnings(action="error"):
        one, other = (parse(text[:100], default=datetime(2000 + n, n, n)) for n in (1, 3))
    # Whatever is left of a time, such as the name of a zone, has not been understood.
    is_whole = one == other and one.time() == time() and not one.tzinfo
    return one.date() if is_whole and not re.search(r"\b[A-Z]{2,4}T\b", text) else None


def _unclear(row: int, cells: list[str], advice: str = "") -> DateError:
    return DateError(
        row,
        f"{quoted(cells[row])} is not an unambiguous date and time; "
        f"write it as 2027-01-31T10:00:00Z{advice}",
    )
