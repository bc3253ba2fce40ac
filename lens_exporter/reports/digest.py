"""A period at a glance, against the one before it."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, NamedTuple

from lens_exporter.analysis.reliability import Sample, rank_models
from lens_exporter.facts import DAY, Billing
from lens_exporter.hermes.tools import SKILL_ACTIONS
from lens_exporter.ledger.periods import Selection, ToolTotal
from lens_exporter.reports import attention, links
from lens_exporter.reports.accounts import Accounts
from lens_exporter.reports.budgets import budgets_table
from lens_exporter.reports.context import Context
from lens_exporter.reports.costs import Costs, Priced, total, totals_by
from lens_exporter.reports.days import day_spans
from lens_exporter.reports.models import Bound, evidence_of
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import (
    Amount,
    Aside,
    Cash,
    Chart,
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
    Tokens,
    Unit,
    Usd,
)
from lens_exporter.reports.rules import rule_scores
from lens_exporter.reports.wording import counted, duration, percent, tokens, usd

DEFAULT_DAYS = 7
_TOP, _MOST_SKILL_CALLS = 8, 2_000
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


class Totals(NamedTuple):
    cost_usd: Cash
    subscription_list_price_usd: Annotated[Usd, "Subscriptions, at list price"]
    unpriced_tokens: Tokens
    tokens: Tokens
    sessions: Count
    model_calls: Minor[Count]
    turns: Minor[Count]
    failed_turns: Minor[Count]
    tool_calls: Minor[Count]
    tool_failures: Minor[Count]
    api_errors: Minor[Count]
    cache_hit_ratio: Annotated[Minor[Ratio], "Cache hits"]
    unpriced_list_price_usd: Data[Usd]
    input_tokens: Data[Tokens]
    cache_read_tokens: Data[Tokens]
    cache_write_tokens: Data[Tokens]
    output_tokens: Data[Tokens]


class Change(NamedTuple):
    figure: State
    now: Name
    before: Name
    change_ratio: Annotated[float | None, Unit.CHANGE]
    value: Data[Amount]
    previous_value: Data[Amount]


class BillingRow(NamedTuple):
    billing: State
    cost_usd: Cash
    list_price_usd: Usd
    tokens: Tokens
    input_tokens: Annotated[Minor[Tokens], "Input"]
    cache_read_tokens: Annotated[Minor[Tokens], "Cache read"]
    cache_write_tokens: Annotated[Minor[Tokens], "Cache write"]
    output_tokens: Annotated[Minor[Tokens], "Output"]


class DayRow(NamedTuple):
    day: Name
    cost_usd: Cash
    list_price_usd: Data[Usd]
    tokens: Data[Tokens]


class ModelRow(NamedTuple):
    model: Name
    model_calls: Annotated[Count, "Calls"]
    previous_model_calls: Annotated[Minor[Count], "Before"]
    cost_usd: Cash
    list_price_usd: Minor[Usd]
    tokens: Tokens
    rank: Minor[Count]
    tasks: Minor[Count]
    failure_bound_ratio: Minor[Bound]


class SourceRow(NamedTuple):
    source: Name
    sessions: Count
    cost_usd: Cash
    list_price_usd: Minor[Usd]
    tokens: Tokens


class ToolRow(NamedTuple):
    tool: Name
    calls: Count
    failures: Count
    denials: Minor[Count]


class SkillRow(NamedTuple):
    skill: Name
    views: Count
    edits: Count


class HourRow(NamedTuple):
    hour: Name
    model_calls: Count


class WeekdayRow(NamedTuple):
    weekday: Name
    model_calls: Count


class Notable(NamedTuple):
    session: Name
    most: State
    figure: Name
    profile: Aside[Name]
    title: Aside[Text]


def digest_report(context: Context, query: Query) -> Report:
    selection, label = context.select(query, DEFAULT_DAYS)
    periods = context.ledger.periods
    usage, days = _usage_by_day(context, selection)
    whole, billed = total(usage), totals_by(usage, lambda each: each.charge.billing)
    sources, tools = periods.sessions_by_source(selection), periods.tools(selection)
    span = min(selection.end, context.now) - selection.start
    earlier = selection._replace(start=selection.start - span, end=selection.start) if selection.start else None
    earlier_usage = context.usage(earlier) if earlier else []
    changes = (
        _changes(whole, sources.total(), total(earlier_usage), periods.sessions_by_source(earlier).total())
        if earlier
        else []
    )

    unpriced = billed.get(Billing.UNPRICED, Costs())
    totals = Totals(
        whole.cash,
        billed.get(Billing.INCLUDED, Costs()).list_price,
        unpriced.tokens,
        whole.tokens,
        sources.total(),
        whole.used.calls,
        *periods.turns(selection),
        sum(each.calls for each in tools),
        sum(each.failures for each in tools),
        sum(each.errors for each in periods.api_errors(selection)),
        whole.cache_hit_ratio,
        unpriced.list_price,
        *whole.used.lanes(),
    )
    accounts = Accounts(context, selection.profiles)
    sections = [
        Facts("totals", "Totals", totals),
        Table("changes", "Against the period before", Change, changes),
        days,
        _billing(billed),
        _attention(context, selection),
        _models(context, selection, usage, earlier_usage if earlier else None, query),
        budgets_table(context, with_month=True),
        accounts.quotas(),
        accounts.spend(),
        accounts.balances(),
        *([] if selection.source else [rule_scores(context, selection)]),
        _sources(usage, sources, query),
        _tools(tools, query),
        _skills(context, selection, tools),
        *_active_times(context, selection),
        _notable(context, selection),
    ]
    summary = f"{counted(sources.total(), 'session')} used {whole} {label}."
    if changes and (change := changes[0].change_ratio) is not None:
        summary += (
            f" That is {percent(abs(change))} {'more' if change >= 0 else 'less'} cash than in the period before."
        )
    is_narrowed = selection.source or selection.end <= context.now
    notes = ["Budgets, quotas and balances are as they stand now, for every source."] * bool(is_narrowed)
    return context.report(
        "digest", "Digest", summary, sections, selection, csv="days", notes=[*notes, *accounts.gaps()]
    )


def _usage_by_day(context: Context, selection: Selection) -> tuple[list[Priced], Chart]:
    first_use = min(filter(None, map(context.ledger.periods.first_use, selection.profiles)), default=context.now)
    start = (
        selection.start
        if context.now - selection.start <= 31 * DAY
        else max(selection.start, min(first_use, selection.end - 1))
    )
    spans, days = day_spans(start, selection.end, context.zone)
    by_day = [
        context.usage(selection._replace(start=span.start, end=span.end), part_of=selection, by_source=True)
        for span in spans
    ]
    rows = [
        DayRow(span.label, each.cash, each.list_price, each.tokens)
        for span, each in zip(spans, map(total, by_day), strict=True)
    ]
    chart = Chart("days", "Cash by day", DayRow, rows, f"Each bar is {days} days." * (days > 1))
    return [each for day in by_day for each in day], chart


def _changes(whole: Costs, sessions: int, before: Costs, sessions_before: int) -> list[Change]:
    figures = [
        ("cash", usd, whole.cash, before.cash),
        ("list_price", usd, whole.list_price, before.list_price),
        ("tokens", tokens, whole.tokens, before.tokens),
        ("sessions", "{:,}".format, sessions, sessions_before),
    ]
    return [
        Change(name, written(now or 0), written(was or 0), (now or 0) / was - 1 if was else None, now, was)
        for name, written, now, was in figures
        if now is not None or was is not None
    ]


def _billing(billed: dict[Billing, Costs]) -> Table:
    rows = [
        BillingRow(kind, c.cash, c.list_price, c.tokens, *c.used.lanes()) for kind in Billing if (c := billed.get(kind))
    ]
    note = "Only metered use is cash. Included use is a subscription's, and Hermes has no price for unpriced use."
    return Table("billing", "The three kinds of cost", BillingRow, rows, note)


def _attention(context: Context, selection: Selection) -> Table:
    concerns = [
        concern
        for name in context.readings.keys() & selection.profiles
        for work in context.survey(name)[1].shown()
        if selection.source in (None, work.session.source) and work.session.key.started_at < selection.end
        for concern in attention.of_work(context, work)
    ]
    return Table(
        "attention", "Sessions that need attention", attention.Concern, attention.worst_first(sorted(concerns))[:_TOP]
    )


def _models(
    context: Context, selection: Selection, usage: Sequence[Priced], earlier: Sequence[Priced] | None, query: Query
) -> Table:
    costs, before = (totals_by(part, lambda each: each.booked.kind.route.model) for part in (usage, earlier or ()))
    samples = {model: each.work.sample for model, each in evidence_of(context, selection, with_api=False).items()}
    floor = context.config.reliability.sample_floor
    ranked = rank_models(samples, floor)
    rows = [
        ModelRow(
            links.sessions(model, "model", query),
            each.used.calls,
            None if earlier is None else before[model].used.calls,
            each.cash,
            each.list_price,
            each.tokens,
            ranked.index(model) + 1 if model in ranked else None,
            samples.get(model, Sample()).trials,
            samples.get(model, Sample()).bound(floor),
        )
        for model, each in sorted(costs.items(), key=lambda each: -each[1].used.calls)[:_TOP]
    ]
    return Table("models", "Top models", ModelRow, rows)


def _sources(usage: Sequence[Priced], sessions: Counter[str], query: Query) -> Table:
    costs = totals_by(usage, lambda each: each.booked.kind.source)
    rows = [
        SourceRow(
            links.to(name, "sessions", query=query._replace(source=name)),
            sessions[name],
            *costs[name][1:3],
            costs[name].tokens,
        )
        for name in dict.fromkeys([*costs, *sorted(sessions)])
    ]
    return Table("sources", "Sources", SourceRow, rows)


def _tools(tools: Sequence[ToolTotal], query: Query) -> Table:
    top = sorted(tools, key=lambda each: (-each.calls, each.tool))[: 2 * _TOP]
    return Table(
        "tools", "Top tools", ToolRow, [ToolRow(links.sessions(each.tool, "tool", query), *each[1:]) for each in top]
    )


def _skills(context: Context, selection: Selection, tools: Sequence[ToolTotal]) -> Table:
    """The ledger dates the calls, and Hermes knows which skill each was for."""
    calls = sum(each.calls for each in tools if each.tool in SKILL_ACTIONS)
    asked = context.ledger.periods.requests(selection, SKILL_ACTIONS, _MOST_SKILL_CALLS) if calls else []
    sessions = {each.id: each for each in context.ledger.sessions.get_all({session for session, _, _ in asked})}
    counts = context.content.skills([(sessions[session], message, at) for session, message, at in asked])
    rows = [
        SkillRow(skill, *(counts[skill, tool] for tool in SKILL_ACTIONS))
        for skill in sorted({skill for skill, _ in counts})
    ]
    rows.sort(key=lambda row: -(row.views or 0) - (row.edits or 0))
    note = f"From the latest {counts.total():,} of {calls:,} calls that Hermes still has." * (counts.total() < calls)
    return Table("skills", "Top skills", SkillRow, rows[:_TOP], note)


def _active_times(context: Context, selection: Selection) -> tuple[Chart, Chart]:
    hours, weekdays = [0.0] * 24, [0.0] * 7
    for at, calls in context.ledger.periods.calls_by_quarter(context.quarters(selection)).items():
        moment = datetime.fromtimestamp(at, context.zone)
        hours[moment.hour] += calls
        weekdays[moment.weekday()] += calls
    return (
        Chart("hours", "Active hours", HourRow, [HourRow(f"{hour:02}:00", calls) for hour, calls in enumerate(hours)]),
        Chart("weekdays", "Active days", WeekdayRow, [*map(WeekdayRow, _WEEKDAYS, weekdays)]),
    )


def _notable(context: Context, selection: Selection) -> Table:
    ledger = context.ledger
    leaders = ledger.session_list.notable(selection)
    sessions = {each.id: each for each in ledger.sessions.get_all(leaders.values())}
    costs, work = context.costs_of(sessions), ledger.session_list.work_done(sessions)
    titles = context.content.titles(sessions.values())
    rows = []
    for measure, each in ((measure, sessions[session]) for measure, session in leaders.items()):
        spent = costs[each.id]
        figure = {
            "cost": usd(spent.dollars) + " (list)" * bool(spent.list_price),
            "tokens": tokens(spent.tokens),
            "tool_calls": f"{work[each.id].tool_calls:,}",
            "messages": f"{each.messages:,}",
            "duration": duration(each.active_at - each.key.started_at),
        }[measure]
        rows.append(Notable(links.session(each), measure, figure, each.profile, titles.get(each.id)))
    return Table("notable_sessions", "Notable sessions", Notable, rows, "Each counts whole, whenever it began.")
