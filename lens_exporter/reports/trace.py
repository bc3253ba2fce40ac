"""What happened in a session, in order. The events come from the ledger, and their text from Hermes."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.traces import Logged, TracedCall, TracedTurn
from lens_exporter.ledger.transcripts import OpenCall
from lens_exporter.model.logs import LogKind
from lens_exporter.model.messages import Verdict
from lens_exporter.model.turns import Ending
from lens_exporter.reports import links
from lens_exporter.reports.content import TEXT_CHARS, CallText, ReplyText
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import Body, Clock, Count, Data, Minor, Name, Seconds, State, Table, Text, Tokens
from lens_exporter.reports.wording import percent, tokens

_LIMIT = 100
_TIMED_FROM_SCHEMA = 17  # before it, a turn's rows were all stamped at its end
_LOG_EVENTS = {LogKind.API_ERROR: "api_error", LogKind.FALLBACK: "fallback", LogKind.RECOVERY: "recovery"}


class Event(NamedTuple):
    at: Clock
    event: State
    name: Name = None
    status: State = None
    took_seconds: Seconds = None
    detail: Minor[Text] = None
    fault: Minor[Name] = None
    prompt_tokens: Data[Tokens] = None
    cache_read_tokens: Data[Tokens] = None
    output_tokens: Data[Tokens] = None
    result_bytes: Data[Count] = None
    prompt: Body = None
    reasoning: Body = None
    reply: Body = None
    arguments: Body = None
    error: Body = None
    result: Body = None


class _Reply(NamedTuple):
    message: int
    earliest: float
    latest: float


class _End(NamedTuple):
    turn: TracedTurn


_Source = TracedTurn | _Reply | TracedCall | Logged | OpenCall | _End
_SAME_MOMENT = {TracedTurn: 0, Logged: 1, _Reply: 2, TracedCall: 3, OpenCall: 4, _End: 5}


def trace(
    context: Context, chain: Sequence[Session], calls: Sequence[TracedCall], logged: Sequence[Logged], query: Query
) -> Table:
    """`chain` is a session and its continuations, whose calls and log lines these are."""
    ordered = sorted(_sources(context, chain, calls, logged), key=lambda each: (each[0], _SAME_MOMENT[type(each[1])]))
    keys = [_key(source) for _, source in ordered] if query.event else []
    wanted = keys.index(query.event) if query.event in keys else None
    page, paging = query.paged(ordered, _LIMIT, opens_at=wanted or 0)
    table = Table("trace", "Trace", Event, [], if_empty="No turn or call of it is kept.", paging=paging)
    if wanted is not None:
        table.marked = wanted - (paging.page - 1) * paging.limit
    elif query.event:
        table.note = "The event that the link names is no longer kept."
    return context.fill(table, page, partial(_events, context, chain, calls))


def _key(source: _Source) -> str | None:
    if isinstance(source, TracedTurn):
        return links.event_key("turn", source.message, source.at)
    if isinstance(source, Logged) and source.kind is LogKind.API_ERROR:
        return links.event_key("error", 0, source.at)
    return links.event_key("call", source.message, source.at) if isinstance(source, TracedCall) else None


def _events(
    context: Context, chain: Sequence[Session], calls: Sequence[TracedCall], page: Sequence[tuple[float, _Source]]
) -> list[Event]:
    by_id, content = {each.id: each for each in chain}, context.content
    prompts = iter(content.prompts(chain, [source for _, source in page if isinstance(source, TracedTurn)], TEXT_CHARS))
    # Text that the model wrote along with its tool calls is shown with the first of those calls.
    first_calls = {call.asked_in: call for call in reversed(calls) if call.asked_in}
    spoken = {
        source: source if isinstance(source, _Reply) else _Reply(source.asked_in, source.asked_at, source.asked_at)
        for _, source in page
        if isinstance(source, _Reply) or (isinstance(source, TracedCall) and first_calls.get(source.asked_in) is source)
    }
    replies = dict(zip(spoken, content.replies(chain, [*spoken.values()]), strict=True))
    texts = iter(
        content.calls([(by_id[source.session], source) for _, source in page if isinstance(source, TracedCall)])
    )
    is_timed = has_tool_times(context, chain[0].profile)

    rows = []
    for at, source in page:
        if isinstance(source, TracedTurn):
            rows.append(Event(at, "turn", source.origin.value, prompt=next(prompts)))
        elif isinstance(source, _Reply):
            rows.append(Event(at, "reply", reasoning=replies[source].reasoning, reply=replies[source].text))
        elif isinstance(source, TracedCall):
            rows.append(_tool_call(at, source, next(texts), replies.get(source, ReplyText()), is_timed))
        elif isinstance(source, Logged):
            rows.append(_logged(source))
        elif isinstance(source, OpenCall):
            rows.append(Event(at, "tool_call", ", ".join(source.tools), "no_result_yet"))
        elif source.turn.ending is Ending.ABANDONED:
            rows.append(
                Event(at, "turn_end", None, Ending.ABANDONED, detail="Its last sign of life. No end was recorded.")
            )
        else:
            turn = source.turn
            rows.append(Event(at, "turn_end", None, turn.ending, max(0, turn.ended_at - turn.started_at)))
    return rows


def has_tool_times(context: Context, profile: str) -> bool:
    readings = context.readings.get(profile)
    return not (readings and readings.schema_version and readings.schema_version < _TIMED_FROM_SCHEMA)


def verdict_of(call: TracedCall) -> str:
    return "ok" if call.verdict is Verdict.OK else call.verdict.name.lower()


def _sources(
    context: Context, chain: Sequence[Session], calls: Sequence[TracedCall], logged: Sequence[Logged]
) -> Iterator[tuple[float, _Source]]:
    first, waiting = chain[0], context.ledger.transcripts.open_calls(chain[-1].id)
    asking = {call.asked_in for call in calls} | {call.message for call in waiting}
    for turn in context.ledger.traces.turns(first.chain, 0 if first.id == first.chain else first.key.started_at):
        yield min(turn.at, turn.started_at or turn.at), turn
        if turn.last_reply and turn.last_reply not in asking:
            yield turn.last_at, _Reply(turn.last_reply, turn.at, turn.last_at)
        if turn.ending is Ending.ABANDONED:  # its `ended_at` is when the exporter gave up waiting
            yield (
                max([turn.last_at, *(line.at for line in logged if turn.last_at < line.at < turn.ended_at)]),
                _End(turn),
            )
        elif turn.ending:
            yield max(turn.ended_at, turn.last_at), _End(turn)
    yield from ((call.at, call) for call in waiting)
    yield from ((call.asked_at or call.at, call) for call in calls)
    yield from ((line.at, line) for line in logged)


def _tool_call(at: float, call: TracedCall, text: CallText, said: ReplyText, is_timed: bool) -> Event:
    return Event(
        at,
        "tool_call",
        call.tool,
        verdict_of(call),
        max(0, call.at - at) if is_timed and call.asked_at else None,
        f"{tokens(call.result_bytes)} bytes",
        call.fault and links.fault(call.fault),
        result_bytes=call.result_bytes,
        reasoning=said.reasoning,
        reply=said.text,
        arguments=text.arguments,
        error=text.error,
        result=text.result,
    )


def _logged(line: Logged) -> Event:
    if line.kind is not LogKind.API_CALL:
        status = "failed" if line.kind is LogKind.API_ERROR else None
        return Event(line.at, _LOG_EVENTS[line.kind], line.model, status, detail=line.detail.replace("_", " "))
    prompt, cached, output = line.prompt_tokens, line.cache_read_tokens, line.output_tokens
    size = prompt and f"{tokens(prompt)} in, {percent((cached or 0) / prompt)} cached, {tokens(output or 0)} out"
    return Event(line.at, "model_call", line.model, None, line.seconds, size or None, None, prompt, cached, output)
