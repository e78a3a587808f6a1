"""Evidence to a state: has anything changed, and does damage or a harmless cause explain it?"""

import math
from typing import cast, get_args

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis.causes import (
    FIRST,
    HYPOTHESES,
    Circumstances,
    Effect,
    Effects,
    Name,
    Weighed,
    weigh,
)
from modeshift.diagnosis.evidence import MODES_TO_PLACE, Evidence, Reference
from modeshift.diagnosis.fit import FITS_AS_WELL, Fit, FittedCrack, fit_crack
from modeshift.diagnosis.logic import within
from modeshift.diagnosis.pair import fit_pair
from modeshift.diagnosis.patterns import CRACK, MASS, Patterns, patterns_of
from modeshift.diagnosis.report import Cause, State
from modeshift.physics.grid import CELLS

DETECTION = 25.0
"""About the chi-square that a crack must gain to be reported: five standard errors."""

_BETTER, _AS_WELL, _OUTLASTED = 8.0, 16.0, 40.0
"""By how much less a harmless cause must cost than damage to be the verdict; how much more it may
cost and still be named; and how much less it must cost once it should have passed."""
_MODES_FOR_MORE = 6  # To find a second change, or to set a mode aside.
_PAIRED_DOUBT = 60.0  # By how much the scan may overrate the cost of a crack in a round member.
_WILD_PRICE = 12.0
_ROOT_ZONE, _ROOT_MISFIT = 0.05, 12.0
"""Nearer a clamp than this, a crack must fit this much better than a loose clamp does."""
_DIAGONAL_DEG = 2.5  # A crack this near 45 degrees lowers both planes as a loose base would.
_ROUGH_CRACKS = [
    row
    for row, (name, _, effects) in enumerate(HYPOTHESES)
    if name == "crack" and Effect.ROUGH in effects
]
_HARMLESS: tuple[Cause, ...] = get_args(Cause)


class Verdict(Struct, frozen=True):
    state: State
    cause: Cause | None = None
    other_causes: list[Cause] = []
    cracks: list[FittedCrack] = []
    masses: list[tuple[float, float]] = []
    """Position over length, and mass over the member's own: the cause, or one of the others."""
    own: Floats | float = 0.0
    """The drops of the cracks or the masses that it names."""
    fitted: Floats | float = 0.0
    """The drops that it predicts in all."""
    stray: Floats | float = 0.0
    """The drops that it leaves unexplained."""
    common: float = 0.0
    """The mean drop from warmth, a coating or a clamp."""
    lowering: float = 0.0
    """The mean drop from all causes but tension."""
    root_drop: float = 0.0
    """That drop, where it is significant and a clamp could cause it."""
    wild_mode: int | None = None
    """Index of a mode that was set aside."""
    is_rise: bool = False
    explains_shifts: float | None = None
    strength: float = 0.0
    """By how much less it costs than no change."""

    @property
    def is_unchanged(self) -> bool:
        return self.state in ("healthy", "uniform_shift")


class _Candidate(Struct):
    cost: float
    row: int
    misfit: float
    fit: Fit | None = None


