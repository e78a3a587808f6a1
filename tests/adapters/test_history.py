import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from modeshift.adapters.history import outbox as outbox_module
from modeshift.adapters.history.outbox import Outbox
from modeshift.adapters.history.pages import PAGE_BYTES
from modeshift.adapters.history.queries import (
    latest_report,
    read_checkpoint,
    read_history,
    unsent_count,
)
from modeshift.adapters.history.schema import database_path
from modeshift.adapters.state import alarm_recordings
from modeshift.errors import StateError
from modeshift.measurements import Recording
from tests.support.diagnosing import NOW
from tests.support.reports import report


@pytest.fixture
def outbox(tmp_path):
    with closing(Outbox(tmp_path, max_reports=1000)) as opened:
        yield opened


def stored(state_dir, **query):
    return [int(entry.id) for entry in read_history(state_dir, **query)]


def numbers(entries):
    return [int(entry.report.id) for entry in entries]


def deliver(outbox, count=10_000):
    entries = []
    while len(entries) < count and (page := outbox.offer(min(100, count - len(entries)))):
        entries += page
    for entry in entries:
        outbox.mark_delivered(entry)
    return numbers(entries)


def reopen(state_dir):
    """As a daemon that starts, and has had time to look the history over."""
    outbox = Outbox(state_dir, 1000)
    for _ in range(3):
        outbox.maintain()
    return closing(outbox)


@pytest.fixture
def history(outbox, tmp_path):
    """The bytes of 300 reports, of which the last 100 are unsent."""
    outbox.add(map(report, range(300)), {"arm": b"what it knew"})
    deliver(outbox, 200)
    outbox.close()
    return bytearray(database_path(tmp_path).read_bytes())


def place_of(history, number):
    return history.index(f"{number:032d}".encode())


def test_a_report_stays_in_the_outbox_until_delivered(outbox, tmp_path):
    outbox.add(map(report, range(5)))
    first, *_ = outbox.offer(10)
    outbox.mark_delivered(first)
    assert outbox.offer(10) == []
    outbox.rewind()
    assert numbers(outbox.offer(3)) == [1, 2]
    outbox.close()
    with reopen(tmp_path) as reopened:
        assert (numbers(reopened.offer(10)), reopened.backlog) == ([1, 2, 3, 4], 4)
    assert (stored(tmp_path), unsent_count(tmp_path)) == ([0, 1, 2, 3, 4], 4)


def test_history_is_in_order_of_arrival_whatever_the_clock_did(outbox, tmp_path):
    outbox.add([report(9), report(2, alarm=True), report(5, "other"), report(3)])
    assert list(read_history(tmp_path, "other")) == [report(5, "other")]
    assert stored(tmp_path, beam="arm") == [9, 2, 3]
    hour = timedelta(hours=1)
    assert stored(tmp_path, since=NOW + 3 * hour, until=NOW + 9 * hour) == [5, 3]
    assert latest_report(tmp_path, "arm") == report(3)
    assert latest_report(tmp_path, "none") is None


def test_no_history_yet_is_an_empty_one(tmp_path):
    assert (stored(tmp_path), list(tmp_path.iterdir())) == ([], [])


def test_at_the_limit_routine_reports_of_the_busiest_beam_go_and_are_counted(outbox, tmp_path):
    outbox.add([report(0, alarm=True), report(1, "quiet")])
    for start in range(2, 3002, 100):
        outbox.add(map(report, range(start, start + 100)))
    kept = stored(tmp_path)
    assert len(kept) <= 1000
    assert kept == [0, 1, *range(3004 - len(kept), 3002)]
    assert outbox.losses == {"dropped_unsent": 3002 - len(kept)}
    assert outbox.backlog == len(kept)


@pytest.mark.parametrize("flood_has_alarm", [False, True])
def test_a_flood_costs_only_its_source_and_never_the_report_that_raised_the_alarm(
    tmp_path, flood_has_alarm
):
    with closing(Outbox(tmp_path, 2000)) as outbox:
        outbox.add(report(number, "quiet") for number in range(800))
        outbox.add([report(800, alarm=True)])
        for start in range(1000, 4000, 100):
            outbox.add(
                report(number, alarm=flood_has_alarm) for number in range(start, start + 100)
            )
        outbox.add([report(4000)])
    kept = stored(tmp_path)
    assert (kept[:801], kept[-2:]) == (list(range(801)), [3999, 4000])


