"""Questions about a profile's sessions: how many, which are recent or large, and which belong together."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sessions import Session, Sessions
from lens_exporter.ledger.sql import id_list, placeholders
from lens_exporter.model.sessions import Link, Outcome

LARGE_TOKENS = 5_000_000  # as in the index `large_sessions`
_SAME_WORK = (Link.SUBAGENT, Link.COMPRESSION)
# The sessions that do the work of the session ?1: its subagents and continuations, at any depth.
FAMILY = f"""WITH RECURSIVE family (id) AS (
    SELECT ?1 UNION SELECT s.id FROM family CROSS JOIN sessions s
    WHERE s.parent = family.id AND s.link IN ({id_list(map(int, _SAME_WORK))})
) SELECT id FROM family"""
# The session ?1 and its continuations.
CHAIN = """WITH RECURSIVE chain (id) AS (
    SELECT ?1 UNION SELECT s.id FROM chain CROSS JOIN sessions s WHERE s.parent = chain.id AND +s.thread = ?1
) SELECT id FROM chain"""

STARTS_ITS_WORK = f"link NOT IN ({id_list(map(int, _SAME_WORK))})"  # neither a subagent nor a continuation

_IS_HELD = "EXISTS (SELECT 1 FROM holdings WHERE session = sessions.id AND gone_at IS NULL)"


class SessionCount(NamedTuple):
    source: str
    outcome: Outcome
    unmetered: bool
    sessions: int


class Activity:
    def __init__(self, db: sqlite3.Connection, names: Names, sessions: Sessions) -> None:
        self._db, self._names, self._sessions = db, names, sessions

    def counts(self, profile: str) -> list[SessionCount]:
        query = "SELECT source, outcome, unmetered, sessions FROM session_counts WHERE profile = ?"
        text = self._names.text
        return [
            SessionCount(text(source), Outcome(text(outcome)), bool(unmetered), sessions)
            for source, outcome, unmetered, sessions in self._db.execute(query, [self._names.find(profile)]).fetchall()
        ]

    def latest(self, profile: str) -> float | None:
        query = "SELECT max(active_at) FROM sessions WHERE profile = ?"
        return self._db.execute(query, [self._names.find(profile)]).fetchone()[0] or None

    def since(self, profile: str, start: float) -> list[Session]:
        return self._sessions.where("profile = ? AND active_at >= ?", [self._names.find(profile), start])

    def open_since(self, profile: str, start: float) -> list[Session]:
        condition = f"profile = ? AND active_at >= ? AND end_reason IS NULL AND {_IS_HELD}"
        return self._sessions.where(condition, [self._names.find(profile), start])

    def distressed_since(self, profile: str, start: float) -> list[Session]:
        condition = f"profile = ? AND active_at >= ? AND distress NOT NULL AND {_IS_HELD}"
        return self._sessions.where(condition, [self._names.find(profile), start])

    def large(self, profile: str, reasons: Iterable[str], ended_since: float) -> list[Session]:
        """The sessions with very many tokens that are open, or that ended lately for one of these reasons."""
        ids = [self._names.find(reason) for reason in reasons]
        condition = f"""id IN (SELECT id FROM sessions INDEXED BY large_sessions
                              WHERE profile = ? AND tokens >= {LARGE_TOKENS})
            AND (end_reason IS NULL AND {_IS_HELD} OR ended_at >= ? AND end_reason IN ({placeholders(ids)}))"""
        return self._sessions.where(condition, [self._names.find(profile), ended_since, *ids])

    def first_cron_session(self, job: str, since: float) -> Session | None:
        condition = f"cron_job = ? AND {STARTS_ITS_WORK} AND started_at >= ? ORDER BY started_at LIMIT 1"
        return next(iter(self._sessions.where(condition, [self._names.find(job), since])), None)

    def last_cron_session(self, job: str, until: float) -> Session | None:
        condition = f"cron_job = ? AND {STARTS_ITS_WORK} AND started_at <= ? ORDER BY started_at DESC LIMIT 1"
        return next(iter(self._sessions.where(condition, [self._names.find(job), until])), None)

    def family(self, session: int) -> list[Session]:
        """A session, with its subagents and continuations."""
        return self._sessions.where(f"id IN ({FAMILY})", [session])

    def family_active_at(self, session: int) -> float:
        query = f"SELECT max(active_at) FROM sessions WHERE id IN ({FAMILY})"
        return float(self._db.execute(query, [session]).fetchone()[0])

    def chain_tip(self, chain: int) -> Session:
        """The newest session of a chain of compressions."""
        return self._sessions.where(f"id IN ({CHAIN}) ORDER BY started_at DESC LIMIT 1", [chain])[0]


class Owners:
    """Finds the session whose work another one does. It remembers each step, so a long chain is walked only once."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._found: dict[int, Session] = {}

    def of(self, session: Session) -> Session:
        """The session itself, unless it is a subagent or a continuation."""
        passed = {session.id: session}
        while session.id not in self._found and session.link in _SAME_WORK and (parent := session.parent):
            if parent in passed:
                cycle = [*passed][[*passed].index(parent) :]
                session = passed[min(cycle)]  # any member will do, if it is always the same
                break
            session = self._found.get(parent) or self._sessions.get(parent)
            passed[session.id] = session
        owner = self._found.get(session.id, session)
        self._found.update(dict.fromkeys(passed, owner))
        return owner
