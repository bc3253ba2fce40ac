"""One session: what it cost, why, and what it did."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Annotated, NamedTuple

from lens_exporter.analysis.agents import State as AgentState
from lens_exporter.analysis.agents import most_urgent
from lens_exporter.analysis.spend import Spend, total
from lens_exporter.analysis.work import Work
from lens_exporter.common.clock import DAY, HOUR
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.messages import Verdict
from lens_exporter.model.names import short_id
from lens_exporter.model.owners import SHARED
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import (
    Cash,
    Count,
    Data,
    Facts,
    Minor,
    Name,
    Ratio,
    Report,
    State,
    Table,
    Text,
    Time,
    Tokens,
    Usd,
)
from lens_exporter.reports.rules import broken_rules
from lens_exporter.reports.session_names import session_name
from lens_exporter.reports.session_relatives import conversation_table, subagents_table
from lens_exporter.reports.session_tools import failures_table, files_table, tools_table
from lens_exporter.reports.session_usage import prompt_chart, usage_table
from lens_exporter.reports.sessions import outcome_of
from lens_exporter.reports.tasks import troubled_tasks
from lens_exporter.reports.trace import trace
from lens_exporter.reports.unstored import unstored_table, with_unstored
from lens_exporter.reports.why import Why, reasons
from lens_exporter.reports.wording import counted, duration, joined, spent
from lens_exporter.sources.hermes.cells import name

_AWAITED = {AgentState.WAITING_FOR_APPROVAL: "approval", AgentState.WAITING_FOR_ANSWER: "answer"}


class Totals(NamedTuple):
    """With its subagents and continuations, as in the metrics."""

    cost_usd: Cash
    list_price_usd: Usd
    hourly_cost_usd: Annotated[Usd, "Cash, last hour"]
    hourly_list_price_usd: Annotated[Usd, "List price, last hour"]
    tokens: Tokens
    cache_hit_ratio: Annotated[Ratio, "Cache hits"]
    model_calls: Count
    tool_calls: Count
    tool_failures: Count
    own_cost_usd: Data[Usd]
    hourly_tokens: Data[Tokens]
    input_tokens: Data[Tokens]
    cache_read_tokens: Data[Tokens]
    cache_write_tokens: Data[Tokens]
    output_tokens: Data[Tokens]


class About(NamedTuple):
    id: Minor[Text]  # whole, as Hermes's own commands need it
    title: Data[Text]
    outcome: Minor[State]
    profile: Minor[Name]
    source: Minor[Name]
    model: Minor[Name]
    project: Minor[Name]
    cron_job: Minor[Name]
    room: Minor[Name]
    parent: Minor[Name]
    started_at: Minor[Time]
    last_active_at: Minor[Time]
    end_reason: Minor[Name]
    is_pruned: Data[bool]
    team: Minor[Name]
    user_code: Annotated[Minor[Name], "User"]
    chat_code: Annotated[Minor[Name], "Chat"]


def session_report(context: Context, session: Session, query: Query) -> Report:
    ledger = context.ledger
    family = context.family(session)
    chain = {each.id: family[each.id] for each in ledger.rules.chain_sessions(session.id)}
    active_at = max(each.active_at for each in family.values())
    usage, calls = context.priced.of_sessions(family, ["session", "task"]), ledger.traces.tool_calls(family)
    logged = ledger.traces.logged(chain, session.key.started_at, active_at + HOUR)
    last_hour, whole = context.priced.of_family(session.id, since=context.now - HOUR + 1e-3), total(usage)
    work = _work(context, session, active_at)
    why = reasons(context, session, family, usage, calls, work)
    about = _about(context, session)
    subagents = [each.id for each in family.values() if each.id not in chain]

    own = total(line for line in usage if line.session == session.id)
    totals = Totals(
        whole.cash,
        whole.list_price,
        last_hour.cash,
        last_hour.list_price,
        whole.tokens,
        whole.cache_hit_ratio,
        whole.used.calls,
        len(calls),
        sum(call.verdict is Verdict.FAILED for call in calls),
        own.cash,
        last_hour.tokens,
        *whole.used.lanes(),
    )
    unstored = unstored_table(context, Selection(context.profiles, None, 0, inf), [*family])
    sections = [
        Facts("totals", "Totals", totals),
        Facts("session", "About it", about),
        Table("findings", "Why it cost", Why, why),
        troubled_tasks(context, session),
        prompt_chart(logged),
        usage_table(usage),
        unstored,
        tools_table(calls),
        failures_table(context, calls),
        files_table(context, family, calls),
        subagents_table(context, subagents),
        conversation_table(context, session),
        broken_rules(context, session),
        trace(context, [*chain.values()], [call for call in calls if call.session in chain], logged, query),
    ]
    summary = _summary(whole, len(subagents), len(chain) - 1)
    summary += f" {why[0].explanation}" if why else ""
    summary = f"{doing} {summary}" if work and (doing := _doing(context, work)) else summary
    summary = with_unstored(summary, unstored)
    title = about.title or f"Session: {session_name(context, session)} ({short_id(session.key.hermes_id)})"
    notes = _notes(context, session, about)
    report = context.report("session", title, summary, sections, csv="trace", notes=notes)
    return replace(report, path=links.to("", "sessions", session.profile, name(session.key.hermes_id)).path)


def _summary(whole: Spend, subagents: int, continuations: int) -> str:
    if not whole.tokens and not whole.dollars:
        return "Hermes recorded no usage for this session, so its cost is unknown."
    relatives = {"subagent": subagents, "continuation": continuations}
    others = joined(counted(count, noun) for noun, count in relatives.items() if count)
    subject = f"This session, with its {others}," if others else "This session"
    return f"{subject} has used {spent(whole)}."


def _doing(context: Context, work: Work) -> str | None:
    """Whether it waits for a person, or has lately stopped."""
    if not work.turn:
        idle = duration(max(0, context.now - work.active_at))
        return f"It is not at work now, and was last active {idle} ago." if work.booked_at else None
    state, since = most_urgent([each.status(context.now) for each in work.agents if each.is_in_turn])
    if state in _AWAITED and since:
        return f"It has waited {duration(max(0, context.now - since))} for a person's {_AWAITED[state]}."
    return None


def _notes(context: Context, session: Session, about: About) -> Iterator[str]:
    if about.is_pruned:
        yield "Hermes no longer has this session. This is what the ledger kept: figures and events, and no text."
    if about.user_code == SHARED:
        yield "Several people share this session, so it is charged to none of them."
    if (session.key.started_at or session.active_at) < context.now - context.config.retention:
        days = context.config.retention / DAY
        yield f"Turns and calls are kept for {days:.0f} days, so older ones are missing. Tokens and cost are whole."


def _work(context: Context, session: Session, active_at: float) -> Work | None:
    if session.profile not in context.readings or active_at < context.now - DAY:
        return None
    return next((each for each in context.survey(session.profile)[1].shown if each.session.id == session.id), None)


def _about(context: Context, session: Session) -> About:
    job, room = session.cron_job, session.room
    owner, ever = context.ledger.owners.of_sessions([session.id])[session.id], Query(days="0")
    return About(
        session.key.hermes_id,
        context.content.titles([session]).get(session.id),
        outcome_of(context, session),
        links.profile(session.profile),
        session.source,
        session.model,
        session.project,
        job and links.to(job, "cron", session.profile, job),
        context.rooms.get(room or ""),
        links.session(context.ledger.sessions.get(session.parent)) if session.parent else None,
        session.key.started_at or None,
        session.active_at or None,
        session.end_reason,
        not context.ledger.traces.is_held(session.id),
        links.sessions(owner.team, "team", ever) if context.config.teams else None,
        links.sessions(owner.user, "user", ever) if owner.user else None,
        links.sessions(owner.chat, "chat", ever) if owner.chat else None,
    )
