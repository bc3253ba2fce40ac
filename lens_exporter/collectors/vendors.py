"""Each vendor account's state."""

from collections.abc import Iterator

from lens_exporter.collectors.family import Family, gauge
from lens_exporter.sources.vendors.readings import Status
from lens_exporter.sources.vendors.standing import Standing

# A family, its labels after `vendor` and `account`, and a value, which is None where it is unknown.
AccountSample = tuple[Family, tuple[str, ...], float | None]


def account_gauge(name: str, labels: str, help: str) -> Family:
    return gauge(name, f"vendor account {labels}", help, by_profile=False)


STATUS = account_gauge("lens_vendor_status", "status", "One is 1: how the last poll went, or why none is made.")
LAST_SUCCESS = account_gauge(
    "lens_vendor_last_success_timestamp_seconds", "", "The time of the newest reading. Figures stay after a failure."
)
INTERVAL = account_gauge("lens_vendor_poll_interval_seconds", "", "How often it is asked while all goes well.")
LACKS_PERMISSION = account_gauge(
    "lens_vendor_lacks_permission", "", "Always 1. `unauthorized` is for a good key, whose rights or plan fall short."
)
HOLDER = account_gauge("lens_vendor_profile_info", "profile", "Always 1. This profile holds the account.")
PLAN = account_gauge("lens_vendor_plan_info", "plan", "Always 1. The plan, as the vendor names it.")
USABLE = account_gauge("lens_vendor_usable", "", "1 if the vendor says that it would serve a call, 0 if not.")
FIGURE = account_gauge(
    "lens_vendor_figure",
    "figure unit",
    "Anything else that the vendor reports, such as stored messages or pending charges.",
)
FAMILIES = [STATUS, LACKS_PERMISSION, LAST_SUCCESS, INTERVAL, HOLDER, PLAN, USABLE, FIGURE]


def collect(standing: Standing) -> Iterator[AccountSample]:
    if standing.status:
        yield from ((STATUS, (status.value,), status is standing.status) for status in Status)
    yield LACKS_PERMISSION, (), 1 if standing.lacks_permission else None
    yield LAST_SUCCESS, (), standing.last_success
    yield INTERVAL, (), standing.interval
    yield from ((HOLDER, (profile,), 1) for profile in standing.profiles)
    for reading in standing.readings:
        yield PLAN, (reading.plan,), 1 if reading.plan else None
        yield USABLE, (), reading.usable
        yield from ((FIGURE, (count.name, count.unit), count.value) for count in reading.counts)
