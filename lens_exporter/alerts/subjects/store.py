"""Hermes's store, the prices in it, and the disk under it."""

from lens_exporter.alerts.alert import Alert, Incident, Kind, Scope, Severity, Threshold, switch
from lens_exporter.alerts.metrics import Metrics, Series
from lens_exporter.alerts.phrases import HERMES, PROFILE_PAGE
from lens_exporter.alerts.text import Choice, Lookup, Text, Words

TITLE = "The store and the disk"

_OUTAGE = Threshold("store_outage_seconds", "5m", Kind.SECONDS)
_WAL = Threshold("growing_wal_bytes", "250M")
_LOW = Threshold("disk_free_bytes", "500M", scope=Scope.HOST)
_FILLING = Threshold("disk_full_within_seconds", "4h", Kind.SECONDS, Scope.HOST)
_IMPOSSIBLE = switch("impossible_price")

_RESTART = f"`{HERMES} gateway restart`"
_CAUSES = {
    "locked": "Another process holds its lock.",
    "full": "The disk is full.",
    "corrupt": "The file is corrupt.",
    "read_only": "Hermes may not write the file.",
}
_SEE_SIZES = "`du -sh ~/.hermes/*` shows what Hermes takes."
_REMEDIES: dict[str, Words] = {
    "locked": f"Close other Hermes processes, which `fuser state.db` lists, and run {_RESTART}.",
    "full": Lookup(
        "lens_profile_home_info",
        "profile",
        "Free some room on the disk. `lens-exporter doctor` shows where the home {home} is.",
        otherwise=f"Free some room on the disk. {_SEE_SIZES}",
    ),
    "corrupt": f"Stop Hermes, and run `{HERMES} sessions repair`.",
    "read_only": f"Check the owner and mount of state.db, and run {_RESTART}.",
}
_LOST = Lookup(
    "lens_store_outage_tokens",
    "profile",
    Text(
        "{value:large} tokens{price} went unrecorded, and budgets and runaway alerts miss them.",
        price=Lookup("lens_store_outage_price_usd", "profile", " (about {value:usd})"),
    ),
    otherwise="Its conversations are not being saved.",
)
_DISK = Choice("disk", {"hermes": "Hermes's disk", "ledger": "the disk of the exporter's ledger"}, "the disk of {disk}")
_MAKE_ROOM = Choice(
    "disk",
    {
        "hermes": f"Free some room on it. {_SEE_SIZES}",
        "ledger": "Free some room on it. `lens-exporter doctor` shows where the ledger is.",
    },
    "Free some room on it. `lens-exporter doctor` shows where each home is.",
)
_ROOM_RUNBOOK = """
        - **Look:** `df -h ~/.hermes`, and `lens_store_size_bytes`. On a full disk Hermes goes on spending, and records
          nothing.
        - **Stop:** delete what grew. `hermes sessions prune` removes old sessions, which the ledger goes on counting.
        """


def _growing_wals(metrics: Metrics) -> list[Series]:
    large = metrics.reaching(_WAL.key, metrics.series("lens_store_wal_size_bytes"))
    return [each for each in large if metrics.value("lens_store_wal_hourly_growth_bytes", each)]


def _below(metrics: Metrics, threshold: Threshold, series: list[Series]) -> list[Series]:
    return [each for each in series if each.value < (metrics.threshold(threshold.key, each) or 0)]


def _filling_disks(metrics: Metrics) -> list[Series]:
    seconds_left = [
        free.with_value(free.value / pace)
        for free in metrics.series("lens_disk_free_bytes")
        if (pace := metrics.value("lens_disk_fill_bytes_per_second", free))
    ]
    return _below(metrics, _FILLING, seconds_left)


