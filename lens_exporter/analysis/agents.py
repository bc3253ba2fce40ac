"""What each agent of a profile is doing now. An agent is a chain: a session with its continuations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from lens_exporter.common.clock import QUARTER
from lens_exporter.judge.turns import TOOL_SILENCE_SECONDS, Span
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.session_chains import awaited_calls, resolve_chains
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.transcripts import OpenCall
from lens_exporter.model.names import SUBAGENT
from lens_exporter.model.turns import Ending
from lens_exporter.sources.hermes.observer import ApprovalWait
from lens_exporter.sources.hermes.tools import QUESTION_TOOL

_RESULT_SHOWN_SECONDS = QUARTER  # how long an agent is `completed` or `failed` before it is `idle`
# These can ask for approval with no call id.
_NESTING_TOOLS = ("execute_code", "mcp_")


class State(StrEnum):
    """The most urgent first."""

    WAITING_FOR_APPROVAL = "waiting_for_approval"
    WAITING_FOR_ANSWER = "waiting_for_answer"
    TOOL_RUNNING = "tool_running"
    WORKING = "working"
    FAILED = "failed"
    COMPLETED = "completed"
    IDLE = "idle"


class Status(NamedTuple):
    state: State
    since: float | None


@dataclass
class Agent:
    session: Session  # the latest of its chain
    turn: Span | None  # in progress, or else the last one
    calls: list[OpenCall] = field(default_factory=list)
    approval_asked_at: float | None = None

    @property
    def is_in_turn(self) -> bool:
        return self.turn is not None and self.turn.ending is None

    @property
    def waiting_since(self) -> float | None:
        """Since when it has waited for a person's approval or answer."""
        return (self.approval_asked_at or self.running_tools().get(QUESTION_TOOL)) if self.is_in_turn else None

    def running_tools(self) -> dict[str, float]:
        """Each with its start. Parallel calls store their results together, so if one is in, they run one by one."""
        if self.turn and self.turn.stored and self.calls and self.turn.stored.last_at > self.calls[0].at:
            return dict.fromkeys(self.calls[0].tools, self.turn.stored.last_at)
        return {tool: call.at for call in self.calls for tool in call.tools}

    def status(self, now: float) -> Status:
        if self.turn is None:
            return Status(State.IDLE, None)
        if self.turn.ending is not None:
            return _after_turn(self.turn, now)
        if self.approval_asked_at:
            return Status(State.WAITING_FOR_APPROVAL, self.approval_asked_at)
        tools = self.running_tools()
        if QUESTION_TOOL in tools:
            return Status(State.WAITING_FOR_ANSWER, tools[QUESTION_TOOL])
        if tools:
            return Status(State.TOOL_RUNNING, min(tools.values()))
        return Status(State.WORKING, self.turn.last_at if self.turn.tool_calls else self.turn.started_at)


def find_agents(ledger: Ledger, profile: str, waits: Sequence[ApprovalWait], now: float) -> list[Agent]:
    """All that are in a turn or have been active lately, and at least the one that was active last."""
    start = min(now - TOOL_SILENCE_SECONDS - _RESULT_SHOWN_SECONDS, ledger.activity.latest(profile) or now)
    recent = ledger.activity.since(profile, start)
    latest = {session.chain: session for session in sorted(recent, key=lambda session: session.key.started_at)}
    for chain in ledger.turns.unsettled_chains(profile):
        if chain not in latest:
            latest[chain] = ledger.activity.chain_tip(chain)
    spans = resolve_chains(ledger, profile, latest, now)

    agents = []
    for chain, session in latest.items():
        agent = Agent(session, spans[chain][-1] if spans.get(chain) else _settled_turn(ledger, chain))
        if agent.turn and agent.is_in_turn:
            agent.calls = awaited_calls(ledger, chain, agent.turn)
        agents.append(agent)
    # The plugin's file keeps the requests of every Hermes that was killed.
    for wait in waits if any(agent.is_in_turn for agent in agents) else ():
        # Models reuse call ids, so a wait that names its session is no other's.
        named = {session.chain for session in recent if wait.began_in(session.key.hermes_id)}
        able = [agent for agent in agents if agent.is_in_turn and (agent.session.chain in named or not named)]
        if waiting := next((agent for agent in able if _has_asked(agent, wait, is_named=bool(named))), None):
            waiting.approval_asked_at = min(wait.since, waiting.approval_asked_at or wait.since)
    return agents


def profile_status(agents: Sequence[Agent], now: float) -> Status:
    # How a subagent's turn ended is its parent's to deal with.
    return most_urgent([each.status(now) for each in agents if each.is_in_turn or each.session.source != SUBAGENT])


def most_urgent(statuses: Sequence[Status]) -> Status:
    """The most urgent state. Its time is the earliest start of a wait or of work, or else the latest end."""
    state = min((status.state for status in statuses), key=[*State].index, default=State.IDLE)
    times = [status.since for status in statuses if status.state is state and status.since]
    has_ended = state in (State.FAILED, State.COMPLETED, State.IDLE)
    return Status(state, (max if has_ended else min)(times, default=None))


def _after_turn(turn: Span, now: float) -> Status:
    if turn.ending is Ending.INTERRUPTED:
        return Status(State.IDLE, turn.closed_at)
    if now >= turn.closed_at + _RESULT_SHOWN_SECONDS:
        return Status(State.IDLE, turn.closed_at + _RESULT_SHOWN_SECONDS)
    return Status(State.COMPLETED if turn.ending is Ending.COMPLETED else State.FAILED, turn.closed_at)


def _settled_turn(ledger: Ledger, chain: int) -> Span | None:
    turn = ledger.turns.latest(chain)
    return Span(turn.started_at, turn.ended_at, turn, ending=turn.ending) if turn and turn.ending else None


def _has_asked(agent: Agent, wait: ApprovalWait, *, is_named: bool) -> bool:
    """A killed Hermes never answers its request, so a wait counts only while its call is open."""
    if (turn := agent.turn) and not (turn.stored and turn.stored.replies):
        return is_named and turn.started_at <= wait.since  # before 0.18 the store has no row for a running call
    return any(
        call.call_id == wait.call_id if wait.call_id else call.tools[0].startswith(_NESTING_TOOLS)
        for call in agent.calls
        if call.at <= wait.since
    )
