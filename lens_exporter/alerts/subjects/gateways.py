"""Gateways, their chat platforms, and what the owner has stopped on purpose."""

from lens_exporter.alerts.alert import Alert, Kind, Severity, Threshold, switch
from lens_exporter.alerts.metrics import Metrics, Series, summed
from lens_exporter.alerts.phrases import HERMES, PLATFORM_PAGE, PROFILE_PAGE
from lens_exporter.alerts.text import Choice, Lookup, Text

TITLE = "Gateways"

# For `muted_by`, in alerts about what a gateway runs.
GATEWAY_EXPLAINS = {"LensGatewayDown": "profile", "LensGatewayRestarting": "profile"}

_GATEWAY_DOWN, _PLATFORM_DOWN = switch("gateway_down"), switch("platform_down")
_STOPPED, _PAUSED = switch("gateway_stopped"), Threshold("paused_seconds", "1d", Kind.SECONDS)
_RESTARTS = Threshold("gateway_starts", "4")
_FAILING = Threshold("platform_failing_seconds", "3m", Kind.SECONDS)

_STARTS = "lens_gateway_recent_starts"
# After so many, `starting` is no sign of recovery, and must not begin the alert's wait again.
_FAILED_STARTS = 3
_DOWN_STATES = ("crashed", "startup_failed", "unresponsive")
_DOWN = "|".join(_DOWN_STATES)
_INTENDED_STATES = ("paused", "disabled")
# A parked profile may have the files of a gateway of its own from long ago.
_UNLESS_PARKED = 'unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1'
_UNLESS_INTENDED = f'unless ignoring (state) lens_platform_info{{state=~"{"|".join(_INTENDED_STATES)}"}}'
_HOW = Choice(
    "state",
    {"crashed": " has crashed", "startup_failed": " fails to start", "unresponsive": " hangs"},
    " keeps restarting",
)
_WHY_RESTARTING = Choice(
    "trigger",
    {"requested": "Something tells it to stop: a second service, a watchdog or the agent itself."},
    "It crashes or is killed, often for lack of memory.",
)
_WHY_UNREACHABLE = Choice(
    "cause",
    {
        "server": " Its servers answer with errors.",
        "network": " The network does not reach it.",
        "auth": " It refuses the bot's token.",
        "conflict": " Another program polls with the same token.",
    },
)
_MEND_BY_LOG = f"Mend what `{HERMES} logs gateway` names, then run `{HERMES} gateway restart`."
_MEND_UNREACHABLE = Choice(
    "cause",
    {
        "server": f"Hermes retries by itself. If {{platform}} works for others, run `{HERMES} gateway restart`.",
        "network": f"Check this machine's network, VPN and proxy, then run `{HERMES} gateway restart`.",
        "auth": f"Give it a new token with `{HERMES} gateway setup`.",
        "conflict": "Stop the second gateway, which may be on another machine, or give it a bot of its own.",
    },
    _MEND_BY_LOG,
)


def _unless_parked(metrics: Metrics, series: list[Series]) -> list[Series]:
    return [each for each in series if not metrics.value("lens_profile_paused", each, reason="parked")]


def _down(metrics: Metrics) -> list[Series]:
    def is_down(state: Series) -> bool:
        if state.labels["state"] == "starting":
            return (metrics.value(_STARTS, state, trigger="unexplained") or 0) >= _FAILED_STARTS
        return state.labels["state"] in _DOWN_STATES and not metrics.value("lens_gateway_restart_expected", state)

    down = summed(filter(is_down, metrics.where("lens_gateway_state", 1)), "state")
    return _unless_parked(metrics, metrics.switched_on(_GATEWAY_DOWN.key, down))


def _restarting(metrics: Metrics) -> list[Series]:
    unexplained = metrics.reaching(_RESTARTS.key, summed(metrics.series(_STARTS, trigger="unexplained"), "trigger"))
    of_any_kind = summed(metrics.series(_STARTS), "trigger")
    reached = [each.labels for each in unexplained + metrics.reaching(_RESTARTS.key, of_any_kind, times=2)]
    return _unless_parked(metrics, [each for each in of_any_kind if each.labels in reached])


def _meant_to_work(metrics: Metrics, platforms: list[Series]) -> list[Series]:
    """Those of a live gateway that are neither paused nor disabled."""
    meant = [
        each
        for each in platforms
        if metrics.value("lens_gateway_up", each)
        and not any(metrics.related("lens_platform_info", each, state=state) for state in _INTENDED_STATES)
    ]
    return _unless_parked(metrics, meant)


