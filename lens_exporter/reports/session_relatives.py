"""A session's subagents, and its place in its conversation."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from lens_exporter.analysis.spend import total, totals_by
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.sessions import Link
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.report import (
    Cash,
    Clock,
    Minor,
    Name,
    Seconds,
    State,
    Table,
    Text,
    Tokens,
    Usd,
)
from lens_exporter.reports.sessions import SessionRow, session_rows
from lens_exporter.reports.wording import spent

_MOST_ROWS = 50
_RELATIONS = {Link.NONE: "child", Link.COMPRESSION: "continuation"}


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


def subagents_table(context: Context, ids: Sequence[int]) -> Table:
    dearest = [*dict.fromkeys([*context.costs_of(ids), *ids])][:_MOST_ROWS]
    note = f"The {_MOST_ROWS} dearest of {len(ids):,}." if len(ids) > _MOST_ROWS else ""
    return Table("subagents", "Subagents", SessionRow, session_rows(context, dearest), note)


def conversation_table(context: Context, session: Session) -> Table:
    """Subagents are left out, apart from this session and its parent."""
    everyone = context.sessions(context.ledger.traces.conversation(session.id))
    members = [
        each
        for each in sorted(everyone.values(), key=lambda each: each.key.started_at)
        if each.link is not Link.SUBAGENT or each.id in (session.id, session.parent) or each.parent is None
    ]
    if len(members) < 2:
        return Table("conversation", "Its conversation", Relative, [])
    start = max(0, min(members.index(everyone[session.id]) - _MOST_ROWS // 2, len(members) - _MOST_ROWS))
    usage = context.priced.of_sessions(everyone, ["session"])
    costs = totals_by(usage, lambda line: line.session)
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
    note = f"Its {len(everyone):,} sessions, subagents included, have used {spent(total(usage))}."
    return Table("conversation", "Its conversation", Relative, rows, note)
