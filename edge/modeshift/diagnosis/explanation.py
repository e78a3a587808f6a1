"""A verdict in plain words."""

from modeshift.diagnosis.evidence import Evidence
from modeshift.diagnosis.logic import TRUE_FROM
from modeshift.diagnosis.report import Crack
from modeshift.diagnosis.verdict import Cause, Verdict
from modeshift.physics.member import Member

_HIDES_A_CLAMP = 1e-3
_VAGUE = 0.1  # An interval wider than this much of the length is only a region.


def explain(verdict: Verdict, cracks: list[Crack], evidence: Evidence, beam: Member) -> str:
    modes = f"{evidence.modes} mode{'' if evidence.modes == 1 else 's'}"
    moved = f"All modes {'fell' if verdict.offset > 0 else 'rose'} by {abs(verdict.offset):.2%}"
    harmless = "weather" if evidence.weather else "temperature"
    match verdict.state, verdict.cause:
        case "healthy", _:
            doubt = ""
            if beam.is_clamped and evidence.drift_sigma > _HIDES_A_CLAMP:
                doubt = (
                    " The sample rate or temperature is too uncertain to rule out a loose clamp."
                )
            return f"No shift beyond the baseline's scatter in the {modes} seen.{doubt}"
        case "insufficient_data", _:
            return f"Only {modes} could be used, too few to call the beam healthy."
        case "uniform_shift", _:
            kelvin = verdict.offset / beam.properties.drop_per_k
            warmth = f"{abs(kelvin):.0f} K {'warmer' if kelvin > 0 else 'colder'}"
            doubt = ", or a loose clamp" if kelvin > 0 and beam.is_clamped else ""
            return (
                f"{moved}, as they would if the beam were {warmth}{doubt}. Only a temperature "
                "with both baseline and reading can settle it."
            )
        case "root", _:
            return f"{moved}, more than {harmless} explains: a loose clamp or a crack at the root."
        case "crack", _:
            return f"{_found(verdict, cracks, evidence, beam)} {_doubts(verdict, cracks, beam)}"
        case _, Cause.TOO_FEW_MODES:
            return (
                f"The frequencies have changed by more than scatter and {harmless} explain, but "
                f"{modes} cannot place a crack: that takes three. Inspect the whole beam."
            )
        case _, Cause.UNIFORM:
            return (
                f"{moved}, more than {harmless} explains, and no crack does that. Check the "
                "supports, any added or lost mass, and the sensor's clock."
            )
        case _, Cause.MODELS_DISAGREE:
            return (
                "The frequencies have changed, but the best crack fits only loosely and the "
                "learned models put it elsewhere. Inspect the whole beam."
            )
    return (
        "The frequencies have changed in a way that no crack explains. Check the sensor's "
        "mounting, the supports and anything touching the beam."
    )


def _found(verdict: Verdict, cracks: list[Crack], evidence: Evidence, beam: Member) -> str:
    def describe(crack: Crack) -> str:
        low, high = crack.position_interval_mm
        where = f"at {crack.position_mm:.0f} mm"
        if high - low > _VAGUE * beam.length_mm:
            where = f"somewhere from {low:.0f} to {high:.0f} mm"
        if crack.other_positions_mm:
            where += f" (or at {', '.join(f'{x:.0f}' for x in crack.other_positions_mm)} mm)"
        if crack.depth_mm is None:
            return f"{where}, of severity {crack.severity:.2g}"
        return f"{where}, about {crack.depth_mm:.2g} mm deep"

    found = "A crack " + ", and another ".join(map(describe, cracks))
    if verdict.root_drop:
        causes = "a loose clamp"
        if verdict.root_drop < evidence.weather:
            causes += " or warmer weather"
        found += f"; all modes also fell by {verdict.root_drop:.2%}: {causes}"
    return found + "."


def _doubts(verdict: Verdict, cracks: list[Crack], beam: Member) -> str:
    # A mass lowers a mode by its deflection squared, and a crack by its curvature squared. On a
    # cantilever one is the mirror image of the other; elsewhere they match away from the ends.
    position_mm = cracks[0].position_mm
    if beam.supports == "clamped-free":
        position_mm = beam.length_mm - position_mm
    grams = cracks[0].severity * beam.mass_g / 2
    doubts = f"An added mass of about {grams:.2g} g near {position_mm:.0f} mm would look alike"
    if verdict.models_agree is not None and verdict.models_agree < TRUE_FROM:
        doubts += ", and the learned models disagree with this position, so look further too"
    return doubts + "."
