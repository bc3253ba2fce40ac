"""Use that has no price or a wrong one, or that a subscription likely pays for, with config lines that settle it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from math import inf

import yaml

from lens_exporter.analysis.billing import CONFIGURED, Tariff
from lens_exporter.config import Config
from lens_exporter.doctor.profiles import Seen
from lens_exporter.doctor.report import Report
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import LANES, Amounts, Billing, PaidBy, Recorded, Route
from lens_exporter.sources.hermes.credentials import ProfileCredentials
from lens_exporter.sources.vendors.accounts import discover, held_for
from lens_exporter.sources.vendors.adapters import anthropic
from lens_exporter.sources.vendors.subscriptions import anthropic_payers, with_subscription_token

# Providers that are sold as plans, which Hermes does not mark as included.
_PLANS = ("*-oauth", "*-coding", "*-coding-*", "copilot", "copilot-*", "opencode-go")
_PRICE_PROBLEMS = {
    "unpriced": "Hermes recorded no cost for use of {}",
    "impossible_price": "Hermes recorded an impossible price for use of {}, far above what any model costs a token",
    "zero_price": "Hermes estimated $0 for use of {}, although a list price is known",
}
_MOST_MODELS = 20
_WITH_COST = Amounts(cost=1)  # use with a recorded cost is charged without loading the list prices


def check_money(
    report: Report,
    seen: Sequence[Seen],
    credentials: Sequence[ProfileCredentials],
    config: Config,
    last_payers: Mapping[str, PaidBy],
    now: float,
) -> None:
    tariff, payers = config.tariff(), {**last_payers, **anthropic_payers(credentials)}
    with_token, has_plan_key = _with_subscription_token(credentials, config), _has_plan_key(credentials, config)
    plans: dict[tuple[str, str], set[str]] = defaultdict(set)  # by provider and profile; an empty profile means all
    mispriced: dict[str, dict[Route, list[Profile]]] = {check: defaultdict(list) for check in _PRICE_PROBLEMS}
    tokens: Counter[Route] = Counter()
    for each in seen:
        name = each.profile.name
        for (route, recorded, has_cost), count in each.tokens.items():
            if count <= 0:
                continue
            paid_route = with_subscription_token(route) if payers.get(name) is PaidBy.SUBSCRIPTION else route
            billing, basis, _ = tariff.charge(each.profile, paid_route, recorded, _WITH_COST, now)
            if billing is Billing.INCLUDED or basis == CONFIGURED:
                continue
            by_key = has_plan_key.get((route.provider.lower(), name))
            if by_key is None and any(fnmatchcase(route.provider.lower(), plan) for plan in _PLANS):
                plans[route.provider, ""].add(name)
            elif by_key or (route.provider == "anthropic" and name in with_token):
                plans[route.provider, name].add(name)
            elif recorded is Recorded.IMPOSSIBLE:
                mispriced["impossible_price"][route].append(each.profile)
            elif billing is Billing.UNPRICED:
                mispriced["unpriced"][route].append(each.profile)
            elif recorded is Recorded.ESTIMATED and not has_cost and _has_list_price(tariff, each.profile, route, now):
                mispriced["zero_price"][route].append(each.profile)
            tokens[route] += count
    if plans:
        _advise_subscriptions(report, plans, config)
    for check, users in mispriced.items():
        if most_used_first := {route: users[route] for route, _ in tokens.most_common() if route in users}:
            _advise_prices(report, check, most_used_first, tariff, config, now)


def _has_list_price(tariff: Tariff, profile: Profile, route: Route, now: float) -> bool:
    if route.model.endswith(":free"):  # a price list may know only its paid twin
        return False
    return any(tariff.terms(profile, route, now).rates or ())


def _has_plan_key(credentials: Sequence[ProfileCredentials], config: Config) -> dict[tuple[str, str], bool]:
    """By provider and profile, where the kind of key tells a plan from paying by the token."""
    found: dict[tuple[str, str], bool] = defaultdict(bool)
    for account in discover(credentials, config.vendors.options()).accounts:
        if account.method and account.method.is_plan is not None:
            for profile in account.profiles:
                found[account.providers[0], profile] |= account.method.is_plan
    return found


def _with_subscription_token(credentials: Sequence[ProfileCredentials], config: Config) -> set[str]:
    """The profiles with a Claude subscription token that the config does not declare as paying cash."""
    return {
        each.profile.name
        for each in credentials
        if any(anthropic.is_subscription_token(held.secret) for held in held_for(anthropic.ADAPTER, each))
        and not any(fnmatchcase(each.profile.name, glob.lower()) for glob in config.vendors.anthropic_cash_profiles)
    }


def _advise_subscriptions(report: Report, plans: Mapping[tuple[str, str], Collection[str]], config: Config) -> None:
    providers = sorted({provider for provider, _ in plans})
    entries = [
        f"  - provider: {_quoted(provider)}\n" + (f"    profile: {_quoted(profile)}\n" if profile else "")
        for provider, profile in sorted(plans)
    ]
    message = f"a subscription likely pays for {', '.join(providers)}, but that use counts as cash or as unpriced."
    if "anthropic" in providers:
        message += (
            " Both a Claude subscription and an API key are set up; if the key pays, name the profile under"
            " vendors.anthropic_cash_profiles."
        )
    where, lines = _addition("subscriptions", entries, config)
    profiles = sorted({name for names in plans.values() for name in names})
    report.add("warning", "subscription", f"{message} To mark it as included, {where}", profiles, lines)


def _advise_prices(
    report: Report, check: str, unpriced: Mapping[Route, Sequence[Profile]], tariff: Tariff, config: Config, now: float
) -> None:
    """`unpriced` has the most used first."""
    routes, entries = [*unpriced][:_MOST_MODELS], []
    for route in routes:
        entry = f"  - provider: {_quoted(route.provider)}\n    model: {_quoted(route.model)}\n"
        if rates := tariff.terms(unpriced[route][0], route, now).rates:
            entry += "    # The list price:\n"
            entry += "".join(f"    {lane}: {rate:g}\n" for lane, rate in zip(LANES, rates, strict=True))
        else:
            entry += "    # No price is known. Leave 0 only if it is free.\n    input: 0\n    output: 0\n"
        entries.append(entry)
    models = ", ".join(dict.fromkeys(route.model for route in routes))
    more = f" and {len(unpriced) - len(routes)} more" if len(unpriced) > len(routes) else ""
    where, lines = _addition("prices", entries, config)
    problem = _PRICE_PROBLEMS[check].format(models + more)
    message = f"{problem}, so cash and budgets leave it out. To price it, in USD for a million tokens, {where}"
    report.add("warning", check, message, sorted({each.name for used in unpriced.values() for each in used}), lines)


def _addition(key: str, entries: Sequence[str], config: Config) -> tuple[str, str]:
    """Says where the lines go, and gives them. The key is left out if the config has it, as YAML allows it once."""
    if getattr(config, key):
        return f"add these lines under `{key}:` in the config.", "".join(entries)
    return "add these lines to the config.", "".join([f"{key}:\n", *entries])


def _quoted(name: str) -> str:
    return yaml.safe_dump(name, default_style='"', width=inf).strip()
