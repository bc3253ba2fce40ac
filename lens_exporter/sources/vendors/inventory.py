"""Every provider, service and MCP server that Hermes is set up with, by name, and why one has no figure."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from lens_exporter.sources.hermes.cells import name as as_label
from lens_exporter.sources.hermes.config_file import McpServer
from lens_exporter.sources.hermes.credentials import ProfileCredentials
from lens_exporter.sources.vendors.accounts import Discovery
from lens_exporter.sources.vendors.adapters import ADAPTERS, VENDOR_OF_KEY
from lens_exporter.sources.vendors.known_keys import PROVIDER_KEYS, UNMEASURED_SERVICES, Reason, is_hermes_own

_KEY_NAME = re.compile(r"([A-Za-z]\w{0,63}?)(?:_API_KEY|_API_TOKEN|_ACCESS_KEY|_TOKEN|_SECRET)", re.ASCII)
_ADAPTERS = {adapter.vendor: adapter for adapter in ADAPTERS}
_ADAPTED_NAMES = {*VENDOR_OF_KEY, *(name for adapter in ADAPTERS for name in adapter.companions)}
_ADAPTED_PROVIDERS = {provider for adapter in ADAPTERS for provider in adapter.providers}
_SERVICE_DOMAINS = {service.name: service.domains for service in UNMEASURED_SERVICES} | {
    adapter.vendor: tuple(".".join(host.split(".")[-2:]) for host in adapter.hosts)
    for adapter in ADAPTERS
    if not adapter.providers
}


class Kind(StrEnum):
    PROVIDER = "provider"
    SERVICE = "service"
    MCP = "mcp"


class Item(NamedTuple):
    kind: Kind
    name: str
    reason: Reason | None  # None where it is polled; its accounts' status says how that goes
    transport: str = ""  # this field and the next two are set only for an MCP server
    host: str = ""
    part_of: str = ""  # the service that it gives access to


def inventory(profiles: Sequence[ProfileCredentials], found: Discovery) -> dict[Item, tuple[str, ...]]:
    """Each item with the profiles that have it."""
    holders: dict[Item, set[str]] = defaultdict(set)
    for profile in profiles:
        # Each name is listed once. A vendor's adapter wins over any other key of that vendor.
        each_name = [*_keys(profile), *_logins(profile), *_adapted(profile.profile.name, found)]
        items = list({item.name: item for item in each_name}.values())
        services = {item.name: item.reason for item in items if item.kind is Kind.SERVICE}
        for item in items + [_server(server, services) for server in profile.endpoints.mcp_servers]:
            holders[item].add(profile.profile.name)
    return {item: tuple(sorted(holders[item])) for item in sorted(holders, key=lambda item: tuple(map(str, item)))}


def _adapted(profile: str, found: Discovery) -> Iterator[Item]:
    """One item for each vendor. It counts as polled if any of its accounts is."""
    reasons: dict[str, Reason | None] = {}
    for vendor, holder, points_elsewhere in found.withheld:
        if holder == profile:
            unfit = Reason.OTHER_KIND_OF_KEY if _ADAPTERS[vendor].hosts else Reason.NO_FIGURE_KEPT
            reasons[vendor] = Reason.POINTS_ELSEWHERE if points_elsewhere else unfit
    for account in sorted(found.accounts, key=lambda account: account.obstacle is None):
        if profile in account.profiles:
            reasons[account.vendor] = Reason(account.obstacle.status) if account.obstacle else None
    for vendor, reason in reasons.items():
        yield _of_adapter(vendor, reason)


def _of_adapter(vendor: str, reason: Reason | None) -> Item:
    return Item(Kind.PROVIDER if _ADAPTERS[vendor].providers else Kind.SERVICE, vendor, reason)


def _keys(profile: ProfileCredentials) -> Iterator[Item]:
    unmeasured = {variable: service for service in UNMEASURED_SERVICES for variable in service.variables}
    of_servers = {
        f"MCP_{re.sub(r'[^A-Z0-9_]', '_', server.name.upper()).strip('_')}_API_KEY"
        for server in profile.endpoints.mcp_servers
    }
    for variable in profile.env:
        if not profile.key(variable) or variable in _ADAPTED_NAMES | of_servers or is_hermes_own(variable):
            continue
        if variable in unmeasured:
            yield Item(Kind.SERVICE, unmeasured[variable].name, unmeasured[variable].reason)
        elif variable in PROVIDER_KEYS:
            yield _provider(PROVIDER_KEYS[variable])
        elif match := _KEY_NAME.fullmatch(variable):
            name = match[1].lower()
            yield (
                _of_adapter(name, Reason.OTHER_KIND_OF_KEY)
                if name in _ADAPTERS
                else Item(Kind.SERVICE, name, Reason.NO_ADAPTER)
            )


def _logins(profile: ProfileCredentials) -> Iterator[Item]:
    for provider in {*profile.auth.logins, *profile.auth.pool} - _ADAPTED_PROVIDERS:
        if profile.held(provider, ()):
            yield _provider(as_label(provider))


def _provider(name: str) -> Item:
    return Item(Kind.PROVIDER, name, Reason.NEEDS_MANAGEMENT_KEY if name == "xai" else Reason.NO_ADAPTER)


def _server(server: McpServer, services: dict[str, Reason | None]) -> Item:
    service = next((name for name, domains in _SERVICE_DOMAINS.items() if _gives_access(server, name, domains)), "")
    if not server.enabled:
        reason: Reason | None = Reason.DISABLED
    elif service in services:
        reason = services[service]
    else:
        unmeasured = (each.reason for each in UNMEASURED_SERVICES if each.name == service)
        reason = next(unmeasured, Reason.NO_KEY if service else Reason.NO_USAGE_ROUTE)
    return Item(Kind.MCP, server.name, reason, server.transport, server.host, service)


def _gives_access(server: McpServer, service: str, domains: Sequence[str]) -> bool:
    words = re.findall(r"[a-z0-9]+", server.name.lower())
    # A short name must be a whole word: "archive" is not Hive.
    named = service in "".join(words) if len(service) > 5 else service in words
    return named or any(f".{server.host}".endswith(f".{domain}") for domain in domains)
