"""The history and its outbox, as the daemon writes them."""

import logging
import math
import os
import sqlite3
import threading
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from modeshift.adapters.history import repair
from modeshift.adapters.history.retention import drop_oldest
from modeshift.adapters.history.schema import (
    LAST_SEQ,
    RECORD,
    alarm_rank,
    count_loss,
    database_path,
    insert_report,
    intact_report,
    is_damage,
    open_database,
)
from modeshift.diagnosis.report import Report

log = logging.getLogger(__name__)

MAX_HELD = 2000
"""Reports that wait in memory while the disk refuses them."""
SCRUB_REST_S = (60.0, 0.3)
"""Between two readings of the whole history: at least so long, and so long for each report."""
REPAIR_RETRY_S = 60.0


@dataclass(eq=False, slots=True)
class Entry:
    """A report on its way to the disk and the broker. It has a `seq` once it is on the disk."""

    report: Report
    body: bytes
    rank: int = 0
    seq: int | None = None
    is_offered: bool = False
    is_delivered: bool = False


class Outbox:
    """Safe to share between threads. A failing disk sets `problem` and raises nothing."""

    def __init__(self, state_dir: Path, max_reports: int) -> None:
        self.problem: str | None = None
        self._path = database_path(state_dir)
        self._max_reports = max_reports
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._is_damaged = False
        self._stored = self._unsent = self._last_seq = self._offered_seq = self._scrubbed_seq = 0
        self._scrub_s = self._repair_s = -math.inf
        self._had_alarm: dict[str, bool] = {}
        self._stored_losses: Counter[str] = Counter()
        # What the next commit writes.
        self._held: list[Entry] = []
        self._checkpoints: dict[str, bytes] = {}
        self._delivered_seqs: set[int] = set()
        self._damaged_seqs: set[int] = set()
        self._held_losses: Counter[str] = Counter()
        self.maintain()
        if self._is_damaged:
            self.commit()

    @property
    def backlog(self) -> int:
        """Reports that the broker has yet to acknowledge."""
        with self._lock:
            held = sum(not entry.is_delivered for entry in self._held)
            return max(0, self._unsent - len(self._delivered_seqs)) + held

    @property
    def losses(self) -> Counter[str]:
        """Reports dropped or damaged, and databases damaged, over the life of the history."""
        with self._lock:
            return self._stored_losses + self._held_losses

    def add(
        self, reports: Iterable[Report], checkpoints: Mapping[str, bytes] | None = None
    ) -> None:
        """Store reports together with, by beam, what its monitor knows after making them."""
        with self._lock:
            for report in reports:
                rank = alarm_rank(report, self._had_alarm.get(report.beam, False))
                self._had_alarm[report.beam] = report.alarm
                self._held.append(Entry(report, msgspec.json.encode(report), rank))
            for beam, checkpoint in (checkpoints or {}).items():
                self._checkpoints[beam] = zlib.compress(checkpoint, 1)
            self.commit()
            while len(self._held) > MAX_HELD:
                ((busiest, _),) = Counter(entry.report.beam for entry in self._held).most_common(1)
                own = (entry for entry in self._held if entry.report.beam == busiest)
                self._give_up(min(own, key=lambda entry: (not entry.is_delivered, entry.rank)))

    def commit(self) -> None:
        with self._guard():
            db = self._open()
            if self._held or self._checkpoints or self._delivered_seqs or self._damaged_seqs:
                self._write(db)
            while self._stored > self._max_reports:
                drop_oldest(db, self._max_reports)
                self._recount(db)
            if self.problem:
                log.info("reports are being stored again")
                self.problem = None

    def maintain(self) -> None:
        """Commit, and look a little further for damage that nothing else would come across."""
        self.commit()
        with self._guard():
            if self._db and time.monotonic() > self._scrub_s:
                self._scrubbed_seq, damaged = repair.scrub(self._db, self._scrubbed_seq)
                self._damaged_seqs.update(damaged)
                if not self._scrubbed_seq:
                    rest_s = max(SCRUB_REST_S[0], SCRUB_REST_S[1] * self._stored)
                    self._scrub_s = time.monotonic() + rest_s

    def offer(self, limit: int) -> list[Entry]:
        """The next reports for the broker, in order: those stored, then any the disk refuses."""
        with self._guard():
            if stored := self._offer_stored(limit):
                return stored
        with self._lock:
            if self._is_damaged and time.monotonic() > self._repair_s:
                return []  # they would overtake those that a rescue is about to bring back
            held = [e for e in self._held if not (e.is_offered or e.is_delivered)][:limit]
            for entry in held:
                entry.is_offered = True
            return held

    def rewind(self) -> None:
        """Offer again all that has not been delivered."""
        with self._lock:
            self._offered_seq = 0
            for entry in self._held:
                entry.is_offered = False

    def mark_delivered(self, entry: Entry) -> None:
        """Takes effect on disk at the next commit; a crash before it only repeats the report."""
        with self._lock:
            entry.is_delivered = True
            if entry.seq is not None:
                self._delivered_seqs.add(entry.seq)

    def close(self) -> Counter[str]:
        """Returns how many reports could never be stored, as dropped_unsent and dropped_sent."""
        with self._lock:
            self.commit()
            before = self._held_losses.copy()
            for entry in list(self._held):
                self._give_up(entry)
            self._disconnect()
            return self._held_losses - before

    def _write(self, db: sqlite3.Connection) -> None:
        # Reports given up in memory take numbers too, so that a rescue can count what it lost.
        first_seq = self._last_seq + self._held_losses.total() + 1
        numbered = list(enumerate(self._held, first_seq))
        unsent = [seq for seq, entry in numbered if not entry.is_delivered]
        with db:
            sent = db.executemany("DELETE FROM outbox WHERE seq = ?", zip(self._delivered_seqs))
            for seq, entry in numbered:
                insert_report(db, seq, entry.report, entry.body, entry.rank)
            db.executemany("INSERT INTO outbox VALUES (?)", zip(unsent))
            db.executemany("REPLACE INTO checkpoints VALUES (?, ?)", self._checkpoints.items())
            for name, count in self._held_losses.items():
                count_loss(db, name, count)
            for seq in self._damaged_seqs:
                repair.set_report_aside(db, seq)
        for seq, entry in numbered:
            entry.seq = self._last_seq = seq
            if entry.is_offered:
                self._offered_seq = seq
        self._stored += len(numbered)
        self._unsent += len(unsent) - max(0, sent.rowcount)
        self._stored_losses += self._held_losses
        damaged = len(self._damaged_seqs)
        self._held, self._checkpoints, self._held_losses = [], {}, Counter()
        self._delivered_seqs, self._damaged_seqs = set(), set()
        if damaged:
            log.error("%d reports in %s were damaged, and are set aside", damaged, self._path)
            self._recount(db)

    def _offer_stored(self, limit: int) -> list[Entry]:
        entries: list[Entry] = []
        query = (
            f"SELECT {RECORD} FROM outbox CROSS JOIN reports USING (seq)"
            " WHERE seq > ? ORDER BY outbox.seq LIMIT ?"
        )
        while self._db and not entries:
            rows = self._db.execute(query, (self._offered_seq, limit)).fetchall()
            if not rows or rows[-1][0] <= self._offered_seq:
                break
            self._offered_seq = rows[-1][0]
            for seq, body, crc in rows:
                if (report := intact_report(seq, body, crc)) is None:
                    self._damaged_seqs.add(seq)
                elif seq not in self._delivered_seqs:
                    entries.append(Entry(report, body, seq=seq))
        return entries

    def _give_up(self, entry: Entry) -> None:
        self._held.remove(entry)
        self._held_losses["dropped_sent" if entry.is_delivered else "dropped_unsent"] += 1

    def _open(self) -> sqlite3.Connection:
        if self._db and not self._is_in_place():
            repair.restore(self._db, self._path)
            self._db = None
        if self._db is None:
            if self._is_damaged and self._path.exists():
                self._rescue()
            repair.check_log(self._path)
            db = open_database(self._path)
            try:
                self._recount(db)
                self._file = self._path.stat()
            except BaseException:
                db.close()
                raise
            self._db, self._is_damaged, self._scrubbed_seq = db, False, 0
            self.rewind()
        return self._db

    def _is_in_place(self) -> bool:
        is_there = self._path.exists() and Path(f"{self._path}-wal").exists()
        return is_there and os.path.samestat(self._file, self._path.stat())

    def _rescue(self) -> None:
        # It copies the whole history, so one that fails for want of room is not tried at once.
        if time.monotonic() < self._repair_s:
            raise OSError("it is damaged, and no repaired copy can be written")
        self._repair_s = time.monotonic() + REPAIR_RETRY_S
        repair.rescue(self._path, self._last_seq)
        self._is_damaged, self._repair_s = False, -math.inf

    def _recount(self, db: sqlite3.Connection) -> None:
        (self._stored,) = db.execute("SELECT count(*) FROM reports").fetchone()
        (self._unsent,) = db.execute("SELECT count(*) FROM outbox").fetchone()
        self._last_seq = max(self._last_seq, db.execute(LAST_SEQ).fetchone()[0])
        losses = db.execute("SELECT CAST(name AS TEXT), CAST(count AS INTEGER) FROM losses")
        self._stored_losses = Counter({str(name): count or 0 for name, count in losses})

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
                if is_damage(error):
                    self._is_damaged, self._damaged_seqs = True, set()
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
