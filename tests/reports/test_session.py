"""One session's page and command."""

import re
from urllib.parse import quote

import pytest

from tests.reports.pages import column
from tests.support import DAY
from tests.support.hermes import FAILED

PRICES = [{"model": "large", "input": 3, "cache_read": 0.3, "output": 15}]


def log_call(session, prompt, cached=0):
    cache = f" cache={cached}/{prompt} (1%)" * bool(cached)
    line = f"API call #1: model=large provider=openrouter in={prompt} out=100 total=1 latency=1.0s{cache}"
    session.hermes.log(line, session)


def test_its_cost_includes_subagents_and_continuations_as_the_alert_does(hermes, exporter, pages):
    first = hermes.session("first")
    first.turn(1.0)
    first.spend(0.25, task="vision", model="small")
    helper = first.subagent()
    helper.turn(2.0)
    second = first.compress()
    second.turn(0.5)
    second.branch().turn(8.0)
    scrape = exporter.poll()
    report = pages.json("/sessions/default/first")
    totals = report["totals"]
    assert totals["cost_usd"] == 3.75 == scrape.sum("lens_session_cost_usd", session="first")
    assert totals["hourly_cost_usd"] == 3.75 == scrape.sum("lens_session_hourly_cost_usd", session="first")
    assert totals["own_cost_usd"] == 1.25
    assert "1 subagent and 1 continuation" in report["summary"] and "threshold of $1.00" in report["summary"]
    assert column(report["usage"], "cost_usd", "task") == {"main": 3.5, "vision": 0.25}
    assert column(report["subagents"], "cost_usd", "session") == {helper.id: 2.0}
    assert column(report["conversation"], "cost_usd", "relation") == {"first": 1.25, "continuation": 0.5, "branch": 8}
    assert column(report["findings"], "share_ratio", "finding")["subagents"] == pytest.approx(2 / 3.75)
    assert [each["event"] for each in report["trace"]].count("turn") == 2
    assert pages.json(f"/sessions/default/{helper.id}")["session"]["parent"] == "first"
    assert column(pages.json("/conversations")["conversations"], "cost_usd", "conversation") == {"first": 11.75}


def test_it_says_where_each_figure_comes_from(hermes, exporter, pages):
    exporter.configure(prices=[{"model": "mine", "input": 10, "output": 100}])
    session = hermes.session("s", provider="custom")
    session.spend(0.5)
    session.spend(0, model="mine", status="unknown")
    session.spend(0, model="local", status="unknown")
    session.spend(2, model="plan", provider="claude-subscription")
    exporter.poll()
    report = pages.json("/sessions/default/s")
    assert {row["model"]: (row["cost_usd"], row["list_price_usd"], row["figure_from"]) for row in report["usage"]} == {
        "large": (0.5, None, "Hermes's estimate"),
        "mine": (0.02, None, "your price in the config"),
        "local": (None, None, "Hermes has no price"),
        "plan": (None, 2, "a subscription, so no cash"),
    }
    assert "$0.52 in cash, $2.00 at list price (not cash) and 1.1k tokens with no known price" in report["summary"]


def test_a_session_with_no_usage_is_not_free(hermes, exporter, pages):
    hermes.session("s").prompt()
    exporter.poll()
    report = pages.json("/sessions/default/s")
    assert report["totals"]["cost_usd"] is None and "unknown" in report["summary"]


def test_the_chart_and_the_findings(hermes, exporter, pages):
    exporter.configure(prices=PRICES)
    (hermes.home / "config.yaml").write_text("compression: {threshold_tokens: 180000}")
    session = hermes.session("s")
    session.spend(0, input_tokens=1_000_000)
    for prompt in [100_000] * 10 + [50_000] * 10:
        log_call(session, prompt, prompt - 1_000)
    scrape = exporter.poll()
    report = pages.json("/sessions/default/s")
    assert [row["call"] for row in report["prompt_sizes"] if row["is_compressed"]] == [11]
    assert report["prompt_sizes"][0] == {
        "call": 1,
        "prompt_tokens": 100_000,
        "cache_read_tokens": 99_000,
        "is_compressed": False,
    }
    finding = report["findings"][0]
    assert (finding["finding"], finding["setting"], finding["value"]) == (
        "context_rereads",
        "compression.threshold_tokens",
        "180000",
    )
    # 1.48M cached tokens at $0.30, beside 20k others at $3 and 2k of output at $15.
    assert finding["dollars_usd"] == 0.444 == scrape.sum("lens_cost_finding_usd", finding="context_rereads")
    assert finding["share_ratio"] == pytest.approx(0.444 / 0.534)
    advice = "setting compression.threshold_tokens governs this. Its value is 180000."
    assert advice in pages.text("/sessions/default/s")

    (hermes.home / "config.yaml").unlink()
    exporter.poll()
    assert "default. Through Hermes 0.19 there is only compression.threshold." in pages.text("/sessions/default/s")


def test_the_prompt_keeps_a_zero_and_a_lone_peak(hermes, command):
    session = hermes.session("s")
    session.spend(input_tokens=1_000_000)
    for prompt in [1_000, 77_000] + [1_000] * 58:
        log_call(session, prompt, 0)
    prompt = command("session", "s", "--prompt")
    assert '"cache_hit_ratio": "0%"' in prompt and '"call": "2", "prompt_tokens": "77k"' in prompt


