"""The sessions worth showing, each with all the work of its subagents and continuations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from lens_exporter.analysis.agents import Agent
from lens_exporter.analysis.burn import Measure
from lens_exporter.analysis.spend import PricedUsage, Spend
from lens_exporter.common.clock import DAY, HOUR, MINUTE, QUARTER
from lens_exporter.judge.loops import Loop, present_loop
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.activity import Owners
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import Pricer

LONG_OPEN, REAPED = "long_open", "reaped"
MOST_RUNNING, MOST_FLAGGED, MOST_RESTING = 50, 10, 5
_RUNNING_SECONDS = QUARTER
_REAPING_REASONS = ("startup_orphan_reap", "max_runtime", "timeout")
_REAPED_SHOWN_SECONDS = 7 * DAY
_USUAL_HOURLY = {Measure.COST: 1, Measure.LIST_PRICE: 5, Measure.FRESH_TOKENS: 5e6, Measure.TOKENS: 1e8}


class ActiveTurn(NamedTuple):
    """A turn in progress. It lasts until the subagents that it started have finished too."""

    started_at: float
    spend: Spend
    tool_calls: int
    repeats: int
    loop: Loop
    subagents: int
    running_tools: dict[str, float]


@dataclass
class Work:
    """A session together with its subagents and continuations."""

    session: Session
    agents: list[Agent] = field(default_factory=list)
    booked_at: float = 0  # when it last used a model; 0 if not within the last hour
    flag: str | None = None
    is_running: bool = False
    last_hour: Spend = field(default_factory=Spend)
    total: Spend = field(default_factory=Spend)
    turn: ActiveTurn | None = None

    @property
    def active_at(self) -> float:
        return max([self.session.active_at, *[agent.session.active_at for agent in self.agents]])


class WorkSurvey:
    def __init__(self, ledger: Ledger, pricer: Pricer, profile: Profile, agents: Sequence[Agent], now: float) -> None:
        self._ledger, self._profile, self._now = ledger, profile, now
        self._usage = PricedUsage(ledger, pricer, [profile])
        self._owners = Owners(ledger.sessions)
        self._work: dict[int, Work] = {}
        for agent in agents:
            self._work_of(agent.session).agents.append(agent)
        for session_id, at in ledger.usage.last_booked(profile.name, now - HOUR + 1e-3).items():
            work = self._work_of(ledger.sessions.get(session_id))
            work.booked_at = max(work.booked_at, at)
        for work in self._work.values():
            work.is_running = work.booked_at >= now - _RUNNING_SECONDS or any(each.is_in_turn for each in work.agents)
        self.running = sum(work.is_running for work in self._work.values())
        self.turns_in_progress = sum(any(each.is_in_turn for each in work.agents) for work in self._work.values())

    @cached_property
    def shown(self) -> list[Work]:
        """The running ones, the largest flagged ones, and the few that burned most in the last hour."""
        flagged = self._flagged()
        for work in self._work.values():
            if work.booked_at:
                # A call exactly an hour old has left the hour.
                work.last_hour = self._usage.of_family(work.session.id, since=self._now - HOUR + 1e-3)
            work.turn = self._active_turn(work)
        ranked = sorted(self._work.values(), key=_concern, reverse=True)
        running = [work for work in ranked if work.is_running][:MOST_RUNNING]
        resting = [work for work in ranked if work.booked_at and not work.is_running][:MOST_RESTING]
        shown = [*{work.session.id: work for work in (*flagged, *resting, *running)}.values()]
        for work in shown:
            work.total = self._usage.of_family(work.session.id)
        return shown

    def _work_of(self, session: Session) -> Work:
        owner = self._owners.of(session)
        return self._work.setdefault(owner.id, Work(owner))

    def _flagged(self) -> list[Work]:
        """Very large sessions that have been open for a day, or that Hermes lately ended as abandoned or overdue."""
        activity, now = self._ledger.activity, self._now
        flagged: dict[int, Work] = {}
        chain_tip = cache(activity.chain_tip)
        large = activity.large(self._profile.name, _REAPING_REASONS, now - _REAPED_SHOWN_SECONDS)
        for session in sorted(large, key=lambda each: each.active_at, reverse=True):
            owner = self._owners.of(session)
            if owner.id in flagged:
                continue
            # Before 0.17 a subagent's session never ends, so its owner's decides.
            if session.end_reason is not None or (
                owner.key.started_at <= now - DAY and chain_tip(owner.chain).end_reason is None
            ):
                work = flagged[owner.id] = self._work_of(owner)
                work.flag = LONG_OPEN if session.end_reason is None else REAPED
            if len(flagged) == MOST_FLAGGED:
                break
        return [*flagged.values()]

    def _active_turn(self, work: Work) -> ActiveTurn | None:
        busy = {agent.session.chain: (agent, agent.turn) for agent in work.agents if agent.turn and agent.is_in_turn}
        if not busy:
            return None
        ledger, own = self._ledger, work.session.chain
        started_at = min(turn.started_at for _, turn in busy.values())
        if own in busy:
            started_at = busy[own][1].started_at
        elif delegating := ledger.turns.latest(own, started_at):
            started_at = delegating.started_at or delegating.at

        tools: dict[str, float] = {}
        for agent, _ in busy.values():
            for tool, since in agent.running_tools().items():
                tools[tool] = min(since, tools.get(tool, since))
        stored_calls = ledger.turns.family_tool_calls(work.session.id, started_at)
        # Before 0.18 only the log has the calls of a running turn.
        logged_calls = sum(turn.logged_tools for _, turn in busy.values() if not (turn.stored and turn.stored.replies))
        stored = [turn.stored for _, turn in busy.values() if turn.stored]
        return ActiveTurn(
            started_at,
            self._turn_spend(work.session, started_at),
            stored_calls + logged_calls,
            max((turn.repeats for turn in stored), default=0),
            max((present_loop(turn.call_history) for turn in stored if turn.call_history), default=Loop()),
            len(busy.keys() - {own}),
            tools,
        )

    def _turn_spend(self, session: Session, started_at: float) -> Spend:
        """A first import keeps single calls for only a day. A session's first turn needs none: it has used it all."""
        is_first = started_at < session.key.started_at + MINUTE
        return self._usage.of_family(session.id, None if is_first and started_at < self._now - DAY else started_at)


def _concern(work: Work) -> float:
    """The highest of its measures, each divided by its usual threshold, so that any kind of runaway ranks high."""
    measures = [measure.of(work.last_hour) / usual for measure, usual in _USUAL_HOURLY.items()]
    if turn := work.turn:
        measures += [(turn.spend.cash or 0) / 0.5, turn.tool_calls / 40, (turn.loop.rounds - 1) / 4]
        measures += [measure.of(turn.spend) / (3 * usual) for measure, usual in _USUAL_HOURLY.items()]
    return max(measures)
