from tests.alerts.case import PROFILE, Case, P, gateway, limit, of, paused, simple
from tests.alerts.promtool import ago, steps

PLATFORM, GATEWAY_UP = of("platform_up", P, 'platform="slack"'), of("gateway_up", P)
CRASHES, STOPS = (of("gateway_recent_starts", P, f'trigger="{trigger}"') for trigger in ("unexplained", "requested"))
FAILING = of("platform_failing_seconds", P, 'platform="slack"')

CASES = [
    simple(
        *("LensLongPause", "paused_seconds", 86_400, of("profile_pause_start_timestamp_seconds", P, 'reason="estop"')),
        [ago(86_400), ago(86_399)],
        "Profile p has been paused for 1d, so its bots and cron jobs do no new work.",
        PROFILE | {"reason": "estop"},
        "/profiles/p",
    ),
    Case(
        "LensGatewayDown",
        limit("gateway_down", 1, P),
        {gateway("crashed"): 1},
        [
            {gateway("crashed"): 0, gateway("stopped"): 1},
            {paused("parked"): 1},
            {gateway("crashed"): 0, gateway("starting"): 1},
            {gateway("crashed"): steps(0, 70, 1, 31)},
            {of("gateway_restart_expected", P): 1},
            {gateway("crashed"): 0, gateway("starting"): 1, CRASHES: 2, STOPS: 3},
            {gateway("crashed"): steps(0, 66, 1, 1, 0, 34), gateway("running"): steps(1, 66, 0, 1, 1, 34)},
        ],
        PROFILE,
        "Profile p: the gateway has crashed, so its bots do not answer and its cron jobs do not run.",
        "/profiles/p",
        severity="critical",
    ),
    Case(
        "LensGatewayRestarting",
        limit("gateway_starts", 4, P),
        {CRASHES: 4, STOPS: 1},
        [{CRASHES: 3}, {CRASHES: 0, STOPS: 7}, {paused("parked"): 1}],
        PROFILE,
        "Profile p: the gateway keeps restarting, which cuts off its chats and cron runs. "
        "It has started 5 times within an hour. It crashes or is killed, often for lack of memory.",
        "/profiles/p",
    ),
    Case(
        "LensGatewayRestarting",
        limit("gateway_starts", 4, P),
        {CRASHES: 1, STOPS: 7},
        [{CRASHES: 0}],
        PROFILE,
        "Profile p: the gateway keeps restarting, which cuts off its chats and cron runs. It has started 8 times "
        "within an hour. Something tells it to stop: a second service, a watchdog or the agent itself.",
        "/profiles/p",
    ),
    Case(
        "LensPlatformUnreachable",
        limit("platform_failing_seconds", 180, P),
        {FAILING: 180, GATEWAY_UP: 1, of("platform_failure_info", P, 'platform="slack",cause="server"'): 1},
        [{FAILING: 179}, {GATEWAY_UP: 0}, {of("platform_info", P, 'platform="slack",state="paused"'): 1}],
        PROFILE | {"platform": "slack"},
        "Profile p: the bot has failed to reach slack for 3m, so it gets no messages from there. "
        "Its servers answer with errors.",
        "/profiles/p?about=slack",
        action="Hermes retries by itself. If slack works for others, run `hermes -p p gateway restart`.",
    ),
    Case(
        "LensPlatformDown",
        limit("platform_down", 1, P),
        {PLATFORM: 0, GATEWAY_UP: 1},
        [
            {PLATFORM: 1},
            {GATEWAY_UP: 0},
            {of("platform_info", P, 'platform="slack",state="paused"'): 1},
            {of("platform_info", P, 'platform="slack",state="disabled"'): 1},
        ],
        PROFILE | {"platform": "slack"},
        "Profile p: the bot is not connected to slack, so nobody there gets an answer. "
        "The usual cause is a revoked token, or a second gateway with the same one.",
        "/profiles/p?about=slack",
    ),
    simple(
        *("LensGatewayStopped", "gateway_stopped", 1, gateway("stopped"), [1, steps(0, 60, 1, 41)]),
        *(
            "Profile p: the gateway was stopped, so its bots and cron jobs do not run.",
            PROFILE | {"state": "stopped"},
            "/profiles/p",
        ),
    ),
]
