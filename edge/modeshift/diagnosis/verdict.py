"""Evidence to a state: has anything changed, and does damage or a harmless cause explain it?"""

import math
from typing import cast

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis.bounds import FITS_AS_WELL, Fit, FittedCrack, bounded
from modeshift.diagnosis.causes import FIRST, HYPOTHESES, THIN_ICE, Circumstances, Effect, Name
from modeshift.diagnosis.choice import (
    DETECTION,
    HARMLESS,
    Candidate,
    choose,
    fits_as_well,
    is_at_clamp,
    is_poor,
    is_root,
    is_weld,
    may_be_ice,
    may_be_turned,
)
from modeshift.diagnosis.effects import Effects
from modeshift.diagnosis.evidence import MODES_TO_PLACE, Evidence, Reference
from modeshift.diagnosis.fit import locate_crack
from modeshift.diagnosis.logic import within
from modeshift.diagnosis.pair import fit_pair
from modeshift.diagnosis.patterns import CRACK, MASS, Patterns, patterns_of
from modeshift.diagnosis.report import ALARMING, Cause, Crack, State
from modeshift.diagnosis.weighing import Weighed, weigh
from modeshift.physics.grid import CELLS

_MODES_FOR_MORE = 6  # To find a second change, or to set a mode aside.
_WILD_PRICE = 12.0
_LEAST_COMMON_GAIN = 15.0
_CONTRADICTION = 9.0
_PLAIN_STRENGTH = 100.0  # So large a change is no clearer against the recent readings.
_ANY_ANGLE_PRICE = 20.0  # For a crack that the planes share otherwise than any one angle foretells.


class Hidden(Struct, frozen=True):
    """Known cracks as they were last measured, and what keeps them from being measured now."""

    cracks: list[Crack]
    cause: Cause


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
    is_sudden: bool = False
    """Whether it rests on the recent readings, and not on the baseline."""
    hidden: Hidden | None = None
    is_quiet: bool = False
    """Whether there is not even a hint of a change."""

    @property
    def is_unchanged(self) -> bool:
        return self.state in ("healthy", "uniform_shift")


class Judge:
    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._effects: Effects | None = None
        main, side = np.resize(reference.hertz, (2, MODES))
        # A pair whose gap is not known is taken to lie too far apart to couple.
        self._gaps = np.nan_to_num((1 - (side / main) ** 2) / 2, nan=1.0)

    def decide(self, evidence: Evidence, circumstances: Circumstances) -> Verdict:
        """By the baseline or, if that shows no damage, by what is new since the recent readings."""
        verdict = self._decide(evidence, circumstances)
        if not evidence.recent or verdict.state in ALARMING or verdict.strength > _PLAIN_STRENGTH:
            return verdict
        sudden, drops = self._decide(evidence.recent, circumstances), evidence.shifts.drops
        # Ice lies unevenly, so what it leaves when it comes or goes is no fine pattern to go by.
        if sudden.lowering < -THIN_ICE:
            return replace(verdict, is_quiet=True)
        is_iced = circumstances.may_be_frozen and sudden.lowering > THIN_ICE
        clamps = self._reference.member.clamps  # A crack there lowers all modes, as weather does.
        is_crack = any(not is_at_clamp(crack.position, clamps) for crack in sudden.cracks)
        if (is_crack or sudden.cause == "mass") and not is_iced:
            # If the baseline speaks against it, the modes have only come back, as in a thaw.
            own = sudden.own * evidence.shifts.seen
            covariance = evidence.covariance + evidence.law + verdict.common**2
            if (own - 2 * drops) @ np.linalg.solve(covariance, own) < _CONTRADICTION:
                return replace(sudden, fitted=drops - sudden.stray, is_sudden=True)
        # A baseline from a frost says little of the drop that all modes share.
        is_vague = evidence.ice is not None and verdict.is_unchanged
        if is_vague and not sudden.is_unchanged and sudden.lowering > 0:
            return replace(sudden, fitted=drops - sudden.stray, is_sudden=sudden.state in ALARMING)
        return replace(verdict, is_quiet=sudden.is_quiet)

    def _decide(self, evidence: Evidence, circumstances: Circumstances) -> Verdict:
        shifts, modes = evidence.shifts, evidence.modes
        numbers = shifts.mode_numbers
        if not modes:
            return Verdict("insufficient_data")
        is_enough = numbers >= self._reference.modes_needed
        both = np.array([shifts.drops, shifts.seen])
        (misfit, pull), (_, weight) = (both @ np.linalg.solve(evidence.covariance, both.T)).tolist()
        # Too little is left for any hypothesis to gain. A common drop is the cheapest of them.
        if misfit < 17 + 1.5 * modes and max(pull, 0.0) ** 2 < _LEAST_COMMON_GAIN * weight:
            is_quiet = misfit < modes + 2 * math.sqrt(2 * modes)
            verdict = Verdict("healthy", explains_shifts=_truth(misfit, modes), is_quiet=is_quiet)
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
        best: dict[Name, Candidate] = {}
        for row, (name, cost) in enumerate(zip(weighed.names, weighed.costs, strict=True)):
            if cost < (best[name].cost if name in best else math.inf):
                best[name] = Candidate(cost, row, weighed.misfits.item(row))
        leader = min(best.values(), key=lambda candidate: candidate.cost)
        may_try_more &= can_place and evidence.modes >= _MODES_FOR_MORE
        may_try_more = may_try_more and is_poor(leader, weighed, evidence)
        is_paired = patterns.is_round and evidence.shifts.has_both_planes
        if is_paired and may_be_turned(best, leader, weighed, evidence):
            best["crack"] = self._turned_crack(weighed, evidence, patterns)
        wild, misfit_without = _wild_mode(weighed, evidence) if may_try_more else (None, 0.0)
        # A second change costs more than a wild mode, so it can win only by fitting better.
        if may_try_more and patterns.has_pairs and misfit_without > evidence.modes / 2:
            self._add_pairs(best, weighed, evidence, patterns)

        name = choose(best, evidence, circumstances)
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
        others = verdict.other_causes
        if verdict.state == "root" and may_be_ice(best["root"], weighed, circumstances):
            others = others if "coating" in others else [*others, "coating"]
        return replace(verdict, other_causes=others, wild_mode=wild), cost

    def _turned_crack(self, weighed: Weighed, evidence: Evidence, patterns: Patterns) -> Candidate:
        """The scan could not tell whether the planes share the drop as a crack at an angle does."""
        rows = sorted(range(FIRST["crack"], FIRST["mass"]), key=weighed.costs.__getitem__)
        if evidence.shifts.temperature_c is None:
            # Cold can cancel what a weld crack takes from both planes, and so move it up the pole.
            rows = [row for row in rows if Effect.WARMTH in HYPOTHESES[row].effects]
        found = locate_crack(weighed, rows[0], evidence, patterns, self._gaps)
        rough = next(row for row in rows if Effect.ROUGH in HYPOTHESES[row].effects)
        if rough != rows[0] and found.misfit > DETECTION + evidence.modes:
            other = locate_crack(weighed, rough, evidence, patterns, self._gaps)
            found = other if other.cost < found.cost else found
        cost = min(found.cost, weighed.costs[rows[0]] + _ANY_ANGLE_PRICE)
        return Candidate(cost, found.row, found.misfit, located=found)

    def _add_pairs(
        self, best: dict[Name, Candidate], weighed: Weighed, evidence: Evidence, patterns: Patterns
    ) -> None:
        kinds: dict[Name, int] = {"crack": CRACK, "mass": MASS}
        for name, kind in kinds.items():
            fit = fit_pair(weighed, kind, evidence, patterns)
            if fit and fit.cost < (best[name].cost if name in best else math.inf):
                best[name] = Candidate(fit.cost, FIRST[name] + 1, fit.misfit, fit)
                if evidence.shifts.has_both_planes:  # Then two masses cannot fit as well.
                    return

    def _verdict(
        self,
        name: Name,
        best: dict[Name, Candidate],
        weighed: Weighed,
        evidence: Evidence,
        patterns: Patterns,
    ) -> Verdict:
        shifts, chosen = evidence.shifts, best[name]
        if name == "root" and "crack" in best and is_weld(best["crack"], chosen, patterns):
            name, chosen = "crack", replace(best["crack"], cost=chosen.cost)
        is_damage = name in ("crack", "root", "unexplained")
        others = [
            cause
            for cause in HARMLESS
            if is_damage and cause in best and fits_as_well(best[cause], chosen)
        ]
        others.sort(key=lambda cause: best[cause].cost)
        cracks: list[FittedCrack] = []
        own, misfit = np.zeros(len(shifts.drops)), float(weighed.misfits[chosen.row])
        if name == "crack":
            fit = chosen.fit or bounded(
                chosen.located or locate_crack(weighed, chosen.row, evidence, patterns, self._gaps),
                weighed,
                evidence,
                patterns,
            )
            if "root" in best and is_root(fit, weighed.misfits[best["root"].row], patterns):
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
        is_loose = name == "root" or (cracks and effects - {Effect.ROUGH} and patterns.clamps)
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


