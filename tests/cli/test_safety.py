"""What a user types must neither destroy the node's files nor drive the terminal."""

import numpy as np
import pytest
from click.testing import CliRunner

from modeshift.adapters.state.latch import Latch, read_acknowledgements
from modeshift.cli import main
from modeshift.diagnosis.memory import Alarm
from modeshift_bridge.vibration import tap
from tests.support.commands import CONFIG, Commands
from tests.support.diagnosing import NOW
from tests.support.node import HEALTHY_HZ
from tests.support.reports import report, store_reports

HOSTILE = "\x1b]0;title\x07caf\udce9"


@pytest.fixture
def cli(tmp_path):
    return Commands(tmp_path, CONFIG + "sample_rate_hz = 3200\n")


@pytest.mark.parametrize(
    "out", ["state/history.db", "state/alarms/arm.json", "link/history.db", "node.toml"]
)
def test_the_page_never_replaces_the_state_or_the_configuration(cli, out):
    store_reports(cli.folder / "state", [report(0)])
    (cli.folder / "link").symlink_to("state")
    before = (cli.folder / "state/history.db").read_bytes(), cli.config.read_bytes()
    assert "write to" in cli.error("report", "-o", cli.folder / out)
    assert before == ((cli.folder / "state/history.db").read_bytes(), cli.config.read_bytes())


def test_a_file_name_stays_text_on_a_terminal(cli):
    good, bad = (cli.folder / f"{HOSTILE}{suffix}" for suffix in (".npy", ".csv"))
    np.save(good, tap(HEALTHY_HZ, np.random.default_rng(0)))
    bad.write_text("nothing\n")
    for command, path in [("modes", good), ("modes", bad), ("calibrate", bad)]:
        arguments = [command, str(path), "--config", str(cli.config)]
        shown = CliRunner().invoke(main, arguments, color=True, catch_exceptions=False).output
        assert r"\x1b]0;title\x07caf" in shown
        assert "\x1b" not in shown


def test_a_note_that_is_not_utf_8_is_kept_as_text(cli):
    cli.calibrate(HEALTHY_HZ, "--note", HOSTILE)
    assert "\x1b" not in cli.text("baselines")
    Latch(cli.folder / "state", "arm").set(Alarm(raised=NOW, state="crack"))
    assert "\x1b" not in cli.text("ack", "--note", HOSTILE, "--who", HOSTILE)
    (record,) = read_acknowledgements(cli.folder / "state", "arm")
    assert record.note == record.who == cli.json("baselines")[0]["note"] == "\x1b]0;title\x07caf?"


def test_each_acknowledgement_records_who_when_and_why(cli, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "inspector")
    latch = Latch(cli.folder / "state", "arm")
    for year, note in [(2025, "weld ground out"), (2026, "")]:
        alarm = Alarm(raised=NOW.replace(year=year), state="crack")
        latch.set(alarm)
        assert cli.json("ack", "--note", note)[0]["who"] == "inspector"
        latch.set(alarm)  # as if the daemon had been updating the file just then
        assert "no alarm is open" in cli.text("ack")
    records = read_acknowledgements(cli.folder / "state", "arm")
    assert [(r.alarm.raised.year, r.note) for r in records] == [
        (2025, "weld ground out"),
        (2026, ""),
    ]
    assert records[0].time <= records[1].time
