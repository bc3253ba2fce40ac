"""All sessions and turns, in sum."""

from collections import Counter

from lens_exporter.collectors.family import Family, Samples, counter, gauge
from lens_exporter.ledger import Ledger
from lens_exporter.model.sessions import Outcome
from lens_exporter.model.tallies import Tally

_RUNNING = "running"
_RUNNING_SECONDS = 300

SESSIONS = gauge(
    "lens_sessions",
    "source outcome",
    "All sessions ever seen, by their present outcome. A gauge, as an ended session can be resumed.",
)
UNMETERED = gauge(
    "lens_unmetered_sessions",
    "source",
    "Sessions that have messages but no recorded usage. Their cost is unknown, not zero.",
)
FAMILIES = [
    counter(
        "lens_sessions_started_total",
        Tally.SESSIONS,
        "source",
        "Sessions started, hidden, archived and child ones too.",
    ),
    SESSIONS,
    UNMETERED,
    counter("lens_turns_total", Tally.TURNS, "source origin", "Turns begun, without copies, summaries or nudges."),
    counter("lens_compressions_total", Tally.COMPRESSIONS, "", "Times that a session's context was summarised."),
]


def collect(ledger: Ledger, profile: str, now: float) -> dict[Family, Samples]:
    sessions: Counter[tuple[str, ...]] = Counter()
    unmetered: Counter[tuple[str, ...]] = Counter()
    for row in ledger.activity.counts(profile):
        source = ledger.labels.shown(profile, "source", row.source)
        sessions.update({(source, outcome): 0 for outcome in (_RUNNING, *map(str, Outcome))})
        sessions[source, row.outcome.value] += row.sessions
        unmetered[source,] += row.sessions * row.unmetered
    for session in ledger.activity.open_since(profile, now - _RUNNING_SECONDS):
        source = ledger.labels.shown(profile, "source", session.source)
        sessions[source, Outcome.OPEN.value] -= 1
        sessions[source, _RUNNING] += 1
    return {SESSIONS: dict(sessions), UNMETERED: dict(unmetered)}
