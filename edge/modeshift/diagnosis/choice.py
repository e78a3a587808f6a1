"""Which of the weighed hypotheses is believed. A harmless one must win by a margin."""

import math
from collections.abc import Sequence
from typing import get_args

from msgspec import Struct

from modeshift.diagnosis.bounds import Fit
from modeshift.diagnosis.causes import HYPOTHESES, UNEVEN_ICE, Circumstances, Effect, Name
from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.fit import Located
from modeshift.diagnosis.patterns import Patterns
from modeshift.diagnosis.report import Cause
from modeshift.diagnosis.weighing import Weighed

DETECTION = 25.0
"""About the chi-square that a crack must gain to be reported: five standard errors."""

_BETTER, _AS_WELL, _OUTLASTED = 8.0, 16.0, 40.0
"""By how much less a harmless cause must cost than damage to be the verdict; how much more it may
cost and still be named; and how much less it must cost once it should have passed."""
_ROOT_ZONE, _ROOT_MISFIT = 0.05, 12.0
"""Nearer a clamp than this, a crack must fit this much better than a loose clamp does."""
_DIAGONAL_DEG = 2.5  # A crack this near 45 degrees lowers both planes as a loose base would.
_PAIRED_DOUBT = 60.0  # By how much the scan may overrate the cost of a crack in a round member.
HARMLESS: tuple[Cause, ...] = get_args(Cause)


class Candidate(Struct):
    cost: float
    row: int
    misfit: float
    fit: Fit | None = None
    """Two cracks, or two masses."""
    located: Located | None = None


def choose(best: dict[Name, Candidate], evidence: Evidence, circumstances: Circumstances) -> Name:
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
        for cause in HARMLESS
        if cause in costs and costs[cause] < min(bar, costs[damage] - margin(cause))
    ]
    if winners:
        return min(
            winners, key=lambda name: costs[name] - _BETTER * (name in circumstances.familiar)
        )
    return damage if min(cost for name, cost in costs.items() if name not in still) < bar else calm


def fits_as_well(harmless: Candidate, damage: Candidate) -> bool:
    """One that fits more closely has lost only on the price of its freedoms, so it gets leeway."""
    leeway = min(max(damage.misfit - harmless.misfit, 0.0), _AS_WELL)
    # A mass on a free end is a loose clamp's double, but pays for its place as the clamp does not.
    names = HYPOTHESES[harmless.row].name, HYPOTHESES[damage.row].name
    if names == ("mass", "root") and harmless.misfit < damage.misfit + _AS_WELL:
        leeway = _AS_WELL
    return harmless.cost < damage.cost + _AS_WELL + leeway


def is_poor(leader: Candidate, weighed: Weighed, evidence: Evidence) -> bool:
    """Whether the best simple hypothesis leaves room for a second change or a wild mode."""
    effects = HYPOTHESES[leader.row].effects
    is_very_uneven = Effect.UNEVEN in effects and weighed.span > 0.7 * abs(weighed.lowering)
    is_loose = bool(effects & {Effect.ROUGH, Effect.ANYTHING}) or is_very_uneven
    return is_loose or leader.misfit > DETECTION + evidence.modes


def may_be_turned(
    best: dict[Name, Candidate], leader: Candidate, weighed: Weighed, evidence: Evidence
) -> bool:
    """Whether a crack in a round member might win once its angle is fitted.

    Weather that lowers both planes alike, and fits, leaves no sign of an angle.
    """
    is_weather = weighed.names[leader.row] in ("temperature", "coating", "frost", "tension")
    if (
        is_weather
        and leader.misfit < 1.5 * evidence.modes
        and not is_poor(leader, weighed, evidence)
    ):
        return False
    return "crack" in best and best["crack"].cost < leader.cost + _PAIRED_DOUBT


def may_be_ice(root: Candidate, weighed: Weighed, circumstances: Circumstances) -> bool:
    """Whether uneven ice fits as closely as a loose clamp. In a frost its price is no objection."""
    is_possible = "frost" in circumstances.familiar and weighed.costs[UNEVEN_ICE] < math.inf
    return is_possible and weighed.misfits.item(UNEVEN_ICE) < root.misfit + _BETTER


def is_weld(crack: Candidate, root: Candidate, patterns: Patterns) -> bool:
    """Whether to call a round member's loose base a crack, which says on which side to look."""
    is_there = crack.located is not None and is_at_clamp(crack.located.position, patterns.clamps)
    is_as_good = crack.misfit < root.misfit + _ROOT_MISFIT and crack.cost < root.cost + 2 * _AS_WELL
    return is_there and is_as_good


def is_root(fit: Fit, root_misfit: float, patterns: Patterns) -> bool:
    """Whether a crack is only a loose clamp by another name."""
    crack = fit.cracks[0]
    is_near = is_at_clamp(crack.position, patterns.clamps)
    has_direction = crack.angle_deg is not None and abs(crack.angle_deg - 45) > _DIAGONAL_DEG
    height = patterns.member.section_at(crack.position).height / patterns.member.length_mm
    is_no_better = root_misfit < fit.misfit + _ROOT_MISFIT or any(
        abs(crack.position - clamp) < 1.5 * height for clamp in patterns.clamps
    )
    return len(fit.cracks) == 1 and is_near and is_no_better and not has_direction


def is_at_clamp(position: float, clamps: Sequence[float]) -> bool:
    return any(abs(position - clamp) < _ROOT_ZONE for clamp in clamps)
