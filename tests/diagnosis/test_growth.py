"""Growth through the real monitor, on simulated cracks at noise 1e-4."""

import shutil
from datetime import timedelta

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from modeshift.beam import Beam
from modeshift.diagnosis import growth
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.carrying import with_known_damage
from modeshift.diagnosis.course import course_at
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.growth_words import mm_per_day, time_left
from modeshift.diagnosis.memory import Alarm, FirstSighting, Memory
from modeshift.diagnosis.monitor import Monitor
from modeshift.diagnosis.report import Crack
from modeshift.physics.member import Mass
from modeshift.physics.shifts import both_planes_hz
from tests.support.cases import PAPER_BEAM
from tests.support.commands import Commands
from tests.support.diagnosing import NOW, site
from tests.support.fatigue import POLE, Fatigue, Watch
from tests.support.shared import SHARED

FIELD = SHARED / "inputs" / "field" / "growth"


def cracked(*cuts, member=PAPER_BEAM):
    return both_planes_hz(member, cuts)


def followed(sizes_mm, days, places=None, tracks=(), sigma_mm=0.01):
    """Sightings straight to `follow`, with no monitor. A size of NaN is a reading with no crack."""
    rng, beam, growths = np.random.default_rng(1), site(), []
    for n, (size_mm, day) in enumerate(zip(map(float, sizes_mm), map(float, days), strict=True)):
        at_mm, *others_mm = places[n] if places else [300.0]
        bounds_mm = (0.96 * size_mm, 1.04 * size_mm)
        crack = Crack(at_mm, (at_mm - 3, at_mm + 3), others_mm, 0.01, size_mm, bounds_mm)
        seen = growth.Sighting(crack, abs(rng.normal(size_mm, sigma_mm)), sigma_mm, sigma_mm)
        time = NOW + timedelta(days=day)
        tracks, cracks = growth.follow(tracks, [seen] if size_mm > 0 else [], day, time, beam)
        growths.append(cracks[0].growth if cracks else None)
    return tracks, growths


@pytest.mark.parametrize(
    "world",
    [
        {"every_hours": 12},
        {"exponent": 3.6, "position_mm": 120, "every_hours": 24},
        {"member": POLE, "planes": 2, "first_mm": 40, "critical_mm": 130, "every_hours": 24},
    ],
    ids=["strip", "steeper law", "pole"],
)
def test_the_rate_and_the_days_left_hold_the_truth(world):
    for found, rate, days in Fatigue(**world).forecasts():
        least, most = found.days_left
        assert mm_per_day(found) == pytest.approx(rate, rel=0.3)
        assert least <= days <= most
        # The formulas give a tube's arc only to 12 %, which is most of its last ten days.
        assert most <= 3 * least or ("member" in world and days < 20)


def test_gusty_loading_widens_the_interval_enough():
    held = []
    for seed in range(12):
        crack = Fatigue(gusts=0.8, seed=seed)
        days = np.arange(crack.end_day % 1, crack.end_day - 9)
        limited = [2.5 / 3 * crack.size_mm(day) for day in days]  # to the default critical depth
        _, growths = followed(limited, days)
        for before in (60, 30, 10):
            least, most = growths[9 - before].days_left
            held.append(least <= before <= (most or np.inf))
    assert np.mean(held) >= 0.85


@pytest.mark.skipif(not FIELD.is_dir(), reason=f"no table in {FIELD}")
def test_the_rate_is_that_of_the_last_day_and_not_the_average(tmp_path):
    shutil.copytree(FIELD, tmp_path, dirs_exist_ok=True)
    cli = Commands(tmp_path, (FIELD / "modeshift.toml").read_text() + "critical_depth_mm = 3\n")
    cli.text("calibrate", tmp_path / "base.csv")
    reports = cli.json("replay", tmp_path / "test.csv")
    # The crack grows by 0.13 mm a day as its last day begins, and half as fast again at the end.
    first, *_, last = (report["growth"]["depth_mm_per_day"] for report in reports[-5:])
    assert first == pytest.approx(0.13, rel=0.15)
    assert last > 1.25 * first
    for days in (60, 30, 10):
        report = reports[-4 * days]
        least, most = report["growth"]["days_left"]
        assert least <= days <= most <= 3 * least
        assert "if the loading goes on as it has" in report["explanation"]


def test_a_crack_that_stands_still_gets_no_date_and_a_small_track():
    days = np.arange(0, 3 * 365, 0.5)
    seasons = 1 + 0.015 * np.sin(days / 365 * 2 * np.pi)
    tracks, growths = followed(1.5 * seasons, days)
    assert all(found.days_left[1] is None for found in growths[3:])
    assert growths[-1].days_left[0] > 365
    assert (growths[-1].depth_mm_per_day, growths[-1].since) == (0, NOW)
    assert len(msgspec.json.encode(tracks)) < 1500


