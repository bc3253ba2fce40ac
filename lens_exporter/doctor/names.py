"""Names in the config that match nothing here."""

from collections.abc import Iterator, Sequence
from math import inf
from operator import methodcaller

from lens_exporter.config import Config
from lens_exporter.config.names import Present, unmatched_members, unmatched_names
from lens_exporter.doctor.own_files import Booked
from lens_exporter.doctor.profiles import Seen
from lens_exporter.doctor.report import Report
from lens_exporter.model.owners import Member
from lens_exporter.model.profiles import Profile
from lens_exporter.sources.hermes.database import database_state
from lens_exporter.sources.hermes.home import store_path
from lens_exporter.sources.hermes.sessions import decode_session
from lens_exporter.sources.hermes.store import read_store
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
    if config.teams and "store" not in report.collectors_off and not report.has_failed("store"):
        members = {*booked.members, *(Member("cron_jobs", name) for each in seen for name in each.job_names)}
        for each in seen:
            with report.checking("store", each.profile.name):
                members.update(_members_in_store(each.profile, config))
        for message in unmatched_members(config, members, may_show_ids=True):
            report.add("warning", "names", message)


def _members_in_store(profile: Profile, config: Config) -> Iterator[Member]:
    """The ledger may be behind, or absent."""
    path, before = store_path(profile.home), None
    projects = {name.casefold(): name for members in config.teams.values() for name in members.projects}
    while database_state(path):
        page, before = read_store(path, methodcaller("sessions_before", before))
        for session in (decode_session(rows, inf) for rows in page):
            yield Member("projects", projects.get((session.project or session.source).casefold(), ""))
            if sender := session.sender:
                yield Member("users", f"{sender.platform.lower()}:{sender.user}")
                yield Member("chats", f"{sender.platform.lower()}:{sender.chat}")
        if before is None:
            return
