"""Logged calls that the store lacks, and the log's reports that it could not be written."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import inf
from typing import NamedTuple

from lens_exporter.common.clock import DAY
from lens_exporter.ledger.logs import PlacedEvent
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.periods import WIDEST_OFFSET, Selection, name_ids
from lens_exporter.ledger.sessions import Holder, Session
from lens_exporter.ledger.sql import id_list, insert_rows, placeholders
from lens_exporter.model.logs import LogKind, StoreFault
from lens_exporter.model.names import MAIN_TASK
from lens_exporter.model.unstored import LOG_LAG_SECONDS, LoggedCall, Tokens
from lens_exporter.model.usage import Amounts, Route

_REVIEW_TASK = "background_review"
_LOGGED_TASKS = (MAIN_TASK, "voice_chat", _REVIEW_TASK)  # other helper tasks log no call


class StoredChain(NamedTuple):
    """What the store has of a chain's calls, of the kinds that Hermes logs."""

    tokens: Tokens
    compared: Tokens | None  # the same at the last comparison with the log
    last_call_at: float  # of the main task
    has_reviews: bool
    is_held: bool

    @property
    def gain(self) -> Tokens:
        """Since the last comparison."""
        before = self.compared or Tokens(0, 0)
        return Tokens(max(0, self.tokens.prompt - before.prompt), max(0, self.tokens.output - before.output))


class SessionlessCall(NamedTuple):
    id: int
    at: float
    hermes_id: str
    was_watched: bool


class UnstoredSum(NamedTuple):
    profile: str
    route: Route
    is_review: bool
    day: int  # counted from the epoch
    used: Amounts


