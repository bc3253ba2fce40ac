"""Names in the config that match nothing in the home, so that their settings silently do nothing.

The log and `doctor` both warn of them. They are no error, as one config may serve several hosts.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from lens_exporter.analysis.account_record import AccountKey, AccountRecord
from lens_exporter.analysis.billing import matches_glob
from lens_exporter.analysis.budgets import Scope
from lens_exporter.common.redaction import redact
from lens_exporter.config.keys import Config
from lens_exporter.model.owners import WHOLE_HOME, Member
from lens_exporter.model.usage import Route
from lens_exporter.sources.vendors.adapters import providers_of, vendor_of
from lens_exporter.sources.vendors.standing import Standing

_MOST_LISTED = 20
_MEMBER_KINDS = {"users": "user", "chats": "chat", "projects": "project", "cron_jobs": "cron job"}


class Present(NamedTuple):
    """What a home has. Where a field is None, that cannot be told now, and its names are not checked."""

    profiles: Collection[str] | None  # those that are gone too, as their spend stays
    new_names: Mapping[str, str]  # of renamed profiles, by their old names
    cron_jobs: Collection[str] | None  # ids and names
    routes: Collection[Route] | None  # that were ever used
    set_up_vendors: Collection[str]  # providers and services with a credential
    set_up_models: Collection[str]
    accounts: Sequence[Standing] | None
    records: Mapping[AccountKey, AccountRecord]


class Unmatched(NamedTuple):
    place: str
    kind: str
    name: str
    known: Collection[str]
    new_name: str | None = None

    def __str__(self) -> str:
        message = f"{self.place} in the config names the {self.kind} {redact(self.name)}"
        if self.new_name:
            return f"{message}, but it was renamed to {self.new_name}. Change the name, or the setting has no effect."
        message += ", which is not here, so it has no effect."
        if close := get_close_matches(self.name.lower(), self.known, n=1):
            return f"{message} Did you mean {close[0]}?"
        if self.kind == "cron job":  # Hermes may have cut a job's name from its prompt
            return message
        listed = sorted(self.known)
        more = ", ..." if len(listed) > _MOST_LISTED else ""
        return f"{message} This home has: {', '.join(listed[:_MOST_LISTED]) or 'none'}{more}."


def unmatched_names(config: Config, present: Present) -> Iterator[Unmatched]:
    if present.profiles is not None:
        for each in _profiles(config, set(present.profiles) - present.new_names.keys(), present.new_names):
            yield each._replace(new_name=present.new_names.get(each.name))
    for place, name in _budgets(config, Scope.TEAM):
        yield from _missing(place, "team", [name], config.team_names)
    if present.cron_jobs is not None:
        yield from _missing("thresholds.cron_jobs", "cron job", config.thresholds.cron_jobs, present.cron_jobs)
        yield from _missing("brake.cron_jobs", "cron job", config.brake.cron_jobs, present.cron_jobs)
    if present.routes is not None:
        yield from _routes(config, present.routes, present)
    if present.accounts is not None:
        yield from _accounts(config, present.accounts, present.records)


def unmatched_members(config: Config, seen: Collection[Member], *, may_show_ids: bool) -> Iterator[str]:
    """A warning for each list of a team. Where ids may not be shown, as in the log, it gives their places."""
    for team in config.team_list():
        for key, kind in _MEMBER_KINDS.items():
            entries = enumerate(getattr(team, key), 1)
            missing = {place: entry for place, entry in entries if Member(key, entry) not in seen}
            if not missing:
                continue
            is_hidden = key in ("users", "chats") and not may_show_ids
            listed = [f"entry {place}" if is_hidden else redact(entry) for place, entry in missing.items()]
            more = f" and {len(listed) - _MOST_LISTED:,} more" if len(listed) > _MOST_LISTED else ""
            message = (
                f"teams.{team.name}.{key} in the config names {f'a {kind}' if len(listed) == 1 else f'{kind}s'} that "
                f"nothing here matches so far: {', '.join(listed[:_MOST_LISTED])}{more}."
            )
            yield f"{message} For the ids, run: lens-exporter doctor" if is_hidden else message


def _profiles(config: Config, profiles: Collection[str], new_names: Mapping[str, str]) -> Iterator[Unmatched]:
    yield from _missing("thresholds.profiles", "profile", config.thresholds.profiles, profiles)
    yield from _missing("brake.profiles", "profile", config.brake.profiles, profiles)
    for rule in config.all_rules:
        if rule.profile:
            yield from _missing(f"the rule {rule.id}", "profile", [rule.profile], profiles)
    for place, name in _budgets(config, Scope.PROFILE):
        if name not in new_names:  # a budget follows its profile
            yield from _missing(place, "profile", [name], profiles)
    for team, members in config.teams.items():  # a team follows its profile too
        names = [name.lower() for name in members.profiles]
        names = [name for name in names if name.removesuffix(WHOLE_HOME) not in (*new_names, *profiles)]
        yield from _missing(f"teams.{team}.profiles", "profile", names, profiles)
    key_profiles = [key.profile.lower() for key in config.vendors.keys if key.profile]
    yield from _missing("vendors.keys", "profile", key_profiles, profiles)
    for receiver in config.notify.receivers:
        yield from _matching_nothing(receiver.place, "profile", receiver.entry.profiles, profiles)
    for place, globs in {
        "vendors.anthropic_cash_profiles": config.vendors.anthropic_cash_profiles,
        "prices": [entry.profile for entry in config.prices],
        "subscriptions": [entry.profile for entry in config.subscriptions],
    }.items():
        yield from _matching_nothing(place, "profile", globs, profiles)


def _routes(config: Config, routes: Collection[Route], present: Present) -> Iterator[Unmatched]:
    """A budget may go by the vendor's name for a provider. Prices and subscriptions go by Hermes's."""
    used = {route.provider for route in routes}
    vendors = {vendor_of(name) for name in (*used, *present.set_up_vendors)}
    for place, name in _budgets(config, Scope.PROVIDER):
        if vendor_of(name) not in vendors:
            yield Unmatched(place, "provider", name, vendors)

    providers = used.union(*(providers_of(vendor) or [vendor] for vendor in present.set_up_vendors))
    patterns = [("prices", entry.provider, entry.model) for entry in config.prices]
    patterns += [("subscriptions", entry.provider, entry.model) for entry in config.subscriptions]
    patterns += [("route_labels", "*", entry.model) for entry in config.route_labels]
    for place, provider, model in patterns:
        yield from _matching_nothing(place, "provider", [provider], providers)
        # Until a provider is used, nothing tells what its models are called.
        if models := {route.model for route in routes if matches_glob(route.provider, provider)}:
            yield from _matching_nothing(place, "model", [model], {*models, *present.set_up_models})


def _accounts(
    config: Config, accounts: Sequence[Standing], records: Mapping[AccountKey, AccountRecord]
) -> Iterator[Unmatched]:
    aliases, named = config.vendors.aliases, list(config.thresholds.accounts)
    if all(account.status for account in accounts):
        ids = {member for account in accounts for member in account.members}
        ids |= {reading.owner for record in records.values() for reading in record.state.readings if reading.owner}
        yield from _missing("vendors.aliases", "account", aliases, ids)
    else:  # a vendor's first reply can give an account another id, and so another alias
        named = [name for name in named if not re.fullmatch("[0-9a-f]{12}", name) and name not in aliases.values()]
    labels = {name for account in accounts for name in (account.vendor, account.account)}
    yield from _missing("thresholds.accounts", "account", named, labels)


def _budgets(config: Config, scope: Scope) -> Iterator[tuple[str, str]]:
    """The key and the name of each. A fleet's are left out, as another host may have their provider."""
    for budget in config.budget_limits():
        if budget.scope is scope:
            yield "budgets" if budget.period == "month" else "daily_budgets", budget.name


def _missing(place: str, kind: str, names: Iterable[str], known: Collection[str]) -> Iterator[Unmatched]:
    return (Unmatched(place, kind, name, known) for name in names if name not in known)


def _matching_nothing(place: str, kind: str, globs: Iterable[str], known: Collection[str]) -> Iterator[Unmatched]:
    for glob in globs:
        if glob != "*" and not any(matches_glob(name, glob) for name in known):
            yield Unmatched(place, kind, glob, known)
