"""Gateways and their platforms."""

from lens_exporter.collectors.family import Family, Samples, gauge, one_of
from lens_exporter.sources.hermes.gateway import Gateway, GatewayState

_MOST_PLATFORMS = 50

UP = gauge("lens_gateway_up", "", "1 if the gateway that serves the profile is alive. Absent where none is set up.")
STATE = gauge(
    "lens_gateway_state",
    "state",
    "One is 1. Up: `running`, `starting`, `degraded`, `draining`, or `unresponsive` (its heartbeat has stopped). "
    "Down: `stopped` (cleanly), `startup_failed` or `crashed`.",
)
START = gauge("lens_gateway_start_timestamp_seconds", "", "When the gateway that is up began.")
HEARTBEAT = gauge("lens_gateway_heartbeat_timestamp_seconds", "", "Its last heartbeat, from Hermes 0.19.")
ACTIVE_AGENTS = gauge(
    "lens_gateway_active_agents", "", "Turns and cron runs in the gateway now, under the profile that launched it."
)
PLATFORM_UP = gauge("lens_platform_up", "platform", "1 if the gateway is up and the platform is connected.")
PLATFORM_INFO = gauge("lens_platform_info", "platform state", "Always 1. The state that the gateway last recorded.")
NEEDS_ATTENTION = gauge("lens_platform_needs_attention", "platform", "1 if Hermes has marked it as needing attention.")
FAMILIES = [UP, STATE, START, HEARTBEAT, ACTIVE_AGENTS, PLATFORM_UP, PLATFORM_INFO, NEEDS_ATTENTION]


def collect(gateway: Gateway | None) -> dict[Family, Samples]:
    if gateway is None:
        return {}
    is_up, platforms = gateway.is_up, [*gateway.platforms.items()][:_MOST_PLATFORMS]
    return {
        UP: {(): is_up},
        STATE: one_of(GatewayState, gateway.state),
        START: {(): gateway.started_at} if gateway.started_at and is_up else {},
        HEARTBEAT: {(): gateway.heartbeat_at} if gateway.heartbeat_at else {},
        ACTIVE_AGENTS: {} if gateway.active_agents is None else {(): gateway.active_agents * is_up},
        PLATFORM_UP: {(name,): is_up and each.state == "connected" for name, each in platforms},
        PLATFORM_INFO: {(name, each.state): 1 for name, each in platforms},
        NEEDS_ATTENTION: {(name,): each.needs_attention for name, each in platforms},
    }
