"""Every explanation of a change in frequencies, weighed against the others in one table.

A hypothesis lets some effects act, each in its own pattern on this member, and may also seek a
crack or a mass. Its cost is -2 ln(probability): the misfit, plus a price for every freedom that
it has, so a hypothesis that could explain anything loses to one that foretold just these drops.
"""

import math
from enum import IntEnum, auto
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from modeshift.arrays import MODES, Flags, Floats
from modeshift.diagnosis import tolerances
from modeshift.diagnosis.evidence import Evidence, Reference
from modeshift.diagnosis.habits import SUN_K
from modeshift.diagnosis.patterns import CRACK, MASS, Patterns
from modeshift.diagnosis.report import Cause
from modeshift.diagnosis.scan import AROUND, Points, polished, profile_of
from modeshift.physics.grid import CELLS

WEATHER_K = 65.0
"""Without a thermometer, the largest swing from the baseline that is put down to weather."""
RAIN, ICE = 0.0015, 0.08
"""The largest mean drop that a film of water can cause, and that ice can."""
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
_PLACED = slice(FIRST["crack"], None)
_KINDS = np.array([CRACK if name == "crack" else MASS for name in NAMES[_PLACED]])
_ACTS = np.array([[effect in row.effects for effect in Effect] for row in HYPOTHESES], dtype=float)
_HAS_SHAPE = np.array([[name in ("root", "crack", "mass")] for name in NAMES])
_PRICES = np.array([hypothesis.price for hypothesis in HYPOTHESES], dtype=float)

_UNPLACED_PRICE = 20.0
_BLIND_PRICES = np.zeros(len(HYPOTHESES))
"""Without a thermometer, a change of temperature is no news, and a loose clamp is hard to tell."""
_BLIND_PRICES[[NAMES.index("temperature"), NAMES.index("root")]] = -6.0, 12.0
_LOOSE = int(_ACTS[_PLACED, _E.CLAMP].argmax())
LEAST_GAIN = 9.0
_NEAR_FROST_C = 10.0
COARSE = 2
_CLAMP_SIZE = 0.005
_CLAMP_SIGMAS = 3.0
_REMOVAL_PRICE = 6.0  # Things settle on a beam more often than they fall off it.
_MODES_FOR_LOOSE, _LOOSE_PRICE = 6, 12.0
"""With fewer modes a crack beside a loose clamp fits almost anything, so it costs more."""


class Circumstances(Struct, frozen=True):
    """What is known beside the reading. Alone, a reading has only its temperature."""

    may_be_frozen: bool
    outlasted: frozenset[Cause] = frozenset()
    """Causes that would have passed by now."""
    familiar: frozenset[Cause] = frozenset()
    """Causes that have come and gone on this beam before."""


class Weighed(Struct):
    """Arrays run over the HYPOTHESES. An impossible one has an infinite cost."""

    names: list[Name]
    costs: Floats
    misfits: Floats
    prices: Floats
    """The cost, less the misfit and the price of placing and sizing what it seeks."""
    covariances: Floats
    precisions: Floats
    commons: Floats
    """The mean drop that it puts down to warmth, a coating or a clamp."""
    clamp_drops: Floats
    own_variances: Floats
    """(modes,) the noise and the model error, apart from every effect."""
    lowering: float
    span: float
    """From the smallest drop to the largest."""
    placed: Points | None = None
    """Of those that seek a crack or a mass."""
    owns: Floats | None = None
    """The drops that they leave to that crack or mass."""
    crack_covariance: Floats | float = 0.0
    tables: Floats | None = None
    """(2, modes, coarse nodes) for a crack and for a mass."""


