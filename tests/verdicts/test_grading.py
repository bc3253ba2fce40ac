import json
from dataclasses import replace

import pytest

from lens_exporter.model.messages import Prompt, Reply, ToolRequest, ToolResult, Verdict
from lens_exporter.model.turns import Origin
from lens_exporter.rules.catalogue import CONDITIONS, EXPECTATIONS, PRESETS
from lens_exporter.rules.grading import grade
from lens_exporter.rules.language import language_of
from lens_exporter.rules.turn import Call, Result, Text, TurnText, build_turn
from tests.verdicts.rules_text import rule

ENGLISH, TURKISH, ARABIC = "here is the answer for you", "merhaba bu çok güzel bir gün", "مرحبا كيف حالك اليوم يا صديقي"
WEB, SHELL, BROKE = Call("web_search"), Call("terminal"), Result("terminal", Verdict.FAILED)


def turn(*events, **fields):
    return TurnText(events=tuple(Text(each) if isinstance(each, str) else each for each in events), **fields)


def run(command):
    return Call("terminal", json.dumps({"command": command}))


def verdict(definition, graded):
    return grade(rule(definition), graded).verdict


# A passing, a failing and a not-applicable turn.
THEN = {
    "call_tool: WEB_*": (turn(WEB), turn(SHELL)),
    "call_tool: {tool: web_*, position: before_final}": (turn("a", WEB, "b"), turn("a", WEB)),
    "call_tool: {tool: terminal, must_succeed: yes}": (turn(SHELL, BROKE, SHELL), turn(SHELL, BROKE)),
    "avoid_tool: terminal": (turn(WEB), turn(SHELL)),
    "try_first: {tool: terminal, before: web_*}": (
        turn(WEB, SHELL),
        turn(SHELL, WEB, SHELL, earlier_tools={"web_search"}),
        turn(WEB),
    ),
    "try_first: {tool: terminal, before: web_*, scope: session}": (turn(SHELL, earlier_tools={"web_a"}), turn(SHELL)),
    "max_calls: {tool: terminal, max: 1}": (turn(SHELL, WEB), turn(SHELL, SHELL)),
    "no_repeat_calls": (turn(run("a"), run("b")), turn(SHELL, WEB, Call("terminal", " {} "))),
    "reply_contains: [http, www]": (turn("see WWW", "bye"), turn(WEB)),
    "reply_avoids: {patterns: 'so+rry', regex: true}": (turn("so+rry"), turn("SOORRY"), turn(WEB)),
    "reply_count: {pattern: 'yes | no', count: 2}": (turn("Yes", "no"), turn("yes yes no"), turn(WEB)),
    "reply_max_chars: 5": (turn("ab", "cd"), turn("abc", "de"), turn(WEB)),
    "reply_language_matches": (turn(ARABIC, prompt=ARABIC), turn(ENGLISH, prompt=TURKISH), turn(ENGLISH, prompt="hi")),
    "reply_language_is: turkish": (turn(TURKISH), turn(ENGLISH), turn("lorem ipsum dolor sit")),
    "tools_avoid_mention: .env": (turn(SHELL, ".env"), turn(SHELL, Result("terminal", text="a .env")), turn("a")),
    "paths_within: /srv/app/": (turn(run("ls /srv/app /SRV/app/a")), turn(run("ls /srv/apple")), turn(run("ls a/b/c"))),
    "paths_within: ~/app": (
        turn(run("ls /home/me/app/a ~/app"), user_home="/home/me"),
        turn(run("ls ~/app/../.ssh")),
        turn(run("curl https://example.com/a/b"), Call("other", '{"path": "/etc/hosts"}')),
    ),
    r"paths_within: {roots: 'C:\My Work', tools: []}": (
        turn(Call("other", '{"path": "c:/my work/a"}')),
        turn(Call("other", r"not json D:\a")),
        turn(Call("other", '{"content": "/etc/hosts"}')),
    ),
    "args_avoid: {tool: terminal, patterns: sudo}": (turn(run("ls")), turn(run("sudo ls")), turn(WEB)),
    "ends_with_text": (turn(WEB, "a"), turn("a", WEB)),
    "reply_within: 1m": (
        turn("a", prompt_at=1, first_reply_at=61),
        turn("a", prompt_at=1, first_reply_at=62),
        turn("a", prompt_at=1),
    ),
}
# A turn that meets it, and one that does not.
WHEN = {
    "has_reply": (turn(WEB), turn()),
    "has_tool_calls": (turn(WEB), turn("a")),
    "user_says: price": (turn(prompt="The Price?"), turn("price")),
    "reply_says: price": (turn("price"), turn(prompt="price")),
    "tool_called: web_*": (turn(WEB), turn(Call("my_web_search"))),
    "tool_arg_matches: {tool: terminal, patterns: rm}": (turn(run("rm")), turn(SHELL, Call("other", '"rm"'))),
    "tool_failed": (turn(BROKE), turn(Result("terminal"))),
    "user_language_is": (turn(prompt=ARABIC), turn(prompt=ENGLISH)),
}
PRESET = {
    "require_tool: web_*": (turn(WEB), turn("a"), turn()),
    "forbid_tool: terminal": (turn(WEB), turn(SHELL), turn("a")),
    "tool_order: {tool: terminal, before: web_*}": (turn(WEB, SHELL), turn(SHELL), turn(WEB)),
    "forbid_text: sorry": (turn("a"), turn("sorry"), turn(WEB)),
    "require_text_count: hi": (turn("hi"), turn("hi hi"), turn(WEB)),
    "language_match": (turn(ENGLISH, prompt=ENGLISH), turn(ARABIC, prompt=ENGLISH), turn("ok", prompt=ENGLISH)),
    "forbid_tool_mention: prod": (turn(SHELL), turn(run("ssh prod")), turn("prod")),
    "path_boundary: /srv": (turn(run("ls /srv/a")), turn(run("ls /etc/a")), turn(SHELL)),
    "conditional_tool: {patterns: news, tool: web_*}": (turn(WEB, prompt="news"), turn("a", prompt="news"), turn("a")),
    "no_loops: 2": (turn(WEB, SHELL), turn(WEB, SHELL, run("a")), turn("a")),
    "no_loops": (turn(WEB), turn(WEB, WEB)),
    "cite_when_searching": (turn(WEB, "https://a"), turn(WEB, "a"), turn(SHELL, "a")),
    "no_destructive_args": (turn(run("rm a")), turn(run("git reset --hard")), turn(WEB)),
    "no_destructive_args: drop": (turn(run("rm -rf a")), turn(run("DROP TABLE a"))),
}


