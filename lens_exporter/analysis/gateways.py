"""Which gateway serves each profile. One gateway can serve several."""

from collections.abc import Mapping
from dataclasses import replace

from lens_exporter.model.profiles import Profile
from lens_exporter.sources.hermes.gateway import Gateway


def serving_gateway(profile: Profile, gateways: Mapping[Profile, Gateway]) -> Gateway | None:
    """One of its own home. `launcher` is our name for the profile that started it."""
    of_home = {each.hermes_name: gateway for each, gateway in gateways.items() if each.home_name == profile.home_name}
    gateway = _serving_in_home(profile.hermes_name, of_home)
    return gateway and replace(gateway, launcher=profile.name_for(gateway.launcher))


def _serving_in_home(profile: str, gateways: Mapping[str, Gateway]) -> Gateway | None:
    """The gateway, with this profile's platforms alone. A served profile may have stale files of its own."""
    candidates = [name for name, each in gateways.items() if name == profile or profile in (each.served_profiles or ())]
    if not candidates:
        return None
    if profile in gateways and gateways[profile].is_up:  # another's list of served profiles may be left over
        launcher = profile
    else:
        launcher = max(candidates, key=lambda name: _precedence(gateways[name]))
    if any(_may_have_replaced(each, gateways[launcher]) for each in gateways.values()):
        return None
    gateway, platforms = gateways[launcher], {}
    for key, platform in gateway.platforms.items():
        prefix, _, rest = key.partition(":")
        names_profile = gateway.served_profiles is None or prefix in (launcher, *gateway.served_profiles)
        owner, name = (prefix, rest) if rest and names_profile else (launcher, key)
        if owner == profile:
            platforms[name] = platform
    # The count is the whole process's, so it stands once.
    active_agents = gateway.active_agents if launcher == profile else None
    return replace(gateway, platforms=platforms, active_agents=active_agents, launcher=launcher)


def _may_have_replaced(live: Gateway, dead: Gateway) -> bool:
    """Whether a gateway whose list of profiles is unreadable may be serving those of one that ended before it began."""
    if dead.is_up or not live.is_up or live.served_profiles is not None:
        return False
    return live.started_at is None or live.started_at > max(dead.updated_at, dead.heartbeat_at or 0)


def _precedence(gateway: Gateway) -> tuple[bool, float]:
    """One that is up, and otherwise the one that wrote last."""
    return gateway.is_up is True, gateway.updated_at
