"""All-time totals, mirrored in memory. The mirror changes only after a batch has committed."""

import sqlite3
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from msgspec import json

from lens_exporter.ledger.names import Names
from lens_exporter.ledger.profiles import Profiles
from lens_exporter.model.tallies import BUCKETS, Tally

LabelValues = tuple[str, ...]


class SeriesKey(NamedTuple):
    profile: str
    tally: Tally
    labels: LabelValues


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
            key = self._key(*row)
            values[key[:2]][key.labels] = json.decode(value)
        return values

    @cached_property
    def held(self) -> set[SeriesKey]:
        """Series that arose after their profile's first import, and have not been served with a value yet."""
        rows = self._db.execute("SELECT profile, tally, labels FROM counters WHERE held").fetchall()
        return {self._key(*row) for row in rows}

    def series(self, profile: str, tally: Tally) -> Mapping[LabelValues, Sequence[float]]:
        return self._values[profile, tally]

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
        name, encode, is_held = self._names.id, json.Encoder().encode, self._is_held
        self._db.executemany(
            "REPLACE INTO counters VALUES (?, ?, ?, ?, ?)",
            [
                (
                    name(key[0]),
                    str(key[1]),
                    encode(key[2]).decode(),
                    encode(value).decode(),
                    int(is_held(SeriesKey(*key))),
                )
                for key, value in self._pending.items()
            ],
        )

    def committed(self) -> None:
        for (profile, tally, labels), value in self._pending.items():
            self._values[profile, tally][labels] = value
            self._changed.add((profile, tally))
        for key, held in self._pending_holds.items():
            (self.held.add if held else self.held.discard)(key)
        self.forget_batch()

    def forget_batch(self) -> None:
        self._pending.clear()
        self._pending_holds.clear()

    def _key(self, profile: int, tally: str, labels: str) -> SeriesKey:
        return SeriesKey(self._names.text(profile), Tally(tally), tuple(json.decode(labels)))

    def _is_held(self, key: SeriesKey) -> bool:
        return self._pending_holds.get(key, key in self.held)

    def _staged(self, profile: str, tally: Tally, labels: LabelValues) -> list[float]:
        if (staged := self._pending.get((profile, tally, labels))) is None:
            known = self._values[profile, tally].get(labels)
            if known is None and (profile, tally.source) in self._profiles.imported():
                self._pending_holds[SeriesKey(profile, tally, labels)] = True
            width = len(BUCKETS[tally]) + 2 if tally in BUCKETS else 1
            staged = self._pending[profile, tally, labels] = [*known] if known else [0] * width
        return staged
