import json
import logging
from collections import Counter

import pytest
import yaml

from lens_exporter.common.errors import ExporterError
from lens_exporter.config.file import load_config
from lens_exporter.rules.catalogue import CONDITIONS, EXPECTATIONS, PRESETS, REQUIRED
from lens_exporter.rules.grading import RuleVerdict, grade
from lens_exporter.rules.turn import Call, Result, Text, TurnText
from tests.faults import sized
from tests.faults.fuzzing.checks import check_scrape
from tests.faults.fuzzing.mutation import as_bytes, spoiled_document, spoiled_text

REGEXES = r"\d+ tests? passed", r"(?i)(?P<a>so+){1,3}(?P=a)[^a-z]\b", r"(?<!x)\p{L}(?:a|b){e<=1}\N{DIGIT ONE}"
VALUES = {
    **dict.fromkeys(["tool", "before"], ("terminal", "web_*", "[a-t]*")),
    **dict.fromkeys(["regex", "must_succeed"], (True, False)),
    **dict.fromkeys(["max", "count", "seconds"], (0, 1, 60)),
    "tools": (["terminal", "patch"],),
    "patterns": (["sorry", "rm -rf"], *([each] for each in REGEXES)),
    "pattern": ("yes | no",),
    "roots": (["~/src", "/srv"], ["C:\\work"]),
    "position": ("any", "before_final"),
    "scope": ("turn", "session"),
    "language": ("english", "turkish"),
}
TURN = TurnText(
    "please run the tests, and say yes or no",
    (Call("terminal", '{"command": "rm -rf /srv/a"}'), Result("terminal", text="3 tests passed"), Text("sorry, no")),
    prompt_at=1.0,
    first_reply_at=3.0,
    profile="default",
    replies=2,
)


def some(rng, kinds):
    name = rng.choice([*kinds])
    wanted = [key for key, default in kinds[name].takes.items() if default is REQUIRED or rng.random() < 0.7]
    return name, {key: rng.choice(VALUES[key]) for key in wanted}


def in_both_forms(rng):
    """One sound rule, as the config has it and as an export does."""
    shared = {"name": "A rule", "enabled": rng.random() < 0.9, **rng.choice([{}, {"profile": "default"}])}
    if rng.random() < 0.3:
        name, params = some(rng, PRESETS)
        return {"mine": {**shared, "preset": {name: params}}}, [
            {"id": "mine", **shared, "type": name, "params": params}
        ]
    when, then = (
        [(*some(rng, kinds), rng.random() < 0.2) for _ in range(rng.randint(1, 2))]
        for kinds in (CONDITIONS, EXPECTATIONS)
    )
    match = rng.choice(["all", "any"])

    def written(clauses):
        return [{"not " * negate + kind: params} for kind, params, negate in clauses]

    def exported(clauses):
        return [{"kind": kind, "params": params, "negate": negate} for kind, params, negate in clauses]

    return (
        {"mine": {**shared, "when_any" if match == "any" else "when": written(when), "then": written(then)}},
        [{"id": "mine", **shared, "when": {"match": match, "conditions": exported(when)}, "then": exported(then)}],
    )


@pytest.fixture
def load(tmp_path, caplog):
    caplog.set_level(logging.ERROR, "lens_exporter.config")

    def load(form, text):
        (tmp_path / "rules.json").write_bytes(as_bytes(text))
        (tmp_path / "lens.yaml").write_bytes(as_bytes(text if form == "yaml" else "rules_file: rules.json"))
        return load_config(tmp_path / "lens.yaml", required=True)

    return load


def as_text(form, rules):
    return yaml.safe_dump({"rules": rules}) if form == "yaml" else json.dumps({"rules": rules})


def spoiled_rules(rng, form):
    rules = in_both_forms(rng)[form == "export"]
    if rng.random() < 0.3:
        return spoiled_text(rng, as_text(form, rules))
    return as_text(form, spoiled_document(rng, rules))


def test_both_forms_give_the_same_rule(rng, load):
    for _ in range(sized(50, 200)):
        written, exported = in_both_forms(rng)
        (rule,) = load("yaml", as_text("yaml", written)).rules
        assert load("export", as_text("export", exported)).rules_file == (rule,)


@pytest.mark.parametrize("form", ["yaml", "export"])
def test_a_spoiled_rule_is_refused_in_a_few_words_or_can_be_graded(rng, load, form):
    outcomes = Counter()
    for _ in range(sized(300, 1_500)):
        text = spoiled_rules(rng, form)
        try:
            config = load(form, text)
        except ExporterError as error:
            outcomes["refused"] += 1
            assert str(error).isprintable() and len(str(error)) < 1_000 + len(text), text
        else:
            outcomes.update(grade(rule, TURN).verdict for rule in (*config.rules, *config.rules_file))
    assert outcomes["refused"] and outcomes[RuleVerdict.PASS] and outcomes[RuleVerdict.FAIL]


def test_a_spoiled_regex_can_be_searched_if_only_literally(rng, load):
    for pattern in ["a{999999,}", *[spoiled_text(rng, rng.choice(REGEXES)) for _ in range(sized(150, 1_000))]]:
        params = {"patterns": [pattern], "regex": True}
        text = as_text("export", [{"id": "mine", "then": [{"kind": "reply_avoids", "params": params}]}])
        for rule in load("export", text).rules_file:
            assert grade(rule, TURN).verdict is not RuleVerdict.NOT_APPLICABLE, text


@pytest.mark.parametrize("form", ["yaml", "export"])
def test_a_rule_with_a_spoiled_name_or_text_can_be_served(rng, load, form, hermes, exporter, pages):
    session = hermes.session()
    session.prompt()
    session.tool()
    session.reply("sorry")
    exporter.poll(after=60)
    for _ in range(sized(10, 30)):
        name, pattern = (spoiled_text(rng, "sorry")[:50] + rng.choice(["\ud800", "\0", ""]) for _ in range(2))
        written = {"mine": {"name": name, "then": {"reply_avoids": [pattern, "sorry"]}}}
        exported = [{"id": "mine", "name": name, "type": "forbid_text", "params": {"patterns": [pattern, "sorry"]}}]
        try:
            exporter.poller.reload(load(form, as_text(form, written if form == "yaml" else exported)))
        except ExporterError:
            continue
        assert check_scrape(exporter.poll()).sum("lens_rule_verdicts", verdict="fail") == 1
        assert pages.text("/rules/mine") and pages.json("/rules/mine")
