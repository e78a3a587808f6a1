"""The history and its outbox, as the daemon writes them."""

import logging
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from modeshift.adapters.history.schema import (
    count_loss,
    database_path,
    is_damage,
    open_database,
    rebuild,
)
from modeshift.diagnosis.report import Report

log = logging.getLogger(__name__)

MAX_HELD = 2000
"""Reports that wait in memory while the disk refuses them."""
_ROUTINE_SHARE = 0.1
"""Part of the limit kept for reports without an alarm, so that new ones can still be sent."""


class Unsent(NamedTuple):
    seq: int
    beam: str
    body: str


class Store:
    """Safe to share between threads. A failing disk sets `problem` and raises nothing."""

    def __init__(self, state_dir: Path, max_reports: int) -> None:
        self.problem: str | None = None
        self.losses: Counter[str] = Counter()
        """Since the database was made: dropped_unsent, dropped_sent and damaged_databases."""
        self._path = database_path(state_dir)
        self._max_reports = max_reports
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._damaged = False
        self._stored = self._unsent = self._dropped_held = self._offered_seq = 0
        self._held: list[Report] = []
        self._acknowledged: set[int] = set()
        self.commit()
        if self._damaged:
            self.commit()

    @property
    def backlog(self) -> int:
        """Reports that the broker has yet to acknowledge."""
        with self._lock:
            return max(0, self._unsent - len(self._acknowledged)) + len(self._held)

    def add(self, reports: Iterable[Report]) -> None:
        with self._lock:
            self._held += reports
            self.commit()
            while len(self._held) > MAX_HELD:
                del self._held[next((k for k, r in enumerate(self._held) if not r.alarm), 0)]
                self._dropped_held += 1
                self.losses["dropped_unsent"] += 1

    def commit(self) -> None:
        """Write what waits: reports and acknowledgements."""
        with self._guard():
            if not (self._held or self._acknowledged or self._db is None):
                return
            with self._open() as db:
                sent = db.executemany("DELETE FROM outbox WHERE seq = ?", zip(self._acknowledged))
                unsent = self._unsent - max(0, sent.rowcount) + len(self._held)
                for report in self._held:
                    body = msgspec.json.encode(report).decode()
                    row = (report.beam, report.time.timestamp(), report.alarm, body)
                    db.execute("INSERT INTO reports VALUES (NULL, ?, ?, ?, ?)", row)
                    db.execute("INSERT INTO outbox VALUES (last_insert_rowid())")
                if self._dropped_held:
                    count_loss(db, "dropped_unsent", self._dropped_held)
            self._stored, self._unsent = self._stored + len(self._held), unsent
            self._held, self._acknowledged, self._dropped_held = [], set(), 0
            while self._stored > self._max_reports:
                self._drop_oldest(db)
            if self.problem:
                log.info("reports are being stored again")
                self.problem = None

    def unsent(self, after_seq: int, limit: int) -> list[Unsent]:
        """The next committed reports that await the broker, in order."""
        with self._guard():
            if self._db is not None:
                rows = self._db.execute(
                    "SELECT seq, beam, body FROM outbox CROSS JOIN reports USING (seq)"
                    " WHERE seq > ? ORDER BY outbox.seq",
                    (after_seq,),
                )
                fresh = (Unsent(*row) for row in rows if row[0] not in self._acknowledged)
                with closing(rows):
                    page = list(islice(fresh, limit))
                self._offered_seq = max([self._offered_seq, *(entry.seq for entry in page)])
                return page
        return []

    def acknowledge(self, seq: int) -> None:
        """Takes effect on disk at the next commit; a crash before it only repeats the report."""
        with self._lock:
            self._acknowledged.add(seq)

    def close(self) -> None:
        with self._lock:
            self.commit()
            if self._held:
                log.error("%d reports were never stored and are lost", len(self._held))
            self._disconnect()

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            if self._damaged:
                rebuild(self._path, self._offered_seq)
                self._damaged = False
            self._db = open_database(self._path)
            try:
                self._recount(self._db)
            except sqlite3.Error:
                self._disconnect()
                raise
        return self._db

    def _recount(self, db: sqlite3.Connection) -> None:
        (self._stored,) = db.execute("SELECT count(*) FROM reports").fetchone()
        (self._unsent,) = db.execute("SELECT count(*) FROM outbox").fetchone()
        losses = Counter(dict(db.execute("SELECT name, count FROM losses").fetchall()))
        self.losses = losses + Counter(dropped_unsent=self._dropped_held)

    def _drop_oldest(self, db: sqlite3.Connection) -> None:
        """Drop 1 % of the limit from the beam with the most, so a flood costs only its source."""
        groups = db.execute("SELECT count(*), beam, alarm FROM reports GROUP BY 2, 3").fetchall()
        routine = sum(count for count, _, alarm in groups if not alarm)
        from_alarms = routine <= _ROUTINE_SHARE * self._max_reports
        _, beam, alarm = max(group for group in groups if group[2] == from_alarms)
        oldest = "(SELECT seq FROM reports WHERE beam = ? AND alarm = ? ORDER BY seq LIMIT ?)"
        which = (beam, alarm, self._max_reports // 100)
        with db:
            unsent = db.execute(f"DELETE FROM outbox WHERE seq IN {oldest}", which).rowcount
            dropped = db.execute(f"DELETE FROM reports WHERE seq IN {oldest}", which).rowcount
            count_loss(db, "dropped_unsent", unsent)
            count_loss(db, "dropped_sent", dropped - unsent)
        self._recount(db)
        if unsent:
            log.warning("%s: `max_reports` reached; dropped %d unsent reports", beam, unsent)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                if isinstance(error, sqlite3.Error) and is_damage(error):
                    self._damaged = True
                    self._disconnect()
                problem = f"cannot store reports in {self._path}: {error}"
                if problem != self.problem:
                    log.error("%s", problem)
                self.problem = problem

    def _disconnect(self) -> None:
        if self._db is not None:
            with suppress(sqlite3.Error):
                self._db.close()
            self._db = None
