"""Tells readers whether a figure that they keep is out of date.

SQLite's triggers note every write, so code that writes needs to do nothing, and cannot forget to.
"""

import sqlite3
from collections import Counter, defaultdict
from enum import Enum
from math import inf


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


_CHANGED_ROWS = {"INSERT": ["new"], "UPDATE": ["old", "new"], "DELETE": ["old"]}


class Changes:
    def __init__(self, db: sqlite3.Connection, *, read_only: bool) -> None:
        self._db = db
        self._batches: dict[tuple[str, Topic], int] = defaultdict(int)  # that changed a profile's topic
        self._newest_quarter: dict[str, float] = {}
        self._older_usage: Counter[str] = Counter()  # batches that changed usage before the newest quarter-hour
        if not read_only:  # a reader sees one snapshot, which never changes
            self.create_triggers()

    def version(self, profile: str, *topics: Topic) -> object:
        return [self._batches[profile, topic] for topic in topics]

    def usage_version(self, profile: str, before: float) -> object:
        """Unlike `version`, it ignores what is booked into the quarter-hour that begins at `before`."""
        if self._newest_quarter.get(profile, inf) < before:
            return self.version(profile, Topic.USAGE)
        return self._older_usage[profile]

    def take_note(self) -> None:
        """At the end of each batch. If that is then rolled back, readers only compute the same figures again."""
        query = """SELECT text, topic, min(quarter), max(quarter)
                   FROM temp.changes JOIN names ON id = profile GROUP BY profile, topic"""
        for profile, topic, oldest, newest in self._db.execute(query).fetchall():
            self._batches[profile, Topic[topic]] += 1
            if topic == Topic.USAGE.name and not oldest == newest == self._newest_quarter.get(profile):
                self._older_usage[profile] += 1
                self._newest_quarter[profile] = newest
        self._db.execute("DELETE FROM temp.changes")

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
