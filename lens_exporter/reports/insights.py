"""The digest's tables on how Hermes was used: sources, tools, skills, times of day and notable sessions."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from lens_exporter.analysis.spend import Line, totals_by
from lens_exporter.ledger.periods import Selection, ToolTotal
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import (
    Aside,
    Cash,
    Chart,
    Count,
    Minor,
    Name,
    State,
    Table,
    Text,
    Tokens,
    Usd,
)
from lens_exporter.reports.wording import duration, tokens, usd
from lens_exporter.sources.hermes.tools import SKILL_ACTIONS

_MOST_TOOLS, _MOST_SKILLS, _MOST_SKILL_CALLS = 16, 8, 2_000
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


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


def sources(usage: Sequence[Line], sessions: Counter[str], query: Query) -> Table:
    costs = totals_by(usage, lambda line: line.source)
    rows = [
        SourceRow(
            link,
            links.count(sessions[name], link),
            links.cash(costs[name].cash, query._replace(source=name)),
            costs[name].list_price,
            costs[name].tokens,
        )
        for name in dict.fromkeys([*costs, *sorted(sessions)])
        for link in [links.to(name, "sessions", query=query._replace(source=name))]
    ]
    return Table("sources", "Sources", SourceRow, rows)


def top_tools(tools: Sequence[ToolTotal], query: Query) -> Table:
    top = sorted(tools, key=lambda each: (-each.calls, each.tool))[:_MOST_TOOLS]
    rows = [ToolRow(links.sessions(each.tool, "tool", query), each.calls, each.failures, each.denials) for each in top]
    return Table("tools", "Top tools", ToolRow, rows)


def top_skills(context: Context, selection: Selection, tools: Sequence[ToolTotal]) -> Table:
    """The ledger dates the calls, and Hermes knows which skill each was for."""
    calls = sum(each.calls for each in tools if each.tool in SKILL_ACTIONS)
    asked = context.ledger.periods.requests(selection, SKILL_ACTIONS, _MOST_SKILL_CALLS) if calls else []
    sessions = context.sessions({session for session, _, _ in asked})
    counts = context.content.skills([(sessions[session], message, at) for session, message, at in asked])
    rows = [
        SkillRow(skill, *(counts[skill, tool] for tool in SKILL_ACTIONS))
        for skill in sorted({skill for skill, _ in counts})
    ]
    rows.sort(key=lambda row: -(row.views or 0) - (row.edits or 0))
    found = counts.total()
    note = f"From the latest {found:,} of {calls:,} calls that Hermes still has." if found < calls else ""
    return Table("skills", "Top skills", SkillRow, rows[:_MOST_SKILLS], note)


def active_times(context: Context, selection: Selection) -> tuple[Chart, Chart]:
    hours, weekdays = [0.0] * 24, [0.0] * 7
    for at, calls in context.ledger.periods.calls_by_quarter(context.quarters(selection)).items():
        moment = datetime.fromtimestamp(at, context.zone)
        hours[moment.hour] += calls
        weekdays[moment.weekday()] += calls
    return (
        Chart("hours", "Active hours", HourRow, [HourRow(f"{hour:02}:00", calls) for hour, calls in enumerate(hours)]),
        Chart("weekdays", "Active days", WeekdayRow, [*map(WeekdayRow, _WEEKDAYS, weekdays)]),
    )


def notable_sessions(context: Context, selection: Selection) -> Table:
    ledger = context.ledger
    leaders = ledger.session_list.notable(selection)
    sessions = context.sessions(leaders.values())
    costs, work = context.costs_of(sessions), ledger.session_list.work_done(sessions)
    titles = context.content.titles(sessions.values())
    rows = []
    for measure, session_id in leaders.items():
        each, spent = sessions[session_id], costs[session_id]
        figure = {
            "cost": f"{usd(spent.dollars)} (list)" if spent.list_price else usd(spent.dollars),
            "tokens": tokens(spent.tokens),
            "tool_calls": f"{work[each.id].tool_calls:,}",
            "messages": f"{each.messages:,}",
            "duration": duration(each.active_at - each.key.started_at),
        }[measure]
        rows.append(Notable(links.session(each), measure, figure, each.profile, titles.get(each.id)))
    return Table("notable_sessions", "Notable sessions", Notable, rows, "Each counts whole, whenever it began.")