ALERTS = [
    Alert(
        name="LensGatewayDown",
        severity=Severity.CRITICAL,
        thresholds=[_GATEWAY_DOWN],
        expr=f"""
        max without (state) (
          lens_gateway_state{{state=~"{_DOWN}"}} unless ignoring (state) lens_gateway_restart_expected == 1
          or lens_gateway_state{{state="starting"}}
            and ignoring (state, trigger) {_STARTS}{{trigger="unexplained"}} >= {_FAILED_STARTS}
        ) == 1
        {_GATEWAY_DOWN.is_on()}
        {_UNLESS_PARKED}
        """,
        condition=_down,
        wait="20s",
        keep="20s",
        holds_while_unseen=True,
        rests_after_waking=True,
        muted_by={"LensGatewayRestarting": "profile"},
        subject="gateway",
        summary=Text(
            "Profile {profile}: the gateway{how}, so its bots do not answer and its cron jobs do not run.",
            how=Lookup("lens_gateway_state", "profile", _HOW, otherwise=" is down"),
        ),
        action=f"Run `{HERMES} gateway restart`. `{HERMES} logs gateway` may say why.",
        over="Profile {profile}: the gateway is no longer down.",
        page=PROFILE_PAGE,
        meaning="A gateway crashed, is unresponsive, or fails to start. After `docker stop`, another signal or a "
        "reboot, it has 3 minutes to be back.",
        runbook="""
        - **Look:** `hermes -p PROFILE gateway status`, and `logs/gateway.log` in the profile's folder.
        - **Stop:** [restart it](#stopping-an-agent). If you no longer run a gateway there, turn the alert off for
          that profile.
        """,
    ),
    Alert(
        name="LensGatewayRestarting",
        severity=Severity.CRITICAL,
        thresholds=[_RESTARTS],
        expr=f"""
        sum without (trigger) ({_STARTS})
        and (
          sum without (trigger) ({_STARTS}{{trigger="unexplained"}}) {_RESTARTS.reached()}
          or sum without (trigger) ({_STARTS}) {_RESTARTS.reached(times=2)}
        )
        {_UNLESS_PARKED}
        """,
        condition=_restarting,
        keep="20s",
        holds_while_unseen=True,
        subject="gateway",
        summary=Text(
            "Profile {profile}: the gateway keeps restarting, which cuts off its chats and cron runs. "
            "It has started {value:#time} within an hour. {why}",
            why=Lookup(_STARTS, "profile", _WHY_RESTARTING),
        ),
        action=f"Run `{HERMES} gateway stop` to break the loop. `{HERMES} logs gateway` shows how each run ends.",
        over="Profile {profile}: the gateway no longer keeps restarting.",
        page=PROFILE_PAGE,
        meaning="A gateway started so often in an hour, never 15 minutes apart. It takes twice as many if the log "
        "shows that it was told to stop.",
        runbook="""
        - **Look:** the lines before each `Starting Hermes Gateway` in `logs/gateway.log`. With no sign of an end, it
          was killed: `journalctl -k` tells of a lack of memory. `--replace takeover` means that two services run it.
        - **Stop:** `hermes -p PROFILE gateway stop`. The alert ends 15 minutes after the last start.
        """,
    ),
    Alert(
        name="LensPlatformUnreachable",
        thresholds=[_FAILING],
        expr=f"""
        lens_platform_failing_seconds {_FAILING.reached("platform")}
        and ignoring (platform) lens_gateway_up == 1
        {_UNLESS_INTENDED}
        {_UNLESS_PARKED}
        """,
        condition=lambda metrics: _meant_to_work(
            metrics, metrics.reaching(_FAILING.key, metrics.series("lens_platform_failing_seconds"))
        ),
        keep="20s",
        holds_while_unseen=True,
        rests_after_waking=True,
        muted_by=GATEWAY_EXPLAINS,
        subject="{platform}",
        summary=Text(
            "Profile {profile}: the bot has failed to reach {platform} for {value:duration}, so it gets no messages "
            "from there.{why}",
            why=Lookup("lens_platform_failure_info", "profile platform", _WHY_UNREACHABLE),
        ),
        action=Lookup("lens_platform_failure_info", "profile platform", _MEND_UNREACHABLE, otherwise=_MEND_BY_LOG),
        over="Profile {profile}: the bot no longer fails to reach {platform}.",
        page=PLATFORM_PAGE,
        meaning="The log shows a platform failing to poll or reconnect for that long, even if it is `connected`.",
        runbook="""
        - **Look:** the platform's lines in `logs/gateway.log`, and its status page.
        - **Stop:** Hermes retries by itself. Most platforms log no recovery, so the alert ends 3 minutes after the
          last failure.
        """,
    ),
    Alert(
        name="LensPlatformDown",
        thresholds=[_PLATFORM_DOWN],
        expr=f"""
        lens_platform_up == 0
        and ignoring (platform) lens_gateway_up == 1
        {_PLATFORM_DOWN.is_on("platform")}
        {_UNLESS_INTENDED}
        {_UNLESS_PARKED}
        """,
        condition=lambda metrics: _meant_to_work(
            metrics, metrics.switched_on(_PLATFORM_DOWN.key, metrics.where("lens_platform_up", 0))
        ),
        wait="5m",
        keep="1m",
        holds_while_unseen=True,
        rests_after_waking=True,
        muted_by=GATEWAY_EXPLAINS | {"LensPlatformUnreachable": "profile platform"},
        subject="{platform}",
        summary="Profile {profile}: the bot is not connected to {platform}, so nobody there gets an answer. "
        "The usual cause is a revoked token, or a second gateway with the same one.",
        action=_MEND_BY_LOG,
        over="Profile {profile}: the bot's connection to {platform} is no longer down.",
        page=PLATFORM_PAGE,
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
        page=PROFILE_PAGE,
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
            f"If it was forgotten, run `{HERMES} resume`, or `{{hermes}} resume` if all profiles were paused.",
        ),
        over="Profile {profile} is no longer paused.",
        page=PROFILE_PAGE,
        meaning="A profile has been paused or parked that long.",
    ),
]
