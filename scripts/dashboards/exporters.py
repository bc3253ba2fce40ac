"""The exporters themselves, and the receivers that they send alerts to."""

from grafana_foundation_sdk.builders import stat

from scripts.dashboards.panels import tile
from scripts.dashboards.promql import By, count, increase, series, zero_for
from scripts.dashboards.style import ANY_IS_BAD, ANY_IS_NOTABLE, BAD, COUNT, GOOD, YES_OR_NO
from scripts.dashboards.tables import INSTANCE, Figure, Label, table

_INSTANCE = By("instance")
_TARGET = 'up{job="lens-exporter", instance=~"$instance"}'
_LAPTOP = 'up{job="lens-exporter", instance=~"$instance", sleeps="true"}'
_HOST = 'lens_exporter_host_info{instance!=""}'  # chosen or not
_LAST_SEEN = f"timestamp({_HOST}) or max_over_time(timestamp({_HOST})[1d:1m])"
_OLD_ADDRESSES = f"{_INSTANCE.top(_LAST_SEEN)} < on (host_id) group_left () {By('host_id').max(_LAST_SEEN)}"
# The series of a host that pushes just vanish when it dies. A host that has been seen elsewhere since is not dead.
_UP = (
    f"({_TARGET} == 1 or on (instance) ({_TARGET} or on (instance) 0 * max_over_time({_TARGET}[1d])) "
    f"unless on (instance) {_OLD_ADDRESSES})"
)
_ANSWERING = _INSTANCE.max(series("lens_exporter_build_info"))
_FAILING_RECEIVERS = f"{series('lens_exporter_receiver_up')} == 0"


def faults_tile() -> stat.Panel:
    unreachable = f"{_UP} == 0 unless on (instance) max_over_time({_LAPTOP}[1d])"
    return tile(
        "Exporter faults",
        "Exporters that Prometheus cannot reach or that stopped pushing in the last day, plus collectors that fail and "
        'receivers that take no alerts. A laptop with the label sleeps="true" may be unreachable.',
        count(f"{unreachable} or {series('lens_exporter_collector_up')} == 0 or {_FAILING_RECEIVERS}"),
        COUNT,
        scale=ANY_IS_BAD,
    )


EXPORTERS = table(
    "Exporters",
    "One for each Hermes host. A rise in records that could not be read, in the dashboard's time range, may mean "
    "that Hermes has changed a format. `lens-exporter doctor` on the host says what is wrong. Receivers are "
    "those under `notify` in the config, whose unsent alerts may also be waiting for the quiet hours to end.",
    _INSTANCE,
    f"1 - {_INSTANCE.max(_UP)}",
    [
        INSTANCE,
        Figure("Reachable", _INSTANCE.max(_UP), COUNT, words=YES_OR_NO),
        Label("Version", "version", source=series("lens_exporter_build_info")),
        Figure(
            "Collectors failing",
            _INSTANCE.sum(f"1 - {series('lens_exporter_collector_up')}"),
            COUNT,
            scale=ANY_IS_BAD,
        ),
        Figure(
            "Config",
            _INSTANCE.max(series("lens_exporter_config_last_reload_successful")),
            COUNT,
            words={"1": ("Loaded", GOOD), "0": ("Bad; old one in use", BAD)},
        ),
        Figure(
            "Receivers failing", zero_for(_ANSWERING, _INSTANCE("count", _FAILING_RECEIVERS)), COUNT, scale=ANY_IS_BAD
        ),
        Figure(
            "Alerts unsent",
            zero_for(_ANSWERING, _INSTANCE.sum(series("lens_exporter_receiver_waiting_messages"))),
            COUNT,
        ),
        *(
            Figure(title, zero_for(_ANSWERING, _INSTANCE.sum(increase(name))), COUNT, scale=ANY_IS_NOTABLE)
            for title, name in (
                ("Unreadable rows", "lens_exporter_skipped_rows_total"),
                ("Unreadable log lines", "lens_exporter_unread_log_lines_total"),
            )
        ),
    ],
    empty="Prometheus has no scrape job called lens-exporter.",
)
