"""The money in a vendor account: its balance, the vendor's figure for its spend, and a plan's extra usage."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from lens_exporter.analysis.account_record import AccountRecord
from lens_exporter.analysis.consumption import cash_of, explained_share
from lens_exporter.analysis.spend import Line
from lens_exporter.analysis.windows import WINDOW_OF_PERIOD
from lens_exporter.collectors.vendors import AccountSample, account_gauge
from lens_exporter.sources.vendors.periods import Period
from lens_exporter.sources.vendors.readings import USD
from lens_exporter.sources.vendors.standing import Standing

BALANCE = account_gauge("lens_vendor_balance", "unit", "What is left. It can be negative.")
HAND_KEPT = account_gauge(
    "lens_vendor_balance_hand_kept_info", "unit", "Always 1. The balance is a figure that you keep."
)
DRAWDOWN = account_gauge(
    "lens_vendor_balance_drawdown", "unit window", "The balance's falls between readings, `today` and this `month`."
)
TOP_UPS = account_gauge("lens_vendor_balance_top_ups", "unit window", "Its rises between readings.")
EXHAUSTION = account_gauge(
    "lens_vendor_balance_exhaustion_timestamp_seconds",
    "unit",
    "When it runs out at this month's pace. Only while it falls.",
)
SPEND = account_gauge(
    "lens_vendor_spend_usd",
    "window",
    "The vendor's own figure, in its own calendar: `today`, `week`, `month` or `lifetime`.",
)
OTHER_SPEND = account_gauge(
    "lens_vendor_other_currency_spend", "unit window", "The same, where it is not in USD. No budget counts it."
)
LOWER_BOUND = account_gauge(
    "lens_vendor_spend_lower_bound_info", "window", "Always 1. Not all of the vendor's pages were read."
)
LOCAL_SPEND = account_gauge(
    "lens_vendor_local_spend_usd",
    "window",
    "The cash that the account's profiles on this host booked in the vendor's window.",
)
EXPLAINED = account_gauge(
    "lens_vendor_spend_explained_ratio", "window", "That, as a share of the vendor's figure; at most 1."
)
EXTRA_ENABLED = account_gauge(
    "lens_vendor_extra_usage_enabled", "", "1 if use beyond the plan is allowed, and paid in cash."
)
EXTRA_SPENT = account_gauge(
    "lens_vendor_extra_usage_spent", "unit", "What that has cost in the vendor's billing period."
)
EXTRA_LIMIT = account_gauge("lens_vendor_extra_usage_limit", "unit", "The most that it may cost.")
FAMILIES = [
    *(BALANCE, HAND_KEPT, DRAWDOWN, TOP_UPS, EXHAUSTION),
    *(SPEND, OTHER_SPEND, LOWER_BOUND, LOCAL_SPEND, EXPLAINED),
    *(EXTRA_ENABLED, EXTRA_SPENT, EXTRA_LIMIT),
]


def collect(
    standing: Standing, records: Sequence[AccountRecord], periods: Mapping[str, Period]
) -> Iterator[AccountSample]:
    """`records` are those of the credentials behind the account."""
    for reading in standing.readings:
        for balance in reading.balances:
            yield BALANCE, (balance.unit,), balance.amount
            yield HAND_KEPT, (balance.unit,), 1 if balance.hand_kept else None
            yield from _movements(balance.unit, records, periods)
        for spend in reading.spend:
            if spend.unit == USD:
                yield SPEND, (spend.window,), spend.amount
            else:
                yield OTHER_SPEND, (spend.unit, spend.window), spend.amount
            yield LOWER_BOUND, (spend.window,), 1 if spend.lower_bound else None
        if extra := reading.extra_usage:
            yield EXTRA_ENABLED, (), extra.enabled
            yield EXTRA_SPENT, (extra.unit,), extra.spent
            yield EXTRA_LIMIT, (extra.unit,), extra.limit


def _movements(unit: str, records: Sequence[AccountRecord], periods: Mapping[str, Period]) -> Iterator[AccountSample]:
    for name, period in periods.items():
        followed = (each.trails[name].drawdowns.get(unit) for each in records if name in each.trails)
        # Keys that share a balance saw the same moves. The one that saw most of them speaks.
        if seen := [each for each in followed if each and each.measures(period)]:
            drawdown = max(seen, key=lambda each: (each.spent, each.last_at))
            yield DRAWDOWN, (unit, WINDOW_OF_PERIOD[name]), drawdown.spent
            yield TOP_UPS, (unit, WINDOW_OF_PERIOD[name]), drawdown.topped_up
            yield EXHAUSTION, (unit,), drawdown.runs_out_at() if name == "month" else None


def collect_local(standing: Standing, use_since: Callable[[float], Sequence[Line]]) -> Iterator[AccountSample]:
    for spend in (spend for reading in standing.readings for spend in reading.spend):
        if spend.starts_at and spend.unit == USD:
            local = cash_of(use_since(spend.starts_at))
            yield LOCAL_SPEND, (spend.window,), local
            yield EXPLAINED, (spend.window,), explained_share(local, spend.amount)