class Judge:
    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._effects: Effects | None = None
        main, side = np.resize(reference.hertz, (2, MODES))
        # A pair whose gap is not known is taken to lie too far apart to couple.
        self._gaps = np.nan_to_num((1 - (side / main) ** 2) / 2, nan=1.0)

    def decide(self, evidence: Evidence, circumstances: Circumstances) -> Verdict:
        shifts, modes = evidence.shifts, evidence.modes
        numbers = shifts.mode_numbers
        if not modes:
            return Verdict("insufficient_data")
        is_enough = numbers >= self._reference.modes_needed
        misfit = float(shifts.drops @ np.linalg.solve(evidence.covariance, shifts.drops))
        if misfit < 17 + 1.5 * modes:  # Too little is left for any hypothesis to gain.
            verdict = Verdict("healthy", explains_shifts=_truth(misfit, modes))
        else:
            verdict, _ = self._weighed(evidence, circumstances, numbers >= MODES_TO_PLACE, True)
        is_alarming = verdict.state in ("root", "unexplained")
        if is_alarming and numbers < MODES_TO_PLACE:
            return replace(verdict, state="unexplained", root_drop=0.0)
        return verdict if is_enough else Verdict("insufficient_data", common=verdict.common)

    def _weighed(
        self, evidence: Evidence, circumstances: Circumstances, can_place: bool, may_try_more: bool
    ) -> tuple[Verdict, float]:
        """The verdict and its cost."""
        reference = self._reference
        if self._effects is None or self._effects.habits is not reference.habits:
            self._effects = Effects(reference)
        patterns = patterns_of(reference.member, reference.mountings)
        weighed = weigh(evidence, self._effects, patterns, self._gaps, circumstances, can_place)
        best: dict[Name, _Candidate] = {}
        for row, (name, cost) in enumerate(zip(weighed.names, weighed.costs.tolist(), strict=True)):
            if cost < (best[name].cost if name in best else math.inf):
                best[name] = _Candidate(cost, row, weighed.misfits.item(row))
        leader = min(best.values(), key=lambda candidate: candidate.cost)
        may_try_more &= can_place and evidence.modes >= _MODES_FOR_MORE
        may_try_more = may_try_more and _is_poor(leader, weighed, evidence)
        if (
            patterns.is_round
            and "crack" in best
            and best["crack"].cost < leader.cost + _PAIRED_DOUBT
        ):
            best["crack"] = self._turned_crack(best["crack"].row, weighed, evidence, patterns)
        wild, misfit_without = _wild_mode(weighed, evidence) if may_try_more else (None, 0.0)
        # A second change costs more than a wild mode, so it can win only by fitting better.
        if may_try_more and patterns.has_pairs and misfit_without > evidence.modes / 2:
            self._add_pairs(best, weighed, evidence, patterns)

        name = _choice(best, evidence, circumstances)
        cost = best[name].cost
        if wild is not None:
            verdict, rest = self._weighed(_without(evidence, wild), circumstances, True, False)
            stray = abs(evidence.shifts.drops - verdict.fitted)[wild] + 1e-9
            if rest + _WILD_PRICE + 2 * math.log(stray) >= cost:
                wild = None
            elif verdict.is_unchanged:
                name = "unexplained"
            else:
                return replace(verdict, wild_mode=wild), rest
        verdict = self._verdict(name, best, weighed, evidence, patterns)
        return replace(verdict, wild_mode=wild), cost

    def _turned_crack(
        self, row: int, weighed: Weighed, evidence: Evidence, patterns: Patterns
    ) -> _Candidate:
        """The scan could not tell whether the planes share the drop as a crack at an angle does."""
        fits = [(fit_crack(weighed, row, evidence, patterns, self._gaps), row)]
        if fits[0][0].misfit > DETECTION + evidence.modes:
            rough = min(_ROUGH_CRACKS, key=weighed.costs.item)
            fits.append((fit_crack(weighed, rough, evidence, patterns, self._gaps), rough))
        fit, row = min(fits, key=lambda each: each[0].cost)
        return _Candidate(fit.cost, row, fit.misfit, fit)

    def _add_pairs(
        self, best: dict[Name, _Candidate], weighed: Weighed, evidence: Evidence, patterns: Patterns
    ) -> None:
        kinds: dict[Name, int] = {"crack": CRACK, "mass": MASS}
        for name, kind in kinds.items():
            fit = fit_pair(weighed, kind, evidence, patterns)
            if fit and fit.cost < (best[name].cost if name in best else math.inf):
                best[name] = _Candidate(fit.cost, FIRST[name] + 1, fit.misfit, fit)
                if evidence.shifts.has_both_planes:  # Then two masses cannot fit as well.
                    return

    def _verdict(
        self,
        name: Name,
        best: dict[Name, _Candidate],
        weighed: Weighed,
        evidence: Evidence,
        patterns: Patterns,
    ) -> Verdict:
        shifts, chosen = evidence.shifts, best[name]
        if name == "root" and "crack" in best and _is_weld(best["crack"], chosen):
            name, chosen = "crack", replace(best["crack"], cost=chosen.cost)
        is_damage = name in ("crack", "root", "unexplained")
        others = [
            cause
            for cause in _HARMLESS
            if is_damage and cause in best and _fits_as_well(best[cause], chosen)
        ]
        others.sort(key=lambda cause: best[cause].cost)
        cracks: list[FittedCrack] = []
        own, misfit = np.zeros(len(shifts.drops)), float(weighed.misfits[chosen.row])
        if name == "crack":
            fit = chosen.fit or fit_crack(weighed, chosen.row, evidence, patterns, self._gaps)
            if "root" in best and _is_root(fit, weighed.misfits[best["root"].row], patterns):
                name, chosen = "root", best["root"]
                misfit = float(weighed.misfits[chosen.row])
            else:
                cracks, own, misfit = _with_rivals(fit, chosen.row, weighed), fit.drops, fit.misfit
        masses: list[tuple[float, float]] = []
        if name == "mass" or "mass" in others:
            masses, drops = _masses(best["mass"], weighed, patterns)
            own = drops if name == "mass" else own

        rest = shifts.drops - own
        weights = shifts.seen / weighed.own_variances.clip(1e-20)
        common = float(rest @ weights / weights.sum())
        effects = HYPOTHESES[chosen.row].effects
        fitted = own + common
        if effects and name != "unexplained":
            fitted = shifts.drops - weighed.own_variances * (weighed.precisions[chosen.row] @ rest)
        if name == "tension":
            common = float(weighed.commons[chosen.row])

        state: State = cast(State, name) if is_damage else "disturbed"
        if name == "unchanged":
            state = "healthy"
        elif name == "temperature" and shifts.temperature_c is None:
            state = "uniform_shift"
        is_loose = name == "root" or (
            cracks and effects - {Effect.ROUGH} and patterns.member.clamps
        )
        is_loose = is_loose and (name == "root" or common > 3 * weights.sum() ** -0.5)
        return Verdict(
            state=state,
            cause=cast(Cause, name) if state == "disturbed" else None,
            other_causes=others,
            cracks=cracks,
            masses=masses,
            own=own,
            fitted=fitted,
            stray=shifts.drops - fitted,
            common=common,
            lowering=weighed.lowering,
            root_drop=max(common, float(weighed.clamp_drops[chosen.row]), 0.0) if is_loose else 0.0,
            strength=best["unchanged"].cost - chosen.cost,
            is_rise=evidence.is_rise,
            explains_shifts=0.0 if state == "unexplained" else _truth(misfit, evidence.modes),
        )


