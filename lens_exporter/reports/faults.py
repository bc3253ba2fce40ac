"""The tool failures that keep coming back: all of them, and one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from lens_exporter.analysis.fault_patterns import fault_history, top_faults
from lens_exporter.common.clock import DAY
from lens_exporter.judge.faults import Fault
from lens_exporter.ledger.periods import FailedCall, Selection
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.traces import TracedCall
from lens_exporter.reports import links
from lens_exporter.reports.content import CRON_TOOLS
from lens_exporter.reports.context import Context
from lens_exporter.reports.days import daily_chart, days_between
from lens_exporter.reports.query import NotFound, Query, unknown
from lens_exporter.reports.report import (
    Aside,
    Body,
    Chart,
    Clock,
    Count,
    Data,
    Facts,
    Minor,
    Name,
    Report,
    State,
    Table,
    Text,
    Time,
)
from lens_exporter.reports.wording import counted

DEFAULT_DAYS = 14  # as in the metrics
_MOST_CASES, _CASE_CHARS = 10, 600


class FaultRow(NamedTuple):
    fault: Name
    tool: Name
    cause: State
    failures: Count
    signature: Text
    sessions: Count
    last_seen_at: Minor[Time]
    pattern: Minor[State]
    days: Data[Count]
    is_still_happening: Data[bool]


class ApiErrorRow(NamedTuple):
    model: Name
    kind: State
    errors: Count
    last_seen_at: Time
    provider: Aside[Name]


class DayRow(NamedTuple):
    day: Name
    failures: Count


class HitSession(NamedTuple):
    session: Name
    failures: Count
    last_seen_at: Time
    title: Aside[Text]
    profile: Aside[Name]
    model: Minor[Name]
    source: Aside[Name]
    project: Aside[Name]


class Case(NamedTuple):
    at: Clock
    session: Name
    profile: Minor[Name]
    model: Minor[Name]
    error: Body
    arguments: Body
    result: Body


def failures_report(context: Context, query: Query) -> Report:
    selection, label = context.select(query, DEFAULT_DAYS)
    failures, query = context.ledger.periods.failures(selection), context.for_links(query, selection)
    rows = fault_rows(context, failures, query)
    page, paging = query.paged(rows)
    errors = [
        ApiErrorRow(links.sessions(model, "model", query) if model else None, kind, count, last_at, provider or None)
        for model, kind, count, last_at, provider in sorted(
            context.ledger.periods.api_errors(selection), key=lambda each: -each.errors
        )
    ]
    summary = f"No tool call failed {label}."
    if rows:
        top, current = rows[0], sum(row.is_still_happening for row in rows)
        recently = (
            f", of which {current:,} happened in the last 24 hours" if selection.start < context.now - DAY else ""
        )
        summary = (
            f"{counted(len(failures), 'tool call')} failed {label}, from {counted(len(rows), 'fault')}{recently}. "
            f"The commonest is {_described(top)}: "
            f"{counted(top.failures or 0, 'time')} in {counted(top.sessions or 0, 'session')}."
        )
    if errors:
        summary += f" {counted(sum(row.errors or 0 for row in errors), 'call')} to a model failed."
    note = "A fault is a tool's failure, less the paths, ids and numbers that vary."
    sections = [
        Table("faults", "Tool faults", FaultRow, page, note, paging=paging),
        Table("api_errors", "API errors", ApiErrorRow, errors, "Each failed attempt in the log counts."),
    ]
    return context.report("failures", "Faults", summary, sections, selection, csv="faults")


def fault_report(context: Context, given: str, query: Query) -> Report:
    ledger, fault_id = context.ledger, given.strip().lower()
    if fault_id not in ledger.periods.faults():
        raise unknown("fault", given, ledger.periods.faults(), NotFound)
    selection, label = context.select(query, DEFAULT_DAYS)
    failures = ledger.periods.failures(selection, fault_id)
    if not failures and not query.has_period:  # an old session's link should still lead somewhere
        return fault_report(context, given, query._replace(days="0"))
    query = context.for_links(query, selection)
    tool, fault = ledger.tools.fault(fault_id)
    quiet = FaultRow(fault_id, tool, fault.cause, 0, signature_of(context, tool, fault), 0, None, None, 0, False)
    row = next(iter(fault_rows(context, failures, query)), quiet)._replace(fault=fault_id)
    summary = f"It did not happen {label}."
    if row.last_seen_at:
        summary = (
            f"It happened {counted(len(failures), 'time')} in {counted(row.sessions or 0, 'session')} {label}, and "
            f"{'is still happening' if row.is_still_happening else 'not in the last 24 hours'}."
        )
    cases = latest_cases(context, failures, _MOST_CASES)
    texts = context.content.calls(cases, _CASE_CHARS)
    case_rows = [
        Case(call.at, _to_call(session, call), session.profile, session.model, text.error, text.arguments, text.result)
        for (session, call), text in zip(cases, texts, strict=True)
    ]
    sections = [
        Facts("fault", "About it", row),
        _trend(context, selection, failures),
        Table("cases", "Latest cases", Case, case_rows),
        _sessions_hit(context, failures, query),
    ]
    return context.report("fault", f"Fault: {_described(row)}", summary, sections, selection, csv="sessions")


def fault_rows(context: Context, failures: Sequence[FailedCall], query: Query) -> list[FaultRow]:
    by_fault = defaultdict(list)
    for call in failures:
        by_fault[call.fault].append((call.at, call.session))
    rows = []
    for each in top_faults((fault_history(*each, context.zone) for each in by_fault.items()), len(by_fault)):
        tool, fault = context.ledger.tools.fault(each.fault)
        rows.append(
            FaultRow(
                links.fault(fault.id, query),
                tool,
                fault.cause,
                each.occurrences,
                signature_of(context, tool, fault),
                links.count(each.sessions, links.fault(fault.id, query), "sessions"),
                each.last_seen,
                each.pattern,
                each.days,
                each.is_still_happening(context.now),
            )
        )
    return rows


def signature_of(context: Context, tool: str, fault: Fault) -> str | None:
    """A signature quotes a tool's result, so it counts as content, unless the config allows it in labels."""
    return (
        fault.signature
        if (context.content.is_on or context.config.fault_signatures) and tool not in CRON_TOOLS
        else None
    )


