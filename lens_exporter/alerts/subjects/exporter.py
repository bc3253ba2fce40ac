"""The exporter itself."""

from collections.abc import Iterator

from lens_exporter.alerts.alert import Alert, Incident, Kind, Scope, Severity, Threshold, switch
from lens_exporter.alerts.metrics import Metrics, Series
from lens_exporter.alerts.phrases import PROFILE_PAGE
from lens_exporter.alerts.text import Choice, Text

TITLE = "The exporter"

_COLLECTOR_DOWN = switch("collector_down", Scope.HOST_AND_PROFILE)
_STALE = Threshold("collector_stale_seconds", "5m", Kind.SECONDS, Scope.HOST_AND_PROFILE)
_UNREADABLE = Threshold("hourly_unreadable_records", "20")
_UNKNOWN_FORMAT = Threshold("unreadable_facts", "1")
_RELOAD_FAILED = switch("config_reload_failed", Scope.HOST)
_RECEIVER_DOWN = switch("receiver_down", Scope.HOST)
_SHARED_ID = switch("host_id_shared", Scope.HOST)
_UNKNOWN_SCHEMA, _OUTDATED_PLUGIN = switch("unknown_schema"), switch("outdated_plugin")

_TARGET = 'up{job="lens-exporter", sleeps!="true"}'
_HOST = "lens_exporter_host_info"
_LAST_SEEN = f"timestamp({_HOST}) or max_over_time(timestamp({_HOST})[1d:1m])"
_OF_PROFILE = Choice("profile", {"": ""}, " of profile {profile}")
_FAILS = Text(
    "The exporter's {collector} collector{whose} fails, so its figures and alerts stand still.", whose=_OF_PROFILE
)
_DOCTOR = "Run `lens-exporter doctor`, which names the cause."


def _failing_collectors(metrics: Metrics) -> list[Series]:
    failing = metrics.where("lens_exporter_collector_up", 0)
    lost = {each.labels.get("profile") for each in failing if each.labels["collector"] == "home"}
    inside = {
        each.labels["profile"] for each in metrics.series("lens_profile_home_info") if each.labels["home"] in lost
    }
    told = [each for each in failing if each.labels["collector"] == "home" or each.labels.get("profile") not in inside]
    return [*metrics.switched_on(_COLLECTOR_DOWN.key, told)]


def _late_polls(metrics: Metrics) -> list[Series]:
    broken_stores = {
        each.labels["profile"] for each in metrics.where("lens_exporter_collector_up", 0, collector="store")
    }
    working = [each.labels for each in metrics.where("lens_exporter_collector_up", 1)]
    intervals = metrics.series("lens_exporter_collector_interval_seconds")
    if not intervals:
        return []
    lateness = [
        age.with_value(age.value - intervals[0].value)  # all collectors have one interval
        for age in metrics.ages("lens_exporter_collector_last_success_timestamp_seconds")
    ]
    late = [
        each.value
        for each in metrics.reaching(_STALE.key, lateness)
        if each.labels in working and each.labels.get("profile") not in broken_stores
    ]
    return [Series({}, max(late))] if late else []


def _with_info(metrics: Metrics, threshold: Threshold, flag: str, info: str, label: str) -> Iterator[Series]:
    for each in metrics.switched_on(threshold.key, metrics.where(flag, 1)):
        for found in metrics.related(info, each):
            yield each.with_labels(**{label: found.labels[label]})


