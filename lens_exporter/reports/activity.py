"""Who is working on what: the latest turn of each session that is at work, and its steps."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lens_exporter.alerts.evaluation import Raised
from lens_exporter.analysis.agents import State as AgentState
from lens_exporter.analysis.agents import most_urgent
from lens_exporter.analysis.work import Work
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.sessions import Link
from lens_exporter.reports import links
from lens_exporter.reports.attention import of_sessions
from lens_exporter.reports.content import LINE_CHARS, TITLE_CHARS
from lens_exporter.reports.context import Context
from lens_exporter.reports.kanban import open_task_table
from lens_exporter.reports.query import Query, unknown
from lens_exporter.reports.report import (
    Cash,
    Clock,
    Count,
    Data,
    Minor,
    Name,
    Report,
    Seconds,
    State,
    Table,
    Text,
    Time,
    Usd,
)
from lens_exporter.reports.session_states import automation_table, blocked_chat_table
from lens_exporter.reports.trace import has_tool_times, verdict_of
from lens_exporter.reports.wording import counted
from lens_exporter.sources.hermes import cells

GROUPINGS = ("bot", "room")
NO_ROOM = "Outside any room"
_MOST_CALLS, _MOST_SUBAGENTS, _MOST_FINISHED = 8, 8, 2


class TurnRow(NamedTuple):
    group: Text
    session: Name
    state: State
    since_at: Time
    cost_usd: Cash
    budget_usd: Usd
    tool_calls: Minor[Count]
    took_seconds: Minor[Seconds]
    model: Minor[Name]
    title: Minor[Text]
    prompt: Data[Text]
    list_price_usd: Data[Usd]
    repeated_calls: Data[Count]
    running_subagents: Data[Count]
    is_in_progress: Data[bool]
    started_at: Data[Clock]
    profile: Data[Name]
    bot: Data[Text]
    room: Data[Text]
    source: Data[Name]
    project: Data[Name]
    alert: Data[Text] = None  # the words of its worst


class Step(NamedTuple):
    session: Name
    kind: State  # a tool, a subagent or an approval
    name: Name
    status: State
    started_at: Clock
    took_seconds: Seconds
    by_subagent: Minor[Name] = None
    arguments: Minor[Text] = None
    profile: Data[Name] = None


def activity_report(context: Context, query: Query, by: str | None = None) -> Report:
    if (by := by or GROUPINGS[0]) not in GROUPINGS:
        raise unknown("grouping", by, GROUPINGS)
    turns, steps, resting = [], [], []
    alerts: list[Raised] = []
    profiles = [name for name in context.named_profiles(query.profile) if name in context.readings]
    for name in profiles:
        running = sorted(
            (each for each in context.survey(name)[1].shown if each.is_running), key=lambda work: -work.active_at
        )
        finished = sorted(
            (work for work in running if not work.turn),
            key=lambda work: by == "room" and work.session.room not in context.rooms,
        )
        shown = [each for each in running if each.turn] + finished[:_MOST_FINISHED]
        rows = [(work, row) for work in shown if (row := _turn(context, work, by))]
        raised = _worst_alerts(context, [work.session for work, _ in rows if work.turn])
        alerts += raised.values()
        for work, row in rows:
            worst = raised.get(work.session.id)
            turns.append(row._replace(alert=worst.words(worst.alert.summary)) if worst else row)
        steps += [step._replace(profile=name) for work, row in rows for step in _steps(context, work, row)]
        if not rows:
            resting.append(_bot(context, name))
    busy = [row for row in turns if row.is_in_progress]
    at_work = {row.group for row in busy}
    # Busy groups first, then by name and start. Sorting by urgency would make rows jump as the page refreshes.
    turns.sort(key=lambda r: (r.group == NO_ROOM, r.group not in at_work, r.group, not r.is_in_progress, r.started_at))
    waiting = sum(row.state in (AgentState.WAITING_FOR_APPROVAL, AgentState.WAITING_FOR_ANSWER) for row in busy)
    summary = "No turn is in progress."
    if busy:
        summary = f"{counted(len(busy), 'turn')} in progress, by {counted(len({row.profile for row in busy}), 'bot')}."
    if waiting:
        summary += f" {waiting} {'is' if waiting == 1 else 'are'} waiting for a person."
    if worst := max(alerts, key=lambda each: each.alert.severity.rank, default=None):
        summary += f" {worst.words(worst.alert.summary)}"
    note = f"Quiet for 15 minutes or more: {', '.join(resting)}." if resting else ""
    sections = [Table("turns", "Turns", TurnRow, turns, note), Table("steps", "Steps", Step, steps)]
    sections += [table(context, profiles) for table in (blocked_chat_table, automation_table, open_task_table)]
    return context.report("activity", "Activity", summary, sections, csv="turns")


def _worst_alerts(context: Context, sessions: Sequence[Session]) -> dict[int, Raised]:
    """By session. These are all of one profile."""
    ids = {cells.name(each.key.hermes_id): each.id for each in sessions}
    raised = [each for each in of_sessions(context, sessions) if not each.alert.is_advisory] if sessions else []
    return {ids[each.series.labels["session"]]: each for each in reversed(raised)}


def _bot(context: Context, profile: str) -> str:
    title = context.readings[profile].settings.title
    return f"{title} ({profile})" if title and title.lower() != profile else profile


def _turn(context: Context, work: Work, by: str) -> TurnRow | None:
    """The turn in progress, or else the last one."""
    ledger, owner, active = context.ledger, work.session, work.turn
    own = next((each for each in work.agents if each.session.chain == owner.chain), None)
    if active:
        started_at, ended_at, spend, tool_calls = active.started_at, context.now, active.spend, active.tool_calls
    elif own and own.turn:
        started_at, ended_at = own.turn.started_at, own.turn.last_at
        spend = context.priced.of_family(owner.id, since=started_at)
        tool_calls = ledger.turns.family_tool_calls(owner.id, started_at)
    else:
        return None
    state, since = most_urgent([each.status(context.now) for each in work.agents if each.is_in_turn or each is own])
    latest = own.session if own else owner
    room = context.rooms.get(latest.room or "")
    asked = ledger.traces.turns(owner.chain, started_at)[:1]
    bot = _bot(context, owner.profile)
    return TurnRow(
        bot if by == "bot" else room or NO_ROOM,
        links.session(owner),
        state,
        since,
        spend.cash,
        context.config.thresholds.of_profile(owner.profile).get("turn_cost_usd"),
        tool_calls,
        max(0, ended_at - started_at),
        latest.model,
        context.content.titles([latest]).get(latest.id),
        next(iter(context.content.prompts([owner, latest], asked, LINE_CHARS)), None),
        spend.list_price,
        active.repeats if active else 0,
        active.subagents if active else 0,
        bool(active),
        started_at,
        owner.profile,
        bot,
        room,
        owner.source,
        owner.project,
    )


def _steps(context: Context, work: Work, turn: TurnRow) -> list[Step]:
    ledger, start = context.ledger, turn.started_at or 0
    family = context.family(work.session)
    calls = ledger.traces.tool_calls(family, start)[-_MOST_CALLS:]
    texts = context.content.calls([(family[call.session], call) for call in calls], TITLE_CHARS)
    is_timed = has_tool_times(context, work.session.profile)
    steps = [
        Step(
            turn.session,
            "tool",
            call.tool,
            verdict_of(call),
            call.asked_at or call.at,
            max(0, call.at - call.asked_at) if call.asked_at and is_timed else None,
            _subagent_id(work, family[call.session]),
            text.arguments and " ".join(text.arguments.split()),
        )
        for call, text in zip(calls, texts, strict=True)
    ]
    steps += _subagents(context, work, turn, family)
    steps += _open_steps(context, work, turn)
    return sorted(steps, key=lambda step: step.started_at or 0)


def _subagents(context: Context, work: Work, turn: TurnRow, family: Mapping[int, Session]) -> Iterator[Step]:
    busy = {each.session.chain for each in work.agents if each.is_in_turn}
    children = [each for each in family.values() if each.link is Link.SUBAGENT and _subagent_id(work, each)]
    in_this_turn = [each for each in children if each.chain in busy or each.active_at >= (turn.started_at or 0)]
    for each in in_this_turn[-_MOST_SUBAGENTS:]:
        start, is_busy = each.key.started_at or each.active_at, each.chain in busy
        seconds = max(0, (context.now if is_busy else each.active_at) - start)
        yield Step(turn.session, "subagent", links.session(each), "running" if is_busy else "ended", start, seconds)


def _open_steps(context: Context, work: Work, turn: TurnRow) -> Iterator[Step]:
    for agent in (each for each in work.agents if each.is_in_turn):
        helper, tools = _subagent_id(work, agent.session), agent.running_tools()
        for tool, since in tools.items():
            yield Step(turn.session, "tool", tool, "running", since, max(0, context.now - since), helper)
        if since := agent.approval_asked_at or 0:
            yield Step(
                turn.session, "approval", ", ".join(tools), "waiting", since, max(0, context.now - since), helper
            )


def _subagent_id(work: Work, session: Session) -> str | None:
    return None if session.chain == work.session.chain else session.key.hermes_id
