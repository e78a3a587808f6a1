"""A report for people: one line, and a text picture of the beam under a crack."""

import textwrap

from modeshift.diagnosis.growth_words import change_in_words, outlook_in_words, rate_in_words
from modeshift.diagnosis.report import Growth, Report
from modeshift.physics.member import Member

_WIDTH = 61
_ENDS = {"clamped": "#|", "pinned": "^", "free": ""}


def describe(report: Report, beam: Member) -> str:
    alarm = "  ALARM" if report.alarm else ""
    heading = f"{report.time:%Y-%m-%d %H:%M:%S}Z  {report.beam}  {report.state}{alarm}"
    if report.state == "healthy" and not report.alarm and not report.problems:
        return heading
    lines = textwrap.wrap(report.explanation, 76)
    if report.cracks:
        lines += _picture(report, beam)
    for crack in report.cracks:
        line = "position {} mm ({} to {})".format(crack.position_mm, *crack.position_interval_mm)
        if crack.depth_interval_mm:
            line += ", depth {} mm ({} to {})".format(crack.depth_mm, *crack.depth_interval_mm)
        if crack.arc_interval_mm:
            line += ", arc {} mm ({} to {})".format(crack.arc_mm, *crack.arc_interval_mm)
        lines.append(f"{line}, severity {crack.severity:.4f}")
        if crack.growth and crack.growth.days_left:
            lines.append(_growth(crack.growth))
    if report.models.lcnr and report.models.ensemble:
        lines.append(
            f"the LCNR proposed {report.models.lcnr.position_mm:.1f} mm, "
            f"the ensemble {report.models.ensemble.position_mm:.1f} mm"
        )
    return "\n    ".join([heading, *lines])


def _growth(growth: Growth) -> str:
    parts = change_in_words(growth), rate_in_words(growth), outlook_in_words(growth)
    return "  " + ", ".join(filter(None, parts))


def _picture(report: Report, beam: Member) -> list[str]:
    """X is a crack, ~ its 95 % interval and ? another place that fits."""

    def column(position_mm: float) -> int:
        return round(position_mm / beam.length_mm * (_WIDTH - 1))

    span = ["="] * _WIDTH
    for pin_mm in beam.pinned_at_mm:
        span[column(pin_mm)] = _ENDS["pinned"]
    for crack in report.cracks:
        low, high = map(column, crack.position_interval_mm)
        span[low : high + 1] = "~" * (high + 1 - low)
        for other in crack.other_positions_mm:
            span[column(other)] = "?"
        span[column(crack.position_mm)] = "X"
    near, far = (_ENDS[end] if beam.held_at else "" for end in beam.supports.split("-"))
    scale = " " * len(near) + "0" + f"{beam.length_mm:g} mm".rjust(_WIDTH - 1)
    return [near + "".join(span) + far[::-1], scale]
