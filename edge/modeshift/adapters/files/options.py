"""What a caller may say about a file, and how it hears what was made of it."""

from collections.abc import Callable

from msgspec import Struct


class ReadOptions(Struct, frozen=True):
    columns: dict[str, str] = {}
    """New headings, by a column's own heading or its number from 1. `ignore` leaves one out."""
    date_order: str | None = None
    """dmy, mdy or ymd, for dates that do not settle it themselves."""
    tell: Callable[[str], None] | None = None
    """Called once for each file, with a line that says how it was read."""


AS_WRITTEN = ReadOptions()
