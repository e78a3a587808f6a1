"""How a line of sample text is written, on a port or in a file, and the numbers on it. No I/O."""

import math
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from modeshift_bridge.labels import label_of

STAMP = (
    r"^[ \t\[\"]*(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T _])?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)"
    r"(?:Z|[-+]\d\d:\d\d| [AP]M)?\]?(?: ?->)?"
)
"""The time that a terminal or a logger puts before a line."""
STAMP_NAME = "time of day (s)"

_STAMP = re.compile(STAMP.encode(), re.MULTILINE)
_TOKEN = re.compile(
    rb"(?P<unit>(?<=\d) ?(?:m/s(?:\^?2|/s|\xc2\xb2)|(?:rad|deg)/s|dps|m?[gG]|[mu]?s"
    rb"|(?:\xc2\xb0|deg)?[CFK])(?![\w/:=])| +m/s\^2)"
    rb"|(?P<label>[A-Za-z](?:[\w./^()\[\]\xc2\xb0\xb2]| (?=[A-Za-z(\[])){0,40}\"? ?[:=]"
    rb"|^\$?(?!nan|ovf|inf)[A-Z]+,)"
    rb"|(?P<number>[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan|NaN|ovf|inf|null))"
)
_SEPARATORS = bytes.maketrans(b',;\t"{}[]()|>\0', b" " * 13)
_DECIMAL_COMMAS = re.compile(
    rb"\s*(?=.*\d,\d)(?:[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?(?:[;\s]+|$)){2,}"
)
_MESSAGE = re.compile(rb"\s*#.*|(?=.*[A-Za-z]{4})\D*")
_IN_NUMBERS = b"0123456789+-.eE \t\r"
_JSON_NUMBERS = msgspec.json.Decoder(list[float])
_LARGEST = 1e20  # This holds a time in nanoseconds, and fits a float32.


@dataclass(frozen=True, slots=True)
class Layout:
    names: tuple[str, ...]
    """Of each value, with its unit; empty for a bare one."""
    words: tuple[bytes, ...]
    """Labels and units as written, longest first so that removing one cannot damage another."""
    is_stamped: bool
    """Whether a time of day leads the line. It is the first value, in seconds."""
    is_csv: bool
    """Whether it holds nothing but numbers and commas."""

    def read(self, lines: list[bytes]) -> NDArray[np.float64]:
        """(lines, values), NaN for a value that is no number and for a line that does not fit."""
        width = len(self.names) + 2 * self.is_stamped
        try:
            rows = lines if self.is_csv else map(b",".join, self._fields(lines))
            table = _table(b"\n".join(rows), len(lines), width)
        except (ValueError, msgspec.DecodeError):  # One odd line sends its batch the slow way.
            table = np.array([_row(fields, width) for fields in self._fields(lines)])
        table[~(np.abs(table) < _LARGEST)] = np.nan
        if self.is_stamped:
            table[:, 2] += 3600 * table[:, 0] + 60 * table[:, 1]
            return table[:, 2:]
        return table

    def _fields(self, lines: list[bytes]) -> Iterator[list[bytes]]:
        text = b"\n".join(lines)
        if self.is_stamped:
            text = _STAMP.sub(lambda stamp: b" ".join(stamp.groups()) + b" ", text)
        for word in self.words:
            text = text.replace(word, b" ")
        text = text.replace(b"ovf", b"nan").replace(b"null", b"nan")
        return map(bytes.split, text.translate(_SEPARATORS).split(b"\n"))


def _table(text: bytes, height: int, width: int) -> NDArray[np.float64]:
    """Lines of plain numbers and commas. Raises ValueError or DecodeError for anything else.

    As JSON, numbers parse several times as fast as by NumPy's or Python's own means, which decides
    how many sensors a Pi can read.
    """
    if text.translate(None, _IN_NUMBERS) + b"\n" != (b"," * (width - 1) + b"\n") * height:
        raise ValueError("the lines are not all of this width")
    numbers = _JSON_NUMBERS.decode(b"[%b]" % text.replace(b"\n", b","))
    packed = bytearray(struct.Struct(f"{len(numbers)}d").pack(*numbers))
    return np.frombuffer(packed).reshape(height, width)


def _row(fields: list[bytes], width: int) -> list[float]:
    if len(fields) == width:
        with suppress(ValueError):
            return list(map(float, fields))
    return [math.nan] * width


def is_message(line: bytes) -> bool:
    """Whether a line is a comment or words alone, so that it never was a sample."""
    return bool(_MESSAGE.fullmatch(line))


def layout_of(line: bytes) -> Layout | None:
    """The layout of `line`, or None if it is no line of numbers."""
    rest, stamps = _STAMP.subn(b"", line, count=1)
    if _TOKEN.sub(b"", rest).translate(_SEPARATORS).strip() or _DECIMAL_COMMAS.fullmatch(rest):
        return None
    words = set()
    groups: list[tuple[str, list[str]]] = [("", [])]  # Each label, and its values' units.
    for token in _TOKEN.finditer(rest):
        text, units = token[0].decode(errors="replace").strip('" :=,'), groups[-1][1]
        if token.lastgroup == "number":
            units.append("")
            continue
        words.add(token[0].strip())
        if token.lastgroup == "label":
            groups.append((text, []))
        elif units and re.fullmatch("[mu]?s|.*[CFK]", text):
            # One `m/s^2` ends a whole line, so such a unit says nothing of the value before it.
            units[-1] = text
    names = [name for label, units in groups for name in _names(label, units)]
    layout = Layout(
        (*[STAMP_NAME] * stamps, *names),
        tuple(sorted(words, key=lambda word: (-len(word), word))),
        bool(stamps),
        not words and not stamps and rest.count(b",") == len(names) - 1 and b"[" not in rest,
    )
    return layout if names and np.isfinite(layout.read([line])).any() else None


def _names(label: str, units: list[str]) -> list[str]:
    """`Gyro:` names all three values after it, `t:` only the first, and `a/g:` none of its six."""
    quantity = label_of(label).quantity
    labels = [label] + [""] * len(units)
    if quantity in ("acceleration", "other") and 1 < len(units) <= 3:
        labels = [f"{label} {axis}" for axis in "xyz"]
    elif len(units) > 1 and quantity not in ("time", "counter", "temperature"):
        labels[0] = ""
    pairs = zip(labels, units, strict=False)
    return [f"{name} ({unit})".strip() if unit else name for name, unit in pairs]