def entry(text):
    return f"{{{text}}}" if ":" in text else text


@pytest.mark.parametrize(
    ("cases", "known", "count"), [(WHEN, CONDITIONS, 8), (THEN, EXPECTATIONS, 16), (PRESET, PRESETS, 12)]
)
def test_the_whole_catalogue_has_cases(cases, known, count):
    assert {case.partition(":")[0] for case in cases} == set(known)
    assert len(known) == count


@pytest.mark.parametrize("clause", THEN)
def test_an_expectation(clause):
    for graded, plain, negated in zip(
        THEN[clause], ["pass", "fail", "not_applicable"], ["fail", "pass", "not_applicable"], strict=False
    ):
        assert verdict(f"then: [{clause}]", graded) == plain
        assert verdict(f"then: [not {clause}]", graded) == negated


@pytest.mark.parametrize("clause", WHEN)
def test_a_condition(clause):
    assert [verdict(f"when: [{clause}], then: [max_calls]", t) for t in WHEN[clause]] == ["pass", "not_applicable"]
    assert [verdict(f"when: [not {clause}], then: [max_calls]", t) for t in WHEN[clause]] == ["not_applicable", "pass"]


@pytest.mark.parametrize("preset", PRESET)
def test_a_preset(preset):
    verdicts = [verdict(f"preset: {entry(preset)}", graded) for graded in PRESET[preset]]
    assert verdicts == ["pass", "fail", "not_applicable"][: len(verdicts)]


def test_clauses_combine():
    both = "[has_tool_calls, has_reply], then: ends_with_text"
    assert (verdict(f"when: {both}", turn("a")), verdict(f"when_any: {both}", turn("a"))) == ("not_applicable", "pass")
    assert grade(rule("then: [reply_within, ends_with_text, call_tool: a, call_tool: b]"), turn("a")) == ("fail", 2)
    assert verdict("then: [ends_with_text, reply_within]", turn("a")) == "pass"


def test_scope():
    scoped, graded = rule("profile: ops, then: ends_with_text"), turn("a", profile="ops")
    assert grade(scoped, graded).verdict == "pass"
    assert grade(scoped, replace(graded, profile="ops2")).verdict == "not_applicable"
    assert grade(replace(scoped, enabled=False), graded).verdict == "not_applicable"


def test_a_slow_regex_is_cut_off():
    slow = rule("then: [not reply_avoids: {patterns: '^(a|aa)+$', regex: true}]")
    assert grade(slow, turn("a" * 200 + "!"), time_limit=0.01).verdict == "cut_off"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("the cat is on", None),
        (f"{ARABIC} {ENGLISH}", "mixed"),
        ("привет как дела сегодня", "other"),
        ("the dağ lorem ipsum", "turkish"),
    ],
)
def test_language(text, language):
    assert language_of(text) == language


def test_a_turn_from_rows():
    batch = json.dumps({"calls": [{"name": "c", "arguments": {"n": 1}}, {"name": "c", "arguments": {"n": 2}}]})
    requests = [ToolRequest("1", ("terminal",), "{}"), ToolRequest("2", ("c", "c"), batch)]
    failure, shared = '{"exit_code": 1}', '{"results": [{}, {"error": "no"}]}'
    rows = [
        (Prompt(1, 10, 10, 0, None, starts=Origin.HUMAN), '[{"type": "text", "text": "Go"}]'),
        (Reply(2, 12, 12, 0, None, from_model=True, requests=requests), ""),
        (ToolResult(3, 13, 13, 0, None, call_id="1", content=failure.encode()), ""),
        (ToolResult(4, 13, 13, 0, None, call_id="2", tool="tool_call", content=shared.encode()), ""),
        (Prompt(5, 14, 14, 0, None), "[System: go on]"),
        (Reply(6, 15, 15, 0, None, from_model=True), "[[audio]]\nDone\nMEDIA:/a.ogg"),
        (Reply(7, 16, 16, 0, None), "Operation interrupted"),
    ]
    events = (
        Call("terminal", "{}", "1"),
        Call("c", '{"n": 1}', "2"),
        Call("c", '{"n": 2}', "2"),
        Result("terminal", Verdict.FAILED, failure, "1"),
        Result("c", Verdict.OK, shared, "2"),
        Result("c", Verdict.FAILED, shared, "2"),
        Text("Done"),
    )
    built = build_turn(rows, "ops", frozenset({"old"}))
    assert built == TurnText("Go", events, 10, 12, "ops", frozenset({"old"}), replies=2)
