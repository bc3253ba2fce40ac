"""A session's tokens: by model and task, and call by call."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from typing import Annotated, NamedTuple

from lens_exporter.analysis.findings import was_compressed
from lens_exporter.analysis.spend import Line, totals_by
from lens_exporter.ledger.traces import Logged
from lens_exporter.model.logs import LogKind
from lens_exporter.model.names import MAIN_TASK
from lens_exporter.model.usage import Billing
from lens_exporter.reports.report import (
    Cash,
    Chart,
    Count,
    Data,
    Minor,
    Name,
    State,
    Table,
    Text,
    Tokens,
    Usd,
)

_MOST_BARS = 300
_ORIGINS = {
    "actual": "billed by the provider",
    "estimated": "Hermes's estimate",
    "configured": "your price in the config",
    Billing.INCLUDED: "a subscription, so no cash",
    Billing.UNPRICED: "Hermes has no price",
}


class UsageRow(NamedTuple):
    model: Name
    task: Name
    cost_usd: Cash
    list_price_usd: Usd
    figure_from: Text
    model_calls: Annotated[Minor[Count], "Calls"]
    input_tokens: Annotated[Minor[Tokens], "Input"]
    cache_read_tokens: Annotated[Minor[Tokens], "Cache read"]
    cache_write_tokens: Annotated[Minor[Tokens], "Cache write"]
    output_tokens: Annotated[Minor[Tokens], "Output"]
    provider: Minor[Name]
    billing: Data[State]


class PromptSize(NamedTuple):
    call: Count
    prompt_tokens: Annotated[Tokens, "Prompt"]
    cache_read_tokens: Annotated[Tokens, "Cached"]
    is_compressed: bool


def usage_table(usage: Sequence[Line]) -> Table:
    groups = totals_by(usage, lambda line: (line.model, line.provider, line.task, line.billing, line.basis))
    rows = [
        UsageRow(
            model,
            task,
            part.cash,
            part.list_price,
            _ORIGINS[basis or billing],
            part.used.calls,
            part.used.input,
            part.used.cache_read,
            part.used.cache_write,
            part.used.output,
            provider,
            billing,
        )
        for (model, provider, task, billing, basis), part in groups.items()
    ]
    rows.sort(key=lambda row: row.task != MAIN_TASK)
    return Table("usage", "Tokens by model and task", UsageRow, rows)


def prompt_chart(logged: Sequence[Logged]) -> Chart:
    sizes = [
        (line.prompt_tokens, line.cache_read_tokens or 0)
        for line in logged
        if line.kind is LogKind.API_CALL and line.prompt_tokens
    ]
    shrunk = [False, *(was_compressed(before, after) for (before, _), (after, _) in pairwise(sizes))]
    step = max(1, ceil(len(sizes) / _MOST_BARS))
    rows = [
        PromptSize(at + 1, *max(sizes[at : at + step]), any(shrunk[at : at + step]))
        for at in range(0, len(sizes), step)
    ]
    note = f"Each bar is the largest of {step} calls." if step > 1 else ""
    empty = "The log has none of its calls: it has rotated, or Hermes did not log them."
    return Chart("prompt_sizes", "Prompt size per call", PromptSize, rows, note, empty, marks="Compression")
