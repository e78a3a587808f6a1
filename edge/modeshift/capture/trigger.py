"""Tells a tap from what came before it, in any unit and over a beam that is still ringing."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from modeshift.arrays import Floats

BLOCK_S = 0.1
RISE = 3.0
"""How many times louder than the second before it a tap must be."""
_MEMORY_BLOCKS = 10


def levels(blocks: NDArray[np.float32]) -> Floats:
    """(blocks, 2) loudness of (blocks, samples, axes): of the motion, and of its fast part.

    A pluck shows in the first. A tap on a beam whose low modes still ring shows in the second.
    Both are mean magnitudes, so one wild sample hardly counts.
    """
    series = np.ascontiguousarray(blocks.transpose(0, 2, 1))
    motion = np.abs(series - series.mean(axis=2, keepdims=True))
    fast = np.abs(series[..., 1:] - series[..., :-1])
    return np.array([part.reshape(len(blocks), -1).mean(axis=1) for part in (motion, fast)]).T


class Trigger:
    """Fed one block after another."""

    def __init__(self) -> None:
        self._recent: deque[list[float]] = deque(maxlen=_MEMORY_BLOCKS + 1)

    def fires(self, block: NDArray[np.float32], level: list[float]) -> bool:
        # The last block is left out, since a tap may have begun at its very end.
        before = list(self._recent)[:-1]
        self._recent.append(level)
        if not before or not any(
            now > RISE * max(past) for now, *past in zip(level, *before, strict=True)
        ):
            return False
        if not is_motion(block):
            return False
        self._recent.extend([level] * _MEMORY_BLOCKS)
        return True


def is_motion(block: NDArray[np.float32]) -> bool:
    """Whether (samples, axes) is more than a glitch, or a still sensor's last bit flickering."""
    axis = block[:, np.ptp(block, axis=0).argmax()]
    low, high = np.quantile(axis, [0.03, 0.97])
    return len(np.unique(axis)) > 4 and high - low > np.ptp(axis) / 50
