from tests.alerts.case import PROFILE, Case, P, limit, of
from tests.alerts.promtool import HOST, ago, steps

COLLECTOR, POLLED, INTERVAL = (
    of(f"exporter_collector_{name}", P, 'collector="store"')
    for name in ("up", "last_success_timestamp_seconds", "interval_seconds")
)
JUDGE_OF_A_BROKEN_STORE = {COLLECTOR: 0} | {
    name.replace("store", "turns"): value for name, value in ((COLLECTOR, 1), (POLLED, 0), (INTERVAL, 5))
}
TWIN = 'process_start_time_seconds{twin="1"}'
UNREADABLE = of("exporter_hourly_unreadable_records", P)

CASES = [
    Case(
        "LensUnknownFormat",
        limit("unreadable_facts", 1, P),
        {of("unreadable_facts", P): 2},
        [{of("unreadable_facts", P): 0}],
        PROFILE,
        "Profile p: the exporter cannot read 2 fields of Hermes's files, so some alerts may be blind. "
        "The usual cause is a new release of Hermes.",
        "/profiles/p",
    ),
    Case(
        "LensExporterDown",
        {},
        {"up": 0},
        [{"up": 1}, {"up": steps(1, 68, 0, 33)}],
        HOST,
        "The exporter on a is down or gone, so nothing watches its agents.",
        severity="critical",
    ),
    Case(
        "LensHostIdShared",
        limit("host_id_shared", 1),
        {of("exporter_host_info", 'host_id="x"'): 1, "process_start_time_seconds": 1, TWIN: 2},
        [{TWIN: 1}, {TWIN: None}],
        HOST | {"host_id": "x"},
        "The exporter on a has the same host id as another, so the fleet's spend counts only one of them, and neither "
        "is missed if it dies. A copied state folder or config is the usual cause.",
    ),
    Case(
        "LensCollectorDown",
        limit("collector_down", 1, P),
        {COLLECTOR: 0},
        [{COLLECTOR: 1}, {COLLECTOR: steps(1, 66, 0, 35)}],
        PROFILE | {"collector": "store"},
        "The exporter's store collector of profile p fails, so its figures and alerts stand still.",
        "/profiles/p?about=store",
    ),
    Case(
        "LensCollectorDown",
        limit("collector_down", 1),
        {of("exporter_collector_up", 'collector="ledger"'): 0},
        [{of("exporter_collector_up", 'collector="ledger"'): 1}],
        HOST | {"collector": "ledger"},
        "The exporter's ledger collector fails, so its figures and alerts stand still.",
        "/?about=ledger",
    ),
    Case(
        "LensCollectorDown",
        limit("collector_down", 1, P),
        {of("exporter_collector_up", P, 'collector="home"'): 0},
        [],
        PROFILE | {"collector": "home"},
        "The home p is missing or unreadable, so nothing watches its agents.",
        "/profiles/p?about=home",
    ),
    Case(
        "LensCollectorStale",
        limit("collector_stale_seconds", 300, P),
        {COLLECTOR: 1, POLLED: ago(305), INTERVAL: 5},
        [{POLLED: ago(304)}, {INTERVAL: 600}, {COLLECTOR: 0}, JUDGE_OF_A_BROKEN_STORE],
        HOST,
        "The exporter on a is 5m late with a poll, so its figures and alerts stand still. "
        "A disk that hangs or a wrong clock is the usual cause.",
    ),
    Case(
        "LensUnreadableRecords",
        limit("hourly_unreadable_records", 20, P),
        {UNREADABLE: 30},
        [{UNREADABLE: 19}],
        PROFILE,
        "Profile p: 30 records of Hermes's could not be read in the last hour, so figures may be low. "
        "The usual cause is a new release of Hermes.",
        "/profiles/p",
    ),
    Case(
        "LensConfigReloadFailed",
        limit("config_reload_failed", 1),
        {of("exporter_config_last_reload_successful"): 0},
        [{of("exporter_config_last_reload_successful"): 1}],
        HOST,
        "The exporter on a refused its changed config, and will not start again with it.",
    ),
    Case(
        "LensReceiverDown",
        limit("receiver_down", 1),
        {of("exporter_receiver_up", 'receiver="ntfy"'): 0},
        [{of("exporter_receiver_up", 'receiver="ntfy"'): 1}],
        HOST | {"receiver": "ntfy"},
        "The exporter on a cannot reach its receiver ntfy, which may be missing alerts.",
        "/?about=ntfy",
    ),
    Case(
        "LensTestAlert",
        {},
        {of("exporter_test_alert_info", 'raised_at="noon"'): 1},
        [{of("exporter_test_alert_info", 'raised_at="noon"'): steps(1, 60, None, 41)}],
        HOST | {"raised_at": "noon"},
        "This is the test that was asked for on a at noon. If it was sent to you, alerts reach you.",
    ),
    Case(
        "LensUnknownSchema",
        limit("unknown_schema", 1, P),
        {of("profile_schema_unknown", P): 1, of("profile_info", P, 'schema_version="40",title="T",model="m"'): 1},
        [{of("profile_schema_unknown", P): 0}],
        PROFILE | {"schema_version": "40"},
        "Profile p: Hermes's store has schema 40, which this exporter was not made for.",
        "/profiles/p",
    ),
    Case(
        "LensOutdatedPlugin",
        limit("outdated_plugin", 1, P),
        {of("plugin_outdated", P): 1, of("plugin_info", P, 'version="0.9"'): 1},
        [{of("plugin_outdated", P): 0}],
        PROFILE | {"version": "0.9"},
        "Profile p: the observer plugin is version 0.9, which is not this exporter's.",
        "/profiles/p",
    ),
]
