"""The costliest conversations."""

from typing import NamedTuple

from lens_exporter.analysis.conversations import costliest
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import Aside, Cash, Count, Minor, Name, Report, Table, Text, Time, Tokens, Usd
from lens_exporter.reports.why import findings
from lens_exporter.reports.wording import counted, spent

_MOST = 25


class ConversationRow(NamedTuple):
    conversation: Name  # its first session
    cost_usd: Cash
    list_price_usd: Usd
    sessions: Minor[Count]
    tokens: Minor[Tokens]
    why: Minor[Text]
    title: Aside[Text]
    profile: Aside[Name]
    dearest_session: Minor[Name]
    started_at: Minor[Time]


def conversations_report(context: Context, query: Query) -> Report:
    selection, label = context.select_for_verdicts(query)
    found = {
        each.first.id: each
        for name in selection.profiles
        for each in costliest(
            context.ledger, context.tariff, context.profile(name), selection.start, _MOST, selection.end
        )
    }
    top = sorted(found.values(), key=lambda each: -each.spend.dollars)[:_MOST]
    titles = context.content.titles(each.first for each in top)
    rows = [
        ConversationRow(
            links.session(first),
            spend.cash,
            spend.list_price,
            sessions,
            spend.tokens,
            ", ".join(dict.fromkeys(str(why.finding).replace("_", " ") for why in findings(context, dearest))) or None,
            titles.get(first.id),
            first.profile,
            links.session(dearest) if dearest.id != first.id else None,
            first.key.started_at or None,
        )
        for first, dearest, sessions, spend in top
    ]
    summary = f"No conversation that was active {label} has a known cost."
    if top:
        summary = (
            f"The costliest conversation that was active {label} has used "
            f"{spent(top[0].spend)}, in {counted(top[0].sessions, 'session')}."
        )
    note = "A session with all that came from it, of any date: continuations, resets, branches and subagents."
    table = Table("conversations", "By cash and list price together", ConversationRow, rows, note)
    return context.report("conversations", "Conversations", summary, [table], selection, csv=table.key)
