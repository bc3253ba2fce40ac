"""Rules, from the rows in Hermes's store to the scrape."""

import json

import pytest

from lens_exporter.config import Config
from lens_exporter.ingest import grading
from lens_exporter.model.profiles import Profile
from lens_exporter.sources.hermes import turn_text
from tests.support import DAY, HOUR
from tests.support.exporter import Exporter
from tests.support.hermes import FAILED, SUMMARY, Hermes


def then(*expectations, **keys):
    return {"then": list(expectations), **keys}


POLITE = {"polite": then({"reply_contains": "please"})}
BRIEF = {"brief": then({"reply_max_chars": 6})}


def talk(session, *replies):
    for reply in replies:
        session.prompt()
        session.spend()
        session.reply(reply)
    return session


def score(scrape, rule, **labels):
    """Passed and failed."""
    return tuple(scrape.sum("lens_rule_verdicts", rule=rule, verdict=each, **labels) for each in ("pass", "fail"))


def scores(scrape):
    assert not scrape.sum("lens_rule_waiting_turns")
    return {rule: score(scrape, rule) for rule in scrape.by("rule", "lens_rule_info")}


def parsed(rules):
    return Config.model_validate({"rules": rules}).all_rules


NONE = (None, None)


def test_verdicts_are_by_model_with_a_bound_from_five_turns(hermes, exporter):
    talk(hermes.session(model="large"), "please", "please", "PLEASE", "oh please", "no")
    talk(hermes.session(model="small"), "please", "no", "no", "no")
    exporter.configure(rules={"polite": POLITE["polite"] | {"name": "Be polite"}})
    scrape = exporter.poll()
    assert [score(scrape, "polite", model=model) for model in ("large", "small")] == [(4, 1), (1, 3)]
    # (0.2 + 0.38416 + 1.96 * sqrt(0.032 + 0.038416)) / 1.76832
    assert scrape.by("model", "lens_rule_failure_bound_ratio") == {"large": pytest.approx(0.6245, abs=1e-4)}
    assert [each.labels["name"] for each in scrape.series("lens_rule_info")] == ["Be polite"]
    exporter.configure(reliability={"rule_sample_floor": 4})
    assert exporter.poll().by("model", "lens_rule_failure_bound_ratio").keys() == {"large", "small"}


def test_models_past_the_label_limit_are_added_up(hermes, exporter):
    exporter.configure(rules=POLITE, label_limits={"model": 1})
    for model in ("first", "second", "third"):
        talk(hermes.session(model=model), "please")
        scrape = exporter.poll()
    assert scrape.by("model", "lens_rule_verdicts") == {"first": 1, "other": 2}


def test_a_turn_is_graded_only_once_it_has_finished(hermes, exporter):
    exporter.configure(rules=POLITE)
    session = hermes.session()
    session.prompt()
    session.tool()
    assert scores(exporter.poll()) == {"polite": NONE}
    session.reply("please")
    assert scores(exporter.poll()) == {"polite": (1, 0)}


def test_an_abandoned_turn_that_goes_on_is_graded_again(hermes, exporter):
    exporter.configure(rules=POLITE)
    session = hermes.session()
    session.prompt()
    session.tool()
    assert scores(exporter.poll(HOUR)) == {"polite": (0, 1)}
    session.reply("please")
    assert scores(exporter.poll()) == {"polite": (1, 0)}


EXACT = {
    "two-calls": then({"max_calls": 2}, {"not max_calls": 1}, "no_repeat_calls"),
    "own-text": then({"reply_count": "done"}, {"reply_avoids": ["earlier", "summarised"]}),
    "own-results": then({"tools_avoid_mention": "no such thing"}),
}


@pytest.mark.parametrize("schema", [22, 33], ids=["no uids", "uids"])
@pytest.mark.parametrize("is_polled", [False, True])
@pytest.mark.parametrize("how", ["in place", "with old stamps", "into a child", "into two children"])
def test_copies_in_the_middle_of_a_turn_are_no_part_of_it(home, clock, exporter, schema, is_polled, how):
    exporter.configure(rules={name: rule | {"when": {"user_says": "second"}} for name, rule in EXACT.items()})
    session = Hermes(home, clock, schema=schema).session()
    session.prompt("first")
    session.tool(result=FAILED)
    session.reply("the earlier answer")
    session.prompt("second")
    session.tool(call_id="reused")
    if is_polled:
        exporter.poll()
    if how.startswith("into"):
        session = session.compress(keep=6)
        session = session.compress(keep=6) if "two" in how else session
    else:
        session.compact(keep=6, keep_stamps=how == "with old stamps")
    clock.advance(1)
    session.tool(call_id="reused")
    session.reply("done")
    assert scores(exporter.poll()) == dict.fromkeys(EXACT, (1, 0))


