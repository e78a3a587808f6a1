"""The cost of every hypothesis, given the drops of one reading or a pool of them.

A cost is -2 ln(probability): the misfit, plus a price for every freedom that the hypothesis has,
so one that could explain anything loses to one that foretold just these drops.
"""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis import tolerances
from modeshift.diagnosis.causes import (
    ACTS,
    FIRST,
    FROST,
    HYPOTHESES,
    ICE,
    NAMES,
    PLACED,
    RAIN,
    REACH_SIGMAS,
    UNEVEN_ICE,
    WEATHER_K,
    Circumstances,
    Effect,
    Name,
)
from modeshift.diagnosis.effects import COLUMN, Effects, Units
from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.habits import SUN_K
from modeshift.diagnosis.patterns import Patterns, pair_sums
from modeshift.diagnosis.placing import Placed, Sought, place

_E = Effect
_PRICES = np.array([hypothesis.price for hypothesis in HYPOTHESES], dtype=float)
_BLIND_PRICES = _PRICES.copy()
"""Without a thermometer, a change of temperature is no news, and a loose clamp is hard to tell."""
_BLIND_PRICES[[NAMES.index("temperature"), NAMES.index("root")]] += -6.0, 12.0
_UNPLACED_PRICE = 20.0
_MODES_FOR_LOOSE, _LOOSE_PRICE = 6, 12.0
"""With fewer modes a crack beside a loose clamp fits almost anything, so it costs more."""

_MODEL_ERRORS = np.c_[
    [name in ("root", "crack") for name in NAMES],
    [name == "mass" for name in NAMES],
    ACTS[:, _E.ROUGH],
]
_FREEDOMS = ACTS[:, [_E.ANYTHING, _E.FROST]]
_HAS_LAW = ACTS[:, _E.LAW, None, None]
_COMMON_UNITS = np.array([COLUMN.warmth, COLUMN.coating, COLUMN.clamp])
_FROST_NEEDED = 4.0
_NEAR_FROST_C = 10.0
_CLAMP_SIZE, _CLAMP_SIGMAS = 0.005, 3.0


class Weighed(Struct):
    """Arrays run over the HYPOTHESES. An impossible one has an infinite cost."""

    names: list[Name]
    costs: list[float]
    misfits: Floats
    prices: Floats
    """The cost, less the misfit and the price of placing and sizing what it seeks."""
    covariances: Floats
    precisions: Floats
    crack_covariance: Floats
    """The part of the covariances that only a crack's model adds."""
    model_errors: Floats
    """(hypotheses, modes) the variances that are allowed for the model's error."""
    own_variances: Floats
    """(modes,) the noise and the model error, apart from every effect."""
    lowering: float
    span: float
    """From the smallest drop to the largest."""
    commons: Floats
    """The mean drop that it puts down to warmth, a coating or a clamp."""
    clamp_drops: Floats
    placed: Placed | None


class _Scene(NamedTuple):
    """The drops in a few numbers, and how far the weather may be called on to explain them."""

    mean: float
    floor: float
    span: float
    lowering: float
    even_lowering: float
    """As much of it as spares no mode by more than half."""
    is_blind: bool
    may_be_frozen: bool
    warmth_k: float
    coating: float
    frost_k: float


