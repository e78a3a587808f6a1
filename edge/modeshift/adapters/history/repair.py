"""Finds damage in the history, and makes a new file of what is left."""

import logging
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

from modeshift.adapters.history.pages import salvage_reports
from modeshift.adapters.history.schema import (
    LAST_SEQ,
    RECORD,
    DamageError,
    alarm_rank,
    check_format,
    check_outbox,
    check_table,
    count_loss,
    insert_report,
    intact_report,
    open_database,
)
from modeshift.adapters.state.atomic import sync_folder

log = logging.getLogger(__name__)

SCRUB_ROWS = 500
_FILES = ("-wal", "-shm", "")
_LOST = ("dropped_unsent", "dropped_sent", "damaged_reports")


def check_log(path: Path) -> None:
    """Call before opening. SQLite silently drops all of its log that follows a damaged page."""
    logged = salvage_reports(path, only_log=True) if path.exists() else []
    if newest := max((seq for seq, _, _ in logged), default=0):
        with closing(_open_to_read(path)) as db:
            (reached,) = db.execute(LAST_SEQ).fetchone() if check_format(db, path) else (0,)
        if newest > reached:
            raise DamageError("its log holds reports that SQLite cannot reach")


def scrub(db: sqlite3.Connection, after_seq: int) -> tuple[int, list[int]]:
    """Read the next rows. Returns where to go on, or 0 at the end, and the damaged ones.

    Raises if more than single reports is damaged.
    """
    if not after_seq:
        db.execute("PRAGMA shrink_memory")  # the disk is to be read, and not the cache
        check_outbox(db)
        check_table(db, "losses")
        check_table(db, "checkpoints")
    rows = db.execute(
        f"SELECT {RECORD}, beam, time, alarm > 0 FROM reports WHERE seq > ? ORDER BY seq LIMIT ?",
        (after_seq, SCRUB_ROWS),
    ).fetchall()
    damaged = []
    for seq, body, crc, *labels in rows:
        report = intact_report(seq, body, crc)
        if seq <= after_seq or (
            report and labels != [report.beam, report.time.timestamp(), report.alarm]
        ):
            raise DamageError(f"report {seq} is filed in the wrong place")
        damaged += [] if report else [seq]
        after_seq = seq
    return after_seq if len(rows) == SCRUB_ROWS else 0, damaged


def set_report_aside(db: sqlite3.Connection, seq: int) -> None:
    db.execute("INSERT INTO damaged_reports SELECT body FROM reports WHERE seq = ?", (seq,))
    db.execute("DELETE FROM outbox WHERE seq = ?", (seq,))
    if db.execute("DELETE FROM reports WHERE seq = ?", (seq,)).rowcount != 1:
        raise DamageError(f"report {seq} is filed in the wrong place")
    count_loss(db, "damaged_reports", 1)


def rescue(path: Path, last_seq: int) -> None:
    """Set a damaged database aside, and put all that is intact in it into a new one."""
    with closing(open_database(_empty_draft(path))) as new, new:
        had_alarm: dict[str, bool] = {}
        rescued = 0
        for seq, report, body in salvage_reports(path):
            insert_report(
                new, seq, report, body, alarm_rank(report, had_alarm.get(report.beam, False))
            )
            had_alarm[report.beam] = report.alarm
            rescued, last_seq = rescued + 1, max(last_seq, seq)

        new.executemany(
            "INSERT OR IGNORE INTO checkpoints VALUES (?, ?)", _rows(path, "checkpoints") or []
        )
        unsent = _rows(path, "outbox")
        new.executemany("INSERT OR IGNORE INTO outbox VALUES (?)", unsent or [])
        try:
            check_outbox(new)
        except DamageError:
            unsent = None
        # With no sure record of what was sent, sending it again is the safe error.
        known_seq = _counts(path, "sqlite_sequence").get("reports", 0)
        new.execute("DELETE FROM outbox WHERE seq NOT IN (SELECT seq FROM reports)")
        new.execute(
            "INSERT OR IGNORE INTO outbox SELECT seq FROM reports WHERE seq > ?",
            (0 if unsent is None else known_seq,),
        )

        # Every report took a number, so those that are neither here nor counted were lost now.
        losses = Counter(_counts(path, "losses"))
        last_seq = max(last_seq, known_seq)
        lost = max(0, last_seq - rescued - sum(losses[name] for name in _LOST))
        for name, number in (losses + Counter(damaged_reports=lost, damaged_databases=1)).items():
            count_loss(new, name, number)
        new.execute("DELETE FROM sqlite_sequence")
        new.execute("INSERT INTO sqlite_sequence VALUES ('reports', ?)", (last_seq,))
    kept = _adopt_draft(path)
    log.error(
        "%s was damaged: %d reports rescued, %d lost; it is kept as %s", path, rescued, lost, kept
    )


def restore(db: sqlite3.Connection, path: Path) -> None:
    """Put back a file that was deleted or replaced while `db` had it open, and close `db`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(_empty_draft(path))) as copy:
        db.backup(copy)
    db.close()
    if not path.exists():
        _remove(path)
    _adopt_draft(path)
    log.error("%s was deleted or replaced while the daemon ran, and has been put back", path)


def _open_to_read(path: Path) -> sqlite3.Connection:
    """Closing one that may write would delete the log."""
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)


def _rows(path: Path, table: str) -> list[Any] | None:
    """None unless the whole table is sound."""
    with suppress(sqlite3.Error, UnicodeDecodeError), closing(_open_to_read(path)) as db:
        db.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that was cut short
        check_table(db, table)
        return db.execute(f"SELECT * FROM {table}").fetchall()
    return None


def _counts(path: Path, table: str) -> dict[str, int]:
    rows = _rows(path, table) or []
    return {row[0]: row[1] for row in rows if tuple(map(type, row)) == (str, int)}


def _draft(path: Path) -> Path:
    return path.with_suffix(".draft.db")


def _empty_draft(path: Path) -> Path:
    _remove(_draft(path))
    return _draft(path)


def _remove(path: Path) -> None:
    for suffix in _FILES:
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _adopt_draft(path: Path) -> str:
    """Returns the name under which the file that was at `path` is kept."""
    names = (path.with_suffix(f".damaged{f'-{n}' * (n > 1)}.db") for n in count(1))
    kept = next(name for name in names if not name.exists())
    for suffix in _FILES:
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{kept}{suffix}")
    _draft(path).rename(path)
    sync_folder(path.parent)
    return kept.name
