"""Profiles, sessions and turns."""

from collections import Counter

from lens_exporter.facts import Outcome, ProfileSettings, Tally
from lens_exporter.ledger import Ledger
from lens_exporter.metrics.family import Family, Samples, counter, gauge

_RUNNING = "running"
_RUNNING_SECONDS = 300

PROFILE_INFO = gauge(
    "lens_profile_info",
    "schema_version title model",
    "Always 1. The schema of the profile's store, its bot title and its configured model.",
)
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
    PROFILE_INFO,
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
    for row in ledger.sessions.counts(profile):
        source = ledger.labels.shown(profile, "source", row.source)
        sessions.update({(source, outcome): 0 for outcome in (_RUNNING, *map(str, Outcome))})
        sessions[source, row.outcome.value] += row.sessions
        unmetered[source,] += row.sessions * row.unmetered
    for source in ledger.sessions.open_and_active(profile, now - _RUNNING_SECONDS):
        source = ledger.labels.shown(profile, "source", source)
        sessions[source, Outcome.OPEN.value] -= 1
        sessions[source, _RUNNING] += 1
    return {SESSIONS: dict(sessions), UNMETERED: dict(unmetered)}


def profile_info(ledger: Ledger, profile: str, settings: ProfileSettings) -> Samples:
    cursor = ledger.profiles.cursor(profile)
    return {(str((cursor and cursor.schema_version) or ""), settings.title, settings.model): 1}