ALERTS = [
    Alert(
        name="LensStoreNotWriting",
        severity=Severity.CRITICAL,
        thresholds=[_OUTAGE],
        expr=f"time() - lens_store_outage_start_timestamp_seconds {_OUTAGE.reached()}",
        condition=lambda metrics: metrics.reaching(
            _OUTAGE.key, metrics.ages("lens_store_outage_start_timestamp_seconds")
        ),
        wait="1m",
        subject="{profile}",
        summary=Text(
            "Profile {profile}: Hermes has failed to write its store for {value:duration}. {lost} {cause}",
            lost=_LOST,
            cause=Lookup(
                "lens_store_outage_info", "profile", Choice("cause", _CAUSES, "Its log names no known cause.")
            ),
        ),
        action=Lookup(
            "lens_store_outage_info",
            "profile",
            Choice("cause", _REMEDIES, f"Run {_RESTART}, and restart any Hermes in a terminal."),
        ),
        over="Profile {profile}: Hermes no longer fails to write its store.",
        page=PROFILE_PAGE,
        meaning="Hermes logs that writes to `state.db` fail, a turn got no session row, or calls were logged for 10 "
        "minutes and none was stored. It ends at the next stored call, or after an hour with no new sign.",
        runbook="""
        - **Look:** `grep 'Session DB' ~/.hermes/logs/agent.log`. The Overview page lists the use that was not stored.
        - **Stop:** mend the cause, and restart Hermes. It does not store the lost use later.
        """,
    ),
    Alert(
        name="LensStoreWalGrowing",
        thresholds=[_WAL],
        expr=f"""
        lens_store_wal_size_bytes {_WAL.reached()}
        and lens_store_wal_hourly_growth_bytes > 0
        """,
        condition=_growing_wals,
        keep="30m",
        subject="{profile}",
        summary="Profile {profile}: the write-ahead log of Hermes's store has {value:large}B and keeps growing. The "
        "usual cause is a process that holds a read open.",
        action=f"Close other programs that have state.db open, and run {_RESTART}.",
        over="Profile {profile}: the write-ahead log of Hermes's store has stopped growing.",
        page=PROFILE_PAGE,
        meaning="`state.db-wal` is that large, and still grows. One that is large and stable is harmless.",
        runbook="""
        - **Look:** `fuser ~/.hermes/state.db` lists the processes that have it open.
        - **Stop:** end them; the last to close it empties the file. Never delete it: it holds recent writes.
        """,
    ),
    Alert(
        name="LensDiskLow",
        thresholds=[_LOW],
        expr=f"lens_disk_free_bytes < ignoring (threshold, disk) group_left () {_LOW.series}",
        condition=lambda metrics: _below(metrics, _LOW, metrics.series("lens_disk_free_bytes")),
        wait="2m",
        incident=Incident("disk", ("disk",)),
        subject="{disk} disk",
        summary=Text(
            "On {instance}, {name} has only {value:large}B left. When it is full, records are lost.", name=_DISK
        ),
        action=_MAKE_ROOM,
        over=Text("On {instance}, {name} has room again.", name=_DISK),
        page="/?about={disk:url}",
        meaning="The disk of a store, or of the ledger, has less room than that.",
        runbook=_ROOM_RUNBOOK,
    ),
    Alert(
        name="LensDiskFilling",
        thresholds=[_FILLING],
        expr=f"""
        lens_disk_free_bytes / (lens_disk_fill_bytes_per_second > 0)
          < ignoring (threshold, disk) group_left () {_FILLING.series}
        """,
        condition=_filling_disks,
        wait="10m",
        keep="15m",
        incident=Incident("disk", ("disk",)),
        muted_by={"LensDiskLow": "disk"},
        subject="{disk} disk",
        summary=Text(
            "On {instance}, {name} will be full in {value:duration} at the pace of the last half hour.{left}",
            name=_DISK,
            left=Lookup("lens_disk_free_bytes", "disk", " It has {value:large}B left."),
        ),
        action=_MAKE_ROOM,
        over=Text("On {instance}, {name} no longer fills fast.", name=_DISK),
        page="/?about={disk:url}",
        meaning="A disk has filled steadily for half an hour, and will be full that soon.",
        runbook=_ROOM_RUNBOOK,
    ),
    Alert(
        name="LensImpossiblePrice",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_IMPOSSIBLE],
        expr=f"lens_impossible_cost_usd {_IMPOSSIBLE.is_on('model')}",
        condition=lambda metrics: metrics.switched_on(_IMPOSSIBLE.key, metrics.series("lens_impossible_cost_usd")),
        subject="{model}",
        summary="Profile {profile}: Hermes recorded {value:usd} for the model {model} at a price that cannot be true, "
        "so that use counts as unpriced. It may have taken the price of a million tokens for that of one.",
        action="Run `lens-exporter doctor`, which gives the config lines that price it.",
        over="Profile {profile}: the model {model} no longer has an impossible price.",
        page="/spend?days=7&profile={profile:url}&by=model&about={model:url}",
        meaning="In the last day, Hermes recorded a cost far above what any model charges for so many tokens.",
    ),
]
