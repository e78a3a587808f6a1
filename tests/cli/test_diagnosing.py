"""calibrate, locate, replay, baselines, ack and plan, as a user calls them."""

import json
from datetime import UTC, datetime

import jsonschema
import pytest
from click.testing import CliRunner

from modeshift.adapters.state.latch import Latch
from modeshift.cli import main
from modeshift.diagnosis.memory import Alarm
from modeshift.physics.shifts import cracked_frequencies_hz
from tests.support.cases import PAPER_BEAM, solid_cases, table5
from tests.support.commands import CONFIG, Commands

CASES = solid_cases("depths")
HEALTHY_HZ = CASES[0].healthy_hz
CRACKED_HZ = HEALTHY_HZ * (1 - CASES[1].rfs)


@pytest.fixture
def cli(tmp_path):
    return Commands(tmp_path)


def test_locate_reports_each_row_in_order_and_meets_its_schema(cli):
    cli.calibrate(HEALTHY_HZ)
    rows = [HEALTHY_HZ, *(HEALTHY_HZ * (1 - case.rfs) for case in CASES)]
    intact, *reports = cli.json("locate", cli.table("day.csv", rows))
    assert (intact["state"], intact["cracks"], intact["models"]["lcnr"]) == ("healthy", [], None)
    for report, case in zip(reports, CASES, strict=True):
        position_mm = case.cracks[0][0]
        assert (report["state"], report["state_code"], report["alarm"]) == ("crack", 2, True)
        assert report["cracks"][0]["position_mm"] == pytest.approx(position_mm, abs=2)
        assert report["checks"]["models_agree"] > 0.5
    schema = json.loads(CliRunner().invoke(main, ["schema"]).stdout)
    for report in (intact, *reports):
        jsonschema.validate(report, schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid(intact | {"state": "fine"})


def test_people_get_a_picture(cli):
    cli.calibrate(HEALTHY_HZ)
    assert "#|" + "=" * 18 + "X=" in cli.text("locate", cli.table("day.csv", [CRACKED_HZ]))


def test_rfs_columns_need_no_baseline(cli):
    positions, rows = zip(*table5(), strict=True)
    reports = cli.json("locate", cli.table("table5.csv", rows, "rfs"))
    assert [r["cracks"][0]["position_mm"] for r in reports] == pytest.approx(positions, abs=2)


def test_a_missing_baseline_is_named(cli):
    assert "modeshift calibrate" in cli.error("locate", cli.table("day.csv", [HEALTHY_HZ]))


def test_a_baseline_for_other_geometry_is_refused_but_kept(cli):
    cli.calibrate(HEALTHY_HZ)
    table = cli.table("day.csv", [HEALTHY_HZ])
    cli.config.write_text(CONFIG.replace("1000", "990"))
    assert "length_mm was 1000.0, is now 990.0" in cli.error("locate", table)
    cli.config.write_text(CONFIG)
    assert cli.json("locate", table)[0]["state"] == "healthy"


def test_a_refused_calibration_leaves_the_baseline_in_force(cli):
    cli.calibrate(HEALTHY_HZ)
    assert "do not match" in cli.error("calibrate", cli.table("other.csv", [2 * HEALTHY_HZ] * 9))
    assert len(cli.json("baselines")) == 1


def test_a_damaged_baseline_is_named_and_an_earlier_one_restored(cli):
    cli.calibrate(HEALTHY_HZ, "--note", "new clamp")
    cli.calibrate(CRACKED_HZ)
    damaged = cli.folder / "state/baselines/arm/0002.json"
    damaged.write_bytes(damaged.read_bytes()[:100])
    table = cli.table("day.csv", [HEALTHY_HZ])
    assert "damaged" in cli.error("locate", table)
    first, second, third = cli.json("baselines", "--restore", 1)
    assert (first["in_force"], "error" in second) == (False, True)
    assert (third["in_force"], third["note"]) == (True, "new clamp")
    assert cli.json("locate", table)[0]["state"] == "healthy"


def test_replay_confirms_and_latches_without_touching_live_state(cli):
    cli.calibrate(HEALTHY_HZ)
    before = sorted((cli.folder / "state").rglob("*"))
    reports = cli.json("replay", cli.table("day.csv", [*[CRACKED_HZ] * 16, HEALTHY_HZ]))
    assert [(report["state"], report["alarm"]) for report in reports] == [
        *[("crack", False)] * 15, ("crack", True), ("healthy", True),
    ]  # fmt: skip
    assert sorted((cli.folder / "state").rglob("*")) == before


def test_replacing_the_baseline_under_an_alarm_needs_confirmation(cli):
    cli.calibrate(HEALTHY_HZ)
    latch = Latch(cli.folder / "state", "arm")
    latch.set(Alarm(raised=datetime.now(UTC), state="crack"))
    assert "--yes" in cli.error("calibrate", cli.table("now.csv", [CRACKED_HZ] * 9))
    assert "--yes" in cli.error("baselines", "--restore", 1)
    assert cli.calibrate(CRACKED_HZ, "--yes")["baseline"] == 2
    assert latch.read()


def test_a_crack_survives_a_new_baseline_unless_it_was_repaired(cli):
    intact, cracked, grown = (cracked_frequencies_hz(PAPER_BEAM, [(300, mm)]) for mm in (0, 1.5, 2))
    cli.calibrate(intact)
    for _ in range(2):
        stored = cli.calibrate(cracked)
        assert stored["carried_cracks"][0]["depth_mm"] == pytest.approx(1.5, abs=0.03)
        assert stored["frequencies_hz"] == pytest.approx(cracked, rel=1e-5)
    reports = cli.json("replay", cli.table("day.csv", [cracked] * 30 + [grown] * 3))
    depths_mm = [reports[row]["cracks"][0]["depth_mm"] for row in (29, -1)]
    assert depths_mm == pytest.approx([1.5, 2.0], abs=0.04)
    assert [report["alarm"] for report in reports] == [False] * 32 + [True]
    assert cli.calibrate(cracked, "--repaired")["carried_cracks"] == []
    assert cli.json("locate", cli.table("day.csv", [cracked]))[0]["state"] == "healthy"


@pytest.mark.parametrize("command", ["locate", "replay"])
def test_a_reading_that_the_daemon_would_reject_cannot_pass_for_damage(cli, command):
    cli.calibrate(HEALTHY_HZ)
    wrong = HEALTHY_HZ * [1.3, *[1] * 7]
    result = cli.run(command, cli.table("day.csv", [*[wrong] * 9, HEALTHY_HZ]), "--json")
    assert [json.loads(line)["alarm"] for line in result.stdout.splitlines()] == [False]
    assert result.stderr.count("cannot be mode 1") == 9
    assert "cannot be mode 1" in cli.error(command, cli.table("day.csv", [wrong]))


def test_plan_needs_a_deeper_crack_at_the_tip_and_under_more_noise(cli):
    (quiet,), (loud,) = cli.json("plan"), cli.json("plan", "--noise", 1e-3)
    assert quiet["frequencies_hz"] == pytest.approx(HEALTHY_HZ, rel=0.01)
    assert quiet["sample_rate_hz"] > 2 * HEALTHY_HZ[-1]
    depths = [crack["depth_mm"] for crack in quiet["smallest_cracks"]]
    assert depths[-1] > depths[5] < loud["smallest_cracks"][5]["depth_mm"]
    assert "Put the sensor at" in cli.text("plan")
