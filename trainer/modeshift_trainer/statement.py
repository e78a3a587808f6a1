"""Statements about cracks, in the few English forms that `modeshift-train query` understands."""

import re
from dataclasses import dataclass

from modeshift.arrays import MODES
from modeshift.diagnosis.evidence import MODES_TO_PLACE
from modeshift.errors import InputError
from modeshift.physics.compliance import DEEPEST
from modeshift.physics.member import Member
from modeshift_trainer.variability import DEPTHS

GRAMMAR = (
    "every crack [between A and B mm] [deeper than D %] [shallower than D %] "
    "[with N modes missing] [with a weak clamp] is placed within T mm (or: is sized within T %)"
)

_NUMBER = r"(\d{1,7}(?:\.\d{1,9})?)"
_SENTENCE = re.compile(
    rf"every crack (.*?)is (?:placed within {_NUMBER} ?mm|sized within {_NUMBER} ?%)"
)
_CLAUSES = {
    "between": rf"between {_NUMBER}(?: ?mm)? and {_NUMBER} ?mm",
    "deeper": rf"deeper than {_NUMBER} ?%",
    "shallower": rf"shallower than {_NUMBER} ?%",
    "missing": r"with (\d) modes? missing",
    "clamp": r"with a weak clamp",
}


@dataclass(frozen=True)
class Statement:
    positions_mm: tuple[float, float]
    depths: tuple[float, float]
    """Over the section's height."""
    modes_missing: int
    weak_clamp: bool
    tolerance: float
    unit: str
    """mm for a claim about the position, % for one about the severity."""


def parse_statement(text: str, beam: Member) -> Statement:
    sentence = _SENTENCE.fullmatch(" ".join(text[:1000].lower().split()).rstrip("."))
    if not sentence:
        raise InputError(f"cannot read the statement; its form is: {GRAMMAR}")
    rest, found = sentence[1], {}
    for name, pattern in _CLAUSES.items():
        if clause := re.search(pattern, rest):
            found[name] = [float(value) for value in clause.groups()]
            rest = rest.replace(clause[0], "", 1)
    if unread := re.sub(r"\band\b|,", "", rest).strip():
        raise InputError(f"cannot read {unread!r} in the statement; its form is: {GRAMMAR}")

    first_mm, last_mm = found.get("between", (0.0, beam.length_mm))
    least = found["deeper"][0] / 100 if "deeper" in found else DEPTHS[0]
    most = found["shallower"][0] / 100 if "shallower" in found else DEPTHS[1]
    missing = int(found.get("missing", [0])[0])
    tolerance = float(sentence[2] or sentence[3])
    if not first_mm <= last_mm <= beam.length_mm:
        raise InputError(f"the positions must rise, and end within {beam.length_mm:g} mm")
    if not least < most <= DEEPEST:
        raise InputError(
            f"no crack is deeper than {least:.0%} and shallower than {most:.0%}; unless stated, "
            f"depths run from {DEPTHS[0]:.0%} to {DEPTHS[1]:.0%}, and none exceeds {DEEPEST:.0%}"
        )
    if missing > MODES - MODES_TO_PLACE:
        raise InputError(f"at most {MODES - MODES_TO_PLACE} modes may be missing")
    if "clamp" in found and not beam.clamps:
        raise InputError(f"a {beam.supports} beam has no clamp")
    if not tolerance:
        raise InputError("the tolerance must be above 0")
    unit = "mm" if sentence[2] else "%"
    return Statement((first_mm, last_mm), (least, most), missing, "clamp" in found, tolerance, unit)
