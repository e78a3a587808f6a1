"""Which reports make way when the history is full."""

import logging
import sqlite3
from collections import Counter

from modeshift.adapters.history.schema import DamageError, count_loss

log = logging.getLogger(__name__)

_SPARED_SHARE = 0.1


def drop_oldest(db: sqlite3.Connection, max_reports: int) -> None:
    """Drop up to 1 % of the limit from the beam with the most, so a flood costs only its source.

    Its routine reports go first, and those that raised an alarm last. A kind that makes up only a
    tenth of the beam's reports is spared, so that new ones of it can still be sent.
    """
    groups = db.execute("SELECT beam, alarm, count(*) FROM reports GROUP BY 1, 2").fetchall()
    totals: Counter[str] = Counter()
    for name, _, count in groups:
        totals[name] += count
    ((beam, total),) = totals.most_common(1)
    rank = min(r for name, r, count in groups if name == beam and count > _SPARED_SHARE * total)
    oldest = "(SELECT seq FROM reports WHERE beam = ? AND alarm = ? ORDER BY seq LIMIT ?)"
    which = (beam, rank, max_reports // 100)
    with db:
        unsent = db.execute(f"DELETE FROM outbox WHERE seq IN {oldest}", which).rowcount
        dropped = db.execute(f"DELETE FROM reports WHERE seq IN {oldest}", which).rowcount
        if not dropped:
            raise DamageError("its index names reports that are missing")
        count_loss(db, "dropped_unsent", unsent)
        count_loss(db, "dropped_sent", dropped - unsent)
    if unsent:
        log.warning("%s: `max_reports` reached; dropped %d unsent reports", beam, unsent)