def test_what_a_full_disk_refuses_is_published_from_memory_and_stored_later(outbox, tmp_path):
    outbox.add([report(0)])
    outbox._db.execute("PRAGMA max_page_count = 1")  # SQLite then fails as on a full disk
    outbox.add(map(report, range(1, 40)))
    assert "full" in outbox.problem
    assert deliver(outbox, 30) == list(range(30))
    in_flight = outbox.offer(5)
    outbox._db.execute("PRAGMA max_page_count = 100000")
    outbox.commit()
    for entry in in_flight:
        outbox.mark_delivered(entry)
    assert (outbox.problem, stored(tmp_path)) == (None, list(range(40)))
    assert (outbox.backlog, deliver(outbox)) == (5, list(range(35, 40)))


def test_memory_for_a_full_disk_is_bounded_with_alarms_dropped_last(outbox, tmp_path, monkeypatch):
    monkeypatch.setattr(outbox_module, "MAX_HELD", 50)
    outbox._db.execute("PRAGMA max_page_count = 1")
    outbox.add(report(number, alarm=number == 0) for number in range(60))
    outbox._db.execute("PRAGMA max_page_count = 100000")
    assert not outbox.close()
    assert stored(tmp_path) == [0, *range(11, 60)]
    with reopen(tmp_path) as reopened:
        assert reopened.losses == {"dropped_unsent": 10}


@pytest.mark.parametrize("number", [100, 250])
@pytest.mark.parametrize(("offset", "bit"), [(31, 1), (-2, 4), (5, 128)])
def test_a_flipped_bit_costs_one_report_and_is_counted(
    history, tmp_path, caplog, number, offset, bit
):
    """In turn it changes a value, breaks the JSON, and breaks the UTF-8."""
    history[place_of(history, number) + offset] ^= bit
    database_path(tmp_path).write_bytes(history)
    others = [n for n in range(300) if n != number]
    assert stored(tmp_path) == others
    assert "1 damaged reports" in caplog.text
    with reopen(tmp_path) as outbox:
        assert deliver(outbox) == [n for n in others if n >= 200]
        assert (outbox.losses, outbox.backlog) == ({"damaged_reports": 1}, 0)


def test_a_zeroed_page_among_sent_reports_is_found_and_costs_only_its_own(history, tmp_path):
    start = place_of(history, 100) // PAGE_BYTES * PAGE_BYTES
    lost = history[start : start + PAGE_BYTES].count(b'"schema"')
    history[start : start + PAGE_BYTES] = bytes(PAGE_BYTES)
    database_path(tmp_path).write_bytes(history)
    assert len(stored(tmp_path)) == 300 - lost
    with reopen(tmp_path) as outbox:
        assert outbox.losses == {"damaged_reports": lost, "damaged_databases": 1}
        assert deliver(outbox) == list(range(200, 300))
    assert len(stored(tmp_path)) == 300 - lost
    assert read_checkpoint(tmp_path, "arm") == b"what it knew"


@pytest.mark.parametrize(
    "zeroed", [slice(100), slice(PAGE_BYTES), slice(PAGE_BYTES, 2 * PAGE_BYTES)]
)
def test_a_zeroed_header_or_root_costs_no_report(history, tmp_path, zeroed):
    history[zeroed] = bytes(len(history[zeroed]))
    database_path(tmp_path).write_bytes(history)
    assert stored(tmp_path) == list(range(300))
    with reopen(tmp_path) as outbox:
        assert outbox.losses == {"damaged_databases": 1}
        assert deliver(outbox)[-100:] == list(range(200, 300))
    assert stored(tmp_path) == list(range(300))


def test_reports_longer_than_a_page_are_rescued_and_each_damaged_file_is_kept(outbox, tmp_path):
    reports = [replace(report(n), explanation="long " * 300 * n) for n in range(12)]
    outbox.add(reports)
    outbox.close()
    for _ in range(2):
        with database_path(tmp_path).open("r+b") as file:
            file.write(bytes(100))
        with reopen(tmp_path):
            assert list(read_history(tmp_path)) == reports
    kept = {path.name for path in tmp_path.glob("*damaged*.db")}
    assert kept == {"history.damaged.db", "history.damaged-2.db"}


