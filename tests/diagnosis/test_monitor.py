"""Alarms: at once for what nothing harmless explains, and else once the cause is outlasted."""

from datetime import timedelta

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from modeshift.diagnosis.memory import Memory
from modeshift.diagnosis.monitor import Monitor
from modeshift.diagnosis.report import Report
from modeshift.errors import InputError
from modeshift.measurements import Reading
from modeshift.physics.member import Mass
from modeshift.physics.shifts import both_planes_hz
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import NOW, calibrated, noisy

INTACT_HZ = both_planes_hz(PAPER_BEAM)


def cracked(*cuts):
    return both_planes_hz(PAPER_BEAM, cuts)


def with_bird(position_mm, mass_g=10.0, cuts=()):
    return both_planes_hz(replace(PAPER_BEAM, mass=(Mass(position_mm, mass_g),)), cuts)


class Bench:
    """Hourly readings at noise 1e-4, with a thermometer, after a healthy day."""

    def __init__(self, planes=2):
        self.rng, self.planes = np.random.default_rng(11), planes
        self.diagnoser = calibrated(
            PAPER_BEAM, 1e-4, self.rng, INTACT_HZ[:planes], 200, temperature_c=15.0
        )
        self.monitor, self.time = Monitor(self.diagnoser), NOW
        self.feed(INTACT_HZ, 30)

    def feed(self, hertz, count=1, celsius=15.0, shown=None):
        """The beam is at `celsius`, and its thermometer shows that unless told what is `shown`."""
        reports = []
        for _ in range(count):
            self.time += timedelta(hours=1)
            warmed = hertz[: self.planes] * (1 - 140e-6 * (celsius - 15))
            value_c = round(self.rng.normal(celsius, 0.1), 2) if shown is None else shown
            reading = noisy(warmed, 1e-4, self.rng, temperature_c=value_c, time=self.time)
            reports.append(self.monitor.observe(reading, self.time))
        return reports

    def hours_to_alarm(self, hertz, most, **weather):
        alarms = [report.alarm for report in self.feed(hertz, most, **weather)]
        return alarms.index(True) + 1 if any(alarms) else None


@pytest.fixture
def bench():
    return Bench()


@pytest.fixture
def one_plane():
    return Bench(planes=1)


def test_one_wild_reading_is_reported_at_once_but_raises_nothing(bench):
    (wild,) = bench.feed(cracked((300, 2)))
    assert (wild.state, wild.alarm, wild.readings_pooled) == ("crack", False, 1)
    (after,) = bench.feed(INTACT_HZ)
    assert (after.state, after.alarm, after.readings_pooled) == ("healthy", False, 24)


def test_the_alarm_latches_until_acknowledged(bench):
    assert bench.hours_to_alarm(cracked((300, 2)), 3) == 3
    healed = bench.feed(INTACT_HZ, 5)[-1]
    assert (healed.state, healed.alarm) == ("healthy", True)
    assert "modeshift ack" in healed.explanation
    bench.monitor.acknowledge()
    assert not bench.feed(INTACT_HZ)[0].alarm


def test_damage_that_never_settles_still_alarms(bench):
    reports = [bench.feed(cracked((300, depth_mm)))[0] for depth_mm in np.linspace(1, 3.5, 8)]
    assert reports[-1].alarm


@pytest.mark.parametrize("planes", [1, 2])
@pytest.mark.parametrize("run", [1, 11])
def test_damage_in_eleven_of_every_24_readings_alarms(planes, run):
    bench, damaged = Bench(planes), cracked((300, 1.5))
    day = (
        [damaged] * 11 + [INTACT_HZ] * 13
        if run > 1
        else [damaged, INTACT_HZ] * 11 + [INTACT_HZ] * 2
    )
    assert [bench.feed(hertz)[0] for hertz in day * 3][-1].alarm


