"""How finely frequencies were rounded, judged from how they are written. No I/O.

One number says little, since 346 may be 346.0 with its zero dropped. So each is taken to be as
fine as its neighbours in the row, and as the same mode in other rows, unless that needs more
dropped zeros than chance gives.
"""

import math
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

Form = tuple[int, int]
"""Powers of ten of a number's first digit and of its last written one: 25.57 has 1 and -2."""
RowForm = tuple[Form | None, ...]
"""None for a mode not seen."""

SIGMA_PER_STEP = 1 / math.sqrt(12)
_FLOAT_DIGITS = 13
"""Beyond these, the digits of a spreadsheet's 25.550000000000001 come from binary arithmetic."""
_SHAPE = str.maketrans("23456789", "1" * 8)


def form_of(number: str) -> Form:
    """`number` is finite, and written as Python reads it."""
    if len(number) > _FLOAT_DIGITS + 2:
        number = f"{float(number):.{_FLOAT_DIGITS}g}"
    return _form(number if "e" in number or "E" in number else number.translate(_SHAPE))


@lru_cache(maxsize=4096)
def _form(number: str) -> Form:
    value = Decimal(number)
    if "." not in number:
        value = value.normalize()  # The zeros of 1200 may only hold places.
    first, last = value.adjusted(), int(value.as_tuple().exponent)
    return max(-99, min(first, 99)), max(-99, min(last, 99))


class Rounding:
    """Remembers the finest digit of each mode, in each decade, among the rows it has learned."""

    def __init__(self) -> None:
        self._finest: dict[tuple[int, int], int] = {}

    def learn(self, row: RowForm) -> None:
        for mode, (first, last) in _seen(row):
            self._finest[mode, first] = min(last, self._finest.get((mode, first), last))

    def steps(self, row: RowForm) -> list[float]:
        """The rounding step of each number in a learned row; NaN for a mode not seen."""
        seen = _seen(row)
        steps = [math.nan] * len(row)
        if seen:
            lasts = _by_row([form for _, form in seen])
            by_column = [self._finest[mode, first] for mode, (first, _) in seen]
            by_column = list(map(min, lasts, by_column))
            if _is_chance(sum(lasts) - sum(by_column), len(seen)):
                lasts = by_column
            for (mode, _), last in zip(seen, lasts, strict=True):
                steps[mode] = 10.0**last
        return steps


def _seen(row: RowForm) -> list[tuple[int, Form]]:
    return [(mode, form) for mode, form in enumerate(row) if form]


def _by_row(forms: Sequence[Form]) -> list[int]:
    """Last digits under a fixed count of decimals or of figures, whichever drops fewer zeros."""
    written = [min(last, 0) for _, last in forms]
    span = max(first - last for first, last in forms)
    by_decimals = [min(written)] * len(forms)
    by_figures = [first - span for first, _ in forms]

    def dropped(lasts: list[int]) -> int:
        return sum(max(own - last, 0) for own, last in zip(written, lasts, strict=True))

    best = min(by_decimals, by_figures, key=dropped)
    return best if _is_chance(dropped(best), len(forms)) else written


def _is_chance(dropped_zeros: int, numbers: int) -> bool:
    """One number in ten ends in a zero, so about 99 rows in 100 pass."""
    return dropped_zeros <= 1 + numbers / 3
