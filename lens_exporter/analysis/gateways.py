"""Which gateway serves each profile. One gateway can serve several."""

from collections.abc import Mapping
from dataclasses import replace

from lens_exporter.sources.hermes.gateway import Gateway


def serving_gateway(profile: str, gateways: Mapping[str, Gateway]) -> Gateway | None:
    """With the profile's own platforms alone. A served profile may have stale files of its own."""
    candidates = [name for name, each in gateways.items() if name == profile or profile in each.served_profiles]
    if not candidates:
        return None
    if profile in gateways and gateways[profile].is_up:  # another's list of served profiles may be left over
        launcher = profile
    else:
        launcher = max(candidates, key=lambda name: (gateways[name].is_up, gateways[name].updated_at))
    gateway, platforms = gateways[launcher], {}
    for key, platform in gateway.platforms.items():
        prefix, _, rest = key.partition(":")
        owner, name = (prefix, rest) if rest and prefix in (launcher, *gateway.served_profiles) else (launcher, key)
        if owner == profile:
            platforms[name] = platform
    # The count is the whole process's, so it stands once.
    return replace(gateway, platforms=platforms, active_agents=gateway.active_agents if launcher == profile else None)
