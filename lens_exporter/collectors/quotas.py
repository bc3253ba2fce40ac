"""A vendor's allowance windows, and what consumed them."""

from collections.abc import Iterator

from lens_exporter.analysis.consumption import explained_share, token_shares
from lens_exporter.analysis.quota_forecast import counts_model_use, exhaustion_time, pace, window_start
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import DAY, QUARTER
from lens_exporter.model.usage import Billing
from lens_exporter.sources.vendors.readings import USD, Quota
from lens_exporter.sources.vendors.standing import Standing

collector = Collector("Quotas", rests_on="vendors credentials")

USED = collector.account_gauge("lens_quota_used_ratio", "quota", "The share that is used. It can pass 1.", lean=WHOLE)
RESET = collector.account_gauge(
    "lens_quota_reset_timestamp_seconds", "quota", "When it resets. Its series end then.", lean=WHOLE
)
SPAN = collector.account_gauge("lens_quota_span_seconds", "quota", "The length of its window.")
LIMIT = collector.account_gauge("lens_quota_limit", "quota unit", "Its size, where the vendor names one.")
INFERRED = collector.account_gauge(
    "lens_quota_inferred_info", "quota", "Always 1. The vendor left the share out, which as a rule means 0."
)
PACE = collector.account_gauge(
    "lens_quota_pace_info", "quota pace", "Always 1. How the share used compares with the time gone."
)
EXHAUSTION = collector.account_gauge(
    "lens_quota_exhaustion_timestamp_seconds",
    "quota",
    "When it runs out at the window's pace so far. Only where that is well before the reset.",
    lean=WHOLE,
)
TOKENS = collector.account_gauge(
    "lens_quota_local_tokens", "quota over", "Tokens that the account's profiles used on this host."
)
BY_PROFILE, BY_MODEL, BY_PROJECT = (
    collector.account_gauge(
        f"lens_quota_{label}_share_ratio",
        f"quota over {label}",
        f"The share of those tokens, for the top five {label}s and `other`.",
    )
    for label in ("profile", "model", "project")
)
EXPLAINED = collector.account_gauge(
    "lens_quota_explained_ratio", "quota", "How much of a quota in dollars this host's use explains; at most 1."
)


@collector.for_home(lambda home: home.vendors)
def collect(home: Home) -> Iterator[Sample]:
    for standing in home.standings:
        for reading in standing.readings:
            for quota in reading.quotas:
                labels = _labels(standing, quota)
                yield USED.sample(quota.used, **labels)
                yield RESET.sample(quota.resets_at, **labels)
                yield SPAN.sample(quota.span, **labels)
                yield LIMIT.sample(quota.limit, unit=quota.unit, **labels)
                yield EXHAUSTION.sample(exhaustion_time(quota, reading.at), **labels)
                if quota.inferred:
                    yield INFERRED.sample(1, **labels)
                if its_pace := pace(quota, reading.at):
                    yield PACE.sample(1, pace=its_pace, **labels)


@collector.for_home(lambda home: (home.vendors, home.all_usage()), is_ready=Home.has_usage_and_accounts)
def collect_consumers(home: Home) -> Iterator[Sample]:
    for standing in home.standings:
        for quota in (quota for reading in standing.readings for quota in reading.quotas):
            # Hermes records no use of a service, which has no providers.
            if standing.providers and counts_model_use(quota):
                yield from _consumers(home, standing, quota)


def _consumers(home: Home, standing: Standing, quota: Quota) -> Iterator[Sample]:
    start, shown = window_start(quota), home.ledger.labels.shown
    since = start or (home.now - 7 * DAY) // QUARTER * QUARTER
    uses = home.consumption.since(since, standing.profiles, standing.providers, home.now)
    uses = [use for use in uses if quota.model in use.model.lower()]
    labels = {**_labels(standing, quota), "over": "window" if start else "7d"}
    yield TOKENS.sample(sum(use.tokens for use in uses), **labels)
    for profile, share in token_shares(uses, lambda use: use.profile).items():
        yield BY_PROFILE.sample(share, profile=profile, **labels)
    for model, share in token_shares(uses, lambda use: shown(use.profile, "model", use.model)).items():
        yield BY_MODEL.sample(share, model=model, **labels)
    for project, share in token_shares(uses, lambda use: shown(use.profile, "project", use.project)).items():
        yield BY_PROJECT.sample(share, project=project, **labels)
    if start and quota.limit and quota.unit == USD:
        # A plan's dollars are drawn by subscription use too.
        local = sum(use.usd for use in uses if use.billing is not Billing.UNPRICED)
        yield EXPLAINED.sample(explained_share(local, quota.used * quota.limit), **_labels(standing, quota))


def _labels(standing: Standing, quota: Quota) -> dict[str, str]:
    return {"vendor": standing.vendor, "account": standing.account, "quota": quota.name}
