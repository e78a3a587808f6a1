"""Every explanation of a change in frequencies, as one table of hypotheses.

A hypothesis lets some effects act, each in its own pattern on this member, and may also seek a
crack or a mass.
"""

from enum import IntEnum, auto
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from modeshift.diagnosis.report import Cause

WEATHER_K = 65.0
"""Without a thermometer, the largest swing from the baseline that is put down to weather."""
RAIN, ICE = 0.0015, 0.08
"""The largest mean drop that a film of water can cause, and that ice can."""
THIN_ICE = 0.003
"""The least whose unevenness shows beyond the modes' wander."""
REACH_SIGMAS = 2.5
"""How many standard deviations of a cause its largest size counts as."""
FREEZING_C = 1.0
"""A beam under a clear sky can freeze while its thermometer reads this."""

Name = Cause | Literal["unchanged", "root", "crack", "unexplained"]


class Effect(IntEnum):
    LAW = 0
    """The modes' temperature laws are not in the estimated ratios."""
    WARMTH = auto()
    """The beam is warmer or colder than is known."""
    COATING = auto()
    UNEVEN = auto()
    """The coating is uneven, and the laws' ratios matter to the warmth too."""
    FROST = auto()
    """Any mode may rise, and the frost that the law expects may not have set in."""
    TENSION = auto()
    CLAMP = auto()
    SENSOR = auto()
    ROUGH = auto()
    """The member follows the beam model only roughly."""
    ANYTHING = auto()


class Hypothesis(NamedTuple):
    name: Name
    price: float
    """-2 ln of how much less likely it is beforehand than no change."""
    effects: set[Effect]


_E = Effect
_WEATHER = {_E.WARMTH, _E.COATING, _E.TENSION}
_WILD = _WEATHER | {_E.LAW, _E.UNEVEN}

HYPOTHESES = [
    Hypothesis("unchanged", 0, set()),
    Hypothesis("unchanged", 0, {_E.LAW}),
    Hypothesis("temperature", 9, {_E.WARMTH}),
    Hypothesis("temperature", 19, {_E.WARMTH, _E.LAW, _E.UNEVEN}),
    Hypothesis("tension", 14, {_E.TENSION}),
    Hypothesis("tension", 14, {_E.TENSION, _E.WARMTH, _E.LAW, _E.UNEVEN}),
    Hypothesis("coating", 10, {_E.WARMTH, _E.COATING}),
    Hypothesis("coating", 14, _WILD),
    Hypothesis("frost", 12, _WILD | {_E.FROST}),
    Hypothesis("sensor", 16, {_E.SENSOR, _E.WARMTH}),
    # A clamp that turns out stiffer, and not softer, is renamed "support".
    Hypothesis("root", 9, {_E.CLAMP}),
    Hypothesis("root", 22, {_E.CLAMP, _E.WARMTH, _E.TENSION, _E.LAW, _E.UNEVEN}),
    Hypothesis("unexplained", 30, {_E.ANYTHING, _E.LAW}),
    Hypothesis("crack", 18, set()),
    Hypothesis("crack", 21, _WEATHER),
    Hypothesis("crack", 21, {_E.ROUGH}),
    Hypothesis("crack", 21, _WILD | {_E.ROUGH, _E.FROST}),
    Hypothesis("crack", 27, {_E.CLAMP, _E.WARMTH}),
    Hypothesis("mass", 18, set()),
    Hypothesis("mass", 21, _WEATHER),
    Hypothesis("mass", 21, {_E.ROUGH}),
    Hypothesis("mass", 21, _WILD | {_E.ROUGH, _E.FROST}),
]
"""Those that seek nothing come first."""

NAMES = [hypothesis.name for hypothesis in HYPOTHESES]
FIRST = {"crack": NAMES.index("crack"), "mass": NAMES.index("mass")}
UNEVEN_ICE, FROST = NAMES.index("frost") - 1, NAMES.index("frost")
PLACED = slice(FIRST["crack"], len(HYPOTHESES))
ACTS = np.array([[effect in row.effects for effect in Effect] for row in HYPOTHESES], dtype=float)
"""(hypotheses, effects): one where it acts."""


class Circumstances(Struct, frozen=True):
    """What is known beside the reading. Alone, a reading has only its temperature."""

    may_be_frozen: bool
    outlasted: frozenset[Cause] = frozenset()
    """Causes that would have passed by now."""
    familiar: frozenset[Cause] = frozenset()
    """Causes that have come and gone on this beam before."""
