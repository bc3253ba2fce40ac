"""A rule in words. Forbidden patterns and paths are only counted, as they may be the very text to keep secret."""

from lens_exporter.rules.catalogue import PRESETS
from lens_exporter.rules.model import Clause, Params, Rule

_MOST_QUOTED = 5
_PRESETS_OWN = [preset.takes.get("patterns") for preset in PRESETS.values()]

# Each follows "when".
CONDITIONS = {
    "has_reply": "the agent replies or calls a tool",
    "has_tool_calls": "the agent calls a tool",
    "user_says": "the prompt has {phrases}",
    "reply_says": "the reply has {phrases}",
    "tool_called": "the agent calls {tool}",
    "tool_arg_matches": "the agent calls {tool} with {phrases}",
    "tool_failed": "a call to {tool} fails or is denied",
    "user_language_is": "the prompt is in {language}",
}
# Each follows "the agent must".
EXPECTATIONS = {
    "call_tool": "call {tool}{successfully}{before_final}",
    "avoid_tool": "not call {tool}",
    "try_first": "try {before} earlier in the {scope} before it calls {tool}",
    "max_calls": "call {tools} at most {most_times}",
    "no_repeat_calls": "not repeat a call with the same arguments",
    "reply_contains": "put {phrases} in its reply",
    "reply_avoids": "keep {every_phrase} out of its reply",
    "reply_count": "put {phrases} in its reply exactly {times}",
    "reply_max_chars": "keep its reply within {max:,} characters",
    "reply_language_matches": "reply in the language of the prompt",
    "reply_language_is": "reply in {language}",
    "tools_avoid_mention": "keep {every_phrase} out of its tools' arguments and results",
    "paths_within": "keep to paths within the rule's folders",
    "args_avoid": "not call {tool} with {phrases}",
    "ends_with_text": "end with a written reply",
    "reply_within": "reply within {seconds:,} seconds",
}


def requirement(rule: Rule) -> str:
    """As in: When the agent calls web_*, the agent must put "http" in its reply."""
    when = (" or " if rule.match_any else " and ").join(_condition(each) for each in rule.conditions)
    must = ", and must ".join(expectation(each) for each in rule.expectations)
    return f"{f'When {when}' if when else 'In every turn'}, the agent must {must}."


def expectation(clause: Clause) -> str:
    is_required = clause.kind == "reply_contains" or (clause.kind == "reply_count" and clause.params.count > 0)
    words = _filled(EXPECTATIONS[clause.kind], clause.params, is_public=is_required and not clause.negate)
    if not clause.negate:
        return words
    return words.removeprefix("not ") if words.startswith("not ") else f"not {words}"


def _condition(clause: Clause) -> str:
    words = _filled(CONDITIONS[clause.kind], clause.params)
    return f"it is not so that {words}" if clause.negate else words


def _filled(words: str, params: Params, *, is_public: bool = False) -> str:
    patterns, noun = params.patterns or (params.pattern,), "pattern" if params.regex else "phrase"
    count = len(patterns)
    every_phrase = f"the rule's {noun}" if count == 1 else f"the rule's {count} {noun}s"
    if (is_public or patterns in _PRESETS_OWN) and not params.regex and count <= _MOST_QUOTED:
        every_phrase = ", ".join(f'"{each}"' for each in patterns)
    return words.format(
        tool="any tool" if params.tool == "*" else params.tool,
        tools="tools" if params.tool == "*" else params.tool,
        before=params.before,
        scope=params.scope,
        phrases=every_phrase if count == 1 else f"one of {every_phrase}",
        every_phrase=every_phrase,
        successfully=" with success" if params.must_succeed else "",
        before_final=" before its final reply" if params.position == "before_final" else "",
        language=params.language.capitalize(),
        max=params.max,
        most_times=_times(params.max),
        times=_times(params.count),
        seconds=params.seconds,
    )


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"
