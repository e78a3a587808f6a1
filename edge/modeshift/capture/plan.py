"""The length and the rate of a member's recordings, chosen by where its modes lie."""

import math

import numpy as np
from msgspec import Struct

from modeshift.capture.decimation import PASSBAND
from modeshift.measurements import Expected

MAX_SAMPLES = 500_000
"""No recording, and so no buffer, grows beyond this."""

TAP_SAMPLES = 50_000
WINDOW_SAMPLES = 160_000
"""The rate is lowered until a tap, and an ambient window, have no more than these."""

_TAP_CYCLES = 40
_TAP_S = (10.0, 60.0)
_SLOW_HZ = 3.0
_AMBIENT_S, _SLOW_AMBIENT_S = 120.0, 600.0
_AT_ONCE, _SLOW_AT_ONCE = 3, 6
"""Ambient windows on one node. With these, 64 members each get one within two hours."""
_HEADROOM = 1.15
"""A drawing can be this far off, and frost raises a mode as much."""


class Plan(Struct, frozen=True):
    tap_s: float = _TAP_S[0]
    ambient_s: float = _AMBIENT_S
    ambient_every_s: float = 0.0
    """0 for taps only."""
    windows_at_once: int = _AT_ONCE
    slowest_period_s: float = 0.0
    main_top_hz: float = math.inf
    """The highest frequency wanted of the main plane."""
    top_hz: float = math.inf
    """The highest wanted of either plane."""

    def tap_decimation(self, rate_hz: float) -> int:
        """One sample in this many is kept.

        A tap keeps every mode of the main plane. The side plane's lie far higher on a flat strip,
        and the highest of them make way if the tap is long.
        """
        keeps_main, keeps_all = (
            int(PASSBAND * rate_hz / hz) for hz in (self.main_top_hz, self.top_hz)
        )
        return max(1, keeps_all, min(keeps_main, math.ceil(rate_hz * self.tap_s / TAP_SAMPLES)))

    def window_decimation(self, rate_hz: float) -> int:
        """Wind drives the low modes, so a window gives up its highest before any of its length."""
        keeps_all = int(PASSBAND * rate_hz / self.top_hz)
        return max(keeps_all, math.ceil(rate_hz * self.ambient_s / WINDOW_SAMPLES))


def plan_recordings(expected: Expected, tap_s: float | None, ambient_every_s: float) -> Plan:
    """`tap_s` is the user's choice, if they made one."""
    main_hz = expected.frequencies_hz[np.isfinite(expected.frequencies_hz)].tolist()
    both_hz = main_hz + expected.side_hz[np.isfinite(expected.side_hz)].tolist()
    period_s = 1 / min(both_hz, default=math.inf)
    tap_s = tap_s or float(round(np.clip(_TAP_CYCLES * period_s, *_TAP_S)))
    is_slow = period_s > 1 / _SLOW_HZ
    return Plan(
        tap_s=tap_s,
        ambient_s=max(tap_s, min(_SLOW_AMBIENT_S if is_slow else _AMBIENT_S, ambient_every_s)),
        ambient_every_s=ambient_every_s,
        windows_at_once=_SLOW_AT_ONCE if is_slow else _AT_ONCE,
        slowest_period_s=period_s,
        main_top_hz=_HEADROOM * max(main_hz, default=math.inf),
        top_hz=_HEADROOM * max(both_hz, default=math.inf),
    )
