"""A vendor's allowance windows, and what consumed them."""

from collections.abc import Callable, Iterator, Sequence

from lens_exporter.analysis.consumption import explained_share, token_shares
from lens_exporter.analysis.quota_forecast import counts_model_use, exhaustion_time, pace, window_start
from lens_exporter.analysis.spend import Line
from lens_exporter.collectors.vendors import AccountSample, account_gauge
from lens_exporter.common.clock import DAY, QUARTER
from lens_exporter.model.usage import Billing
from lens_exporter.sources.vendors.readings import USD
from lens_exporter.sources.vendors.standing import Standing

USED = account_gauge("lens_quota_used_ratio", "quota", "The share that is used. It can pass 1.")
RESET = account_gauge("lens_quota_reset_timestamp_seconds", "quota", "When it resets. Its series end then.")
SPAN = account_gauge("lens_quota_span_seconds", "quota", "The length of its window.")
LIMIT = account_gauge("lens_quota_limit", "quota unit", "Its size, where the vendor names one.")
INFERRED = account_gauge(
    "lens_quota_inferred_info", "quota", "Always 1. The vendor left the share out, which as a rule means 0."
)
PACE = account_gauge("lens_quota_pace_info", "quota pace", "Always 1. How the share used compares with the time gone.")
EXHAUSTION = account_gauge(
    "lens_quota_exhaustion_timestamp_seconds",
    "quota",
    "When it runs out at the window's pace so far. Only where that is well before the reset.",
)
TOKENS = account_gauge("lens_quota_local_tokens", "quota over", "Tokens that the account's profiles used on this host.")
BY_PROFILE, BY_MODEL, BY_PROJECT = (
    account_gauge(
        f"lens_quota_{label}_share_ratio",
        f"quota over {label}",
        f"The share of those tokens, for the top five {label}s and `other`.",
    )
    for label in ("profile", "model", "project")
)
EXPLAINED = account_gauge(
    "lens_quota_explained_ratio", "quota", "How much of a quota in dollars this host's use explains; at most 1."
)
FAMILIES = [USED, RESET, SPAN, LIMIT, INFERRED, PACE, EXHAUSTION, TOKENS, BY_PROFILE, BY_MODEL, BY_PROJECT, EXPLAINED]


def collect(standing: Standing) -> Iterator[AccountSample]:
    for reading in standing.readings:
        for quota in reading.quotas:
            name, its_pace = (quota.name,), pace(quota, reading.at)
            yield USED, name, quota.used
            yield RESET, name, quota.resets_at
            yield SPAN, name, quota.span
            yield LIMIT, (*name, quota.unit), quota.limit
            yield INFERRED, name, 1 if quota.inferred else None
            yield PACE, (*name, str(its_pace)), 1 if its_pace else None
            yield EXHAUSTION, name, exhaustion_time(quota, reading.at)


def collect_consumers(
    standing: Standing, use_since: Callable[[float], Sequence[Line]], shown: Callable[[str, str, str], str], now: float
) -> Iterator[AccountSample]:
    for quota in (quota for reading in standing.readings for quota in reading.quotas if counts_model_use(quota)):
        start = window_start(quota)
        uses = [
            use for use in use_since(start or (now - 7 * DAY) // QUARTER * QUARTER) if quota.model in use.model.lower()
        ]
        labels = quota.name, "window" if start else "7d"
        yield TOKENS, labels, sum(use.tokens for use in uses)
        for family, shares in (
            (BY_PROFILE, token_shares(uses, lambda use: use.profile)),
            (BY_MODEL, token_shares(uses, lambda use: shown(use.profile, "model", use.model))),
            (BY_PROJECT, token_shares(uses, lambda use: shown(use.profile, "project", use.project))),
        ):
            yield from ((family, (*labels, name), share) for name, share in shares.items())
        if start and quota.limit and quota.unit == USD:
            # A plan's dollars are drawn by subscription use too.
            local = sum(use.usd for use in uses if use.billing is not Billing.UNPRICED)
            yield EXPLAINED, (quota.name,), explained_share(local, quota.used * quota.limit)
