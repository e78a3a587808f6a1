"""The measurement and its rate among the variables of a NumPy or MATLAB file."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modeshift.adapters.files.channels import Channel
from modeshift.adapters.files.instruments import RATE_NAME, STEP_NAME
from modeshift.capture.ticks import seconds_per_tick
from modeshift.errors import InputError
from modeshift_bridge.labels import label_of

Arrays = Mapping[str, NDArray[Any]]

RATE_TOLERANCE = 0.01
_CLOCK_NAME = re.compile(r"(t|times?|timestamps?)(_[mun]?s)?", re.IGNORECASE)
_FRAME_RATE_NAME = re.compile(r"(^|[._])(fps|frame_?rate)(_?hz)?$", re.IGNORECASE)


def choose_array(
    path: Path, arrays: Arrays, candidates: list[str], variable: str | None, wanted: str
) -> NDArray[Any]:
    """The array named `variable`, or else the only candidate. `wanted` describes a candidate."""
    held = ", ".join(f"{name[:40]} {array.shape}".strip() for name, array in [*arrays.items()][:12])
    if variable is not None:
        if variable not in candidates:
            raise InputError(f"{path}: no variable {variable!r} has {wanted}; it holds {held}")
        return arrays[variable]
    if not candidates:
        raise InputError(f"{path}: wrong shape: expected {wanted}, but the file holds {held}")
    if len(candidates) > 1:
        raise InputError(f"{path}: name the array to use with --variable; the file holds {held}")
    return arrays[candidates[0]]


def find_clock(arrays: Arrays, lengths: Collection[int]) -> Channel | None:
    """A variable of times, of one of these lengths."""
    for name, array in arrays.items():
        leaf = name.rpartition(".")[2]
        if array.ndim == 1 and len(array) in lengths and _CLOCK_NAME.fullmatch(leaf):
            return Channel(leaf, array.astype(float))
    return None


def agreed_rate_hz(
    path: Path, arrays: Arrays, clock: Channel | None, stated_hz: float | None, likely_hz: float
) -> float | None:
    """The rate that the file stores or the user states. They must not differ.

    Times with no unit in their name take the one that comes nearest the stated or likely rate.
    """
    for name, value, is_step in _timings(arrays, clock, stated_hz or likely_hz):
        if not 0 < value < math.inf:
            raise InputError(f"{path}: its {name} gives no positive rate")
        stored_hz = 1 / value if is_step else value
        if stated_hz and not math.isclose(stated_hz, stored_hz, rel_tol=RATE_TOLERANCE):
            raise InputError(
                f"{path}: wrong rate: its {name} gives {stored_hz:g} Hz, not {stated_hz:g} Hz"
            )
        return float(f"{stored_hz:.6g}")
    return stated_hz


def _timings(
    arrays: Arrays, clock: Channel | None, likely_hz: float
) -> Iterator[tuple[str, float, bool]]:
    """Name, value, and whether that is a step in seconds and not a rate."""
    for name, array in arrays.items():
        is_step = bool(STEP_NAME.search(name))
        if not array.ndim and (is_step or RATE_NAME.search(name) or _FRAME_RATE_NAME.search(name)):
            yield name, float(array), is_step
    if clock and len(known := np.flatnonzero(np.isfinite(clock.values))) > 1:
        first, last = known[[0, -1]]
        step = float((clock.values[last] - clock.values[first]) / (last - first))
        unit_s = seconds_per_tick(label_of(clock.name).unit, step, likely_hz) if step > 0 else 0.0
        yield clock.name.strip()[:40], step * unit_s, True
