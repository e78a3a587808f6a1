"""calibrate, locate, replay, baselines, ack and plan, as a user calls them."""

import json

import jsonschema
import pytest
from click.testing import CliRunner

from modeshift.adapters.state.latch import Latch
from modeshift.cli import main
from modeshift.config import load_config
from modeshift.errors import InputError
from modeshift.measurements import Reading
from modeshift.node.stored_monitor import LiveMonitor
from tests.support.cases import solid_cases, table5
from tests.support.commands import CONFIG, Commands

CASES = solid_cases("depths")
HEALTHY_HZ = CASES[0].healthy_hz
CRACKED_HZ = HEALTHY_HZ * (1 - CASES[1].rfs)


@pytest.fixture
def cli(tmp_path):
    return Commands(tmp_path)


def live(cli):
    config = load_config(cli.config)
    return LiveMonitor(config.beam(None), config.state_dir)


def raise_alarm(cli):
    cli.calibrate(HEALTHY_HZ)
    monitor = live(cli)
    assert [monitor.observe(Reading(CRACKED_HZ)).alarm for _ in range(3)][-1]
    return monitor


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
    reports = cli.json("replay", cli.table("day.csv", [*[CRACKED_HZ] * 3, HEALTHY_HZ]))
    assert [(report["state"], report["alarm"]) for report in reports] == [
        ("crack", False), ("crack", False), ("crack", True), ("healthy", True),
    ]  # fmt: skip
    assert sorted((cli.folder / "state").rglob("*")) == before


def test_an_alarm_outlives_a_restart_and_a_damaged_file_until_ack(cli):
    raise_alarm(cli)
    (cli.folder / "state/alarms/arm.json").write_bytes(b"")
    restarted = live(cli)
    assert restarted.observe(Reading(HEALTHY_HZ)).alarm
    assert "acknowledged" in cli.text("ack")
    assert not restarted.observe(Reading(HEALTHY_HZ)).alarm
    assert "no alarm" in cli.text("ack")


def test_replacing_the_baseline_under_an_alarm_needs_confirmation(cli):
    monitor = raise_alarm(cli)
    assert "--yes" in cli.error("calibrate", cli.table("now.csv", [CRACKED_HZ] * 9))
    assert "--yes" in cli.error("baselines", "--restore", 1)
    assert cli.calibrate(CRACKED_HZ, "--yes")["baseline"] == 2
    report = monitor.observe(Reading(CRACKED_HZ))
    assert (report.state, report.alarm) == ("healthy", True)
    assert Latch(cli.folder / "state", "arm").is_set


def test_a_cut_line_cannot_pass_for_damage(cli):
    cli.calibrate(HEALTHY_HZ)
    with pytest.raises(InputError, match="cannot be mode 1"):
        live(cli).observe(Reading(HEALTHY_HZ - [4, 0, 0, 0, 0, 0, 0, 0]))


def test_plan_needs_a_deeper_crack_at_the_tip_and_under_more_noise(cli):
    (quiet,), (loud,) = cli.json("plan"), cli.json("plan", "--noise", 1e-3)
    assert quiet["frequencies_hz"] == pytest.approx(HEALTHY_HZ, rel=0.01)
    assert quiet["sample_rate_hz"] > 2 * HEALTHY_HZ[-1]
    depths = [crack["depth_mm"] for crack in quiet["smallest_cracks"]]
    assert depths[-1] > depths[5] < loud["smallest_cracks"][5]["depth_mm"]
    assert "Put the sensor at" in cli.text("plan")
