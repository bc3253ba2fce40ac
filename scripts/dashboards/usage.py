"""Money and tokens, for several dashboards."""

from grafana_foundation_sdk.builders import stat, timeseries
from grafana_foundation_sdk.builders.dashboard import CustomVariable
from grafana_foundation_sdk.models.dashboard import VariableOption

from scripts.dashboards.panels import graph, tile
from scripts.dashboards.promql import ALL, By, increase, or_zero, series
from scripts.dashboards.style import BILLING, CASH, LANES, SHARE, SUBSCRIPTION, TOKENS, UNPRICED, USD, tint

NO_USE = "Prometheus saw no use of a model in this time range. Its history begins with the first scrape."
CACHE_READ, PROMPT = 'lane="cache_read"', 'lane!="output"'
CACHE_HITS = "The share of prompt tokens that were read from the provider's cache, where they cost far less."
_WINDOWS = {
    "today": "today",
    "this month": "month",
    "last month": "last_month",
    "last hour": "1h",
    "last 24 hours": "24h",
    "last 7 days": "7d",
    "last 30 days": "30d",
}
PERIOD = (
    CustomVariable("window")
    .label("Period")
    .description("The period of the totals. They come from the exporter's ledger, and need no history in Prometheus.")
    .values(",".join(f"{text} : {value}" for text, value in _WINDOWS.items()))
    .options([VariableOption(value == "month", text, value) for text, value in _WINDOWS.items()])
    .current(VariableOption(text="this month", value="month"))
    .allow_custom_value(False)
)


def cash(window: str) -> str:
    return series("lens_window_cost_usd", f'window="{window}"')


def list_price(billing: str, window: str) -> str:
    return series("lens_window_list_price_usd", f'billing="{billing}"', f'window="{window}"')


def cache_hits(by: By, window: str) -> str:
    read, prompt = (series("lens_window_tokens", lanes, f'window="{window}"') for lanes in (CACHE_READ, PROMPT))
    return by.share(read, prompt)


def cash_tile(title: str, window: str) -> stat.Panel:
    return tile(
        title,
        "Cash that Hermes recorded, or that your own prices give, in the exporter's time zone. It leaves out "
        "subscription use, unpriced use, and instances that are down.",
        ALL.sum(cash(window)),
        USD,
        empty="None recorded",
        caption="as Hermes recorded it",
        scale=tint(CASH),
    )


def subscription_tile(title: str, window: str) -> stat.Panel:
    return tile(
        title,
        "What the use that a subscription covers would have cost at list price. You do not pay this.",
        ALL.sum(list_price("included", window)),
        USD,
        empty="None recorded",
        caption="at list price, not cash",
        scale=tint(SUBSCRIPTION),
    )


def unpriced_tile() -> stat.Panel:
    return tile(
        "Unpriced, in the range",
        "Tokens in the dashboard's time range that Hermes had no price for. Their cost is unknown, not zero: give "
        "the model a price in the exporter's config.",
        or_zero(ALL.sum(increase("lens_tokens_total", 'billing="unpriced"'))),
        TOKENS,
        caption="tokens of unknown cost",
        scale=tint(UNPRICED),
    )


def cache_tile(title: str, window: str) -> stat.Panel:
    return tile(title, CACHE_HITS, cache_hits(ALL, window), SHARE, empty="No prompts", caption="of prompt tokens")


def cash_graph(label: str) -> timeseries.Panel:
    by = By(label)
    return graph(
        f"Cash per hour, by {label}",
        "The pace of cash spending. Subscription use and unpriced use are not in it.",
        {f"{{{{{label}}}}}": by.hourly("lens_cost_usd_total")},
        USD,
        empty="Prometheus saw no cash spent in this time range. Subscription use and unpriced use are not cash.",
    )


def lanes_graph() -> timeseries.Panel:
    return graph(
        "Tokens per hour, by lane",
        "The four lanes do not overlap. Reasoning is part of the output.",
        {"{{lane}}": By("lane").hourly("lens_tokens_total")},
        TOKENS,
        empty=NO_USE,
        words=LANES,
    )


def billing_graph() -> timeseries.Panel:
    return graph(
        "Tokens per hour, by how they are paid",
        "Paid in cash, covered by a subscription, or with no known price.",
        {"{{billing}}": By("billing").hourly("lens_tokens_total")},
        TOKENS,
        empty=NO_USE,
        words=BILLING,
    )
