"""From named columns of numbers to frequency response functions."""

import re
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modeshift.adapters.files.channels import MAX_CHANNELS, Channel
from modeshift.adapters.files.options import listing, shown
from modeshift.errors import InputError
from modeshift.measurements import Response
from modeshift_bridge.labels import Unit, label_of, words

_PARTS = ("real", "imaginary", "phase")


def frequency_axis(channels: Sequence[Channel]) -> Channel | None:
    """The first column named as frequencies, if they rise."""
    for channel in channels:
        if label_of(channel.name).quantity == "frequency":
            steps = np.diff(channel.values[np.isfinite(channel.values)])
            return channel if steps.size and (steps > 0).all() else None
    return None


def to_response(
    path: Path, axis: Channel, channels: Sequence[Channel]
) -> tuple[Response, list[str]]:
    """The responses along `axis`, and how they were read."""
    unit = label_of(axis.name).unit or Unit("frequency")
    if unit.dimension != "frequency":
        raise InputError(f"{path}: the unit of {axis.name} is not known; give it in Hz")
    real, imaginary, phases = (
        [channel for channel in channels if _part(channel) == part] for part in _PARTS
    )
    sizes = [channel for channel in channels if _is_size(channel)]
    sizes = [c for c in sizes if label_of(c.name).quantity == "magnitude"] or sizes
    if real and len(real) == len(imaginary):
        used = real + imaginary
        values = [x.values + 1j * y.values for x, y in zip(real, imaginary, strict=True)]
    elif sizes and len(sizes) == len(phases):
        used = sizes + phases
        pairs = zip(sizes, phases, strict=True)
        values = [_size(path, size) * np.exp(1j * _radians(phase)) for size, phase in pairs]
    else:
        used, values = sizes, [_size(path, size) for size in sizes]
    if not 1 <= len(values) <= MAX_CHANNELS:
        raise InputError(
            f"{path}: beside its frequencies, a response needs 1 to {MAX_CHANNELS} magnitudes, "
            "or pairs of real and imaginary parts"
        )
    table = np.column_stack(values)
    known = np.isfinite(axis.values) & np.isfinite(table).all(axis=1)
    if known.sum() < 2:
        raise InputError(f"{path}: the response holds no numbers")
    hz = axis.values[known] * unit.scale
    names = shown(channel.name for channel in channels)
    is_used = [any(channel is other for other in used) for channel in channels]
    unused = [
        n for n, c, use in zip(names, channels, is_used, strict=True) if not use and c is not axis
    ]
    notes = [
        f"a frequency response of {len(hz)} lines up to {hz[-1]:.6g} Hz",
        f"values from {listing(list(compress(names, is_used)))}",
        *[f"left out {listing(unused)}"] * bool(unused),
    ]
    return Response(hz, table[known]), notes


def _part(channel: Channel) -> str | None:
    label = label_of(channel.name)
    return "phase" if label.unit and label.unit.dimension == "angle" else label.quantity


def _is_size(channel: Channel) -> bool:
    """A response is named after its ratio as often as not, as in `H (g/N)`."""
    label = label_of(channel.name)
    if label.quantity in ("other", "frequency"):
        return bool(re.search(r"(?i)^(?!.*(coh|ignored))(mag|.*/|.*resp)", channel.name))
    return _part(channel) not in (*_PARTS, "counter")


def _size(path: Path, channel: Channel) -> NDArray[Any]:
    label, values = label_of(channel.name), channel.values
    if np.iscomplexobj(values):
        return values
    if "db" in words(channel.name):
        return 10 ** (values.clip(max=1000) / 20)
    if (values < 0).any():
        raise InputError(
            f"{path}: {channel.name or 'a column'} is negative in places, so it is no magnitude; "
            "head it with (dB), or as a real or imaginary part"
        )
    return np.sqrt(values) if label.quantity == "power" else values


def _radians(phase: Channel) -> NDArray[Any]:
    unit = label_of(phase.name).unit
    if unit and unit.dimension == "angle":
        return phase.values * unit.scale
    # In radians, no step from line to line exceeds a full turn.
    is_degrees = np.nanmax(np.abs(np.diff(phase.values))) > 6.3
    return np.radians(phase.values) if is_degrees else phase.values
