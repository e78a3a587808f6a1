"""The cost of every hypothesis, given the drops of one reading or a pool of them.

A cost is -2 ln(probability): the misfit, plus a price for every freedom that the hypothesis has,
so one that could explain anything loses to one that foretold just these drops.
"""

import math

import numpy as np
from msgspec import Struct, field

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis import tolerances
from modeshift.diagnosis.causes import (
    ACTS,
    FIRST,
    HYPOTHESES,
    ICE,
    NAMES,
    RAIN,
    REACH_SIGMAS,
    WEATHER_K,
    Circumstances,
    Effect,
    Name,
)
from modeshift.diagnosis.effects import COLUMN, Effects, Units
from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.habits import SUN_K
from modeshift.diagnosis.patterns import CRACK, MASS, Patterns
from modeshift.diagnosis.scan import AROUND, Points, polished, profile_of
from modeshift.physics.grid import CELLS

_E = Effect
_PLACED = slice(FIRST["crack"], None)
_KINDS = np.array([CRACK if name == "crack" else MASS for name in NAMES[_PLACED]])
_HAS_SHAPE = np.array([[name in ("root", "crack", "mass")] for name in NAMES])
_PRICES = np.array([hypothesis.price for hypothesis in HYPOTHESES], dtype=float)

_UNPLACED_PRICE = 20.0
_BLIND_PRICES = np.zeros(len(HYPOTHESES))
"""Without a thermometer, a change of temperature is no news, and a loose clamp is hard to tell."""
_BLIND_PRICES[[NAMES.index("temperature"), NAMES.index("root")]] = -6.0, 12.0
_LOOSE = int(ACTS[_PLACED, _E.CLAMP].argmax())
LEAST_GAIN = 9.0
_NEAR_FROST_C = 10.0
COARSE = 2
_MOST_STEPS = 3
_CLAMP_SIZE = 0.005
_CLAMP_SIGMAS = 3.0
_REMOVAL_PRICE = 6.0  # Things settle on a beam more often than they fall off it.
_MODES_FOR_LOOSE, _LOOSE_PRICE = 6, 12.0
"""With fewer modes a crack beside a loose clamp fits almost anything, so it costs more."""


