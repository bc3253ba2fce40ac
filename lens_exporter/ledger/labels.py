"""Limits on how many values a label has. The first to arrive keep their names, and later ones count as `other`."""

import sqlite3
from collections.abc import Mapping

from lens_exporter.ledger.counters import Counters
from lens_exporter.ledger.names import Names
from lens_exporter.model.names import UNKNOWN
from lens_exporter.model.tallies import Tally

OTHER = "other"
# The exporter's own values, which do not count towards a limit.
_FREE = {"task": {"main"}, "group": {"builtin"}, "source": {"cron", "subagent"}}


class Labels:
    def __init__(self, db: sqlite3.Connection, names: Names, counters: Counters) -> None:
        self._db, self._names, self._counters = db, names, counters
        self._admitted: dict[tuple[str, str], set[str]] = {}
        self.limits: Mapping[str, int] = {}

    def admit(self, profile: str, label: str, value: str, *, doubtful: bool = False) -> str:
        """The value to count under: its own, or `other` once the label is at its limit.

        Doubtful names, such as those that a model may have invented, can fill at most half of the limit.
        """
        value = value or UNKNOWN
        if self.shown(profile, label, value) == value:
            return value
        admitted = self._values(profile, label)
        limit = self.limits[label] // 2 if doubtful else self.limits[label]
        if len(admitted) >= limit:
            self._counters.add(profile, Tally.FOLDED, (label,))
            return OTHER
        self._db.execute(
            "INSERT INTO admitted_labels VALUES (?, ?, ?)", [self._names.id(profile), label, self._names.id(value)]
        )
        admitted.add(value)
        return value

    def shown(self, profile: str, label: str, value: str) -> str:
        """For readers: unlike `admit`, it never adds a value."""
        known = value in self._values(profile, label) or value == UNKNOWN or value in _FREE.get(label, ())
        return value if known else OTHER

    def copy(self, profile: str, to: str) -> None:
        """Admits for one profile all that another has admitted."""
        self._db.execute(
            "INSERT OR IGNORE INTO admitted_labels SELECT ?, label, value FROM admitted_labels WHERE profile = ?",
            [self._names.id(to), self._names.id(profile)],
        )
        self._admitted.clear()

    def forget_batch(self) -> None:
        self._admitted.clear()

    def _values(self, profile: str, label: str) -> set[str]:
        if (values := self._admitted.get((profile, label))) is None:
            query = "SELECT text FROM admitted_labels JOIN names ON id = value WHERE profile = ? AND label = ?"
            rows = self._db.execute(query, [self._names.find(profile), label])
            values = self._admitted[profile, label] = {text for (text,) in rows}
        return values
