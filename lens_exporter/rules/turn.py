"""A finished turn with its text. It lives only while it is graded."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lens_exporter.judge.tool_verdict import judge_result, judge_shared_result
from lens_exporter.model.messages import Message, Prompt, Reply, ToolRequest, ToolResult, Verdict
from lens_exporter.model.names import UNKNOWN
from lens_exporter.sources.hermes.tools import BRIDGE

_READ_CHARS = 20_000  # of a prompt or a result; what the model wrote is read whole
_DIRECTIVE = re.compile(r"^[ \t]*+(?:\[\[[^\]\n]*+\]\][ \t\r]*+$|MEDIA:.*)\n?", re.MULTILINE)


class Text(NamedTuple):
    text: str


class Call(NamedTuple):
    tool: str
    arguments: str = "{}"  # raw JSON
    call_id: str = ""


class Result(NamedTuple):
    tool: str
    verdict: Verdict = Verdict.OK
    text: str = ""
    call_id: str = ""


Event = Text | Call | Result


@dataclass(frozen=True)
class TurnText:
    prompt: str = ""
    events: tuple[Event, ...] = ()
    prompt_at: float | None = None
    first_reply_at: float | None = None
    profile: str = ""
    earlier_tools: frozenset[str] = frozenset()  # called in the session's earlier turns
    user_home: str = ""  # what ~ stands for
    replies: int = 0  # the model's messages

    @cached_property
    def reply(self) -> str:
        return "\n".join(event.text for event in self.events if isinstance(event, Text))

    @cached_property
    def calls(self) -> list[Call]:
        return [event for event in self.events if isinstance(event, Call)]

    @cached_property
    def results(self) -> list[Result]:
        return [event for event in self.events if isinstance(event, Result)]


def build_turn(
    rows: Iterable[tuple[Message, str]], profile: str, earlier_tools: frozenset[str] = frozenset(), user_home: str = ""
) -> TurnText:
    """`rows` are one turn's messages in order, without copies, each with its text less any compaction summary.

    A result's text is taken from the message itself.
    """
    prompt: Prompt | None = None
    prompt_text, reply_times = "", []
    events: list[Event] = []
    waiting: list[ToolRequest] = []
    for message, text in rows:
        if isinstance(message, Prompt) and prompt is None and message.starts is not None:
            prompt, prompt_text = message, _spoken(text)[:_READ_CHARS]
        elif isinstance(message, Reply) and message.from_model:
            reply_times.append(message.at)
            if spoken := _spoken(text):
                events.append(Text(spoken))
            events += [call for request in message.requests for call in _calls(request)]
            waiting = [*message.requests, *waiting]  # where an id is reused, a result answers the nearest call
        elif isinstance(message, ToolResult):
            events += _results(message, _take_tools(waiting, message))
    prompt_at, first_reply_at = prompt.at if prompt else None, reply_times[0] if reply_times else None
    return TurnText(
        prompt_text, tuple(events), prompt_at, first_reply_at, profile, earlier_tools, user_home, len(reply_times)
    )


def decoded(value: object) -> object:
    """JSON text as its value; anything else as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _spoken(text: str) -> str:
    """The text that a person would see, without JSON wrapping or delivery directives."""
    value = decoded(text) if text.startswith(('"', "[{")) else text
    if isinstance(value, list):
        parts = [part.get("text") for part in value if isinstance(part, dict) and "type" in part]
        value = "\n".join(part for part in parts if isinstance(part, str)) or text
    return _DIRECTIVE.sub("", str(value)).strip()


def _calls(request: ToolRequest) -> Iterator[Call]:
    arguments_by_tool = [request.arguments] * len(request.tools)
    if len(request.tools) > 1 and isinstance(batch := decoded(request.arguments), dict):
        listed = decoded(batch.get("calls"))
        if isinstance(listed, list) and len(listed) == len(request.tools):
            arguments_by_tool = [call.get("arguments") if isinstance(call, dict) else None for call in listed]
    for tool, arguments in zip(request.tools, arguments_by_tool, strict=True):
        yield Call(tool, _raw(arguments), request.call_id)


def _raw(arguments: object) -> str:
    try:
        return arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    except RecursionError:
        return ""


def _take_tools(waiting: list[ToolRequest], result: ToolResult) -> tuple[str, ...]:
    """Removes the request that the result answers from `waiting`, and returns the names of its tools."""
    for wanted in (result.call_id, ""):  # calls stored without an id are answered in order
        for position, request in enumerate(waiting):
            if request.call_id == wanted:
                tools = waiting.pop(position).tools
                return tools if len(tools) > 1 or result.tool in (None, BRIDGE) else (result.tool or UNKNOWN,)
    return (result.tool or UNKNOWN,)


def _results(result: ToolResult, tools: tuple[str, ...]) -> list[Result]:
    if result.marked:
        verdicts = [result.marked] * len(tools)
    elif len(tools) > 1:
        verdicts = judge_shared_result(BRIDGE, result.content, len(tools))
    else:
        verdicts = [judge_result(tools[0], result.content)]
    text = result.content[: 4 * _READ_CHARS].decode("utf-8", "replace")[:_READ_CHARS]
    return [Result(tool, verdict, text, result.call_id) for tool, verdict in zip(tools, verdicts, strict=True)]
