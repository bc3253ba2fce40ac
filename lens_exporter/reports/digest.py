"""A period at a glance, against the one before it."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from lens_exporter.analysis.reliability import Sample, rank_models
from lens_exporter.analysis.spend import Line, Spend, total, totals_by
from lens_exporter.analysis.windows import window_starts
from lens_exporter.common.clock import DAY
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.usage_sums import Dimension
from lens_exporter.model.usage import Billing
from lens_exporter.reports import attention, insights, links
from lens_exporter.reports.accounts import Accounts
from lens_exporter.reports.budgets import budgets_table
from lens_exporter.reports.context import Context
from lens_exporter.reports.days import daily_chart, days_between
from lens_exporter.reports.kanban import task_costs
from lens_exporter.reports.models import Bound, evidence_of
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import (
    Amount,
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
    Tokens,
    Unit,
    Usd,
)
from lens_exporter.reports.rules import rule_scores
from lens_exporter.reports.unstored import unstored_table, with_unstored
from lens_exporter.reports.wording import counted, percent, spent, tokens, usd

DEFAULT_DAYS = 7
_TOP = 8


class Totals(NamedTuple):
    cost_usd: Cash
    list_price_usd: Usd  # of subscription use and unpriced use together
    subscription_list_price_usd: Annotated[Minor[Usd], "Of the list price, subscriptions"]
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


def digest_report(context: Context, query: Query) -> Report:
    selection, label = context.select(query, DEFAULT_DAYS)
    periods, query = context.ledger.periods, context.for_links(query, selection)
    usage, days = usage_by_day(context, selection, "source")
    whole, billed = total(usage), totals_by(usage, lambda line: line.billing)
    sources, tools = context.sessions_by_source(selection), periods.tools(selection)
    earlier = _period_before(context, query, selection)
    earlier_usage = context.usage(earlier) if earlier else []
    changes = (
        _changes(whole, sources.total(), total(earlier_usage), context.sessions_by_source(earlier).total())
        if earlier
        else []
    )

    unpriced = billed.get(Billing.UNPRICED, Spend())
    totals = Totals(
        links.cash(whole.cash, query),
        whole.list_price,
        billed.get(Billing.INCLUDED, Spend()).list_price,
        unpriced.tokens,
        whole.tokens,
        links.count(sources.total(), links.to("", "sessions", query=query)),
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
    unstored = unstored_table(context, selection)
    sections = [
        Facts("totals", "Totals", totals),
        Table("changes", "Against the period before", Change, changes),
        days,
        _billing(billed),
        unstored,
        _attention(context, selection),
        _models(context, selection, usage, earlier_usage if earlier else None, query),
        budgets_table(context, with_month=True),
        accounts.quotas(),
        accounts.spend(),
        accounts.balances(),
        *([] if selection.source else [rule_scores(context, selection, query)]),
        insights.sources(usage, sources, query),
        task_costs(context, selection),
        insights.top_tools(tools, query),
        insights.top_skills(context, selection, tools),
        *insights.active_times(context, selection),
        insights.notable_sessions(context, selection),
    ]
    summary = f"No session was at work {label}."
    if usage or sources:
        summary = f"{counted(sources.total(), 'session')} used {spent(whole)} {label}."
    if changes and (change := changes[0].change_ratio) is not None:
        summary += (
            f" That is {percent(abs(change))} {'more' if change >= 0 else 'less'} cash than in the period before."
        )
    summary = with_unstored(summary, unstored)
    is_narrowed = selection.source or selection.end <= context.now
    notes = ["Budgets, quotas and balances are as they stand now, for every source."] if is_narrowed else []
    if selection.start and not earlier and (usage or sources):
        summary += " The history does not cover the period before, so there is no comparison."
    return context.report(
        "digest", "Digest", summary, sections, selection, csv="days", notes=[*notes, *accounts.gaps()]
    )


def _period_before(context: Context, query: Query, selection: Selection) -> Selection | None:
    """As long as the selection. None if the history begins within it, as any change would then be overstated."""
    start = selection.start - (min(selection.end, context.now) - selection.start)
    if query.month and selection.end <= context.now:  # a whole month is set against the whole month before
        start = window_starts(selection.start, context.zone)["last_month"]
    if not selection.start or context.first_use(selection) > start:
        return None
    return selection._replace(start=start, end=selection.start)


def usage_by_day(context: Context, selection: Selection, *also_by: Dimension) -> tuple[list[Line], Chart]:
    start = selection.start
    if context.now - start > 31 * DAY:  # a long chart begins with the first use
        start = max(start, min(context.first_use(selection), context.now, selection.end - 1))
    days, usage = days_between(start, selection.end, context.zone), context.usage(selection, "day", *also_by)
    by_day = totals_by(usage, lambda line: max(line.day, days[0]))
    rows = [DayRow(day, by_day[day].cash, by_day[day].list_price, by_day[day].tokens) for day in days]
    return usage, daily_chart("days", "Cash by day", DayRow, rows)


def _changes(whole: Spend, sessions: int, before: Spend, sessions_before: int) -> list[Change]:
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


def _billing(billed: dict[Billing, Spend]) -> Table:
    rows = [
        BillingRow(kind, spend.cash, spend.list_price, spend.tokens, *spend.used.lanes())
        for kind in Billing
        if (spend := billed.get(kind))
    ]
    note = "Only metered use is cash. Included use is a subscription's, and Hermes has no price for unpriced use."
    return Table("billing", "The three kinds of cost", BillingRow, rows, note)


def _attention(context: Context, selection: Selection) -> Table:
    sessions = [
        work.session
        for name in context.readings.keys() & selection.profiles
        for work in context.survey(name)[1].shown
        if selection.source in (None, work.session.source) and work.session.key.started_at < selection.end
    ]
    concerns = attention.concerns(context, attention.of_sessions(context, sessions))
    return Table("attention", "Sessions that need attention", attention.Concern, concerns[:_TOP])


def _models(
    context: Context, selection: Selection, usage: Sequence[Line], earlier: Sequence[Line] | None, query: Query
) -> Table:
    costs, before = (totals_by(part, lambda line: line.model) for part in (usage, earlier or ()))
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
            links.tasks(samples.get(model, Sample()).trials, model, query),
            samples.get(model, Sample()).bound(floor),
        )
        for model, each in sorted(costs.items(), key=lambda each: -each[1].used.calls)[:_TOP]
    ]
    return Table("models", "Top models", ModelRow, rows)
