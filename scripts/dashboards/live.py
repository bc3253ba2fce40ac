"""What runs now, and the state of every profile, gateway, cron job and exporter."""

from grafana_foundation_sdk.builders import stat
from grafana_foundation_sdk.builders.table import Panel

from scripts.dashboards import usage
from scripts.dashboards.layout import Dashboard, Line
from scripts.dashboards.panels import graph, tile
from scripts.dashboards.promql import ALL, By, count, in_step, increase, of_threshold, series, since
from scripts.dashboards.style import (
    AMOUNT,
    ANY_IS_BAD,
    ANY_IS_NOTABLE,
    BAD,
    CASH,
    COUNT,
    FULLNESS,
    GOOD,
    NOTABLE,
    PLAIN,
    SECONDS,
    SHARE,
    SUBSCRIPTION,
    TOKENS,
    USD,
    Words,
    tint,
)
from scripts.dashboards.tables import INSTANCE, PROFILE, Figure, Label, Page, table

_PROFILE = By("instance, profile")
_SESSION, _JOB, _PLATFORM = _PROFILE.plus("session"), _PROFILE.plus("cron_job"), _PROFILE.plus("platform")
_SESSION_INFO, _JOB_INFO = series("lens_session_info"), series("lens_cron_job_info")
_SESSION_ID = Label("Session", "session", page=Page("/sessions/{profile}/{session}", _SESSION_INFO), width=215)
_WAIT_START = series("lens_session_wait_start_timestamp_seconds")
PROJECT = Label("Project", "project", source=_SESSION_INFO)
_TARGET = 'up{job="lens-exporter", instance=~"$instance"}'
_LAPTOP = 'up{job="lens-exporter", instance=~"$instance", sleeps="true"}'
# The series of a host that pushes just vanish when it dies.
_UP = f"({_TARGET} or on (instance) 0 * max_over_time({_TARGET}[1d]))"
_NO_PROFILE = "No exporter answers, or none has found a Hermes profile."

_AGENT_STATES: Words = {
    "waiting_for_approval": ("Waits for approval", NOTABLE),
    "waiting_for_answer": ("Waits for an answer", NOTABLE),
    "tool_running": ("Runs a tool", GOOD),
    "working": ("Working", GOOD),
    "failed": ("Last turn failed", BAD),
    "completed": ("Just finished", PLAIN),
    "idle": ("Idle", PLAIN),
}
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
_JOB_STATES: Words = {
    "4": ("Failing", BAD),
    "3": ("Overdue", BAD),
    "2": ("Undelivered", NOTABLE),
    "1": ("OK", GOOD),
    "0": ("Paused", PLAIN),
}


def _job_state() -> str:
    """The worst of `_JOB_STATES` that holds. A paused job's last failure is no longer a problem."""
    troubles = {4: "failure_streak", 3: "overdue", 2: "last_delivery_failed"}
    enabled = series("lens_cron_job_enabled")
    ranked = [f"{rank} * sgn({series(f'lens_cron_job_{name}')} > 0)" for rank, name in troubles.items()]
    return _JOB.max(" or ".join([f"{enabled} == 0", *ranked, enabled]))


def _burn() -> str:
    """A session's last hour as a share of the nearest of its four runaway thresholds."""
    burns = {
        "session_hourly_cost_usd": series("lens_session_hourly_cost_usd"),
        "session_hourly_list_price_usd": series("lens_session_hourly_list_price_usd"),
        "session_hourly_fresh_tokens": series("lens_session_hourly_tokens", 'lane!="cache_read"'),
        "session_hourly_tokens": series("lens_session_hourly_tokens"),
    }
    # The label keeps `or` from dropping all but the first.
    shares = (
        f'label_replace({of_threshold(_SESSION.sum(burn), name)}, "threshold", "{name}", "", "")'
        for name, burn in burns.items()
    )
    return _SESSION.max(" or ".join(shares))


def running_tile() -> stat.Panel:
    return tile(
        "Sessions running",
        "Sessions with a turn in progress, or with usage in the last 15 minutes. Subagents count toward their parent.",
        ALL.sum(series("lens_running_sessions")),
        COUNT,
    )


