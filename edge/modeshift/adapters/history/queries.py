"""Stored reports, read without disturbing a running daemon."""

import math
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

import msgspec

from modeshift.adapters.history.schema import check_format, database_path
from modeshift.diagnosis.report import Report
from modeshift.errors import StateError

_PAGE = 1000
_decode = msgspec.json.Decoder(Report).decode


def read_history(
    state_dir: Path,
    beam: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[Report]:
    """Reports in the order they were made, from `since` up to but not including `until`."""
    span = (since.timestamp() if since else -math.inf, until.timestamp() if until else math.inf)
    after = 0
    # A page at a time: a reader that paused inside one query would let the log grow unbounded.
    while rows := _query(
        state_dir,
        "SELECT seq, body FROM reports NOT INDEXED WHERE seq > ? AND beam = coalesce(?, beam)"
        " AND time >= ? AND time < ? ORDER BY seq LIMIT ?",
        (after, beam, *span, _PAGE),
    ):
        after = rows[-1][0]
        yield from (_report(state_dir, body) for _, body in rows)


def latest_report(state_dir: Path, beam: str) -> Report | None:
    rows = _query(
        state_dir,
        "SELECT seq, body FROM reports WHERE seq IN ("
        " (SELECT max(seq) FROM reports WHERE beam = :beam AND alarm = 0),"
        " (SELECT max(seq) FROM reports WHERE beam = :beam AND alarm = 1)) ORDER BY seq",
        {"beam": beam},
    )
    return _report(state_dir, rows[-1][1]) if rows else None


def unsent_count(state_dir: Path) -> int:
    rows = _query(state_dir, "SELECT count(*), '' FROM outbox", ())
    return rows[0][0] if rows else 0


def _report(state_dir: Path, body: str) -> Report:
    try:
        return _decode(body)
    except msgspec.DecodeError as error:
        raise StateError(f"{database_path(state_dir)} holds a damaged report: {error}") from error


def _query(
    state_dir: Path, sql: str, values: tuple[object, ...] | dict[str, str]
) -> list[tuple[int, str]]:
    path = database_path(state_dir).absolute()
    if not path.exists():
        return []
    # A reader must make SQLite's side files if no daemon has. One who may not has no need of them.
    is_locked_out = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    address = f"{path.as_uri()}?mode=ro&immutable={is_locked_out:d}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as db:
            return db.execute(sql, values).fetchall() if check_format(db, path) else []
    except sqlite3.Error as error:
        raise StateError(f"cannot read the history in {path}: {error}") from error
