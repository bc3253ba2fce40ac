"""Use that Hermes logged and never stored. Reports show it apart from their totals."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from lens_exporter.analysis.unstored import unstored_use
from lens_exporter.ledger.periods import Selection
from lens_exporter.reports.context import Context
from lens_exporter.reports.report import Count, Data, Minor, Name, Table, Text, Tokens, Usd
from lens_exporter.reports.wording import tokens, usd


class UnstoredRow(NamedTuple):
    model: Name
    reason: Text
    tokens: Tokens
    price_usd: Usd
    model_calls: Annotated[Minor[Count], "Calls"]
    provider: Minor[Name]
    input_tokens: Data[Tokens]
    cache_read_tokens: Data[Tokens]
    cache_write_tokens: Data[Tokens]
    output_tokens: Data[Tokens]


def unstored_table(context: Context, period: Selection, sessions: Sequence[int] | None = None) -> Table:
    rows = [
        UnstoredRow(
            use.model,
            "a background review" if use.is_review else "the store lacks it",
            use.tokens,
            use.usd,
            use.used.calls,
            use.provider,
            *use.used.lanes(),
        )
        for use in unstored_use(context.ledger, context.tariff, context.profile, period, context.now, sessions)
    ]
    note = "Only Hermes's log has these calls, so no other figure includes them. The price is yours, or the list's."
    return Table("unstored", "Logged but not stored", UnstoredRow, rows, note if rows else "")


def with_unstored(summary: str, table: Table) -> str:
    """Adds a sentence, so that a total which lacks this use is not taken for the whole."""
    if not table.rows:
        return summary
    price = sum(row.price_usd or 0 for row in table.rows)
    worth = f", worth about {usd(price)}," if price else ""
    count = tokens(sum(row.tokens for row in table.rows))
    return f"{summary} Another {count} tokens{worth} were logged and never stored."