class Effects:
    """The covariances of the effects on one beam, as its habits now stand."""

    def __init__(self, reference: Reference) -> None:
        self.habits = habits = reference.habits
        signatures, held = reference.signatures, reference.held
        width, ones = len(held), np.ones(len(held))
        warmth, frost = habits.slopes
        self.drop_per_k = float(np.abs(warmth[held]).mean())
        coating = signatures.coatings.mean(axis=0)
        coating = coating / coating[held].mean()
        clamp, clamp_shapes = np.zeros(width), [np.zeros(width)]
        if len(signatures.clamps):
            clamps = signatures.clamps / signatures.clamps.sum(axis=0)[held].mean()
            clamp = clamps.sum(axis=0)
            planes = np.where(np.arange(width) < MODES, 1.0, -1.0) * (width > MODES)
            clamp_shapes = [
                clamps[0] - clamps[-1],
                clamp * planes * (0.1 if reference.member.is_round else 0.5),
                0.015 * np.resize(np.linspace(-1, 1, MODES), width),
            ]
        gives = [sum(doubt.gives) for doubt in reference.mountings[0].doubts]
        self.clamp_doubt = math.hypot(*gives) * float(signatures.clamps.sum()) / width
        """The mean drop by which the clamps are uncertain, and with it their own pattern."""
        self.reference_c = reference.lessons.reference[0]
        self.directions = np.array([warmth, coating, clamp])
        self.means = np.array([warmth[held].mean(), 1.0, 1.0])

        def gram(*rows: Floats) -> Floats:
            return np.transpose(rows) @ np.array(rows)

        same_mode = np.tile(np.eye(MODES), (width // MODES,) * 2)
        coating_shapes = signatures.coatings[0] - signatures.coatings[1], (ones - coating) * 0.7
        parts = [
            (_E.WARMTH, gram(warmth)),
            (_E.WARMTH, habits.law[0, 0, :, 0]),
            (_E.WARMTH, gram(frost) + np.diag((0.1 * frost) ** 2)),
            (_E.COATING, gram(coating)),
            (_E.COATING, gram(*coating_shapes) + 0.01**2 * np.eye(width)),
            (_E.UNEVEN, habits.law[1, 0, :, 0]),
            (_E.UNEVEN, 0.12**2 * same_mode + 0.03**2 * np.eye(width)),
            (_E.FROST, gram(frost) + np.diag((0.2 * frost) ** 2)),
            (_E.TENSION, gram(signatures.tension[0])),
            (_E.CLAMP, gram(clamp)),
            (_E.CLAMP, gram(*clamp_shapes) + 0.015**2 * np.eye(width) * clamp.any()),
            (_E.CLAMP, gram(signatures.clamp_bend)),
            (_E.SENSOR, gram(signatures.sensor) + np.diag((0.2 * signatures.sensor) ** 2)),
            (_E.ANYTHING, gram(ones)),
            (_E.CLAMP, gram(ones - clamp) * clamp.any()),
        ]
        self.units = np.array([unit.ravel() for _, unit in parts])
        self.acts = _ACTS[:, [effect for effect, _ in parts]]
        # Unevenness of a coating is no effect of warmth or of a clamp.
        self.acts[:, 6] *= _ACTS[:, _E.COATING]
        self.blind_acts = self.acts.copy()
        self.blind_acts[_ACTS[:, _E.CLAMP] > 0, :2] = 1.0
        for acts in (self.acts, self.blind_acts):
            acts[:, -1] *= 1 - acts[:, 0]
        needs = {"tension": signatures.tension, "sensor": signatures.sensor, "root": clamp}
        self.is_possible = np.array([needs.get(name, ones).any() for name in NAMES])
        self._tension = signatures.tension[0]
        shapes = [ones, warmth, signatures.tension[0]]
        self._backgrounds = np.array([shape for shape in shapes if (shape[held] > 0).all()]).clip(
            1e-9
        )

    def lowering(self, drops: Floats, seen: Flags) -> float:
        """The mean drop, apart from what a change of tension accounts for."""
        weights, tension = seen.astype(float), self._tension * seen
        if tension.any() and weights.sum() > 2:
            weights -= 0.98 * tension * (tension.sum() / (tension @ tension))
        return float(weights @ drops / weights.sum())

    def least_left(self, drops: Floats, seen: Flags) -> Floats:
        """A first guess at a crack's own drops: the least that any one common cause can leave."""
        amounts = (drops / self._backgrounds)[:, seen].min(axis=1, keepdims=True)
        lefts = (drops - amounts * self._backgrounds) * seen
        return lefts[lefts.max(axis=1).argmin()]


def weigh(
    evidence: Evidence,
    effects: Effects,
    patterns: Patterns,
    gaps: Floats,
    circumstances: Circumstances,
    can_place: bool,
) -> Weighed:
    """`gaps` is (MODES,): how far each side mode lies below its main one, as a drop."""
    shifts = evidence.shifts
    drops, width = shifts.drops, len(shifts.drops)
    seen = drops[shifts.seen].tolist()
    mean, floor, span = sum(seen) / len(seen), min(seen), max(seen) - min(seen)
    is_blind = shifts.temperature_c is None
    lowering = effects.lowering(drops, shifts.seen)
    warmth_k, coating = _reaches(is_blind, lowering, circumstances)
    is_near_frost = min(shifts.temperature_c or 0.0, effects.reference_c) < _NEAR_FROST_C
    frost_k = 0.0 if not circumstances.may_be_frozen else 10.0 if is_blind else shifts.causes[1]
    clamp = max(abs(mean), _CLAMP_SIZE)

    def sizes(level: float) -> list[float]:
        """The standard deviation of each of `effects.units`, for a common drop of `level`."""
        kelvin = min(abs(level) / effects.drop_per_k, warmth_k)
        iced = min(max(level, 0.0), coating)
        frosted = min(kelvin, 4.0 + 10.0 * is_blind) * is_near_frost
        return [
            *(warmth_k / 2.5, kelvin, frosted, coating / 2.5, iced, kelvin, iced, frost_k),
            *(
                max(abs(drops[0]), 0.01),
                clamp,
                level,
                level * (abs(level) + 2 * effects.clamp_doubt),
                1.0,
                abs(mean),
                0.7 * level,
            ),
        ]

    # A crack or a mass leaves some mode almost alone, so the smallest drop bounds the common one.
    # Without them it may be larger, but weather spares no mode by more than half.
    sigmas = np.sqrt(evidence.covariance.diagonal())
    least = max((math.copysign(1, mean) * drops + sigmas)[shifts.seen].min(), 0.0)
    level = math.copysign(min(abs(mean), 2 * least), mean)
    variances = (effects.blind_acts if is_blind else effects.acts).copy()
    variances[: FIRST["crack"]] *= np.square(sizes(level))
    variances[_PLACED] *= np.square(sizes(floor))
    covariances = (variances @ effects.units).reshape(-1, width, width) + evidence.covariance
    covariances += _ACTS[:, _E.LAW, None, None] * evidence.law

    own = effects.least_left(drops, shifts.seen)
    largest = max(own.max(), min(floor, lowering, 6 * own.max()) / 2)
    shape = tolerances.shape_variances(patterns, own, largest, evidence.strain)
    diagonals = np.empty((len(HYPOTHESES), width))
    diagonals[:] = _ACTS[:, _E.ANYTHING, None] * max(span / 3, abs(mean) / 10) ** 2
    diagonals += _ACTS[:, _E.ROUGH, None] * (tolerances.ROUGH * largest) ** 2
    if circumstances.may_be_frozen:
        rises = np.minimum(drops - (mean if is_blind else 0.0), 0.0) * (mean < 0 or not is_blind)
        diagonals += _ACTS[:, _E.FROST, None] * rises**2
    diagonals += _HAS_SHAPE * shape
    covariances.reshape(len(HYPOTHESES), -1)[:, :: width + 1] += diagonals

    has_both = shifts.has_both_planes
    extra = tolerances.crack_covariance(patterns, own, largest, has_both)
    factors = np.ones(width)
    if patterns.is_round and has_both:
        factors[:] = 0.5
        extra = extra + _any_angle(own + min(max(floor, 0.0), 2 * largest) * shifts.seen, own, gaps)
    elif not patterns.is_round:
        factors[MODES:] = tolerances.SIDE_FACTOR
    # In one plane a mass and a crack are doubles, and neither may win by a stricter tolerance.
    covariances[FIRST["crack"] : FIRST["mass"] if has_both else None] += extra

    precisions = np.linalg.inv(covariances)
    prices = _PRICES + np.linalg.slogdet(covariances)[1]
    prices += _BLIND_PRICES * is_blind
    pulls = precisions @ drops
    misfits = pulls @ drops
    costs = prices + misfits
    own_variances = shifts.noise.diagonal() * shifts.seen + shape
    weighed = Weighed(
        list(NAMES),
        costs,
        misfits,
        prices,
        covariances,
        precisions,
        costs,
        costs,
        own_variances,
        lowering,
        span,
    )
    weighed.crack_covariance = extra
    if can_place:
        is_paired = patterns.is_round and has_both
        pulls[_PLACED] = _place(weighed, patterns, drops, own, factors, is_paired)
    else:
        costs[_PLACED] = np.inf
        # Uneven laws would explain any change in two modes, and no crack could be set against them.
        costs += _UNPLACED_PRICE * _ACTS[:, _E.UNEVEN]

    amounts = variances[:, [0, 3, 9]] * (pulls @ effects.directions.T)
    weighed.commons, weighed.clamp_drops = amounts @ effects.means, amounts[:, 2]
    costs[~effects.is_possible] = np.inf
    has_fallen = is_blind or not evidence.is_rise
    has_risen = circumstances.may_be_frozen and (floor < 0 or frost_k != 0)
    for row, (name, (kelvin, iced, loosened)) in enumerate(
        zip(NAMES, amounts.tolist(), strict=True)
    ):
        if name == "root":
            prior = variances[row, 9]
            doubt = prior - prior**2 * (
                precisions[row] @ effects.directions[2] @ effects.directions[2]
            )
            weighed.names[row] = "root" if loosened > 0 else "support"
            is_plain = is_blind and not _ACTS[row, _E.UNEVEN]
            is_possible = is_plain or loosened**2 > _CLAMP_SIGMAS**2 * doubt
        elif name in ("crack", "unexplained"):
            is_possible = has_fallen or name != "crack"
            costs[row] += _LOOSE_PRICE * (evidence.modes < _MODES_FOR_LOOSE) * _ACTS[row, _E.CLAMP]
        else:
            is_possible = abs(kelvin) <= warmth_k and iced <= coating
            is_possible &= {"coating": iced > 0, "frost": has_risen}.get(name, True)
        if not is_possible:
            costs[row] = np.inf
    return weighed


def placing_price(gain: Floats | float) -> Floats:
    """For finding a place and a size, each the more exactly the more misfit they remove."""
    return 2 * np.log1p(np.maximum(gain, 0.0))


def _reaches(is_blind: bool, mean: float, circumstances: Circumstances) -> tuple[float, float]:
    """The most kelvin, and the largest drop from a coating, that may be called on."""
    outlasted = circumstances.outlasted if mean > 0 else frozenset()
    warmth_k = WEATHER_K if is_blind else 0.0 if "temperature" in outlasted else SUN_K
    coating = 0.0 if "coating" in outlasted else ICE if circumstances.may_be_frozen else RAIN
    return warmth_k, coating


def pair_sums(drops: Floats) -> Floats:
    """Each of the (..., 2 * MODES) drops, plus that of the same mode in the other plane."""
    return drops + np.concatenate([drops[..., MODES:], drops[..., :MODES]], axis=-1)


def _any_angle(drops: Floats, own: Floats, gaps: Floats) -> Floats:
    """The covariance of how a crack at an unknown angle shares its drop between the planes.

    Pairs that lie close together couple, and then each shares in a way of its own.
    """
    halves = pair_sums(own)[:MODES] / 2
    turn = np.concatenate([halves, -halves])
    rest = (pair_sums(drops)[:MODES] / 2 - halves).max() * np.sign(turn)
    swings = np.fmin(halves, halves**2 / (np.abs(gaps) + 1e-9)) + 0.05 * halves.max()
    return np.outer(turn, turn) + np.outer(rest, rest) + tolerances.pair_covariance(swings)


def _place(
    weighed: Weighed,
    patterns: Patterns,
    drops: Floats,
    own: Floats,
    factors: Floats,
    is_paired: bool,
) -> Floats:
    """Seek each hypothesis's crack or mass, and return its weighted residual."""
    precisions, cases = weighed.precisions[_PLACED], np.arange(len(_KINDS))
    tables = weighed.tables = np.array([
        patterns.table(CRACK, pair_sums(own) if is_paired else own, COARSE) * factors[:, None],
        patterns.table(MASS, own, COARSE),
    ])  # fmt: skip
    most = patterns.largest[_KINDS]
    # Only a plain mass may be taken off, or it would be a crack's double beside any common drop.
    least = -most * (_KINDS == MASS) * (_ACTS[_PLACED, _E.WARMTH] == 0)
    profile = profile_of(tables[_KINDS], precisions, drops, least[:, None], most[:, None])
    bottoms, offsets = profile.bottoms()
    best = bottoms.argmin(axis=1)

    def left_to(fitted: Floats) -> tuple[Floats, Floats]:
        """The drops less every effect, and the weighted residual."""
        pulls = ((drops - fitted)[:, None] @ precisions)[:, 0]
        return fitted + weighed.own_variances * pulls, pulls

    owns, _ = left_to(tables[_KINDS, :, best] * profile.sizes[cases, best, None])
    cracks = slice(FIRST["mass"] - FIRST["crack"])
    if is_paired:
        owns[cracks] = pair_sums(owns[cracks])
    nodes = (best + offsets[cases, best]) * COARSE
    middles = nodes.round().astype(np.intp).clip(1, CELLS - 1)
    near = patterns.near(_KINDS, owns, middles[:, None] + AROUND)
    near[cracks] *= factors[:, None]
    points = weighed.placed = polished(
        near, middles, nodes - middles, precisions, drops, least, most
    )

    gains = weighed.misfits[_PLACED] - points.misfits
    weighed.misfits[_PLACED] = points.misfits
    weighed.costs[_PLACED] += placing_price(gains) - gains + _REMOVAL_PRICE * (points.sizes < 0)
    # One that finds nothing is only a dearer copy of a hypothesis that seeks nothing.
    is_empty = gains < LEAST_GAIN
    is_empty[cracks] &= not is_paired  # Until its angle is fitted, much of it is left in doubt.
    # Beside a loose clamp, a crack at that clamp is the same thing twice.
    at = points.nodes[_LOOSE] / CELLS
    is_empty[_LOOSE] = gains[_LOOSE] < LEAST_GAIN or any(
        abs(at - x) < 0.04 for x in patterns.member.clamps
    )
    weighed.costs[_PLACED][is_empty] = np.inf
    weighed.owns, pulls = left_to(points.patterns * points.sizes[:, None])
    return pulls
