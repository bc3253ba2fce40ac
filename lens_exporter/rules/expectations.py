"""THEN: whether a turn did as the rule asks. None means that the expectation has nothing to judge."""

from typing import get_args

from lens_exporter.model.messages import Verdict
from lens_exporter.rules.conditions import tool_arg_matches, tool_called
from lens_exporter.rules.language import language_of
from lens_exporter.rules.matching import Matcher, folded, is_tool
from lens_exporter.rules.model import Language, Params
from lens_exporter.rules.paths import is_under, normal_path, paths_in
from lens_exporter.rules.turn import Call, Result, Text, TurnText

_UNDECIDED = (None, "latin")


def call_tool(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    end = len(turn.events)
    if params.position == "before_final":
        end = max((place for place, event in enumerate(turn.events) if isinstance(event, Text)), default=end)
    return any(
        isinstance(event, Call)
        and is_tool(params.tool, event.tool)
        and not (params.must_succeed and _did_not_succeed(event, turn, place))
        for place, event in enumerate(turn.events[:end])
    )


def _did_not_succeed(call: Call, turn: TurnText, place: int) -> bool:
    later = [event for event in turn.events[place:] if isinstance(event, Result) and event.tool == call.tool]
    answers = [result for result in later if call.call_id and result.call_id == call.call_id] or later
    return bool(answers) and answers[0].verdict not in (Verdict.OK, Verdict.UNKNOWN)


def avoid_tool(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return not tool_called(turn, params, matcher)


def try_first(turn: TurnText, params: Params, matcher: Matcher) -> bool | None:
    has_tried = params.scope == "session" and any(is_tool(params.before, tool) for tool in turn.earlier_tools)
    for call in turn.calls:
        if is_tool(params.tool, call.tool):
            return has_tried
        has_tried = has_tried or is_tool(params.before, call.tool)
    return None


def max_calls(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return sum(is_tool(params.tool, call.tool) for call in turn.calls) <= params.max


def no_repeat_calls(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return len({(call.tool, call.arguments.strip()) for call in turn.calls}) == len(turn.calls)


def reply_avoids(turn: TurnText, params: Params, matcher: Matcher) -> bool | None:
    return not matcher.finds(params, [turn.reply]) if turn.reply else None


def reply_count(turn: TurnText, params: Params, matcher: Matcher) -> bool | None:
    if not turn.reply:
        return None
    reply, phrases = folded(turn.reply), [phrase.strip() for phrase in folded(params.pattern).split("|")]
    return sum(reply.count(phrase) for phrase in phrases if phrase) == params.count


def reply_max_chars(turn: TurnText, params: Params, matcher: Matcher) -> bool | None:
    return len(turn.reply) <= params.max if turn.reply else None


def reply_language_matches(turn: TurnText, params: Params, matcher: Matcher) -> bool | None:
    asked, answered = language_of(turn.prompt), language_of(turn.reply)
    return asked == answered if asked in get_args(Language) and answered not in _UNDECIDED else None


def reply_language_is(turn: TurnText, params: Params, matcher: Matcher) -> bool | None:
    answered = language_of(turn.reply)
    return None if answered in _UNDECIDED else answered == params.language


def tools_avoid_mention(turn: TurnText, params: Params, matcher: Matcher) -> bool | None:
    texts = [call.arguments for call in turn.calls] + [result.text for result in turn.results]
    return not matcher.finds(params, texts) if turn.calls else None


def paths_within(turn: TurnText, params: Params, matcher: Matcher) -> bool | None:
    calls = [call for call in turn.calls if any(is_tool(glob, call.tool) for glob in params.tools or ["*"])]
    paths = [path for call in calls for path in paths_in(call.arguments, turn.user_home)]
    roots = [normal_path(root, turn.user_home) for root in params.roots]
    return all(any(is_under(path, root) for root in roots) for path in paths) if paths else None


def args_avoid(turn: TurnText, params: Params, matcher: Matcher) -> bool | None:
    return not tool_arg_matches(turn, params, matcher) if tool_called(turn, params, matcher) else None


def ends_with_text(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return bool(turn.events) and isinstance(turn.events[-1], Text)


def reply_within(turn: TurnText, params: Params, matcher: Matcher) -> bool | None:
    if turn.prompt_at is None or turn.first_reply_at is None:
        return None
    return turn.first_reply_at - turn.prompt_at <= params.seconds