def test_in_one_plane_a_crack_is_reported_at_once_and_alarms_when_no_bird_would_stay(one_plane):
    (first,) = one_plane.feed(cracked((300, 1.5)))
    assert (first.state, first.other_causes, first.alarm) == ("crack", ["mass"], False)
    assert 12 <= one_plane.hours_to_alarm(cracked((300, 1.5)), 24) <= 16


def test_a_crack_too_deep_for_any_bird_does_not_wait(one_plane):
    assert one_plane.hours_to_alarm(cracked((300, 3.2)), 3) == 3


def test_a_daily_bird_becomes_familiar_and_hides_no_crack(one_plane):
    days = [one_plane.feed(with_bird(700), 3) + one_plane.feed(INTACT_HZ, 21) for _ in range(8)]
    assert [day[0].state for day in days] == ["crack"] * 2 + ["disturbed"] * 6
    assert not days[-1][-1].alarm
    assert one_plane.hours_to_alarm(cracked((300, 1.5)), 24)


def test_a_heavier_bird_after_a_long_stay_of_another_starts_the_wait_again(one_plane):
    for mass_g in (4, 15):
        assert one_plane.hours_to_alarm(with_bird(700, mass_g), 11) is None
        one_plane.feed(INTACT_HZ, 3)


def test_a_mass_that_both_planes_show_never_alarms(bench):
    reports = bench.feed(with_bird(700), 60)
    assert {(report.state, report.cause, report.alarm) for report in reports} == {
        ("disturbed", "mass", False)
    }


def test_a_root_loss_alarms_once_the_sun_would_have_set(bench):
    assert 16 < bench.hours_to_alarm(INTACT_HZ * 0.9974, 30) <= 24
    assert bench.monitor.alarm.state == "root"


def test_ice_is_waited_for_until_the_thaw(bench):
    assert bench.hours_to_alarm(INTACT_HZ * 0.99, 100, celsius=-3) is None
    assert 12 < bench.hours_to_alarm(INTACT_HZ * 0.99, 60, celsius=10) < 48


def test_ice_is_waited_for_a_week_at_most(bench):
    assert 168 < bench.hours_to_alarm(INTACT_HZ * 0.99, 200, celsius=-3) < 190


def test_frequencies_that_rise_are_no_crack(one_plane):
    rises = 1 + np.array([4, 9, 3, 7, 1, 8, 2, 6]) * 1e-2
    reports = one_plane.feed(INTACT_HZ * rises, 48, celsius=-5)
    assert (reports[0].state, reports[0].cause) == ("disturbed", "frost")
    assert {report.state for report in reports} <= {"disturbed", "healthy"}


def test_a_crack_too_small_for_one_reading_is_found_by_many_on_a_steady_beam(bench):
    bench.feed(INTACT_HZ, 24 * 60)
    small_hz = cracked((400, 0.5))
    alone = [
        bench.diagnoser.judge(noisy(small_hz, 1e-4, bench.rng, temperature_c=15.0), NOW)
        for _ in range(40)
    ]
    assert np.mean([report.state == "crack" for report in alone]) < 0.5
    assert bench.hours_to_alarm(small_hz, 48)


def test_pooling_narrows_the_interval_but_has_a_floor(bench):
    bench.feed(INTACT_HZ, 24 * 30)
    first, *_, last = bench.feed(cracked((400, 1)), 24)
    widths = [np.ptp(report.cracks[0].position_interval_mm) for report in (first, last)]
    assert widths[0] / 4 < widths[1] < 0.8 * widths[0]


@pytest.mark.parametrize("planes", [1, 2])
def test_a_known_crack_stays_in_the_reports_and_alarms_again_when_it_grows(planes):
    bench, known = Bench(planes), [(300, 1.5)]
    assert bench.hours_to_alarm(cracked(*known), 24)
    bench.monitor.acknowledge()
    reports = bench.feed(cracked(*known), 48) + bench.feed(with_bird(500, cuts=known), 3)
    assert {(report.state, report.alarm) for report in reports} == {("crack", False)}
    bench.feed(cracked(*known), 20)
    assert bench.hours_to_alarm(cracked((300, 1.8)), 5) == 3


