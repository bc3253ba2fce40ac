"""What this host knows of a model provider without asking it: who uses it, and how Hermes has marked its keys."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from lens_exporter.analysis.key_pools import KeyPool, key_pools
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.report import Count, Minor, Name, State, Table, Text, Time
from lens_exporter.sources.hermes.auth_file import KeyMark, KeyStatus
from lens_exporter.sources.vendors.adapters import providers_of, vendor_of
from lens_exporter.sources.vendors.inventory import Kind
from lens_exporter.sources.vendors.known_keys import EXPLANATIONS, Reason

LOCAL = "local"  # in the path of an account's page, in place of the id
_NOT_ASKED = "No profile has a working key for it, or the collector `vendors` is off"


class KeyRow(NamedTuple):
    profile: Name
    source: Name
    state: State
    http_status: Annotated[Count, "HTTP status"]
    marked_at: Minor[Time]
    resets_at: Annotated[Time, "Tried again"]


class ProviderRow(NamedTuple):
    provider: Name
    keys: Annotated[Text, "Keys in Hermes's pool"]
    why_no_figure: Minor[Text]


class Providers:
    """By vendor, which is Hermes's own name for a provider that has no adapter."""

    def __init__(self, context: Context) -> None:
        self._context, view = context, context.observed.vendors
        self._with_account = {each.vendor for each in view.standings} if view else set()
        self._reasons = {
            item.name: item.reason for item in (view.inventory if view else ()) if item.kind is Kind.PROVIDER
        }
        self._pools: dict[str, list[KeyPool]] = defaultdict(list)
        for pool in key_pools(view.credentials, context.now) if view else ():
            self._pools[vendor_of(pool.provider)].append(pool)
        used = {vendor_of(route.provider) for route in context.ledger.vendors.routes() if route.provider}
        self.names = sorted({*used, *self._reasons, *self._pools})

    def without_account(self) -> Table:
        rows = [
            ProviderRow(links.to(name, "accounts", name, LOCAL), self.key_counts(name), self.why_no_figure(name))
            for name in self.names
            if name not in self._with_account
        ]
        return Table("providers", "Providers that are not asked", ProviderRow, rows)

    def why_no_figure(self, vendor: str) -> str | None:
        if vendor in self._with_account:
            return None
        if reason := self._reasons.get(vendor):
            return EXPLANATIONS[reason]
        return _NOT_ASKED if providers_of(vendor) else EXPLANATIONS[Reason.NO_ADAPTER]

    def key_counts(self, vendor: str) -> str | None:
        """Such as "1 ok, 2 exhausted". A key that profiles share counts once, by its worst mark."""
        worst: dict[str, KeyStatus] = {}
        for status in KeyStatus:
            worst |= {key.identity: status for pool in self._pools[vendor] for key in pool.with_status(status)}
        statuses = list(worst.values())
        return ", ".join(f"{statuses.count(each)} {each}" for each in KeyStatus if each in statuses) or None

    def keys(self, vendor: str, profiles: Sequence[str]) -> Table:
        holders = {*profiles}
        for name in holders - {pool.profile for pool in self._pools[vendor]}:
            holders.add(self._context.profile(name).root_name)  # whose pool a profile uses if it has none
        rows = [
            _key_row(pool.profile, key) for pool in self._pools[vendor] if pool.profile in holders for key in pool.keys
        ]
        return Table("pool_keys", "Keys in Hermes's pool", KeyRow, rows, "All that these profiles have for it.")


def _key_row(profile: str, key: KeyMark) -> KeyRow:
    if key.status is KeyStatus.OK:  # it may still carry a failure that is over
        return KeyRow(profile, key.source, key.status, None, None, None)
    resets_at = key.resets_at if key.status is KeyStatus.EXHAUSTED else None
    return KeyRow(profile, key.source, key.status, key.http_status, key.marked_at, resets_at)
