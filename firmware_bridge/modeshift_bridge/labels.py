"""What a column's heading or a value's label says: the quantity, its unit and its mode. No I/O."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple


class Unit(NamedTuple):
    """A value times `scale`, plus `offset`, is in s, Hz, degrees Celsius, radians or a fraction."""

    dimension: str
    scale: float = 1.0
    offset: float = 0.0


class Label(NamedTuple):
    quantity: str | None = None
    """A key of `_QUANTITIES` or, with a mode, one of `PER_MODE`. None if the name says nothing.

    `T` is a time or a temperature, and only its values can tell.
    """
    unit: Unit | None = None
    mode: int | None = None
    is_plain: bool = False
    """Whether the name says no more than that: `temp` is plain, and `temp_north` is not."""

    def celsius(self, value: float) -> float | None:
        """None for what is no number, or is in a unit that is no temperature's."""
        dimension, scale, offset = self.unit or Unit("temperature")
        is_known = dimension == "temperature" and math.isfinite(value)
        return round(value * scale + offset, 9) if is_known else None


PER_MODE = ("f", "side", "rfs", "side_rfs")

# All patterns match a name's words, joined by single spaces.
_UNITS = {
    r"m?m s (2|s)|m?m s \ufffd|m?g|m?gal": Unit("acceleration"),
    r"rad s(ec)?": Unit("frequency", 1 / math.tau),
    r"(°|deg) s(ec)?|dps|k?n|lbf|pounds|k?pa|hpa|μt": Unit("other"),
    r"m?m s|[mμ]m": Unit("motion"),
    r"m?v|volts?|counts|lsb|raw|adc": Unit("raw"),
    r"s|se[ckg]s?|seconds?|sekunden?": Unit("time"),
    r"ms|msecs?|millis|milli ?se[ck]\w+": Unit("time", 1e-3),
    # A micro sign from an old Windows program is not UTF-8, and arrives as the replacement sign.
    r"[uμ]s|[uμ]secs?|\ufffd s|micros|mi[ck]ro ?se[ck]\w+": Unit("time", 1e-6),
    r"ns|nanos|nano ?se[ck]\w+": Unit("time", 1e-9),
    r"min|minutes": Unit("time", 60.0),
    r"(?<=time )h|(?<=^t )h|hours": Unit("time", 3600.0),
    r"days": Unit("time", 86400.0),
    r"hz|hertz|cps": Unit("frequency"),
    r"khz": Unit("frequency", 1e3),
    r"mhz": Unit("frequency", 1e-3),
    r"rpm|cpm": Unit("frequency", 1 / 60),
    r"(°|\ufffd|deg\w*|grad) ?c|oc|((°|deg\w*) )?celsius": Unit("temperature"),
    r"(°|\ufffd|deg\w*) ?f|((°|deg\w*) )?fahrenheit": Unit("temperature", 5 / 9, -160 / 9),
    r"(°|deg\w*) ?k|kelvin": Unit("temperature", 1.0, -273.15),
    r"%|percent|pct": Unit("fraction", 1e-2),
    r"‰|permille": Unit("fraction", 1e-3),
    r"ppm": Unit("fraction", 1e-6),
    r"°|deg|degrees?|grad": Unit("angle", math.pi / 180),
    r"rad|radians?": Unit("angle"),
    r"db": Unit("decibel"),
}
_INNER_DIMENSIONS = ("time", "frequency", "temperature", "fraction")
"""Units that count inside a name too, as in `Temp, °F (probe 2)`, unless they are also words."""
_ALSO_WORDS = ("s", "second", "min", "h", "us", "oc")
_UNKNOWN_UNIT = re.compile(
    r"[(\[] *([x*\xd7] ?\d|\d+[.,/^eE]-?\d|10+ ?[^\d)\]]|(°|deg) ?[A-BD-EG-JL-Z])"
)
"""A factor, as in (0.1 °C) or (x1000), or a scale of degrees that is not known."""

_SCALE_LETTER = re.compile(
    r"(?:(?<!type) |(?<=temp)|(?<=ture))(° |\ufffd |deg\w* )?([cfk])(?=$| (?!type)(?!.*°))"
)

