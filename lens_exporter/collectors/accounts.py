"""Each vendor account's state."""

from collections.abc import Iterator

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.sources.vendors.readings import Status

collector = Collector("Vendor accounts", rests_on="vendors credentials")

STATUS = collector.account_gauge(
    "lens_vendor_status", "status", "One is 1: how the last poll went, or why none is made.", lean=NONZERO
)
LAST_SUCCESS = collector.account_gauge(
    "lens_vendor_last_success_timestamp_seconds",
    "",
    "The time of the newest reading. Figures stay after a failure.",
    lean=WHOLE,
)
INTERVAL = collector.account_gauge(
    "lens_vendor_poll_interval_seconds", "", "How often it is asked while all goes well.", lean=WHOLE
)
LACKS_PERMISSION = collector.account_gauge(
    "lens_vendor_lacks_permission",
    "",
    "Always 1. `unauthorized` is for a good key, whose rights or plan fall short.",
    lean=WHOLE,
)
HOLDER = collector.account_gauge(
    "lens_vendor_profile_info", "profile", "Always 1. This profile holds the account.", lean=WHOLE
)
PLAN = collector.account_gauge("lens_vendor_plan_info", "plan", "Always 1. The plan, as the vendor names it.")
USABLE = collector.account_gauge("lens_vendor_usable", "", "1 if the vendor says that it would serve a call, 0 if not.")
FIGURE = collector.account_gauge(
    "lens_vendor_figure",
    "figure unit",
    "Anything else that the vendor reports, such as stored messages or pending charges.",
)


@collector.for_home(lambda home: home.vendors)
def collect(home: Home) -> Iterator[Sample]:
    for standing in home.standings:
        account = {"vendor": standing.vendor, "account": standing.account}
        if standing.status:
            yield from STATUS.one_of(Status, standing.status, **account)
        if standing.lacks_permission:
            yield LACKS_PERMISSION.sample(1, **account)
        yield LAST_SUCCESS.sample(standing.last_success, **account)
        yield INTERVAL.sample(standing.interval, **account)
        for profile in standing.profiles:
            yield HOLDER.sample(1, profile=profile, **account)
        for reading in standing.readings:
            if reading.plan:
                yield PLAN.sample(1, plan=reading.plan, **account)
            yield USABLE.sample(reading.usable, **account)
            for count in reading.counts:
                yield FIGURE.sample(count.value, figure=count.name, unit=count.unit, **account)
