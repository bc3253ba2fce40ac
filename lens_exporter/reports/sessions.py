"""The list of sessions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, NamedTuple

from lens_exporter.analysis.spend import Spend, total
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.session_list import Listed
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.names import abbreviates, room_digest
from lens_exporter.model.sessions import Outcome
from lens_exporter.model.turns import Ending
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.people import owner_test
from lens_exporter.reports.query import BadQuery, Query, unknown
from lens_exporter.reports.report import (
    Aside,
    Beside,
    Count,
    Data,
    Minor,
    Name,
    Report,
    State,
    Table,
    Text,
    Time,
    Tokens,
    Usd,
)
from lens_exporter.reports.session_filter import RUNNING, SessionFilter, parse_filter
from lens_exporter.reports.wording import counted, quoted, spent

DEFAULT_DAYS = 7
ORDERS = ("failures", "recent", "cost", "period_cost", "tokens")
_RUNNING_SECONDS = 300
_MOST_SEARCHED = 2_000
_TITLES = {"failures": "Failures first", "recent": "Latest first", "period_cost": "By cost in the period"}
_NOTE = "Only the figures “in period” are limited to it. Those “with subagents” include continuations too."


class SessionRow(NamedTuple):
    """A session's own figures. Its subagents and continuations have rows of their own."""

    session: Name
    outcome: State
    failed: Text
    cost_usd: Annotated[Usd, "Lifetime cash"]
    list_price_usd: Annotated[Minor[Usd], "Lifetime list price"]
    last_active_at: Minor[Time]
    tokens: Minor[Tokens]
    title: Aside[Text]
    profile: Aside[Name]
    model: Aside[Name]
    source: Aside[Name]
    project: Aside[Name]
    provider: Data[Name]
    started_at: Data[Time]
    ended_at: Data[Time]
    end_reason: Data[Name]
    turns: Data[Count]
    failed_turns: Data[Count]
    model_calls: Data[Count]
    tool_calls: Data[Count]
    tool_failures: Data[Count]
    input_tokens: Data[Tokens]
    cache_read_tokens: Data[Tokens]
    cache_write_tokens: Data[Tokens]
    output_tokens: Data[Tokens]
    period_cost_usd: Annotated[Usd, "Cash in period", Beside("failed")]
    period_list_price_usd: Annotated[Minor[Usd], "List price in period", Beside("failed")]
    period_tokens: Data[Tokens]
    # With its subagents and continuations, if it has any.
    family_cost_usd: Annotated[Minor[Usd], "Cash with subagents", Beside("cost_usd")]
    family_list_price_usd: Annotated[Minor[Usd], "List price with subagents", Beside("list_price_usd")]
    family_tokens: Annotated[Minor[Tokens], "Tokens with subagents", Beside("tokens")]


def sessions_report(context: Context, query: Query, filter_text: str = "", order: str | None = None) -> Report:
    wanted, order = parse_filter(filter_text), order or ORDERS[0]
    if order not in ORDERS:
        raise unknown("order", order, ORDERS)
    for key in ("profile", "source"):
        if len({each.lower() for each in (getattr(wanted, key), getattr(query, key)) if each}) > 1:
            raise BadQuery(f"two different {key}s are given, and a session has only one.")
    query = query._replace(profile=wanted.profile or query.profile, source=wanted.source or query.source)
    selection, label = context.select(query, DEFAULT_DAYS)
    notes = []
    if _names_a_session_outside(context, selection, wanted):
        notes.append(f"That session was not at work {label}, so all time was searched.")
        selection, label = context.select(query.during(days="0"), DEFAULT_DAYS)
    found, search_notes = _search(context, _matching(context, selection, wanted), wanted.words)
    notes += search_notes
    if not filter_text.strip() and (unassigned := context.usage(selection, sessions=[0])):
        notes.append(f"Another {spent(total(unassigned))} is from before an upgrade, and belongs to no session.")
    page, paging = query.paged(sorted(found, key=_order(context, found, order, selection)))
    failed = sum(each.has_failed or each.has_tool_failure for each in found)
    summary = counted(len(found), "session")
    if filter_text.strip():
        summary += f" with {quoted(filter_text.strip())}"
    summary += f" {label}, of which {failed:,} had a failure." if found else f" {label}."
    if usage := context.usage(selection, sessions=(each.id for each in found)):
        summary += f" In that time {'it' if len(found) == 1 else 'they'} used {spent(total(usage))}."
    title, if_empty = _TITLES.get(order, f"By {order}"), "None. Try a longer period or fewer filters."
    table = Table("sessions", title, SessionRow, [], _NOTE if found else "", if_empty, paging)
    context.fill(table, [each.id for each in page], partial(session_rows, context, period=selection))
    return context.report("sessions", "Sessions", summary, [table], selection, csv=table.key, notes=notes)


