"""The lines of `agent.log` in which a gateway starts or is told to stop, and a platform loses or finds its connection.

Each platform's adapter has its own words, and most log nothing when they recover. So a failure comes with the time
within which the next must follow if the trouble goes on.
"""

import re

from lens_exporter.model.gateways import ConnectionCause
from lens_exporter.model.logs import LogEvent, LogKind

# A minute is the longest pause of an adapter between two attempts, and an attempt may take 90 s to time out.
_NEXT_FAILURE_SECONDS = 150
_NEXT_POLL_SECONDS = 90  # for adapters that poll every few seconds, whatever happens
_QUICK_POLLERS = ("email", "matrix")

_STOP = re.compile(
    r"Received \w+ (?:as a planned|— initiating shutdown)|Stopping gateway for restart"
    r"|Shutdown context: signal="  # the only one that a log at the level WARNING has
)
# As in "[Telegram] ", "[QQBot:123] ", "Matrix: " and "Signal SSE: ".
_ADAPTER = re.compile(r"\[(\w{2,24})(?::[^]]*)?\] |(Matrix|Mattermost|Signal|SimpleX|Telegram):? ")
_FAILURE = re.compile(
    r"network error \(attempt|polling (?:conflict|degraded|could not|reconnect failed|retry \S+ failed)"
    r"|polling (?:error|_redact_telegram_error_text\(error\)):"  # the second is 0.19's slip for the first
    r"|Socket Mode (?:unhealthy|reconnect failed)|Discord Gateway WebSocket (?:remained )?unhealthy"
    r"|(?:WebSocket|WS|Stream|Stream client|sync|poll|IMAP fetch) error"
    r"|(?:SSE|WS): (?:\w+ )?(?:error|connection closed)"
    r"|Reconnect(?:ion| attempt \d+)? (?:failed|timed out)|getUpdates failed|Pub/Sub stream died",
    re.IGNORECASE,
)
_FIRST_ATTEMPT = re.compile(r"(?:network error \(attempt |polling conflict \()1/")
_RETRY = re.compile(r"polling (?:restarted|resumed) after ")
_RECOVERY = re.compile(
    r"(?:Socket Mode |WebSocket |Pub/Sub stream |SSE: |WS: )?(?:re)?connected\b|polling confirmed healthy",
    re.IGNORECASE,
)
# The gateway's own lines, once an adapter has given up.
_GATEWAY_RETRY = re.compile(r"Reconnect (\w{2,24}) (?:failed|error: .*), next retry in (\d{1,4})s")
_GATEWAY_CONNECTED = re.compile(r"✓ (\w{2,24}) (?:re)?connected")
_CAUSES = {
    ConnectionCause.CONFLICT: re.compile(r"conflict|terminated by other", re.IGNORECASE),
    ConnectionCause.AUTH: re.compile(r"unauthorized|invalid.?(?:token|auth)|authenticat|\b401\b", re.IGNORECASE),
    ConnectionCause.SERVER: re.compile(r"bad gateway|service unavailable|server error|\b50[0234]\b", re.IGNORECASE),
    ConnectionCause.NETWORK: re.compile(
        r"timed? ?out|connect ?error|cannot connect|unreachable|name resolution|getaddrinfo|not known", re.IGNORECASE
    ),
}

# How these lines begin, in five characters at most.
GATEWAY_OPENINGS = ("[", "✓", "Start", "Recei", "Stopp", "Shutd", "Recon", "Teleg", "Matri", "Matte", "Signa", "Simpl")


def parse_gateway_line(message: str) -> LogEvent | None:
    if adapter := _ADAPTER.match(message):
        words = message[adapter.end() :].removeprefix("Telegram ")
        return _adapter_line((adapter[1] or adapter[2]).lower(), words)
    if message.startswith("Starting Hermes Gateway"):
        return LogEvent(LogKind.GATEWAY_START)
    if _STOP.match(message):
        return LogEvent(LogKind.GATEWAY_STOP)
    if connected := _GATEWAY_CONNECTED.match(message):
        return LogEvent(LogKind.PLATFORM_CONNECTED, platform=connected[1])
    if retry := _GATEWAY_RETRY.match(message):
        next_within = int(retry[2]) + _NEXT_FAILURE_SECONDS
        return LogEvent(LogKind.PLATFORM_FAILURE, platform=retry[1], detail=_cause(message), seconds=next_within)
    return None


def platform_key(name: str) -> str:
    """The same for the log's `GoogleChat` and the state file's `google_chat`."""
    return name.lower().replace("_", "")


def _adapter_line(platform: str, message: str) -> LogEvent | None:
    if _FAILURE.match(message):
        kind = LogKind.PLATFORM_FIRST_FAILURE if _FIRST_ATTEMPT.search(message) else LogKind.PLATFORM_FAILURE
        next_within = _NEXT_POLL_SECONDS if platform in _QUICK_POLLERS else _NEXT_FAILURE_SECONDS
        return LogEvent(kind, platform=platform, detail=_cause(message), seconds=next_within)
    if _RETRY.match(message):
        return LogEvent(LogKind.PLATFORM_RETRY, platform=platform)
    return LogEvent(LogKind.PLATFORM_CONNECTED, platform=platform) if _RECOVERY.match(message) else None


def _cause(message: str) -> ConnectionCause:
    return next((cause for cause, words in _CAUSES.items() if words.search(message)), ConnectionCause.OTHER)
