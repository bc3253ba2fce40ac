"""What counts toward a budget: the vendors' figures, and the local cash that they do not cover."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from lens_exporter.analysis.budget_projection import Source, Spending, average_pace, combined
from lens_exporter.analysis.consumption import Consumption, cash_of
from lens_exporter.analysis.readings import VendorView
from lens_exporter.analysis.vendor_cash import CashFigure, cash_figures
from lens_exporter.analysis.windows import WINDOW_OF_PERIOD, Sums
from lens_exporter.common.clock import HOUR
from lens_exporter.model.usage import Billing
from lens_exporter.sources.vendors.adapters import anthropic, providers_of, vendor_of
from lens_exporter.sources.vendors.inventory import Kind
from lens_exporter.sources.vendors.periods import Period

CASH_WINDOWS = ("7d", *WINDOW_OF_PERIOD.values())  # the last week gives the pace
_STALE_SECONDS = HOUR


@dataclass
class VendorCash:
    """A profile's local cash with one vendor, by window."""

    total: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    # Anthropic reports only a subscription's extra usage, so its figure never includes this part of the total.
    by_anthropic_key: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    by_team: dict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))  # by team and window


LocalCash = Mapping[str, VendorCash]  # of one profile, by vendor


class Scope(StrEnum):
    ALL = "all"
    PROVIDER = "provider"
    PROFILE = "profile"
    TEAM = "team"


class Budget(NamedTuple):
    scope: Scope
    name: str
    period: str

    def following(self, new_names: Mapping[str, str]) -> "Budget":
        """A budget that the config still has under a profile's old name applies to the renamed profile."""
        return self._replace(name=new_names.get(self.name, self.name)) if self.scope is Scope.PROFILE else self


class Bill(NamedTuple):
    """Of one vendor."""

    spending: Spending
    uncovered: float  # the part that is local cash


def local_cash(sums: Mapping[str, Sums]) -> LocalCash:
    cash: dict[str, VendorCash] = defaultdict(VendorCash)
    for window in CASH_WINDOWS:
        for line in sums[window]:
            if line.billing is Billing.METERED:
                vendor = vendor_of(line.provider)
                cash[vendor].total[window] += line.usd
                cash[vendor].by_team[line.team, window] += line.usd
                if vendor == anthropic.ADAPTER.vendor and not line.subscription_token:
                    cash[vendor].by_anthropic_key[window] += line.usd
    return dict(cash)


