"""Gateways and their chat platforms. A fault here is what the alerts call one."""

from grafana_foundation_sdk.builders import stat

from scripts.dashboards.panels import tile
from scripts.dashboards.promql import BY_PROFILE, count, past_threshold, series, since, worst_in_words
from scripts.dashboards.style import ANY_IS_BAD, BAD, BAD_UNLESS_ZERO, COUNT, GOOD, NOTABLE, PLAIN, SECONDS, Words
from scripts.dashboards.tables import INSTANCE, PROFILE, Figure, Label, table

_PLATFORM = BY_PROFILE.plus("platform")
_GATEWAY_STATES: Words = {
    "running": ("Running", GOOD),
    "starting": ("Starting", PLAIN),
    "degraded": ("Degraded", NOTABLE),
    "draining": ("Draining", PLAIN),
    "unresponsive": ("Unresponsive", BAD),
    "stopped": ("Stopped", PLAIN),
    "startup_failed": ("Failed to start", BAD),
    "crashed": ("Crashed", BAD),
}


def _faults() -> tuple[str, str]:
    """The gateways that are down or keep restarting, and the platforms that a live gateway has lost."""
    broken = series("lens_gateway_state", 'state=~"crashed|startup_failed|unresponsive"')
    down = f"{broken} == 1 unless on (instance, profile) {series('lens_gateway_restart_expected')} == 1"
    unexplained = series("lens_gateway_recent_starts", 'trigger="unexplained"')
    # It takes twice as many starts where the gateway was told to stop.
    restarting = past_threshold(BY_PROFILE.max(f"{unexplained} or {_STARTS} / 2"), "gateway_starts")

    cannot_poll = past_threshold(_FAILING_FOR, "platform_failing_seconds")
    intended = series("lens_platform_info", 'state=~"paused|disabled"')
    lost = (
        f"({_CONNECTED} == 0 or {cannot_poll}) and on (instance, profile) {series('lens_gateway_up')} == 1 "
        f"unless on ({_PLATFORM.labels}) {intended}"
    )

    parked = series("lens_profile_paused", 'reason="parked"')
    unless_parked = f"unless on (instance, profile) {parked} == 1"
    return f"{BY_PROFILE.max(f'{down} or {restarting}')} {unless_parked}", f"{lost} {unless_parked}"


_STARTS = BY_PROFILE.sum(series("lens_gateway_recent_starts"))
_CONNECTED = _PLATFORM.max(series("lens_platform_up"))
_FAILING_FOR = _PLATFORM.max(series("lens_platform_failing_seconds"))
BROKEN, CUT_OFF = _faults()


def faults_tile() -> stat.Panel:
    return tile(
        "Gateway faults",
        "Gateways that crashed, failed to start, hang or keep restarting, plus the platforms that a live one has lost "
        "or cannot poll. A gateway that was stopped cleanly or parked is no fault, nor is a paused platform.",
        count(f"{BROKEN} or {CUT_OFF}"),
        COUNT,
        scale=ANY_IS_BAD,
    )


GATEWAYS = table(
    "Gateways",
    "Those that are down come first. Starts are those of the last hour that came less than 15 minutes apart. The "
    "heartbeat needs Hermes 0.19. The cron ticker is due each minute.",
    BY_PROFILE,
    f"1 - {BY_PROFILE.max(series('lens_gateway_up'))}",
    [
        PROFILE,
        Label("Gateway", "state", source=series("lens_gateway_state") + " == 1", words=_GATEWAY_STATES),
        Figure("Up for", since(BY_PROFILE.max(series("lens_gateway_start_timestamp_seconds"))), SECONDS),
        Figure("Starts", _STARTS, COUNT, scale={None: PLAIN, 2: NOTABLE}, width=70),
        Figure("Heartbeat age", since(BY_PROFILE.max(series("lens_gateway_heartbeat_timestamp_seconds"))), SECONDS),
        Figure("Cron tick age", since(BY_PROFILE.max(series("lens_cron_ticker_heartbeat_timestamp_seconds"))), SECONDS),
        INSTANCE,
    ],
    empty="No chosen profile has a gateway set up.",
)

_CAUSES = {
    "auth": "Token refused",
    "conflict": "Token in use elsewhere",
    "network": "No network",
    "server": "Platform's error",
    "other": "Cannot poll",
}
_LINK, _LINK_WORDS = worst_in_words(
    _PLATFORM,
    {
        **{(text, BAD): series("lens_platform_failure_info", f'cause="{cause}"') for cause, text in _CAUSES.items()},
        ("No", BAD): f"{_CONNECTED} == 0",
        ("Yes", GOOD): _CONNECTED,
    },
)
PLATFORMS = table(
    "Platforms",
    "A platform is connected only while its gateway is up and the log shows no run of failures to poll, whatever "
    "state the gateway last recorded.",
    _PLATFORM,
    _LINK,
    [
        Label("Platform", "platform"),
        Figure("Connected", _LINK, COUNT, words=_LINK_WORDS, width=180),
        Figure("Failing for", _FAILING_FOR, SECONDS, scale=BAD_UNLESS_ZERO),
        Label("Last recorded", "state", source=series("lens_platform_info"), width=115),
        PROFILE,
        INSTANCE,
    ],
    empty="No gateway has recorded a messaging platform.",
)