def session_rows(context: Context, ids: Sequence[int], period: Selection | None = None) -> list[SessionRow]:
    sessions = context.sessions(ids)
    costs, work = context.costs_of(ids), context.ledger.session_list.work_done(ids)
    titles, families = context.content.titles(sessions.values()), context.family_costs(ids)
    in_period = context.costs_in(period, ids) if period else {}
    rows = []
    for session_id in ids:
        session, own, done = sessions[session_id], costs[session_id], work[session_id]
        failed = (done.failed_turns, "turn"), (done.tool_failures, "call")
        rows.append(
            SessionRow(
                links.session(session),
                outcome_of(context, session),
                ", ".join(counted(count, what) for count, what in failed if count) or None,
                own.cash,
                own.list_price,
                session.active_at or None,
                own.tokens,
                titles.get(session.id),
                session.profile,
                session.model,
                session.source,
                session.project,
                session.provider,
                session.key.started_at or None,
                session.ended_at,
                session.end_reason,
                done.turns,
                done.failed_turns,
                own.used.calls,
                done.tool_calls,
                done.tool_failures,
                own.used.input,
                own.used.cache_read,
                own.used.cache_write,
                own.used.output,
                *_figures(in_period[session_id] if period else None),
                *_figures(families.get(session_id)),
            )
        )
    return rows


def _figures(spend: Spend | None) -> tuple[float | None, float | None, float | None]:
    return (None, None, None) if spend is None else (spend.cash, spend.list_price, spend.tokens)


def outcome_of(context: Context, session: Session | Listed) -> str:
    if session.outcome in (Outcome.OPEN, Outcome.COMPLETED) and _has_ended_in_failure(context, session):
        return str(Outcome.FAILED)
    is_running = session.outcome == Outcome.OPEN and session.active_at >= context.now - _RUNNING_SECONDS
    return RUNNING if is_running else str(session.outcome)


def _has_ended_in_failure(context: Context, session: Session | Listed) -> bool:
    """Hermes leaves a session open when its last turn fails, or closes it as if all had gone well."""
    if isinstance(session, Listed):
        return bool(session.has_failed) and _has_ended_in_failure(context, context.ledger.sessions.get(session.id))
    turn = context.ledger.turns.latest(session.chain, session.active_at)
    return turn is not None and turn.ending is Ending.FAILED and turn.last_at >= session.key.started_at


def _room_test(context: Context, accepts: Callable[[str], bool]) -> Callable[[str], bool]:
    """The filter names a room by its id or its name, and the ledger by the digest of either."""
    digests = {room_digest(text) for room in context.listed_rooms if any(map(accepts, room)) for text in room}
    return lambda stored: stored in digests


def _names_a_session_outside(context: Context, selection: Selection, wanted: SessionFilter) -> bool:
    """Whether the filter has an id, whole or as tables shorten it, whose sessions all lie outside the period."""
    ledger = context.ledger
    for given in (*wanted.words, *(each.given.removeprefix("=") for each in wanted.ids)):
        alike = ledger.session_list.ids_from(given, selection.profiles)
        named = [each for each in alike if each == given or abbreviates(given, each)]
        sessions = context.sessions(holder.session for each in named for holder in ledger.sessions.holders(each))
        is_outside = (
            each.active_at < selection.start or each.key.started_at >= selection.end for each in sessions.values()
        )
        if sessions and all(is_outside) and sessions.keys().isdisjoint(context.idle_spenders(selection)):
            return True
    return False


