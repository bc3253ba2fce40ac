"""The list of sessions with its filters, periods, and what is said of bad input."""

import json
from html import unescape
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from lens_exporter.reports import links
from lens_exporter.reports.query import Query
from tests.reports.pages import column
from tests.support import DAY, HOUR, NOON
from tests.support.hermes import FAILED
from tests.support.kanban import Board
from tests.support.process import EXPORTER


@pytest.fixture
def four(hermes, exporter):
    crashed = hermes.session("crashed", source="telegram")
    crashed.turn(0.1)
    crashed.end("agent_error")
    api = hermes.session("api", model="claude-opus-4", cwd="/code/My API")
    api.turn(2.0, "Rename the Größe column", input_tokens=600_000)
    api.tool("patch", FAILED)
    hermes.profile("ops").session("local", model="llama", provider="custom").turn(0, status="unknown")
    switched = hermes.session("switched", cwd="/code/site", title="Deploy notes")
    switched.turn(0.5)
    switched.spend(0.5, model="claude-opus-4-mini")
    exporter.configure(pages={"content": True})
    exporter.poll()


def test_failures_come_first(four, pages):
    assert pages.ids() == ["crashed", "api", "switched", "local"]
    assert pages.ids(sort="recent") == ["switched", "local", "api", "crashed"]
    assert pages.ids(sort="cost") == ["api", "switched", "crashed", "local"]
    assert pages.ids(sort="tokens", limit=1, page=2) == ["switched"]


def test_filters(four, pages):
    expected = {
        "model:opus project:api failed:yes tokens:>500k cost:>1": {"api"},
        "Model:OPUS": {"api", "switched"},
        "model:=claude-opus-4": {"api"},
        'project:"my api"': {"api"},
        "project:\u201cmy api\u201d": {"api"},
        "failed:no": {"switched", "local"},
        "cost:>=1": {"api", "switched"},
        "cost>$1.00": {"api"},
        "cost:<1": {"crashed"},  # an unknown cost is not a low one
        "tokens:>600,000": {"api"},
        "profile:ops": {"local"},
        "source:Telegram outcome:failed": {"crashed"},
        "outcome:running provider:custom": {"local"},
        "tool:patch": {"api"},
        f"fault:{pages.json('/faults')['faults'][0]['fault']}": {"api"},
        "id:cra": {"crashed"},
        "local": {"local"},
        "GRÖßE rename": {"api"},
        '"column rename"': set(),
        "deploy": {"switched"},
        "100%": set(),
        "model:llama failed:yes": set(),
    }
    assert {text: set(pages.ids(q=text)) for text in expected} == expected


@pytest.mark.parametrize("model", ["my llama:8b", 'the "big" one', '7"', "\u201cbig\u201d", "=x", "no\u00a0break"])
def test_a_link_finds_a_name_whatever_it_holds(hermes, exporter, pages, model):
    hermes.session("other", model=f"{model}2").turn()
    hermes.session("s", model=model).turn()
    exporter.poll()
    assert pages.ids(**dict(parse_qsl(urlsplit(links.sessions(model, "model", Query()).path).query))) == ["s"]


def test_the_command_takes_filters_as_a_shell_gives_them(four, command):
    for terms in (["project:my api", "cost:>1"], ["project:api cost:>1"], ["the größe"]):
        rows = json.loads(command("sessions", *terms, "--format", "JSON"))["sessions"]
        assert [row["session"] for row in rows] == ["api"]