def test_later_copies_add_no_verdicts(hermes, exporter):
    session = talk(hermes.session(), "please", "no")
    session.compact(keep_stamps=True)
    session.compact()
    talk(session.branch(), "yes please")
    exporter.configure(rules=POLITE)
    assert scores(exporter.poll()) == {"polite": (2, 1)}


def test_a_summary_merged_into_a_prompt_is_not_read(hermes, exporter):
    session = hermes.session()
    session.prompt(SUMMARY.format("deploy") + "\nhello")
    session.reply("please")
    exporter.configure(
        rules={word: POLITE["polite"] | {"when": {"user_says": word}} for word in ("deploy", "hello")},
    )
    assert scores(exporter.poll()) == {"deploy": NONE, "hello": (1, 0)}


def test_a_prompt_that_queued_behind_a_turn_is_found(hermes, exporter, clock):
    session = hermes.session()
    session.prompt("first")
    sent_at = clock.advance(1)
    session.reply("no")
    session.prompt("second", timestamp=sent_at)
    session.reply("please")
    exporter.configure(rules=POLITE | {"second": then({"reply_avoids": "no"}, when={"user_says": "second"})})
    assert scores(exporter.poll()) == {"polite": (1, 1), "second": (1, 0)}


def test_hidden_and_archived_sessions_and_content_in_parts(home, clock, exporter):
    def parts(text):
        return "\0json:" + json.dumps([{"type": "text", "text": text}, {"type": "image_url", "image_url": "x"}])

    hermes = Hermes(home, clock, schema=33)
    for columns in ({"hidden": 1}, {"archived": 1}):
        session = hermes.session(**columns)
        session.prompt(parts("look"))
        session.reply(parts("please"))
    exporter.configure(rules={"short": BRIEF["brief"] | {"when": [{"user_says": "look"}, {"not user_says": "image"}]}})
    assert scores(exporter.poll()) == {"short": (2, 0)}


def test_session_scope_reaches_back_through_a_compression_and_no_further(hermes, exporter, clock):
    def use(session, tool):
        session.prompt()
        session.tool(tool)
        session.reply()

    session = hermes.session()
    use(session, "patch")
    use(session, "read_file")
    session = session.compress(keep=1)
    clock.advance(1)
    use(session, "patch")
    use(hermes.session(), "patch")
    exporter.configure(
        rules={
            scope: then({"try_first": {"tool": "patch", "before": "read_file", "scope": scope}})
            for scope in ("turn", "session")
        }
    )
    assert scores(exporter.poll()) == {"turn": (0, 3), "session": (1, 2)}


def test_an_accent_matches_however_it_was_saved(hermes, exporter):
    talk(hermes.session(), "Caf\u00e9", "cafe\u0301", "cafe")
    exporter.configure(rules={kind: then({kind: "cafe\u0301"}) for kind in ("reply_contains", "reply_count")})
    assert scores(exporter.poll()) == {"reply_contains": (2, 1), "reply_count": (2, 1)}


def test_a_rule_covers_only_its_profile(hermes, exporter):
    talk(hermes.session(), "please")
    talk(hermes.profile("ops").session(), "no")
    exporter.configure(rules=POLITE | {"ops-only": POLITE["polite"] | {"profile": "ops"}})
    scrape = exporter.poll()
    assert scrape.by("profile", "lens_rule_info") == {"default": 1, "ops": 2}
    assert scores(scrape) == {"polite": (1, 1), "ops-only": (0, 1)}


def test_the_tilde_is_the_folder_that_holds_hermes(tmp_path, clock):
    session = Hermes(tmp_path / "user" / ".hermes", clock).session()
    for path in (tmp_path / "user" / "src" / "a", tmp_path / "src" / "a"):
        session.prompt()
        session.tool("read_file", arguments={"path": str(path)})
        session.reply()
    exporter = Exporter(session.hermes.home, tmp_path / "state", clock, rules={"in": then({"paths_within": "~/src"})})
    assert scores(exporter.poll()) == {"in": (1, 1)}
    exporter.stop()


