"""Bring the ledger's record of sessions up to date with what a store says of them."""

from collections import Counter
from collections.abc import Collection
from itertools import count
from operator import attrgetter

from lens_exporter.ingest.owners import note_sender
from lens_exporter.judge.outcome import session_outcome
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.names import SUBAGENT, UNKNOWN
from lens_exporter.model.sessions import Link, SessionKey, StoredSession
from lens_exporter.model.tallies import Tally


def register(ledger: Ledger, profile: str, stored: Collection[StoredSession]) -> dict[SessionKey, Session]:
    """New sessions are counted. The caller must save the returned records, when it has done with them."""
    known = ledger.sessions.find({key for seen in stored for key in (seen.key, seen.parent) if key})
    for seen in stored:
        if seen.cron_job and seen.key in known and known[seen.key].cron_job is None:
            known |= _assign_to_job(ledger, profile, known[seen.key], seen.cron_job)
    sessions: dict[SessionKey, Session] = {}
    new_ids, new_sources = count(ledger.sessions.next_id()), []
    # Oldest first, so that a child finds its parent.
    for seen in sorted(stored, key=attrgetter("key.started_at")):
        is_new = seen.key not in known
        if is_new:
            known[seen.key] = Session(next(new_ids), seen.key, profile, seen.source, None, seen.model, seen.provider)
        session = sessions[seen.key] = known[seen.key]
        earlier_source, earlier_owner = session.source, _decides_owner(session)
        parent = known.get(seen.parent) if seen.parent else None
        _update(session, seen, parent)
        if seen.sender:
            note_sender(ledger, session, seen.sender)
        elif parent and not session.head:  # a branch
            session.user, session.chat = session.user or parent.user, session.chat or parent.chat
        if not is_new and _decides_owner(session) != earlier_owner:
            ledger.owners.revision += 1
        if is_new:
            new_sources.append(session.source)
        elif session.source != earlier_source:
            ledger.labels.admit(profile, "source", session.source)
    parents = {session.parent for session in sessions.values()}
    ledger.sessions.save([session for session in sessions.values() if session.id in parents])  # for walks up a lineage
    for source, started in Counter(new_sources).items():
        ledger.counters.add(profile, Tally.SESSIONS, (ledger.labels.admit(profile, "source", source),), started)
    return sessions


def count_for_job(ledger: Ledger, profile: str, job: str, tokens: float | None, cash: float | None) -> None:
    """Add usage to a cron job's counters. `cash` is None where no call was metered."""
    for tally, amount in ((Tally.CRON_TOKENS, tokens), (Tally.CRON_COST, cash)):
        if amount is not None:
            # The job may have run only once, and such jobs must leave label values for those that stay.
            label = ledger.labels.admit(profile, "cron_job", job, doubtful=True)
            ledger.counters.add(profile, tally, (label,), amount)


def _assign_to_job(ledger: Ledger, profile: str, run: Session, job: str) -> dict[SessionKey, Session]:
    """Hermes can name a run's job after the session was first read. The job gets what was booked until then."""
    family = [session for session in ledger.activity.family(run.id) if session.cron_job is None]
    for session in family:
        session.cron_job = job
    ledger.sessions.save(family)
    ledger.owners.revision += 1
    count_for_job(ledger, profile, job, *ledger.usage.booked(session.id for session in family))
    return {session.key: session for session in family}


def _decides_owner(session: Session) -> object:
    return session.user, session.chat, session.head, session.project, session.source, session.cron_job


def _update(session: Session, seen: StoredSession, parent: Session | None) -> None:
    # Hermes forgets lineage when a parent is deleted or reopened, so only a guess is ever revised.
    if seen.link and session.link in (Link.NONE, Link.SUBAGENT):
        session.link = seen.link
    # Before 0.17 a subagent has its parent's source, and so has a session that continues one.
    continues_subagent = parent and session.link is Link.COMPRESSION and parent.source == SUBAGENT
    if session.link is Link.SUBAGENT or continues_subagent:
        session.source = SUBAGENT
    elif seen.source != UNKNOWN and (parent or session.source != SUBAGENT):
        session.source = seen.source
    session.chain = session.chain or session.id
    session.cron_job, session.room = seen.cron_job or session.cron_job, seen.room or session.room
    if session.link not in (Link.SUBAGENT, Link.COMPRESSION):
        session.head = None
    if parent:
        session.parent = parent.id
        if session.link is Link.COMPRESSION:
            session.chain = parent.chain
        if session.link in (Link.SUBAGENT, Link.COMPRESSION):
            session.cron_job, session.room = session.cron_job or parent.cron_job, session.room or parent.room
            session.head = parent.head or parent.id
    session.project = seen.project or session.project or (parent.project if parent else None)
    session.model, session.provider = seen.model, seen.provider
    if seen.end_reason != session.end_reason:  # otherwise a failed cron run would be `completed` again
        session.outcome = session_outcome(seen.end_reason)
    session.ended_at, session.end_reason = seen.ended_at, seen.end_reason
    session.was_retried |= seen.was_rewound
    session.distress, session.is_on_plan = seen.distress, seen.is_on_plan
    # `ended_at` is left out: housekeeping closes sessions long after their last use.
    session.active_at = max(session.active_at, seen.active_at or 0)
