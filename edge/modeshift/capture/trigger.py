"""Tells a tap from what came before it, in any unit and over a beam that is still ringing."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from modeshift.arrays import Floats

BLOCK_S = 0.1
RISE = 3.0
"""How many times louder than what came just before it a tap must be."""
_MEMORY_S = 1.0
_MEMORY_CYCLES = 4
"""On a slow member a gust builds up over several cycles, and must not pass for a tap."""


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

    def __init__(self, slowest_period_s: float) -> None:
        blocks = round(max(_MEMORY_S, _MEMORY_CYCLES * slowest_period_s) / BLOCK_S)
        self._motion: deque[float] = deque(maxlen=blocks)
        self._fast: deque[float] = deque(maxlen=blocks)
        self._previous: list[float] | None = None

    def fires(self, block: NDArray[np.float32], level: list[float]) -> bool:
        motion, fast = level
        is_louder = bool(self._motion) and (
            motion > RISE * max(self._motion) or fast > RISE * max(self._fast)
        )
        # The previous block joins only now, since a tap may have begun at its very end.
        if self._previous:
            self._remember(self._previous)
        self._previous = level
        if is_tap := is_louder and is_motion(block):
            self._remember(level)
        return is_tap

    def _remember(self, level: list[float]) -> None:
        self._motion.append(level[0])
        self._fast.append(level[1])


def is_motion(block: NDArray[np.float32]) -> bool:
    """Whether (samples, axes) is more than a glitch, or a still sensor's last bit flickering."""
    axis = block[:, np.ptp(block, axis=0).argmax()]
    low, high = np.quantile(axis, [0.03, 0.97])
    return len(np.unique(axis)) > 4 and high - low > np.ptp(axis) / 50
