"""Simulated histories of several members, and their pages."""

from datetime import timedelta
from functools import cache

import numpy as np
from msgspec.structs import replace

from modeshift.adapters.state.latch import Acknowledgement
from modeshift.diagnosis.memory import Alarm
from modeshift.inspection.margin import Load
from modeshift.page.history import History
from modeshift.page.render import render
from modeshift.physics.member import Mass, Member
from modeshift.physics.shifts import both_planes_hz
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import NOW
from tests.support.fatigue import POLE, Fatigue, Watch

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>Bolts</b> & " + "W" * 90
PIPE = Member(
    length_mm=4000,
    diameter_mm=60.3,
    wall_mm=3.9,
    material="steel",
    supports="clamped-pinned",
    pinned_at_mm=(1700,),
    mass=(Mass(900, 2500), Mass(3100, 800)),
)


def page_of(watch, reports, note="After fitting", acknowledgements=(), load=None):
    baseline = replace(watch.baseline, note=note)
    history, now = History(watch.beam, reports), reports[-1].time
    return render(history, now, baseline, watch.monitor.alarm, acknowledgements, load)


def growing(load=None, **world):
    crack = Fatigue(planes=2, every_hours=36, **world)
    watch = crack.watch()
    return page_of(watch, [report for _, report in crack.reports(watch, 170)], load=load)


def strip():
    return growing(Load(120, 50))


def pole():
    member = replace(POLE, upright=True)
    return growing(member=member, position_mm=10, first_mm=40, critical_mm=130)


def pipe():
    watch, hertz = Watch(PIPE, 2), both_planes_hz(PIPE, [(2500, 30)])
    return page_of(watch, [watch.see(hertz, hour / 24) for hour in range(30)], load=Load(150, 60))


def two_cracks():
    watch = Watch(planes=2)
    cuts = [[(200, 2.0), (330, 0.9 * 2 ** (day / 39))] for day in range(40)]
    return page_of(watch, [watch.see(both_planes_hz(PAPER_BEAM, c), d) for d, c in enumerate(cuts)])


def bird():
    watch = Watch(planes=2)
    hertz = both_planes_hz(PAPER_BEAM), both_planes_hz(replace(PAPER_BEAM, mass=(Mass(980, 21),)))
    return page_of(watch, [watch.see(hertz[hour > 40], hour / 24) for hour in range(46)])


def loose_clamp():
    watch, hertz = Watch(planes=2), both_planes_hz(PAPER_BEAM) * 0.99
    return page_of(watch, [watch.see(hertz, day) for day in range(12)])


def year():
    """Hourly reports under the seasons, with spells of each harmless cause, and typed notes."""
    watch, rng, reports = Watch(), np.random.default_rng(0), []
    well = [watch.see(both_planes_hz(PAPER_BEAM), hour / 24) for hour in range(30)][-1]
    for hour in range(8760):
        celsius = 10 - 12 * np.cos(hour / 1394) - 4 * np.cos(hour / 3.82) + rng.normal()
        cause = "coating" if celsius < -6 else "mass" if hour % 700 == 300 else None
        rfs = 140e-6 * (celsius - 20) + rng.normal(0, 4e-5) + 0.002 * bool(cause)
        changes = {"state": "disturbed", "cause": cause} if cause else {}
        time = NOW + timedelta(hours=hour)
        reports.append(replace(well, time=time, temperature_c=celsius, rfs=[rfs] * 8, **changes))
    alarm = Alarm(raised=NOW + timedelta(days=200), state="root")
    record = Acknowledgement(time=alarm.raised, who=MARKUP, note=MARKUP, alarm=alarm)
    return page_of(watch, reports, MARKUP, [record])


SCENES = {
    scene.__name__: cache(scene)
    for scene in (strip, pole, pipe, two_cracks, bird, loose_clamp, year)
}
