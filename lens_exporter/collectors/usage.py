"""Tokens and money, all time."""

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import summed_by
from lens_exporter.model.tallies import Tally

collector = Collector("Usage")

collector.counter(
    "lens_tokens_total",
    Tally.TOKENS,
    "Tokens used. The lanes do not overlap.",
    lean=summed_by("billing lane"),
)
collector.counter(
    "lens_reasoning_tokens_total",
    Tally.REASONING_TOKENS,
    "Reasoning tokens, which are part of the output lane.",
)
collector.counter(
    "lens_model_calls_total",
    Tally.MODEL_CALLS,
    "Successful model calls that Hermes accounted for.",
    lean=summed_by("provider"),
)
collector.counter(
    "lens_cost_usd_total",
    Tally.COST,
    "Cash spent. Subscription use and unpriced use have no series here.",
    lean=summed_by("model"),
)
collector.counter(
    "lens_list_price_usd_total",
    Tally.LIST_PRICE,
    "What subscription use or unpriced use would cost at list price. Not cash; absent with no known price.",
    lean=summed_by("billing"),
)
collector.counter("lens_project_tokens_total", Tally.PROJECT_TOKENS, "Tokens used, by project.")
collector.counter("lens_project_cost_usd_total", Tally.PROJECT_COST, "Cash spent, by project.")
