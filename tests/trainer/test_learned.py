"""A bracket that no beam describes, from its table of runs to reports, alarms and the page."""

import json
import shutil
from datetime import timedelta

import numpy as np
import pytest

import modeshift
from modeshift.adapters.bundles.beam_models import KIND, SHIPPED
from modeshift_bridge.simulator import frequency_line
from modeshift_bridge.vibration import tap
from modeshift_trainer.learned.table import read_runs
from tests.support.bracket import (
    CONFIG,
    INTACT,
    INTACT_HZ,
    RUNS,
    UNSEEN,
    placings,
    read,
    structure,
    train,
)
from tests.support.commands import Commands
from tests.support.diagnosing import NOW

AT_MM, DEPTH_MM, *CRACKED_HZ = UNSEEN[UNSEEN[:, 1].argsort()[60]]
CRACKED_HZ = np.array(CRACKED_HZ)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bracket")
    result = train(folder, [INTACT, *RUNS[:400]], "--effort", 0.05)
    assert result.exit_code == 0, result.stderr
    return folder / "state/bundles/bracket"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def baseline(bundle, rng):
    return modeshift.calibrate(structure(bundle), read(INTACT_HZ, rng, 30))


@pytest.fixture
def cli(bundle, tmp_path):
    shutil.copytree(bundle, tmp_path / "state/bundles/bracket")
    commands = Commands(tmp_path, CONFIG)
    commands.calibrate(INTACT_HZ)
    return commands


@pytest.mark.parametrize("part", [1.0, 0.98, np.linspace(0.98, 1.02, 8)])
def test_unseen_runs_are_placed_and_intact_readings_raise_nothing(bundle, rng, part):
    baseline = modeshift.calibrate(structure(bundle), read(INTACT_HZ * part, rng, 30))
    misses_mm, is_held, is_depth_held = placings(baseline, lambda hertz: hertz * part, rng)
    assert np.median(misses_mm) <= 5
    assert min(is_held.mean(), is_depth_held.mean()) >= 0.9
    reports = [modeshift.locate(baseline, row) for row in read(INTACT_HZ * part, rng, 200)]
    assert not any(report.alarm for report in reports)


def test_the_published_crack_is_the_models(baseline):
    report = modeshift.locate(baseline, CRACKED_HZ)
    (crack,), lcnr, ensemble = report.cracks, report.models.lcnr, report.models.ensemble
    assert crack.position_mm == pytest.approx(
        (lcnr.position_mm + ensemble.position_mm) / 2, abs=0.01
    )
    assert crack.severity == pytest.approx((lcnr.severity + ensemble.severity) / 2, rel=1e-3)
    assert crack.depth_mm == pytest.approx(DEPTH_MM, rel=0.05)


def test_a_damage_class_needs_the_thickness(bundle, baseline, rng):
    assert modeshift.locate(baseline, CRACKED_HZ).damage_class is None
    thick = modeshift.calibrate(
        structure(bundle, thickness_mm=3 * DEPTH_MM), read(INTACT_HZ, rng, 30)
    )
    assert modeshift.locate(thick, CRACKED_HZ).damage_class == "DS2"


@pytest.mark.parametrize(
    "percents",
    [[1, 0, 1, 0, 1, 0, 1, 0], [0, 0, 0, 1, 0, 0, 0, 0], [2, 2, 0, 0, 0, 0, 0, 0], [3] * 8],
)
def test_a_pattern_unlike_any_run_is_unexplained(bundle, rng, percents):
    baseline = modeshift.calibrate(structure(bundle), read(INTACT_HZ, rng, 30), temperature_c=20)
    hertz = INTACT_HZ * (1 - np.divide(percents, 100))
    report = modeshift.locate(baseline, hertz, temperature_c=20)
    assert (report.state, report.alarm, report.cracks) == ("unexplained", True, [])


def test_no_mass_is_named_where_the_runs_say_nothing_of_masses(baseline, rng):
    for _ in range(200):
        report = modeshift.locate(baseline, read(INTACT_HZ * (1 - rng.uniform(0, 0.003, 8)), rng))
        assert "mass" not in (report.cause, *report.other_causes)


def test_modes_are_found_in_a_recording(bundle, baseline, rng):
    for known in (structure(bundle), baseline):
        found = modeshift.modes(known, tap(CRACKED_HZ, rng), 3200)
        np.testing.assert_allclose(found.frequencies_hz, CRACKED_HZ, rtol=1e-3)
    report = modeshift.locate(baseline, found.frequencies_hz)
    assert report.cracks[0].position_mm == pytest.approx(AT_MM, abs=10)


