"""Model APIs, as the log shows them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf

from lens_exporter.analysis.answers import last_recovery
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample, summed_by
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import MINUTE, QUARTER
from lens_exporter.ledger.changes import Topic
from lens_exporter.ledger.logs import ErrorCount, Logs
from lens_exporter.model.tallies import Source, Tally

collector = Collector("Model APIs", rests_on="log")

collector.histogram(
    "lens_api_latency_seconds",
    Tally.API_LATENCY,
    "Latency of logged successful calls, earlier failed attempts and their back-off included.",
)
collector.counter(
    "lens_api_errors_total",
    Tally.API_ERRORS,
    "Failed attempts to call a model.",
    lean=summed_by("provider"),
)
collector.counter(
    "lens_api_recoveries_total",
    Tally.API_RECOVERIES,
    "Errors that Hermes cured within one attempt. They are not among the failed attempts.",
)
collector.counter("lens_model_fallbacks_total", Tally.FALLBACKS, "Switches to a fallback, by the model that was left.")
RECENT_ERRORS = collector.gauge(
    "lens_api_recent_errors",
    "model provider kind",
    "Failed attempts in the last 15 minutes, but not those of an outage that is over.",
    lean=WHOLE,
)
RECENT_ATTEMPTS = collector.gauge(
    "lens_api_recent_attempts", "provider", "All attempts in that time, for a provider that had errors.", lean=WHOLE
)


@collector.for_each_profile(
    lambda home, profile: (home.minute, home.changes(profile, Topic.MODEL_WORK, Topic.USAGE, Topic.CHATS)),
    after_import=Source.LOG,
)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    logs, start, end = home.ledger.logs, home.now - QUARTER, home.now + MINUTE
    if not logs.api_errors(profile, start, end):
        return
    # The errors of an outage that was told of, and is over, must not raise an alert of their own afterwards.
    thresholds = home.thresholds(profile)
    if shortest_run := thresholds.get("unanswered_messages"):
        start = max(start, last_recovery(home.chats(profile).messages, shortest_run))
    by_provider = defaultdict(list)
    for each in logs.api_errors(profile, start, end):
        by_provider[each.provider].append(each)
    for provider, counts in by_provider.items():
        errors = sum(each.errors for each in counts)
        if errors >= thresholds.get("api_min_errors", inf) and _has_recovered(logs, profile, counts):
            continue
        for each in counts:
            yield RECENT_ERRORS.sample(each.errors, model=each.model, provider=provider, kind=each.kind)
        yield RECENT_ATTEMPTS.sample(errors + logs.good_calls(profile, provider, start), provider=provider)


def _has_recovered(logs: Logs, profile: str, counts: Sequence[ErrorCount]) -> bool:
    """No call to the provider worked from its first error to its last, and one has since."""
    provider = counts[0].provider
    since_last = logs.good_calls(profile, provider, max(each.last_at for each in counts))
    return 0 < since_last == logs.good_calls(profile, provider, min(each.first_at for each in counts))
