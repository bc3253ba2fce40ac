"""Gateways and their platforms."""

from collections.abc import Iterator

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.sources.hermes.gateway import GatewayState

_MOST_PLATFORMS = 50

collector = Collector("Gateways")

UP = collector.gauge(
    "lens_gateway_up", "", "1 if the gateway that serves the profile is alive. Absent where none is set up.", lean=WHOLE
)
STATE = collector.gauge(
    "lens_gateway_state",
    "state",
    "One is 1. Up: `running`, `starting`, `degraded`, `draining`, or `unresponsive` (its heartbeat has stopped). "
    "Down: `stopped` (cleanly), `startup_failed` or `crashed`.",
    lean=NONZERO,
)
START = collector.gauge("lens_gateway_start_timestamp_seconds", "", "When the gateway that is up began.")
HEARTBEAT = collector.gauge("lens_gateway_heartbeat_timestamp_seconds", "", "Its last heartbeat, from Hermes 0.19.")
ACTIVE_AGENTS = collector.gauge(
    "lens_gateway_active_agents", "", "Turns and cron runs in the gateway now, under the profile that launched it."
)
PLATFORM_UP = collector.gauge(
    "lens_platform_up", "platform", "1 if the gateway is up and the platform is connected.", lean=WHOLE
)
PLATFORM_INFO = collector.gauge(
    "lens_platform_info", "platform state", "Always 1. The state that the gateway last recorded.", lean=WHOLE
)
NEEDS_ATTENTION = collector.gauge(
    "lens_platform_needs_attention", "platform", "1 if Hermes has marked it as needing attention."
)


@collector.for_each_profile(Home.gateway)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    if (gateway := home.gateway(profile)) is None:
        return
    yield UP.sample(gateway.is_up)
    if gateway.state:
        yield from STATE.one_of(GatewayState, gateway.state)
    yield START.sample(gateway.started_at if gateway.is_up else None)
    yield HEARTBEAT.sample(gateway.heartbeat_at)
    if gateway.active_agents is not None and gateway.is_up is not None:
        yield ACTIVE_AGENTS.sample(gateway.active_agents if gateway.is_up else 0)
    for name, platform in [*gateway.platforms.items()][:_MOST_PLATFORMS]:
        if platform.state is not None:
            yield PLATFORM_UP.sample(gateway.is_up and platform.state == "connected", platform=name)
            yield PLATFORM_INFO.sample(1, platform=name, state=platform.state)
        yield NEEDS_ATTENTION.sample(platform.needs_attention, platform=name)
