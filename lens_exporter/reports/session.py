"""One session: what it cost, why, and what it did."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, NamedTuple

from lens_exporter.analysis.findings import was_compressed
from lens_exporter.analysis.spend import Spend, priced
from lens_exporter.analysis.work import Work
from lens_exporter.facts import DAY, HOUR, MAIN_TASK, Billing, Link, LogKind, Verdict
from lens_exporter.judge.context_weight import CHARS_PER_TOKEN
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.traces import Logged, TracedCall
from lens_exporter.reports import links
from lens_exporter.reports.attention import burn_over_threshold
from lens_exporter.reports.context import Context
from lens_exporter.reports.costs import Costs, Priced, total, totals_by
from lens_exporter.reports.faults import signature_of
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import (
    Cash,
    Chart,
    Clock,
    Count,
    Data,
    Facts,
    Minor,
    Name,
    Ratio,
    Report,
    Seconds,
    State,
    Table,
    Text,
    Time,
    Tokens,
    Usd,
)
from lens_exporter.reports.rules import broken_rules
from lens_exporter.reports.sessions import SessionRow, outcome_of, session_rows
from lens_exporter.reports.trace import trace
from lens_exporter.reports.why import Why, reasons
from lens_exporter.reports.wording import counted, joined

_MOST_ROWS, _MOST_BARS, _MOST_FILE_CALLS = 50, 300, 500
_FILE_TOOLS = ("read_file", "write_file", "patch", "edit_file", "apply_patch")
_ORIGINS = {
    "actual": "billed by the provider",
    "estimated": "Hermes's estimate",
    "configured": "your price in the config",
    Billing.INCLUDED: "a subscription, so no cash",
    Billing.UNPRICED: "Hermes has no price",
}
_RELATIONS = {Link.NONE: "child", Link.COMPRESSION: "continuation"}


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
    id: Minor[Name]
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


class UsageRow(NamedTuple):
    model: Name
    task: Name
    cost_usd: Cash
    list_price_usd: Usd
    figure_from: Text
    model_calls: Annotated[Minor[Count], "Calls"]
    input_tokens: Annotated[Minor[Tokens], "Input"]
    cache_read_tokens: Annotated[Minor[Tokens], "Cache read"]
    cache_write_tokens: Annotated[Minor[Tokens], "Cache write"]
    output_tokens: Annotated[Minor[Tokens], "Output"]
    provider: Minor[Name]
    billing: Data[State]


class PromptSize(NamedTuple):
    call: Count
    prompt_tokens: Annotated[Tokens, "Prompt"]
    cache_read_tokens: Annotated[Tokens, "Cached"]
    is_compressed: bool


class ToolRow(NamedTuple):
    tool: Name
    calls: Count
    failures: Count
    denials: Minor[Count]
    result_tokens: Tokens


class FailureRow(NamedTuple):
    fault: Name
    tool: Name
    cause: State
    failures: Count
    last_at: Minor[Time]
    signature: Text


class FileRow(NamedTuple):
    path: Text
    reads: Count
    changes: Count


class Relative(NamedTuple):
    session: Name
    relation: State
    cost_usd: Cash
    list_price_usd: Minor[Usd]
    tokens: Minor[Tokens]
    started_at: Minor[Clock]
    lasted_seconds: Minor[Seconds]
    parent: Minor[Name]
    here: Annotated[Text, " "]


def session_report(context: Context, session: Session, query: Query) -> Report:
    ledger = context.ledger
    family = {each.id: each for each in ledger.sessions.get_all(ledger.traces.family(session.id))}
    thread = {each.id: family[each.id] for each in ledger.rules.thread_sessions(session.id)}
    active_at = max(each.active_at for each in family.values())
    usage, calls = context.priced(ledger.periods.of_sessions(family)), ledger.traces.tool_calls(family)
    logged = ledger.traces.logged(thread, session.key.started_at, active_at + HOUR)
    recent = ledger.usage.family_recent(session.id, context.now - HOUR + 1e-3)
    last_hour, whole = priced(recent, context.tariff, context.profile(session.profile)), total(usage)
    why = reasons(context, session, family, usage, calls, _work(context, session, active_at))
    about = _about(context, session)
    subagents = [each.id for each in family.values() if each.id not in thread]

    own = total(each for each in usage if each.booked.session == session.id)
    totals = Totals(
        whole.cash,
        whole.list_price,
        *last_hour[:2],
        whole.tokens,
        whole.cache_hit_ratio,
        whole.used.calls,
        len(calls),
        sum(call.verdict is Verdict.FAILED for call in calls),
        own.cash,
        sum(last_hour.used.lanes()),
        *whole.used.lanes(),
    )
    sections = [
        Facts("totals", "Totals", totals),
        Facts("session", "About it", about),
        Table("findings", "Why it cost", Why, why),
        _prompt_chart(logged),
        Table("usage", "Tokens by model and task", UsageRow, _usage_rows(usage)),
        Table("tools", "Tool calls", ToolRow, _tool_rows(calls)),
        Table("failures", "Tool failures", FailureRow, _failure_rows(context, calls)),
        _files(context, family, calls),
        _subagents(context, subagents),
        _conversation(context, session),
        broken_rules(context, session),
        trace(context, [*thread.values()], [call for call in calls if call.session in thread], logged, query),
    ]
    summary = _summary(context, session, whole, last_hour, len(subagents), len(thread) - 1)
    summary += f" {why[0].explanation}" if why else ""
    title, notes = about.title or f"Session {session.key.hermes_id}", _notes(context, session, about)
    return context.report("session", title, summary, sections, csv="trace", notes=notes)


def _summary(
    context: Context, session: Session, whole: Costs, last_hour: Spend, subagents: int, continuations: int
) -> str:
    if not whole.tokens and not whole.dollars:
        return "Hermes recorded no usage for this session, so its cost is unknown."
    others = joined(
        [counted(subagents, "subagent") * bool(subagents), counted(continuations, "continuation") * bool(continuations)]
    )
    sentence = f"This session{f', with its {others},' * bool(others)} has used {whole}."
    burn = burn_over_threshold(last_hour, context.config.thresholds.of_profile(session.profile))
    return f"{sentence} It has burned {burn[1]}." if burn else sentence


def _notes(context: Context, session: Session, about: About) -> Iterator[str]:
    if about.is_pruned:
        yield "Hermes no longer has this session. This is what the ledger kept: figures and events, and no text."
    if (session.key.started_at or session.active_at) < context.now - context.config.retention:
        days = context.config.retention / DAY
        yield f"Turns and calls are kept for {days:.0f} days, so older ones are missing. Tokens and cost are whole."


def _work(context: Context, session: Session, active_at: float) -> Work | None:
    if session.profile not in context.readings or active_at < context.now - DAY:
        return None
    return next((each for each in context.survey(session.profile)[1].shown() if each.session.id == session.id), None)


def _about(context: Context, session: Session) -> About:
    job, room = session.cron_job, session.room
    return About(
        session.key.hermes_id,
        context.content.titles([session]).get(session.id),
        outcome_of(context, session),
        links.to(session.profile, "sessions", profile=session.profile),
        session.source,
        session.model,
        session.project,
        job and links.to(job, "cron", session.profile, job),
        room and context.rooms.get(room, room),
        links.session(context.ledger.sessions.get(session.parent)) if session.parent else None,
        session.key.started_at or None,
        session.active_at or None,
        session.end_reason,
        not context.ledger.traces.is_held(session.id),
    )


def _usage_rows(usage: Sequence[Priced]) -> list[UsageRow]:
    groups = totals_by(usage, lambda each: (*each.booked.kind.route[:2], each.booked.kind.task, *each.charge[:2]))
    return [
        UsageRow(
            model,
            task,
            part.cash,
            part.list_price,
            _ORIGINS[basis or billing],
            part.used.calls,
            part.used.input,
            part.used.cache_read,
            part.used.cache_write,
            part.used.output,
            provider,
            billing,
        )
        for (model, provider, task, billing, basis), part in sorted(groups.items(), key=lambda e: e[0][2] != MAIN_TASK)
    ]


def _prompt_chart(logged: Sequence[Logged]) -> Chart:
    sizes = [
        (e.prompt_tokens, e.cache_read_tokens or 0) for e in logged if e.kind is LogKind.API_CALL and e.prompt_tokens
    ]
    shrunk = [False, *(was_compressed(before[0], after[0]) for before, after in pairwise(sizes))]
    step = max(1, -(-len(sizes) // _MOST_BARS))
    rows = [
        PromptSize(at + 1, *max(sizes[at : at + step]), any(shrunk[at : at + step]))
        for at in range(0, len(sizes), step)
    ]
    note = f"Each bar is the largest of {step} calls." * (step > 1)
    empty = "The log has none of its calls: it has rotated, or Hermes did not log them."
    return Chart("prompt_sizes", "Prompt size per call", PromptSize, rows, note, empty, marks="Compression")


def _tool_rows(calls: Sequence[TracedCall]) -> list[ToolRow]:
    verdicts, sizes = Counter((call.tool, call.verdict) for call in calls), Counter[str]()
    for call in calls:
        sizes[call.tool] += call.result_bytes
    return [
        ToolRow(
            tool, count, verdicts[tool, Verdict.FAILED], verdicts[tool, Verdict.DENIED], sizes[tool] / CHARS_PER_TOKEN
        )
        for tool, count in Counter(call.tool for call in calls).most_common(_MOST_ROWS)
    ]


def _failure_rows(context: Context, calls: Sequence[TracedCall]) -> list[FailureRow]:
    last = {call.fault: call.at for call in calls}
    rows = []
    for fault_id, count in Counter(call.fault for call in calls if call.fault).most_common(_MOST_ROWS):
        tool, fault = context.ledger.tools.fault(fault_id)
        signature = signature_of(context, tool, fault)
        rows.append(FailureRow(links.fault(fault_id), tool, fault.cause, count, last[fault_id], signature))
    return rows


def _files(context: Context, family: Mapping[int, Session], calls: Sequence[TracedCall]) -> Table:
    on_files = [(family[call.session], call) for call in calls if call.tool in _FILE_TOOLS]
    touched: dict[str, Counter[bool]] = defaultdict(Counter)
    for tool, path in context.content.paths(on_files[-_MOST_FILE_CALLS:]):
        touched[path][tool != "read_file"] += 1
    rows = [FileRow(path, counts[False], counts[True]) for path, counts in touched.items()]
    rows.sort(key=lambda row: (-(row.changes or 0), -(row.reads or 0), row.path))
    is_cut = len(rows) > _MOST_ROWS or (rows and len(on_files) > _MOST_FILE_CALLS)
    note = f"The {_MOST_ROWS} most touched, in the latest {_MOST_FILE_CALLS} calls on files." if is_cut else ""
    hidden = "Hermes no longer has their paths." if context.content.is_on else "Paths are content, which is off."
    empty = f"{counted(len(on_files), 'call')} read or changed a file. {hidden}" if on_files else ""
    return Table("files", "Files touched", FileRow, rows[:_MOST_ROWS], note, empty)


def _subagents(context: Context, ids: Sequence[int]) -> Table:
    dearest = [*dict.fromkeys([*context.costs_of(ids), *ids])][:_MOST_ROWS]
    note = f"The {_MOST_ROWS} dearest of {len(ids):,}." * (len(ids) > _MOST_ROWS)
    return Table("subagents", "Subagents", SessionRow, session_rows(context, dearest), note)


def _conversation(context: Context, session: Session) -> Table:
    """Without the subagents of its members, unless it is one."""
    everyone = {
        each.id: each for each in context.ledger.sessions.get_all(context.ledger.traces.conversation(session.id))
    }
    members = [
        each
        for each in sorted(everyone.values(), key=lambda each: each.key.started_at)
        if each.link is not Link.SUBAGENT or each.id in (session.id, session.parent) or each.parent is None
    ]
    if len(members) < 2:
        return Table("conversation", "Its conversation", Relative, [])
    start = max(0, min(members.index(everyone[session.id]) - _MOST_ROWS // 2, len(members) - _MOST_ROWS))
    usage = context.priced(context.ledger.periods.of_sessions(everyone))
    costs = totals_by(usage, lambda each: each.booked.session)
    rows = [
        Relative(
            links.session(each),
            "first" if each.parent is None else _RELATIONS.get(each.link, each.link.name.lower()),
            costs[each.id].cash,
            costs[each.id].list_price,
            costs[each.id].tokens,
            each.key.started_at or None,
            max(0, each.active_at - each.key.started_at) if each.key.started_at else None,
            everyone[each.parent].key.hermes_id if each.parent else None,
            "this one" if each.id == session.id else None,
        )
        for each in members[start : start + _MOST_ROWS]
    ]
    note = f"Its {len(everyone):,} sessions, subagents included, have used {total(usage)}."
    return Table("conversation", "Its conversation", Relative, rows, note)
