from tests.alerts.case import PROFILE, SESSION, SESSION_PAGE, Case, P, S, lane, limit, of, simple
from tests.alerts.promtool import ago

TOOL = of("tool_start_timestamp_seconds", S, 'tool="terminal"')
FLAG = of("session_flagged", S, 'reason="long_open"')

CASES = [
    Case(
        "LensChatBlocked",
        limit("chat_blocked", 1, P),
        {of("blocked_chat_queued_messages", S): 0},
        [{of("blocked_chat_queued_messages", S): None}],
        SESSION,
        "Profile p: session s 1/é lost a turn in a crash, and answers nothing until that turn is discarded.",
        SESSION_PAGE,
        action="Send /discard in that chat, or run `hermes -p p sessions discard s?1?? --yes`.",
    ),
    simple(
        *("LensLongWait", "waiting_seconds", 300, of("session_wait_start_timestamp_seconds", S), [ago(300), ago(299)]),
        "Profile p: session s 1/é has waited 5m for a person to approve or answer.",
    ),
    Case(
        "LensSlowTool",
        limit("tool_running_seconds", 900, P),
        {TOOL: ago(900)},
        [{TOOL: ago(899)}, {TOOL: None, TOOL.replace("terminal", "clarify"): ago(900)}],
        SESSION | {"tool": "terminal"},
        "Profile p: session s 1/é has waited 15m for the tool terminal, which may be stuck.",
        SESSION_PAGE,
    ),
    simple(
        *("LensCompressionDistress", "compression_distress_sessions", 1),
        *(of("compression_distress_sessions", P, 'reason="fallback"'), [1, 0]),
        *(
            "Profile p: Hermes cannot shorten 1 session (fallback), so each call stays large.",
            PROFILE | {"reason": "fallback"},
            "/profiles/p?about=fallback",
        ),
    ),
    Case(
        "LensLargeOpenSession",
        limit("open_session_tokens", 8e6, P),
        {FLAG: 1, lane("input", "session_tokens"): 7e6, lane("output", "session_tokens"): 1e6},
        [{lane("output", "session_tokens"): 9e5}, {FLAG: None, FLAG.replace("long_open", "reaped"): 1}],
        SESSION,
        "Profile p: session s 1/é has been open for over a day, and has used 8M tokens. "
        "Each new message sends its context again.",
        SESSION_PAGE,
    ),
]
