"""A verdict in plain words."""

from modeshift.arrays import MODES
from modeshift.diagnosis.causes import WEATHER_K
from modeshift.diagnosis.evidence import MODES_TO_PLACE, Evidence
from modeshift.diagnosis.logic import TRUE_FROM
from modeshift.diagnosis.report import AddedMass, Cause, Crack, Size
from modeshift.diagnosis.verdict import Verdict
from modeshift.physics.member import Member

_CAUSE_WORDS: dict[Cause, str] = {
    "coating": "ice, snow or rain on the beam",
    "frost": "frost, which stiffens joints and ground",
    "tension": "a change of tension",
    "temperature": "a beam that is warmer or colder than its thermometer",
    "sensor": "a sensor that has been moved",
    "support": "a support that has been tightened",
}

_HIDES_A_CLAMP = 1e-3
_VAGUE = 0.1  # An interval wider than this much of the length is only a region.


def explain(
    verdict: Verdict,
    cracks: list[Crack],
    masses: list[AddedMass],
    evidence: Evidence,
    member: Member,
    agreement: float | None,
) -> str:
    sentences = [_finding(verdict, cracks, masses, evidence, member)]
    if verdict.hidden:
        cause = _cause(verdict.hidden.cause, masses)
        sentences.append(f"That is as last measured. For now it seems to be hidden by {cause}.")
    if verdict.is_sudden:
        sentences.append("It came suddenly, and is too slight to show against the baseline alone.")
    if verdict.wild_mode is not None:
        plane, number = divmod(verdict.wild_mode, MODES)
        mode = f"{'Side mode' if plane else 'Mode'} {number + 1}"
        sentences.append(f"{mode} disagrees with all the others, and was set aside.")
    if verdict.other_causes:
        alike = [_cause(cause, masses) for cause in verdict.other_causes]
        sentences.append(f"This would look alike: {', or '.join(alike)}.")
    if agreement is not None and agreement < TRUE_FROM:
        sentences.append("The learned models disagree with this position, so look further too.")
    return " ".join(sentences)


def _finding(
    verdict: Verdict,
    cracks: list[Crack],
    masses: list[AddedMass],
    evidence: Evidence,
    member: Member,
) -> str:
    modes = f"{evidence.modes} mode{'' if evidence.modes == 1 else 's'}"
    is_blind = evidence.shifts.temperature_c is None
    harmless = "weather" if is_blind else "temperature"
    if verdict.state == "healthy":
        is_doubtful = evidence.shifts.rate_sigma > _HIDES_A_CLAMP and member.clamps
        doubt = (
            " The sample rate is too uncertain to rule out a loose clamp." if is_doubtful else ""
        )
        return f"No shift beyond the baseline's scatter in the {modes} seen.{doubt}"
    moved = f"All modes {'fell' if verdict.common > 0 else 'rose'} by {abs(verdict.common):.2%}"
    match verdict.state:
        case "insufficient_data" if evidence.modes >= 2 * MODES_TO_PLACE - 1:
            return "This reading says nothing of the beam."
        case "insufficient_data":
            return f"Only {modes} could be used, too few to call the beam healthy."
        case "uniform_shift":
            kelvin = verdict.common / member.properties.drop_per_k
            warmth = f"{abs(kelvin):.0f} K {'warmer' if kelvin > 0 else 'colder'}"
            doubt = ", or a loose clamp" if kelvin > 0 and member.clamps else ""
            return (
                f"{moved}, as they would if the beam were {warmth}{doubt}. Only a temperature "
                "with both baseline and reading can settle it."
            )
        case "disturbed" if verdict.cause:
            lasting = verdict.cause in ("mass", "tension", "sensor", "support")
            advice = " If it is there to stay, calibrate again." if lasting else ""
            return f"The shifts are best explained by {_cause(verdict.cause, masses)}.{advice}"
        case "root":
            return (
                f"All modes fell by {verdict.root_drop:.2%}, more than {harmless} explains: a "
                "loose clamp or a crack at the root."
            )
        case "crack":
            found = "A crack " + ", and another ".join(
                crack_in_words(crack, member) for crack in cracks
            )
            if verdict.root_drop:
                is_weather = (
                    is_blind and verdict.root_drop < WEATHER_K * member.properties.drop_per_k
                )
                found += f"; all modes also fell by {verdict.root_drop:.2%}: a loose clamp"
                found += " or warmer weather" if is_weather else " or the weather"
            return found + "."
    if evidence.shifts.mode_numbers < MODES_TO_PLACE:
        return (
            f"The frequencies have changed by more than scatter and {harmless} explain, but "
            f"{modes} cannot place a crack: that takes three. Inspect the whole beam."
        )
    return (
        "The frequencies have changed in a way that no crack explains. Check the sensor's "
        "mounting and clock, the supports and anything touching the beam."
    )


def crack_in_words(crack: Crack, member: Member) -> str:
    low, high = crack.position_interval_mm
    where = f"at {crack.position_mm:.0f} mm"
    if high - low > _VAGUE * member.length_mm:
        where = f"somewhere from {low:.0f} to {high:.0f} mm"
    if crack.other_positions_mm:
        where += f" (or at {', '.join(f'{x:.0f}' for x in crack.other_positions_mm)} mm)"
    if crack.depth_mm is not None:
        return f"{where}, about {figure(crack.depth_mm)} mm deep"
    if crack.arc_mm is None:
        return f"{where}, through roughly {crack.section_loss:.0%} of the section"
    if crack.angle_deg is None:
        return f"{where}, through the wall and at least {crack.arc_mm:.0f} mm long"
    return (
        f"{where}, through the wall, about {crack.arc_mm:.0f} mm long and "
        f"{crack.angle_deg:.0f} degrees from the main plane"
    )


def size_in_words(size: Size) -> str:
    if size.arc_mm is not None:
        return f"{figure(size.arc_mm)} mm long"
    if size.depth_mm is not None:
        return f"{figure(size.depth_mm)} mm deep"
    return f"of severity {figure(size.severity)}"


def _cause(cause: Cause, masses: list[AddedMass]) -> str:
    if cause != "mass":
        return _CAUSE_WORDS[cause]
    return " and ".join(
        f"{'an added' if mass.mass_g >= 0 else 'a lost'} mass of about "
        f"{figure(abs(mass.mass_g))} g near {mass.position_mm:.0f} mm"
        for mass in masses
    )


def figure(value: float) -> str:
    """Two significant figures, never with an exponent."""
    return f"{float(f'{value:.2g}'):,f}".rstrip("0").rstrip(".")