def test_a_crack_that_wakes_after_a_year_gets_its_new_rate():
    days = np.arange(0, 385, 0.5)
    _, growths = followed(1.2 + 0.02 * np.maximum(days - 365, 0), days)
    assert growths[-1].depth_mm_per_day == pytest.approx(0.02, rel=0.3)
    assert growths[-1].days_left[0] < 45


def test_a_crack_that_stops_loses_its_date():
    days = np.arange(0, 200, 0.5)
    _, growths = followed(1 + 0.02 * np.minimum(days, 40), days)
    assert growths[79].days_left[1] < 100
    assert growths[-1].days_left[1] is None
    assert growths[-1].depth_mm_per_day < 0.002


def test_a_rig_that_breaks_in_hours_is_followed():
    crack, days = Fatigue(), np.arange(0, 170.0, 2)
    _, growths = followed([crack.size_mm(day) for day in days], days / 1000, sigma_mm=0.003)
    assert growths[-1].depth_mm_per_day == pytest.approx(1000 * crack.mm_per_day(168), rel=0.3)


def test_a_bird_beside_a_crack_gives_it_no_date():
    watch, cut = Watch(), (300, 1.5)
    perched = replace(PAPER_BEAM, mass=(Mass(700, 5.0),))  # where it looks like more crack
    alone_hz, perched_hz = cracked(cut), cracked(cut, member=perched)
    hours = range(140)
    reports = [watch.see(perched_hz if 60 <= h < 70 else alone_hz, h / 24) for h in hours]
    assert max(r.cracks[0].depth_mm for r in reports if r.cracks) > 1.7
    assert all(r.growth.days_left[1] is None for r in reports[30:] if r.growth)
    assert reports[-1].growth.since < NOW + timedelta(hours=3)


def test_a_long_spell_of_false_sizes_is_forgotten_once_it_passes():
    days = np.arange(0, 40, 0.25)
    _, growths = followed(np.where((days > 20) & (days < 25), 2.0, 1.5), days)
    assert (growths[-1].days_left[1], growths[-1].since) == (None, NOW)


def test_a_spurious_crack_leaves_no_track_and_a_hidden_one_keeps_its_own():
    hours = np.arange(30) / 24
    assert followed([1.0] * 10 + [np.nan] * 20, hours)[0] == []
    days = np.arange(0, 60, 0.25)
    _, growths = followed(np.where((days > 40) & (days < 50), np.nan, 1.5), days)
    assert growths[-1].since == NOW


def test_cracks_reported_all_over_the_beam_leave_few_tracks():
    places = [[float(n % 9 * 110 + 20)] for n in range(200)]
    assert len(followed([1.0] * 200, np.arange(200) / 24, places)[0]) <= 4


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 1e-6, 0.04, 1, 400]), st.floats(0.001, 4.5), st.integers(1, 9)
        ),
        min_size=1,
        max_size=12,
    ),
    st.sampled_from([1e-9, 0.01, 2.0]),
)
def test_any_sizes_at_any_times_give_ordered_days_and_a_track_that_json_holds(runs, sigma_mm):
    steps, sizes_mm, counts = np.array(runs).T
    steps, sizes_mm = (np.repeat(values, counts.astype(int)) for values in (steps, sizes_mm))
    tracks, growths = followed(sizes_mm, steps.cumsum(), sigma_mm=sigma_mm)
    assert msgspec.json.decode(msgspec.json.encode(tracks), type=list[growth.Track]) == tracks
    for found in growths:
        if found and found.days_left:
            least, most = found.days_left
            assert 0 <= least <= (np.inf if most is None else most)
            assert most != 0 or max(sizes_mm) + 4 * sigma_mm > 2.2


def test_a_crack_that_the_fit_moves_about_beside_a_weld_does_not_grow():
    beam, tracks = site(POLE), []
    compliance = course_at(beam, 100.0).spring.compliance(70.0)
    for day in range(40):
        at_mm = 0.0 if day >= 20 else 100.0
        arc_mm = float(course_at(beam, at_mm).spring.size_mm(compliance))
        crack = Crack(at_mm, (0, 160), [], 0.006, None, None, arc_mm, (0.9 * arc_mm, 1.1 * arc_mm))
        seen = [growth.Sighting(crack, arc_mm, 0.5)]
        tracks, (crack,) = growth.follow(tracks, seen, day, NOW + timedelta(days=day), beam)
        assert not (crack.growth and crack.growth.arc_mm_per_day)
    assert arc_mm > 80


def test_twins_that_swap_are_one_crack():
    places = [[300.0, 700.0], [700.0, 300.0]] * 20
    tracks, growths = followed(np.linspace(1, 1.4, 40), range(40), places)
    assert len(tracks) == 1
    assert growths[-1].depth_change_mm == pytest.approx(0.38, abs=0.03)


