"""Lines that each hold one reading of a beam's natural frequencies. No I/O."""

import math
import re
from collections import Counter
from contextlib import suppress
from itertools import pairwise

import msgspec
from msgspec import Raw, Struct

from modeshift_bridge import MODES
from modeshift_bridge.labels import label_of
from modeshift_bridge.lines import LineSplitter
from modeshift_bridge.rounding import SIGMA_PER_STEP, Rounding, form_of

_SCALAR = re.compile(r'"([^"]+)"\s*:((?:"[^"]*"|[^,{}\[\]"])*)(?=[,}])')


class Frequencies(Struct, frozen=True):
    """Mode 1 first, with None for a mode not seen. The errors are those of the rounding."""

    hz: list[float | None]
    sigma_hz: list[float | None]
    side_hz: list[float | None]
    """Empty where the line has no side plane."""
    side_sigma_hz: list[float | None]
    temperature_c: float | None
    """As the thermometer gave it, if that was a number."""


class _JsonLine(Struct):
    f: list[Raw]
    side: list[Raw] | None = None


class FrequencyDecoder:
    """`mode_count` is how many fields a plain line needs: a shorter one may have been cut off."""

    def __init__(self, faults: Counter[str], mode_count: int = 1) -> None:
        self.mode_count = mode_count
        self.first_mode_hz = 0.0
        """The baseline's, if there is one. It shows a first line that has lost a digit."""
        self.last_fault: str | None = None
        self._faults = faults
        self._lines = LineSplitter(faults)
        self._rounding = Rounding()
        self._is_first, self._was_under_way = True, False

    def feed(self, data: bytes, was_under_way: bool = False) -> list[Frequencies]:
        """`was_under_way` says that the sensor was already sending when the port was opened."""
        self._was_under_way |= was_under_way and data[:1] not in b"\r\n{"
        lines = self._lines.feed(data)
        if lines and self._is_first:
            self._is_first = False
            if self._looks_cut(lines[0]) or (self._was_under_way and not _starts_alike(lines)):
                self._faults["bad_lines"] += 1
                self.last_fault = "skipped a line that may have begun before the port was opened"
                del lines[0]
        found = []
        for line in lines:
            try:
                found.append(self._parse(line.decode(errors="replace").strip()))
                self.last_fault = None
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                self._faults["bad_lines"] += 1
                self.last_fault = f"skipped the line {repr(line[:60])[1:]}: {error}"
        return found

    def _looks_cut(self, line: bytes) -> bool:
        """A meter may pause in mid-line. Losing its first digit at least halves a number."""
        with suppress(ValueError):
            return self.first_mode_hz > max(10, 1.8 * float(line.partition(b",")[0]))
        return False

    def _parse(self, line: str) -> Frequencies:
        main, side, celsius = _json_fields(line) if line.startswith("{") else self._fields(line)
        hz, side_hz = _plane(main), _plane(side)
        if not any(hz + side_hz):
            raise ValueError(f"a reading holds 1 to {MODES} frequencies")
        padded = main + [""] * (MODES - len(main)) + side
        row = tuple(form_of(field) if field else None for field in padded)
        self._rounding.learn(row)
        steps = self._rounding.steps(row)
        sigmas = [None if math.isnan(step) else step * SIGMA_PER_STEP for step in steps]
        return Frequencies(hz, sigmas[: len(hz)], side_hz, sigmas[MODES:], celsius)

    def _fields(self, line: str) -> tuple[list[str], list[str], None]:
        fields = [field.strip() for field in line.split(",")]
        if fields[MODES:] == [""]:  # Some sketches print a comma after every value.
            fields.pop()
        if any(_plane(fields)) and len(fields) < self.mode_count:
            raise ValueError(f"{len(fields)} values where the baseline has {self.mode_count}")
        return fields, [], None


def _starts_alike(lines: list[bytes]) -> bool:
    """Whether the next line vouches for the first: 16.308 cut to 6.308 still looks whole."""
    with suppress(ValueError):
        first, second = (line.partition(b",")[0].strip() for line in lines[:2])
        is_near = math.isclose(float(first), float(second), rel_tol=0.1)
        return is_near and first.find(b".") == second.find(b".")
    return False


def _json_fields(line: str) -> tuple[list[str], list[str], float | None]:
    """Both planes' numbers as written, and the temperature."""
    celsius = None
    # A failed thermometer prints `nan` or nothing, which is no JSON and must not cost the reading.
    for member in reversed(list(_SCALAR.finditer(line))):
        label = label_of(member[1])
        if label.quantity == "temperature":
            line = f"{line[: member.start(2)]}null{line[member.end(2) :]}"
            if celsius is None or label.is_plain:
                with suppress(ValueError):
                    celsius = label.celsius(float(member[2].strip(' "')))
    decoded = msgspec.json.decode(line, type=_JsonLine)
    main, side = (
        [bytes(raw).decode().replace("null", "") for raw in plane or []]
        for plane in (decoded.f, decoded.side)
    )
    return main, side, celsius


def _plane(fields: list[str]) -> list[float | None]:
    try:
        hz = [float(field) if field else None for field in fields]
    except ValueError:
        raise ValueError("not numbers separated by commas") from None
    if len(hz) > MODES:
        raise ValueError(f"a reading holds 1 to {MODES} frequencies")
    seen = [value for value in hz if value is not None]
    if not all(low < high for low, high in pairwise([0.0, *seen, math.inf])):
        raise ValueError("frequencies must be finite, positive and ascending")
    return hz