class Unstored:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def add(self, calls: Iterable[PlacedEvent], watched_after: float) -> None:
        name, rows = self._names.id, []
        for call in calls:
            event, holder = call.event, call.holder
            rows.append((
                None, name(holder.profile), call.at, holder.session, holder.chain,
                "" if holder.session else event.session or "", name(event.name), name(event.provider),
                event.prompt_tokens, max(event.cache_read_tokens, 0), max(event.cache_write_tokens, 0),
                max(event.output_tokens, 0), int(call.is_in_review), int(call.at > watched_after), 0, 1,
            ))  # fmt: skip
        insert_rows(self._db, "INSERT INTO unstored_calls VALUES {}", rows)

    def chains_in_review(self, chains: Iterable[int]) -> set[int]:
        query = f"SELECT chain FROM chains_in_review WHERE chain IN ({id_list(chains)})"
        return {chain for (chain,) in self._db.execute(query)}

    def save_reviews(self, begun: Iterable[int], ended: Iterable[int]) -> None:
        insert_rows(self._db, "INSERT OR IGNORE INTO chains_in_review VALUES {}", [(chain,) for chain in begun])
        self._db.execute(f"DELETE FROM chains_in_review WHERE chain IN ({id_list(ended)})")

    def ask_to_compare(self, sessions: Collection[Session]) -> None:
        """Their stored use has changed."""
        update = "UPDATE unstored_calls SET is_due = 1 WHERE"
        self._db.execute(f"{update} chain IN ({id_list(session.chain for session in sessions)})")
        ids = [session.key.hermes_id for session in sessions]
        self._db.execute(f"{update} chain = 0 AND hermes_id IN ({placeholders(ids)})", ids)

    def due_chains(self, profile: str) -> list[int]:
        """0 stands for the calls that have no session."""
        query = "SELECT DISTINCT chain FROM unstored_calls WHERE profile = ? AND is_due"
        return [chain for (chain,) in self._db.execute(query, [self._names.find(profile)])]

    def calls(self, chain: int) -> list[LoggedCall]:
        query = "SELECT id, at, prompt, output, is_review FROM unstored_calls WHERE chain = ? ORDER BY at, id"
        return [LoggedCall(*row) for row in self._db.execute(query, [chain])]

    def stored(self, chains: Iterable[int]) -> dict[int, StoredChain]:
        query = f"""
            WITH RECURSIVE members (chain, id) AS (
                SELECT id, id FROM sessions WHERE id IN ({id_list(chains)}) UNION
                SELECT chain, s.id FROM members m CROSS JOIN sessions s WHERE s.parent = m.id AND +s.thread = chain
            )
            SELECT m.chain, total(input + cache_read + cache_write) FILTER (WHERE k.id),
                   total(u.output) FILTER (WHERE k.id), c.prompt, c.output,
                   ifnull(max((SELECT max(last_used) FROM session_models WHERE session = m.id)), 0), max(task = ?),
                   max(EXISTS (SELECT 1 FROM holdings WHERE session = m.id AND gone_at IS NULL))
            FROM members m LEFT JOIN compared_chains c ON c.chain = m.chain
                 LEFT JOIN session_usage u ON u.session = m.id
                 LEFT JOIN usage_kinds k ON k.id = u.kind AND task IN ({name_ids(self._names, _LOGGED_TASKS)})
            GROUP BY m.chain"""
        rows = self._db.execute(query, [self._names.find(_REVIEW_TASK)]).fetchall()
        return {
            chain: StoredChain(
                Tokens(int(prompt), int(output)),
                None if compared_prompt is None else Tokens(compared_prompt, compared_output),
                last_call_at,
                bool(has_reviews),
                bool(is_held),
            )
            for chain, prompt, output, compared_prompt, compared_output, last_call_at, has_reviews, is_held in rows
        }

    def chains_with_calls(self, chains: Iterable[int]) -> set[int]:
        query = f"SELECT DISTINCT chain FROM unstored_calls WHERE chain IN ({id_list(chains)})"
        return {chain for (chain,) in self._db.execute(query)}

    def note_compared(self, stored: Mapping[int, Tokens]) -> None:
        rows = [(chain, *tokens) for chain, tokens in stored.items()]
        insert_rows(self._db, "REPLACE INTO compared_chains VALUES {}", rows)

    def save_comparison(self, chain: int, stored: Tokens, left: Mapping[int, Tokens]) -> None:
        """`left` has the tokens that the store lacks, for each call that it has wholly or in part."""
        db = self._db
        self.note_compared({chain: stored})
        self.drop(call for call, tokens in left.items() if not any(tokens))
        db.executemany(
            """UPDATE unstored_calls SET prompt = ?2, output = ?3, cache_read = cache_read * ?2 / max(prompt, 1),
                   cache_write = cache_write * ?2 / max(prompt, 1) WHERE id = ?1""",
            [(call, *tokens) for call, tokens in left.items() if any(tokens)],
        )
        db.execute("UPDATE unstored_calls SET is_checked = 1, is_due = 0 WHERE chain = ? AND is_due", [chain])

    def drop_unchecked(self, chain: int) -> None:
        self._db.execute("DELETE FROM unstored_calls WHERE chain = ? AND NOT is_checked", [chain])
        self._db.execute("UPDATE unstored_calls SET is_due = 0 WHERE chain = ?", [chain])

    def due_without_session(self, profile: str) -> list[SessionlessCall]:
        query = "SELECT id, at, hermes_id, was_watched FROM unstored_calls WHERE profile = ? AND chain = 0 AND is_due"
        return [*map(SessionlessCall._make, self._db.execute(query, [self._names.find(profile)]))]

    def give_session(self, logged_by: str, hermes_id: str, holder: Holder) -> None:
        self._db.execute(
            """UPDATE unstored_calls SET profile = ?, session = ?, chain = ?, hermes_id = '', is_due = 1
               WHERE chain = 0 AND hermes_id = ? AND profile = ?""",
            [self._names.id(holder.profile), holder.session, holder.chain, hermes_id, self._names.id(logged_by)],
        )

    def confirm(self, calls: Iterable[int]) -> None:
        self._db.execute(f"UPDATE unstored_calls SET is_checked = 1, is_due = 0 WHERE id IN ({id_list(calls)})")

    def drop(self, calls: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM unstored_calls WHERE id = ?", [(call,) for call in calls])

    def failures(self, profile: str, start: float, end: float = inf) -> list[tuple[float, StoreFault]]:
        """Oldest first."""
        query = f"""SELECT stamp / 1000.0 + to_utc AS at, detail FROM log_events
                    WHERE kind = {LogKind.STORE_FAILURE:d} AND profile = ? AND stamp >= ? AND at BETWEEN ? AND ?
                    ORDER BY at"""
        rows = self._db.execute(query, [self._names.find(profile), (start - WIDEST_OFFSET) * 1000, start, end])
        return [(at, StoreFault(self._names.text(fault))) for at, fault in rows.fetchall()]

    def last_stored_at(self, profile: str) -> float:
        """0 if the store has gained no use for over a day."""
        query = "SELECT ifnull(max(at), 0) FROM usage_recent WHERE profile = ?"
        return float(self._db.execute(query, [self._names.find(profile)]).fetchone()[0])

    def lost_calls(self, profile: str, start: float, end: float) -> list[tuple[float, bool]]:
        """Unstored calls after which their session stored nothing, without reviews: the time, and if it has a row."""
        query = """SELECT at, session > 0 FROM unstored_calls c
                   WHERE profile = ? AND is_checked AND NOT is_review AND at BETWEEN ? AND ?
                     AND at - ? > (SELECT ifnull(max(last_used), 0) FROM session_models WHERE session = c.session)"""
        return self._db.execute(query, [self._names.find(profile), start, end, LOG_LAG_SECONDS]).fetchall()

    def sums(self, period: Selection, sessions: Sequence[int] | None = None) -> list[UnstoredSum]:
        condition = f"is_checked AND profile IN ({name_ids(self._names, period.profiles)}) AND at >= ? AND at < ?"
        if sessions is not None:
            condition += f" AND session IN ({id_list(sessions)})"
        if period.source:
            source = name_ids(self._names, [period.source])
            condition += f" AND (SELECT source FROM sessions s WHERE s.id = session) IN ({source})"
        query = f"""SELECT profile, model, provider, is_review, CAST(at / {DAY} AS INTEGER), count(*),
                           total(max(0, prompt - cache_read - cache_write)), total(cache_read), total(cache_write),
                           total(output)
                    FROM unstored_calls WHERE {condition} GROUP BY 1, 2, 3, 4, 5"""
        text, rows = self._names.text, self._db.execute(query, [period.start, period.end]).fetchall()
        return [
            UnstoredSum(text(profile), Route(text(model), text(provider)), bool(is_review), day, Amounts(*used))
            for profile, model, provider, is_review, day, *used in rows
        ]
