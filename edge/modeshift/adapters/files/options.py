"""What a caller may say about a file, and how it hears what was made of it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from modeshift.errors import InputError
from modeshift_bridge.labels import label_of, words

_MOST_LISTED = 10


class ReadOptions(Struct, frozen=True):
    columns: dict[str, str] = {}
    """New headings, by a column's own heading or its number from 1. `ignore` leaves one out."""
    date_order: str | None = None
    """dmy, mdy or ymd, for dates that do not settle it themselves."""
    tell: Callable[[str], None] | None = None
    """Called once for each file, with a line that starts with its path and says how it was read."""

    def renamed(self, names: Sequence[str]) -> list[str]:
        """A column that is named here displaces the others that mean the same."""
        chosen = {i: new for old, new in self.columns.items() for i in _matches(old, names)}
        taken = {_meaning(new) for new in chosen.values()}
        renamed = []
        for index, name in enumerate(names):
            new = chosen.get(
                index, "ignore" if taken and _meaning(name) in taken - {None} else name
            )
            renamed.append(f"{name or index + 1} (ignored)" if new.lower() == "ignore" else new)
        return renamed

    def check_names(self, path: Path, names: Sequence[str]) -> None:
        for old in self.columns:
            if not _matches(old, names):
                raise InputError(f"{path}: there is no column {old}, only {listing(shown(names))}")


AS_WRITTEN = ReadOptions()


def shown(names: Iterable[str]) -> list[str]:
    return [" ".join(name.split())[:40] or f"column {n}" for n, name in enumerate(names, 1)]


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def _matches(old: str, names: Sequence[str]) -> list[int]:
    """By the heading, with or without its unit, or else by number."""
    wanted = words(old)
    for spelt in (names, [name.partition("(")[0] for name in names]):
        if found := [index for index, name in enumerate(spelt) if wanted and words(name) == wanted]:
            return found
    return [int(old) - 1] if old.isdecimal() and 0 < int(old[:9]) <= len(names) else []


def _meaning(name: str) -> tuple[str, int | None] | None:
    label = label_of(name)
    # A date is no rival to a time of day, but its other half.
    is_date = words(name)[:1] in (["date"], ["datum"], ["fecha"]) and len(words(name)) == 1
    return (label.quantity, label.mode) if label.quantity and not is_date else None
