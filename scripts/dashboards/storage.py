"""Whether Hermes can still write: its stores, and the disks under them."""

from grafana_foundation_sdk.builders import stat

from scripts.dashboards.panels import tile
from scripts.dashboards.promql import BY_PROFILE, By, count, past_threshold, series, since, worst_in_words, zero_for
from scripts.dashboards.style import ANY_IS_BAD, BAD, BAD_UNLESS_ZERO, BYTES, COUNT, FULLNESS, GOOD, SECONDS, SHARE
from scripts.dashboards.tables import INSTANCE, PROFILE, Figure, Label, table

_DISK = By("instance, disk")
_OUTAGE = since(BY_PROFILE.max(series("lens_store_outage_start_timestamp_seconds")))
_WAL = BY_PROFILE.max(series("lens_store_wal_size_bytes"))
_WAL_GROWTH = BY_PROFILE.max(series("lens_store_wal_hourly_growth_bytes"))
_FREE = _DISK.max(series("lens_disk_free_bytes"))
_FILL = _DISK.max(series("lens_disk_fill_bytes_per_second"))


def _below(expression: str, name: str) -> str:
    """A disk's thresholds are the host's, and have no profile."""
    limit = f'lens_alert_threshold{{instance=~"$instance", threshold="{name}"}}'
    return f"{expression} < on (instance) group_left () {limit}"


def faults_tile() -> stat.Panel:
    faults = (
        past_threshold(_OUTAGE, "store_outage_seconds"),
        f"{past_threshold(_WAL, 'growing_wal_bytes')} and {_WAL_GROWTH} > 0",
        _below(_FREE, "disk_free_bytes"),
        _below(f"{_FREE} / ({_FILL} > 0)", "disk_full_within_seconds"),
    )
    return tile(
        "Storage faults",
        "Stores that take no writes or whose write-ahead log keeps growing, plus disks that are nearly full or fill "
        "fast. While a store takes no writes, its profile's use is missing from every total.",
        count(" or ".join(faults)),
        COUNT,
        scale=ANY_IS_BAD,
    )


_STORE_SIZE = BY_PROFILE.max(series("lens_store_size_bytes"))
_CAUSES = {"full": "Disk full", "corrupt": "Corrupt", "read_only": "Read-only", "locked": "Locked", "unknown": "Fail"}
_WRITES, _WRITE_WORDS = worst_in_words(
    BY_PROFILE,
    {
        **{(text, BAD): series("lens_store_outage_info", f'cause="{cause}"') for cause, text in _CAUSES.items()},
        ("OK", GOOD): _STORE_SIZE,
    },
)
STORES = table(
    "Stores",
    "Each profile's state.db and its write-ahead log (WAL). One that takes no writes comes first.",
    BY_PROFILE,
    f"{_OUTAGE} or -1 / (1 + {_WAL})",
    [
        PROFILE,
        Figure("Writes", _WRITES, COUNT, words=_WRITE_WORDS),
        Figure("Failing for", zero_for(_STORE_SIZE, _OUTAGE), SECONDS, scale=BAD_UNLESS_ZERO),
        Figure("Size", _STORE_SIZE, BYTES),
        Figure("WAL", _WAL, BYTES),
        Figure("WAL's rise, 1 h", _WAL_GROWTH, BYTES, width=125),
        INSTANCE,
    ],
    empty="No chosen profile has a store.",
)

_SIZE = _DISK.max(series("lens_disk_size_bytes"))
DISKS = table(
    "Disks",
    "Those that hold Hermes's files or the ledger, with the least room first. A disk counts as filling only "
    "once it has done so for half an hour.",
    _DISK,
    f"0 - {_FREE}",
    [
        Label("Disk", "disk"),
        Figure("Used", f"1 - {_FREE} / ({_SIZE} > 0)", SHARE, bar=1, scale=FULLNESS, width=150),
        Figure("Free", _FREE, BYTES),
        Figure("Fills, per hour", f"3600 * {_FILL}", BYTES, width=120),
        INSTANCE,
    ],
    empty="No exporter answers.",
)
