"""Bring the ledger's record of sessions up to date with what a store says of them."""

from collections.abc import Iterable

from lens_exporter.facts import UNKNOWN, Link, SessionKey, StoredSession, Tally
from lens_exporter.judge.outcome import session_outcome
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session

SUBAGENT = "subagent"


def register(ledger: Ledger, profile: str, stored: Iterable[StoredSession]) -> dict[SessionKey, Session]:
    """New sessions are added and counted. The caller saves the returned records when it has done with them."""
    sessions: dict[SessionKey, Session] = {}
    # Oldest first, so that a child finds its parent.
    for seen in sorted(stored, key=lambda each: each.key.started_at):
        route = seen.totals.route
        known = ledger.sessions.find(seen.key)
        session = known or Session(0, seen.key, profile, seen.source, None, route.model, route.provider)
        parent = seen.parent and (sessions.get(seen.parent) or ledger.sessions.find(seen.parent))
        _update(session, seen, parent)
        if known is None:
            ledger.sessions.add(session)
            ledger.counters.add(profile, Tally.SESSIONS, (ledger.labels.admit(profile, "source", session.source),))
        sessions[seen.key] = session
    return sessions


def _update(session: Session, seen: StoredSession, parent: Session | None) -> None:
    # Hermes forgets lineage when a parent is deleted or reopened, so only a guess is ever revised.
    if session.link in (Link.NONE, Link.SUBAGENT) and seen.link is not Link.NONE:
        session.link = seen.link
    # Before 0.17 a subagent has its parent's source, and so has a session that continues one.
    continues_subagent = parent and session.link is Link.COMPRESSION and parent.source == SUBAGENT
    if session.link is Link.SUBAGENT or continues_subagent:
        session.source = SUBAGENT
    elif seen.source != UNKNOWN and (parent or session.source != SUBAGENT):
        session.source = seen.source
    if parent:
        session.parent = parent.id
    session.project = seen.project or session.project or (parent.project if parent else None)
    session.model, session.provider = seen.totals.route[:2]
    session.ended_at, session.end_reason = seen.ended_at, seen.end_reason
    session.outcome = session_outcome(seen.end_reason)
    # `ended_at` is left out: housekeeping closes sessions long after their last use.
    times = [seen.totals.first_seen, seen.active_at, *[row.last_seen for row in seen.usage]]
    session.active_at = max([session.active_at, *filter(None, times)])