def test_after_pruning_an_unchanged_rule_keeps_its_verdicts_and_a_changed_one_has_none(hermes, exporter):
    pruned = talk(hermes.session(), "please", "not at all")
    talk(hermes.session(), "oh please")
    exporter.configure(rules=POLITE | BRIEF)
    assert scores(exporter.poll()) == {"polite": (2, 1), "brief": (1, 2)}
    pruned.delete()
    exporter.configure(rules={"renamed": POLITE["polite"], "brief": then({"reply_max_chars": 9})})
    assert scores(exporter.poll()) == {"renamed": (2, 1), "brief": (1, 0)}
    exporter.stop()
    assert scores(exporter.poll()) == {"renamed": (2, 1), "brief": (1, 0)}


def test_a_paused_rule_keeps_its_verdicts_and_catches_up(hermes, exporter):
    pruned = talk(hermes.session(), "please")
    exporter.configure(rules=POLITE)
    exporter.poll()
    exporter.configure(rules={"polite": POLITE["polite"] | {"enabled": False}} | BRIEF)
    talk(hermes.session(), "no")
    assert scores(exporter.poll()) == {"brief": (2, 0)}
    pruned.delete()
    exporter.configure(rules=POLITE)
    assert scores(exporter.poll()) == {"polite": (1, 1)}
    exporter.configure(rules={})
    assert "lens_rule_" not in exporter.poll().text


def test_a_turn_is_found_under_new_ids_and_a_part_of_one_is_not_graded(hermes, exporter):
    session = talk(hermes.session(), "please")
    session.prompt()
    session.tool()
    session.reply("yes please")
    exporter.poll()
    session.rewrite(drop_last=1, keep_stamps=True)
    exporter.configure(rules=POLITE)
    assert scores(exporter.poll()) == {"polite": (1, 0)}


def test_turns_that_a_restore_brings_back_are_graded(hermes, exporter):
    session = talk(hermes.session(), "please")
    exporter.poll()
    backup = hermes.backup()
    session.delete()
    exporter.configure(rules=POLITE)
    assert scores(exporter.poll()) == {"polite": NONE}
    hermes.restore(backup)
    assert scores(exporter.poll()) == {"polite": (1, 0)}


def test_the_window_slides_and_can_be_widened(hermes, exporter, clock):
    talk(hermes.session(), "no")
    clock.advance(31 * DAY)
    talk(hermes.session(), "please")
    exporter.configure(rules=POLITE)
    assert scores(exporter.poll()) == {"polite": (1, 0)}
    exporter.configure(reliability={"window": "40d"})
    assert scores(exporter.poll()) == {"polite": (1, 1)}
    assert scores(exporter.poll(10 * DAY)) == {"polite": (1, 0)}


def test_a_turn_keeps_its_model_when_the_session_switches(hermes, exporter):
    session = talk(hermes.session(model="large"), "please")
    exporter.configure(rules=POLITE)
    exporter.poll()
    session.set(model="small")
    session.model = "small"
    talk(session, "no")
    exporter.configure(rules=POLITE | BRIEF)
    assert exporter.poll().by("model", "lens_rule_verdicts", rule="brief") == {"large": 1, "small": 1}


def test_a_backlog_goes_newest_first_and_on_after_a_restart(hermes, exporter, home, clock, monkeypatch):
    def step():
        next(grading.RuleGrader(exporter.ledger, clock, Profile("default", home)).poll(rules, DAY))
        return shown()

    def shown():
        ledger, digests = exporter.ledger, frozenset(rule.digest for rule in rules)
        counts = {verdict: turns for (*_, verdict), turns in ledger.rules.counts("default", digests, 0).items()}
        graded = [counts.get("pass", 0), counts.get("fail", 0)]
        return graded if any(graded) else [], ledger.rules.count_waiting("default", digests, 0)

    monkeypatch.setattr(grading, "_PAGE", 1)
    session, rules = talk(hermes.session(), "no", "no", "no", "please"), parsed(POLITE)
    exporter.poll()
    assert shown() == ([], 4)
    assert step() == ([1, 0], 3)
    exporter.stop()
    talk(session, "yes please")
    exporter.poll()
    assert step() == ([2, 0], 3)
    assert step() == ([2, 1], 2)