class Weighed(Struct):
    """Arrays run over the HYPOTHESES. An impossible one has an infinite cost."""

    names: list[Name]
    costs: Floats
    misfits: Floats
    prices: Floats
    """The cost, less the misfit and the price of placing and sizing what it seeks."""
    covariances: Floats
    precisions: Floats
    own_variances: Floats
    """(modes,) the noise and the model error, apart from every effect."""
    model_errors: Floats
    """(hypotheses, modes) the variances that are allowed for the model's error."""
    lowering: float
    span: float
    """From the smallest drop to the largest."""
    commons: Floats = field(default_factory=lambda: np.zeros(len(HYPOTHESES)))
    """The mean drop that it puts down to warmth, a coating or a clamp."""
    clamp_drops: Floats = field(default_factory=lambda: np.zeros(len(HYPOTHESES)))
    placed: Points | None = None
    """Of those that seek a crack or a mass."""
    owns: Floats | None = None
    """The drops that they leave to that crack or mass."""
    crack_covariance: Floats | float = 0.0
    tables: Floats | None = None
    """(2, modes, coarse nodes) for a crack and for a mass."""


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

    def sizes(level: float) -> Units[float]:
        """The standard deviation of each, for a common drop of `level`."""
        kelvin = min(abs(level) / effects.drop_per_k, warmth_k)
        iced = min(max(level, 0.0), coating)
        return Units(
            warmth=warmth_k / REACH_SIGMAS,
            warmth_law=kelvin,
            thaw=min(kelvin, 4.0 + 10.0 * is_blind) * is_near_frost,
            coating=coating / REACH_SIGMAS,
            coating_shape=iced,
            uneven_law=kelvin,
            uneven_coating=iced,
            frost=frost_k,
            tension=max(abs(drops[0]), 0.01),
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
    least = max((math.copysign(1, mean) * drops + sigmas)[shifts.seen].min(), 0.0)
    level = math.copysign(min(abs(mean), 2 * least), mean)
    variances = (effects.blind_acts if is_blind else effects.acts).copy()
    variances[: FIRST["crack"]] *= np.square(sizes(level))
    variances[_PLACED] *= np.square(sizes(floor))
    covariances = (variances @ effects.units).reshape(-1, width, width) + evidence.covariance
    covariances += ACTS[:, _E.LAW, None, None] * evidence.law

    own = effects.least_left(drops, shifts.seen)
    largest = max(own.max(), min(floor, lowering, 6 * own.max()) / 2)
    shape = tolerances.shape_variances(patterns, own, largest, evidence.strain)
    diagonals = np.empty((len(HYPOTHESES), width))
    diagonals[:] = ACTS[:, _E.ANYTHING, None] * max(span / 3, abs(mean) / 10) ** 2
    diagonals += ACTS[:, _E.ROUGH, None] * (tolerances.ROUGH * largest) ** 2
    if circumstances.may_be_frozen:
        rises = np.minimum(drops - (mean if is_blind else 0.0), 0.0) * (mean < 0 or not is_blind)
        diagonals += ACTS[:, _E.FROST, None] * rises**2
    diagonals += _HAS_SHAPE * shape
    covariances.reshape(len(HYPOTHESES), -1)[:, :: width + 1] += diagonals

    has_both = shifts.has_both_planes
    extra = tolerances.crack_covariance(patterns, own, largest, has_both)
    factors = np.ones(width)
    is_paired = patterns.is_round and has_both
    if is_paired:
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
    # Noise that the modes share is no more a mode's own than the weather is.
    own_variances = shifts.seen / np.linalg.inv(shifts.noise).diagonal() + shape
    weighed = Weighed(
        names=list(NAMES),
        costs=costs,
        misfits=misfits,
        prices=prices,
        covariances=covariances,
        precisions=precisions,
        own_variances=own_variances,
        model_errors=shape + ACTS[:, _E.ROUGH, None] * (tolerances.ROUGH * largest) ** 2,
        lowering=lowering,
        span=span,
        crack_covariance=extra,
    )
    if can_place:
        # A mass at a free end spares no mode, so what weather cannot reach is its own too.
        beyond = np.maximum(own, drops - coating - warmth_k * effects.drop_per_k / REACH_SIGMAS)
        guesses = pair_sums(own) if is_paired else own, beyond
        pulls[_PLACED] = _place(weighed, patterns, drops, guesses, factors, is_paired)
    else:
        costs[_PLACED] = np.inf
        # Uneven laws would explain any change in two modes, and no crack could be set against them.
        costs += _UNPLACED_PRICE * ACTS[:, _E.UNEVEN]

    amounts = variances[:, [COLUMN.warmth, COLUMN.coating, COLUMN.clamp]] * (
        pulls @ effects.directions.T
    )
    weighed.commons, weighed.clamp_drops = amounts @ effects.means, amounts[:, 2]
    costs[~effects.is_possible] = np.inf
    has_fallen = is_blind or not evidence.is_rise
    has_risen = circumstances.may_be_frozen and (floor < 0 or frost_k != 0)
    for row, (name, (kelvin, iced, loosened)) in enumerate(
        zip(NAMES, amounts.tolist(), strict=True)
    ):
        if name == "root":
            prior = variances[row, COLUMN.clamp]
            doubt = prior - prior**2 * (
                precisions[row] @ effects.directions[2] @ effects.directions[2]
            )
            weighed.names[row] = "root" if loosened > 0 else "support"
            is_plain = is_blind and not ACTS[row, _E.UNEVEN]
            is_possible = is_plain or loosened**2 > _CLAMP_SIGMAS**2 * doubt
        elif name in ("crack", "unexplained"):
            is_possible = has_fallen or name != "crack"
            costs[row] += _LOOSE_PRICE * (evidence.modes < _MODES_FOR_LOOSE) * ACTS[row, _E.CLAMP]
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
    guesses: tuple[Floats, Floats],
    factors: Floats,
    is_paired: bool,
) -> Floats:
    """Seek each hypothesis's crack or mass, and return its weighted residual.

    `guesses` are of the drops that a crack and a mass would cause by themselves.
    """
    precisions, cases = weighed.precisions[_PLACED], np.arange(len(_KINDS))
    tables = weighed.tables = np.array([
        patterns.table(CRACK, guesses[CRACK], COARSE) * factors[:, None],
        patterns.table(MASS, guesses[MASS], COARSE),
    ])  # fmt: skip
    most = patterns.largest[_KINDS]
    # Only a plain mass may be taken off, or it would be a crack's double beside any common drop.
    least = -most * (_KINDS == MASS) * (ACTS[_PLACED, _E.WARMTH] == 0)
    profile = profile_of(tables[_KINDS], precisions, drops, least[:, None], most[:, None])
    bottoms, offsets = profile.bottoms()
    best = bottoms.argmin(axis=1)

    def left_to(fitted: Floats) -> tuple[Floats, Floats]:
        """The drops less every effect, and the weighted residual."""
        pulls = ((drops - fitted)[:, None] @ precisions)[:, 0]
        return fitted + weighed.own_variances * pulls, pulls

    fitted = tables[_KINDS, :, best] * profile.sizes[cases, best, None]
    cracks, nodes = slice(FIRST["mass"] - FIRST["crack"]), (best + offsets[cases, best]) * COARSE
    for _ in range(_MOST_STEPS):
        owns, _pulls = left_to(fitted)
        if is_paired:
            owns[cracks] = pair_sums(owns[cracks])
        middles = nodes.round().astype(np.intp).clip(1, CELLS - 1)
        near = patterns.near(_KINDS, owns, middles[:, None] + AROUND)
        near[cracks] *= factors[:, None]
        points = polished(near, middles, nodes - middles, precisions, drops, least, most)
        nodes, fitted = points.nodes, points.patterns * points.sizes[:, None]
        # The scan only guessed the change's own drops, so its place may be more than a step off.
        leader = int((points.misfits + weighed.prices[_PLACED]).argmin())
        if abs(nodes[leader] - middles[leader]) < 1 or nodes[leader] in (0, CELLS):
            break
    weighed.placed = points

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
    weighed.owns, pulls = left_to(fitted)
    return pulls
