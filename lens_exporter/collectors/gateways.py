"""Gateways and their platforms."""

from collections.abc import Iterator

from lens_exporter.analysis.restarts import SETTLED_SECONDS, WINDOW_SECONDS, is_restart_expected, recent_starts
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.ledger.changes import Topic
from lens_exporter.sources.hermes.gateway import GatewayState
from lens_exporter.sources.hermes.gateway_lines import platform_key
from lens_exporter.sources.hermes.processes import boot_time

_MOST_PLATFORMS = 50
_AGEING_SECONDS = 10  # how often figures that change with time alone are worked out

collector = Collector("Gateways", rests_on="gateway")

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
RECENT_STARTS = collector.gauge(
    "lens_gateway_recent_starts",
    "trigger",
    "Its starts in the last hour, since it last went 15 minutes without one, under the profile that launched it. "
    "`trigger` is `requested` if the log shows that the one before was told to stop, or else `unexplained`.",
    lean=NONZERO,
)
RESTART_EXPECTED = collector.gauge(
    "lens_gateway_restart_expected",
    "",
    "1 while a gateway that looks crashed is given time to come back: it was told to stop, the machine has just "
    "booted, or its successor is loading.",
    lean=NONZERO,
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

FAILING = collector.gauge(
    "lens_platform_failing_seconds",
    "platform",
    "For how long the log has shown one failure to poll or connect after another, whatever the state file says. "
    "0 once they have ended.",
    lean=NONZERO,
)
FAILURE_INFO = collector.gauge(
    "lens_platform_failure_info",
    "platform cause",
    "Always 1, while they last. `cause` is `server`, `network`, `auth`, `conflict` or `other`.",
    lean=WHOLE,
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


def _history(home: Home, profile: str) -> object:
    if (gateway := home.gateway(profile)) is None:
        return None
    changes = [home.changes(each, Topic.GATEWAY) for each in (profile, gateway.launcher)]
    return gateway, changes, home.now // _AGEING_SECONDS


@collector.for_each_profile(_history)
def collect_restarts(home: Home, profile: str) -> Iterator[Sample]:
    if (gateway := home.gateway(profile)) is None:
        return
    events = home.ledger.gateways.events(gateway.launcher, home.now - WINDOW_SECONDS - SETTLED_SECONDS)
    yield RESTART_EXPECTED.sample(is_restart_expected(gateway, events, home.now, boot_time()))
    if gateway.launcher == profile:
        starts = recent_starts(gateway, events, home.now)
        asked_for = sum(each.was_asked_for for each in starts)
        yield RECENT_STARTS.sample(asked_for, trigger="requested")
        yield RECENT_STARTS.sample(len(starts) - asked_for, trigger="unexplained")


@collector.for_each_profile(_history)
def collect_outages(home: Home, profile: str) -> Iterator[Sample]:
    if (gateway := home.gateway(profile)) is None:
        return
    outages = home.ledger.gateways.outages(profile)
    if gateway.launcher != profile and (launcher := home.gateway(gateway.launcher)):
        # The launcher's log does not say whose platform it is. One that the launcher has is taken for its own.
        its_own = {*map(platform_key, launcher.platforms)}
        logged = home.ledger.gateways.outages(gateway.launcher)
        outages = {key: each for key, each in logged.items() if key not in its_own} | outages
    for name in [*gateway.platforms][:_MOST_PLATFORMS]:
        outage = outages.get(platform_key(name))
        if outage and home.now < outage.over_at:
            yield FAILING.sample(round(outage.last_at - outage.first_at), platform=name)
            yield FAILURE_INFO.sample(1, platform=name, cause=outage.cause)
        else:
            yield FAILING.sample(0, platform=name)