def test_each_of_two_cracks_has_its_own_growth_and_the_urgent_one_leads():
    watch = Watch(planes=2)
    for day in range(40):
        report = watch.see(cracked((200, 2.0), (560, 0.9 * 2 ** (day / 39))), day)
    still, growing = sorted(report.cracks, key=lambda crack: crack.position_mm)
    assert report.cracks[0] is still
    assert abs(still.growth.depth_change_mm) < 0.05 and still.growth.days_left[1] is None
    assert growing.growth.depth_mm_per_day == pytest.approx(1.8 * np.log(2) / 39, rel=0.3)
    assert report.growth == growing.growth
    assert f"The one at {growing.position_mm:.0f} mm grows" in report.explanation


def test_a_track_outlives_a_restart_an_ack_and_a_baseline_that_carries_the_crack():
    crack = Fatigue(every_hours=24, planes=2)
    watch = crack.watch()
    since = list(crack.reports(watch, 140))[-1][1].growth.since
    watch.monitor.acknowledge()
    readings = [watch.reading(crack.hertz(crack.size_mm(140)), None) for _ in range(60)]
    new = calibrate(readings, watch.beam, NOW + timedelta(days=140)).baseline
    diagnoser = Diagnoser(watch.beam, with_known_damage(watch.beam, new, watch.baseline), None)
    memory = msgspec.json.decode(msgspec.json.encode(watch.monitor.memory()), type=Memory)
    watch.monitor = Monitor(diagnoser, None, memory)
    for day in range(140, 150):
        found = watch.see(crack.hertz(crack.size_mm(day)), day).growth
    assert found.since == since
    assert found.days_left[0] < 51 < found.days_left[1] < 3 * found.days_left[0]


def test_a_jump_of_the_wall_clock_spoils_no_rate():
    crack = Fatigue()
    watch = crack.watch()
    for day in range(150):
        time = NOW + timedelta(days=day - 3000 * (day > 120))
        reading = watch.reading(crack.hertz(crack.size_mm(day)), time)
        report = watch.monitor.observe(reading, time, elapsed_s=86400)
    assert report.growth.depth_mm_per_day == pytest.approx(crack.mm_per_day(149), rel=0.2)


def test_the_first_sighting_of_a_stored_alarm_begins_the_history():
    watch, then = Watch(), NOW - timedelta(days=100)
    alarm = Alarm(raised=then, state="crack", first=FirstSighting(then, 303.0, 1.0))
    watch.monitor = Monitor(watch.diagnoser, alarm)
    found = [watch.see(cracked((300, 2.0)), hour / 24) for hour in range(24)][-1].growth
    assert (found.since, found.first_depth_mm) == (then, 1.0)
    assert found.depth_change_mm == pytest.approx(1.0, abs=0.05)
    assert 0.01 < found.depth_mm_per_day < 0.05


def test_a_crack_past_its_critical_size_has_no_days_left():
    watch = Watch(planes=2, critical_depth_mm=1.0)
    report = [watch.see(cracked((300, 1.5)), hour / 24) for hour in range(3)][-1]
    assert report.growth.days_left == (0, 0)
    assert "past its critical size of 1 mm" in report.explanation


@pytest.mark.parametrize(
    ("keys", "size_mm", "basis"),
    [
        ({}, 2.5, "default"),
        ({"thickness_mm": [8, 4]}, 3.0, "default"),
        ({"critical_depth_mm": 2, "stress_mpa": 1, "toughness_mpa_sqrt_m": 9}, 2, "configured"),
        # At half the height the bending factor is 1.475.
        ({"stress_mpa": 200, "toughness_mpa_sqrt_m": 26.15}, 2.5, "toughness"),
        ({"stress_mpa": 1, "toughness_mpa_sqrt_m": 50}, 4.5, "range"),
        (
            {"width_mm": None, "thickness_mm": None, "diameter_mm": 42, "wall_mm": 2},
            31.4,
            "default",
        ),
    ],
)
def test_the_critical_size(keys, size_mm, basis):
    beam = Beam(**msgspec.to_builtins(PAPER_BEAM) | keys)
    course = course_at(beam, 500.0)
    assert (course.critical_mm, course.basis) == (pytest.approx(size_mm, rel=0.005), basis)


@pytest.mark.parametrize(
    ("days_left", "words"),
    [
        ((12.7, 30.2), "12 to 31 days"),
        ((0.3, 5.0), "at most 5 days"),
        ((0.26, 0.5), "6 to 12 hours"),
        ((1100.0, None), "at least 3 years"),
    ],
)
def test_days_are_rounded_outwards(days_left, words):
    assert time_left(days_left) == words
