"""Gateways, their chat platforms, and what the owner has stopped on purpose."""

from lens_exporter.alerts.alert import Alert, Kind, Severity, Threshold, switch
from lens_exporter.alerts.metrics import Metrics, Series, summed
from lens_exporter.alerts.phrases import HERMES
from lens_exporter.alerts.text import Choice, Lookup, Text

TITLE = "Gateways"

_GATEWAY_DOWN, _PLATFORM_DOWN = switch("gateway_down"), switch("platform_down")
_STOPPED, _PAUSED = switch("gateway_stopped"), Threshold("paused_seconds", "1d", Kind.SECONDS)

_DOWN_STATES = ("crashed", "startup_failed", "unresponsive")
_DOWN = "|".join(_DOWN_STATES)
_INTENDED_STATES = ("paused", "disabled")
# A parked profile may have the files of a gateway of its own from long ago.
_UNLESS_PARKED = 'unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1'
_HOW = Choice(
    "state",
    {"crashed": " has crashed", "startup_failed": " fails to start", "unresponsive": " hangs"},
    " keeps restarting",
)


def _unless_parked(metrics: Metrics, series: list[Series]) -> list[Series]:
    return [each for each in series if not metrics.value("lens_profile_paused", each, reason="parked")]


def _down(metrics: Metrics) -> list[Series]:
    down = [each for each in metrics.where("lens_gateway_state", 1) if each.labels["state"] in _DOWN_STATES]
    return _unless_parked(metrics, metrics.switched_on(_GATEWAY_DOWN.key, summed(down, "state")))


def _platforms_down(metrics: Metrics) -> list[Series]:
    down = [
        each
        for each in metrics.switched_on(_PLATFORM_DOWN.key, metrics.where("lens_platform_up", 0))
        if metrics.value("lens_gateway_up", each)
        and not any(metrics.related("lens_platform_info", each, state=state) for state in _INTENDED_STATES)
    ]
    return _unless_parked(metrics, down)


ALERTS = [
    Alert(
        name="LensGatewayDown",
        severity=Severity.CRITICAL,
        thresholds=[_GATEWAY_DOWN],
        # One that is restarted again and again keeps changing its state, which must not start `for` again.
        expr=f"""
        max without (state) (max_over_time(lens_gateway_state{{state=~"{_DOWN}"}}[5m])) == 1
        and ignoring (state) lens_gateway_state{{state=~"{_DOWN}|starting"}} == 1
        {_GATEWAY_DOWN.is_on()}
        {_UNLESS_PARKED}
        """,
        condition=_down,
        wait="2m",
        keep="20s",
        holds_while_unseen=True,
        rests_after_waking=True,
        subject="gateway",
        summary=Text(
            "Profile {profile}: the gateway{how}, so its bots do not answer and its cron jobs do not run.",
            how=Lookup("lens_gateway_state", "profile", _HOW, otherwise=" is down"),
        ),
        action=f"Run `{HERMES} gateway restart`. Its logs/gateway.log says why.",
        over="Profile {profile}: the gateway is no longer down.",
        meaning="A gateway crashed, is unresponsive, or fails to start. `docker stop` also looks like a crash.",
        runbook="""
        - **Look:** `hermes -p PROFILE gateway status`, and `logs/gateway.log` in the profile's folder.
        - **Stop:** [restart it](#stopping-an-agent). If you no longer run a gateway there, turn the alert off for
          that profile.
        """,
    ),
    Alert(
        name="LensPlatformDown",
        thresholds=[_PLATFORM_DOWN],
        expr=f"""
        lens_platform_up == 0
        and ignoring (platform) lens_gateway_up == 1
        {_PLATFORM_DOWN.is_on("platform")}
        unless ignoring (state) lens_platform_info{{state=~"{"|".join(_INTENDED_STATES)}"}}
        {_UNLESS_PARKED}
        """,
        condition=_platforms_down,
        wait="5m",
        keep="1m",
        holds_while_unseen=True,
        rests_after_waking=True,
        muted_by={"LensGatewayDown": "profile"},
        subject="{platform}",
        summary="Profile {profile}: the bot is not connected to {platform}, so nobody there gets an answer. "
        "The usual cause is a revoked token, or a second gateway with the same one.",
        action=f"Mend what logs/gateway.log names, then run `{HERMES} gateway restart`.",
        over="Profile {profile}: the bot's connection to {platform} is no longer down.",
        meaning="A platform of a live gateway is not connected, and neither paused nor disabled.",
        runbook="""
        - **Look:** `logs/gateway.log`. A revoked token, or a second gateway with the same one, is the usual cause.
        - **Stop:** mend that, and restart the gateway. To give up on it, send `/platform pause NAME` in another chat.
        """,
    ),
    Alert(
        name="LensGatewayStopped",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_STOPPED],
        expr=f"""
        lens_gateway_state{{state="stopped"}} == 1
        {_STOPPED.is_on("state")}
        {_UNLESS_PARKED}
        """,
        condition=lambda metrics: _unless_parked(
            metrics, metrics.switched_on(_STOPPED.key, metrics.where("lens_gateway_state", 1, state="stopped"))
        ),
        wait="15m",
        rests_after_waking=True,
        subject="gateway",
        summary="Profile {profile}: the gateway was stopped, so its bots and cron jobs do not run.",
        action=f"If that was not meant, run `{HERMES} gateway start`.",
        over="Profile {profile}: the gateway is no longer stopped.",
        meaning="A gateway was stopped cleanly, and not started again.",
        runbook="""
        - **Look:** `hermes -p PROFILE gateway status`.
        - **Stop:** `hermes -p PROFILE gateway start`, or `gateway run` where it is not installed as a service.
        """,
    ),
    Alert(
        name="LensLongPause",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_PAUSED],
        expr=f"time() - lens_profile_pause_start_timestamp_seconds {_PAUSED.reached('reason')}",
        condition=lambda metrics: metrics.reaching(
            _PAUSED.key, metrics.ages("lens_profile_pause_start_timestamp_seconds")
        ),
        subject="{profile}",
        summary=Text(
            "Profile {profile} has been {how} for {value:duration}, so its bots and cron jobs do no new work.",
            how=Choice("reason", {"parked": "parked"}, "paused"),
        ),
        action=Choice(
            "reason",
            {"parked": f"If it was forgotten, run `{HERMES} gateway start`."},
            f"If it was forgotten, run `{HERMES} resume`, or `hermes resume` if all profiles were paused.",
        ),
        over="Profile {profile} is no longer paused.",
        meaning="A profile has been paused or parked that long.",
    ),
]
