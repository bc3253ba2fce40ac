"""The exporter's own state."""

import platform
import sqlite3
from collections.abc import Mapping

from lens_exporter import __version__
from lens_exporter.collectors.family import Family, Samples, counter, gauge
from lens_exporter.model.profiles import CollectorHealth
from lens_exporter.model.tallies import Tally

BUILD_INFO = gauge("lens_exporter_build_info", "version python_version sqlite_version", "Always 1.", by_profile=False)
PAGES_INFO = gauge(
    "lens_exporter_pages_info", "url", "Always 1. Where the exporter's pages are, for links to them.", by_profile=False
)
DEMO_INFO = gauge("lens_exporter_demo_info", "", "Always 1. The data is the demo's, and made up.", by_profile=False)
TEST_ALERT = gauge(
    "lens_exporter_test_alert_info", "raised_at", "Always 1. `test-alert` was run a moment ago.", by_profile=False
)
LAST_WAKE = gauge(
    "lens_exporter_last_wake_timestamp_seconds",
    "",
    "When polling went on after a pause of over a minute, as when the machine has slept. Absent until then.",
    by_profile=False,
)
UP = gauge(
    "lens_exporter_collector_up",
    "collector",
    "1 if the collector's last run succeeded. At 0, its metrics keep their last values.",
)
DURATION = gauge("lens_exporter_collector_duration_seconds", "collector", "How long the collector's last run took.")
INTERVAL = gauge("lens_exporter_collector_interval_seconds", "collector", "How often the collector is meant to run.")
LAST_SUCCESS = gauge(
    "lens_exporter_collector_last_success_timestamp_seconds",
    "collector",
    "When the collector last succeeded; 0 if it has not since the exporter started.",
)
RELOAD_OK = gauge(
    "lens_exporter_config_last_reload_successful",
    "",
    "0 if the last reload found a bad config, so that the one before it is still in use.",
    by_profile=False,
)
FAMILIES = [
    BUILD_INFO,
    PAGES_INFO,
    DEMO_INFO,
    TEST_ALERT,
    LAST_WAKE,
    UP,
    DURATION,
    INTERVAL,
    LAST_SUCCESS,
    RELOAD_OK,
    counter(
        "lens_exporter_skipped_rows_total",
        Tally.SKIPPED,
        "reason",
        "Cells and rows of the store that could not be read in full. A rise may mean a new Hermes format.",
    ),
    counter(
        "lens_exporter_unread_log_lines_total",
        Tally.UNREAD_LINES,
        "reason",
        "Log lines that could not be read in full. A rise may mean a new Hermes format.",
    ),
    counter(
        "lens_exporter_folded_labels_total",
        Tally.FOLDED,
        "label",
        "Times that a value was booked as other, because its label had reached its limit.",
    ),
]


def build_info() -> Samples:
    return {(__version__, platform.python_version(), sqlite3.sqlite_version): 1}


def collect(health: Mapping[str, CollectorHealth], interval: float | None) -> dict[Family, Samples]:
    """For the collectors of one profile. A single poll has no interval."""
    return {
        UP: {(name,): each.error is None for name, each in health.items()},
        DURATION: {(name,): each.duration for name, each in health.items()},
        INTERVAL: {(name,): interval for name in health} if interval else {},
        LAST_SUCCESS: {(name,): each.last_success for name, each in health.items()},
    }