def _matching(context: Context, selection: Selection, wanted: SessionFilter) -> list[Listed]:
    ledger = context.ledger
    facets = [(facet, _room_test(context, test) if facet == "room" else test) for facet, test in wanted.facets]
    found = ledger.session_list.find(selection, facets, context.idle_spenders(selection))
    for facet, accepts in () if found else wanted.facets:
        if facet == "room":
            known = sorted({text for room in context.listed_rooms for text in room if text})
        else:
            known = ledger.session_list.names(facet)
        if not any(map(accepts, known)):
            raise unknown(facet, accepts.given.removeprefix("="), known)
    owners = ledger.owners.of_sessions(each.id for each in found) if wanted.owners else {}
    for part, test in wanted.owners:
        accepts_owner = owner_test(context, part, test)
        found = [each for each in found if accepts_owner(owners[each.id])]
    if wanted.fault:
        if wanted.fault.lower() not in ledger.periods.faults():
            raise unknown("fault", wanted.fault, ledger.periods.faults())
        hit = {each.session for each in ledger.periods.failures(selection, wanted.fault.lower())}
        found = [each for each in found if each.id in hit]
    found = [
        each
        for each in found
        if wanted.failed in (None, bool(each.has_failed or each.has_tool_failure))
        and (wanted.outcome is None or wanted.outcome == outcome_of(context, each))
        and all(accepts(each.hermes_id) for accepts in wanted.ids)
    ]
    costs = context.costs_of(each.id for each in found) if wanted.measures else {}
    for measure, accepts_figure in wanted.measures:
        # An unknown cost is neither above nor below anything.
        found = [
            each
            for each in found
            if (figure := _figure(costs[each.id], measure)) is not None and accepts_figure(figure)
        ]
    return found


def _figure(costs: Spend, measure: str) -> float | None:
    return {"tokens": costs.tokens, "cost": costs.cash, "list_price": costs.list_price}[measure]


def _search(context: Context, found: list[Listed], phrases: Sequence[str]) -> tuple[list[Listed], list[str]]:
    """A word that is a session's id, or the start of a long one, needs no content."""
    notes = []
    for words in phrases:
        if named := [each for each in found if each.hermes_id == words or abbreviates(words, each.hermes_id)]:
            found = named
            continue
        if not context.content.is_on:
            raise BadQuery(
                f"{quoted(words)} is not a filter, and searching the text needs content, which is off. Write a filter "
                "such as model:opus, id:2026 or cost:>1, or turn content on: pages.content in the config, or --content."
            )
        if len(found) > _MOST_SEARCHED:
            notes.append(f"Only the latest {_MOST_SEARCHED:,} of {len(found):,} sessions were searched. Add a filter.")
            found = sorted(found, key=lambda each: -each.active_at)[:_MOST_SEARCHED]
        hit = context.content.mentioning(context.ledger.sessions.get_all(each.id for each in found), words)
        found = [each for each in found if each.id in hit]
    return found, notes


def _order(
    context: Context, found: Sequence[Listed], order: str, period: Selection
) -> Callable[[Listed], tuple[float, ...]]:
    ids = [each.id for each in found]
    costs = context.costs_of(ids) if order == "cost" else {}
    in_period = context.costs_in(period, ids) if order == "period_cost" else {}
    families = context.family_costs(ids) if order in ("cost", "tokens") else {}
    weights: dict[str, Callable[[Listed], float]] = {
        "failures": lambda each: 2 if each.has_failed else each.has_tool_failure,
        "recent": lambda each: 0,
        "cost": lambda each: families.get(each.id, costs[each.id]).dollars,
        "period_cost": lambda each: in_period[each.id].dollars,
        "tokens": lambda each: families.get(each.id, each).tokens,
    }
    weight = weights[order]
    return lambda each: (-weight(each), -each.active_at, each.id)
