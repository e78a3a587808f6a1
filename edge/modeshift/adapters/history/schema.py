"""The SQLite file behind the history and the outbox: its schema, and rescue when damaged."""

import logging
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from modeshift.errors import StateError

log = logging.getLogger(__name__)

FORMAT = 1

# `seq` is the order of arrival. The wall clock may jump, so nothing is ordered by time.
_SCHEMA = f"""
BEGIN;
CREATE TABLE reports (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    beam TEXT NOT NULL, time REAL NOT NULL, alarm INTEGER NOT NULL, body TEXT NOT NULL
);
CREATE INDEX reports_by_beam ON reports (beam, alarm);
CREATE TABLE outbox (seq INTEGER PRIMARY KEY);
CREATE TABLE losses (name TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SIDE_FILES = ("-wal", "-shm", "")
_RESCUE_MISSES = 1000


def database_path(state_dir: Path) -> Path:
    return state_dir / "history.db"


def open_database(path: Path) -> sqlite3.Connection:
    """For writing. The caller keeps threads from using the connection at once."""
    db = sqlite3.connect(path, check_same_thread=False)
    try:
        version = check_format(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")  # NORMAL may undo a commit in a power cut
        db.execute("PRAGMA journal_size_limit = 8000000")
        if version == 0:
            db.executescript(_SCHEMA)
    except BaseException:
        db.close()
        raise
    return db


def check_format(db: sqlite3.Connection, path: Path) -> int:
    """The stored format, which is 0 in an empty file."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise StateError(f"{path} was written by a newer release of modeshift")
    return version


def is_damage(error: sqlite3.Error) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def count_loss(db: sqlite3.Connection, name: str, count: int) -> None:
    db.execute(
        "INSERT INTO losses VALUES (?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
        (name, count),
    )


def rebuild(path: Path, used_seq: int) -> None:
    """Set a damaged database aside, and put what can still be read into a new one.

    New reports are numbered above `used_seq`, which the publisher has already passed.
    """
    damaged = path.with_suffix(".damaged.db")
    for suffix in _SIDE_FILES:
        Path(f"{damaged}{suffix}").unlink(missing_ok=True)
    for suffix in _SIDE_FILES:
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{damaged}{suffix}")
    with closing(sqlite3.connect(damaged)) as old, closing(open_database(path)) as new, new:
        old.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that was cut short
        new.execute("INSERT INTO sqlite_sequence VALUES ('reports', ?)", (used_seq,))
        _copy_reports(old, new)
        try:
            unsent = old.execute("SELECT seq FROM outbox").fetchall()
            new.executemany("INSERT INTO outbox SELECT seq FROM reports WHERE seq = ?", unsent)
        except sqlite3.DatabaseError:
            # With no record of what was sent, sending it all again is the safe error.
            new.execute("INSERT OR IGNORE INTO outbox SELECT seq FROM reports")
        with suppress(sqlite3.DatabaseError):
            new.executemany("INSERT INTO losses VALUES (?, ?)", old.execute("SELECT * FROM losses"))
        count_loss(new, "damaged_databases", 1)
        (rescued,) = new.execute("SELECT count(*) FROM reports").fetchone()
    log.error("%s was damaged; rescued %d reports and kept it as %s", path, rescued, damaged.name)


def _copy_reports(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    """Copy in order, stepping over unreadable pages."""
    after = 0
    for miss in range(_RESCUE_MISSES):
        try:
            while row := old.execute(
                "SELECT * FROM reports WHERE seq > ? AND json_valid(body) LIMIT 1", (after,)
            ).fetchone():
                new.execute("INSERT OR IGNORE INTO reports VALUES (?, ?, ?, ?, ?)", row)
                after = max(after + 1, row[0])
            return
        except sqlite3.DatabaseError:
            after += 1 + miss // 10
