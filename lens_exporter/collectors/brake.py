"""What the brake holds, and whether it can stop anything. With no `brake` in the config there are no series."""

from collections.abc import Iterator

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.collectors.live import session_label

collector = Collector("Brake", rests_on="holds")

USAGE = collector.gauge(
    "lens_brake_hold_usage",
    "hold holds enforcement limit session cron_job scope name period only",
    "One series a hold: the use that passed the `limit`, in its unit. It `holds` a `session`, `cron_job`, `profile` or "
    "`budget`. Its `enforcement` is `on`, `dry_run` or `failed`. "
    "A budget's hold may stop `only` a `provider` or a `team`.",
    lean=WHOLE,
    is_sparse=True,
)
LIMIT = collector.gauge("lens_brake_hold_limit", "hold limit", "That limit. A budget's is in dollars.", lean=WHOLE)
END = collector.gauge("lens_brake_hold_end_timestamp_seconds", "hold", "When it ends with no release.", lean=WHOLE)
ARMED = collector.gauge(
    "lens_brake_armed",
    "",
    "1 if a working plugin backs the profile's limits. Absent with none, or in a dry run.",
)
FAULT = collector.gauge(
    "lens_brake_fault_info",
    "reason",
    "Always 1. Why not: `not_installed`, `other_state_dir`, `closed`, `not_enabled`, `not_loaded`, "
    "`not_in_gateway`, `unwritable` or `ignored`.",
    lean=WHOLE,
)


@collector.for_each_profile(lambda home, profile: home.brake)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    faults = dict(home.brake.faults)
    if profile in faults:
        yield ARMED.sample(faults[profile] is None)
    if fault := faults.get(profile):
        yield FAULT.sample(1, reason=fault)
    for hold in home.brake.holds:
        if (subject := hold.subject).profile != profile:
            continue
        enforcement = "failed" if fault else "on"
        yield USAGE.sample(
            hold.used,
            hold=hold.id,
            holds=subject.kind,
            enforcement="dry_run" if hold.is_dry_run else enforcement,
            limit=hold.key,
            session=session_label(subject.session),
            cron_job=subject.cron_job,
            scope=subject.scope,
            name=subject.name,
            period=subject.period,
            only="" if hold.cover.everything else subject.scope,
        )
        yield LIMIT.sample(hold.limit, hold=hold.id, limit=hold.key)
        yield END.sample(hold.ends_at, hold=hold.id)
