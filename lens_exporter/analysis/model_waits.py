"""Turns that wait for their model, where something shows that Hermes is still at them.

A turn that hangs leaves the same records as one whose process was killed. So only these count: a chat's, which its
gateway has not closed; a cron job's or a kanban worker's, while its run is open; and their subagents'.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lens_exporter.analysis.agents import Agent
from lens_exporter.analysis.cron import usual_seconds
from lens_exporter.analysis.readings import Readings
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.activity import Owners
from lens_exporter.ledger.session_chains import awaited_calls
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.chats import ChatMessage
from lens_exporter.model.turns import Ending
from lens_exporter.sources.hermes.kanban import Board


class Place(NamedTuple):
    platform: str  # or `cron` or `kanban`
    cron_job: str = ""
    board: str = ""
    kanban_task: str = ""


class ModelWait(NamedTuple):
    since: float
    model: str
    provider: str
    place: Place


def model_waits(
    ledger: Ledger, readings: Readings, agents: Sequence[Agent], boards: Sequence[Board], now: float
) -> list[ModelWait]:
    """The longest first. A wait for a tool, a subagent or a person is none."""
    chats = [
        each
        for each in ledger.chats.open_messages()
        if each.profile == readings.profile.name and each.turn.began_at and not each.turn.ended_at and not each.ended_at
    ]
    waits = [
        ModelWait(since, each.turn.model or readings.settings.model, each.turn.provider, Place(each.platform))
        for each in chats
        if (since := _chat_waiting_since(ledger, each))
    ]
    owners = Owners(ledger.sessions)
    for session, since in _waiting_agents(ledger, agents):
        owner = owners.of(session)
        places = [
            *_delegating_chats(ledger, chats, owner, session),
            *_open_cron_run(ledger, readings, owner, now),
            *_open_kanban_run(ledger, boards, owner),
        ]
        waits += [ModelWait(since, session.model, session.provider, place) for place in places]
    return sorted(waits)


def _chat_waiting_since(ledger: Ledger, message: ChatMessage) -> float | None:
    turn = message.turn
    stored = ledger.turns.latest(turn.chain) if turn.chain else None
    if stored and stored.replies and stored.last_at >= turn.began_at:
        calls = ledger.transcripts.open_calls(ledger.activity.chain_tip(turn.chain).id)
        if stored.stored_ending or any(call.message == stored.last_reply for call in calls):
            return None
        if stored.last_at >= turn.progress_at:  # the result of a parallel tool call is logged without its session
            return stored.last_at
    return None if turn.has_asked_for_tool else turn.progress_at


def _waiting_agents(ledger: Ledger, agents: Sequence[Agent]) -> Iterator[tuple[Session, float]]:
    """Silence alone makes a turn `abandoned`. Before 0.18 a running turn has no rows, so its tools cannot be seen."""
    for agent in agents:
        session, turn = agent.session, agent.turn
        is_open = turn and turn.ending in (None, Ending.ABANDONED) and not turn.has_logged_end and not session.ended_at
        if turn and is_open and turn.stored and not awaited_calls(ledger, session.chain, turn):
            yield session, turn.stored.last_at


def _delegating_chats(ledger: Ledger, chats: Sequence[ChatMessage], owner: Session, agent: Session) -> Iterator[Place]:
    if agent.chain == owner.chain:
        return
    for chat in chats:
        if chat.turn.chain == owner.chain:
            calls = ledger.transcripts.open_calls(ledger.activity.chain_tip(owner.chain).id)
            if any(chat.turn.began_at <= call.at <= agent.key.started_at for call in calls):
                yield Place(chat.platform)


def _open_cron_run(ledger: Ledger, readings: Readings, owner: Session, now: float) -> Iterator[Place]:
    """A job that is always slow is left alone for as long as it usually takes."""
    job, began_at = owner.cron_job or "", readings.cron.activity.running.get(owner.cron_job or "")
    is_its_run = began_at and began_at <= owner.key.started_at
    if began_at and is_its_run and now - began_at > (usual_seconds(ledger, readings.profile.name, job) or 0):
        yield Place("cron", cron_job=job)


def _open_kanban_run(ledger: Ledger, boards: Sequence[Board], owner: Session) -> Iterator[Place]:
    worked_on = ledger.kanban.tasks_of([owner.id]).get(owner.id) if boards else None
    for task in (task for board in boards for task in board.open_tasks if task.id == worked_on):
        if any(not run.outcome and (run.started_at or 0) <= owner.key.started_at for run in task.runs[:1]):
            yield Place("kanban", board=task.board, kanban_task=task.id)