def test_a_lasting_crack_raises_the_alarm_and_outlives_a_new_baseline(bundle, baseline, rng):
    rows = np.r_[read(INTACT_HZ, rng, 24), read(CRACKED_HZ, rng, 48)]
    times = [NOW + timedelta(hours=hour) for hour in range(len(rows))]
    reports = modeshift.replay(baseline, rows, times=times)
    assert not any(report.alarm for report in reports[:24])
    assert reports[-1].alarm
    assert reports[-1].growth.first_depth_mm == pytest.approx(DEPTH_MM, rel=0.1)

    after = modeshift.calibrate(structure(bundle), read(CRACKED_HZ, rng, 30), before=baseline)
    assert after.cracks[0].position_mm == pytest.approx(AT_MM, abs=10)
    assert modeshift.locate(after, CRACKED_HZ).state == "crack"


def test_the_commands(cli, tmp_path):
    day = cli.table("day.csv", [CRACKED_HZ])
    shifts = cli.table("shifts.csv", [1 - CRACKED_HZ / INTACT_HZ], "rfs")
    for table in (day, shifts):
        (report,) = cli.json("locate", table)
        assert report["cracks"][0]["position_mm"] == pytest.approx(AT_MM, abs=5)
    assert "the LCNR proposed" in cli.text("locate", day)
    cli.text("report", day, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert f"{report['cracks'][0]['position_mm']:.0f}" in page
    assert "along the path" in page
    assert "needs beam theory" in cli.error("plan")
    assert "do not match the intact run" in cli.error(
        "calibrate", cli.table("other.csv", [INTACT_HZ[1:]]), "--yes"
    )


def test_the_daemon_publishes_its_crack(bundle, make_node, subscriber, tmp_path, rng):
    node = make_node(beam={"model": "learned", "bundle": str(bundle)})
    modeshift.calibrate(node.config.beam("arm"), read(INTACT_HZ, rng, 30)).save(node.path)
    with node.running():
        node.sensor.send(frequency_line(CRACKED_HZ))
        (report,) = subscriber.reports(1)
    assert report["cracks"][0]["position_mm"] == pytest.approx(AT_MM, abs=5)


def test_what_cannot_serve_is_refused(bundle, baseline, tmp_path):
    rows = [INTACT_HZ]
    cli = Commands(tmp_path, CONFIG)
    assert "--table" in cli.error("calibrate", cli.table("intact.csv", rows))
    with pytest.raises(ValueError, match="holds no runs"):
        modeshift.calibrate(structure(SHIPPED / KIND), rows)
    with pytest.raises(ValueError, match="path of 1000 mm"):
        modeshift.calibrate(
            modeshift.Beam(model="learned", length_mm=900, material="steel", bundle=bundle), rows
        )
    with pytest.raises(ValueError, match="`supports` cannot go with"):
        structure(bundle, supports="free-free")
    with pytest.raises(ValueError, match="needs beam theory"):
        modeshift.simulate(baseline, [(300, 1)])


def test_damaged_runs_are_refused(cli):
    path = cli.folder / "state/bundles/bracket/manifest.json"
    manifest = json.loads(path.read_text())
    manifest["details"]["runs"]["terms"][3].pop()
    path.write_text(json.dumps(manifest))
    assert "damaged" in cli.error("locate", cli.table("day.csv", [CRACKED_HZ]))


def place_mm(run):
    return float(run.partition(",")[0])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (RUNS, "add the intact run"),
        ([INTACT, *RUNS[:15]], "it has 15 cracked runs"),
        ([INTACT, *(run for run in RUNS if not 300 < place_mm(run) < 550)], "lacking from 29"),
        ([INTACT, *RUNS, "500,1,16.7,75.5,132.7,226,389,471,722,900"], "is a mode skipped?"),
        ([INTACT], "it has 0 cracked runs"),
    ],
)
def test_a_table_that_cannot_be_learned_from_is_refused(tmp_path, lines, cause):
    result = train(tmp_path, lines)
    assert result.exit_code == 2
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("names", ["position,depth", "position_mm,depth_mm"])
def test_runs_may_have_their_units_in_a_row_below_the_names(tmp_path, names):
    modes = ",".join(f"f{mode}" for mode in range(1, 9))
    path = tmp_path / "runs.csv"
    path.write_text("\n".join([f"{names},{modes}", "mm,mm" + ",Hz" * 8, INTACT, *RUNS]))
    beam = modeshift.Beam(name="b", model="learned", length_mm=1000, material="steel")
    assert len(read_runs(path, beam).positions) == len(RUNS)