def _with_rivals(fit: Fit, row: int, weighed: Weighed) -> list[FittedCrack]:
    """Add the places at which the other hypotheses of a crack, if nearly as likely, put it."""
    if len(fit.cracks) > 1 or weighed.placed is None:
        return fit.cracks
    crack, rows = fit.cracks[0], slice(FIRST["crack"], FIRST["mass"])
    (low, high), others = crack.interval, list(crack.others)
    for cost, node in zip(weighed.costs[rows], weighed.placed.points.nodes.tolist(), strict=False):
        place = node / CELLS
        if cost < weighed.costs[row] + FITS_AS_WELL / 2 and not low <= place <= high:
            if low - 0.02 < place < high + 0.02:
                low, high = min(low, place), max(high, place)
            elif all(abs(place - other) > 0.02 for other in others):
                others.append(place)
    return [replace(crack, interval=(low, high), others=others)]


def _masses(
    candidate: Candidate, weighed: Weighed, patterns: Patterns
) -> tuple[list[tuple[float, float]], Floats]:
    """Each mass as in a `Verdict`, and their drops."""
    unit = patterns.cells.unit_g / patterns.mass_g
    if fit := candidate.fit:
        return [(mass.position, mass.compliance * unit) for mass in fit.cracks], fit.drops
    assert weighed.placed is not None
    points, case = weighed.placed.points, candidate.row - FIRST["crack"]
    size = points.sizes.item(case)
    return [(points.nodes.item(case) / CELLS, size * unit)], size * points.patterns[case]


def _wild_mode(weighed: Weighed, evidence: Evidence) -> tuple[int | None, float]:
    """The mode without which a crack, a mass or the weather fits best, if any, and that misfit."""
    assert weighed.placed is not None
    tables = weighed.placed.tables
    drops, rows = evidence.shifts.drops, [FIRST["crack"] + 1, FIRST["mass"] + 1]
    precisions = weighed.precisions[rows]
    weighted, pulls = precisions @ tables, (precisions @ drops)[..., None]
    own = precisions.diagonal(axis1=1, axis2=2)[..., None]
    # Leaving a mode out is the same as letting it take any value.
    stiffnesses = (weighted * tables).sum(axis=1, keepdims=True) - weighted**2 / own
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