ALERTS = [
    Alert(
        name="LensExporterDown",
        severity=Severity.CRITICAL,
        # The series of a host that pushes just vanish when it dies. So do a laptop's from before it was marked as one.
        expr=f"""
        (
          {_TARGET} == 0
          or (
            0 * max_over_time({_TARGET}[1d])
            unless on (instance) up{{job="lens-exporter"}}
            unless on (instance) max_over_time(up{{job="lens-exporter", sleeps="true"}}[1d])
          )
        )
        # Its host has been seen at another address since.
        unless on (instance) (
          topk by (instance) (1, {_LAST_SEEN})
          < on (host_id) group_left () max by (host_id) ({_LAST_SEEN})
        )
        """,
        condition=None,
        wait="3m",
        keep="1m",
        subject="{instance}",
        summary="The exporter on {instance} is down or gone, so nothing watches its agents.",
        action="On that host, run `systemctl --user status lens-exporter` and `lens-exporter doctor`. "
        'If it is a laptop, give its target the label sleeps="true".',
        over="The exporter on {instance} is no longer missed.",
        meaning="Prometheus cannot scrape the exporter, or a target vanished in the last day, and its host has not "
        "turned up at another address. Meanwhile Alertmanager mutes that host's other alerts, which would seem to "
        "have ended.",
        runbook="""
        - **Look:** on the host, `systemctl --user status lens-exporter` and `lens-exporter doctor`.
        - **Stop:** start it; it catches up on what it missed. Give a laptop's target the label `sleeps: "true"`. For
          a host that you removed, silence the alert for a day.
        """,
    ),
    Alert(
        name="LensHostIdShared",
        thresholds=[_SHARED_ID],
        # One exporter that is scraped at two addresses has one start time.
        expr=f"""
        {_HOST} and on (host_id) count by (host_id) (
          count_values by (host_id) ("started", process_start_time_seconds * on (job, instance) group_left (host_id)
            topk by (job, instance) (1, {_HOST}))
        ) > 1
        {_SHARED_ID.is_on("host_id")}
        """,
        condition=None,
        wait="15m",
        subject="{instance}",
        summary="The exporter on {instance} has the same host id as another, so the fleet's spend counts only one of "
        "them, and neither is missed if it dies. A copied state folder or config is the usual cause.",
        action="Give the copy a `host_id` of its own in its config, and reload it.",
        over="The exporter on {instance} no longer shares its host id.",
        meaning="Two running exporters have one `host_id`, as after a machine was cloned. It sees those on Linux.",
    ),
    Alert(
        name="LensCollectorDown",
        thresholds=[_COLLECTOR_DOWN],
        expr=f"""
        lens_exporter_collector_up == 0
        {_COLLECTOR_DOWN.is_on("collector")}
        # A home that is lost is told once, and not for each collector of each of its profiles.
        unless (
          lens_exporter_collector_up{{collector!="home"}} and on (instance, profile) (
            lens_profile_home_info and on (instance, home)
            label_replace(lens_exporter_collector_up{{collector="home"}} == 0, "home", "$1", "profile", "(.+)")
          )
        )
        """,
        condition=_failing_collectors,
        wait="7m",  # longer than LensStoreNotWriting takes, which says more of a store that is corrupt
        rests_after_waking=True,
        incident=Incident("collectors", ("profile",)),
        muted_by={"LensStoreNotWriting": "profile"},
        subject="{collector} collector",
        summary=Choice(
            "collector",
            {
                "home": Choice(
                    "profile",
                    {"": _FAILS},
                    "The home {profile} is missing or unreadable, so nothing watches its agents.",
                ),
                "discovery": "A home is not watched: a pattern under `homes` finds none, or its name is taken.",
            },
            _FAILS,
        ),
        action=_DOCTOR,
        over=Text("The exporter's {collector} collector{whose} works again.", whose=_OF_PROFILE),
        page=Text("{page}?about={collector:url}", page=Choice("profile", {"": "/"}, PROFILE_PAGE)),
        meaning="The exporter cannot read one of its sources, or write its ledger.",
        runbook="""
        - **Look:** `lens-exporter doctor`, or the Overview page, names the file and the cause.
        - **Stop:** do what it says. Permissions and a full disk are the usual causes.
        """,
    ),
    Alert(
        name="LensCollectorStale",
        thresholds=[_STALE],
        # One alert a host, as a poll that hangs holds up every collector. Those that judge what was read do not
        # run while their store is down, which has an alert of its own.
        expr=f"""
        max without (profile, collector) (
          time() - lens_exporter_collector_last_success_timestamp_seconds - lens_exporter_collector_interval_seconds
            {_STALE.reached("collector")}
          and lens_exporter_collector_up == 1
          unless ignoring (collector) lens_exporter_collector_up{{collector="store"}} == 0
        )
        """,
        condition=_late_polls,
        wait="5m",
        rests_after_waking=True,
        subject="polls",
        summary="The exporter on {instance} is {value:duration} late with a poll, so its figures and alerts stand "
        "still. A disk that hangs or a wrong clock is the usual cause.",
        action="Check that host's clock and mounts, then restart the exporter.",
        over="The exporter on {instance} polls again.",
        meaning="A poll is that late. A wrong clock on the host looks the same.",
        runbook="""
        - **Look:** compare the host's clock with Prometheus's. Check for a disk or a network mount that hangs.
        - **Stop:** mend that, and restart the exporter.
        """,
    ),
    Alert(
        name="LensUnreadableRecords",
        thresholds=[_UNREADABLE],
        expr=f"lens_exporter_hourly_unreadable_records {_UNREADABLE.reached()}",
        condition=lambda metrics: metrics.reaching(
            _UNREADABLE.key, metrics.series("lens_exporter_hourly_unreadable_records")
        ),
        wait="5m",
        subject="{profile}",
        summary="Profile {profile}: {value:#record} of Hermes's could not be read in the last hour, so figures may be "
        "low. The usual cause is a new release of Hermes.",
        action="Upgrade lens-exporter.",
        over="Profile {profile}: Hermes's records are read again.",
        page=PROFILE_PAGE,
        meaning="So many rows and log lines could not be read in full in an hour.",
        runbook="""
        - **Look:** `lens_exporter_skipped_rows_total` and `lens_exporter_unread_log_lines_total`, by `reason`.
        - **Stop:** after an upgrade of Hermes, upgrade the exporter too.
        """,
    ),
    Alert(
        name="LensConfigReloadFailed",
        thresholds=[_RELOAD_FAILED],
        expr=f"""
        lens_exporter_config_last_reload_successful == 0
        {_RELOAD_FAILED.is_on()}
        """,
        condition=lambda metrics: metrics.switched_on(
            _RELOAD_FAILED.key, metrics.where("lens_exporter_config_last_reload_successful", 0)
        ),
        wait="10m",
        subject="config",
        summary="The exporter on {instance} refused its changed config, and will not start again with it.",
        action=_DOCTOR,
        over="The exporter on {instance} has a good config again.",
        meaning="The last reload found a bad config. The one before it is still in use.",
        runbook="""
        - **Look:** `lens-exporter doctor` names the key.
        - **Stop:** correct it, and reload.
        """,
    ),
    Alert(
        name="LensReceiverDown",
        thresholds=[_RECEIVER_DOWN],
        expr=f"""
        lens_exporter_receiver_up == 0
        {_RECEIVER_DOWN.is_on("receiver")}
        """,
        condition=lambda metrics: metrics.switched_on(
            _RECEIVER_DOWN.key, metrics.where("lens_exporter_receiver_up", 0)
        ),
        wait="15m",
        rests_after_waking=True,
        subject="receiver {receiver}",
        summary="The exporter on {instance} cannot reach its receiver {receiver}, which may be missing alerts.",
        action="Its front page says why. Mend that, and run `lens-exporter test-alert`.",
        over="The exporter on {instance} no longer fails to reach its receiver {receiver}.",
        page="/?about={receiver:url}",
        meaning="A receiver under `notify`, or the dead man's switch, fails. The other receivers are told.",
        runbook="""
        - **Look:** "Receivers" on the Overview page, or the exporter's log.
        - **Stop:** mend its URL and reload. It then gets the messages that waited.
        """,
    ),
    Alert(
        name="LensTestAlert",
        severity=Severity.INFO,
        expr="lens_exporter_test_alert_info",
        condition=lambda metrics: metrics.series("lens_exporter_test_alert_info"),
        keep="1m",
        subject="test",
        summary=Text(
            "This is the test that was asked for on {instance} at {raised_at}. "
            "If it was sent to you, alerts reach you.{but}",
            but=Choice(
                "job",
                {"": "", "lens-exporter": ""},
                " But LensExporterDown cannot: it needs a scrape job called lens-exporter, not {job}.",
            ),
        ),
        action="Nothing needs doing.",
        over="The test is over.",
        meaning="Someone ran `lens-exporter test-alert`. Nothing is wrong, and it ends by itself within five minutes.",
    ),
    Alert(
        name="LensUnknownSchema",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_UNKNOWN_SCHEMA],
        expr=f"""
        (lens_profile_schema_unknown == 1 {_UNKNOWN_SCHEMA.is_on()})
          * ignoring (schema_version, title, model) group_left (schema_version) lens_profile_info
        """,
        condition=lambda metrics: _with_info(
            metrics, _UNKNOWN_SCHEMA, "lens_profile_schema_unknown", "lens_profile_info", "schema_version"
        ),
        subject="{profile}",
        summary="Profile {profile}: Hermes's store has schema {schema_version}, which this exporter was not made for.",
        action="Upgrade lens-exporter.",
        over="Profile {profile}: the exporter knows the schema of Hermes's store.",
        page=PROFILE_PAGE,
        meaning="A store's schema is outside 11 to 33. It is read by its columns, so it usually still works.",
        runbook="""
        - **Look:** `lens-exporter doctor`.
        - **Stop:** upgrade the exporter.
        """,
    ),
    Alert(
        name="LensUnknownFormat",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_UNKNOWN_FORMAT],
        expr=f"lens_unreadable_facts {_UNKNOWN_FORMAT.reached()}",
        condition=lambda metrics: metrics.reaching(_UNKNOWN_FORMAT.key, metrics.series("lens_unreadable_facts")),
        wait="5m",
        subject="{profile}",
        summary="Profile {profile}: the exporter cannot read {value:#field} of Hermes's files, so some alerts may be "
        "blind. The usual cause is a new release of Hermes.",
        action="Run `lens-exporter doctor` to see which, and upgrade lens-exporter.",
        over="Profile {profile}: Hermes's files are read in full again.",
        page=PROFILE_PAGE,
        meaning="So many fields or columns of Hermes's files are in an unknown format.",
    ),
    Alert(
        name="LensOutdatedPlugin",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_OUTDATED_PLUGIN],
        expr=f"""
        (lens_plugin_outdated == 1 {_OUTDATED_PLUGIN.is_on()})
          * ignoring (version) group_left (version) lens_plugin_info
        """,
        condition=lambda metrics: _with_info(
            metrics, _OUTDATED_PLUGIN, "lens_plugin_outdated", "lens_plugin_info", "version"
        ),
        subject="{profile}",
        summary="Profile {profile}: the observer plugin is version {version}, which is not this exporter's.",
        action="Run `lens-exporter install plugin`, and restart Hermes.",
        over="Profile {profile}: the observer plugin is up to date.",
        page=PROFILE_PAGE,
        meaning="The observer plugin in a profile is from another release of the exporter.",
        runbook="""
        - **Look:** `lens-exporter doctor`.
        - **Stop:** run `lens-exporter install plugin`, and restart Hermes.
        """,
    ),
]
