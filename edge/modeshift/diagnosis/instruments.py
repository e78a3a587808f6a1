"""Faults of the thermometer and the frequency meter, which must not pass for damage or health."""

import math

import numpy as np
from msgspec import Struct

from modeshift.arrays import Floats

_POSSIBLE_C = (-70.0, 250.0)
_POWER_ON_C = 85.0  # A DS18B20 gives this before its first conversion, and -127 when unplugged.

_STUCK_READINGS, _STUCK_MOVES, _MOVE_K, _MOVE_HOURS = 5, 3, 1.5, 48.0
_LEAP_K = 8.0  # Weather does not move this far between readings; a clamp done up again does.
_IMPROBABLE = math.log(1e-6)


def believable(temperature_c: float | None) -> float | None:
    if temperature_c is None or temperature_c == _POWER_ON_C:
        return None
    return float(temperature_c) if _POSSIBLE_C[0] <= temperature_c <= _POSSIBLE_C[1] else None


def thermometer_problem(temperature_c: float | None, is_expected: bool) -> str | None:
    if temperature_c is None:
        return "The thermometer gave no value." if is_expected else None
    if believable(temperature_c) is None:
        return f"The thermometer reads {temperature_c:g} C, which is a fault: check its wiring."
    return None


class Thermometer(Struct):
    """Stuck if its value never changes while the frequencies show the warmth moving on and on.

    Damage at the root is one step, and a steady room moves nothing, so neither counts.
    """

    value_c: float | None = None
    repeats: int = 0
    anchor_k: float | None = None
    moves_h: list[float] = []

    def is_stuck(self, temperature_c: float | None, hours: float) -> bool:
        """Take note of the next reading's temperature."""
        if temperature_c is None or temperature_c != self.value_c:
            self.value_c, self.repeats, self.anchor_k, self.moves_h = temperature_c, 0, None, []
            return False
        self.repeats += 1
        self.moves_h = [moved for moved in self.moves_h if hours - moved < _MOVE_HOURS]
        return self.repeats >= _STUCK_READINGS and len(self.moves_h) >= _STUCK_MOVES

    def compare(self, kelvin: float, sigma_k: float, hours: float) -> None:
        """`kelvin` is the warmth that the frequencies show, where warmth alone explains them."""
        if self.anchor_k is not None:
            if abs(kelvin - self.anchor_k) < max(_MOVE_K, 5 * sigma_k):
                return
            is_gradual = abs(kelvin - self.anchor_k) < _LEAP_K
            self.moves_h = [*self.moves_h[1 - _STUCK_MOVES :], hours] * is_gradual
        self.anchor_k = kelvin


class Meter(Struct):
    """Frozen if it repeats itself more often than its scatter and its rounding allow."""

    last: list[float | None] = []
    log_chance: float = 0.0

    def is_frozen(self, rfs: Floats, steps: Floats, scatter: Floats) -> bool:
        """Take note of the next reading. `steps` is its relative rounding.

        A mode that never scattered in the baseline has a `scatter` of zero, and may repeat freely.
        """
        values = [value if value == value else None for value in rfs.tolist()]
        if values != self.last:
            self.last, self.log_chance = values, 0.0
            return False
        telling = np.isfinite(rfs) & (scatter > 0)
        chances = np.fmax(steps, 1e-9)[telling] / (2 * math.sqrt(math.pi) * scatter[telling])
        self.log_chance += float(np.log(np.minimum(chances, 1.0)).sum())
        return self.log_chance < _IMPROBABLE
