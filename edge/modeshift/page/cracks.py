"""What the page says of each crack."""

import math
from dataclasses import dataclass

from modeshift.diagnosis.course import Course, course_at
from modeshift.diagnosis.growth import most_urgent
from modeshift.diagnosis.growth_words import outlook_in_words
from modeshift.diagnosis.report import Crack, Report
from modeshift.inspection.margin import Load, Margin, fracture_margin
from modeshift.page.charts import Scatter, growth_curve
from modeshift.page.drawing import wall_arcs
from modeshift.page.history import History
from modeshift.page.words import BASES, number
from modeshift.physics.fracture import has_formula


@dataclass(frozen=True)
class CrackSheet:
    crack: Crack
    is_at_clamp: bool
    critical_mm: float | None
    """None for a crack whose size no formula gives."""
    basis: str
    """What set that size, in words."""
    margins: list[Margin]
    """At its estimated size and at the largest, given a load and a formula."""
    wall_arcs: list[str]
    curve: Scatter | None

    @property
    def is_past_critical(self) -> bool:
        size_mm, growth = self.crack.arc_mm or self.crack.depth_mm or 0.0, self.crack.growth
        is_large = size_mm >= (self.critical_mm or math.inf)
        is_broken = bool(self.margins) and self.margins[0].is_past
        return is_large or is_broken or bool(growth and growth.days_left == (0, 0))

    @property
    def breaks_sooner_mm(self) -> float | None:
        """The size at which it breaks, if the days are counted to a larger one."""
        breaks_mm = self.margins[0].critical_mm if self.margins else None
        return breaks_mm if breaks_mm and breaks_mm < 0.98 * (self.critical_mm or 0) else None


def crack_sheet(history: History, report: Report, crack: Crack, load: Load | None) -> CrackSheet:
    member, course = history.beam.member, course_at(history.beam, crack.position_mm)
    section = member.section_at(crack.position_mm / member.length_mm)
    size_mm = crack.arc_mm or crack.depth_mm
    interval_mm = crack.arc_interval_mm or crack.depth_interval_mm
    margins = []
    if load and size_mm and interval_mm and has_formula(section):
        margins = [fracture_margin(section, mm, load) for mm in (size_mm, interval_mm[1])]
    arcs = [] if crack.angle_deg is None else wall_arcs(crack.angle_deg)
    low_mm, high_mm = crack.position_interval_mm
    is_at_clamp = any(low_mm <= clamp * member.length_mm <= high_mm for clamp in member.clamps)
    critical_mm, basis = _critical(crack, course) if size_mm else (None, "")
    curve = growth_curve(history, report, crack, course)
    return CrackSheet(crack, is_at_clamp, critical_mm, basis, margins, arcs, curve)


def urgency(sheets: list[CrackSheet], is_timed: bool) -> str | None:
    """The one line that matters most."""
    if any(sheet.is_past_critical for sheet in sheets):
        return "The crack is past critical" if len(sheets) == 1 else "A crack is past critical"
    for sheet in sheets:
        if sheet.margins and sheet.margins[1].is_past:
            return "It may be past critical already"
        if sheet.breaks_sooner_mm and sheet.crack.growth and sheet.crack.growth.days_left:
            size = number(sheet.breaks_sooner_mm, 3)
            return f"Under this stress it breaks at {size} mm, before the days below are up"
    crack = most_urgent([sheet.crack for sheet in sheets])
    if crack and crack.growth and crack.growth.days_left and is_timed:
        return outlook_in_words(crack.growth).capitalize()
    return None


def _critical(crack: Crack, course: Course) -> tuple[float, str]:
    """The size to which the report's days were counted, which the limits may since have left."""
    counted_mm = crack.growth and (crack.growth.critical_arc_mm or crack.growth.critical_depth_mm)
    if counted_mm and not math.isclose(counted_mm, course.critical_mm, rel_tol=0.02):
        return counted_mm, f"as it stood then; it is now {number(course.critical_mm)} mm"
    return course.critical_mm, BASES[course.basis]
