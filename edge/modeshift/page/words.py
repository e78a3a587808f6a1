"""The member and the verdicts, in an inspector's words."""

from datetime import UTC, datetime

import numpy as np

from modeshift.diagnosis.course import Basis
from modeshift.diagnosis.report import State
from modeshift.physics.member import Member, Size, Sizes

TITLES: dict[State, str] = {
    "crack": "Crack found",
    "root": "Loose clamp or crack at the root",
    "unexplained": "Unexplained change",
    "disturbed": "Disturbed by a harmless cause",
    "uniform_shift": "All modes moved alike",
    "insufficient_data": "Too little data to judge",
    "healthy": "No damage found",
}
IN_DOUBT = "Crack found, but not beyond doubt"
VERDICTS = {
    "crack": "Crack",
    "root": "Loose clamp or root crack",
    "unexplained": "Unexplained change",
    "mass": "Added mass, such as a bird",
    "coating": "Ice, snow or rain",
    "frost": "Frost",
    "tension": "Change of tension",
    "temperature": "Sun or shade",
    "sensor": "Sensor moved",
    "support": "Support tightened",
    "disturbed": "Harmless cause",
    "uniform_shift": "All modes moved alike",
    "insufficient_data": "Too little data",
    "healthy": "No damage",
}
"""For the timeline: the states, with each harmless cause by itself."""
BASES: dict[Basis, str] = {
    "configured": "as configured",
    "toughness": "from the configured stress and toughness",
    "range": "where the formulas end, since the configured stress does not break it before",
    "default": "a default, not worked out from this member's loads",
}

_SUPPORTS = {
    "clamped-free": "clamped at one end",
    "clamped-clamped": "clamped at both ends",
    "clamped-pinned": "clamped at one end and pinned at the other",
    "pinned-pinned": "pinned at both ends",
    "free-free": "free at both ends",
}


def number(value: float, digits: int = 6) -> str:
    """To so many significant figures, never with an exponent."""
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def weight(mass_g: float) -> str:
    return f"{number(mass_g, 3)} g" if abs(mass_g) < 1000 else f"{number(mass_g / 1000, 3)} kg"


def member_in_words(member: Member) -> str:
    if member.model == "learned":
        return (
            f"A {member.material} structure known from its runs. Its path of "
            f"{number(member.length_mm)} mm is drawn straight."
        )
    sections = ", then ".join(_section(sizes) for *_, sizes in member.stretches)
    words = f"{member.material.capitalize()}, {number(member.length_mm)} mm long: {sections}. "
    words += "Upright, and " if member.upright else "It is "
    words += _SUPPORTS[member.supports]
    if member.pinned_at_mm:
        words += f", with a support at {' and '.join(map(number, member.pinned_at_mm))} mm"
    masses = [f"{weight(mass.mass_g)} at {number(mass.position_mm)} mm" for mass in member.attached]
    return f"{words}. It carries {', '.join(masses)}." if masses else f"{words}."


def origin_in_words(member: Member) -> str:
    """Where positions are measured from."""
    if member.model == "learned":
        return "along the path of the runs, from its start on the left here"
    if member.upright:
        return "up from the base"
    first, last = member.supports.split("-")
    if first != last:
        return "from the face of the clamp, on the left here"
    end = {"clamped": "face of the clamp", "pinned": "support", "free": "end"}[first]
    return f"from the {end} on the left here, where the configuration's positions begin"


def _section(sizes: Sizes) -> str:
    def size(value: Size) -> str:
        ends = value if isinstance(value, tuple) else (value or 0.0,)
        return " to ".join(map(number, ends))

    shape = sizes.section(0.0).shape
    across = f"{size(sizes.diameter_mm)} mm across"
    if not sizes.diameter_mm:
        across = f"{size(sizes.width_mm)} mm wide and {size(sizes.thickness_mm)} mm thick"
    wall = f" with a {size(sizes.wall_mm)} mm wall" if sizes.wall_mm else ""
    return f"{'an I section' if shape == 'I' else f'a {shape}'} {across}{wall}"