def test_steps_of_one_row_and_one_rule_give_the_same_verdicts(hermes, exporter, monkeypatch):
    monkeypatch.setattr(grading, "_STEP_SECONDS", -1)
    monkeypatch.setattr(turn_text, "MESSAGE_PAGE", 1)
    talk(hermes.session(), "please", "not at all", "oh please")
    exporter.configure(rules=POLITE | BRIEF)
    assert scores(exporter.poll()) == {"polite": (2, 1), "brief": (1, 2)}


def test_polls_and_restarts_give_the_verdicts_of_one_go(hermes, exporter, home, tmp_path, clock):
    rules = POLITE | {"loops": {"preset": {"no_loops": 1}}}
    exporter.configure(rules=rules)
    session = hermes.session()
    for calls, reply in [(0, "please"), (1, "no"), (2, "yes please"), (1, "please do")]:
        session.prompt()
        for _ in range(calls):
            session.tool()
            exporter.poll()
            session.compact(keep=4)
            exporter.stop()
        session.reply(reply)
    in_one_go = Exporter(home, tmp_path / "second", clock, rules=rules)
    assert scores(exporter.poll()) == scores(in_one_go.poll()) == {"polite": (3, 1), "loops": (2, 1)}
    in_one_go.stop()


def test_nothing_is_read_again_while_no_turn_finishes(hermes, exporter, monkeypatch):
    session = talk(hermes.session(), "please")
    exporter.configure(rules=POLITE)
    exporter.poll()
    exporter.stop()
    monkeypatch.setattr(turn_text, "read_database", lambda *_: pytest.fail("the store was read"))
    session.prompt()
    assert scores(exporter.poll()) == {"polite": (1, 0)}


def test_a_slow_regex_is_cut_off_and_counted(hermes, exporter):
    talk(hermes.session(), "a" * 5_000 + "!", "aa")
    exporter.configure(rules={"slow": then({"reply_contains": {"patterns": "^(a|aa)+$", "regex": True}})} | BRIEF)
    exporter.poll()
    scrape = exporter.poll()
    assert scores(scrape) == {"slow": (1, 0), "brief": (1, 1)}
    assert scrape.by("rule", "lens_rule_cut_off_turns") == {"slow": 1, "brief": 0}


@pytest.mark.parametrize("result", ["x" * 17 * 2**20, "[" * 200_000], ids=["huge", "deep"])
def test_a_turn_with_a_monstrous_result_is_graded(hermes, exporter, result):
    session = hermes.session()
    session.prompt()
    session.tool(result=result)
    session.reply("please")
    exporter.configure(rules={"clean": then({"tools_avoid_mention": result[:3]})} | POLITE)
    exporter.poll()
    assert scores(exporter.poll()) == {"clean": (0, 1), "polite": (1, 0)}


def test_the_ledger_knows_which_expectation_failed_and_holds_no_text(hermes, exporter):
    session = hermes.session()
    for reply in ("please", "zebra", "please zebra"):
        session.prompt("zebra")
        session.tool(arguments={"command": "zebra"}, result='{"output": "zebra", "exit_code": 0}')
        session.reply(reply)
    rules = {"both": then({"reply_contains": "please"}, {"reply_avoids": "zebra"})}
    exporter.configure(rules=rules)
    assert "zebra" not in exporter.poll().text
    failed = exporter.ledger.rules.failed_turns("default", parsed(rules)[0].digest, 0)
    assert [(turn.key.message, turn.model, turn.expectation) for turn in failed] == [(9, "large", 1), (5, "large", 0)]
    assert not any(b"zebra" in path.read_bytes() for path in exporter.state.glob("ledger.db*"))


def test_grades_go_with_the_retention(hermes, exporter):
    talk(hermes.session(), "no")
    exporter.configure(rules=POLITE)
    exporter.poll()
    digest = parsed(POLITE)[0].digest
    assert len(exporter.ledger.rules.failed_turns("default", digest, 0)) == 1
    exporter.poll(91 * DAY)
    assert exporter.ledger.rules.failed_turns("default", digest, 0) == []


def test_every_turn_of_a_recorded_home_is_graded(recording, exporter):
    exporter.configure(rules={"any": then({"max_calls": 1_000_000}, when_any=["has_reply", "not has_reply"])})
    exporter.poll(3 * HOUR)
    scrape = exporter.poll()
    assert scrape.by("profile", "lens_rule_verdicts") == scrape.by("profile", "lens_turns_total")
