"""Why a session cost what it did, and which Hermes setting governs each reason."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from lens_exporter.common.clock import DAY
from lens_exporter.judge.context_weight import CHARS_PER_TOKEN
from lens_exporter.model.usage import Rates

LEAST_USD = 0.5  # a cheaper session needs no explaining
_LEAST_LOGGED_CALLS, _REREAD_SHARE, _MISS_SHARE = 20, 0.5, 0.4
_TOOL_SHARE, _TOOL_TOKENS = 0.3, 20_000
_HELPER_USD, _LONG_CALLS, _COMPRESSED_RATIO = 0.5, 200, 0.7


class Reason(StrEnum):
    CONTEXT_REREADS = "context_rereads"
    CACHE_MISSES = "cache_misses"
    HEAVY_TOOL_RESULTS = "heavy_tool_results"
    HELPER_TASK_COST = "helper_task_cost"
    LONG_SESSION = "long_session"


class LoggedCall(NamedTuple):
    prompt_tokens: int  # those read from the cache included
    cache_read_tokens: int
    output_tokens: int
    rates: Rates | None


class SessionSpend(NamedTuple):
    usd: float | None  # cash and list price together; None where unpriced
    logged_calls: Sequence[LoggedCall] = ()  # in order
    result_chars: Mapping[str, int] = {}  # by tool
    helper_usd: Mapping[str, float] = {}  # by task
    recorded_calls: int = 0
    seconds: float = 0  # from its start to its last activity


class CostSplit(NamedTuple):
    uncached_prompt: float
    cache_read: float
    output: float


class Finding(NamedTuple):
    """A number that does not belong to the reason is None."""

    reason: Reason
    setting: str | None = None
    subject: str | None = None  # the tool, or the helper task
    usd: float | None = None
    share: float | None = None
    tokens: float | None = None
    calls: int | None = None
    compressions: int | None = None
    seconds: float | None = None


def split_cost(calls: Sequence[LoggedCall]) -> CostSplit:
    """Of the calls that have a price."""
    uncached = cached = output = 0.0
    for call in calls:
        if call.rates:
            uncached += (call.prompt_tokens - _cached(call)) * call.rates.input
            cached += _cached(call) * call.rates.cache_read
            output += call.output_tokens * call.rates.output
    return CostSplit(uncached / 1e6, cached / 1e6, output / 1e6)


def why_it_cost(session: SessionSpend) -> list[Finding]:
    if session.usd is not None and session.usd < LEAST_USD:
        return []
    findings = [*_prompt_findings(session.logged_calls), *_tool_findings(session.result_chars)]
    for task, usd in sorted(session.helper_usd.items(), key=lambda each: (-each[1], each[0])):
        if usd >= _HELPER_USD:
            findings.append(Finding(Reason.HELPER_TASK_COST, f"auxiliary.{task}.model", task, usd))
    if session.seconds >= DAY and session.recorded_calls >= _LONG_CALLS:
        findings.append(Finding(Reason.LONG_SESSION, calls=session.recorded_calls, seconds=session.seconds))
    return findings


def was_compressed(prompt_tokens: int, next_prompt_tokens: int) -> bool:
    return next_prompt_tokens < _COMPRESSED_RATIO * prompt_tokens


def _cached(call: LoggedCall) -> int:
    return min(max(call.cache_read_tokens, 0), call.prompt_tokens)


def _prompt_findings(calls: Sequence[LoggedCall]) -> Iterator[Finding]:
    split = split_cost(calls)
    if len(calls) < _LEAST_LOGGED_CALLS or not (total := sum(split)):
        return
    if (share := split.cache_read / total) >= _REREAD_SHARE:
        yield Finding(
            Reason.CONTEXT_REREADS,
            "compression.threshold_tokens",
            usd=split.cache_read,
            share=share,
            tokens=sum(map(_cached, calls)),
            calls=len(calls),
            compressions=sum(was_compressed(a.prompt_tokens, b.prompt_tokens) for a, b in pairwise(calls)),
        )
    # Where reading the cache is no cheaper, there is nothing to miss.
    cacheable = [call for call in calls if call.rates and call.rates.cache_read < call.rates.input]
    missed = split_cost(cacheable).uncached_prompt
    if missed / total >= _MISS_SHARE:
        tokens = sum(call.prompt_tokens - _cached(call) for call in cacheable)
        yield Finding(Reason.CACHE_MISSES, usd=missed, share=missed / total, tokens=tokens, calls=len(calls))


def _tool_findings(result_chars: Mapping[str, int]) -> Iterator[Finding]:
    chars, tool = max(((chars, tool) for tool, chars in result_chars.items()), default=(0, ""))
    tokens = chars / CHARS_PER_TOKEN
    if tokens >= _TOOL_TOKENS and (share := chars / sum(result_chars.values())) >= _TOOL_SHARE:
        setting = "compression.proactive_prune_min_result_chars"
        yield Finding(Reason.HEAVY_TOOL_RESULTS, setting, tool, share=share, tokens=tokens)
