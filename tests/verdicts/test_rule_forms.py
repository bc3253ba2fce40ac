import json
import re

import pytest
from pydantic import TypeAdapter

from lens_exporter.rules.catalogue import KINDS, PRESETS
from lens_exporter.rules.export import parse_export
from lens_exporter.rules.yaml_form import Rules, parse_rules
from tests.support import ROOT
from tests.verdicts.rules_text import read_yaml, rule

PAGE = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("", "mine.then: write at least one"),
        ("thenn: a", "mine: unknown name 'thenn' (did you mean 'then'?)"),
        ("then: [has_reply]", "mine.then[1]: unknown name 'has_reply'"),
        ("then: [max_calls, call_tool]", "mine.then[2].call_tool.tool: it is required"),
        ("then: [max_calls: -1]", "mine.then[1].max_calls.max: "),
        ("then: [max_calls: {regex: true}]", "mine.then[1].max_calls: unknown name 'regex'"),
        ("then: [ends_with_text: false]", "mine.then[1].ends_with_text: it takes no parameters"),
        ("then: [{call_tool: a, position: any}]", "mine.then[1]: write one name"),
        ("then: [reply_avoids: []]", "mine.then[1].reply_avoids.patterns: it is required"),
        ("then: [reply_avoids: {patterns: [a, '('], regex: true}]", "mine.then[1].reply_avoids.patterns[2]: bad regex"),
        ("then: [reply_avoids: {patterns: '(a{999}){999}', regex: true}]", "repeat counts are too large"),
        ("then: [reply_count: '|']", "mine.then[1].reply_count.pattern: "),
        ("then: [reply_within: soon]", "mine.then[1].reply_within.seconds: "),
        ("then: [reply_language_is: french]", "mine.then[1].reply_language_is.language: "),
        ("then: [paths_within: src]", "mine.then[1].paths_within.roots[1]: "),
        ("preset: no_loop", "mine.preset: unknown name 'no_loop'"),
        ("preset: no_loops, when: has_reply", "mine.when: a preset is a whole rule"),
        ("preset: no_loops, enabled: maybe", "mine.enabled: "),
        ("when: has_reply, when_any: has_reply, then: max_calls", "mine.when_any: "),
    ],
)
def test_a_bad_rule_is_named_with_its_field(definition, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        rule(definition)


@pytest.mark.parametrize(("section", "message"), [("[a]", "under its id"), ("a b: c", "no id"), ("a: b", "a: it must")])
def test_a_bad_section(section, message):
    with pytest.raises(ValueError, match=message):
        TypeAdapter(Rules).validate_python(read_yaml(section))


def test_the_digest_follows_the_meaning():
    spelled_out = rule("name: Other, enabled: no, when_any: {tool_called: web_*}, then: [reply_contains: [http]]")
    assert spelled_out.digest == rule("preset: cite_when_searching").digest
    different = [
        "max_calls",
        "[not max_calls]",
        "[max_calls: 0]",
        "max_calls, profile: a",
        "max_calls, when: tool_failed",
    ]
    assert len({rule(f"then: {each}").digest for each in different}) == 5


def export(*entries):
    return parse_export(json.dumps(entries).encode())


def then(kind, **params):
    return {"then": [{"kind": kind, "params": params}]}


PLAIN = {"id": "mine", **then("max_calls")}


@pytest.mark.parametrize(
    ("fields", "same_as", "warned"),
    [
        ({"type": "no_loops"}, "then: max_calls", None),
        ({"when": [{"kind": "has_reply", "negate": True}]}, "when: not has_reply, then: max_calls", None),
        ({"enabled": False, "profile": "ops"}, "enabled: no, profile: ops, then: max_calls", None),
        (
            {"then": None, "type": "no_destructive_args", "params": {"patterns": ["a"]}},
            "preset: {no_destructive_args: a}",
            None,
        ),
        (
            {"when": {"match": "any", "conditions": [{"kind": "has_reply"}]}},
            "when_any: has_reply, then: max_calls",
            None,
        ),
        ({"when": {"match": "ANY"}}, "then: max_calls", "when.match"),
        ({"enabled": 0}, "then: max_calls", "enabled"),
        ({"id": "mi ne!"}, "then: max_calls", "id"),
        ({"name": "token=abc"}, "name: 'token=[redacted]', then: max_calls", "name"),
        ({"then": [{"kind": "max_calls"}] * 13}, f"then: [{'max_calls,' * 12}]", "then"),
        (then("max_calls", max=2.9), "then: [max_calls: 2]", "then[1].max"),
        (then("max_calls", max=1e9), "then: [max_calls: 1000000]", "then[1].max"),
        (then("max_calls", max="many"), "then: max_calls", "then[1].max"),
        (then("max_calls", most=1), "then: max_calls", "then[1].most"),
        (then("reply_language_is", language="x"), "then: reply_language_is", "then[1].language"),
        (then("reply_avoids", patterns="a, b\na"), "then: [reply_avoids: [a, b]]", "then[1].patterns"),
        (
            then("reply_avoids", patterns=["a"], regex="on"),
            "then: [reply_avoids: {patterns: a, regex: yes}]",
            "then[1].regex",
        ),
        (
            then("reply_avoids", patterns=["("], regex=True),
            r"then: [reply_avoids: {patterns: '\(', regex: yes}]",
            "then[1].patterns",
        ),
    ],
)
def test_an_export_is_read_leniently_and_says_so(fields, same_as, warned):
    rules, warnings = export(PLAIN | fields)
    assert rules == (rule(same_as),)
    assert {warning.partition(":")[0] for warning in warnings} == ({f"rule mine, {warned}"} if warned else set())


@pytest.mark.parametrize("fields", [then("dance"), then("call_tool"), {"then": []}, {"then": None}, {"when": [3]}])
def test_an_unusable_rule_is_reported(fields):
    rules, [warning] = export(PLAIN | fields, PLAIN | {"id": "good"})
    assert [each.id for each in rules] == ["good"]
    assert warning.startswith("rule mine is left out: ")


def test_ids_and_the_limit_on_rules():
    rules, warnings = export(then("max_calls"), *[PLAIN] * 40)
    assert ([each.id for each in rules[:3]], len(rules)) == (["rule-1", "mine", "mine-3"], 40)
    assert warnings[-1].startswith("rule mine-41 is left out")


@pytest.mark.parametrize("content", [b"", b"\xff", b"{}", b"3", b"[" * 100_000], ids=range(5))
def test_what_is_no_export(content):
    with pytest.raises(ValueError, match=r"JSON|must hold"):
        parse_export(content)


def test_the_manual():
    examples = [
        parse_rules(read_yaml(text)["rules"]) for text in re.findall(r"```yaml\n(rules:.*?)```", PAGE, re.DOTALL)
    ]
    [exported] = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)
    assert parse_export(exported.encode()) == ((examples[0][0],), [])
    for name, known in (KINDS | PRESETS).items():
        [row] = re.findall(rf"^\| `{name}` \|([^|]*)\|", PAGE, re.MULTILINE)
        assert re.findall(r"`(\w+)`(?:=[^,]*)?", row) == list(known.takes)
