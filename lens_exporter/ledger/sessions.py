"""Sessions, and the marks that each profile's copy of one was last read at."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from lens_exporter.facts import NOTHING, Amounts, Link, Outcome, SessionKey
from lens_exporter.ledger.names import Names

_MAX_ANCESTORS = 200
_compact_json = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(slots=True)
class Session:
    id: int
    key: SessionKey
    profile: str
    source: str
    project: str | None
    model: str
    provider: str
    parent: int | None = None
    link: Link = Link.NONE
    ended_at: float | None = None
    end_reason: str | None = None
    outcome: Outcome = Outcome.OPEN
    active_at: float = 0
    messages: int = 0
    last_stamp: float | None = None  # of the row read last, which need not be the newest
    newest_stamp: float | None = None
    opening: bool = True  # no row of its own has been read yet
    sealed_until: float | None = None
    high: Amounts = NOTHING


class RowMark(NamedTuple):
    """A usage row as last read. `used.cost` is its cash."""

    used: Amounts
    actual_cost: float
    estimate_at_actual: float


class Marks(NamedTuple):
    baseline: Amounts
    rows: dict[int, RowMark]
    bad_cells: int


class Holding(NamedTuple):
    """What is known of a session in one profile, without its marks."""

    session: int
    generation: int | None
    digest: int | None
    has_unbooked_replies: bool


class SessionCount(NamedTuple):
    source: str
    outcome: Outcome
    unmetered: bool
    sessions: int


class Sessions:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names
        self.revision: Counter[str] = Counter()  # by profile; rises when its sessions may have changed

    def find(self, key: SessionKey) -> Session | None:
        row = self._db.execute("SELECT * FROM sessions WHERE hermes_id = ? AND started_at = ?", key).fetchone()
        return self._session(row) if row else None

    def get(self, session_id: int) -> Session:
        return self._session(self._db.execute("SELECT * FROM sessions WHERE id = ?", [session_id]).fetchone())

    def add(self, session: Session) -> None:
        row = (*session.key, self._names.id(session.profile), *self._changing(session))
        session.id = self._db.execute(f"INSERT INTO sessions VALUES (NULL{', ?' * 19})", row).lastrowid or 0

    def save(self, sessions: Collection[Session]) -> None:
        self.revision.update({session.profile for session in sessions})
        self._db.executemany(
            """UPDATE sessions SET source = ?, project = ?, model = ?, provider = ?, parent = ?, link = ?,
                   ended_at = ?, end_reason = ?, outcome = ?, active_at = ?, messages = ?, last_stamp = ?,
                   newest_stamp = ?, opening = ?, sealed_until = ?, high = ?
               WHERE id = ?""",
            [(*self._changing(session), session.id) for session in sessions],
        )

    def copied_from(self, session: Session) -> list[int]:
        """The ancestors whose messages a branch or a compression may have copied into it."""
        ancestors: list[int] = []
        parent, link = session.parent, session.link
        while link in (Link.BRANCH, Link.COMPRESSION) and len(ancestors) < _MAX_ANCESTORS:
            if parent is None or parent == session.id or parent in ancestors:
                break
            ancestors.append(parent)
            parent, link = self._db.execute("SELECT parent, link FROM sessions WHERE id = ?", [parent]).fetchone()
        return ancestors

    def mark_active(self, times: Iterable[tuple[int, float]]) -> None:
        self._db.executemany("UPDATE sessions SET active_at = ?2 WHERE id = ?1 AND active_at < ?2", times)

    def holding(self, profile: str, key: SessionKey) -> Holding | None:
        row = self._db.execute(
            """SELECT id, generation, digest,
                      EXISTS (SELECT 1 FROM unbooked_replies r WHERE r.session = id AND r.profile = h.profile)
               FROM sessions JOIN holdings h ON h.session = id
               WHERE hermes_id = ? AND started_at = ? AND h.profile = ?""",
            [*key, self._names.id(profile)],
        ).fetchone()
        return Holding._make(row) if row else None

    def hold(self, profile: str, session_ids: Iterable[int]) -> None:
        profile_id = self._names.id(profile)
        self._db.executemany(
            """INSERT INTO holdings (session, profile) VALUES (?, ?)
               ON CONFLICT (session, profile) DO UPDATE SET gone_at = NULL WHERE gone_at IS NOT NULL""",
            [(session_id, profile_id) for session_id in session_ids],
        )

    def marks(self, profile: str, session_id: int) -> Marks | None:
        """This profile's marks, or else those of a profile that the session came from."""
        row = self._db.execute(
            "SELECT marks FROM holdings WHERE session = ? AND marks NOT NULL ORDER BY profile != ? LIMIT 1",
            [session_id, self._names.id(profile)],
        ).fetchone()
        if row is None:
            return None
        baseline, bad_cells, *rows = json.loads(row[0])
        marks = {key: RowMark(Amounts._make(used), actual, anchor) for key, used, actual, anchor in rows}
        return Marks(Amounts._make(baseline), marks, bad_cells)

    def save_marks(self, profile: str, session_id: int, generation: int, digest: int, marks: Marks) -> None:
        encoded = _compact_json([marks.baseline, marks.bad_cells, *[(key, *mark) for key, mark in marks.rows.items()]])
        self._db.execute(
            "REPLACE INTO holdings VALUES (?, ?, ?, NULL, ?, ?)",
            [session_id, self._names.id(profile), generation, digest, encoded],
        )

    def held_ids(self, profile: str) -> set[int]:
        query = "SELECT session FROM holdings WHERE profile = ? AND gone_at IS NULL"
        return {session for (session,) in self._db.execute(query, [self._names.find(profile)])}

    def mark_gone(self, profile: str, session_ids: Iterable[int], now: float) -> None:
        """Without a generation, a session that comes back is measured as if it were new to the profile."""
        self._db.executemany(
            "UPDATE holdings SET gone_at = ?, generation = NULL WHERE session = ? AND profile = ?",
            [(now, session_id, self._names.id(profile)) for session_id in session_ids],
        )

    def holders(self, hermes_id: str) -> list[tuple[int, float, str]]:
        """Each session with this id, its start and a profile that has had it; present ones first."""
        rows = self._db.execute(
            """SELECT id, started_at, h.profile FROM sessions JOIN holdings h ON h.session = id
               WHERE hermes_id = ? ORDER BY started_at DESC, gone_at NOT NULL""",
            [hermes_id],
        ).fetchall()
        return [(session, started_at, self._names.text(profile)) for session, started_at, profile in rows]

    def active_since(self, profile: str, since: float) -> list[str]:
        rows = self._db.execute(
            """SELECT hermes_id FROM sessions CROSS JOIN holdings h ON h.session = id
               WHERE active_at >= ? AND h.profile = ? AND gone_at IS NULL""",
            [since, self._names.find(profile)],
        )
        return [hermes_id for (hermes_id,) in rows]

    def counts(self, profile: str) -> list[SessionCount]:
        query = "SELECT source, outcome, unmetered, sessions FROM session_counts WHERE profile = ?"
        text = self._names.text
        return [
            SessionCount(text(source), Outcome(text(outcome)), bool(unmetered), sessions)
            for source, outcome, unmetered, sessions in self._db.execute(query, [self._names.find(profile)]).fetchall()
        ]

    def open_and_active(self, profile: str, since: float) -> list[str]:
        """The source of each session that has not ended, and has been active since then."""
        rows = self._db.execute(
            "SELECT source FROM sessions WHERE active_at >= ? AND profile = ? AND end_reason IS NULL",
            [since, self._names.find(profile)],
        ).fetchall()
        return [self._names.text(source) for (source,) in rows]

    def _changing(self, s: Session) -> tuple[object, ...]:
        name = self._names.id
        return (
            name(s.source), name(s.project), name(s.model), name(s.provider), s.parent, int(s.link), s.ended_at,
            name(s.end_reason), name(s.outcome.value), s.active_at, s.messages, s.last_stamp, s.newest_stamp,
            int(s.opening), s.sealed_until, _compact_json(s.high) if any(s.high) else None,
        )  # fmt: skip

    def _session(self, row: tuple[Any, ...]) -> Session:
        text = self._names.text
        (
            session_id, hermes_id, started_at, profile, source, project, model, provider, parent, link, ended_at,
            end_reason, outcome, active_at, messages, last_stamp, newest_stamp, opening, sealed_until, high,
        ) = row  # fmt: skip
        return Session(
            session_id, SessionKey(hermes_id, started_at), text(profile), text(source), project and text(project),
            text(model), text(provider), parent, Link(link), ended_at, end_reason and text(end_reason),
            Outcome(text(outcome)), active_at, messages, last_stamp, newest_stamp, bool(opening), sealed_until,
            Amounts._make(json.loads(high)) if high else NOTHING,
        )  # fmt: skip
