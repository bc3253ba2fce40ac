"""The exporter's own state."""

import platform
import sqlite3
from collections.abc import Iterator, Mapping

from lens_exporter import __version__
from lens_exporter.analysis.trends import changes, unreadable_levels
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Family, Sample, Samples, summed_by
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import HOUR
from lens_exporter.model.profiles import CollectorHealth
from lens_exporter.model.tallies import Tally

collector = Collector("Exporter", rests_on="")

BUILD_INFO = collector.gauge(
    "lens_exporter_build_info", "version python_version sqlite_version", "Always 1.", by_profile=False, lean=WHOLE
)
HOST_INFO = collector.gauge(
    "lens_exporter_host_info",
    "host_id",
    "Always 1. The id stays when the host's address changes. It is kept in the ledger, unless the config sets it.",
    by_profile=False,
    lean=WHOLE,
)
PAGES_INFO = collector.gauge(
    "lens_exporter_pages_info",
    "url",
    "Always 1. Where the exporter's pages are, for links to them.",
    by_profile=False,
    lean=WHOLE,
)
DEMO_INFO = collector.gauge(
    "lens_exporter_demo_info", "", "Always 1. The data is the demo's, and made up.", by_profile=False, lean=WHOLE
)
TEST_ALERT = collector.gauge(
    "lens_exporter_test_alert_info",
    "raised_at",
    "Always 1. `test-alert` was run a moment ago.",
    by_profile=False,
    lean=WHOLE,
)
LAST_WAKE = collector.gauge(
    "lens_exporter_last_wake_timestamp_seconds",
    "",
    "When polling went on after a pause of over a minute, as when the machine has slept. Absent until then.",
    by_profile=False,
    lean=WHOLE,
)
UP = collector.gauge(
    "lens_exporter_collector_up",
    "collector",
    "1 if the collector's last run succeeded. At 0, its metrics keep their last values.",
    lean=WHOLE,
)
DURATION = collector.gauge(
    "lens_exporter_collector_duration_seconds", "collector", "How long the collector's last run took."
)
INTERVAL = collector.gauge(
    "lens_exporter_collector_interval_seconds", "collector", "How often the collector is meant to run.", lean=WHOLE
)
LAST_SUCCESS = collector.gauge(
    "lens_exporter_collector_last_success_timestamp_seconds",
    "collector",
    "When the collector last succeeded; 0 if it has not since the exporter started.",
    lean=WHOLE,
)
RELOAD_OK = collector.gauge(
    "lens_exporter_config_last_reload_successful",
    "",
    "0 if the last reload found a bad config, so that the one before it is still in use.",
    by_profile=False,
    lean=WHOLE,
)
RECEIVER_UP = collector.gauge(
    "lens_exporter_receiver_up",
    "receiver",
    "0 if the last attempt to send to a receiver under `notify` failed, or its URL cannot be read.",
    by_profile=False,
    lean=WHOLE,
)
RECEIVER_WAITING = collector.gauge(
    "lens_exporter_receiver_waiting_messages",
    "receiver",
    "Messages that have not reached the receiver yet, with those that wait for the end of the quiet hours.",
    by_profile=False,
    lean=WHOLE,
)
RECEIVER_LAST_SUCCESS = collector.gauge(
    "lens_exporter_receiver_last_success_timestamp_seconds",
    "receiver",
    "When the receiver last took a message. Absent until it has.",
    by_profile=False,
)
UNREADABLE = collector.gauge(
    "lens_exporter_hourly_unreadable_records",
    "",
    "Cells, rows and log lines that could not be read in full in the last hour.",
    lean=NONZERO,
)
collector.counter(
    "lens_exporter_skipped_rows_total",
    Tally.SKIPPED,
    "Cells and rows of the store that could not be read in full. A rise may mean a new Hermes format.",
    lean=summed_by(""),
)
collector.counter(
    "lens_exporter_unread_log_lines_total",
    Tally.UNREAD_LINES,
    "Log lines that could not be read in full. A rise may mean a new Hermes format.",
    lean=summed_by(""),
)
collector.counter(
    "lens_exporter_folded_labels_total",
    Tally.FOLDED,
    "Times that a value was booked as other, because its label had reached its limit.",
)


@collector.for_home(lambda home: home.process)
def collect(home: Home) -> Iterator[Sample]:
    process = home.process
    yield BUILD_INFO.sample(
        1, version=__version__, python_version=platform.python_version(), sqlite_version=sqlite3.sqlite_version
    )
    if process.host_id:
        yield HOST_INFO.sample(1, host_id=process.host_id)
    if process.pages_url:
        yield PAGES_INFO.sample(1, url=process.pages_url)
    if process.is_demo:
        yield DEMO_INFO.sample(1)
    if process.interval:
        yield RELOAD_OK.sample(process.reload_ok)
        yield LAST_WAKE.sample(process.woke_at)
    if process.test_alert_at:
        yield TEST_ALERT.sample(1, raised_at=process.test_alert_at)
    for each in process.receivers:
        yield RECEIVER_UP.sample(not each.problem, receiver=each.name)
        yield RECEIVER_WAITING.sample(each.waiting, receiver=each.name)
        yield RECEIVER_LAST_SUCCESS.sample(each.last_success, receiver=each.name)


@collector.for_each_profile(lambda home, profile: (home.minute, home.ledger.commits))
def collect_unreadable(home: Home, profile: str) -> Iterator[Sample]:
    if levels := [*unreadable_levels(home.ledger, profile)]:
        yield UNREADABLE.sample(sum(max(0, *changes(home.ledger, level, home.now, HOUR)) for level in levels))


def health_samples(health: Mapping[str, CollectorHealth], interval: float | None) -> dict[Family, Samples]:
    """For the collectors of one profile, or of the whole home. A single poll has no interval."""
    return {
        UP: {(name,): each.error is None for name, each in health.items()},
        DURATION: {(name,): each.duration for name, each in health.items()},
        INTERVAL: {(name,): interval for name in health} if interval is not None else {},
        LAST_SUCCESS: {(name,): each.last_success for name, each in health.items()},
    }
