import re
from contextlib import closing

import pytest
from msgspec.structs import replace

from modeshift.adapters.history.outbox import Outbox
from modeshift.adapters.state.latch import Latch
from modeshift.diagnosis.monitor import Alarm
from tests.support.commands import Commands
from tests.support.diagnosing import NOW
from tests.support.node import CRACKED_HZ, HEALTHY_HZ
from tests.support.reports import report


@pytest.fixture
def cli(tmp_path):
    return Commands(tmp_path)


def page(cli, reports, *options):
    (cli.folder / "state").mkdir(exist_ok=True)
    with closing(Outbox(cli.folder / "state", 100_000)) as store:
        store.add(reports)
    cli.text("report", "--out", cli.folder / "page.html", *options)
    return (cli.folder / "page.html").read_text()


def test_a_crack_is_drawn_with_its_margin_and_nothing_is_fetched(cli):
    reports = [report(n, alarm=n > 5) for n in range(10)]
    html = page(cli, reports, "--stress-mpa", 200, "--toughness", 50)
    assert "Crack found" in html
    assert ">310 mm</text>" in html
    # 200 MPa on a 1.5 mm crack in 5 mm, where the bending factor is 1.10.
    assert "15.1 MPa√m" in html
    assert not re.search(r"src=|href=|url\(|<script", html)


def test_an_open_alarm_shows_its_cause_though_the_beam_reads_well(cli):
    Latch(cli.folder / "state", "arm").set(Alarm(raised=NOW, state="crack"))
    html = page(cli, [report(0, alarm=True), report(1)])
    assert "Crack found: alarm open" in html
    assert "says: no damage found" in html


def test_old_news_is_not_shown_as_health(cli):
    html = page(cli, [report(-100_000)])
    assert "No reading is more recent" in html
    assert "verdict good" not in html


def test_stored_text_stays_text(cli):
    html = page(cli, [replace(report(0), explanation="<script>alert(1)</script>")])
    assert "&lt;script&gt;" in html


def test_the_page_does_not_grow_with_the_history(cli):
    assert len(page(cli, [report(n) for n in range(9000)])) < 60_000


def test_an_empty_history_is_named(cli):
    assert "no reports of arm" in cli.error("report")


def test_one_cracked_row_is_headed_as_a_crack(cli):
    cli.calibrate(HEALTHY_HZ)
    cli.text("report", cli.table("today.csv", [CRACKED_HZ]), "--out", cli.folder / "page.html")
    assert "<title>arm: Crack found" in (cli.folder / "page.html").read_text()
