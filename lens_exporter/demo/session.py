"""One session of a made-up agent. Each of its steps leaves the rows and log lines that Hermes's would."""

import json
import time
from collections.abc import Generator, Iterable
from typing import Any, NamedTuple

from lens_exporter.demo.cast import FLASH, Bot, Model
from lens_exporter.demo.files import AMOUNTS, Message, ProfileFiles, Row
from lens_exporter.demo.people import sender_columns
from lens_exporter.demo.timeline import Script, Timeline
from lens_exporter.demo.vendors import Vendors
from lens_exporter.demo.work import Tool

Attempt = Generator[float, None, bool]  # a script that says whether it worked

_SYSTEM_PROMPT_TOKENS, _SUMMARY_TOKENS = 11_000, 2_500
_CALLS_BEFORE_A_REVIEW = 10
_ATTEMPTS, _ERROR_PERSISTS = 3, 0.45
_API_ERRORS = [
    *[("RateLimitError", "HTTP 429: too many requests")] * 4,
    *[("InternalServerError", "HTTP 503: overloaded")] * 3,
    *[("APITimeoutError", "Request timed out.")] * 2,
    ("APIConnectionError", "Connection error."),
]
_NO_CREDIT = "HTTP 402: Payment required"
_RECOVERIES = ["Credential 429 (rate limit) — rotated to pool entry 2", "Stream stalled on attempt 1/3 — retrying."]
APPROVED = {"approval": "Command required approval and was approved by the user."}
_DECISIONS: list[dict[str, Any]] = [
    *[APPROVED] * 6,
    *[{"approval": "Command was flagged and auto-approved by smart approval."}] * 3,
    *(
        {"output": "", "exit_code": -1, "status": "blocked", "error": f"BLOCKED{reason}."}
        for reason in (": User denied this command", ": Command timed out", " by smart approval")
    ),
]


class Stage(NamedTuple):
    """All that the sessions of one profile share."""

    bot: Bot
    timeline: Timeline
    files: ProfileFiles
    vendors: Vendors
    turn_sources: list[str]  # the source of each turn in progress
    out_of_credit: set[str]  # the providers that refuse every call


class _Tokens(NamedTuple):
    input: int
    cache_read: int
    cache_write: int
    output: int


class Call(NamedTuple):
    tool: Tool
    value: str
    seconds: float
    chars: int
    fault: str | None = None
    decision: dict[str, Any] | None = None  # on a call that needs approval
    meanwhile: Script | None = None  # work that the call waits for, such as subagents


def usual_call(timeline: Timeline, tool: Tool) -> Call:
    chance = timeline.chance
    return Call(
        tool,
        chance.choice(tool.values).format(chance.randrange(1, 90)),
        timeline.about(20 if tool.needs_approval else tool.seconds, 0.8),
        int(timeline.about(tool.chars, 0.7)),
        chance.choice(tool.faults) if timeline.happens(tool.failure_share) else None,
        chance.choice(_DECISIONS) if tool.needs_approval else None,
    )


