"""Names in the config that match nothing here, so that their settings silently do nothing."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches

from lens_exporter.analysis.budgets import Scope
from lens_exporter.common.redaction import redact
from lens_exporter.config import Config
from lens_exporter.doctor.own_files import Booked
from lens_exporter.doctor.profiles import Seen
from lens_exporter.doctor.report import Report
from lens_exporter.sources.vendors.adapters import vendor_of
from lens_exporter.sources.vendors.inventory import Kind
from lens_exporter.sources.vendors.standing import Standing

_MOST_LISTED = 20


def check_names(report: Report, config: Config, seen: Sequence[Seen], booked: Booked) -> None:
    profiles = [each.profile.name for each in seen]
    # A profile that is gone still has its spend.
    budgeted = [(key, name) for key, name in _budgets(config, Scope.PROFILE) if name not in booked.usage]
    _warn(report, "profile", config.unknown_profiles([*profiles, *booked.usage]) + budgeted, profiles)

    if "cron" not in report.collectors_off and all(each.has_every_job for each in seen):
        named = [("thresholds.cron_jobs", name) for name in config.thresholds.cron_jobs]
        _warn(report, "cron job", named, {name for each in seen for name in each.job_names})

    used = [(each.profile.name, use.route) for each in seen for use in each.tokens]
    providers = {route.provider for _, route in used} | booked.providers
    providers |= {each.name for each in report.credentials if each.kind != Kind.MCP}
    vendors = {*map(vendor_of, providers)}
    named = [(key, name) for key, name in _budgets(config, Scope.PROVIDER) if vendor_of(name) not in vendors]
    _warn(report, "provider", named, vendors)

    # Only a note, as a price may wait for a model that is yet to be used.
    for key, entries in (("prices", config.prices), ("subscriptions", config.subscriptions)):
        for number, entry in enumerate(entries, 1):
            if used and not any(entry.pattern().matches(*each) for each in used):
                report.add("info", "names", f"{key}[{number}] in the config matches no recent use.")


def check_account_names(report: Report, config: Config, accounts: Sequence[Standing], booked: Booked) -> None:
    section = config.vendors
    labels = {name for each in accounts for name in (each.vendor, each.account)}
    ids = {name for each in accounts for name in each.members}
    ids |= {reading.owner for record in booked.records.values() for reading in record.state.readings if reading.owner}
    named = [("thresholds.accounts", name) for name in config.thresholds.accounts]
    if all(each.status for each in accounts):
        _warn(report, "account", [("vendors.aliases", name) for name in section.aliases], ids)
    else:  # a vendor's first reply can give an account another id
        aliases = section.aliases.values()
        named = [(place, name) for place, name in named if not (re.fullmatch("[0-9a-f]{12}", name) or name in aliases)]
    _warn(report, "account", named, labels)


def _budgets(config: Config, scope: Scope) -> Iterator[tuple[str, str]]:
    """The config key and the name of each budget. Fleet budgets are left out, as another host may use the provider."""
    for budget in config.budget_limits():
        if budget.scope is scope:
            yield "budgets" if budget.period == "month" else "daily_budgets", budget.name


def _warn(report: Report, what: str, named: Iterable[tuple[str, str]], known: Collection[str]) -> None:
    """Warns of each name that is not known. It is no error, as one config may serve several hosts."""
    for place, name in named:
        if name not in known:
            close = get_close_matches(name.lower(), known, n=1)
            listed = ", ".join(sorted(known)[:_MOST_LISTED])
            if len(known) > _MOST_LISTED:
                listed += ", ..."
            hint = f"Did you mean {close[0]}?" if close else f"This home has: {listed or 'none'}."
            message = f"{place} in the config names the {what} {redact(name)}, which is not here, so it has no effect."
            report.add("warning", "names", f"{message} {hint}")
