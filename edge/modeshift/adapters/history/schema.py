"""The SQLite file behind the history and the outbox, and the check on each stored report."""

import sqlite3
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from modeshift.diagnosis.report import Report
from modeshift.errors import StateError

# Each script takes a file from one format to the next, so a new file runs them all.
# `seq` is the order of arrival. The wall clock may jump, so nothing is ordered by time.
_MIGRATIONS = (
    """
    CREATE TABLE reports (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        beam TEXT NOT NULL, time REAL NOT NULL, alarm INTEGER NOT NULL, body TEXT NOT NULL
    );
    CREATE INDEX reports_by_beam ON reports (beam, alarm);
    CREATE TABLE outbox (seq INTEGER PRIMARY KEY);
    CREATE TABLE losses (name TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
    """,
    """
    ALTER TABLE reports ADD COLUMN crc TEXT;
    CREATE TABLE damaged_reports (body BLOB);
    CREATE TABLE checkpoints (beam TEXT PRIMARY KEY, body BLOB NOT NULL);
    """,
)
FORMAT = len(_MIGRATIONS)

ROUTINE, UNDER_ALARM, RAISES_ALARM = range(3)
"""The values of the column `alarm`, in the order in which reports are given up."""
RECORD = "seq, CAST(body AS BLOB), CAST(crc AS BLOB)"
"""Selected as bytes, since a damaged one may not be UTF-8."""
LAST_SEQ = "SELECT coalesce(max(CAST(seq AS INTEGER)), 0) FROM sqlite_sequence"

_decode = msgspec.json.Decoder(Report).decode


class DamageError(sqlite3.DatabaseError):
    """The file contradicts itself in a way that SQLite has not noticed."""


def database_path(state_dir: Path) -> Path:
    return state_dir / "history.db"


def open_database(path: Path) -> sqlite3.Connection:
    """For writing, in today's format. The caller keeps threads from using it at once."""
    db = sqlite3.connect(path, check_same_thread=False)
    db.text_factory = lambda text: text.decode(errors="replace")
    try:
        version = check_format(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")  # NORMAL may undo a commit in a power cut
        db.execute("PRAGMA journal_size_limit = 8000000")
        steps = "".join(_MIGRATIONS[version:])
        steps += f"PRAGMA user_version = {FORMAT};" if steps else ""
        # Even with no steps, this fails now if SQLite could open the file only for reading.
        db.executescript(f"BEGIN IMMEDIATE; {steps} COMMIT;")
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


def is_damage(error: Exception) -> bool:
    """Damage to the schema shows as a plain error about a missing table, or as broken text."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    codes = (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
        sqlite3.SQLITE_ERROR,
        sqlite3.SQLITE_CONSTRAINT,
    )
    return code in codes or isinstance(error, DamageError | UnicodeDecodeError)


def intact_report(seq: int, body: bytes | None, crc: bytes | None) -> Report | None:
    """None if the record is damaged. One of format 1 has no checksum, and need only be valid."""
    if body and (not crc or crc == _checksum(seq, body).encode()):
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return _decode(body)
    return None


def alarm_rank(report: Report, had_alarm: bool) -> int:
    if not report.alarm:
        return ROUTINE
    return UNDER_ALARM if had_alarm else RAISES_ALARM


def insert_report(db: sqlite3.Connection, seq: int, report: Report, body: bytes, rank: int) -> None:
    row = (seq, report.beam, report.time.timestamp(), rank, body.decode(), _checksum(seq, body))
    db.execute("INSERT INTO reports VALUES (?, ?, ?, ?, ?, ?)", row)


def count_loss(db: sqlite3.Connection, name: str, count: int) -> None:
    if count:
        db.execute(
            "INSERT INTO losses VALUES (?, ?)"
            " ON CONFLICT DO UPDATE SET count = count + excluded.count",
            (name, count),
        )


def check_outbox(db: sqlite3.Connection) -> None:
    """Raise unless the outbox can be trusted to name every report that has yet to be sent."""
    orphans = "SELECT 1 FROM outbox WHERE seq NOT IN (SELECT seq FROM reports) LIMIT 1"
    check_table(db, "outbox")
    if db.execute(orphans).fetchone():
        raise DamageError("the outbox names a report that is missing")


def check_table(db: sqlite3.Connection, table: str) -> None:
    if db.execute(f"PRAGMA quick_check({table})").fetchall() != [("ok",)]:
        raise DamageError(f"the table {table} is damaged")


def _checksum(seq: int, body: bytes) -> str:
    return f"{zlib.crc32(b'%d %b' % (seq, body)):08x}"