def _choice(best: dict[Name, _Candidate], evidence: Evidence, circumstances: Circumstances) -> Name:
    """No change if nothing beats it; else damage, unless a harmless cause does better."""
    costs = {name: candidate.cost for name, candidate in best.items()}
    still: list[Name] = ["unchanged"]
    if evidence.shifts.temperature_c is None and "temperature" in costs:
        still.append("temperature")
    calm = min(still, key=costs.__getitem__)
    # Pooled evidence is looked at again with every reading, so it must clear a higher bar.
    bar = costs[calm] - math.log(evidence.shifts.readings)
    suspects: list[Name] = [name for name in ("crack", "root", "unexplained") if name in costs]
    damage = min(suspects, key=costs.__getitem__)
    closest = min((best[name].misfit for name in suspects if name != "unexplained"), default=0.0)

    def margin(cause: Cause) -> float:
        if costs[damage] >= bar + _BETTER / 2:
            return -math.inf
        if cause in circumstances.outlasted:
            return 0.0 if damage == "unexplained" else _OUTLASTED
        if cause in circumstances.familiar:
            return -_AS_WELL
        if damage == "unexplained":
            return 0.0
        # Damage that fits as closely has lost only on the price of its freedoms.
        return _BETTER if closest > best[cause].misfit + _BETTER else 2 * _AS_WELL

    winners: list[Name] = [
        cause
        for cause in _HARMLESS
        if cause in costs and costs[cause] < min(bar, costs[damage] - margin(cause))
    ]
    if winners:
        return min(
            winners, key=lambda name: costs[name] - _BETTER * (name in circumstances.familiar)
        )
    return damage if min(cost for name, cost in costs.items() if name not in still) < bar else calm


def _fits_as_well(harmless: _Candidate, damage: _Candidate) -> bool:
    """One that fits more closely has lost only on the price of its freedoms, so it gets leeway."""
    leeway = min(max(damage.misfit - harmless.misfit, 0.0), _AS_WELL)
    return harmless.cost < damage.cost + _AS_WELL + leeway


def _is_poor(leader: _Candidate, weighed: Weighed, evidence: Evidence) -> bool:
    """Whether the best simple hypothesis leaves room for a second change or a wild mode."""
    effects = HYPOTHESES[leader.row].effects
    is_very_uneven = Effect.UNEVEN in effects and weighed.span > 0.7 * abs(weighed.lowering)
    is_loose = bool(effects & {Effect.ROUGH, Effect.ANYTHING}) or is_very_uneven
    return is_loose or leader.misfit > DETECTION + evidence.modes


