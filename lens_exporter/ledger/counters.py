"""All-time totals, with a copy in memory that changes only after a batch has committed.

A stored counter that this release does not know, as another release wrote it, is left in the ledger and not served.
"""

import logging
import sqlite3
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from msgspec import json

from lens_exporter.ledger.names import Names
from lens_exporter.ledger.profiles import Profiles
from lens_exporter.model.tallies import BUCKETS, Tally

log = logging.getLogger(__name__)

LabelValues = tuple[str, ...]

_TALLIES = {tally.value: tally for tally in Tally}
_encode = json.Encoder(order="sorted").encode  # sorted, as the text of the labels is part of a row's key


class SeriesKey(NamedTuple):
    profile: str
    tally: Tally
    labels: LabelValues


def named_labels(tally: Tally, values: LabelValues) -> dict[str, str]:
    return dict(zip(tally.labels, values, strict=True))


def known_series(stored_name: str, labels: object) -> tuple[Tally, LabelValues] | None:
    """The reverse of `named_labels`. None unless this release has that tally, with just those labels."""
    tally = _TALLIES.get(stored_name)
    if tally is None or not isinstance(labels, dict) or labels.keys() != set(tally.labels):
        _warn_once(stored_name)
        return None
    return tally, tuple([labels[name] for name in tally.labels])


@cache
def _warn_once(stored_name: str) -> None:
    log.warning(
        "the ledger has series of %s that this release does not know. They are kept, and not served.", stored_name
    )


class Counters:
    def __init__(self, db: sqlite3.Connection, names: Names, profiles: Profiles) -> None:
        self._db, self._names, self._profiles = db, names, profiles
        self._pending: dict[tuple[str, Tally, LabelValues], list[float]] = {}
        self._pending_holds: dict[SeriesKey, bool] = {}
        self._changed: set[tuple[str, Tally]] = set()

    @cached_property
    def _values(self) -> dict[tuple[str, Tally], dict[LabelValues, list[float]]]:
        """Read when first needed, as each page opens the ledger and few need these."""
        values: dict[tuple[str, Tally], dict[LabelValues, list[float]]] = defaultdict(dict)
        for *row, value in self._db.execute("SELECT profile, tally, labels, value FROM counters").fetchall():
            if key := self._key(*row):
                values[key.profile, key.tally][key.labels] = json.decode(value)
        return values

    @cached_property
    def held(self) -> set[SeriesKey]:
        """New series that are still served as 0, so that Prometheus sees their first rise."""
        rows = self._db.execute("SELECT profile, tally, labels FROM counters WHERE held").fetchall()
        return {key for row in rows if (key := self._key(*row))}

    def series(self, profile: str, tally: Tally) -> Mapping[LabelValues, Sequence[float]]:
        return self._values[profile, tally]

    def total(self, profile: str, tally: Tally) -> float:
        """Over all its series. Not for a histogram."""
        return sum(value for (value,) in self._values[profile, tally].values())

    def take_changed(self) -> set[tuple[str, Tally]]:
        changed, self._changed = self._changed, set()
        return changed

    def add(self, profile: str, tally: Tally, labels: LabelValues, amount: float = 1) -> None:
        """An amount of 0 only makes the series exist."""
        if amount or labels not in self._values[profile, tally]:
            self._staged(profile, tally, labels)[0] += amount

    def observe(self, profile: str, tally: Tally, labels: LabelValues, values: Sequence[float]) -> None:
        staged, bounds = self._staged(profile, tally, labels), BUCKETS[tally]
        for bucket, count in Counter(map(partial(bisect_left, bounds), values)).items():
            staged[bucket] += count
        staged[-1] = sum(values, staged[-1])

    def release(self, key: SeriesKey) -> None:
        self._staged(*key)
        self._pending_holds[key] = False

    def write(self) -> None:
        rows = []
        for (profile, tally, labels), value in self._pending.items():
            is_held = self._is_held(SeriesKey(profile, tally, labels))
            stored_labels, stored_value = _encode(named_labels(tally, labels)).decode(), _encode(value).decode()
            rows.append((self._names.id(profile), str(tally), stored_labels, stored_value, int(is_held)))
        self._db.executemany("REPLACE INTO counters VALUES (?, ?, ?, ?, ?)", rows)

    def committed(self) -> None:
        for (profile, tally, labels), value in self._pending.items():
            self._values[profile, tally][labels] = value
            self._changed.add((profile, tally))
        for key, held in self._pending_holds.items():
            if held:
                self.held.add(key)
            else:
                self.held.discard(key)
        self.forget_batch()

    def forget_batch(self) -> None:
        self._pending.clear()
        self._pending_holds.clear()

    def _key(self, profile: int, tally: str, labels: str) -> SeriesKey | None:
        series = known_series(tally, json.decode(labels))
        return SeriesKey(self._names.text(profile), *series) if series else None

    def _is_held(self, key: SeriesKey) -> bool:
        return self._pending_holds.get(key, key in self.held)

    def _staged(self, profile: str, tally: Tally, labels: LabelValues) -> list[float]:
        """The value that the series will have if this batch commits, to be changed in place."""
        if (staged := self._pending.get((profile, tally, labels))) is None:
            known = self._values[profile, tally].get(labels)
            if known is None and (profile, tally.source) in self._profiles.imported():
                self._pending_holds[SeriesKey(profile, tally, labels)] = True
            # A histogram has a count for each bound, one for +Inf, and its sum.
            width = len(BUCKETS[tally]) + 2 if tally in BUCKETS else 1
            staged = self._pending[profile, tally, labels] = [*known] if known else [0] * width
        return staged
