"""For `backfill`: when each counter rose, worked out from the quarter-hour sums and the rows that are still kept."""

import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from msgspec import json

from lens_exporter.common.clock import QUARTER
from lens_exporter.ledger.counters import Counters, LabelValues, known_series, named_labels
from lens_exporter.ledger.names import Names
from lens_exporter.model.logs import LogKind
from lens_exporter.model.messages import Verdict
from lens_exporter.model.tallies import Source, Tally
from lens_exporter.model.usage import LANES, Billing

# A quarter-hour's start, a tally, its label values before a limit turned any into `other`, and how much it rose.
Rise = tuple[int, Tally, LabelValues, float]

# The tallies whose rises can be dated.
DATED = {
    Tally.TOKENS,
    Tally.REASONING_TOKENS,
    Tally.MODEL_CALLS,
    Tally.COST,
    Tally.LIST_PRICE,
    Tally.PROJECT_TOKENS,
    Tally.PROJECT_COST,
    Tally.SESSIONS,
    Tally.TURNS,
    Tally.TURN_ENDINGS,
    Tally.TOOL_CALLS,
    Tally.TOOL_FAILURES,
    Tally.TOOL_DENIALS,
    Tally.API_ERRORS,
    Tally.API_RECOVERIES,
    Tally.FALLBACKS,
}


class FirstTotals(NamedTuple):
    """The counters at the end of the first import. No scrape came earlier, or saw lower values."""

    at: float
    values: list[tuple[Tally, LabelValues, float]]


def _quarter(time: str) -> str:
    return f"CAST(({time}) / {QUARTER} AS INTEGER) * {QUARTER}"


def _key(profile: str, source: Source) -> str:
    return f"first_totals {source} {profile}"


class History:
    def __init__(self, db: sqlite3.Connection, names: Names, counters: Counters) -> None:
        self._db, self._names, self._counters = db, names, counters

    def keep_first_totals(self, profile: str, source: Source, now: float) -> None:
        values = [
            (tally, named_labels(tally, labels), value)
            for tally in sorted(DATED)
            if tally.source is source
            for labels, (value,) in self._counters.series(profile, tally).items()
            if value
        ]
        record = json.encode((now, values))
        self._db.execute("INSERT OR IGNORE INTO meta VALUES (?, ?)", [_key(profile, source), record])

    def first_totals(self, profile: str, source: Source) -> FirstTotals | None:
        """None where the import was made by a release that did not keep them."""
        row = self._db.execute("SELECT value FROM meta WHERE key = ?", [_key(profile, source)]).fetchone()
        if row is None:
            return None
        at, stored = json.decode(row[0])
        values = [(*series, value) for tally, labels, value in stored if (series := known_series(tally, labels))]
        return FirstTotals(at, values)

    def rises(self, profile: str) -> Iterator[Rise]:
        """Newest first within each tally. Those of tool calls lack the `group` label, which is not stored."""
        for read in (self._usage, self._sessions, self._turns, self._tool_calls, self._log_events):
            yield from read(self._names.find(profile))

    def _usage(self, profile: int | None) -> Iterator[Rise]:
        @cache
        def labels_of(kind: int) -> LabelValues:
            query = "SELECT model, provider, source, task, project, billing, basis FROM usage_kinds WHERE id = ?"
            *names, billing, basis = self._db.execute(query, [kind]).fetchone()
            return *map(self._names.text, names), billing, basis

        query = f"""SELECT at, kind, calls, reasoning, charged, {", ".join(LANES)} FROM usage_quarters
                    WHERE profile = ? ORDER BY at DESC"""
        for at, kind, calls, reasoning, charged, *lanes in self._db.execute(query, [profile]):
            model, provider, source, task, project, billing, basis = labels_of(kind)
            yield at, Tally.MODEL_CALLS, (model, provider, source, task), calls
            yield at, Tally.REASONING_TOKENS, (model, provider), reasoning
            for lane, tokens in zip(LANES, lanes, strict=True):
                yield at, Tally.TOKENS, (model, provider, source, task, billing, lane), tokens
                yield at, Tally.PROJECT_TOKENS, (project, lane), tokens
            if billing == Billing.METERED:
                yield at, Tally.COST, (model, provider, source, task, basis), charged
                yield at, Tally.PROJECT_COST, (project,), charged
            else:
                yield at, Tally.LIST_PRICE, (model, provider, billing), charged

    def _sessions(self, profile: int | None) -> Iterator[Rise]:
        return self._counted(Tally.SESSIONS, "started_at", "source", "sessions WHERE profile = ?", profile)

    def _turns(self, profile: int | None) -> Iterator[Rise]:
        rows = "turns t JOIN sessions s ON s.id = t.thread WHERE t.profile = ?"
        yield from self._counted(Tally.TURNS, "at", "source, origin", rows, profile)
        rows = "turns WHERE profile = ? AND ending"
        yield from self._counted(Tally.TURN_ENDINGS, "ended_at", "origin, ending", rows, profile)

    def _tool_calls(self, profile: int | None) -> Iterator[Rise]:
        query = f"""SELECT {_quarter("at")}, tool, count(*), sum(verdict = {Verdict.FAILED:d}),
                           sum(verdict = {Verdict.DENIED:d})
                    FROM tool_calls WHERE profile = ? GROUP BY 1, 2 ORDER BY 1 DESC"""
        for at, tool, *counts in self._db.execute(query, [profile]):
            for tally, count in zip((Tally.TOOL_CALLS, Tally.TOOL_FAILURES, Tally.TOOL_DENIALS), counts, strict=True):
                yield at, tally, (self._names.text(tool),), count

    def _log_events(self, profile: int | None) -> Iterator[Rise]:
        # An invalid response is logged without its route, and was counted under its session's.
        route = "iif(logged.text = '' AND s.id, s.model, name), iif(logged.text = '' AND s.id, s.provider, e.provider)"
        rows = """log_events e JOIN names logged ON logged.id = name LEFT JOIN sessions s ON s.id = session
                  WHERE e.profile = ? AND kind = """
        for tally, labels, kind in (
            (Tally.API_ERRORS, f"{route}, detail", LogKind.API_ERROR),
            (Tally.API_RECOVERIES, "detail", LogKind.RECOVERY),
            (Tally.FALLBACKS, "name", LogKind.FALLBACK),
        ):
            yield from self._counted(tally, "stamp / 1000 + to_utc", labels, f"{rows}{kind:d}", profile)

    def _counted(self, tally: Tally, time: str, labels: str, rows: str, profile: int | None) -> Iterator[Rise]:
        query = f"SELECT {_quarter(time)} AS q, count(*), {labels} FROM {rows} GROUP BY q, {labels} ORDER BY q DESC"
        for at, count, *names in self._db.execute(query, [profile]):
            yield at, tally, tuple(map(self._names.text, names)), count
