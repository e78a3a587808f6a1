import re
from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from modeshift.adapters.state.latch import Latch
from modeshift.diagnosis.memory import Alarm, FirstSighting
from tests.support.commands import CONFIG, Commands
from tests.support.diagnosing import NOW
from tests.support.node import CRACKED_HZ, HEALTHY_HZ
from tests.support.reports import report, store_reports

LOAD = ("--stress-mpa", 200, "--toughness")


@pytest.fixture
def cli(tmp_path):
    return Commands(tmp_path)


def page(cli, reports, *options):
    if reports:
        store_reports(cli.folder / "state", reports)
    cli.text("report", "--out", cli.folder / "page.html", *options)
    return (cli.folder / "page.html").read_text(encoding="utf-8")


def verdict(html):
    """The words in the verdict box."""
    box = re.search(r'<div class="verdict.*?</div>', html, re.DOTALL).group()
    return " ".join(re.sub(r"<.*?>", " ", box).split())


def raise_alarm(cli, **fields):
    Latch(cli.folder / "state", "arm").set(Alarm(raised=NOW, state="crack", **fields))


def table(cli, *rows):
    scatter = np.random.default_rng(1).normal(1, 2e-6, np.shape(rows))
    return cli.table("today.csv", rows * scatter)


def test_a_crack_is_drawn_with_its_margin_and_nothing_is_fetched(cli):
    html = page(cli, [report(n, alarm=n > 5) for n in range(10)], *LOAD, 26.15)
    assert verdict(html).startswith("Crack found")
    assert ">310 mm</text>" in html
    # 200 MPa on a 1.5 mm crack in 5 mm, where the bending factor is 1.10. At 2.5 mm it is 1.475.
    assert "15.1 MPa√m" in html
    assert ">2.50 mm" in html and ">1.00 mm" in html
    assert "past critical" not in html
    assert not re.search(r"src=|href=|url\(|<script", html)


def test_past_critical_is_in_the_verdict(cli):
    assert "past critical" in verdict(page(cli, [report(0, alarm=True)], *LOAD, 10))


def test_the_margin_takes_the_configured_load_and_the_section_at_the_crack(tmp_path):
    tapered = CONFIG.replace("thickness_mm = 5", "thickness_mm = [5.62, 3.62]")
    cli = Commands(tmp_path, tapered + "stress_mpa = 200\ntoughness_mpa_sqrt_m = 50\n")
    assert "15.1 MPa√m" in page(cli, [report(0, alarm=True)])


def test_days_that_outlast_the_given_load_are_not_the_headline(cli):
    cracked = report(0, alarm=True)
    growth = replace(cracked.growth, days_left=(40.0, 90.0))
    cracked = replace(cracked, cracks=[replace(cracked.cracks[0], growth=growth)], growth=growth)
    assert "40 to 90 days left" in verdict(page(cli, [cracked]))
    words = verdict(page(cli, [], *LOAD, 19))
    assert "it breaks at 1.9" in words and "days left" not in words


@pytest.mark.parametrize("options", [(), ("--since", "2027-01-01T03:00")])
def test_an_open_alarm_shows_its_cause_though_the_beam_reads_well(cli, options):
    raise_alarm(cli)
    words = verdict(page(cli, [report(n, alarm=n == 0) for n in range(9)], *options))
    assert words.startswith("Crack found: alarm open A crack at 310 mm")
    assert "says: no damage found" in words


def test_an_open_alarm_heads_the_page_though_its_report_is_lost(cli):
    raise_alarm(cli, first=FirstSighting(NOW, 310.0, 1.5))
    words = verdict(page(cli, [report(5)]))
    assert words.startswith("Crack found: alarm open It was raised by a crack at 310 mm")


def test_an_acknowledged_crack_stays_in_sight_under_ice_with_who_saw_it(cli):
    raise_alarm(cli)
    cli.text("ack", "--who", "night shift", "--note", "<i>dye</i> test booked")
    iced = replace(report(1), state="disturbed", cause="coating")
    html = page(cli, [report(0, alarm=True), iced])
    assert verdict(html).startswith("Crack found A crack at 310 mm")
    assert "(ice, snow or rain)" in verdict(html)
    assert "night shift" in html and "&lt;i&gt;dye&lt;/i&gt; test booked" in html


def test_what_looked_like_a_crack_for_hours_does_not_head_the_page_later(cli):
    perched = [replace(report(n, alarm=True), alarm=False) for n in range(5)]
    iced = replace(report(5), state="disturbed", cause="coating")
    assert verdict(page(cli, [*perched, iced])).startswith("Disturbed")


def test_a_crack_at_a_weld_keeps_its_place_though_it_last_read_as_a_clamp(cli):
    words = verdict(page(cli, [report(0, alarm=True), replace(report(1), state="root")]))
    assert words.startswith("Crack found") and "says: loose clamp" in words


def test_old_days_left_carry_their_date(cli):
    old = report(-2400, alarm=True)
    growth = replace(old.growth, days_left=(40.0, 90.0))
    old = replace(old, cracks=[replace(old.cracks[0], growth=growth)], growth=growth)
    assert "40 to 90 days left, as of 2026-09-23" in verdict(page(cli, [old]))


def test_a_repaired_beam_reads_well(cli):
    html = page(cli, [report(n, alarm=n < 3) for n in range(9)])
    assert verdict(html).startswith("No damage found")


def test_the_baseline_and_the_smallest_visible_crack_are_given(cli):
    cli.calibrate(HEALTHY_HZ, "--note", "new bolts")
    html = page(cli, [report(0)])
    assert "new bolts" in html
    assert re.search(r"A crack 0\.\d+ mm deep, over most", html)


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


@pytest.mark.parametrize("after", [0, 1])
def test_one_cracked_row_is_headed_as_a_crack(cli, after):
    cli.calibrate(HEALTHY_HZ)
    words = verdict(page(cli, [], table(cli, CRACKED_HZ, *[HEALTHY_HZ] * after)))
    assert words.startswith("Crack found, but not beyond doubt A crack at 310 mm")


def test_a_cracked_row_that_many_deny_is_still_mentioned(cli):
    cli.calibrate(HEALTHY_HZ)
    words = verdict(page(cli, [], table(cli, CRACKED_HZ, *[HEALTHY_HZ] * 5)))
    assert words.startswith("No damage found")
    assert "earlier readings showed damage" in words


def test_rows_without_times_are_numbered_and_get_no_forecast(cli):
    cli.calibrate(HEALTHY_HZ)
    rows = np.linspace(HEALTHY_HZ, CRACKED_HZ, 40)
    html = page(cli, [], table(cli, *rows))
    assert "numbered in order" in html
    assert 'class="forecast"' not in html and 'class="urgent"' not in html


def test_the_page_never_replaces_a_file_that_it_reads(cli):
    cli.calibrate(HEALTHY_HZ)
    path = table(cli, HEALTHY_HZ)
    assert "one of the files" in cli.error("report", path, "--out", path)


def test_since_later_than_every_row_is_named(cli):
    cli.calibrate(HEALTHY_HZ)
    late = (NOW + timedelta(days=36500)).isoformat()
    assert "no reports of arm" in cli.error("report", table(cli, HEALTHY_HZ), "--since", late)
