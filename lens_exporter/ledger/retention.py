"""Delete old detail. Totals and quarter-hour sums stay, and so does what keeps a session from being counted twice."""

import sqlite3

from lens_exporter.common.clock import DAY
from lens_exporter.ledger import cron, gateways, model_work, rules, tool_history
from lens_exporter.ledger.usage import RECENT_SECONDS

# How long the digests of a session's messages outlive it, in case it is only being moved or restored.
_KEY_GRACE_SECONDS = 7 * DAY
# An account's record outlasts a short retention, as it holds the back-off and this month's spend.
_ACCOUNT_SECONDS = 366 * DAY
# A clock that is ahead for a while must not empty the windows of the last hour and day.
_CLOCK_ERROR_SECONDS = DAY


def expire(db: sqlite3.Connection, now: float, retention: float) -> None:
    # A turn in progress needs all its calls, however long it has run.
    db.execute(
        """DELETE FROM usage_recent WHERE at < ?1
           AND at < ifnull((SELECT min(at) FROM turns t WHERE ending = 0 AND t.profile = usage_recent.profile), ?1)""",
        [now - RECENT_SECONDS - _CLOCK_ERROR_SECONDS],
    )
    db.execute("DELETE FROM turn_marks WHERE at < ?", [now - 2 * DAY])
    db.execute("DELETE FROM cron_slots WHERE gone_at < ?", [now - 2 * DAY])
    db.execute("DELETE FROM vendor_accounts WHERE asked_at < ?", [now - _ACCOUNT_SECONDS])
    gateways.expire(db, now)
    cutoff = now - retention
    for table in ("turns", "tool_calls"):
        db.execute(f"DELETE FROM {table} WHERE at < ?", [cutoff])
    db.execute("DELETE FROM chat_messages WHERE outcome != '' AND ended_at < ?", [cutoff])
    for part in (cron, model_work, tool_history, rules):
        part.expire(db, cutoff)
    db.execute(
        """DELETE FROM last_use WHERE label = 'group' AND at < ? AND (profile, value) NOT IN (
               SELECT profile, text FROM admitted_labels JOIN names ON id = value WHERE label = 'group')""",
        [cutoff],
    )

    (newest,) = db.execute("SELECT max(stamp) FROM log_events WHERE stamp < ?", [int(cutoff * 1000)]).fetchone()
    if newest is not None:
        db.execute("DELETE FROM log_events WHERE stamp <= ?", [newest])
        db.execute("REPLACE INTO meta VALUES ('log_expired_until', ?)", [newest])

    gone = db.execute(
        """SELECT session FROM holdings h
           WHERE gone_at < ?1 AND EXISTS (SELECT 1 FROM copy_keys k WHERE k.session = h.session)
             AND NOT EXISTS (SELECT 1 FROM holdings o WHERE o.session = h.session AND ifnull(o.gone_at >= ?1, 1))""",
        [now - _KEY_GRACE_SECONDS],
    ).fetchall()
    db.executemany("UPDATE sessions SET sealed_until = newest_stamp WHERE id = ?", gone)
    for table in ("copy_keys", "open_calls", "unbooked_replies"):
        db.executemany(f"DELETE FROM {table} WHERE session = ?", gone)
