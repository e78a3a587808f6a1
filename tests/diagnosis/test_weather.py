"""Whole seasons: simulated ones from another model of the member, and measured ones."""

import csv
from itertools import permutations

import numpy as np
import pytest

import modeshift
from modeshift.config import load_config
from modeshift.diagnosis.evidence import Reference
from modeshift.diagnosis.report import ALARMING
from tests.support.commands import Commands
from tests.support.diagnosing import NOW, miss_mm
from tests.support.shared import SHARED, needs_shared
from tests.support.year import YEAR_HOURS, Outdoors


@pytest.mark.parametrize("seed", [100, 131, 145])
def test_a_rough_half_year_raises_nothing_until_a_crack_comes(seed):
    site = Outdoors(seed)
    monitor = site.monitor()
    reports = [monitor.observe(reading, NOW) for reading in site.readings(YEAR_HOURS // 2)]
    assert not reports[-1].alarm
    assert np.mean([report.state in ALARMING for report in reports[730:]]) < 0.03
    _, report = site.first_alarm(monitor, 48, site.crack(0.3)(0.25))
    length_mm = site.member.length_mm
    assert miss_mm(report.cracks[0], 0.3 * length_mm) < 0.02 * length_mm


def test_without_a_thermometer_a_small_crack_must_outlast_a_week_of_ice():
    site = Outdoors(110, thermometer=False)
    monitor = site.monitor()
    assert site.first_alarm(monitor, YEAR_HOURS // 2) is None
    assert site.first_alarm(monitor, 8 * 24, site.crack(0.3)(0.25))[1].state == "crack"


def test_learning_does_not_absorb_a_slowly_growing_crack():
    site = Outdoors(120)
    monitor, crack = site.monitor(), site.crack(0.5)
    shares = np.arange(YEAR_HOURS // 2) * 0.8 / YEAR_HOURS
    assert (
        0.05 < next(share for share in shares if site.first_alarm(monitor, 1, crack(share))) < 0.3
    )


def replayed(folder, base, test, config):
    cli = Commands(folder, config)
    cli.json("calibrate", base)
    return cli.json("replay", test)


@needs_shared
@pytest.mark.parametrize(
    ("name", "is_right"),
    [
        ("thermal-20", lambda report: not report["alarm"]),
        ("sun", lambda report: not report["alarm"]),
        ("ice", lambda report: report["cause"] == "coating" and not report["alarm"]),
        ("bird", lambda report: "mass" in (report["cause"], *report["other_causes"])),
        ("anchor-nuts", lambda report: report["state"] == "root"),
        ("creep", lambda report: report["state"] in ("root", "healthy")),
        ("reclamp", lambda report: report["state"] != "crack" or report["other_causes"]),
        ("pipe-warm", lambda report: report["state"] not in ALARMING),
        ("tie-rod", lambda report: report["state"] not in ALARMING),
    ],
)
def test_field_cases_from_beam_elements(tmp_path, name, is_right):
    folder = SHARED / "inputs/field" / name
    config = (folder / "modeshift.toml").read_text()
    assert all(map(is_right, replayed(tmp_path, folder / "base.csv", folder / "test.csv", config)))


@needs_shared
def test_the_z24_bridge_alarms_soon_after_its_damage_and_never_before(tmp_path):
    header, *rows = (SHARED / "data/z24/on_a_cantilever.csv").read_text().splitlines(keepends=True)
    (tmp_path / "base.csv").write_text("".join([header, *rows[:247]]))
    (tmp_path / "test.csv").write_text("".join([header, *rows[247:]]))
    config = (SHARED / "inputs/field/sun/modeshift.toml").read_text()
    reports = replayed(tmp_path, tmp_path / "base.csv", tmp_path / "test.csv", config)
    assert len(reports) == len(rows) - 247
    assert 0 <= [report["alarm"] for report in reports].index(True) - (len(reports) - 470) < 200


@needs_shared
def test_magnets_moved_about_on_an_intact_beam_are_no_crack_beyond_doubt():
    beam = load_config(SHARED / "data/magnets/modeshift.toml").beam(None)
    states = {}
    with (SHARED / "data/magnets/frequencies.csv").open() as file:
        for row in csv.DictReader(file):
            hertz = [float(row[f"f{mode}"] or "nan") for mode in range(1, 6)]
            states.setdefault(row["mass_loss_percent"], []).append(hertz)
    baselines = {state: modeshift.calibrate(beam, rows) for state, rows in states.items()}
    for intact, other in permutations(states, 2):
        for hertz in states[other]:
            report = modeshift.locate(baselines[intact], hertz)
            assert report.state != "crack" or report.other_causes, (
                intact,
                other,
                report.explanation,
            )


@pytest.mark.parametrize(("seed", "node"), [(4000, 50), (4003, 9), (4033, 17)])
def test_a_bird_on_the_very_tip_or_on_a_tie_rod_in_the_sun_raises_nothing(seed, node):
    site = Outdoors(seed)
    monitor = site.monitor()
    assert site.first_alarm(monitor, 300) is None
    assert site.first_alarm(monitor, 6, site.bird(node, 0.008)) is None


@pytest.mark.parametrize("seed", [7004, 7014])
@pytest.mark.parametrize("share", [0.01, 0.018])
def test_a_bird_on_a_slender_tip_lowers_every_mode_and_is_still_a_bird(seed, share):
    site = Outdoors(seed, calm=True)
    assert site.first_alarm(site.monitor(), 6, site.bird(50, share)) is None


def test_sun_birds_and_gaps_in_the_baseline_of_a_tie_rod_are_not_taken_for_noise():
    site = Outdoors(6003)
    site.monitor()
    reference = Reference(site.beam, site.baseline)
    noise = reference.habits.noise[np.ix_(reference.held, reference.held)]
    assert np.sqrt(np.linalg.eigvalsh(noise)[:3]) == pytest.approx(1e-4, rel=0.5)


@pytest.mark.parametrize(("seed", "hours"), [(6024, 2204), (24026, 1798)])
def test_a_root_loss_shows_behind_a_baseline_from_one_frosty_visit(seed, hours):
    site = Outdoors(seed, calm_baseline=True)
    monitor = site.monitor()
    assert site.baseline.thermal.reference_c < 1
    assert site.first_alarm(monitor, hours) is None
    assert site.first_alarm(monitor, 24, 0.9974)[1].state == "root"


@pytest.mark.parametrize(
    ("seed", "hours"),
    [
        pytest.param(9005, 2300, id="a bird on a warm pipe that the model fits roughly"),
        pytest.param(11053, 1300, id="ice on a tie rod that the cold tightens"),
        pytest.param(11195, 1900, id="a shallow law that passes for a sunny baseline"),
        pytest.param(11198, 1120, id="new ice that cancels that of the baseline"),
        pytest.param(12010, 950, id="a bird on the tip that looks like a loose clamp"),
        pytest.param(9030, 1450, id="a bird after a baseline that was taken under ice"),
        pytest.param(9079, 1620, id="one ice upon another and then a quick thaw"),
        pytest.param(18115, 800, id="uneven ice on a pipe that looks like loose clamps"),
        pytest.param(22069, 7600, id="ice on joints that freeze every night"),
        pytest.param(22155, 7400, id="thin ice that looks like a sudden crack at a clamp"),
        pytest.param(24090, 5600, id="a first hard frost under ice"),
        pytest.param(25015, 3400, id="the same on a pipe, where it looks like loose clamps"),
    ],
)
def test_weather_that_comes_seldom_raises_nothing(seed, hours):
    site = Outdoors(seed, calm_baseline=(seed + seed // 10) % 2 == 0)
    monitor = site.monitor()
    assert site.first_alarm(monitor, hours - site.hour) is None


@pytest.mark.parametrize("seed", [7007, 7017])
@pytest.mark.parametrize("node", [20, 22, 49])
def test_a_bird_beside_a_support_is_still_a_bird(seed, node):
    site = Outdoors(seed, calm=True)
    assert site.first_alarm(site.monitor(), 6, site.bird(node, 0.01)) is None


@pytest.mark.parametrize("seed", [153, 183, 193])
def test_a_sudden_crack_in_a_tie_rod_shows_against_the_last_few_days(seed):
    site = Outdoors(seed)
    monitor = site.monitor()
    assert site.first_alarm(monitor, 1500) is None
    _, report = site.first_alarm(monitor, 48, site.crack(0.3)(0.25))
    assert miss_mm(report.cracks[0], 600) < 40


@needs_shared
def test_the_field_crack_grows_at_its_stated_rate_a_day_before_the_end(tmp_path):
    folder = SHARED / "inputs/field/growth"
    config = (folder / "modeshift.toml").read_text()
    reports = replayed(tmp_path, folder / "base.csv", folder / "test.csv", config)
    assert not any(report["problems"] for report in reports)
    assert reports[-5]["growth"]["depth_mm_per_day"] == pytest.approx(0.13, rel=0.15)


@pytest.mark.parametrize(
    ("seed", "is_iced", "hours"),
    [
        pytest.param(20719, True, 1200, id="a bird before the thaw"),
        pytest.param(20107, True, 1500, id="ice that frozen joints had hidden"),
        pytest.param(21381, False, 1250, id="a steep law of frost and a late thermometer"),
    ],
)
def test_a_baseline_from_a_frost_raises_nothing_until_a_crack_comes(seed, is_iced, hours):
    site = Outdoors(seed, calm_baseline=True)
    if is_iced:
        site.ice_the_visit(np.random.default_rng(seed + 1))
    monitor = site.monitor()
    assert site.first_alarm(monitor, hours - site.hour) is None
    assert site.first_alarm(monitor, 8 * 24, site.crack(0.3)(0.25))[1].state == "crack"


def test_once_the_ice_of_the_baseline_has_gone_a_crack_shows_before_the_thaw():
    site = Outdoors(20750, calm_baseline=True)
    site.ice_the_visit(np.random.default_rng(20751))
    monitor = site.monitor()
    assert site.first_alarm(monitor, 450) is None
    assert miss_mm(site.first_alarm(monitor, 48, site.crack(0.3)(0.25))[1].cracks[0], 300) < 20