def test_a_second_crack_beside_a_known_one_alarms(bench):
    bench.feed(cracked((300, 1.5)), 5)
    bench.monitor.acknowledge()
    last = bench.feed(cracked((300, 1.5), (620, 1.2)), 3)[-1]
    assert last.alarm
    assert [crack.position_mm for crack in last.cracks] == pytest.approx([300, 620], abs=10)


def test_a_restart_after_every_reading_changes_no_report():
    steady, restarted = Bench(1), Bench(1)
    for hour in range(90):
        hertz = INTACT_HZ if hour < 70 else cracked((300, 1.5))
        stored = msgspec.json.encode(restarted.monitor.memory())
        fresh = type(restarted.diagnoser)(
            restarted.diagnoser.beam, restarted.diagnoser.reference.baseline, None
        )
        restarted.monitor = Monitor(
            fresh, restarted.monitor.alarm, msgspec.json.decode(stored, type=Memory)
        )
        reports = [
            bench.feed(hertz, celsius=15 + 6 * np.sin(hour / 4))[0] for bench in (steady, restarted)
        ]
        assert len({repr(replace(report, id="", smallest_visible=None)) for report in reports}) == 1
    assert reports[1].alarm


@pytest.mark.parametrize("shown", [-127.0, 85.0])
def test_a_faulty_thermometer_is_named_and_costs_no_reading(bench, shown):
    reports = bench.feed(INTACT_HZ, 48, celsius=30, shown=shown)
    assert {(report.state, report.alarm, report.temperature_c) for report in reports} == {
        ("uniform_shift", False, None)
    }
    assert f"reads {shown:g} C" in reports[0].problems[0]
    assert bench.hours_to_alarm(cracked((300, 2)), 3, shown=shown) == 3


def test_a_stuck_thermometer_is_named_before_a_warm_spell_can_alarm(bench):
    warming = 15 + np.arange(120) / 6 + 5 * np.sin(np.arange(120) * np.pi / 12)
    reports = [bench.feed(INTACT_HZ, celsius=celsius, shown=15.0)[0] for celsius in warming]
    assert not reports[-1].alarm
    assert "stuck at 15 C" in reports[-1].problems[0]


def test_a_meter_that_repeats_itself_adds_no_evidence(bench):
    frozen = noisy(cracked((300, 2)), 1e-4, bench.rng, temperature_c=15.0)
    reports = [bench.monitor.observe(frozen, NOW) for _ in range(10)]
    assert [report.state for report in reports] == ["crack"] + ["insufficient_data"] * 9
    assert not reports[-1].alarm
    assert "repeats itself" in reports[-1].problems[0]


def test_a_coarse_meter_may_repeat_itself(one_plane):
    coarse = Reading(INTACT_HZ[0].round(1), sigma_hz=np.full(8, 0.1 / 12**0.5), temperature_c=15.0)
    assert {one_plane.monitor.observe(coarse, NOW).state for _ in range(5)} == {"healthy"}


def test_a_reading_that_cannot_be_of_this_beam_is_refused(bench):
    with pytest.raises(InputError, match="cannot be mode 1"):
        bench.feed(INTACT_HZ * [1.3, *[1] * 7])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("error")
def test_any_run_of_readings_gives_valid_reports_and_a_memory_that_can_be_stored(seed):
    bench, rng = Bench(planes=1 + seed % 2), np.random.default_rng(seed)
    for _ in range(25):
        cuts = [(rng.uniform(0, 1000), rng.uniform(0, 3)) for _ in range(rng.integers(3))]
        hertz = with_bird(rng.uniform(0, 1000), rng.choice([0, 5, 50]), cuts)
        hertz *= rng.normal(1, rng.choice([0, 1e-3, 1e-2]), hertz.shape)
        hertz[rng.random(hertz.shape) < rng.choice([0, 0.3, 0.9])] = np.nan
        for report in bench.feed(hertz, rng.integers(1, 6), rng.uniform(-30, 50)):
            assert msgspec.json.decode(msgspec.json.encode(report), type=Report) == report
        if rng.random() < 0.3:
            bench.monitor.acknowledge()
        memory = msgspec.json.decode(msgspec.json.encode(bench.monitor.memory()), type=Memory)
        bench.monitor = Monitor(bench.diagnoser, None, memory)


