"""Tokens and money, all time."""

from lens_exporter.collectors.family import counter
from lens_exporter.model.tallies import Tally

FAMILIES = [
    counter(
        "lens_tokens_total",
        Tally.TOKENS,
        "model provider source task billing lane",
        "Tokens used. The lanes do not overlap.",
    ),
    counter(
        "lens_reasoning_tokens_total",
        Tally.REASONING_TOKENS,
        "model provider",
        "Reasoning tokens, which are part of the output lane.",
    ),
    counter(
        "lens_model_calls_total",
        Tally.MODEL_CALLS,
        "model provider source task",
        "Successful model calls that Hermes accounted for.",
    ),
    counter(
        "lens_cost_usd_total",
        Tally.COST,
        "model provider source task basis",
        "Cash spent. Subscription use and unpriced use have no series here.",
    ),
    counter(
        "lens_list_price_usd_total",
        Tally.LIST_PRICE,
        "model provider billing",
        "What subscription use or unpriced use would cost at list price. Not cash; absent with no known price.",
    ),
    counter("lens_project_tokens_total", Tally.PROJECT_TOKENS, "project lane", "Tokens used, by project."),
    counter("lens_project_cost_usd_total", Tally.PROJECT_COST, "project", "Cash spent, by project."),
]