_ASIDE = re.compile(
    r"\b(sigma|std\w*|sd|err\w*|uncert\w*|damp\w*|zeta|snr|coh\w*|cpu|dew|set ?point|coeff\w*"
    r"|(band)?width|sampl\w+ (rate|freq\w*)|rate|fs|ignored?)\b"
)
"""Words that make a column a remark on a quantity, and not the quantity."""
_QUANTITIES = {
    "phase": r"phase|fase",
    "real": r"real|reell?e?|(?<!db )re",
    "imaginary": r"imag\w*|im",
    "power": r"psd|power",
    "magnitude": r"magnitude|abs|absol\w+|total|betrag|resultant|norm",
    "acceleration": r"a[cx]c?el\w*|acc(?!ur)\w*|beschl\w*|ac? ?[xyz]"
    r"|g ?force|gf ?[xyz]|^[axyz]( axis)?$",
    "g_axis": r"g[xyz]",  # It is a gyroscope's if there are accelerations too.
    "other": r"gyr\w*|gy ?[xyz]|[mw][xyz]|rot\w*|ang\w+|mag\w*|roll|pitch|yaw|(?<!g )force"
    r"|comment|batt\w*|humid\w*|press\w*",
    "temperature": r"temp|tmp|temperat\w*|teplota|температура|温度",
    "step": r"dt|delta ?(t|time)?|interval|increment",
    "time": r"(date ?)?time( ?stamp)?|\w*zeit\w*|temps|tiempo|tempo|tijd|czas|время|时间|時間"
    r"|date|datum|fecha|elapsed|\w*stamp|\w+time|clock|epoch|unix|ticks?|^ts?$",
    "counter": r"^(index|idx|samples?|seq\w*|count(er)?|packet|row|n[or]?|i)( (no|n\w*r|index))?$",
    "frequency": r"\w*freq\w*|frec\w*|^fn?$",
    "mode": r"^mod[eo]?( (no|nr|number))?$",
    "beam": r"^beam( (name|id))?$",
}
_MODE_WORDS = re.compile(
    r"fn?|\w*freq\w*|frec\w*|\w*mod[eo]?|natural|bending|no|st|nd|rd|th|side|rfs|rel\w*|shift"
)
_DIMENSIONS = {"acceleration", "temperature", "time", "frequency", "other"}


def words(name: str) -> list[str]:
    """A name in lower case, without accents or punctuation: `accX (m/s²)` is acc x m s 2."""
    text = re.sub("[\N{MASCULINE ORDINAL INDICATOR}\N{RING ABOVE}]", "°", name[:200])
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text)
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.findall(r"[^\W\d_]+|\d+|[%‰°\ufffd]", text.lower())


@lru_cache(maxsize=1024)
def label_of(name: str) -> Label:
    phrase = " ".join(words(name))
    # The letter of a temperature scale is a unit only after a temperature.
    if re.search(r"^t [cfk]$|\b(temp|tmp)", phrase):
        phrase = _SCALE_LETTER.sub(r" ° \2", phrase, count=1)
    phrase, unit, _ = _without_unit(re.sub(r" (utc|gmt)\b.*", "", phrase))
    if _UNKNOWN_UNIT.search(name):
        phrase, unit = " ".join(words(re.split(r"[(\[]", name)[0])), Unit("unknown")
    dimension = unit.dimension if unit else None
    if _ASIDE.search(phrase):
        return Label("other", unit)
    # The hertz in `accel 50 Hz` are a filter's.
    if "acc" not in phrase and (per_mode := _per_mode(phrase.split(), unit)):
        return per_mode
    if name.strip() == "T":
        return Label("T")
    for quantity, pattern in _QUANTITIES.items():
        if found := re.search(rf"\b({pattern})\b", phrase):
            if dimension in ("time", "temperature") and quantity not in (dimension, "step"):
                break  # The unit knows better, as in `T (°C)` and `Temp (s)`.
            if found[0] in ("x", "y", "z") and dimension in ("frequency", "angle", "other"):
                return Label("other", unit)  # An axis of something else, as in `x (rad/s)`.
            return Label(quantity, unit, is_plain=found[0] == phrase)
    return Label(dimension if dimension in _DIMENSIONS else None, unit, is_plain=not name)


def unit_words(name: str) -> str:
    """The words of a name that give its unit, if any do."""
    return _without_unit(" ".join(words(name)))[2]


def _without_unit(phrase: str) -> tuple[str, Unit | None, str]:
    """The rest of the name, the unit, and the unit's words.

    A unit mostly ends a name. The longest wins, so that m/s is not taken for seconds.
    """
    found = [
        (match.end() < len(phrase), match.start(), match.end(), unit, match[2])
        for pattern, unit in _UNITS.items()
        for match in re.finditer(rf"(?<![^ ])(in )?({pattern})(?![^ ])", phrase)
        if match.end() == len(phrase)
        or (unit.dimension in _INNER_DIMENSIONS and match[2] not in _ALSO_WORDS)
    ]
    if not found or phrase in ("n", "min"):
        return phrase, None, ""
    _, start, end, unit, text = min(found)
    return " ".join((phrase[:start] + phrase[end:]).split()), unit, text


def _per_mode(parts: list[str], unit: Unit | None) -> Label | None:
    numbers = [int(part) for part in parts if part.isdecimal() and len(part) < 3]
    rest = [part for part in parts if not part.isdecimal() and part != "hz"]
    is_plain = bool(rest) and all(map(_MODE_WORDS.fullmatch, rest))
    if len(numbers) != 1 or not (is_plain or (unit and unit.dimension == "frequency")):
        return None
    is_shift = "rfs" in rest or "shift" in rest
    return Label(PER_MODE[2 * is_shift + ("side" in rest)], unit, numbers[0], is_plain)
