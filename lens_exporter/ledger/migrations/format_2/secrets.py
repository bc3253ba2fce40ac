"""Format 1 stored names as Hermes recorded them, even a tool's or a skill's name with a key in it.

This step redacts them just as the readers now do, so that old and new counts meet in one series. Where two names
become one, their amounts are added. It works on the tables of format 1, as the backup is cleaned with it too.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from msgspec import json, msgpack

from lens_exporter.common.redaction import redact_name

# The columns that hold a recorded name's id, where no amounts need adding.
_NAME_COLUMNS = {
    "admitted_labels": ["value"],
    "sessions": ["source", "project", "model", "provider", "end_reason", "cron_job", "room"],
    "tool_calls": ["tool"],
    "log_events": ["name", "provider", "detail"],
    "tasks": ["model", "source"],
    "graded_turns": ["model"],
}
_KIND_NAMES = ("model", "provider", "task", "source", "project")
_KIND = ", ".join([*_KIND_NAMES, "named_subscription", "recorded", "billing", "basis"])
_AMOUNTS = ("calls", "input", "cache_read", "cache_write", "output", "reasoning", "cost", "charged")
# Each table of usage, and the rest of its key beside `kind`.
_USAGE_TABLES = {"session_usage": "session", "usage_quarters": "profile, at", "usage_recent": "profile, at, session"}


def redact_stored_names(db: sqlite3.Connection) -> None:
    _redact_names_table(db)
    _redact_counters(db)
    _redact_first_totals(db)
    _redact_last_use(db)
    _redact_tools_in_context(db)
    for table, column in (("faults", "tool"), ("cron_jobs", "job")):
        for old, new in _changes(db.execute(f"SELECT DISTINCT {column} FROM {table}")):
            db.execute(f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?", [new, old])
    for (tools,) in db.execute("SELECT DISTINCT tools FROM open_calls").fetchall():
        if redacted := _redacted_list(tools):
            db.execute("UPDATE open_calls SET tools = ? WHERE tools = ?", [redacted, tools])


def _changes(rows: Iterable[tuple[str]]) -> list[tuple[str, str]]:
    return [(name, redacted) for (name,) in rows if (redacted := redact_name(name)) != name]


def _redacted_list(encoded: str) -> str | None:
    """For a JSON list of names. None where none of them changes."""
    names = json.decode(encoded)
    redacted = [redact_name(name) for name in names]
    return None if redacted == names else json.encode(redacted).decode()


def _redact_names_table(db: sqlite3.Connection) -> None:
    # A profile is known by its folder's name, which the readers do not redact.
    query = """SELECT text FROM names WHERE id NOT IN (
                   SELECT profile FROM counters UNION SELECT profile FROM imports
                   UNION SELECT profile FROM store_cursors UNION SELECT profile FROM log_cursors
                   UNION SELECT profile FROM anthropic_subscribers)"""
    merged: dict[int, int] = {}  # the id that goes, and the id that stays
    for old, new in _changes(db.execute(query)):
        (old_id,) = db.execute("SELECT id FROM names WHERE text = ?", [old]).fetchone()
        if existing := db.execute("SELECT id FROM names WHERE text = ?", [new]).fetchone():
            merged[old_id] = existing[0]
            db.execute("DELETE FROM names WHERE id = ?", [old_id])
        else:
            db.execute("UPDATE names SET text = ? WHERE id = ?", [new, old_id])
    if merged:
        _merge_names(db, merged)


def _merge_names(db: sqlite3.Connection, merged: dict[int, int]) -> None:
    db.create_function("merged", 1, lambda name_id: merged.get(name_id, name_id))
    gone = ", ".join(map(str, merged))
    for table, columns in _NAME_COLUMNS.items():
        for column in columns:
            db.execute(f"UPDATE OR REPLACE {table} SET {column} = merged({column}) WHERE {column} IN ({gone})")
    db.execute(f"DELETE FROM session_counts WHERE source IN ({gone})")  # a trigger has moved their counts
    db.execute(
        f"""INSERT INTO session_models
            SELECT session, merged(model), first_used, last_used, last_success, last_error
            FROM session_models WHERE model IN ({gone})
            ON CONFLICT (session, model) DO UPDATE SET
                first_used = iif(first_used AND excluded.first_used,
                                 min(first_used, excluded.first_used), max(first_used, excluded.first_used)),
                last_used = max(last_used, excluded.last_used),
                last_success = max(last_success, excluded.last_success),
                last_error = max(last_error, excluded.last_error)"""
    )
    db.execute(f"DELETE FROM session_models WHERE model IN ({gone})")
    _merge_usage_kinds(db, merged)
    _merge_api_days(db, merged)


def _merge_usage_kinds(db: sqlite3.Connection, merged: dict[int, int]) -> None:
    marks, count = ", ".join("?" for _ in _KIND.split(",")), len(_KIND_NAMES)
    additions = ", ".join(f"{column} = {column} + excluded.{column}" for column in _AMOUNTS)
    for old, *values in db.execute(f"SELECT id, {_KIND} FROM usage_kinds").fetchall():
        renamed = [merged.get(name_id, name_id) for name_id in values[:count]] + values[count:]
        if renamed == values:
            continue
        db.execute(f"INSERT OR IGNORE INTO usage_kinds ({_KIND}) VALUES ({marks})", renamed)
        (new,) = db.execute(f"SELECT id FROM usage_kinds WHERE ({_KIND}) IS ({marks})", renamed).fetchone()
        for table, key in _USAGE_TABLES.items():
            db.execute(
                f"""INSERT INTO {table} SELECT {key}, ?, {", ".join(_AMOUNTS)} FROM {table} WHERE kind = ?
                    ON CONFLICT ({key}, kind) DO UPDATE SET {additions}""",
                [new, old],
            )
            db.execute(f"DELETE FROM {table} WHERE kind = ?", [old])
        db.execute("DELETE FROM usage_kinds WHERE id = ?", [old])


def _merge_api_days(db: sqlite3.Connection, merged: dict[int, int]) -> None:
    for old, new in merged.items():
        for profile, day in db.execute("SELECT profile, day FROM api_days WHERE model = ?", [old]).fetchall():
            rows, key = "api_days WHERE profile = ? AND day = ? AND model IN (?, ?)", [profile, day, old, new]
            latencies, errors, fallbacks = Counter[float](), Counter[str](), 0
            for (packed,) in db.execute(f"SELECT results FROM {rows}", key).fetchall():
                more_latencies, more_errors, more_fallbacks = msgpack.decode(packed)
                latencies.update(more_latencies)
                errors.update(more_errors)
                fallbacks += more_fallbacks
            db.execute(f"DELETE FROM {rows}", key)
            results = msgpack.encode((latencies, errors, fallbacks))
            db.execute("INSERT INTO api_days VALUES (?, ?, ?, ?)", [profile, day, new, results])


def _redact_counters(db: sqlite3.Connection) -> None:
    for profile, tally, labels in db.execute("SELECT profile, tally, labels FROM counters").fetchall():
        if redacted := _redacted_list(labels):
            rows, key = (
                "counters WHERE profile = ? AND tally = ? AND labels IN (?, ?)",
                [profile, tally, labels, redacted],
            )
            values, holds = zip(*db.execute(f"SELECT value, held FROM {rows}", key), strict=True)
            total = [sum(parts) for parts in zip_longest(*map(json.decode, values), fillvalue=0)]
            db.execute(f"DELETE FROM {rows}", key)
            row = profile, tally, redacted, json.encode(total).decode(), all(holds)
            db.execute("INSERT INTO counters VALUES (?, ?, ?, ?, ?)", row)


def _redact_first_totals(db: sqlite3.Connection) -> None:
    for key, record in db.execute("SELECT key, value FROM meta WHERE key GLOB 'first_totals *'").fetchall():
        at, totals = json.decode(record)
        sums = Counter[Any]()
        for tally, labels, value in totals:
            sums[tally, tuple(map(redact_name, labels))] += value
        redacted = [[tally, list(labels), value] for (tally, labels), value in sums.items()]
        if redacted != totals:
            db.execute("UPDATE meta SET value = ? WHERE key = ?", [json.encode((at, redacted)), key])


def _redact_last_use(db: sqlite3.Connection) -> None:
    for old, new in _changes(db.execute("SELECT DISTINCT value FROM last_use")):
        db.execute(
            """INSERT INTO last_use SELECT profile, label, ?, at FROM last_use WHERE value = ?
               ON CONFLICT (profile, label, value) DO UPDATE SET at = max(at, excluded.at)""",
            [new, old],
        )
        db.execute("DELETE FROM last_use WHERE value = ?", [old])


def _redact_tools_in_context(db: sqlite3.Connection) -> None:
    changed = []
    for session, packed in db.execute("SELECT id, context FROM sessions WHERE context NOT NULL"):
        sizes = msgpack.decode(packed)
        if _changes((tool,) for tool in sizes):
            sums = Counter[str]()
            for tool, size in sizes.items():
                sums[redact_name(tool)] += size
            changed.append((msgpack.encode(sums), session))
    db.executemany("UPDATE sessions SET context = ? WHERE id = ?", changed)
