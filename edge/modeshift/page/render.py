"""A beam's reports as the page's content."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain, pairwise
from typing import NamedTuple

import jinja2

from modeshift.beam import Beam
from modeshift.diagnosis.logic import TRUE_FROM
from modeshift.diagnosis.report import ALARMING, Report
from modeshift.errors import InputError
from modeshift.inspection.margin import Margin, fracture_margin
from modeshift.page import charts

_LEAST_SPAN_S = 3600.0


class Load(NamedTuple):
    bending_stress_mpa: float
    toughness_mpa_sqrt_m: float


def render(
    beam: Beam, reports: Iterable[Report], is_latched: bool, load: Load | None, now: datetime
) -> str:
    trends = _Trends()
    latest = finding = None
    count = 0
    for latest, following in pairwise(chain(reports, [None])):
        assert latest is not None
        count += 1
        # A reading that agrees with neither neighbour would flatten the scale for all the others.
        if latest.readings_pooled > 1 or following is None or following.readings_pooled <= 2:
            trends.add(latest)
        if latest.state in ALARMING and (latest.alarm or not finding or not finding.alarm):
            finding = latest
    if latest is None:
        raise InputError(f"there are no reports of {beam.name} to show")
    # Under an open alarm the inspector needs what raised it, even if the beam reads well again.
    shown = finding if finding and is_latched and latest.state not in ALARMING else latest

    shifts = [100 * rfs for rfs in (*shown.rfs, *shown.fitted_rfs) if rfs is not None]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        beam=beam,
        report=shown,
        latest=latest,
        now=now,
        is_latched=is_latched,
        is_stale=(now - latest.time).total_seconds() > beam.sensor.silent_after_s,
        count=count,
        along=charts.Axis(0, beam.member.length_mm, charts.LEFT, charts.RIGHT, []),
        shift_axis=charts.rounded_axis([0.0, *shifts], 0.05, charts.BOTTOM, charts.TOP),
        trends=trends.charts(),
        load=load,
        margins=_margins(beam, shown, load) if load else [],
        true_from=TRUE_FROM,
        box=charts,
    )


def _margins(beam: Beam, report: Report, load: Load) -> list[tuple[Margin, Margin]]:
    """For each crack, at its estimated depth and at the deep end of its interval."""
    thickness_mm = beam.member.thickness_mm
    if not isinstance(thickness_mm, float):
        raise InputError("the fracture margin is known for rectangular sections only")
    return [
        (
            fracture_margin(crack.depth_mm, thickness_mm, *load),
            fracture_margin(crack.depth_interval_mm[1], thickness_mm, *load),
        )
        for crack in report.cracks
        if crack.depth_mm and crack.depth_interval_mm
    ]


class _Trends:
    def __init__(self) -> None:
        self._shifts: list[tuple[float, float]] = []
        self._temperatures: list[tuple[float, float]] = []
        self._shifts_by_temperature: list[tuple[float, float]] = []
        self._depths: list[tuple[float, float]] = []

    def add(self, report: Report) -> None:
        seconds, celsius = report.time.timestamp(), report.temperature_c
        if not (seen := [rfs for rfs in report.rfs if rfs is not None]):
            return
        percent = 100 * sum(seen) / len(seen)
        self._shifts.append((seconds, percent))
        if celsius is not None:
            self._temperatures.append((seconds, celsius))
            self._shifts_by_temperature.append((celsius, percent))
        if report.cracks and (depth_mm := report.cracks[0].depth_mm):
            self._depths.append((seconds, depth_mm))

    def charts(self) -> list[charts.Scatter]:
        if len(self._shifts) < 2:
            return []
        first, last = min(self._shifts)[0], max(self._shifts)[0]
        last = max(last, first + _LEAST_SPAN_S)
        style = "%Y-%m-%d" if last - first > 10 * 86400 else "%m-%d %H:%M"
        time = charts.even_axis(first, last, lambda s: f"{datetime.fromtimestamp(s, UTC):{style}}")
        series = [
            ("Crack depth, mm", time, self._depths, 0.5),
            ("Mean shift of all modes, %", time, self._shifts, 0.05),
            ("Temperature, °C", time, self._temperatures, 5.0),
        ]
        if self._temperatures:
            celsius = [value for _, value in self._temperatures]
            axis = charts.rounded_axis(celsius, 5.0, charts.LEFT, charts.RIGHT)
            title = "Mean shift, %, against temperature, °C: an unchanged beam stays on one line"
            series.append((title, axis, self._shifts_by_temperature, 0.05))
        return [charts.scatter(*chart) for chart in series if chart[2]]