def waiting_tile() -> stat.Panel:
    return tile(
        "Waiting for you",
        "Sessions that wait for an answer or, with the plugin, for an approval.",
        count(_WAIT_START),
        COUNT,
        scale=ANY_IS_NOTABLE,
    )


def gateways_tile() -> stat.Panel:
    broken = series("lens_gateway_state", 'state=~"crashed|startup_failed|unresponsive"')
    paused = series("lens_platform_info", 'state="paused"')
    cut_off = (
        f"{series('lens_platform_up')} == 0 and on (instance, profile) {series('lens_gateway_up')} == 1 "
        f"unless on ({_PLATFORM.labels}) {paused}"
    )
    return tile(
        "Gateway faults",
        "Gateways that crashed, failed to start or hang, plus the platforms that a live one has lost. A gateway "
        "that was stopped cleanly is no fault, nor is a paused platform.",
        count(f"{broken} == 1 or {cut_off}"),
        COUNT,
        scale=ANY_IS_BAD,
    )


def cron_tile() -> stat.Panel:
    return tile(
        "Cron faults",
        "Enabled jobs whose last run failed or was not delivered, or that are overdue.",
        count(f"{_job_state()} > 1"),
        COUNT,
        scale=ANY_IS_BAD,
    )


def exporters_tile() -> stat.Panel:
    unreachable = f"{_UP} == 0 unless on (instance) max_over_time({_LAPTOP}[1d])"
    return tile(
        "Exporter faults",
        "Exporters that Prometheus cannot reach or that stopped pushing in the last day, plus collectors that fail. "
        'Their figures are missing or old. A laptop with the label sleeps="true" may be unreachable.',
        count(f"{unreachable} or {series('lens_exporter_collector_up')} == 0"),
        COUNT,
        scale=ANY_IS_BAD,
    )


def _hourly_columns() -> list[Figure]:
    return [
        Figure("Of alert limit", _burn(), SHARE, bar=1, scale=FULLNESS, width=140),
        Figure("Cash", _SESSION.sum(series("lens_session_hourly_cost_usd")), USD, scale=tint(CASH), width=75),
        Figure(
            "List price",
            _SESSION.sum(series("lens_session_hourly_list_price_usd")),
            USD,
            scale=tint(SUBSCRIPTION),
            width=85,
        ),
        Figure("Tokens", _SESSION.sum(series("lens_session_hourly_tokens")), TOKENS, width=80),
    ]


def burning_table(*more: Label) -> Panel:
    return table(
        "Sessions that used most in the last hour",
        "Subagents are included. The bar is the share of the nearest runaway threshold: at 100% the alert fires. "
        "List price is for subscription use and unpriced use, and is not cash.",
        _SESSION,
        f"({_burn()} or 0 * {_SESSION.sum(series('lens_session_hourly_tokens'))}) "
        f"and {_SESSION.sum(series('lens_session_hourly_tokens'))} > 0",
        [_SESSION_ID, PROFILE, *more, *_hourly_columns()],
        empty="No session has used a model in the last hour.",
    )


def _turn(name: str) -> str:
    return _SESSION.max(series(f"lens_active_turn_{name}"))


_TOOL_START = series("lens_tool_start_timestamp_seconds")
_TURNS = table(
    "Turns in progress",
    "The likeliest loop comes first. Repeats are calls in a row to one tool with the same arguments; at 100% of "
    "the loop threshold the alert fires. The tool is the one that has run longest.",
    _SESSION,
    _turn("repeated_calls"),
    [
        _SESSION_ID,
        PROFILE,
        Figure("Running for", since(_turn("start_timestamp_seconds")), SECONDS),
        Figure("Repeats", _turn("repeated_calls"), COUNT),
        Figure(
            "Of loop limit",
            of_threshold(_turn("repeated_calls"), "repeated_calls"),
            SHARE,
            bar=1,
            scale=FULLNESS,
            width=140,
        ),
        Figure("Tool calls", _turn("tool_calls"), COUNT),
        Figure("Subagents", _turn("subagents"), COUNT),
        Figure("Cash", _turn("cost_usd"), USD, scale=tint(CASH)),
        Label("Tool now", "tool", source=since(_TOOL_START), width=170),
        Figure("Tool's time", _SESSION.max(since(_TOOL_START)), SECONDS),
        Figure("Waits for you", _SESSION.max(since(_WAIT_START)), SECONDS, scale=tint(NOTABLE)),
        INSTANCE,
    ],
    empty="No agent is working on a turn now.",
)