@pytest.mark.parametrize("kept_share", [0.0001, 0.5, 0.97])
def test_a_truncated_database_keeps_every_report_before_the_cut(history, tmp_path, kept_share):
    left = history[: round(len(history) * kept_share)]
    whole = left[: len(left) // PAGE_BYTES * PAGE_BYTES].count(b'"schema"')
    database_path(tmp_path).write_bytes(left)
    with reopen(tmp_path) as outbox:
        outbox.add([report(300)])
        assert (outbox.problem, outbox.losses["damaged_databases"]) == (None, 1)
        assert deliver(outbox)[-1] == 300
    assert stored(tmp_path)[:whole] == list(range(whole))
    assert whole >= 250 * kept_share - 1


def test_a_flipped_bit_in_the_log_left_by_a_crash_costs_one_report(outbox, tmp_path):
    for number in range(30):
        outbox.add([report(number)])
    crashed = shutil.copytree(
        tmp_path, tmp_path / "crashed", ignore=shutil.ignore_patterns("*-shm")
    )
    log = bytearray((crashed / "history.db-wal").read_bytes())
    log[log.rindex(f"{10:032d}".encode())] ^= 1
    (crashed / "history.db-wal").write_bytes(log)
    with reopen(crashed) as reopened:
        assert deliver(reopened) == [n for n in range(30) if n != 10]
        assert reopened.losses["damaged_reports"] == 1


@pytest.mark.parametrize("seed", range(40))
def test_no_flipped_bit_stops_delivery_or_changes_a_report(history, tmp_path, seed):
    """Half of the flips strike the first pages, which hold the structure."""
    rng = np.random.default_rng(seed)
    used = np.flatnonzero(history[: 8 * PAGE_BYTES] if seed % 2 else history)
    history[rng.choice(used[used >= 64])] ^= 1 << rng.integers(8)
    database_path(tmp_path).write_bytes(history)
    with reopen(tmp_path) as outbox:
        outbox.add([report(300)])
        outbox.maintain()
        delivered, lost = deliver(outbox), outbox.losses["damaged_reports"]
    reports = list(read_history(tmp_path))
    assert reports == [report(int(each.id)) for each in reports]
    assert len(reports) + lost == 301
    assert lost <= 2
    assert {int(each.id) for each in reports if int(each.id) >= 200} <= set(delivered)


def test_damage_while_running_does_not_hide_new_reports_from_the_publisher(outbox, tmp_path):
    outbox.add(map(report, range(300)))
    deliver(outbox)
    outbox._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    outbox._db.execute("PRAGMA shrink_memory")
    database_path(tmp_path).write_bytes(b"\xff" * 100_000)
    outbox.add([report(300)])
    outbox.commit()
    assert (deliver(outbox), stored(tmp_path)) == ([300], [300])


@pytest.mark.parametrize("pattern", ["history.db", "history.db-wal", "history.db*"])
def test_a_history_deleted_under_the_daemon_is_put_back(outbox, tmp_path, caplog, pattern):
    outbox.add(map(report, range(5)))
    for path in tmp_path.glob(pattern):
        path.unlink()
    outbox.add([report(5)])
    assert stored(tmp_path) == deliver(outbox) == list(range(6))
    assert "was deleted" in caplog.text


def test_a_newer_format_is_left_alone(tmp_path):
    with closing(sqlite3.connect(database_path(tmp_path))) as db:
        db.execute("PRAGMA user_version = 99")
    for attempt in (lambda: Outbox(tmp_path, 1000), lambda: stored(tmp_path)):
        with pytest.raises(StateError, match="newer release"):
            attempt()


def test_alarm_recordings_are_bounded_and_one_that_raised_an_alarm_goes_last(tmp_path, monkeypatch):
    monkeypatch.setattr(alarm_recordings, "MAX_BYTES", 50_000)
    for name in "gfedcba":
        kept = alarm_recordings.AlarmRecordings(tmp_path, "arm")
        kept.keep(name, Recording(np.ones((1000, 1)), 100.0), raises_alarm=name in "ge")
    files = sorted((tmp_path / "recordings" / "arm").iterdir())
    assert [file.name for file in files] == ["000001-g.npy", "000003-e.npy", "000007-a.npy"]
    assert np.load(files[0])[-1].tolist() == [9.99, 1.0]
