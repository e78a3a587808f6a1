"""What is stored, read without disturbing a running daemon."""

import logging
import math
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from modeshift.adapters.history.pages import salvage_reports
from modeshift.adapters.history.schema import (
    RECORD,
    check_format,
    database_path,
    intact_report,
    is_damage,
)
from modeshift.diagnosis.report import Report
from modeshift.errors import StateError

log = logging.getLogger(__name__)

_PAGE = 1000
# A file of format 1 is read as it is, since only the daemon may change it.
_AS_FORMAT_2 = """
CREATE TEMP VIEW reports AS SELECT *, NULL AS crc FROM main.reports;
CREATE TEMP TABLE checkpoints (beam, body);
"""


class DamagedHistoryError(StateError):
    """SQLite cannot find its way through the file."""


def read_history(
    state_dir: Path,
    beam: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[Report]:
    """Reports in the order they were made, from `since` up to but not including `until`.

    Damaged ones are left out, with a warning in the log.
    """
    start, end = since.timestamp() if since else -math.inf, until.timestamp() if until else math.inf
    path, last_seq, damaged = database_path(state_dir), 0, 0
    # The plus keeps SQLite from using the index on the beam, which is in another order.
    query = (
        f"SELECT {RECORD} FROM reports WHERE seq > ? AND +beam = coalesce(?, beam)"
        " AND time >= ? AND time < ? ORDER BY seq LIMIT ?"
    )
    try:
        # A page at a time: a reader that paused inside one query would let the log grow unbounded.
        while rows := _query(state_dir, query, (last_seq, beam, start, end, _PAGE)):
            seqs = [last_seq, *(seq for seq, *_ in rows)]
            if seqs != sorted(set(seqs)):
                raise DamagedHistoryError(f"the reports in {path} are out of order")
            reports = [report for row in rows if (report := intact_report(*row))]
            last_seq, damaged = seqs[-1], damaged + len(rows) - len(reports)
            yield from reports
    except DamagedHistoryError as error:
        log.warning("%s; reading what is left, so some reports may be missing", error)
        for seq, report, _ in salvage_reports(path):
            is_wanted = beam in (None, report.beam) and start <= report.time.timestamp() < end
            if seq > last_seq and is_wanted:
                yield report
    if damaged:
        log.warning("%d damaged reports in %s were left out", damaged, path)


def latest_report(state_dir: Path, beam: str) -> Report | None:
    newest = ", ".join(
        f"(SELECT max(seq) FROM reports WHERE beam = :beam AND alarm = {rank})" for rank in range(3)
    )
    query = f"SELECT {RECORD} FROM reports WHERE seq IN ({newest}) ORDER BY seq DESC LIMIT 1"
    rows = _query(state_dir, query, {"beam": beam})
    return intact_report(*rows[0]) if rows else None


def read_checkpoint(state_dir: Path, beam: str) -> bytes | None:
    """What was stored with the beam's last report. Raises StateError if that is damaged."""
    rows = _query(state_dir, "SELECT CAST(body AS BLOB) FROM checkpoints WHERE beam = ?", (beam,))
    try:
        return zlib.decompress(rows[0][0] or b"") if rows else None
    except zlib.error as error:
        raise StateError(f"it is damaged in {database_path(state_dir)}") from error


def unsent_count(state_dir: Path) -> int:
    rows = _query(state_dir, "SELECT count(*) FROM outbox", ())
    return rows[0][0] if rows else 0


def _query(state_dir: Path, sql: str, values: tuple[object, ...] | dict[str, str]) -> list[Any]:
    path = database_path(state_dir).absolute()
    if not path.exists():
        return []
    log_file = Path(f"{path}-wal")
    for is_immutable in (False, True):
        # A reader must make SQLite's side files if no daemon has, which a full or read-only disk
        # prevents. It can do without them as long as the log is empty.
        if is_immutable and log_file.exists() and log_file.stat().st_size:
            break
        address = f"{path.as_uri()}?mode=ro&immutable={is_immutable:d}"
        try:
            with closing(sqlite3.connect(address, uri=True)) as db:
                version = check_format(db, path)
                if version == 1:
                    db.executescript(f"PRAGMA temp_store = MEMORY; {_AS_FORMAT_2}")
                return db.execute(sql, values).fetchall() if version else []
        except (sqlite3.Error, UnicodeDecodeError) as error:
            failure = error
    kind = DamagedHistoryError if is_damage(failure) else StateError
    raise kind(f"cannot read the history in {path}: {failure}") from failure