def test_a_wild_value_is_not_confirmed_by_readings_that_lack_its_mode(bench):
    wild, lacking = INTACT_HZ.copy(), INTACT_HZ.copy()
    wild[0, 4], lacking[0, 4] = 0.99 * wild[0, 4], np.nan
    reports = bench.feed(wild) + bench.feed(lacking, 3)
    assert [report.state for report in reports[1:]] == ["healthy"] * 3
    assert not reports[-1].alarm


@pytest.mark.parametrize("planes", [1, 2])
def test_a_known_crack_keeps_its_place_and_size_under_a_bird_and_under_ice(planes):
    bench, known = Bench(planes), [(300, 1.5)]
    assert bench.hours_to_alarm(cracked(*known), 24)
    bench.monitor.acknowledge()
    reports = bench.feed(with_bird(800, cuts=known), 3) + bench.feed(cracked(*known), 6)
    reports += bench.feed(cracked(*known) * 0.992, 24, celsius=-3)
    assert {(report.state, report.alarm, len(report.cracks)) for report in reports} == {
        ("crack", False, 1)
    }
    for report in reports:
        assert report.cracks[0].position_mm == pytest.approx(300, abs=10)
        assert report.cracks[0].depth_mm == pytest.approx(1.5, abs=0.15)


def test_a_crack_that_has_gone_is_not_held_over(bench):
    assert bench.hours_to_alarm(cracked((300, 1.5)), 5)
    reports = bench.feed(INTACT_HZ, 6)[3:] + bench.feed(with_bird(800), 3)
    assert not any(report.cracks for report in reports)


def test_in_one_plane_a_second_crack_is_named_once_no_bird_would_stay(one_plane):
    assert one_plane.hours_to_alarm(cracked((300, 1.5)), 24)
    one_plane.monitor.acknowledge()
    last = one_plane.feed(cracked((300, 1.5), (620, 1.8)), 20)[-1]
    assert last.alarm
    assert sorted(c.position_mm for c in last.cracks) == pytest.approx([300, 620], abs=10)


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_a_growing_crack_in_a_steady_room_is_no_stuck_thermometer(bench, is_acknowledged):
    assert bench.hours_to_alarm(cracked((300, 2.5)), 5, shown=15.0)
    if is_acknowledged:
        bench.monitor.acknowledge()
    for depth_mm in np.linspace(2.5, 2.9, 60):
        assert not bench.feed(cracked((300, depth_mm)), shown=15.0)[0].problems


def test_ice_in_a_frost_is_named_as_a_coating(bench):
    assert {report.cause for report in bench.feed(INTACT_HZ * 0.993, 24, celsius=-4)} == {"coating"}


def test_a_bird_at_the_moment_of_the_alarm_does_not_stay_in_the_known_crack(one_plane):
    known = [(300, 1.5)]
    assert one_plane.hours_to_alarm(cracked(*known), 13) is None
    assert one_plane.feed(with_bird(660, 8.0, known), 3)[-1].alarm
    one_plane.monitor.acknowledge()
    last = one_plane.feed(cracked(*known), 30)[-1]
    assert not last.alarm
    assert last.cracks[0].position_mm == pytest.approx(300, abs=5)
    assert last.cracks[0].depth_mm == pytest.approx(1.5, abs=0.1)
    assert one_plane.hours_to_alarm(cracked((300, 1.8)), 5) == 3
