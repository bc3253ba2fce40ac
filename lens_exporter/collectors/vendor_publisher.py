"""Bring the families of vendors and budgets up to date, when something that they rest on has changed."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from itertools import chain
from typing import NamedTuple

from lens_exporter.analysis.account_record import AccountKey, AccountRecord
from lens_exporter.analysis.budgets import Bills, Budget, LocalCash, Scope, local_cash
from lens_exporter.analysis.consumption import Consumption, cash_of
from lens_exporter.analysis.vendor_cash import cash_figures
from lens_exporter.analysis.windows import Sums, calendar_periods
from lens_exporter.collectors import balances, budgets, inventory, quotas, vendors
from lens_exporter.collectors.budgets import Sample
from lens_exporter.collectors.exposition import Exposition
from lens_exporter.collectors.family import Family
from lens_exporter.collectors.vendors import AccountSample
from lens_exporter.common.clock import MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import Pricer
from lens_exporter.sources.vendors.accounts import Discovery
from lens_exporter.sources.vendors.adapters import ADAPTERS, vendor_of
from lens_exporter.sources.vendors.inventory import Item, Kind
from lens_exporter.sources.vendors.standing import Standing

log = logging.getLogger(__name__)

_PROVIDERS = {adapter.vendor: adapter.providers for adapter in ADAPTERS}
_NEED_LOCAL_USE = [
    *(quotas.TOKENS, quotas.BY_PROFILE, quotas.BY_MODEL, quotas.BY_PROJECT, quotas.EXPLAINED),
    *(balances.LOCAL_SPEND, balances.EXPLAINED, *budgets.FAMILIES),
]
_REPORTED = [each for area in (vendors, quotas, balances) for each in area.FAMILIES if each not in _NEED_LOCAL_USE]


class VendorView(NamedTuple):
    """What the vendors' collector knows now."""

    profiles: frozenset[str]
    found: Discovery
    inventory: Mapping[Item, tuple[str, ...]]
    records: Mapping[AccountKey, AccountRecord]
    aliases: Mapping[str, str]
    standings: Sequence[Standing]


class VendorPublisher:
    def __init__(self, ledger: Ledger, exposition: Exposition) -> None:
        self._ledger, self._exposition = ledger, exposition
        self._imported: dict[str, Profile] = {}
        self._local: dict[str, LocalCash] = {}
        self._listed: frozenset[str] = frozenset()
        self._misnamed: set[tuple[Scope, str]] = set()

    def configure(
        self, pricer: Pricer, zone: tzinfo | None, limits: Mapping[Budget, float], fleet_limits: Mapping[Budget, float]
    ) -> None:
        self._zone, self._limits, self._fleet_limits = zone, limits, fleet_limits
        self._consumption = Consumption(self._ledger, pricer, self._imported)
        self._shown: tuple[float, VendorView] | None = None
        self._is_local_shown = False

    def take_sums(self, profile: Profile, sums: Mapping[str, Sums]) -> None:
        """Budgets rest on the sums behind the window gauges, so the two agree, and nothing is summed twice."""
        self._imported[profile.name], self._local[profile.name] = profile, local_cash(sums)
        self._is_local_shown = False

    def publish(self, view: VendorView, is_usage_whole: bool, now: float) -> None:
        """While usage is not whole, what rests on it stays as it was: absent at the first start."""
        if self._shown != (now // MINUTE, view):
            self._set(_REPORTED, self._reported(view, now))
            for profile in self._listed | view.profiles:
                self._exposition.set(inventory.INFO, profile, inventory.collect(view.inventory, profile))
            self._listed, self._shown, self._is_local_shown = view.profiles, (now // MINUTE, view), False
        if is_usage_whole and not self._is_local_shown:
            self._set(_NEED_LOCAL_USE, chain(self._beside_local_use(view, now), self._budgets(view, now)))
            self._is_local_shown = True

    def _reported(self, view: VendorView, now: float) -> Iterator[Sample]:
        periods = calendar_periods(now, self._zone)
        for each in view.standings:
            records = [view.records.get((each.vendor, member), AccountRecord()) for member in each.members]
            yield from _of(each, vendors.collect(each), quotas.collect(each), balances.collect(each, records, periods))

    def _beside_local_use(self, view: VendorView, now: float) -> Iterator[Sample]:
        for each in view.standings:
            if each.providers:  # Hermes records no use of a service
                since = partial(self._consumption.since, profiles=each.profiles, providers=each.providers, now=now)
                consumers = quotas.collect_consumers(each, since, self._ledger.labels.shown, now)
                yield from _of(each, consumers, balances.collect_local(each, since))

    def _budgets(self, view: VendorView, now: float) -> Iterator[Sample]:
        def cash_since(start: float, profiles: Collection[str], vendor: str) -> float:
            return cash_of(self._consumption.since(start, profiles, _PROVIDERS.get(vendor, ()), now))

        self._check_names(view)
        for (scope, name, period_name), limit in self._fleet_limits.items():
            yield budgets.FLEET_LIMIT, (scope.value, vendor_of(name), period_name), limit
        for name, period in calendar_periods(now, self._zone).items():
            figures = cash_figures(view.found.accounts, view.records, view.aliases, name, period)
            bills = Bills(
                name, period, now, local=self._local, figures=figures, found=view.found, cash_since=cash_since
            )
            yield budgets.PERIOD_END, (name,), period.end
            yield from budgets.collect_parts(name, figures, bills.by_vendor)
            for budget in {Budget(Scope.ALL, "all", name), *(each for each in self._limits if each.period == name)}:
                # Under a name that matches nothing, a spend of 0 would look like good news.
                is_unknown = budget[:2] in self._misnamed or (
                    budget.scope is Scope.PROFILE and budget.name not in self._imported
                )
                spending = None if is_unknown else bills.spending(budget.scope, budget.name)
                yield from budgets.collect(budget, self._limits.get(budget), spending, period, now)

    def _check_names(self, view: VendorView) -> None:
        named = {budget[:2] for budget in self._limits if budget.scope is not Scope.ALL}
        known = {Scope.PROFILE: {*view.profiles, *self._imported}, Scope.PROVIDER: set()}
        if any(scope is Scope.PROVIDER for scope, _ in named):
            set_up = (item.name for item in view.inventory if item.kind is not Kind.MCP)
            known[Scope.PROVIDER] = {*map(vendor_of, chain(set_up, self._ledger.vendors.providers()))}
        misnamed = {
            (scope, name)
            for scope, name in named
            if (vendor_of(name) if scope is Scope.PROVIDER else name) not in known[scope]
        }
        for scope, name in sorted(misnamed - self._misnamed):
            listed = ", ".join(sorted(known[scope])) or "none yet"
            log.warning("the config has a budget for the %s %s, but the known %ss are: %s", scope, name, scope, listed)
        self._misnamed = misnamed

    def _set(self, families: Iterable[Family], samples: Iterable[Sample]) -> None:
        values: dict[Family, dict[tuple[str, ...], float]] = defaultdict(dict)
        for family, labels, value in samples:
            if value is not None:
                values[family][labels] = value
        for family in families:
            self._exposition.set(family, "", values[family])


def _of(standing: Standing, *collected: Iterable[AccountSample]) -> Iterator[Sample]:
    for family, labels, value in chain(*collected):
        yield family, (standing.vendor, standing.account, *labels), value
