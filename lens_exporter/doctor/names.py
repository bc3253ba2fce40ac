"""Names in the config that match nothing here."""

from collections.abc import Sequence

from lens_exporter.config import Config
from lens_exporter.config.names import Present, unmatched_names
from lens_exporter.doctor.own_files import Booked
from lens_exporter.doctor.profiles import Seen
from lens_exporter.doctor.report import Report
from lens_exporter.sources.vendors.inventory import Kind
from lens_exporter.sources.vendors.standing import Standing


def check_names(
    report: Report, config: Config, seen: Sequence[Seen], booked: Booked, accounts: Sequence[Standing] | None
) -> None:
    """`accounts` is None while the vendors' collector is off."""
    has_jobs = "cron" not in report.collectors_off and all(each.has_every_job for each in seen)
    present = Present(
        profiles={*(each.profile.name for each in seen), *booked.usage},
        new_names=booked.new_names,
        cron_jobs={name for each in seen for name in each.job_names} if has_jobs else None,
        routes={use.route for each in seen for use in each.tokens} | booked.routes,
        set_up_vendors=[each.name for each in report.credentials if each.kind != Kind.MCP],
        set_up_models=[profile.model for profile in report.profiles if profile.model],
        accounts=None if report.has_failed("credentials") else accounts,
        records=booked.records,
    )
    for message in dict.fromkeys(map(str, unmatched_names(config, present))):
        report.add("warning", "names", message)
