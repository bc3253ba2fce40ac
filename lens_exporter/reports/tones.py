"""Which of our words for a state are good or bad news."""

_WORDS = {
    "bad": "critical failed crashed startup_failed down over over_pace unauthorized abandoned recurring",
    "warn": "warning denied limited interrupted cancelled at_risk watch overdue undelivered burst degraded "
    "unresponsive waiting waiting_for_approval waiting_for_answer rate_limited unreachable bad_reply unreadable "
    "unpriced reported missed given_up unexplained tool_failed less_reliable current_unproven",
    "good": "ok up connected ended completed on_pace as_reliable",
    "busy": "running working tool_running starting",
}
_TONES = {word: tone for tone, words in _WORDS.items() for word in words.split()}


def tone_of(state: str | None) -> str:
    return _TONES.get(state or "", "calm")