class Bills:
    """Each vendor's bill for this day or month, and what counts toward a budget."""

    def __init__(
        self,
        period_name: str,
        period: Period,
        now: float,
        *,
        local: Mapping[str, LocalCash],
        view: VendorView,
        consumption: Consumption,
        used_providers: Iterable[str],
        teams: Collection[str] = (),
    ) -> None:
        """`local` is by profile. `used_providers` are all that any use was ever booked under."""
        self._window, self._period, self._now = WINDOW_OF_PERIOD[period_name], period, now
        self._local, self._found, self._consumption = local, view.found, consumption
        self._teams = teams
        set_up = [item.name for item in view.inventory if item.kind is not Kind.MCP]
        self._known_vendors = {vendor_of(name) for name in (*set_up, *used_providers)}
        self.figures = cash_figures(view.found.accounts, view.records, view.aliases, period_name, period)
        self.by_vendor = {
            vendor: self._bill(vendor, self.figures.get(vendor, ()), local.keys())
            for vendor in sorted(set(self.figures).union(*local.values()))
        }

    def spending(self, budget: Budget) -> Spending | None:
        """None for a name that matches nothing, where a spend of 0 would look like good news."""
        if budget.scope is Scope.ALL:
            return combined(bill.spending for bill in self.by_vendor.values())
        if budget.scope is Scope.PROFILE and budget.name in self._local:
            return combined(self._of_profile(vendor, budget.name) for vendor in self.by_vendor)
        if budget.scope is Scope.PROVIDER and vendor_of(budget.name) in self._known_vendors:
            bill = self.by_vendor.get(vendor_of(budget.name))
            return combined([bill.spending] if bill else [])
        if budget.scope is Scope.TEAM and budget.name in self._teams:
            return self._of_team(budget.name)
        return None

    def _of_team(self, team: str) -> Spending:
        """Local cash only, as no vendor knows the teams."""
        cash = [of_vendor for of_profile in self._local.values() for of_vendor in of_profile.values()]
        spent, week = (sum(each.by_team[team, window] for each in cash) for window in (self._window, "7d"))
        return Spending(spent, week / 7, Source.LOCAL)

    def _of_profile(self, vendor: str, profile: str) -> Spending:
        """Shared accounts are left out, as a vendor cannot say which profile spent what."""
        own = [each for each in self.figures.get(vendor, ()) if each.profiles == {profile}]
        return self._bill(vendor, own, [profile]).spending

    def _bill(self, vendor: str, figures: Sequence[CashFigure], profiles: Collection[str]) -> Bill:
        """The vendor's figures, plus the local cash that they miss, plus that of profiles with no figure."""
        holders = {name for each in figures for name in each.profiles}
        of_others = self._local_spending(vendor, [name for name in profiles if name not in holders])
        if not figures:
            return Bill(of_others, of_others.spent)

        of_holders, reported = self._local_spending(vendor, holders), sum(each.spent for each in figures)
        covers_all = self._cover_all_credentials(vendor, figures, holders)
        # The figure of a removed key counts as stale, unless its profiles' present credentials all have whole figures.
        stale = [
            each
            for each in figures
            if (self._now - each.read_at > _STALE_SECONDS if each.credentials else not covers_all)
        ]
        fresh = [each for each in figures if each.credentials and each not in stale]
        since_stale, since_fresh = self._cash_since(vendor, stale), self._cash_since(vendor, fresh)
        missed = max(
            0 if covers_all else of_holders.spent - reported,
            _unreported(since_stale, fresh),
            sum(cash.by_anthropic_key[self._window] for cash in self._local_cash(vendor, holders)),
        )

        pace = sum(each.daily_pace or 0 for each in figures)
        if stale or missed or any(each.daily_pace is None for each in figures):
            pace = max(pace, of_holders.daily_pace)
        pace = pace or average_pace(reported, self._period, self._now)
        sources = {each.source for each in figures}
        if missed and not stale and sources == {Source.DRAWDOWN}:
            sources = set()  # the local figure is the larger of the two
        if missed or of_others.spent:
            sources.add(Source.LOCAL)
        source = sources.pop() if len(sources) == 1 else Source.MIXED
        # Cash since a fresh reading comes and goes with each one, so it changes neither the pace nor the source.
        before_fresh = {name: max(0, cash - since_fresh.get(name, 0)) for name, cash in since_stale.items()}
        uncovered = max(missed, _unreported(before_fresh, fresh) + sum(since_fresh.values())) + of_others.spent
        return Bill(Spending(reported + uncovered, pace + of_others.daily_pace, source), uncovered)

    def _cash_since(self, vendor: str, figures: Sequence[CashFigure]) -> dict[str, float]:
        """Each profile's local cash since its latest figure was read. Without it, a runaway hides until the next."""
        read_at = {
            name: each.read_at for each in sorted(figures, key=lambda each: each.read_at) for name in each.profiles
        }
        return {
            name: cash_of(self._consumption.since(at, [name], providers_of(vendor), self._now, is_exact=True))
            for name, at in read_at.items()
        }

    def _cover_all_credentials(self, vendor: str, figures: Sequence[CashFigure], holders: set[str]) -> bool:
        """Whether every credential that these profiles have for the vendor has a whole figure."""
        whole = {name for each in figures if each.is_whole for name in each.credentials}
        accounts = [each for each in self._found.accounts if each.vendor == vendor and holders & {*each.profiles}]
        return (
            all(each.id in whole for each in accounts)
            and holders <= {name for each in accounts for name in each.profiles}
            and not any(each.vendor == vendor and each.profile in holders for each in self._found.withheld)
        )

    def _local_spending(self, vendor: str, profiles: Collection[str]) -> Spending:
        cash = self._local_cash(vendor, profiles)
        spent, week = (sum(each.total[window] for each in cash) for window in (self._window, "7d"))
        return Spending(spent, week / 7, Source.LOCAL)

    def _local_cash(self, vendor: str, profiles: Collection[str]) -> list[VendorCash]:
        return [self._local[name][vendor] for name in sorted(profiles) if vendor in self._local.get(name, {})]


def _unreported(since_stale: Mapping[str, float], fresh: Sequence[CashFigure]) -> float:
    """The profiles' cash since stale figures were read, less what they may have spent on a working account."""
    working = [each for each in fresh if each.profiles & since_stale.keys()]
    in_doubt = sum(cash for name, cash in since_stale.items() if any(name in each.profiles for each in working))
    return sum(since_stale.values()) - min(in_doubt, sum(each.spent for each in working))
