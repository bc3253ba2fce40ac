"""The costliest conversations of the reliability window, and why they cost."""

from lens_exporter.analysis.conversations import costliest, explain
from lens_exporter.collectors.family import Family, Samples, gauge
from lens_exporter.ledger import Ledger
from lens_exporter.model.names import UNKNOWN
from lens_exporter.model.profiles import Profile, ProfileSettings
from lens_exporter.model.usage import Pricer
from lens_exporter.sources.hermes.cells import name

_MOST = 5
_FINDING = "conversation session finding subject"

COST = gauge(
    "lens_conversation_cost_usd",
    "conversation",
    "Cash spent by each of the five costliest conversations, named by its first session. Up to a minute old.",
)
LIST_PRICE = gauge("lens_conversation_list_price_usd", "conversation", "Its other use, at list price. Not cash.")
SESSIONS = gauge(
    "lens_conversation_sessions", "conversation", "Its sessions: continuations, branches and subagents too."
)
FINDING = gauge(
    "lens_cost_finding_info",
    f"{_FINDING} setting value",
    "Always 1. Why its dearest session cost much, with the Hermes setting that governs that, and its value.",
)
FINDING_USD = gauge("lens_cost_finding_usd", _FINDING, "The dollars behind the finding, cash and list price alike.")
FINDING_SHARE = gauge(
    "lens_cost_finding_ratio", _FINDING, "Its share of the session's priced calls, or of its results."
)
FINDING_TOKENS = gauge("lens_cost_finding_tokens", _FINDING, "The tokens behind it.")
FINDING_CALLS = gauge("lens_cost_finding_calls", _FINDING, "The model calls behind it.")
FINDING_COMPRESSIONS = gauge("lens_cost_finding_compressions", _FINDING, "Times that the prompt shrank by over 30%.")
FINDING_SECONDS = gauge("lens_cost_finding_span_seconds", _FINDING, "From a long session's start to its last activity.")
_NUMBERS = [FINDING_USD, FINDING_SHARE, FINDING_TOKENS, FINDING_CALLS, FINDING_COMPRESSIONS, FINDING_SECONDS]
FAMILIES = [COST, LIST_PRICE, SESSIONS, FINDING, *_NUMBERS]


def collect(
    ledger: Ledger, pricer: Pricer, profile: Profile, settings: ProfileSettings | None, start: float
) -> dict[Family, Samples]:
    rows: list[tuple[Family, tuple[str, ...], float | None]] = []
    for first, dearest, sessions, spend in costliest(ledger, pricer, profile, start, _MOST):
        key = (name(first.key.hermes_id),)
        rows += [(COST, key, spend.cash), (LIST_PRICE, key, spend.list_price), (SESSIONS, key, sessions)]
        for finding in explain(ledger, pricer, profile, dearest):
            labels = (*key, name(dearest.key.hermes_id), finding.reason.value, finding.subject or "")
            value = _value_of(finding.setting, settings) if finding.setting else ""
            rows += [
                (FINDING, (*labels, finding.setting or "", value), 1),
                (FINDING_USD, labels, finding.usd),
                (FINDING_SHARE, labels, finding.share),
                (FINDING_TOKENS, labels, finding.tokens),
                (FINDING_CALLS, labels, finding.calls),
                (FINDING_COMPRESSIONS, labels, finding.compressions),
                (FINDING_SECONDS, labels, finding.seconds),
            ]
    return {
        family: {labels: value for each, labels, value in reversed(rows) if each is family and value is not None}
        for family in FAMILIES
    }


def _value_of(setting: str, settings: ProfileSettings | None) -> str:
    return dict(settings.cost_settings).get(setting, "default") if settings else UNKNOWN
