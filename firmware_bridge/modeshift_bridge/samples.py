"""Accelerations as the decoders hand them on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modeshift_bridge.labels import Unit


@dataclass(frozen=True, slots=True)
class Samples:
    """A stretch of the stream."""

    values: NDArray[np.float32]
    """(n, axes), in the sensor's unit; in g from frames."""
    slots: NDArray[np.int64]
    """(n,) place of each sample in the stream, counting those known to be missing."""
    stamps: NDArray[np.float64] | None
    """(n,) the time column of text as it was sent, or unwrapped seconds from frames."""
    restart: bool
    """Whether slots and stamps begin afresh here, unrelated to those before."""
    nominal_hz: float | None = None
    """Given by frames only."""
    sensor_id: int | None = None
    temperature_c: float | None = None
    bandwidth_hz: float | None = None
    """Where the chip's own filter cuts off below half the rate, if frames show the chip."""
    in_bursts: bool = False
    """Whether the stamps of text stand still and then leap, as when a FIFO is read."""
    stamp_unit: Unit | None = None
    """Of the time column of text, where its label gives one."""