def _is_weld(crack: _Candidate, root: _Candidate) -> bool:
    """Whether to call a round member's loose base a crack, which says on which side to look."""
    has_angle = crack.fit is not None and crack.fit.cracks[0].angle_deg is not None
    is_as_good = crack.misfit < root.misfit + _ROOT_MISFIT and crack.cost < root.cost + 2 * _AS_WELL
    return has_angle and is_as_good


def _is_root(fit: Fit, root_misfit: float, patterns: Patterns) -> bool:
    """Whether a crack is only a loose clamp by another name."""
    crack = fit.cracks[0]
    is_near = any(abs(crack.position - clamp) < _ROOT_ZONE for clamp in patterns.member.clamps)
    has_direction = crack.angle_deg is not None and abs(crack.angle_deg - 45) > _DIAGONAL_DEG
    height = patterns.member.section_at(crack.position).height / patterns.member.length_mm
    is_no_better = root_misfit < fit.misfit + _ROOT_MISFIT or any(
        abs(crack.position - clamp) < 1.5 * height for clamp in patterns.member.clamps
    )
    return len(fit.cracks) == 1 and is_near and is_no_better and not has_direction


def _with_rivals(fit: Fit, row: int, weighed: Weighed) -> list[FittedCrack]:
    """Add the places at which the other hypotheses of a crack, if nearly as likely, put it."""
    if len(fit.cracks) > 1 or weighed.placed is None:
        return fit.cracks
    crack, rows = fit.cracks[0], slice(FIRST["crack"], FIRST["mass"])
    (low, high), others = crack.interval, list(crack.others)
    for cost, node in zip(
        weighed.costs[rows].tolist(), weighed.placed.nodes.tolist(), strict=False
    ):
        place = node / CELLS
        if cost < weighed.costs[row] + FITS_AS_WELL / 2 and not low <= place <= high:
            if low - 0.02 < place < high + 0.02:
                low, high = min(low, place), max(high, place)
            elif all(abs(place - other) > 0.02 for other in others):
                others.append(place)
    return [replace(crack, interval=(low, high), others=others)]


def _masses(
    candidate: _Candidate, weighed: Weighed, patterns: Patterns
) -> tuple[list[tuple[float, float]], Floats]:
    """Each mass as in a `Verdict`, and their drops."""
    unit = patterns.cells.unit_g / patterns.mass_g
    if fit := candidate.fit:
        return [(mass.position, mass.compliance * unit) for mass in fit.cracks], fit.drops
    points, case = weighed.placed, candidate.row - FIRST["crack"]
    assert points is not None
    size = points.sizes.item(case)
    return [(points.nodes.item(case) / CELLS, size * unit)], size * points.patterns[case]


def _wild_mode(weighed: Weighed, evidence: Evidence) -> tuple[int | None, float]:
    """The mode without which a crack, a mass or the weather fits best, if any, and that misfit."""
    assert weighed.tables is not None
    drops, rows = evidence.shifts.drops, [FIRST["crack"] + 1, FIRST["mass"] + 1]
    precisions = weighed.precisions[rows]
    weighted, pulls = precisions @ weighed.tables, (precisions @ drops)[..., None]
    own = precisions.diagonal(axis1=1, axis2=2)[..., None]
    # Leaving a mode out is the same as letting it take any value.
    stiffnesses = (weighted * weighed.tables).sum(axis=1, keepdims=True) - weighted**2 / own
    fits = np.maximum((drops @ weighted)[:, None] - weighted * pulls / own, 0.0)
    gains = (fits**2 / (stiffnesses + 1e-6)).max(axis=2, keepdims=True) + pulls**2 / own
    misfits = ((drops @ pulls)[:, None] - gains).min(axis=0)[:, 0]
    mode = int(misfits.argmin())
    return mode if misfits[mode] < DETECTION + evidence.modes else None, misfits.item(mode)


def _without(evidence: Evidence, mode: int) -> Evidence:
    shifts = evidence.shifts
    is_wild = np.arange(len(shifts.drops)) == mode
    shifts = replace(shifts, drops=shifts.drops * ~is_wild, seen=shifts.seen & ~is_wild)
    covariance = evidence.covariance + np.diag(is_wild)
    return replace(evidence, shifts=shifts, covariance=covariance, modes=evidence.modes - 1)


def _truth(misfit: float, modes: int) -> float:
    return within(misfit, math.sqrt(DETECTION + 2 * (modes - 1)))