def latest_cases(context: Context, failures: Sequence[FailedCall], most: int) -> list[tuple[Session, TracedCall]]:
    """Newest first, and no more than three of one session, which may be a loop."""
    cases: list[tuple[Session, TracedCall]] = []
    seen: Counter[int] = Counter()
    for each in sorted(failures, key=lambda each: (-each.at, -each.message)):
        seen[each.session] += 1
        if seen[each.session] <= 3 and len(cases) < most:
            calls = context.ledger.traces.tool_calls([each.session], each.at, each.at)
            own = [call for call in calls if (call.message, call.fault) == (each.message, each.fault)]
            cases += [(context.ledger.sessions.get(each.session), call) for call in own[:1]]
    return cases


def _to_call(session: Session, call: TracedCall | FailedCall) -> str:
    return links.event(session, links.event_key("call", call.message, call.at))


def _described(row: FaultRow) -> str:
    return f"{row.tool} ({str(row.cause).replace('_', ' ')})"


def _trend(context: Context, selection: Selection, failures: Sequence[FailedCall]) -> Chart:
    start = selection.start or min((each.at for each in failures), default=context.now)
    counts = Counter(f"{datetime.fromtimestamp(each.at, context.zone):%Y-%m-%d}" for each in failures)
    rows = [DayRow(day, counts[day]) for day in days_between(start, selection.end, context.zone)]
    return daily_chart("trend", "Trend", DayRow, rows)


def _sessions_hit(context: Context, failures: Sequence[FailedCall], query: Query) -> Table:
    counts = Counter(each.session for each in failures)
    last = {each.session: each for each in sorted(failures, key=lambda each: each.at)}
    page, paging = query.paged(sorted(counts, key=lambda session: (-counts[session], -last[session].at)))
    sessions = context.sessions(page)
    titles = context.content.titles(sessions.values())
    rows = []
    for session_id in page:
        session = sessions[session_id]
        rows.append(
            HitSession(
                session=_to_call(session, last[session_id]),
                failures=counts[session_id],
                last_seen_at=last[session_id].at,
                title=titles.get(session_id),
                profile=session.profile,
                model=session.model,
                source=session.source,
                project=session.project,
            )
        )
    return Table("sessions", "Sessions that it hit", HitSession, rows, paging=paging)