class Session:
    def __init__(self, stage: Stage, source: str, model: Model, id_pattern: str = "", **columns: object) -> None:
        self.stage, self.model, self._timeline, self._files = stage, model, stage.timeline, stage.files
        self._source, now = source, stage.timeline.now
        stamp = time.strftime("%Y%m%d_%H%M%S", time.localtime(now))
        self.id = (id_pattern or "{}_" + stage.timeline.hex(6)).format(stamp)
        self.context_tokens, self.compresses_at = _SYSTEM_PROMPT_TOKENS, 120_000
        self.is_cached = self.may_fail = True
        self.is_attended = source != "cron"
        self._cached_tokens = self._calls = 0
        self._usage: dict[tuple[str, str], Row] = {}
        self._row = {"id": self.id, "source": source, "started_at": now, **_new_sums(model), **columns}
        self.set(**sender_columns(source, self.id))

    def set(self, **columns: object) -> None:
        self._row.update(columns, last_activity_at=self._timeline.now)
        self._files.changed(self._row, self._usage)

    def end(self, reason: str) -> None:
        self.set(ended_at=self._timeline.now, end_reason=reason)

    def turn(self, prompt: str, calls: Iterable[Call], reply: str, ending: str = "text_response") -> Attempt:
        self.stage.turn_sources.append(self._source)
        worked = yield from self._turn(prompt, calls, reply, ending)
        self.stage.turn_sources.remove(self._source)
        return worked

    def auxiliary_call(self, task: str, model: Model, prompt_tokens: int, output_tokens: int) -> None:
        self._record_usage(model, task, _Tokens(prompt_tokens, 0, 0, output_tokens))

    def _turn(self, prompt: str, calls: Iterable[Call], reply: str, ending: str) -> Attempt:
        self._log(
            f"conversation turn: session={self.id} {self._route()} platform={self._source} "
            f"history={2 * self._calls} msg={prompt[:80]!r}"
        )
        self._message("user", prompt)
        for call in calls:
            if not (yield from self._ask_model()):
                return False
            yield from self._use_tool(call)
        if ending == "text_response":
            if not (yield from self._ask_model()):
                return False
            self._message("assistant", reply, finish_reason="stop")
        yield 0.05
        self._log(f"Turn ended: reason={ending} model={self.model.name} session={self.id}")
        if self._calls == _CALLS_BEFORE_A_REVIEW:
            self._review()
        return True

    def _review(self) -> None:
        """A background review, which Hermes 0.19 logs and does not store."""
        self._log(f"conversation turn: session={self.id} {self._route()} msg='Review the conversation above'")
        prompt = self.context_tokens
        self._log(f"API call #1: {self._route()} in={prompt} out=200 total={prompt + 200} latency=4.0s")
        self._log(f"Turn ended: reason=text_response model={self.model.name} session={self.id}")

    def _ask_model(self) -> Attempt:
        timeline, began = self._timeline, self._timeline.now
        if self.model.provider in self.stage.out_of_credit:
            yield 1
            self._log_failed_call(1, "APIStatusError", _NO_CREDIT)
            self._log(f"Non-retryable client error: {_NO_CREDIT}", "ERROR")
            return False
        if self.context_tokens > self.compresses_at:
            yield from self._compress()
        if self.may_fail and timeline.happens(self.model.error_share) and not (yield from self._retry()):
            return False
        yield timeline.about(self.model.seconds, 0.5 if self.may_fail else 0.05)
        if timeline.happens(0.003):
            self._log(timeline.chance.choice(_RECOVERIES), "WARNING")

        prompt, output = self.context_tokens, int(timeline.about(330))
        read = self._cached_tokens if self.is_cached else 0
        written = prompt - read - 40 if self.is_cached and "claude" in self.model.name else 0
        self._record_usage(self.model, "", _Tokens(prompt - read - written, read, written, output))
        self._calls += 1
        self._cached_tokens = prompt
        self.context_tokens = prompt + output + 40
        self._log(
            f"API call #{self._calls}: {self._route()} in={prompt} out={output} total={prompt + output} "
            f"latency={timeline.now - began:.1f}s"
            + (f" cache={read}/{prompt} ({100 * read // prompt}%)" if read else "")
            + (f" write={written}" if written else "")
        )
        return True

    def _retry(self) -> Attempt:
        timeline, fallback = self._timeline, self.stage.bot.fallback
        error_class, summary = timeline.chance.choice(_API_ERRORS)
        for attempt in range(1, _ATTEMPTS + 1):
            yield timeline.about(2**attempt)
            self._log_failed_call(attempt, error_class, summary)
            if attempt < _ATTEMPTS and not timeline.happens(_ERROR_PERSISTS):
                return True
        # A cron run that fails is an incident, and an ordinary week has none.
        if self.is_attended and (self.model is fallback or timeline.happens(0.4)):
            self._log(f"API call failed after {_ATTEMPTS} retries. {summary}", "ERROR")
            return False
        if self.model is not fallback:
            self._log(f"Fallback activated: {self.model.name} → {fallback.name} ({fallback.provider})")
            self.model, self._cached_tokens = fallback, 0
        return True

    def _log_failed_call(self, attempt: int, error_class: str, summary: str) -> None:
        self._log(
            f"API call failed (attempt {attempt}/{_ATTEMPTS}) error_type={error_class} thread=MainThread "
            f"provider={self.model.provider} base_url= model={self.model.name} summary={summary}",
            "WARNING",
        )

    def _compress(self) -> Script:
        yield self._timeline.about(15)
        self.auxiliary_call("compression", self.model, self.context_tokens, _SUMMARY_TOKENS)
        summary = f"[CONTEXT COMPACTION] The first {self._calls} steps are done.\n--- END OF CONTEXT SUMMARY ---"
        self._message("user", summary)
        self.context_tokens, self._cached_tokens = 2 * _SYSTEM_PROMPT_TOKENS + _SUMMARY_TOKENS, 0

    def _use_tool(self, call: Call) -> Script:
        timeline, tool = self._timeline, call.tool
        call_id, began = f"call_{timeline.hex(12)}", timeline.now
        function = {"name": tool.name, "arguments": json.dumps({tool.parameter: call.value})}
        requests = json.dumps([{"id": call_id, "type": "function", "function": function}])
        self._message("assistant", None, finish_reason="tool_calls", tool_calls=requests)
        if call.decision and "smart" not in str(call.decision):
            self._files.note_approval(timeline.now, "request", self.id, call_id)
            yield call.seconds
            self._files.note_approval(timeline.now, "response", self.id, call_id)
        else:
            yield call.seconds
        yield from call.meanwhile or ()

        result = _result(call)
        content, took = json.dumps(result), f"{timeline.now - began:.2f}s"
        self._message("tool", content, tool_call_id=call_id, tool_name=tool.name)
        if result.get("error") or result.get("exit_code"):
            self._log(f"Tool {tool.name} returned error ({took}): {content[:120]}", "WARNING")
        else:
            self._log(f"tool {tool.name} completed ({took}, {len(content)} chars)")
        if tool.name == "web_extract" and not call.fault and timeline.happens(0.3):
            self.auxiliary_call("web_extract", FLASH, 2 * call.chars, call.chars // 4)

    def _record_usage(self, model: Model, task: str, tokens: _Tokens) -> None:
        now = self._timeline.now
        usd = sum(count * rate for count, rate in zip(tokens, model.rates, strict=True)) / 1e6
        if (usage := self._usage.get((model.name, task))) is None:
            usage = {"session_id": self.id, "task": task, "first_seen": now, **_new_sums(model)}
            self._usage[model.name, task] = usage
        # Only the main task's calls get a status, and count in the session's own row.
        usage.update(last_seen=now, cost_status=None if task else model.cost_status)
        rows = [usage] if task else [usage, self._row]
        calls, reasoning_tokens = 1, tokens.output // 3
        for row in rows:
            for column, amount in zip(AMOUNTS, [calls, *tokens, reasoning_tokens, usd], strict=True):
                row[column] += amount
        self.stage.vendors.charge(model.provider, usd)
        self.set()

    def _message(self, role: str, content: str | None, **columns: str) -> None:
        self._files.messages.append(Message(self.id, self._timeline.now, role, content, **columns))
        self.context_tokens += len(content or "") // 4
        self.set()

    def _log(self, message: str, level: str = "INFO") -> None:
        self._files.log(self._timeline.now, level, self.id, message)

    def _route(self) -> str:
        return f"model={self.model.name} provider={self.model.provider}"


def _new_sums(model: Model) -> Row:
    route = {"model": model.name, "billing_provider": model.provider, "cost_status": model.cost_status}
    return {**route, **dict.fromkeys(AMOUNTS, 0)}


def _result(call: Call) -> dict[str, Any]:
    text = f"{call.tool.line}\n" * (1 + call.chars // (len(call.tool.line) + 1))
    if call.tool.name == "terminal":
        return {"output": text + (call.fault or ""), "exit_code": int(bool(call.fault)), **(call.decision or {})}
    return {"error": call.fault} if call.fault else {"success": True, "content": text}