def test_bad_input_is_named_with_what_is_known(four, pages):
    for path, status, words in [
        ("/sessions?q=modle:opus", 400, ["'modle'", "model, provider"]),
        ("/sessions?q=model:gpt", 400, ["'gpt'", "claude-opus-4-mini"]),
        ("/sessions?q=tool:nope", 400, ["'nope'", "patch"]),
        ("/sessions?q=fault:nope", 400, ["'nope'"]),
        ("/sessions?q=cost:>lots", 400, ["'>lots'"]),
        ("/sessions?q=cost:", 400, ["no value"]),
        ("/sessions?q=failed:maybe", 400, ["'maybe'", "yes"]),
        ('/sessions?q="open', 400, ["not closed"]),
        (f"/sessions?q={'x' * 501}", 400, ["too long"]),
        ("/sessions?q=profile:ops&profile=default", 400, ["different profiles"]),
        ("/sessions?profile=opps", 400, ["'opps'", "default, ops"]),
        ("/digest?source=slack", 400, ["'slack'", "cli, telegram"]),
        ("/digest?profil=ops", 400, ["'profil'", "profile"]),
        ("/sessions?sort=name", 400, ["'name'", "recent"]),
        ("/sessions?days=-1", 400, ["'-1'"]),
        ("/sessions?limit=10001", 400, ["10,000"]),
        ("/sessions?from=yesterday", 400, ["'yesterday'", "2026-12-25"]),
        ("/sessions?from=2026-06-10&to=2026-06-01", 400, ["after it ends"]),
        ("/sessions?from=2030-01-01", 400, ["future"]),
        ("/sessions?from=2026-06-10&days=3", 400, ["not both"]),
        ("/sessions?format=xml", 400, ["'xml'", "json, csv, markdown"]),
        ("/models?compare=gpt", 400, ["'gpt'", "llama"]),
        ("/activity?by=team", 400, ["'team'", "bot, room"]),
        ("/sessions/default/nope", 404, ["'nope'", "switched"]),
        ("/sessions/default/swi", 404, ["begin like it: switched"]),
        ("/sessions/default/local", 404, ["It is in: ops"]),
        ("/sessions/opps/local", 404, ["'opps'", "default, ops"]),
        ("/faults/nope", 404, ["'nope'"]),
        ("/cron/ops/nope", 404, ["'nope'", "none"]),
        ("/rules/nope", 404, ["'nope'"]),
        ("/accounts/codex/nope", 404, ["'codex/nope'"]),
        ("/nope", 404, ["'/nope'", "/digest"]),
    ]:
        text = unescape(pages.text(path, status))
        assert [word for word in words if word not in text] == [], path


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_a_table_to_a_full_disk(processes, live_hermes, home, state, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # as in containers, where even an empty write fails
    with Path("/dev/full").open("wb") as full:
        report = processes.start(*EXPORTER, "sessions", "--hermes.home", home, "--state.dir", state, stdout=full)
    assert report.wait() == 1 and report.log.startswith("Error: cannot write the report: No space left")


def test_the_commands_refuse_the_same(four, command):
    assert "no session 'nope'. The latest: switched" in command("session", "nope", status=1)
    assert "no profile 'opps'. Known: default, ops" in command("digest", "--profile", "opps", status=1)
    assert "no source ''" in command("models", "--source", "", status=1)
    assert "needs a FAULT" in command("failures", "--prompt", status=2)
    assert "no --format" in command("session", "api", "--prompt", "--format", "json", status=2)


def test_money_counts_when_it_was_spent_in_local_days(hermes, exporter, pages, clock):
    exporter.configure(timezone="Asia/Kolkata")
    clock.now = NOON - 12 * DAY
    session = hermes.session()
    # Its days begin at 18:30 UTC.
    for at, usd in (-10 * DAY, 1), (-2 * DAY + 6.4 * HOUR, 2), (-2 * DAY + 6.6 * HOUR, 4), (-HOUR, 8):
        clock.now = NOON + at
        session.turn(usd)
        exporter.poll()
    hermes.session(source="cron").turn(16)
    clock.now = NOON
    scrape = exporter.poll()

    def cash(**period):
        return pages.json("/digest", **period)["totals"]["cost_usd"]

    assert cash() == 30 == scrape.cash_in("7d")
    assert cash(days="1") == 24 == scrape.cash_in("24h")
    assert (cash(days="0"), cash(days="7d", source="cron")) == (31, 16)
    assert (cash(to="2026-06-13"), cash(**{"from": "2026-06-14", "to": "2026-06-14"})) == (2, 4)
    assert cash(**{"from": "2026-06-13T18:30Z"}) == 28
    digest = pages.json("/digest")
    days = {day: usd for day, usd in column(digest["days"], "cost_usd", "day").items() if usd}
    assert days == {"2026-06-13": 2, "2026-06-14": 4, "2026-06-15": 24}
    assert digest["changes"] == [] and "no comparison" in digest["summary"]  # the history has 3 of the 7 days before
    changes = pages.json("/digest", days="5")["changes"]
    assert [(row["value"], row["previous_value"]) for row in changes] == [(30, 1), (4_400, 1_100), (2, 1)]
    assert {row["hour"]: row["model_calls"] for row in digest["hours"] if row["model_calls"]} == {
        "23:00": 1,
        "00:00": 1,
        "16:00": 2,
    }


def test_skills_and_notable_sessions(hermes, exporter, pages, clock):
    old = hermes.session("old")
    old.tool("skill_view", arguments={"name": "stale"})
    exporter.poll(after=8 * DAY)
    dear, busy = hermes.session("dear"), hermes.session("busy")
    dear.turn(5)
    for tool in ("skill_view", "skill_view", "skill_manage"):
        busy.tool(tool, arguments={"name": "review"})
    exporter.poll()
    digest = pages.json("/digest")
    assert digest["skills"] == [{"skill": "review", "views": 2, "edits": 1}]
    notable = column(digest["notable_sessions"], "session", "most")
    assert (notable["cost"], notable["tool_calls"]) == ("dear", "busy")


def test_a_fault_has_its_trend_sessions_and_cases(hermes, exporter, pages, clock):
    exporter.configure(pages={"content": True})
    often, once = hermes.session("often"), hermes.session("once")
    for _ in range(3):
        often.tool(result=FAILED, arguments={"command": "ls gone"})
        clock.advance(DAY)
    once.tool(result=FAILED)
    exporter.poll()
    (row,) = pages.json("/faults")["faults"]
    report = pages.json(f"/faults/{row['fault']}")
    assert (row["failures"], row["sessions"], row["pattern"], row["is_still_happening"]) == (4, 2, "recurring", True)
    assert [day["failures"] for day in report["trend"]][-5:] == [0, 1, 1, 1, 1]
    assert column(report["sessions"], "failures", "session") == {"often": 3, "once": 1}
    assert [report["cases"][1][key] for key in ("session", "error", "arguments")] == [
        "often",
        "no such thing",
        "command: ls gone",
    ]
    exporter.poll(after=20 * DAY)
    assert (
        "4 times in 2 sessions in all time, and not in the last 24" in pages.json(f"/faults/{row['fault']}")["summary"]
    )
    assert "did not happen" in pages.json(f"/faults/{row['fault']}", days=7)["summary"]


def test_an_empty_home_has_every_page(hermes, exporter, pages, command):
    exporter.poll()
    assert len(pages.crawl()) > 20
    assert "No session was at work in the last 7 days." in command("digest")


def test_a_first_import_says_that_it_is_not_whole(hermes, exporter, pages):
    hermes.session().turn()
    exporter.start()
    exporter.poller.publish()
    assert all("not whole yet" in pages.text(path) for path in ("/", "/sessions", "/digest", "/models", "/activity"))
    exporter.poll()
    assert pages.json("/digest")["notes"] == []


def test_a_kanban_tasks_title_shows_only_with_content_and_as_text(hermes, exporter, pages):
    Board(hermes).add("t_1", title="<b>Sort papers</b>")
    hermes.session(source="kanban").turn(2, prompt="work kanban task t_1")
    for has_content in (False, True):
        exporter.configure(pages={"content": has_content})
        exporter.poll()
        for path in ("/activity", "/digest"):
            page = pages.text(path)
            assert ("t_1" in page, "&lt;b&gt;Sort papers" in page, "<b>Sort" in page) == (True, has_content, False)
