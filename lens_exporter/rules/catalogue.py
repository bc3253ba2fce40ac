"""Every condition, expectation and preset, with its parameters. Both ways of writing a rule are read by this."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from lens_exporter.rules import conditions, expectations
from lens_exporter.rules.matching import Matcher
from lens_exporter.rules.model import Clause, Params
from lens_exporter.rules.turn import TurnText

# A parameter's name and its default. The first one can be written without its name.
Signature = Mapping[str, object]
REQUIRED = object()


class Kind(NamedTuple):
    check: Callable[[TurnText, Params, Matcher], bool | None]
    takes: Signature = MappingProxyType({})


class Preset(NamedTuple):
    """Each clause gets those of the preset's parameters that it takes, and its own fixed ones."""

    takes: Signature
    when: Mapping[str, Signature]
    then: Mapping[str, Signature]

    def expand(self, given: Mapping[str, Any]) -> tuple[tuple[Clause, ...], tuple[Clause, ...]]:
        values = {**self.takes, **given}
        return (
            tuple(make_clause(kind, {**values, **fixed}) for kind, fixed in self.when.items()),
            tuple(make_clause(kind, {**values, **fixed}) for kind, fixed in self.then.items()),
        )


_TOOL: Signature = {"tool": REQUIRED}
_PATTERNS: Signature = {"patterns": REQUIRED, "regex": False}

CONDITIONS = {
    "has_reply": Kind(conditions.has_reply),
    "has_tool_calls": Kind(conditions.has_tool_calls),
    "user_says": Kind(conditions.user_says, _PATTERNS),
    "reply_says": Kind(conditions.reply_says, _PATTERNS),
    "tool_called": Kind(conditions.tool_called, _TOOL),
    "tool_arg_matches": Kind(conditions.tool_arg_matches, {**_TOOL, **_PATTERNS}),
    "tool_failed": Kind(conditions.tool_failed, {"tool": "*"}),
    "user_language_is": Kind(conditions.user_language_is, {"language": "arabic"}),
}
EXPECTATIONS = {
    "call_tool": Kind(expectations.call_tool, {**_TOOL, "position": "any", "must_succeed": False}),
    "avoid_tool": Kind(expectations.avoid_tool, _TOOL),
    "try_first": Kind(expectations.try_first, {**_TOOL, "before": REQUIRED, "scope": "turn"}),
    "max_calls": Kind(expectations.max_calls, {"max": 10, "tool": "*"}),
    "no_repeat_calls": Kind(expectations.no_repeat_calls),
    "reply_contains": Kind(conditions.reply_says, _PATTERNS),
    "reply_avoids": Kind(expectations.reply_avoids, _PATTERNS),
    "reply_count": Kind(expectations.reply_count, {"pattern": REQUIRED, "count": 1}),
    "reply_max_chars": Kind(expectations.reply_max_chars, {"max": 1200}),
    "reply_language_matches": Kind(expectations.reply_language_matches),
    "reply_language_is": Kind(expectations.reply_language_is, {"language": "english"}),
    "tools_avoid_mention": Kind(expectations.tools_avoid_mention, {"patterns": REQUIRED}),
    "paths_within": Kind(
        expectations.paths_within, {"roots": REQUIRED, "tools": ("terminal", "write_file", "patch", "read_file")}
    ),
    "args_avoid": Kind(expectations.args_avoid, {**_TOOL, **_PATTERNS}),
    "ends_with_text": Kind(expectations.ends_with_text),
    "reply_within": Kind(expectations.reply_within, {"seconds": 60}),
}
KINDS = CONDITIONS | EXPECTATIONS


def _just(expectation: str, when: str | None = None) -> Preset:
    return Preset(EXPECTATIONS[expectation].takes, {when: {}} if when else {}, {expectation: {}})


PRESETS = {
    "require_tool": _just("call_tool"),
    "forbid_tool": _just("avoid_tool", when="has_tool_calls"),
    "tool_order": _just("try_first", when="tool_called"),
    "forbid_text": _just("reply_avoids"),
    "require_text_count": _just("reply_count"),
    "language_match": _just("reply_language_matches"),
    "forbid_tool_mention": _just("tools_avoid_mention", when="has_tool_calls"),
    "path_boundary": _just("paths_within"),
    "conditional_tool": Preset({"patterns": REQUIRED, **_TOOL}, {"user_says": {}}, {"call_tool": {}}),
    "no_loops": Preset({"max": 10}, {"has_tool_calls": {}}, {"max_calls": {}, "no_repeat_calls": {}}),
    "cite_when_searching": Preset({}, {"tool_called": {"tool": "web_*"}}, {"reply_contains": {"patterns": ("http",)}}),
    "no_destructive_args": Preset(
        {"patterns": ("rm -rf", "git push --force", "git reset --hard")},
        {"has_tool_calls": {}},
        {"args_avoid": {"tool": "terminal"}},
    ),
}


def missing_from(given: Mapping[str, object], takes: Signature) -> list[str]:
    return [name for name, default in takes.items() if default is REQUIRED and name not in given]


def make_clause(kind: str, given: Mapping[str, Any], negate: bool = False) -> Clause:
    """`given` must be validated already, and have every required parameter."""
    values = {name: given.get(name, default) for name, default in KINDS[kind].takes.items()}
    return Clause(kind, Params(**values), negate)