_COLLECTORS = series("lens_exporter_collector_up", 'profile!=""')
_DAILY_CASH = _PROFILE.sum(usage.cash("24h"))
_PROFILES = table(
    "Profiles",
    "The one that was active last comes first. The state is the most urgent among the profile's sessions. The bar is "
    "the last 24 hours' cash as a share of the profile's daily threshold.",
    _PROFILE,
    f"{_PROFILE.max(series('lens_profile_last_activity_timestamp_seconds'))} or {_PROFILE.max(_COLLECTORS)}",
    [
        PROFILE,
        Label("Agent", "state", source=series("lens_agent_state") + " == 1", words=_AGENT_STATES),
        Figure("For", since(_PROFILE.max(series("lens_agent_state_start_timestamp_seconds"))), SECONDS),
        Figure("Running", _PROFILE.sum(series("lens_running_sessions")), COUNT),
        Figure("Open sessions", _PROFILE.sum(series("lens_open_sessions")), COUNT),
        Label("Main model", "model", source=series("lens_profile_main_model_info"), width=260),
        Figure("Cash, 24 hours", _DAILY_CASH, USD, scale=tint(CASH)),
        Figure("Of daily limit", of_threshold(_DAILY_CASH, "profile_daily_cost_usd"), SHARE, bar=1, scale=FULLNESS),
        INSTANCE,
    ],
    empty=_NO_PROFILE,
)

_GATEWAYS = table(
    "Gateways",
    "Those that are down come first. The heartbeat needs Hermes 0.19. The cron ticker is due each minute.",
    _PROFILE,
    f"1 - {_PROFILE.max(series('lens_gateway_up'))}",
    [
        PROFILE,
        Label("Gateway", "state", source=series("lens_gateway_state") + " == 1", words=_GATEWAY_STATES),
        Figure("Up for", since(_PROFILE.max(series("lens_gateway_start_timestamp_seconds"))), SECONDS),
        Figure("Heartbeat age", since(_PROFILE.max(series("lens_gateway_heartbeat_timestamp_seconds"))), SECONDS),
        Figure("Cron tick age", since(_PROFILE.max(series("lens_cron_ticker_heartbeat_timestamp_seconds"))), SECONDS),
        INSTANCE,
    ],
    empty="No chosen profile has a gateway set up.",
)

_PLATFORMS = table(
    "Platforms",
    "A platform is connected only while its gateway is up, whatever state the gateway last recorded.",
    _PLATFORM,
    f"1 - {_PLATFORM.max(series('lens_platform_up'))}",
    [
        Label("Platform", "platform"),
        Figure(
            "Connected",
            _PLATFORM.max(series("lens_platform_up")),
            COUNT,
            words={"1": ("Yes", GOOD), "0": ("No", BAD)},
        ),
        Label("Last recorded", "state", source=series("lens_platform_info")),
        PROFILE,
        INSTANCE,
    ],
    empty="No gateway has recorded a messaging platform.",
)


def _job(name: str) -> str:
    return _JOB.max(series(f"lens_cron_job_{name}"))


_JOBS = table(
    "Cron jobs",
    "Those in trouble come first. Runs and cash are for the dashboard's time range. A negative time to the next run "
    "means that the job is late.",
    _JOB,
    _job_state(),
    [
        Label("Job", "name", source=_JOB_INFO, page=Page("/cron/{profile}/{cron_job}", _JOB_INFO), width=215),
        PROFILE,
        Figure("State", _job_state(), COUNT, words=_JOB_STATES),
        Figure("Failed in a row", _job("failure_streak"), COUNT, scale={None: PLAIN, 1: BAD}),
        Label("Schedule", "schedule", source=_JOB_INFO),
        Figure("Since success", since(_job("last_success_timestamp_seconds")), SECONDS),
        Figure("Next run in", f"{_job('next_run_timestamp_seconds')} - time()", SECONDS),
        Figure("Last run took", _job("last_run_duration_seconds"), SECONDS),
        Figure("Runs", _JOB.sum(increase("lens_cron_runs_total")), COUNT, width=70),
        Figure("Cash", _JOB.sum(increase("lens_cron_cost_usd_total")), USD, scale=tint(CASH), width=80),
        INSTANCE,
    ],
    empty="No chosen profile has a cron job.",
)

