"""Tells readers whether a figure that they keep is out of date.

SQLite's triggers note every write, so code that writes needs to do nothing, and cannot forget to.
"""

import sqlite3
from collections import Counter, defaultdict
from enum import Enum
from math import inf

from lens_exporter.common.clock import DAY


class Topic(Enum):
    """The tables of one subject. Each has a `profile` column."""

    USAGE = ("usage_quarters",)
    SESSIONS = ("sessions",)
    TURNS = ("turns",)
    MODEL_WORK = ("tasks", "api_days")
    GATEWAY = ("gateway_events", "platform_outages")
    CHATS = ("chat_messages",)
    UNSTORED = ("unstored_calls",)
    CRON = ("cron_runs", "cron_slots")
    FAILURES = ("failures",)
    GRADES = ("graded_turns", "waiting_turns", "grading_plans")

    __hash__ = object.__hash__  # an enum's own is slow, and each poll looks up hundreds


_TOLD_APART_SECONDS = 2 * DAY  # older quarter-hours count as one, or there would be no end to them
_CHANGED_ROWS = {"INSERT": ["new"], "UPDATE": ["old", "new"], "DELETE": ["old"]}


class Changes:
    def __init__(self, db: sqlite3.Connection, *, read_only: bool) -> None:
        self._db = db
        self._batches: dict[str, dict[Topic, int]] = defaultdict(Counter)  # that changed a profile's topic
        # The batches that changed usage, by the oldest quarter-hour that each changed.
        self._usage_batches: dict[str, Counter[float]] = defaultdict(Counter)
        if not read_only:  # a reader sees one snapshot, which never changes
            self.create_triggers()

    def version(self, profile: str, *topics: Topic) -> object:
        """A value that differs whenever the ledger has changed in one of these topics."""
        return sum(map(self._batches[profile].__getitem__, topics))

    def usage_version(self, profile: str, before: float) -> object:
        """Unlike `version`, it ignores what is booked into the quarter-hours from `before` on."""
        return sum(batches for oldest, batches in self._usage_batches[profile].items() if oldest < before)

    def take_note(self) -> None:
        """At the end of each batch. If that is then rolled back, readers only compute the same figures again."""
        query = "SELECT text, topic, min(quarter) FROM temp.changes JOIN names ON id = profile GROUP BY profile, topic"
        for profile, topic, oldest in self._db.execute(query).fetchall():
            self._batches[profile][Topic[topic]] += 1
            if topic == Topic.USAGE.name:
                self._note_usage(self._usage_batches[profile], oldest)
        self._db.execute("DELETE FROM temp.changes")

    def _note_usage(self, batches: Counter[float], oldest: float) -> None:
        batches[oldest] += 1
        for quarter in [each for each in batches if -inf < each < oldest - _TOLD_APART_SECONDS]:
            batches[-inf] += batches.pop(quarter)

    def create_triggers(self) -> None:
        self._db.execute("CREATE TEMP TABLE changes (profile INTEGER, topic TEXT, quarter INTEGER)")
        for topic in Topic:
            quarter = "{0}.at" if topic is Topic.USAGE else "NULL"
            note = f"INSERT INTO changes VALUES ({{0}}.profile, '{topic.name}', {quarter});"
            for table in topic.value:
                for event, rows in _CHANGED_ROWS.items():
                    notes = " ".join(note.format(row) for row in rows)
                    self._db.execute(
                        f"CREATE TEMP TRIGGER note_{event}_{table} AFTER {event} ON main.{table} BEGIN {notes} END"
                    )
