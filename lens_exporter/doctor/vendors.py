"""The credentials by name, the accounts behind them, and what asking for their figures would contact."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import getproxies

from lens_exporter.analysis.account_record import AccountRecord
from lens_exporter.config.vendors import Vendors
from lens_exporter.doctor.own_files import Booked
from lens_exporter.doctor.profiles import Seen
from lens_exporter.doctor.report import Account, Credential, Report
from lens_exporter.sources.hermes.credentials import CredentialsReader, ProfileCredentials
from lens_exporter.sources.vendors.accounts import Discovery, discover, held_for
from lens_exporter.sources.vendors.adapters import ADAPTERS, VENDOR_OF_KEY
from lens_exporter.sources.vendors.inventory import Item, Kind, inventory
from lens_exporter.sources.vendors.known_keys import PROVIDER_KEYS, UNMEASURED_SERVICES
from lens_exporter.sources.vendors.readings import Status
from lens_exporter.sources.vendors.standing import Standing, standings

_ADAPTERS = {adapter.vendor: adapter for adapter in ADAPTERS}
_REMEDIES = {
    Status.UNAUTHORIZED: "Give Hermes a new key, or log in again.",
    Status.UNREADABLE: "A key that is not in .env can be named under vendors.keys in the config.",
    Status.UNREACHABLE: "Check the network, and HTTPS_PROXY if you need one.",
    Status.BAD_REPLY: "If that lasts, upgrade lens-exporter.",
}


def read_credentials(report: Report, profiles: Iterable[Seen], section: Vendors) -> list[ProfileCredentials]:
    keys, found = [key.named_key() for key in section.keys], []
    for seen in profiles:
        reader = CredentialsReader(seen.profile, keys)
        with report.checking("credentials", seen.profile.name):
            reader.refresh()
        seen.unreadable += reader.unreadable
        found.append(reader.credentials)
    # The variable is not named, as someone may have pasted the key there.
    for key in keys:
        if key.file and not os.path.lexists(key.file):
            report.add("warning", "credentials", f"the file that vendors.keys names for {key.name} does not exist.")
        elif key.variable and not os.environ.get(key.variable):
            message = f"the variable that vendors.keys names for {key.name} is not set here. The service needs it."
            report.add("warning", "credentials", message)
    return found


def list_credentials(report: Report, credentials: Sequence[ProfileCredentials], section: Vendors) -> Discovery:
    found = discover(credentials, section.options())
    for item, profiles in inventory(credentials, found).items():
        places = {place for each in credentials if each.profile.name in profiles for place in _places(item, each)}
        report.credentials.append(Credential(item.name, item.kind, sorted(places), [*profiles], item.reason))
    return found


def _places(item: Item, profile: ProfileCredentials) -> Iterator[str]:
    if item.kind is Kind.MCP:
        yield "config.yaml"
        return
    if adapter := _ADAPTERS.get(item.name):
        sources = [held.source for held in held_for(adapter, profile)]
    else:
        sources = [held.source for held in profile.held(item.name, ())]
    yield from (source[4:] for source in sources if source.startswith("env:") and source[4:] in profile.env)
    if any(not source.startswith("env:") for source in sources):
        yield ".anthropic_oauth.json" if item.name == "anthropic" and profile.anthropic_login else "auth.json"
    known = {variable: each.name for each in UNMEASURED_SERVICES for variable in each.variables}
    known |= PROVIDER_KEYS | VENDOR_OF_KEY
    for variable in filter(profile.key, profile.env):
        # Any other service goes by the start of its variable's name.
        is_namesake = variable.lower().startswith(f"{item.name}_") and variable.endswith(("KEY", "TOKEN", "SECRET"))
        if known[variable] == item.name if variable in known else is_namesake:
            yield variable


def check_accounts(report: Report, found: Discovery, section: Vendors, booked: Booked, now: float) -> list[Standing]:
    """Lists the accounts, each with its status at the exporter's last poll. No vendor is asked."""
    states = [(each, booked.records.get((each.vendor, each.id), AccountRecord()).state) for each in found.accounts]
    shown = standings(states, section.aliases, now)
    for each in shown:
        report.accounts.append(Account(each.vendor, each.account, [*each.profiles], each.status, each.detail))
        if each.status in _REMEDIES and not each.lacks_permission:
            message = f"the {each.vendor} account {each.account} is {each.status}: {each.detail}."
            report.add("warning", "account", f"{message} {_REMEDIES[each.status]}", each.profiles)

    asked = [each.credential for each in found.accounts if each.method]
    report.programs = sorted({each.program for each in asked if each.program})
    report.hosts = sorted({each.host for each in asked if each.host})
    if report.hosts and (proxy := getproxies().get("https") or getproxies().get("all")):
        with suppress(ValueError):  # its host alone, as the rest may hold a password
            report.proxy = urlsplit(f"//{proxy.rpartition('@')[2].rpartition('://')[2]}").hostname
    return shown
