"""What a sensor or its link can do to samples: clip, garble, repeat or freeze them."""

import numpy as np

from modeshift.arrays import Flags, Floats

FROZEN_SAMPLES = 256
MAX_SPIKES = 32
RAIL_BAND = 0.01
"""Share of the range, next to either extreme, with which the count at that extreme is compared."""


def clipped(values: Floats) -> Flags:
    """(n,) samples that pile up at the greatest or least value, as no free motion does."""
    flags = np.zeros(values.size, bool)
    extremes = values.min(), values.max()
    for rail in extremes:
        at_rail = values == rail
        count = np.count_nonzero(at_rail)
        if count >= 4:
            distance = np.abs(values[~at_rail] - rail)
            band = max(RAIL_BAND * (extremes[1] - extremes[0]), 1.5 * distance.min(initial=np.inf))
            if count > np.count_nonzero(distance <= band):
                flags |= at_rail
    return flags


def spikes(values: Floats) -> list[int]:
    """Where lone extremes stand far above all around them, as a garbled number does."""
    found: list[int] = []
    for pick in (np.ndarray.argmax, np.ndarray.argmin):
        while len(found) < MAX_SPIKES:
            at = int(pick(values))
            around = np.concatenate([values[max(0, at - 64) : at], values[at + 1 : at + 65]])
            mean, span = around.sum() / around.size, around.max() - around.min()
            if abs(values[at] - mean) <= 4 * span or not span:
                break
            values = values if found else values.copy()
            values[at] = mean
            found.append(at)
    return found


def repeated_share(values: Floats) -> float:
    """Share of the (n,) samples that only repeat the last one because it was read too soon.

    Zero where the motion is so slow that the converter's steps would explain them.
    """
    steps = np.abs(np.diff(values))
    moving = steps[steps > 0]
    if not 0 < moving.size < 0.95 * steps.size or np.median(moving) < 8 * moving.min():
        return 0.0
    return 1 - moving.size / steps.size


def frozen_tail(values: Floats) -> int:
    """How many of the last samples are stuck at one value, if that is more than chance."""
    if np.count_nonzero(values[-FROZEN_SAMPLES:] != values[-1]):
        return 0
    return int(np.argmax(values[::-1] != values[-1]))


def is_dead(values: Floats) -> bool:
    """Whether the (n,) samples all but never change; a working sensor's noise does."""
    return bool(np.count_nonzero(values[1:] != values[:-1]) < max(8, 0.001 * values.size))
