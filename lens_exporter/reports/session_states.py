"""Tables of the sessions that wake by themselves, and of the chats that a crash has blocked."""

from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

from lens_exporter.analysis.session_states import automations, blocked_chats
from lens_exporter.common.clock import DAY
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.report import Aside, Cash, Count, Minor, Name, Seconds, State, Table, Time, Usd
from lens_exporter.sources.hermes.cells import name
from lens_exporter.sources.hermes.session_states import SessionStates

_DORMANT_SHOWN_SECONDS = 7 * DAY


class AutomationRow(NamedTuple):
    session: Name
    kind: State
    state: State
    interval_seconds: Annotated[Seconds, "Every"]
    turns: Count
    most_turns: Annotated[Minor[Count], "Limit"]
    last_turn_at: Minor[Time]
    cost_usd: Cash
    list_price_usd: Minor[Usd]
    profile: Aside[Name]


class BlockedChat(NamedTuple):
    session: Name
    queued_messages: Count
    profile: Aside[Name]


def automation_table(context: Context, profiles: Iterable[str]) -> Table:
    rows = []
    for profile, states in _states(context, profiles):
        for each, session, is_running in automations(context.ledger, profile, states, context.now):
            if is_running or context.now - (each.last_turn_at or each.created_at or 0) < _DORMANT_SHOWN_SECONDS:
                cost = context.priced.of_family(session.id) if session else None
                rows.append(
                    AutomationRow(
                        links.session(session) if session else name(each.session),
                        each.kind,
                        "active" if is_running else "dormant",
                        each.interval,
                        each.turns,
                        each.most_turns,
                        each.last_turn_at,
                        cost.cash if cost else None,
                        cost.list_price if cost else None,
                        profile,
                    )
                )
    rows.sort(key=lambda row: (row.state, row.profile, row.session))
    note = "A dormant one has stopped taking turns, as when its terminal was closed. The cost is its whole session's."
    return Table("automations", "Loops, goals and heartbeats", AutomationRow, rows, note)


def blocked_chat_table(context: Context, profiles: Iterable[str]) -> Table:
    rows = [
        BlockedChat(links.to(lost.session, "sessions", profile, lost.session), lost.queued_messages, profile)
        for profile, states in _states(context, profiles)
        for lost in blocked_chats(context.ledger, profile, states, context.now)
    ]
    note = "Each lost a turn in a crash, and answers nothing until someone sends /discard in it."
    return Table("blocked_chats", "Blocked chats", BlockedChat, rows, note)


def _states(context: Context, profiles: Iterable[str]) -> Iterator[tuple[str, SessionStates]]:
    for profile in profiles:
        if states := context.readings[profile].of(SessionStates):
            yield profile, states
