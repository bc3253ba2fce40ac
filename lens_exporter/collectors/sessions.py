"""All sessions and turns, in sum."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import Sample
from lens_exporter.collectors.home import Home
from lens_exporter.ledger.changes import Topic
from lens_exporter.model.sessions import Outcome
from lens_exporter.model.tallies import Source, Tally

_RUNNING = "running"
_RUNNING_SECONDS = 300

collector = Collector("Sessions")

SESSIONS = collector.gauge(
    "lens_sessions",
    "source outcome",
    "All sessions ever seen, by their present outcome. A gauge, as an ended session can be resumed.",
)
UNMETERED = collector.gauge(
    "lens_unmetered_sessions",
    "source",
    "Sessions that have messages but no recorded usage. Their cost is unknown, not zero.",
)
collector.counter(
    "lens_sessions_started_total",
    Tally.SESSIONS,
    "Sessions started, hidden, archived and child ones too.",
)
collector.counter("lens_turns_total", Tally.TURNS, "Turns begun, without copies, summaries or nudges.")
collector.counter("lens_compressions_total", Tally.COMPRESSIONS, "Times that a session's context was summarised.")


@collector.for_each_profile(
    lambda home, profile: (home.minute, home.changes(profile, Topic.SESSIONS)),
    after_import=Source.STORE,
    vanished_too=True,
)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    activity, shown = home.ledger.activity, home.shown(profile)
    by_source: dict[str, Counter[str]] = defaultdict(Counter)
    unmetered: Counter[str] = Counter()
    for row in activity.counts(profile):
        source = shown("source", row.source)
        by_source[source][row.outcome] += row.sessions
        if row.unmetered:
            unmetered[source] += row.sessions
    for session in activity.open_since(profile, home.now - _RUNNING_SECONDS):
        by_source[shown("source", session.source)].update({Outcome.OPEN: -1, _RUNNING: 1})

    for source, counts in by_source.items():
        yield UNMETERED.sample(unmetered[source], source=source)
        for outcome in (_RUNNING, *Outcome):
            yield SESSIONS.sample(counts[outcome], source=source, outcome=outcome)
