"""The exporter itself."""

from scripts.alerts.rule import COUNT, DURATION, Alert, is_on, label, reaches

_INSTANCE = label("instance")
_TARGET = 'up{job="lens-exporter", sleeps!="true"}'

ALERTS = [
    Alert(
        "LensExporterDown",
        # The series of a host that pushes just vanish when it dies. So do a laptop's from before it was marked as one.
        f"""
        {_TARGET} == 0
        or (
          0 * max_over_time({_TARGET}[1d])
          unless on (instance) up{{job="lens-exporter"}}
          unless on (instance) max_over_time(up{{job="lens-exporter", sleeps="true"}}[1d])
        )
        """,
        f"The exporter on {_INSTANCE} is down or gone, so nothing watches its agents.",
        severity="critical",
        wait="3m",
        keep="1m",
        exporters='printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance',
        description="On that host, run `systemctl --user status lens-exporter` and `lens-exporter doctor`. "
        'If it is a laptop, give its target the label sleeps="true".',
    ),
    Alert(
        "LensCollectorDown",
        f"""
        lens_exporter_collector_up == 0
        {is_on("collector_down", "collector")}
        """,
        f"The collector {label('collector')}{{{{ with $labels.profile }}}} of {{{{ . }}}}{{{{ end }}}} fails, "
        "so its figures stand still.",
        wait="5m",
        rests_after_waking=True,
    ),
    Alert(
        "LensCollectorStale",
        # One alert a host, as a poll that hangs holds up every collector. Those that judge what was read do not
        # run while their store is down, which has an alert of its own.
        f"""
        max without (profile, collector) (
          time() - lens_exporter_collector_last_success_timestamp_seconds - lens_exporter_collector_interval_seconds
            {reaches("collector_stale_seconds", "collector")}
          and lens_exporter_collector_up == 1
          unless ignoring (collector) lens_exporter_collector_up{{collector="store"}} == 0
        )
        """,
        f"A poll on {_INSTANCE} is {DURATION} late, so its figures stand still.",
        wait="5m",
        rests_after_waking=True,
    ),
    Alert(
        "LensUnreadableRecords",
        f"""
        sum without (reason, kind) (
          label_replace(increase(lens_exporter_skipped_rows_total[1h]), "kind", "store", "", "")
          or increase(lens_exporter_unread_log_lines_total[1h])
        ) {reaches("hourly_unreadable_records")}
        """,
        f"{COUNT} records of {label('profile')} could not be read in the last hour. Was Hermes upgraded?",
        wait="5m",
    ),
    Alert(
        "LensConfigReloadFailed",
        f"""
        lens_exporter_config_last_reload_successful == 0
        {is_on("config_reload_failed")}
        """,
        f"The exporter on {_INSTANCE} refused its changed config, and will not start again with it.",
        wait="10m",
    ),
    Alert(
        "LensTestAlert",
        "lens_exporter_test_alert_info",
        f"This is the test that was asked for on {_INSTANCE} at {label('raised_at')}. Alerts reach you."
        '{{ if ne $labels.job "lens-exporter" }} But LensExporterDown cannot: it needs a scrape job called '
        "lens-exporter, not {{ $labels.job }}.{{ end }}",
        severity="info",
        keep="1m",
    ),
]
