"""The money in a vendor account: its balance, the vendor's figure for its spend, and a plan's extra usage."""

from collections.abc import Iterator, Mapping

from lens_exporter.analysis.account_record import drawdown_in, hourly_extra_usage
from lens_exporter.analysis.consumption import cash_of, explained_share
from lens_exporter.analysis.windows import WINDOW_OF_PERIOD, calendar_periods
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.sources.vendors.readings import USD, Balance
from lens_exporter.sources.vendors.standing import Standing

collector = Collector("Balances and vendors' spend", rests_on="vendors credentials")

BALANCE = collector.account_gauge("lens_vendor_balance", "unit", "What is left. It can be negative.", lean=WHOLE)
HAND_KEPT = collector.account_gauge(
    "lens_vendor_balance_hand_kept_info", "unit", "Always 1. The balance is a figure that you keep."
)
DRAWDOWN = collector.account_gauge(
    "lens_vendor_balance_drawdown", "unit window", "The balance's falls between readings, `today` and this `month`."
)
TOP_UPS = collector.account_gauge("lens_vendor_balance_top_ups", "unit window", "Its rises between readings.")
EXHAUSTION = collector.account_gauge(
    "lens_vendor_balance_exhaustion_timestamp_seconds",
    "unit",
    "When it runs out at this month's pace. Only while it falls.",
    lean=WHOLE,
)
SPEND = collector.account_gauge(
    "lens_vendor_spend_usd",
    "window",
    "The vendor's own figure, in its own calendar: `today`, `week`, `month` or `lifetime`.",
)
OTHER_SPEND = collector.account_gauge(
    "lens_vendor_other_currency_spend", "unit window", "The same, where it is not in USD. No budget counts it."
)
LOWER_BOUND = collector.account_gauge(
    "lens_vendor_spend_lower_bound_info", "window", "Always 1. Not all of the vendor's pages were read."
)
LOCAL_SPEND = collector.account_gauge(
    "lens_vendor_local_spend_usd",
    "window",
    "The cash that the account's profiles on this host booked in the vendor's window.",
)
EXPLAINED = collector.account_gauge(
    "lens_vendor_spend_explained_ratio", "window", "That, as a share of the vendor's figure; at most 1."
)
EXTRA_ENABLED = collector.account_gauge(
    "lens_vendor_extra_usage_enabled", "", "1 if use beyond the plan is allowed, and paid in cash."
)
EXTRA_SPENT = collector.account_gauge(
    "lens_vendor_extra_usage_spent", "unit", "What that has cost in the vendor's billing period.", lean=WHOLE
)
EXTRA_HOURLY = collector.account_gauge(
    "lens_vendor_hourly_extra_usage", "unit", "How much that was seen to rise in the last hour.", lean=WHOLE
)
EXTRA_LIMIT = collector.account_gauge("lens_vendor_extra_usage_limit", "unit", "The most that it may cost.")


@collector.for_home(lambda home: (home.minute, home.vendors))
def collect(home: Home) -> Iterator[Sample]:
    for standing in home.standings:
        account = {"vendor": standing.vendor, "account": standing.account}
        for reading in standing.readings:
            for balance in reading.balances:
                yield from _balance(home, standing, balance, {**account, "unit": balance.unit})
            for spend in reading.spend:
                if spend.unit == USD:
                    yield SPEND.sample(spend.amount, window=spend.window, **account)
                else:
                    yield OTHER_SPEND.sample(spend.amount, unit=spend.unit, window=spend.window, **account)
                if spend.lower_bound:
                    yield LOWER_BOUND.sample(1, window=spend.window, **account)
            if extra := reading.extra_usage:
                yield EXTRA_ENABLED.sample(extra.enabled, **account)
                yield EXTRA_SPENT.sample(extra.spent, unit=extra.unit, **account)
                if extra.spent is not None and home.vendors:
                    rise = hourly_extra_usage(home.vendors.records_of(standing), home.now)
                    yield EXTRA_HOURLY.sample(round(rise, 9), unit=extra.unit, **account)  # a cent stays a whole cent
                yield EXTRA_LIMIT.sample(extra.limit, unit=extra.unit, **account)


def _balance(home: Home, standing: Standing, balance: Balance, labels: Mapping[str, str]) -> Iterator[Sample]:
    assert home.vendors
    yield BALANCE.sample(balance.amount, **labels)
    if balance.hand_kept:
        yield HAND_KEPT.sample(1, **labels)
    for name, period in calendar_periods(home.now, home.config.timezone).items():
        if drawdown := drawdown_in(home.vendors.records_of(standing), balance.unit, name, period):
            yield DRAWDOWN.sample(drawdown.spent, window=WINDOW_OF_PERIOD[name], **labels)
            yield TOP_UPS.sample(drawdown.topped_up, window=WINDOW_OF_PERIOD[name], **labels)
            if name == "month":
                yield EXHAUSTION.sample(drawdown.runs_out_at(), **labels)


@collector.for_home(lambda home: (home.vendors, home.all_usage()), is_ready=Home.has_usage_and_accounts)
def collect_local_spend(home: Home) -> Iterator[Sample]:
    for standing in home.standings:
        for spend in (spend for reading in standing.readings for spend in reading.spend):
            # Hermes records no use of a service, which has no providers.
            if standing.providers and spend.starts_at and spend.unit == USD:
                uses = home.consumption.since(spend.starts_at, standing.profiles, standing.providers, home.now)
                labels = {"vendor": standing.vendor, "account": standing.account, "window": spend.window}
                yield LOCAL_SPEND.sample(cash_of(uses), **labels)
                yield EXPLAINED.sample(explained_share(cash_of(uses), spend.amount), **labels)
