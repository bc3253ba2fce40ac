"""How a session ended, by Hermes's `end_reason`. It says nothing of whether the work was right."""

from functools import lru_cache

from lens_exporter.model.sessions import Outcome


@lru_cache(maxsize=64)
def session_outcome(end_reason: str | None) -> Outcome:
    if end_reason is None:
        return Outcome.OPEN
    reason = end_reason.lower()
    if reason == "idle_timeout":  # routine eviction
        return Outcome.CLOSED
    if reason in ("content_filter", "max_runtime") or _has(reason, "error", "fail", "timeout", "incomplete"):
        return Outcome.FAILED
    if _has(reason, "cancel", "interrupt"):
        return Outcome.CANCELLED
    if reason in ("agent_close", "cli_close", "user_exit") or "complete" in reason:
        return Outcome.COMPLETED
    return Outcome.CLOSED


def _has(reason: str, *parts: str) -> bool:
    return any(part in reason for part in parts)
