"""What a period cost, split by one or two dimensions."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Annotated, Any, NamedTuple, get_type_hints

from lens_exporter.analysis.cron import job_statuses
from lens_exporter.analysis.spend import Line, total
from lens_exporter.common.clock import SKEW_SECONDS
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.usage_sums import Dimension
from lens_exporter.model.owners import SHARED
from lens_exporter.model.usage import Billing
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.digest import usage_by_day
from lens_exporter.reports.people import NONE, names_of
from lens_exporter.reports.query import BadQuery, Query, unknown
from lens_exporter.reports.report import (
    Cash,
    Count,
    Data,
    Facts,
    Link,
    Minor,
    Name,
    Ratio,
    Report,
    Table,
    Text,
    Tokens,
    Usd,
)
from lens_exporter.reports.session_filter import as_term
from lens_exporter.reports.wording import spent

DEFAULT_DAYS = 30
# Each name that `--by` takes, and the pricing query's name for it.
SPLITS: dict[str, Dimension] = {
    "user": "user",
    "chat": "chat",
    "team": "team",
    "profile": "profile",
    "job": "cron_job",
    "model": "model",
    "project": "project",
    "source": "source",
    "day": "day",
}
# These are shown by a name that can change, so JSON and CSV also have a column that does not.
_STABLE_COLUMNS = {"user": "user_code", "chat": "chat_code", "job": "job_id"}
_Stable = Data[Name]

Key = tuple[str, ...]  # a value for each dimension, as the ledger has it


class Figures(NamedTuple):
    cost_usd: Cash
    share_ratio: Annotated[Minor[Ratio], "Share of cash"]
    list_price_usd: Annotated[Usd, "List price"]  # of subscription use and unpriced use together
    unpriced_tokens: Tokens
    tokens: Minor[Tokens]
    model_calls: Annotated[Minor[Count], "Calls"]
    subscription_list_price_usd: Data[Usd]
    unpriced_list_price_usd: Data[Usd]
    input_tokens: Data[Tokens]
    cache_read_tokens: Data[Tokens]
    cache_write_tokens: Data[Tokens]
    output_tokens: Data[Tokens]


def spend_report(context: Context, query: Query, given: Sequence[str] = ()) -> Report:
    by = _splits(given) or ("team" if context.config.teams else "profile",)
    selection, label = context.select(query, DEFAULT_DAYS)
    dimensions = [SPLITS[name] for name in by]
    lines = context.usage(selection, *dimensions)
    whole = total(lines)
    groups: dict[Key, list[Line]] = {}
    for line in lines:
        groups.setdefault(tuple(getattr(line, each) for each in dimensions), []).append(line)
    figures = {key: _figures(group, whole.cash) for key, group in groups.items()}
    keys, paging = query.paged(_ordered(figures, by))

    names = [_names(context, name, {key[place] for key in keys}) for place, name in enumerate(by)]
    row_type, rows = _row_type(by), []
    for key in keys:
        values = dict(zip(by, key, strict=True))
        path = None if query.is_whole else _sessions_path(context, query, selection, values)  # files have no links
        shown = [known.get(value, value or NONE) for known, value in zip(names, key, strict=True)]
        stable = [value or None for name, value in zip(by, key, strict=True) if name in _STABLE_COLUMNS]
        rows.append(row_type(*(Link(text, path) if path else text for text in shown), *figures[key], *stable))

    title = f"By {' and '.join(by)}"
    totals = _figures(lines, None)._replace(cost_usd=links.cash(whole.cash, context.for_links(query, selection)))
    sections = [
        Facts("totals", "Totals", totals),
        usage_by_day(context, selection)[1],
        Table("spend", title, row_type, rows, _note(context, by, figures), paging=paging),
    ]
    summary = f"Hermes used {spent(whole)} {label}."
    return context.report("spend", "Spend", summary, sections, selection, csv="spend")


def _splits(given: Sequence[str]) -> Key:
    names = tuple(dict.fromkeys(name for each in given for name in re.findall(r"[^\s,]+", each.lower())))
    for name in names:
        if name not in SPLITS:
            raise unknown("split", name, SPLITS)
    if len(names) > 2:
        raise BadQuery(f"spend can be split by one or two things at once, not by {len(names)}.")
    return names


def _figures(lines: Sequence[Line], whole_cash: float | None) -> Figures:
    spend = total(lines)
    included, unpriced = (
        total(line for line in lines if line.billing is billing) for billing in (Billing.INCLUDED, Billing.UNPRICED)
    )
    return Figures(
        spend.cash,
        spend.cash / whole_cash if whole_cash and spend.cash is not None else None,
        spend.list_price,
        unpriced.tokens or None,
        spend.tokens,
        spend.used.calls,
        included.list_price,
        unpriced.list_price,
        *spend.used.lanes(),
    )


def _ordered(figures: Mapping[Key, Figures], by: Key) -> list[Key]:
    """Days in order, and all else dearest first. Rows with the same first value stay together."""

    def weights(place: int, rows: Sequence[Key]) -> tuple[float, ...]:
        if by[place] == "day":
            return ()
        sizes = map(attrgetter, ("cost_usd", "list_price_usd", "tokens"))
        return tuple(-sum(size(figures[key]) or 0 for key in rows) for size in sizes)

    by_first: dict[str, list[Key]] = {}
    for key in figures:
        by_first.setdefault(key[0], []).append(key)
    first_weights = {first: weights(0, rows) for first, rows in by_first.items()}
    return sorted(figures, key=lambda key: (first_weights[key[0]], key[0], weights(-1, [key]), key[-1]))


@cache
def _row_type(by: Key) -> Any:
    fields: list[tuple[str, object]] = [(name, Text if name in _STABLE_COLUMNS else Name) for name in by]
    fields += get_type_hints(Figures, include_extras=True).items()
    fields += [(_STABLE_COLUMNS[name], _Stable) for name in by if name in _STABLE_COLUMNS]
    return NamedTuple("SpendRow", fields)


def _names(context: Context, split: str, values: set[str]) -> Mapping[str, str]:
    if split in ("user", "chat"):
        return names_of(context, "user" if split == "user" else "chat", values)
    if split == "job":
        return {job.id: job.name for each in context.readings.values() for job in job_statuses(context.ledger, each)}
    return {}


def _sessions_path(context: Context, query: Query, selection: Selection, values: Mapping[str, str]) -> str | None:
    """Of the list of a row's sessions. No filter finds the sessions of no job."""
    if values.get("job") == "":
        return None
    query = context.for_links(query, selection)
    if day := values.get("day"):
        # The period may have only a part of its first and last day.
        whole_day = Query(start=day, end=day).period(context.now + SKEW_SECONDS, context.zone, 0)
        query = query.during(
            start=day if whole_day.start >= selection.start else context.as_parameter(selection.start),
            end=day if min(whole_day.end, context.now) <= selection.end else context.as_parameter(selection.end),
        )
    terms = (as_term(f"{name}:={value or NONE}") for name, value in values.items() if name != "day")
    return links.to("", "sessions", query=query, q=" ".join(terms), sort="period_cost").path


def _note(context: Context, by: Key, figures: Mapping[Key, Figures]) -> str:
    notes = []
    if "user" in by and any(key[by.index("user")] == SHARED for key in figures):
        notes.append(f"Several people write in a {SHARED} session, so it is charged to none of them.")
    if {"user", "chat"}.intersection(by) and not context.content.is_on:
        notes.append("Names need content, which is off.")
    if "team" in by and not context.config.teams:
        notes.append("The config has no teams.")
    return " ".join(notes)
