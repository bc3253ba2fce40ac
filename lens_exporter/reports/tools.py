"""Each tool's calls, and the weight of its results in the context."""

from collections import Counter, defaultdict
from functools import partial
from typing import Annotated, NamedTuple

from lens_exporter.ledger.labels import OTHER
from lens_exporter.model.tallies import Tally
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import Count, Data, Minor, Name, Ratio, Report, Seconds, Table, Tokens, Usd
from lens_exporter.reports.wording import percent, tokens

_COUNTS = (Tally.TOOL_CALLS, Tally.TOOL_FAILURES, Tally.TOOL_DENIALS)


class ToolWeight(NamedTuple):
    tool: Name
    carried_tokens: Annotated[Tokens, "Carried"]
    calls: Count
    failure_ratio: Annotated[Ratio, "Failed"]
    direct_tokens: Annotated[Minor[Tokens], "Direct"]
    list_price_usd: Annotated[Minor[Usd], "Both at list price"]
    mean_seconds: Annotated[Minor[Seconds], "Mean time"]
    denials: Minor[Count]
    group: Minor[Name]
    failures: Data[Count]


def tools_report(context: Context, query: Query) -> Report:
    """From the counters, and so for all time."""
    sums: dict[str, Counter[object]] = defaultdict(Counter)
    groups, prices = {}, defaultdict[str, float](float)
    seconds, timed_calls = defaultdict[str, float](float), defaultdict[str, float](float)
    for profile in context.named_profiles(query.profile):
        series = partial(context.ledger.counters.series, profile)
        for tally in _COUNTS:
            for (tool, group), (count,) in series(tally).items():
                sums[tool][tally] += int(count)
                groups[tool] = group
        for (tool, part), (count,) in series(Tally.CONTEXT_TOKENS).items():
            sums[tool][part] += round(count)
        for (tool, _), (dollars,) in series(Tally.CONTEXT_PRICE).items():
            prices[tool] += dollars
        for (tool,), (*buckets, total_seconds) in series(Tally.TOOL_DURATION).items():
            seconds[tool] += total_seconds
            timed_calls[tool] += sum(buckets)
    rows = []
    for tool in sorted(sums, key=lambda tool: (-sums[tool]["carried"], tool)):
        each = sums[tool]
        calls, failures, denials = (each[tally] for tally in _COUNTS)
        rows.append(
            ToolWeight(
                tool if tool == OTHER else links.sessions(tool, "tool", query.during(days="0")),
                each["carried"],
                calls,
                failures / calls if calls else None,
                each["direct"],
                prices.get(tool),
                seconds[tool] / timed_calls[tool] if timed_calls[tool] else None,
                denials,
                groups.get(tool),
                failures,
            )
        )
    summary = "No tool result has been carried in a prompt yet."
    if carried := sum(row.carried_tokens or 0 for row in rows):
        top = rows[0].carried_tokens or 0
        summary = (
            f"{rows[0].tool} weighs most: its results are {percent(top / carried)} of the {tokens(carried)} tokens "
            "of tool output that prompts have carried."
        )
    note = (
        "All time. A result enters the prompt once (direct), and each later call carries it again until a compression."
    )
    page, paging = query.paged(rows)
    table = Table("tools", "By context weight", ToolWeight, page, note, paging=paging)
    return context.report("tools", "Tools", summary, [table], csv=table.key)
