import sqlite3
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest

from modeshift.adapters.history import outbox as store_module
from modeshift.adapters.history.outbox import Store
from modeshift.adapters.history.queries import latest_report, read_history, unsent_count
from modeshift.adapters.history.schema import database_path
from modeshift.adapters.state import alarm_recordings
from modeshift.errors import StateError
from modeshift.measurements import Recording
from tests.support.diagnosing import NOW
from tests.support.reports import report


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path, max_reports=1000)) as opened:
        yield opened


def stored(state_dir, **query):
    return [int(entry.id) for entry in read_history(state_dir, **query)]


def test_a_report_stays_in_the_outbox_until_acknowledged(store, tmp_path):
    store.add(map(report, range(5)))
    first, second, *rest = store.unsent(0, 10)
    store.acknowledge(first.seq)
    assert store.unsent(0, 2) == [second, rest[0]]
    store.close()
    with closing(Store(tmp_path, 1000)) as reopened:
        assert (reopened.unsent(0, 10), reopened.backlog) == ([second, *rest], 4)
    assert (stored(tmp_path), unsent_count(tmp_path)) == ([0, 1, 2, 3, 4], 4)


def test_history_is_in_order_of_arrival_whatever_the_clock_did(store, tmp_path):
    store.add([report(9), report(2, alarm=True), report(5, "other"), report(3)])
    assert list(read_history(tmp_path, "other")) == [report(5, "other")]
    assert stored(tmp_path, beam="arm") == [9, 2, 3]
    hour = timedelta(hours=1)
    assert stored(tmp_path, since=NOW + 3 * hour, until=NOW + 9 * hour) == [5, 3]
    assert latest_report(tmp_path, "arm") == report(3)
    assert latest_report(tmp_path, "none") is None


def test_no_history_yet_is_an_empty_one(tmp_path):
    assert (stored(tmp_path), list(tmp_path.iterdir())) == ([], [])


def test_at_the_limit_routine_reports_of_the_busiest_beam_go_and_are_counted(store, tmp_path):
    store.add([report(0, alarm=True), report(1, "quiet")])
    for start in range(2, 3002, 100):
        store.add(map(report, range(start, start + 100)))
    kept = stored(tmp_path)
    assert len(kept) <= 1000
    assert kept == [0, 1, *range(3004 - len(kept), 3002)]
    assert store.losses == {"dropped_unsent": 3002 - len(kept)}
    assert store.backlog == len(kept)


def test_a_history_full_of_alarms_still_takes_new_reports(store, tmp_path):
    store.add(report(number, alarm=True) for number in range(1000))
    store.add([report(1000)])
    assert stored(tmp_path) == list(range(10, 1001))


def test_a_full_disk_holds_reports_in_memory_with_alarms_dropped_last(store, tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MAX_HELD", 50)
    store._db.execute("PRAGMA max_page_count = 1")  # SQLite then fails as on a full disk
    store.add(report(number, alarm=number == 0) for number in range(60))
    assert "full" in store.problem
    assert (store.unsent(0, 10), store.backlog) == ([], 50)
    store._db.execute("PRAGMA max_page_count = 100000")
    store.commit()
    assert (store.problem, stored(tmp_path)) == (None, [0, *range(11, 60)])
    store.close()
    with closing(Store(tmp_path, 1000)) as reopened:
        assert reopened.losses == {"dropped_unsent": 10}


@pytest.mark.parametrize(("kept_share", "rescued"), [(0.0001, 0), (0.5, 100), (0.97, 250)])
def test_a_truncated_database_is_set_aside_and_rescued(store, tmp_path, kept_share, rescued):
    store.add(map(report, range(300)))
    store.close()
    path = database_path(tmp_path)
    path.write_bytes(path.read_bytes()[: round(path.stat().st_size * kept_share)])
    with closing(Store(tmp_path, 1000)) as reopened:
        reopened.add([report(300)])
        assert (reopened.problem, reopened.losses) == (None, {"damaged_databases": 1})
        *old, new = stored(tmp_path)
        assert (old, new) == (list(range(len(old))), 300)
        assert len(old) >= rescued
        assert reopened.backlog == len(old) + 1
    assert (tmp_path / "history.damaged.db").exists()


def test_damage_while_running_does_not_hide_new_reports_from_the_publisher(store, tmp_path):
    store.add(map(report, range(300)))
    passed_seq = store.unsent(0, 300)[-1].seq
    store._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    store._db.execute("PRAGMA shrink_memory")
    database_path(tmp_path).write_bytes(b"\xff" * 100_000)
    store.add([report(300)])
    store.commit()
    assert (len(store.unsent(passed_seq, 10)), stored(tmp_path)) == (1, [300])


def test_a_newer_format_is_left_alone(tmp_path):
    with closing(sqlite3.connect(database_path(tmp_path))) as db:
        db.execute("PRAGMA user_version = 99")
    for attempt in (lambda: Store(tmp_path, 1000), lambda: stored(tmp_path)):
        with pytest.raises(StateError, match="newer release"):
            attempt()


def test_alarm_recordings_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(alarm_recordings, "MAX_BYTES", 50_000)
    for name in "edcba":
        kept = alarm_recordings.AlarmRecordings(tmp_path, "arm")
        kept.keep(name, Recording(np.ones((1000, 1)), 100.0))
    files = sorted((tmp_path / "recordings" / "arm").iterdir())
    assert [file.name for file in files] == ["000003-c.npy", "000004-b.npy", "000005-a.npy"]
    assert np.load(files[0])[-1].tolist() == [9.99, 1.0]
