"""Whether a tap is fit for a baseline, and how to make the next one better."""

from typing import NamedTuple

import numpy as np

from modeshift.measurements import Expected
from modeshift.spectra.results import ModeEstimate

WEAK_SNR = 20.0
USABLE_BAND = 0.45
"""Share of the sample rate below which a mode can be expected to show."""


class Judgement(NamedTuple):
    accepted: bool
    advice: str


def across_both_planes(expected: Expected) -> str:
    """How to aim a blow so that the side plane rings too."""
    return "from another side each time" if expected.is_round else "across the corner"


def judge_tap(
    estimate: ModeEstimate, expected: Expected, rate_hz: float, has_tip: bool
) -> Judgement:
    """Every mode moves at a free tip, so a tap there excites all."""
    if "clipped" in estimate.problems:
        return Judgement(False, "clipped, tap softer")
    if not estimate.seen + estimate.side_seen:
        return Judgement(False, "no mode found, tap harder and check the beam's dimensions")
    if estimate.excitation != "tap":
        return Judgement(False, "no clean ring-down, tap once and let the beam ring")
    top_hz = USABLE_BAND * rate_hz
    is_weak = (expected.frequencies_hz < top_hz) & ~(estimate.snr >= WEAK_SNR)
    weak = (np.flatnonzero(is_weak) + 1).tolist()
    advice = [f"good, {estimate.seen} mode{'s' * (estimate.seen > 1)}"]
    if not estimate.seen:
        advice = [f"main plane silent, tap {across_both_planes(expected)}"]
    elif weak:
        where = "nearer the tip" if has_tip else "nearer a support"
        how = " with something hard" if len(weak) > 2 else ""
        advice = [f"mode{'s' * (len(weak) > 1)} {', '.join(map(str, weak))} weak, tap {where}{how}"]
    if estimate.side_seen:
        advice.append(f"{estimate.side_seen} in the side plane")
    elif estimate.directions is not None and (expected.side_hz < top_hz).any():
        advice.append(f"side plane silent, tap {across_both_planes(expected)}")
    return Judgement(bool(estimate.seen), "; ".join([*advice, *estimate.problems.values()]))
