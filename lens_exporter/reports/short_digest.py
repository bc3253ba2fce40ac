"""The digest in about ten lines, for a phone. It has no text of any conversation."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from lens_exporter.alerts.alert import Severity
from lens_exporter.alerts.evaluation import has_just_woken
from lens_exporter.analysis.cron import job_statuses
from lens_exporter.analysis.spend import Line, Spend, total, totals_by
from lens_exporter.ledger.periods import Selection
from lens_exporter.reports import attention
from lens_exporter.reports.accounts import Accounts
from lens_exporter.reports.budgets import budget_sentences, budgets_table
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import Query
from lens_exporter.reports.unstored import unstored_table, with_unstored
from lens_exporter.reports.wording import one_line, percent, spent, tokens, usd

_MOST_NAMES, _MOST_PROBLEMS, _MOST_BUDGETS = 3, 3, 2
_NAME_LENGTH = 40
_NEARLY_USED = 0.8


def short_digest(context: Context, query: Query, default_days: float) -> list[str]:
    selection, label = context.select(query, default_days)
    usage = context.usage(selection, "cron_job")
    lines = [
        with_unstored(_cost(context, selection, total(usage), label), unstored_table(context, selection)),
        *budget_sentences(context, budgets_table(context, with_month=True), _MOST_BUDGETS),
        *_top_spenders(context, usage),
        *_quotas(context, selection),
        *_problems(context, selection),
    ]
    return [*map(one_line, lines)]


def _cost(context: Context, selection: Selection, whole: Spend, label: str) -> str:
    sentence = f"{label[0].upper()}{label[1:]}: {spent(whole)}."
    if not selection.start:
        return sentence
    span = min(selection.end, context.now) - selection.start
    before = total(context.usage(selection._replace(start=selection.start - span, end=selection.start)))
    return f"{sentence} The period before: {usd(before.cash)} in cash." if before.cash else sentence


def _top_spenders(context: Context, usage: Sequence[Line]) -> Iterator[str]:
    job_names = {
        (profile, job.id): job.name
        for profile, readings in context.readings.items()
        for job in job_statuses(context.ledger, readings)
    }

    def job(line: Line) -> str:
        name = _shortened(job_names.get((line.profile, line.cron_job)) or line.cron_job)
        return f"{name} ({line.profile})" if len(context.profiles) > 1 else name

    yield from _top("jobs", [line for line in usage if line.cron_job], job)
    if len(context.profiles) > 1:
        yield from _top("profiles", usage, lambda line: line.profile)
    yield from _top("models", usage, lambda line: _shortened(line.model))


def _top(what: str, usage: Sequence[Line], name_of: Callable[[Line], str]) -> Iterator[str]:
    spends: Mapping[str, Spend] = totals_by(usage, name_of)
    cash_first = sorted(spends, key=lambda name: -(spends[name].cash or 0))
    if leaders := [f"{name} {_amount(spends[name])}" for name in cash_first[:_MOST_NAMES]]:
        yield f"Top {what}: {', '.join(leaders)}."


def _amount(spend: Spend) -> str:
    if spend.cash:
        return usd(spend.cash)
    return f"{usd(spend.list_price)} at list price" if spend.list_price else f"{tokens(spend.tokens)} tokens"


def _shortened(name: str) -> str:
    return name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 1]}…"


def _quotas(context: Context, selection: Selection) -> Iterator[str]:
    accounts, near = Accounts(context, selection.profiles), []
    for row in accounts.quotas(with_use=False).rows:
        has_reset = row.resets_at and row.resets_at <= context.now
        if not has_reset and (row.used_ratio >= _NEARLY_USED or row.runs_out_at):
            reset = f", resets {context.wording.ahead(row.resets_at)}" if row.resets_at else ""
            near.append(f"{row.vendor} {row.quota} {percent(row.used_ratio)} used{reset}")
    if near:
        more = f"; and {len(near) - _MOST_NAMES} more" if len(near) > _MOST_NAMES else ""
        yield f"Quotas near their end: {'; '.join(near[:_MOST_NAMES])}{more}."


def _problems(context: Context, selection: Selection) -> Iterator[str]:
    """What is still catching up after a sleep is not called broken."""
    raised = [
        each
        for each in attention.of_home(context)
        if each.alert.severity is not Severity.INFO and each.profile in ("", *selection.profiles)
    ]
    is_waking = has_just_woken(context.observed.metrics)
    certain = [each for each in raised if not (is_waking and each.alert.rests_after_waking)]
    for each in certain[:_MOST_PROBLEMS]:
        yield f"{each.alert.severity.capitalize()}: {each.words(each.alert.summary)}"
    if len(certain) > _MOST_PROBLEMS:
        yield f"And {len(certain) - _MOST_PROBLEMS} more, which `lens-exporter status` lists."
    if len(certain) < len(raised):
        yield "The machine has just woken, so not all could be checked yet."
    gaps = [*context.gaps(), *context.failures()]
    if gaps:
        yield gaps[0]
    elif not raised:
        yield "Nothing is broken."
