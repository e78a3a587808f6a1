"""A crack's growth in plain words."""

import math

from modeshift.diagnosis.explanation import figure
from modeshift.diagnosis.report import Crack, Growth

_MANY_DAYS = 730
_ASSUMING = "if the loading goes on as it has"


def growth_in_words(crack: Crack, is_one_of_two: bool, is_timed: bool) -> str:
    """Empty while there is nothing to say."""
    growth = crack.growth
    if growth is None or growth.days_left is None:
        return ""
    subject = f"The one at {crack.position_mm:.0f} mm" if is_one_of_two else "It"
    critical_mm = growth.critical_arc_mm or growth.critical_depth_mm
    critical = "its critical size" + (f" of {critical_mm:g} mm" if critical_mm else "")
    rate, left = rate_in_words(growth), time_left(growth.days_left)
    pace = f" by {rate}" if rate else ""
    if growth.days_left[1] == 0:
        words = f"{subject} is past {critical}" + (f", and grows{pace}" if rate else "")
    elif growth.days_left[1] is not None:
        words = f"{subject} grows{pace}, and reaches {critical} in {left} {_ASSUMING}"
    else:
        words = f"{subject} cannot be shown to grow now, so no date can be given"
        if growth.days_left[0] >= 1:
            words += f"; it is {left} from {critical} {_ASSUMING}"
    return f"{words}." if is_timed else f"{words}. Readings without times count as an hour apart."


def mm_per_day(growth: Growth) -> float | None:
    """Of its depth, or in a tube its arc."""
    return growth.depth_mm_per_day if growth.arc_mm_per_day is None else growth.arc_mm_per_day


def change_in_words(growth: Growth) -> str | None:
    """None for a crack that has neither a depth nor an arc."""
    size, change_mm = "depth", growth.depth_change_mm
    if change_mm is None:
        size, change_mm = "arc", growth.arc_change_mm
    if change_mm is None:
        return None
    return f"{size} {change_mm:+z.2f} mm since {growth.since:%Y-%m-%d}"


def rate_in_words(growth: Growth) -> str | None:
    """None unless the crack can be shown to grow."""
    rate = mm_per_day(growth)
    is_shown = growth.days_left is not None and growth.days_left[1] is not None
    return f"{figure(rate)} mm a day" if rate and is_shown else None


def outlook_in_words(growth: Growth) -> str:
    if growth.days_left is None:
        return "too new to forecast"
    if growth.days_left[1] is None:
        return "no growth shown"
    return f"{time_left(growth.days_left)} left" if growth.days_left[1] else "past critical"


def time_left(days_left: tuple[float, float | None]) -> str:
    """Such as "12 to 30 days", rounded outwards, in a unit that suits it."""
    least, most = days_left
    unit, days = "day", 1.0
    if least > _MANY_DAYS:
        unit, days = "year", 365.25
    elif (least if most is None else most) < 2:
        unit, days = "hour", 1 / 24
    low = math.floor(least / days)
    if most is None:
        return f"at least {low} {unit}{'s' * (low != 1)}"
    high = math.ceil(most / days)
    return f"{low} to {high} {unit}s" if low else f"at most {high} {unit}{'s' * (high != 1)}"