def weigh(
    evidence: Evidence,
    effects: Effects,
    patterns: Patterns,
    gaps: Floats,
    circumstances: Circumstances,
    can_place: bool,
) -> Weighed:
    """`gaps` is (MODES,): how far each side mode lies below its main one, as a drop."""
    shifts, scene = evidence.shifts, _scene(evidence, effects, circumstances)
    drops, width, has_both = shifts.drops, len(shifts.drops), shifts.has_both_planes
    variances = _effect_variances(evidence, effects, scene)
    covariances = (variances @ effects.units).reshape(-1, width, width)
    covariances += evidence.covariance + _HAS_LAW * evidence.law

    own = effects.least_left(drops, shifts.seen)
    most = max(own.tolist())
    largest = max(most, min(scene.floor, scene.lowering, 6 * most) / 2)
    # A mass at a free end spares no mode, so what weather cannot reach is its own too.
    reach = scene.coating + scene.warmth_k * effects.drop_per_k
    if effects.may_hold_tension:  # A loss of tension can reach any drop.
        reach = 1.0
    shape = tolerances.shape_variances(patterns, own, largest, evidence.strain)
    errors = np.empty((3, width))
    errors[:2], errors[2] = shape, (tolerances.ROUGH * largest) ** 2
    if scene.floor > largest and not effects.may_hold_tension:
        errors[1] = tolerances.shape_variances(patterns, own, scene.floor)
    model_errors = _MODEL_ERRORS @ errors
    diagonals = covariances.reshape(len(HYPOTHESES), -1)[:, :: width + 1]
    diagonals += model_errors + _FREEDOMS @ _free_variances(drops, scene)

    extra = tolerances.crack_covariance(patterns, own, largest, has_both)
    is_paired = patterns.is_round and has_both
    if is_paired:
        common = min(max(scene.floor, 0.0), 2 * largest)
        extra += _any_angle(own + common * shifts.seen, own, gaps)
    # In one plane a mass and a crack are doubles, and neither may win by a stricter tolerance.
    covariances[FIRST["crack"] : FIRST["mass"] if has_both else None] += extra

    precisions = np.linalg.inv(covariances)
    prices = (_BLIND_PRICES if scene.is_blind else _PRICES) + np.linalg.slogdet(covariances)[1]
    pulls = precisions @ drops
    misfits = pulls @ drops
    costs = prices + misfits
    # Noise that the modes share is no more a mode's own than the weather is.
    own_variances = shifts.seen / np.linalg.inv(shifts.noise).diagonal() + shape
    placed = None
    if can_place:
        sought = Sought(drops, own, drops - reach, own_variances, is_paired)
        placed = place(sought, patterns, precisions, prices, misfits)
        pulls[PLACED], misfits[PLACED] = placed.pulls, placed.points.misfits
        costs[PLACED] = placed.costs
    else:
        costs[PLACED] = np.inf
        # Uneven laws would explain any change in two modes, and no crack could be set against them.
        costs += _UNPLACED_PRICE * ACTS[:, _E.UNEVEN]

    priors = variances[:, _COMMON_UNITS]
    amounts = priors * (pulls @ effects.directions.T)
    clamp, clamp_priors = effects.directions[2], priors[:, 2]
    clamp_doubts = clamp_priors - clamp_priors**2 * (precisions @ clamp @ clamp)
    costs[~effects.is_possible] = np.inf
    names, possible = _possible(costs, amounts, clamp_doubts, evidence, scene)
    return Weighed(
        names=names,
        costs=possible,
        misfits=misfits,
        prices=prices,
        covariances=covariances,
        precisions=precisions,
        crack_covariance=extra,
        model_errors=model_errors,
        own_variances=own_variances,
        lowering=scene.lowering,
        span=scene.span,
        commons=amounts @ effects.means,
        clamp_drops=amounts[:, 2],
        placed=placed,
    )


def _scene(evidence: Evidence, effects: Effects, circumstances: Circumstances) -> _Scene:
    shifts, may_be_frozen = evidence.shifts, circumstances.may_be_frozen
    seen, is_blind = shifts.drops[shifts.seen].tolist(), shifts.temperature_c is None
    rest = effects.without_tension(shifts.drops, shifts.seen)
    lowering = sum(rest) / len(rest)
    outlasted = circumstances.outlasted if lowering > 0 else frozenset()
    return _Scene(
        mean=sum(seen) / len(seen),
        floor=min(seen),
        span=max(seen) - min(seen),
        lowering=lowering,
        even_lowering=min(lowering, 2 * min(rest)),
        is_blind=is_blind,
        may_be_frozen=may_be_frozen,
        warmth_k=WEATHER_K if is_blind else 0.0 if "temperature" in outlasted else SUN_K,
        coating=0.0 if "coating" in outlasted else ICE if may_be_frozen else RAIN,
        frost_k=0.0 if not may_be_frozen else 10.0 if is_blind else shifts.causes.item(1),
    )


