"""Where Hermes's store is wrong: use that it lacks, writes that fail, and prices that cannot be true."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf

from lens_exporter.analysis.unstored import UnstoredUse, store_outage, unstored_use
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Family, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.ledger.changes import Topic
from lens_exporter.ledger.periods import Selection
from lens_exporter.model.tallies import Early, Source
from lens_exporter.model.unstored import WRITE_SECONDS
from lens_exporter.model.usage import LANES, Billing

collector = Collector("Checks of the store", rests_on="log")

TOKENS = collector.gauge(
    "lens_unstored_tokens",
    "model provider lane",
    "Tokens that Hermes logged and never stored, all time, and in no other total. It falls if the store catches up.",
)
CALLS = collector.gauge("lens_unstored_model_calls", "model provider", "The calls that used them.")
PRICE = collector.gauge(
    "lens_unstored_price_usd", "model provider", "Their price by the config, or else by the list. Absent with neither."
)
OUTAGE_START = collector.gauge(
    "lens_store_outage_start_timestamp_seconds",
    "",
    "Since when Hermes has failed to write its store. Absent while writes work.",
    lean=WHOLE,
)
OUTAGE_CAUSE = collector.gauge(
    "lens_store_outage_info",
    "cause",
    "Always 1. By Hermes's log, the store is `locked`, `full`, `corrupt` or `read_only`, or the cause is `unknown`.",
    lean=WHOLE,
)
OUTAGE_TOKENS = collector.gauge("lens_store_outage_tokens", "", "Tokens that went unstored in it.", lean=WHOLE)
OUTAGE_PRICE = collector.gauge("lens_store_outage_price_usd", "", "Their price, as far as it is known.", lean=WHOLE)
IMPOSSIBLE = collector.gauge(
    "lens_impossible_cost_usd",
    "model",
    "What Hermes recorded in the last 24 hours at a price that cannot be true. That use counts as unpriced.",
    lean=WHOLE,
)


def _unstored_since(home: Home, profile: str, start: float) -> list[UnstoredUse]:
    return unstored_use(home.ledger, home.tariff, home.profile, Selection([profile], None, start, inf), home.now)


def _added_up(samples: Sequence[Sample]) -> list[Sample]:
    """Names past a label's limit share a series."""
    totals: dict[tuple[Family, tuple[str, ...]], float] = defaultdict(float)
    for family, labels, value in samples:
        if value is not None:
            totals[family, labels] += value
    return [(family, labels, value) for (family, labels), value in totals.items()]


def _log_and_store(home: Home, profile: str) -> object:
    return home.now // WRITE_SECONDS, home.changes(profile, Topic.UNSTORED, Topic.USAGE)


@collector.for_each_profile(_log_and_store, after_import=Source.LOG, vanished_too=True)
def collect_unstored(home: Home, profile: str) -> list[Sample]:
    samples, shown = [], home.shown(profile)
    for use in _unstored_since(home, profile, 0):
        route = {"model": shown("model", use.model), "provider": shown("provider", use.provider)}
        samples += [CALLS.sample(use.used.calls, **route), PRICE.sample(use.usd, **route)]
        for lane, tokens in zip(LANES, use.used.lanes(), strict=True):
            samples.append(TOKENS.sample(tokens, lane=lane, **route))
    return _added_up(samples)


@collector.for_each_profile(_log_and_store, after_import=Source.LOG)
def collect_outage(home: Home, profile: str) -> Iterator[Sample]:
    if outage := store_outage(home.ledger, profile, home.now):
        lost = _unstored_since(home, profile, outage.since)
        prices = [use.usd for use in lost if use.usd is not None]
        yield OUTAGE_START.sample(outage.since)
        yield OUTAGE_CAUSE.sample(1, cause=outage.cause)
        yield OUTAGE_TOKENS.sample(sum(use.tokens for use in lost))
        yield OUTAGE_PRICE.sample(sum(prices) if prices else None)


@collector.for_each_profile(
    lambda home, profile: (home.minute, home.changes(profile, Topic.USAGE)), after_import=Early.USAGE
)
def collect_impossible(home: Home, profile: str) -> list[Sample]:
    """Use that the config prices, or that a subscription pays for, needs nothing done."""
    shown = home.shown(profile)
    samples = [
        IMPOSSIBLE.sample(line.used.cost, model=shown("model", line.model))
        for line in home.window_sums(profile)["24h"]
        if line.billing is Billing.UNPRICED
    ]
    # Only an impossible cost leaves use unpriced, and a correction takes it back but for rounding.
    return [(family, labels, usd) for family, labels, usd in _added_up(samples) if usd and usd > 0.01]
