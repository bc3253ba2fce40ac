"""The costliest conversations of the reliability window, and why they cost."""

from collections.abc import Iterator

from lens_exporter.analysis.conversations import costliest, explain
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import Sample
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import MINUTE
from lens_exporter.ledger.changes import Topic
from lens_exporter.model.names import UNKNOWN
from lens_exporter.model.profiles import ProfileSettings
from lens_exporter.model.tallies import Source
from lens_exporter.sources.hermes.cells import name

_MOST = 5
_FINDING = "conversation session finding subject"

collector = Collector("Where the money went")

COST = collector.gauge(
    "lens_conversation_cost_usd",
    "conversation",
    "Cash spent by each of the five costliest conversations, named by its first session. Up to a minute old.",
)
LIST_PRICE = collector.gauge(
    "lens_conversation_list_price_usd", "conversation", "Its other use, at list price. Not cash."
)
SESSIONS = collector.gauge(
    "lens_conversation_sessions", "conversation", "Its sessions: continuations, branches and subagents too."
)
FINDING = collector.gauge(
    "lens_cost_finding_info",
    f"{_FINDING} setting value",
    "Always 1. Why its dearest session cost much, with the Hermes setting that governs that, and its value.",
)
FINDING_USD = collector.gauge(
    "lens_cost_finding_usd", _FINDING, "The dollars behind the finding, cash and list price alike."
)
FINDING_SHARE = collector.gauge(
    "lens_cost_finding_ratio", _FINDING, "Its share of the session's priced calls, or of its results."
)
FINDING_TOKENS = collector.gauge("lens_cost_finding_tokens", _FINDING, "The tokens behind it.")
FINDING_CALLS = collector.gauge("lens_cost_finding_calls", _FINDING, "The model calls behind it.")
FINDING_COMPRESSIONS = collector.gauge(
    "lens_cost_finding_compressions", _FINDING, "Times that the prompt shrank by over 30%."
)
FINDING_SECONDS = collector.gauge(
    "lens_cost_finding_span_seconds", _FINDING, "From a long session's start to its last activity."
)


@collector.for_each_profile(
    lambda home, profile: (home.verdicts_start, home.changes(profile, Topic.SESSIONS), home.settings(profile)),
    after_import=Source.TASKS,
    least_seconds=MINUTE,  # ranking reads every session of the window
)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    for each in costliest(home.ledger, home.tariff, home.profile(profile), home.verdicts_start, _MOST):
        conversation = name(each.first.key.hermes_id)
        yield COST.sample(each.spend.cash, conversation=conversation)
        yield LIST_PRICE.sample(each.spend.list_price, conversation=conversation)
        yield SESSIONS.sample(each.sessions, conversation=conversation)
        for finding in explain(home.ledger, home.tariff, home.profile(profile), each.dearest):
            labels = {
                "conversation": conversation,
                "session": name(each.dearest.key.hermes_id),
                "finding": finding.reason,
                "subject": finding.subject or "",
            }
            value = _value_of(finding.setting, home.settings(profile)) if finding.setting else ""
            yield FINDING.sample(1, setting=finding.setting or "", value=value, **labels)
            yield FINDING_USD.sample(finding.usd, **labels)
            yield FINDING_SHARE.sample(finding.share, **labels)
            yield FINDING_TOKENS.sample(finding.tokens, **labels)
            yield FINDING_CALLS.sample(finding.calls, **labels)
            yield FINDING_COMPRESSIONS.sample(finding.compressions, **labels)
            yield FINDING_SECONDS.sample(finding.seconds, **labels)


def _value_of(setting: str, settings: ProfileSettings | None) -> str:
    return dict(settings.cost_settings).get(setting, "default") if settings else UNKNOWN