def _effect_variances(evidence: Evidence, effects: Effects, scene: _Scene) -> Floats:
    """(hypotheses, units)"""
    shifts, mean = evidence.shifts, scene.mean
    is_near_frost = min(shifts.temperature_c or 0.0, effects.reference_c) < _NEAR_FROST_C

    def sizes(level: float, coated: float = 0.0) -> Units[float]:
        """The standard deviation of each, for a common drop of `level`, or `coated` in tension."""
        kelvin = min(abs(level) / effects.drop_per_k, scene.warmth_k)
        iced = min(max(level, coated, 0.0), scene.coating)
        return Units(
            warmth=scene.warmth_k / REACH_SIGMAS,
            warmth_law=kelvin,
            thaw=min(kelvin, 4.0 + 10.0 * scene.is_blind) * is_near_frost,
            coating=scene.coating / REACH_SIGMAS,
            coating_shape=iced,
            uneven_law=kelvin,
            uneven_coating=iced,
            frost=scene.frost_k,
            tension=max(abs(shifts.drops.item(0)), 0.01),
            clamp=max(abs(mean), _CLAMP_SIZE),
            clamp_shape=level,
            clamp_bend=level * (abs(level) + 2 * effects.clamp_doubt),
            sensor=1.0,
            anything=abs(mean),
            clamp_spread=0.7 * level,
        )

    # A crack or a mass leaves some mode almost alone, so the smallest drop bounds the common one.
    # Without them it may be larger, but weather spares no mode by more than half.
    sigmas = np.sqrt(evidence.covariance.diagonal())
    least = max(min((math.copysign(1, mean) * shifts.drops + sigmas)[shifts.seen].tolist()), 0.0)
    level = math.copysign(min(abs(mean), 2 * least), mean)
    squares = np.square([sizes(level, scene.even_lowering), sizes(scene.floor)])
    acts = effects.blind_acts if scene.is_blind else effects.acts
    return acts * squares.repeat((PLACED.start, len(HYPOTHESES) - PLACED.start), axis=0)


def _free_variances(drops: Floats, scene: _Scene) -> Floats:
    """(2, modes) how far each mode may move by itself: with no cause known, and in a frost."""
    variances = np.zeros((2, len(drops)))
    variances[0] = max(scene.span / 3, abs(scene.mean) / 10) ** 2
    if scene.may_be_frozen and (scene.mean < 0 or not scene.is_blind):
        variances[1] = np.minimum(drops - scene.mean * scene.is_blind, 0.0) ** 2
    return variances


def _any_angle(drops: Floats, own: Floats, gaps: Floats) -> Floats:
    """The covariance of how a crack at an unknown angle shares its drop between the planes.

    Pairs that lie close together couple, and then each shares in a way of its own.
    """
    halves = pair_sums(own)[:MODES] / 2
    rest = (pair_sums(drops)[:MODES] / 2 - halves).max() * np.sign(halves)
    swings = np.fmin(halves, halves**2 / (np.abs(gaps) + 1e-9)) + 0.05 * halves.max()
    together = np.array([halves, rest])
    return tolerances.between_planes(together.T @ together + np.diag(swings**2))


def _possible(
    costs: Floats, amounts: Floats, clamp_doubts: Floats, evidence: Evidence, scene: _Scene
) -> tuple[list[Name], list[float]]:
    """Names and costs, by the (hypotheses, 3) kelvin, coating and loosening that each needs."""
    has_fallen = scene.is_blind or not evidence.is_rise
    has_risen = scene.may_be_frozen and (
        scene.floor < 0 or (scene.frost_k != 0 and not scene.is_blind)
    )
    names, possible = list(NAMES), costs.tolist()
    for row, (kelvin, iced, loosened) in enumerate(amounts.tolist()):
        name, _, acting = HYPOTHESES[row]
        if name == "root":
            names[row] = "root" if loosened > 0 else "support"
            is_plain = scene.is_blind and _E.UNEVEN not in acting
            is_possible = is_plain or loosened**2 > _CLAMP_SIGMAS**2 * clamp_doubts.item(row)
        elif name in ("crack", "unexplained"):
            is_possible = has_fallen or name != "crack"
            if evidence.modes < _MODES_FOR_LOOSE and _E.CLAMP in acting:
                possible[row] += _LOOSE_PRICE
        else:
            is_possible = abs(kelvin) <= scene.warmth_k and iced <= scene.coating
            is_possible &= name != "coating" or min(iced, scene.lowering) > 0
            is_possible &= name != "frost" or has_risen
        if not is_possible:
            possible[row] = math.inf
    # Frost may bring ice with it, but is not named where the ice would do alone.
    if possible[UNEVEN_ICE] < possible[FROST] + _FROST_NEEDED:
        possible[FROST] = math.inf
    return names, possible
