"""Run the checks. When one fails, only those are skipped that would give wrong advice without it."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

from lens_exporter.analysis.gateways import serving_gateway
from lens_exporter.config import Config
from lens_exporter.config.places import Shared
from lens_exporter.doctor.brake import check_brake
from lens_exporter.doctor.formats import name_hermes_in_errors, report_unreadable
from lens_exporter.doctor.money import check_money
from lens_exporter.doctor.names import check_names
from lens_exporter.doctor.own_files import check_config, check_ledger, check_web_config
from lens_exporter.doctor.profiles import Seen, check_profile
from lens_exporter.doctor.receivers import check_notify
from lens_exporter.doctor.report import ProfileFacts, Report
from lens_exporter.doctor.vendors import check_accounts, list_credentials, read_credentials
from lens_exporter.model.profiles import MAIN_HOME
from lens_exporter.runtime.reader import COLLECTORS
from lens_exporter.sources.hermes.homes import NameTaken
from lens_exporter.sources.hermes.versions import version_at_last_update_check


def examine(home: Path | None, flags: Shared, web_config_file: Path | None, now: float) -> Report:
    """The root in `flags` is not used, as the home is yet to be found."""
    report = Report(
        system_timezone=f"{datetime.fromtimestamp(now).astimezone():%Z %z}",
        collectors_off=[name for name in COLLECTORS if name not in flags.collectors],
    )
    config = check_config(report, flags)
    if web_config_file:
        check_web_config(report, web_config_file, now)
    with report.checking("home"):
        _examine_home(report, flags.with_home(home), config, now)
    return report


def _examine_home(report: Report, shared: Shared, config: Config | None, now: float) -> None:
    settings = config or Config()
    with report.checking("home") if settings.homes else nullcontext():
        shared.check_homes(settings)
    homes = shared.homes(settings)
    report.home = str(shared.main_home) if shared.main_home else None
    report.homes = {each.place.name: str(each.place.root) for each in homes.homes if each.place.name != MAIN_HOME}
    booked, profiles = check_ledger(report, shared, config.team_list() if config else (), now), []
    for error in homes.errors:
        if not isinstance(error, NameTaken):  # refused above
            report.add("error", "home", str(error))
    for home in homes.homes:
        if home.error and not settings.homes:
            raise home.error
        if home.error:
            report.add("error", "home", str(home.error), [each.name for each in home.profiles])
    for profile in (profile for home in homes.homes if not home.error for profile in home.profiles):
        if os.access(profile.home, os.X_OK):
            profiles.append(profile)
        else:  # said once, and not for each of its files
            message = f"cannot enter {profile.home}. Run the exporter as the user that runs Hermes."
            report.add("error", "home", message, [profile.name])
            report.profiles.append(ProfileFacts(profile.name, str(profile.home)))
    seen = []
    for profile in profiles:
        own_zone = homes.place_of(profile).log_timezone
        its_config = config.model_copy(update={"log_timezone": own_zone}) if config and own_zone else config
        seen.append(
            check_profile(report, profile, its_config, booked, shared.collectors, now, hermes=homes.hermes_for(profile))
        )
    gateways = {each.profile: each.gateway for each in seen if each.gateway}
    by_name = {profile.name: profile for profile in homes.profiles}
    for facts in report.profiles:
        facts.gateway = gateway.state if (gateway := serving_gateway(by_name[facts.name], gateways)) else None

    section = (config or Config()).vendors
    credentials = read_credentials(report, seen, section)
    for home in homes.homes:
        _report_formats(report, home.place.root, [each for each in seen if each.profile in home.profiles])
    found = list_credentials(report, credentials, section)
    accounts = check_accounts(report, found, section, booked, now) if "vendors" in shared.collectors else None
    if config:
        check_notify(report, config.notify, homes.profiles)
        if not report.has_failed("home"):
            check_names(report, config, seen, booked, accounts)
        if not report.has_failed("ledger"):
            check_brake(report, config, seen, homes, shared.state_dir(), now)
        check_money(report, seen, credentials, config, booked.payers, now)


def _report_formats(report: Report, root: Path, seen: Sequence[Seen]) -> None:
    """The profiles of a home share one Hermes, so the gateway that wrote last tells the version of all."""
    gateways = sorted((each.gateway for each in seen if each.gateway), key=lambda gateway: -gateway.updated_at)
    version = next((each.hermes_version for each in gateways if each.hermes_version), None)
    by_name = {facts.name: facts for facts in report.profiles}
    for each in seen:
        facts = by_name[each.profile.name]
        facts.hermes_version = (
            version or version_at_last_update_check(each.profile.home) or version_at_last_update_check(root)
        )
        name_hermes_in_errors(report, facts)
        report_unreadable(report, facts, each.unreadable)
