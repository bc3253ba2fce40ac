"""The tool failures that keep coming back."""

from datetime import tzinfo

from lens_exporter.analysis.fault_patterns import fault_history, top_faults
from lens_exporter.collectors.family import Family, Samples, gauge
from lens_exporter.common.clock import DAY
from lens_exporter.ledger import Ledger
from lens_exporter.sources.hermes.cells import name

_WINDOW_SECONDS = 14 * DAY

OCCURRENCES = gauge(
    "lens_failure_occurrences",
    "tool fault cause",
    "Failures in the last 14 days, for the 20 commonest faults. A fault's id is the same in every profile and home.",
)
SESSIONS = gauge("lens_failure_sessions", "fault", "Sessions that it hit in that time.")
LAST_SEEN = gauge("lens_failure_last_seen_timestamp_seconds", "fault", "When it last happened.")
INFO = gauge(
    "lens_failure_info",
    "fault pattern signature",
    "Always 1. `recurring` is on 3 days or more, `burst` 5 times or more; else `once` or `occasional`. "
    "The signature is empty unless the config opts in.",
)
FAMILIES = [OCCURRENCES, SESSIONS, LAST_SEEN, INFO]


def collect(ledger: Ledger, profile: str, now: float, zone: tzinfo | None, signatures: bool) -> dict[Family, Samples]:
    values: dict[Family, dict[tuple[str, ...], float]] = {family: {} for family in FAMILIES}
    failures = ledger.tools.failures(profile, now - _WINDOW_SECONDS)
    for history in top_faults(fault_history(fault, each, zone) for fault, each in failures.items()):
        tool, fault = ledger.tools.fault(history.fault)
        values[OCCURRENCES][ledger.labels.shown(profile, "tool", tool), fault.id, fault.cause.value] = (
            history.occurrences
        )
        values[SESSIONS][fault.id,] = history.sessions
        values[LAST_SEEN][fault.id,] = history.last_seen
        values[INFO][fault.id, history.pattern.value, name(fault.signature) if signatures else ""] = 1
    return dict(values)
