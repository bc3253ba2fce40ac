"""Which loops, goals and heartbeats really run, and which chats a crash has blocked."""

from collections.abc import Iterator
from typing import NamedTuple

from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.names import CRON, SUBAGENT
from lens_exporter.sources.hermes.session_states import Automation, LostTurn, SessionStates

_LATE_SECONDS = 15 * MINUTE
_GOAL_WAIT_SECONDS = 6 * HOUR
_UNATTENDED_SOURCES = (CRON, SUBAGENT, "kanban")  # nobody writes to these again
_REPLACED = ("session_reset", "new_session")  # the chat has gone on in a new session
_FORGOTTEN_SECONDS = 7 * DAY


class AutomationState(NamedTuple):
    automation: Automation
    session: Session | None
    is_running: bool  # Hermes still calls it active after its terminal has closed


def automations(ledger: Ledger, profile: str, states: SessionStates, now: float) -> Iterator[AutomationState]:
    for each in states.automations or ():
        session = _session(ledger, profile, each.session)
        # A turn that takes long holds back the next.
        worked_at = ledger.activity.family_active_at(session.id) if session else 0
        yield AutomationState(each, session, now < max(_next_turn_by(each), worked_at) + _LATE_SECONDS)


def blocked_chats(ledger: Ledger, profile: str, states: SessionStates, now: float) -> Iterator[LostTurn]:
    """Only those that a person may still write to."""
    for lost in states.lost_turns:
        session = _session(ledger, profile, lost.session)
        if session is None:
            yield lost
        elif session.source not in _UNATTENDED_SOURCES and session.end_reason not in _REPLACED:
            is_recent = now - max(session.active_at, session.key.started_at) < _FORGOTTEN_SECONDS
            if is_recent or lost.queued_messages:
                yield lost


def _next_turn_by(automation: Automation) -> float:
    by_interval = (automation.last_turn_at or automation.created_at or 0) + (automation.interval or 0)
    by_wait = automation.waiting_since + _GOAL_WAIT_SECONDS if automation.waiting_since else 0
    return max(automation.due_at or 0, by_interval, by_wait)


def _session(ledger: Ledger, profile: str, hermes_id: str) -> Session | None:
    holders = [each for each in ledger.sessions.holders(hermes_id) if each.profile == profile]
    return ledger.sessions.get(holders[0].session) if holders else None
