"""Sort usage into cash, subscription use and unpriced use, by Hermes's record and the user's config."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lens_exporter.analysis.list_prices import list_rates
from lens_exporter.common.clock import DAY
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import Amounts, Billing, Charge, Rates, Recorded, Route, Terms
from lens_exporter.sources.hermes.price_lists import price_list_states

CONFIGURED = "configured"
_HAS_COST = (Recorded.ACTUAL, Recorded.ESTIMATED)


def matches_glob(name: str, glob: str) -> bool:
    """In any case. A model may be called "opus[1m]", so a glob also matches its own text."""
    return name.lower() == glob.lower() or fnmatchcase(name.lower(), glob.lower())


class RoutePattern(NamedTuple):
    """Shell globs, matched without regard to case."""

    profile: str = "*"
    provider: str = "*"
    model: str = "*"

    def matches(self, profile: str, route: Route) -> bool:
        names = profile, route.provider, route.model
        return all(map(matches_glob, names, self))


class Tariff:
    def __init__(
        self,
        prices: Sequence[tuple[RoutePattern, Rates]] = (),
        subscriptions: Sequence[RoutePattern] = (),
        cash_despite_token: Sequence[RoutePattern] = (),
    ) -> None:
        self._prices, self._subscriptions, self._cash_despite_token = prices, subscriptions, cash_despite_token
        self._terms = lru_cache(4096)(self._find_terms)
        self._list_rates = lru_cache(4096)(list_rates)
        self._price_lists: dict[Path, object] = {}

    def refresh(self, home: Path) -> object:
        """Check the home's price lists, which `charge` is called too often to do. The result changes when they do."""
        states = price_list_states(home)
        if self._price_lists.get(home) != states:
            self._price_lists[home] = states
            self._list_rates.cache_clear()
        return states

    def charge(self, profile: Profile, route: Route, recorded: Recorded, used: Amounts, at: float) -> Charge:
        is_subscription, own_rates = self._terms(profile.name, route)
        has_cost = recorded in _HAS_COST
        if is_subscription or recorded is Recorded.INCLUDED:
            billing = Billing.INCLUDED
        elif own_rates and recorded is not Recorded.ACTUAL:
            return Charge(Billing.METERED, CONFIGURED, own_rates.price(used))
        elif has_cost:
            return Charge(Billing.METERED, recorded.value, used.cost)
        else:
            billing = Billing.UNPRICED

        if own_rates is None and used.cost and recorded is not Recorded.IMPOSSIBLE:
            return Charge(billing, "", used.cost)
        rates = own_rates or self._list_rates(profile.home, route.provider, route.model, int(at // DAY))
        return Charge(billing, "", rates.price(used) if rates else None)

    def terms(self, profile: Profile, route: Route, at: float) -> Terms:
        is_subscription, own_rates = self._terms(profile.name, route)
        rates = own_rates or self._list_rates(profile.home, route.provider, route.model, int(at // DAY))
        return Terms(rates, is_subscription or route.provider == "openai-codex" or "subscription" in route.provider)

    def _find_terms(self, profile: str, route: Route) -> tuple[bool, Rates | None]:
        def is_among(patterns: Sequence[RoutePattern]) -> bool:
            return any(pattern.matches(profile, route) for pattern in patterns)

        by_token = route.subscription_token and not is_among(self._cash_despite_token)
        own_rates = next((rates for pattern, rates in self._prices if pattern.matches(profile, route)), None)
        return route.named_subscription or by_token or is_among(self._subscriptions), own_rates
