"""Checks the arguments of the Python API, and turns its arrays into readings and recordings."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from modeshift.arrays import MODES, Floats
from modeshift.errors import InputError
from modeshift.measurements import Reading, Recording
from modeshift_bridge.rounding import SIGMA_PER_STEP, Rounding, form_of

T = TypeVar("T")

_ROUNDED_TO = 9  # A number that needs more characters was not rounded enough to matter.


def of_kind(value: Any, kind: type[T], name: str) -> T:
    if not isinstance(value, kind):
        raise InputError(f"`{name}` must be a {kind.__name__}, not a {type(value).__name__}")
    return value


def numbers(values: Any, name: str, dimensions: tuple[int, ...], shape: str) -> Floats:
    """`values` as floats, with NaN for None. `shape` says in words what is expected."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "iufO" or array.ndim not in dimensions:
            raise ValueError(array.dtype)
        array = array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"`{name}` must be {shape}") from None
    if np.isinf(array).any():
        raise InputError(f"`{name}` holds an infinite value")
    return array


def to_readings(
    rows: ArrayLike,
    side_rows: ArrayLike | None,
    temperatures_c: ArrayLike | None,
    times: Sequence[datetime | None] | None,
    dimensions: int = 2,
) -> list[Reading]:
    """One for each row. With one of `dimensions`, the rows are a single reading."""
    names = ("rows", "side_rows") if dimensions == 2 else ("frequencies_hz", "side_hz")
    main = _plane(rows, names[0], dimensions)
    count = len(main)
    side = [(None, None)] * count if side_rows is None else _plane(side_rows, names[1], dimensions)
    celsius: list[float | None] = [None] * count
    if temperatures_c is not None:
        shape = "a number" + ", or one for each row" * (dimensions == 2)
        given = numbers(temperatures_c, "temperature_c", (0, dimensions - 1), shape)
        celsius = [
            None if math.isnan(c) else c
            for c in np.resize(given, given.size if given.ndim else count).tolist()
        ]
    moments = [None] * count if times is None else [to_moment(time, "time") for time in times]
    for name, column in ((names[1], side), ("temperature_c", celsius), ("times", moments)):
        if len(column) != count:
            raise InputError(f"`{name}` has {len(column)} rows, and `{names[0]}` has {count}")
    return [
        Reading(hz, None, sigma_hz, 0.0, c, time, side_hz=side_hz, side_sigma_hz=side_sigma_hz)
        for (hz, sigma_hz), (side_hz, side_sigma_hz), c, time in zip(
            main, side, celsius, moments, strict=True
        )
    ]


def to_moment(time: datetime | None, name: str) -> datetime | None:
    """In UTC, which is assumed where it has no zone."""
    if time is None:
        return None
    return (
        time.astimezone(UTC) if of_kind(time, datetime, name).tzinfo else time.replace(tzinfo=UTC)
    )


def to_recording(samples: ArrayLike, rate_hz: float) -> Recording:
    shape = "accelerations, as (samples,) or (samples, axes)"
    array = numbers(samples, "samples", (1, 2), shape)
    array = array[:, None] if array.ndim == 1 else array
    if array.shape[1] > array.shape[0] or not array.size:
        raise InputError(f"`samples` must be {shape}, not {array.shape}")
    rate = float(numbers(rate_hz, "rate_hz", (0,), "a number"))
    if not 1 <= rate <= 1e6:
        raise InputError(f"`rate_hz` must be from 1 to 1,000,000, not {rate:g}")
    return Recording(array, rate)


def _plane(rows: ArrayLike, name: str, dimensions: int) -> Sequence[tuple[Floats, Floats | None]]:
    """Each row's frequencies, padded, and the error that its rounding gives them."""
    shape = (
        "a list of frequencies" if dimensions == 1 else "a table of frequencies, a reading a row"
    )
    given = np.atleast_2d(numbers(rows, name, (dimensions,), shape))
    if not given.size or given.shape[1] > MODES:
        raise InputError(f"`{name}` must be {shape}, of 1 to {MODES} modes, not {given.shape}")
    table = np.full((len(given), MODES), np.nan)
    table[:, : given.shape[1]] = given
    below = np.fmax.accumulate(table, axis=1)
    if (table <= 0).any() or (table[:, 1:] <= below[:, :-1]).any():
        raise InputError(
            f"`{name}` must be positive and rise from mode to mode; give None for a mode not seen"
        )
    first = [repr(hz) for hz in table[0].tolist() if hz == hz]
    if max(map(len, first), default=0) > _ROUNDED_TO:
        return [(row, None) for row in table]
    rounding = Rounding()
    forms = [
        tuple(form_of(f"{hz:.12g}") if hz == hz else None for hz in row) for row in table.tolist()
    ]
    for form in set(forms):
        rounding.learn(form)
    sigmas = {form: SIGMA_PER_STEP * np.array(rounding.steps(form)) for form in set(forms)}
    return [(row, sigmas[form]) for row, form in zip(table, forms, strict=True)]