def test_a_loop_on_a_failing_tool_leads_the_answer(hermes, exporter, pages):
    session = hermes.session("s")
    session.prompt()
    session.spend(0.1)
    for _ in range(6):
        session.tool(result=FAILED, arguments={"command": "make"})
    exporter.poll()
    report = pages.json("/sessions/default/s")
    assert [row["finding"] for row in report["findings"]] == ["loop", "failing_tool", "largest_part"]
    assert "6 times in a row" in report["summary"]
    assert [(row["tool"], row["failures"]) for row in report["failures"]] == [("terminal", 6)]


def test_files_broken_rules_and_a_trace_without_copies(hermes, exporter, pages):
    exporter.configure(pages={"content": True}, rules={"no-patch": {"preset": {"forbid_tool": {"tool": "patch"}}}})
    session = hermes.session("s")
    hermes.sql("ALTER TABLE messages ADD COLUMN reasoning TEXT")
    session.prompt("Fix it")
    session.tool("read_file", arguments={"path": "src/my app.py"})
    session.tool("patch", arguments={"patch": "*** Begin Patch\n*** Update File: src/my app.py\n*** Add File: new.py"})
    session.reply("Done", reasoning="It was a typo")
    session.compact()
    exporter.poll(after=60)
    exporter.poll()
    report = pages.json("/sessions/default/s")
    assert report["files"] == [
        {"path": "src/my app.py", "reads": 1, "changes": 1, "failures": 0},
        {"path": "new.py", "reads": 0, "changes": 1, "failures": 0},
    ]
    assert [(row["rule"], row["unmet"]) for row in report["broken_rules"]] == [("no-patch", "avoid_tool patch")]
    assert [(row["event"], row["name"]) for row in report["trace"]] == [
        ("turn", "human"), ("tool_call", "read_file"), ("tool_call", "patch"), ("reply", None), ("turn_end", None),
    ]  # fmt: skip
    assert (report["trace"][0]["prompt"], report["trace"][3]["reasoning"]) == ("Fix it", "It was a typo")
    assert [row["session"] for row in pages.json("/rules/no-patch")["turns"]] == ["s"]


def test_a_long_trace_is_paged(hermes, exporter, pages):
    session = hermes.session("s")
    session.prompt()
    for number in range(6):
        session.tool(f"tool{number}")
    exporter.poll()
    names = [
        [row["name"] for row in pages.json("/sessions/default/s", limit=3, page=n)["trace"]] for n in (1, 2, "last")
    ]
    assert names == [["human", "tool0", "tool1"], ["tool2", "tool3", "tool4"], ["tool5"]]
    assert 'href="/sessions/default/s?limit=3&amp;page=2#trace"' in pages.text("/sessions/default/s", limit=3)
    assert "from 1 to 3" in pages.text("/sessions/default/s", 400, limit=3, page=4)


def test_a_pruned_session_shows_what_the_ledger_kept(hermes, exporter, pages, command):
    exporter.configure(pages={"content": True})
    session = hermes.session("s")
    session.turn(2.0, "my question")
    session.tool(result=FAILED)
    exporter.poll()
    session.delete()
    exporter.poll()
    exporter.poll()
    report = pages.json("/sessions/default/s")
    assert (report["session"]["is_pruned"], report["totals"]["cost_usd"], report["totals"]["tool_failures"]) == (
        True,
        2,
        1,
    )
    assert "my question" not in (text := command("session", "s")) and "Hermes no longer has this session" in text
    exporter.poll(after=100 * DAY)
    report = pages.json("/sessions/default/s")
    assert (report["totals"]["cost_usd"], report["trace"]) == (2, []) and "kept for 90 days" in report["notes"][1]


def test_a_restored_store_lends_no_text_to_the_wrong_message(hermes, exporter, pages):
    exporter.configure(pages={"content": True})
    backup = hermes.backup()
    hermes.session("lost").turn(prompt="first life")
    exporter.poll()
    hermes.restore(backup)
    hermes.session("new").turn(prompt="second life")
    exporter.poll()
    assert "life" not in pages.text("/sessions/default/lost")


def test_an_unreadable_store_leaves_the_figures(hermes, exporter, pages):
    exporter.configure(pages={"content": True})
    hermes.session("s").turn(2.0)
    exporter.poll()
    hermes.store.write_bytes(b"not a database" * 100)
    exporter.poll(down=[("default", "store")])
    report = pages.json("/sessions/default/s")
    assert report["totals"]["cost_usd"] == 2 and "some text is missing" in report["notes"][-1]
    assert "store collector" in column(pages.json("/")["attention"], "problem", "subject")


@pytest.mark.parametrize("session_id", ["a/b//c", "/x", "a b?c#d%2F", "é\u202e", "x" * 300, "line\nbreak"])
def test_any_id_can_be_reached_from_the_list_and_from_its_label(hermes, exporter, pages, session_id):
    hermes.session(session_id).turn(2.0)
    (label,) = exporter.poll().by("session", "lens_session_cost_usd")
    (link,) = re.findall(r'href="(/sessions/default/[^"]*)"', pages.text("/sessions"))
    for path in (link, f"/sessions/default/{quote(label, safe='')}"):
        assert pages.json(path)["session"]["id"] == session_id


def test_the_command_needs_a_profile_only_where_an_id_is_in_two(hermes, command):
    hermes.session("both").turn(1.0)
    hermes.profile("ops").session("both").turn(2.0)
    assert "default, ops. Add --profile" in command("session", "both", status=1)
    assert "$2.00 in cash" in command("session", " both ", "--profile", "OPS")


def test_an_id_typed_in_another_encoding_is_unknown(hermes, command):
    hermes.session("s").turn()
    assert "there is no session 'caf?'. The latest: s." in command("session", "caf\udce9", status=1)
