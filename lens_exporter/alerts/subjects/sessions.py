"""Sessions that wait, or have grown too large."""

from lens_exporter.alerts.alert import Alert, Kind, Severity, Threshold, switch
from lens_exporter.alerts.metrics import Metrics, Series, summed
from lens_exporter.alerts.phrases import HERMES, PROFILE_PAGE, SESSION, SESSION_PAGE, STOP_SESSION
from lens_exporter.alerts.text import Choice, Text

TITLE = "Sessions"

_WAITING = Threshold("waiting_seconds", "5m", Kind.SECONDS)
_TOOL_RUNNING = Threshold("tool_running_seconds", "15m", Kind.SECONDS)
_DISTRESS, _OPEN_TOKENS = Threshold("compression_distress_sessions", "1"), Threshold("open_session_tokens", "5M")
_BLOCKED, _QUEUED = switch("chat_blocked"), "lens_blocked_chat_queued_messages"
# The one waits for a person, and the other for subagents, whose own tools show.
_WAITING_TOOLS = ("clarify", "delegate_task")


def _slow_tools(metrics: Metrics) -> list[Series]:
    running = metrics.ages("lens_tool_start_timestamp_seconds")
    return metrics.reaching(_TOOL_RUNNING.key, [each for each in running if each.labels["tool"] not in _WAITING_TOOLS])


def _large_open_sessions(metrics: Metrics) -> list[Series]:
    large = metrics.reaching(_OPEN_TOKENS.key, summed(metrics.series("lens_session_tokens"), "lane"))
    return [each for each in large if metrics.related("lens_session_flagged", each, reason="long_open")]


ALERTS = [
    Alert(
        name="LensChatBlocked",
        thresholds=[_BLOCKED],
        expr=f"{_QUEUED} {_BLOCKED.is_on('session')}",
        condition=lambda metrics: metrics.switched_on(_BLOCKED.key, metrics.series(_QUEUED)),
        wait="2m",
        subject="{session:id}",
        summary=Text(
            "Profile {profile}: session {session:id} lost a turn in a crash, and answers nothing until that turn is "
            "discarded.{queued}",
            queued=Choice("value", {"0": ""}, " It has {value:#message} waiting."),
        ),
        action=f"Send /discard in that chat, or run `{HERMES} sessions discard {{session:whole_argument}} --yes`.",
        over="Profile {profile}: session {session:id} is no longer reported as blocked.",
        page=SESSION_PAGE,
        meaning="A chat takes no message, as one of its turns was lost in a crash.",
        runbook="""
        - **Look:** the session's page shows how far the turn got. Hermes does not run it again.
        - **Stop:** send `/discard` in the chat, or run `hermes -p PROFILE sessions discard SESSION --yes`.
        """,
    ),
    Alert(
        name="LensLongWait",
        thresholds=[_WAITING],
        expr=f"""
        time() - lens_session_wait_start_timestamp_seconds
          {_WAITING.reached("session")}
        """,
        condition=lambda metrics: metrics.reaching(
            _WAITING.key, metrics.ages("lens_session_wait_start_timestamp_seconds")
        ),
        subject="{session}",
        summary=Text(
            "Profile {profile}: {who} has waited {value:duration} for a person to approve or answer.", who=SESSION
        ),
        action="Answer it in its chat or terminal.",
        over="Profile {profile}: session {session:id} is no longer waiting.",
        page=SESSION_PAGE,
        meaning="An agent has waited that long for an approval or an answer.",
        runbook="""
        - **Look:** the Activity page shows which it is. By default, Hermes itself gives up on an approval after a
          minute (`approvals.timeout`), and on a question after two in a terminal (`clarify.timeout`) or an hour in a
          chat (`agent.clarify_timeout`).
        - **Stop:** answer it, or [stop the agent](#stopping-an-agent).
        """,
    ),
    Alert(
        name="LensSlowTool",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_TOOL_RUNNING],
        expr=f"""
        time() - lens_tool_start_timestamp_seconds{{tool!~"{"|".join(_WAITING_TOOLS)}"}}
          {_TOOL_RUNNING.reached("session", "tool")}
        """,
        condition=_slow_tools,
        rests_after_waking=True,
        subject="{session}",
        summary=Text(
            "Profile {profile}: {who} has waited {value:duration} for the tool {tool}, which may be stuck.", who=SESSION
        ),
        action=STOP_SESSION,
        over="Profile {profile}: the tool {tool} of session {session:id} has ended.",
        page=SESSION_PAGE,
        meaning="A tool has run that long.",
        runbook="""
        - **Look:** the Activity page. A command may be waiting for input that will never come.
        - **Stop:** [stop the agent](#stopping-an-agent).
        """,
    ),
    Alert(
        name="LensCompressionDistress",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_DISTRESS],
        expr=f"lens_compression_distress_sessions {_DISTRESS.reached('reason')}",
        condition=lambda metrics: metrics.reaching(_DISTRESS.key, metrics.series("lens_compression_distress_sessions")),
        wait="15m",
        subject="compression",
        summary="Profile {profile}: Hermes cannot shorten {value:#session} ({reason}), so each call stays large.",
        action="Check that the model under `auxiliary.compression` in Hermes's config works.",
        over="Profile {profile}: compression works again.",
        page=PROFILE_PAGE + "?about={reason:url}",
        meaning="So many sessions have trouble compressing their context.",
        runbook="""
        - **Look:** check that `auxiliary.compression.model` in Hermes's config works, and has a large enough context.
        - **Stop:** mend that, or begin a new session with `/new`.
        """,
    ),
    Alert(
        name="LensLargeOpenSession",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_OPEN_TOKENS],
        expr=f"""
        sum without (lane) (lens_session_tokens) {_OPEN_TOKENS.reached("session")}
        and ignoring (reason) lens_session_flagged{{reason="long_open"}}
        """,
        condition=_large_open_sessions,
        subject="{session}",
        summary=Text(
            "Profile {profile}: {who} has been open for over a day, and has used {value:large} tokens. "
            "Each new message sends its context again.",
            who=SESSION,
        ),
        action="Send /new in its chat.",
        over="Profile {profile}: the large session {session:id} has ended.",
        page=SESSION_PAGE,
        meaning="A session that has been open for over a day has used that many tokens. Less than 5M acts as 5M.",
        runbook="""
        - **Look:** its page charts the prompt's size.
        - **Stop:** send `/new` in its chat.
        """,
    ),
]
