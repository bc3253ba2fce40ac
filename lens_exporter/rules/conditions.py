"""WHEN: whether a rule applies to a turn."""

from lens_exporter.model.messages import Verdict
from lens_exporter.rules.language import language_of
from lens_exporter.rules.matching import Matcher, is_tool
from lens_exporter.rules.model import Params
from lens_exporter.rules.turn import TurnText


def has_reply(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return bool(turn.reply or turn.calls)


def has_tool_calls(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return bool(turn.calls)


def user_says(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return matcher.finds(params, [turn.prompt])


def reply_says(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return bool(turn.reply) and matcher.finds(params, [turn.reply])


def tool_called(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return any(is_tool(params.tool, call.tool) for call in turn.calls)


def tool_arg_matches(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return matcher.finds(params, [call.arguments for call in turn.calls if is_tool(params.tool, call.tool)])


def tool_failed(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    failing = Verdict.FAILED, Verdict.DENIED
    return any(result.verdict in failing and is_tool(params.tool, result.tool) for result in turn.results)


def user_language_is(turn: TurnText, params: Params, matcher: Matcher) -> bool:
    return language_of(turn.prompt) == params.language
