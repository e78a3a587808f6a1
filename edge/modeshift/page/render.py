"""A beam's history and records as one HTML page."""

from collections.abc import Sequence
from datetime import datetime

import jinja2

from modeshift.adapters.state.latch import Acknowledgement
from modeshift.diagnosis import growth_words
from modeshift.diagnosis.baseline import Baseline
from modeshift.diagnosis.explanation import crack_in_words, size_in_words
from modeshift.diagnosis.logic import TRUE_FROM
from modeshift.diagnosis.memory import Alarm
from modeshift.diagnosis.report import ALARMING, Report, State
from modeshift.inspection.margin import Load
from modeshift.page import axes, charts, words
from modeshift.page.cracks import crack_sheet, urgency
from modeshift.page.drawing import Drawing
from modeshift.page.history import History
from modeshift.physics.member import Member


def render(
    history: History,
    now: datetime,
    baseline: Baseline | None = None,
    alarm: Alarm | None = None,
    acknowledgements: Sequence[Acknowledgement] = (),
    load: Load | None = None,
) -> str:
    """`alarm` is the open one, and `acknowledgements` come oldest first."""
    beam, latest = history.beam, history.latest
    report = history.finding(bool(alarm or (history.is_from_files and history.first_alarm)))
    # The report that raised an open alarm may be lost, and the alarm still heads the page.
    state = alarm.state if alarm and report.state not in ALARMING else report.state
    is_stale = (now - latest.time).total_seconds() > beam.sensor.silent_after_s
    is_stale &= not history.is_from_files
    is_good = state == "healthy" and not is_stale and not report.problems
    is_in_doubt = state == "crack" and bool(report.other_causes)
    is_in_doubt &= not (alarm or history.first_alarm or acknowledgements)
    sheets = [crack_sheet(history, report, crack, load) for crack in report.cracks]
    events = {
        "Baseline taken": [baseline.time] if baseline and not history.is_from_files else [],
        "Alarm acknowledged": [record.time for record in acknowledgements],
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=words.number, moment=words.moment)
    environment.globals.update(box=axes, words=words, growth_words=growth_words)
    return environment.get_template("report.html").render(
        beam=beam,
        history=history,
        report=report,
        latest=latest,
        state=state,
        title=words.IN_DOUBT if is_in_doubt else words.TITLES[state],
        tone="bad" if state in ALARMING else "good" if is_good else "harmless",
        urgency=urgency(sheets, history.is_timed),
        now=now,
        is_stale=is_stale,
        alarm=alarm,
        acknowledgements=acknowledgements,
        baseline=baseline,
        load=load,
        sheets=sheets,
        drawing=_drawing(beam.member, report, state),
        timeline=charts.timeline(history, events),
        trends=charts.trends(history),
        shift_axis=charts.shift_axis(report),
        true_from=TRUE_FROM,
        crack_in_words=crack_in_words,
        size_in_words=size_in_words,
    )


def _drawing(member: Member, report: Report, state: State) -> Drawing:
    drawing = Drawing(member)
    for number, crack in enumerate(report.cracks, 1):
        name = f"Crack {number}: " * (len(report.cracks) > 1)
        drawing.mark_crack(crack, f"{name}{crack.position_mm:.0f} mm")
    if state == "root":
        drawing.mark_clamps()
    for mass in report.masses:
        drawing.mark_visitor(mass.position_mm, f"about {words.weight(mass.mass_g)}")
    return drawing