_INSTANCE = By("instance")
_EXPORTERS = table(
    "Exporters",
    "One for each Hermes host. A rise in records that could not be read, in the dashboard's time range, may mean "
    "that Hermes has changed a format. `lens-exporter doctor` on the host says what is wrong.",
    _INSTANCE,
    f"1 - {_INSTANCE.max(_UP)}",
    [
        INSTANCE,
        Figure("Reachable", _INSTANCE.max(_UP), COUNT, words={"1": ("Yes", GOOD), "0": ("No", BAD)}),
        Label("Version", "version", source=series("lens_exporter_build_info")),
        Figure(
            "Collectors failing",
            _INSTANCE.sum(f"1 - {series('lens_exporter_collector_up')}"),
            COUNT,
            scale=ANY_IS_BAD,
        ),
        Figure(
            "Config",
            _INSTANCE.max(series("lens_exporter_config_last_reload_successful")),
            COUNT,
            words={"1": ("Loaded", GOOD), "0": ("Bad; the last good one is in use", BAD)},
        ),
        *(
            Figure(
                title,
                f"{_INSTANCE.sum(increase(name))} or 0 * {_INSTANCE.max(series('lens_exporter_build_info'))}",
                COUNT,
                scale=ANY_IS_NOTABLE,
            )
            for title, name in (
                ("Unreadable rows", "lens_exporter_skipped_rows_total"),
                ("Unreadable log lines", "lens_exporter_unread_log_lines_total"),
            )
        ),
    ],
    empty="Prometheus has no scrape job called lens-exporter.",
)

DASHBOARD = Dashboard(
    "live",
    "Live and fleet",
    "What runs now, and are the gateways and cron jobs well?",
    "6h",
    [
        Line(
            3,
            running_tile(),
            tile(
                "Past a runaway limit",
                "Sessions whose last hour is at or past a threshold for cash, list price or tokens.",
                count(f"{_burn()} >= 1"),
                COUNT,
                scale=ANY_IS_BAD,
            ),
            tile(
                "Looping",
                "Turns that have repeated one tool call at least as often as the profile's threshold.",
                count(f"{of_threshold(_turn('repeated_calls'), 'repeated_calls')} >= 1"),
                COUNT,
                scale=ANY_IS_BAD,
            ),
            waiting_tile(),
            gateways_tile(),
            cron_tile(),
            exporters_tile(),
            widths=[4, 4, 3, 4, 3, 3, 3],
        ),
        "Sessions",
        Line(
            8,
            burning_table(
                Label("Source", "source", source=_SESSION_INFO),
                PROJECT,
                Label("Model", "model", source=_SESSION_INFO, width=260),
                INSTANCE,
            ),
        ),
        Line(8, _TURNS),
        Line(
            7,
            graph(
                "Sessions running, by profile",
                "The most that ran at once in each step.",
                {"{{profile}}": By("profile").sum(f"max_over_time({in_step('lens_running_sessions')})")},
                COUNT,
                empty=_NO_PROFILE,
            ),
            graph(
                "Turns finished per hour, by outcome",
                "Subagents' turns are included. A limited turn ran into Hermes's cap on iterations.",
                {"{{outcome}}": By("outcome").hourly("lens_turns_finished_total")},
                AMOUNT,
                empty="No turn has finished in this time range.",
                words={
                    "completed": ("Completed", GOOD),
                    "failed": ("Failed", BAD),
                    "interrupted": ("Interrupted", "gray"),
                    "limited": ("Limited", NOTABLE),
                    "abandoned": ("Abandoned", "dark-red"),
                },
            ),
        ),
        "Fleet",
        Line(6, _PROFILES),
        Line(6, _GATEWAYS, _PLATFORMS, widths=[13, 11]),
        Line(9, _JOBS),
        Line(4, _EXPORTERS),
    ],
)
