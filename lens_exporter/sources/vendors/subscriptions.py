"""Hermes prices a Claude subscription's use as if an API key had paid for it. The credentials tell them apart."""

from collections.abc import Sequence

from lens_exporter.model.usage import PaidBy, Route
from lens_exporter.sources.hermes.auth_file import Held
from lens_exporter.sources.hermes.credentials import ProfileCredentials
from lens_exporter.sources.vendors.accounts import falls_back_on_root, held_for
from lens_exporter.sources.vendors.adapters.anthropic import ADAPTER, ADMIN_PREFIX, is_subscription_token


def anthropic_payers(profiles: Sequence[ProfileCredentials]) -> dict[str, PaidBy]:
    """By profile. One is left out where the answer could be in a file or field that cannot be read."""
    roots = {each.profile.name: each for each in profiles if each.profile.is_root}
    payers = {}
    for each in profiles:
        root = roots.get(each.profile.root_name)
        held, is_whole = held_for(ADAPTER, each), each.is_whole and _is_all_readable(each)
        if root and is_whole and falls_back_on_root(ADAPTER, each):
            held = [one for one in held_for(ADAPTER, root) if one.secret and not one.source.startswith("env:")]
            is_whole = root.auth_known and _is_all_readable(root)
        paying = [one for one in held if not one.secret.starts_with(ADMIN_PREFIX)]
        keys = [one for one in paying if not _is_subscription(one)]
        # One API key settles it, whatever the other files hold.
        if keys and (is_whole or any(key.secret for key in keys)):
            payers[each.profile.name] = PaidBy.API_KEY
        elif is_whole:
            payers[each.profile.name] = PaidBy.SUBSCRIPTION if paying else PaidBy.NO_CREDENTIAL
    return payers


def _is_all_readable(profile: ProfileCredentials) -> bool:
    in_doubt = [one for one in held_for(ADAPTER, profile) if one.is_in_doubt and not one.secret]
    return profile.auth.is_sure_of(ADAPTER.providers[0]) and not in_doubt


def with_subscription_token(route: Route) -> Route:
    """The route as a profile with a Claude subscription uses it. Other providers' routes stay the same."""
    if route.provider.lower() in ADAPTER.providers and not route.named_subscription:
        return route._replace(subscription_token=True)
    return route


def _is_subscription(held: Held) -> bool:
    """An expired login is still one."""
    return is_subscription_token(held.secret) if held.secret else held.is_login
