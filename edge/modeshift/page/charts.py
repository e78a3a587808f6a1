"""The page's charts, as axes and paths that the template draws."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from modeshift.diagnosis.course import USUAL, Course
from modeshift.diagnosis.report import ALARMING, Crack, Report
from modeshift.page import axes
from modeshift.page.axes import Axis, dots, outline, time_axis, value_axis
from modeshift.page.history import History
from modeshift.page.words import VERDICTS

_TELLING_K = 2.0  # A smaller range of temperature shows no line.


@dataclass(frozen=True)
class Scatter:
    title: str
    x: Axis
    y: Axis
    dots: str
    limit: float | None = None
    """A critical size."""
    forecast: str = ""
    """The outline of the sizes to come."""


@dataclass(frozen=True)
class Lane:
    """One row of the timeline."""

    label: str
    tone: str
    dots: str


def trends(history: History) -> list[Scatter]:
    moments, percents, celsius = history.trends
    if len(moments) < 2:
        return []
    time, shift = time_axis(history.moments, history.is_timed), value_axis(percents, 0.05)
    charts = [
        Scatter("Mean fall of all modes, %", time, shift, dots(time(moments), shift(percents)))
    ]
    if (known := np.isfinite(celsius)).any():
        moments, percents, celsius = moments[known], percents[known], celsius[known]
        upward, across = value_axis(celsius, 5), value_axis(celsius, 5, axes.LEFT, axes.RIGHT - 8)
        title = "Mean fall, %, against °C: an unchanged member stays on one line"
        charts += [Scatter("Temperature, °C", time, upward, dots(time(moments), upward(celsius)))]
        if np.ptp(celsius) >= _TELLING_K:
            charts += [Scatter(title, across, shift, dots(across(celsius), shift(percents)))]
    return charts


def timeline(history: History, events: dict[str, list[datetime]]) -> tuple[Axis, list[Lane]] | None:
    """A lane for each verdict that was given, and for each kind of event within its span."""
    if len(history) < 2:
        return None
    moments = history.moments
    time, lanes = time_axis(moments, history.is_timed, start=8), []
    for verdict, words in VERDICTS.items():
        if verdict in history.verdicts:
            indices = np.array(history.verdicts[verdict])
            tone = "bad" if verdict in ALARMING else "good" if verdict == "healthy" else "harmless"
            lanes.append(Lane(f"{words} ({len(indices):,})", tone, dots(time(moments[indices]), 0)))
    for label, times in events.items():
        if seconds := [t.timestamp() for t in times if time.low <= t.timestamp() <= time.high]:
            lanes.append(Lane(label, "event", dots(time(seconds), 0)))
    return time, lanes


def growth_curve(history: History, report: Report, crack: Crack, course: Course) -> Scatter | None:
    """The crack's own sizes, and where Paris's law takes them by either end of its days left."""
    size_mm, growth = crack.arc_mm or crack.depth_mm, crack.growth
    moments, sizes_mm = history.sizes_of(crack, [c for c in report.cracks if c is not crack])
    if size_mm is None or len(moments) < 2:
        return None
    critical_mm = growth and (growth.critical_arc_mm or growth.critical_depth_mm)
    critical_mm = critical_mm or course.critical_mm
    ahead_s, ahead_mm = np.array([]), np.array([])
    if growth and growth.days_left and growth.days_left[1] and history.is_timed:
        steps_mm = np.linspace(size_mm, critical_mm, 16)
        lives = course.life(steps_mm)[USUAL]
        shares = (lives[0] - lives) / max(lives[0] - lives[-1], 1e-12)
        days = np.r_[growth.days_left[0] * shares, growth.days_left[1] * shares[::-1]]
        ahead_s, ahead_mm = report.time.timestamp() + 86400 * days, np.r_[steps_mm, steps_mm[::-1]]
    x = time_axis(np.r_[moments, ahead_s], history.is_timed)
    y = value_axis(np.r_[0.0, sizes_mm, critical_mm], 0.0)
    title = "Length round the wall, mm" if crack.arc_mm else "Depth, mm"
    forecast = outline(x(ahead_s), y(ahead_mm)) if len(ahead_s) else ""
    return Scatter(title, x, y, dots(x(moments), y(sizes_mm)), critical_mm, forecast)


def shift_axis(report: Report) -> Axis:
    shifts = (*report.rfs, *report.side_rfs, *report.fitted_rfs)
    return value_axis([0.0, *(100 * rfs for rfs in shifts if rfs is not None)], 0.05)
