"""Hermes prices a Claude subscription's use as if an API key had paid for it. The credentials tell them apart."""

from collections.abc import Sequence

from lens_exporter.sources.hermes.auth_file import Held
from lens_exporter.sources.hermes.credentials import ProfileCredentials
from lens_exporter.sources.hermes.home import DEFAULT_PROFILE
from lens_exporter.sources.vendors.accounts import falls_back_on_root, held_for
from lens_exporter.sources.vendors.adapters.anthropic import ADAPTER, ADMIN_PREFIX, is_subscription_token


def anthropic_subscribers(
    profiles: Sequence[ProfileCredentials], before: frozenset[str] = frozenset()
) -> frozenset[str]:
    """The profiles whose every Anthropic credential is a subscription's. An expired login is still one.

    A profile that is gone, or whose files cannot be read, stays what it was `before`, or its past would turn into cash.
    """
    roots = [
        held
        for each in profiles
        if each.profile.name == DEFAULT_PROFILE
        for held in held_for(ADAPTER, each)
        if held.secret and not held.source.startswith("env:")
    ]
    readable = [each for each in profiles if each.env_known and each.auth_known]
    names = set(before) - {each.profile.name for each in readable}
    for each in readable:
        held = roots if falls_back_on_root(ADAPTER, each) else held_for(ADAPTER, each)
        paying = [one for one in held if not one.secret.starts_with(ADMIN_PREFIX)]
        if paying and all(map(_is_subscription, paying)):
            names.add(each.profile.name)
    return frozenset(names)


def _is_subscription(held: Held) -> bool:
    return is_subscription_token(held.secret) if held.secret else held.is_login
