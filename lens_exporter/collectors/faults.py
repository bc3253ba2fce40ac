"""The tool failures that keep coming back."""

from collections import Counter
from collections.abc import Iterator

from lens_exporter.analysis.fault_patterns import fault_history, top_faults
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.judge.faults import Cause
from lens_exporter.judge.task_type import EDITING_TOOL
from lens_exporter.ledger.changes import Topic
from lens_exporter.model.tallies import Source
from lens_exporter.sources.hermes.cells import name

_WINDOW_SECONDS = 14 * DAY
_RECENT_SECONDS = 30 * MINUTE

collector = Collector("Recurring failures")

OCCURRENCES = collector.gauge(
    "lens_failure_occurrences",
    "tool fault cause",
    "Failures in the last 14 days, for the 20 commonest faults. A fault's id is the same in every profile and home.",
    lean=WHOLE,
)
SESSIONS = collector.gauge("lens_failure_sessions", "fault", "Sessions that it hit in that time.")
LAST_SEEN = collector.gauge("lens_failure_last_seen_timestamp_seconds", "fault", "When it last happened.", lean=WHOLE)
INFO = collector.gauge(
    "lens_failure_info",
    "fault pattern signature",
    "Always 1. `recurring` is on 3 days or more, `burst` 5 times or more; else `once` or `occasional`. "
    "The signature is empty unless the config opts in.",
)

RECENT_FAILURES = collector.gauge(
    "lens_tool_recent_failures",
    "tool cause",
    "Failed calls in the last 30 minutes. Each edit of a file excuses one whose cause is `exit_code`.",
    lean=WHOLE,
)
RECENT_CALLS = collector.gauge(
    "lens_tool_recent_calls", "tool", "All calls in that time, for the tools that had a failure.", lean=WHOLE
)


@collector.for_each_profile(
    lambda home, profile: (home.now // HOUR, home.changes(profile, Topic.FAILURES)), after_import=Source.TASKS
)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    tools, config = home.ledger.tools, home.config
    failures = tools.failures(profile, home.now - _WINDOW_SECONDS)
    for history in top_faults(fault_history(fault, each, config.timezone) for fault, each in failures.items()):
        tool, fault = tools.fault(history.fault)
        yield OCCURRENCES.sample(
            history.occurrences, tool=home.shown(profile)("tool", tool), fault=fault.id, cause=fault.cause
        )
        yield SESSIONS.sample(history.sessions, fault=fault.id)
        yield LAST_SEEN.sample(history.last_seen, fault=fault.id)
        signature = name(fault.signature) if config.fault_signatures else ""
        yield INFO.sample(1, fault=fault.id, pattern=history.pattern, signature=signature)


@collector.for_each_profile(
    lambda home, profile: (home.minute, home.changes(profile, Topic.FAILURES, Topic.SESSIONS)),
    after_import=Source.STORE,
)
def collect_recent(home: Home, profile: str) -> Iterator[Sample]:
    tools, shown, start = home.ledger.tools, home.shown(profile), home.now - _RECENT_SECONDS
    failures: Counter[tuple[str, str]] = Counter()
    for fault_id, cases in tools.failures(profile, start).items():
        tool, fault = tools.fault(fault_id)
        failures[shown("tool", tool), fault.cause] += len(cases)
    if not failures:
        return
    calls: Counter[str] = Counter()
    for tool, count in tools.calls_by_tool(profile, start).items():
        calls[shown("tool", tool)] += count
    # Tests that fail between two edits are honest work.
    edits = sum(count for tool, count in calls.items() if EDITING_TOOL.search(tool))
    failures -= Counter({(tool, cause): edits for tool, cause in failures if cause == Cause.EXIT_CODE})
    for (tool, cause), count in failures.items():
        yield RECENT_FAILURES.sample(count, tool=tool, cause=cause)
    for tool in {tool for tool, _ in failures}:
        yield RECENT_CALLS.sample(calls[tool], tool=tool)
