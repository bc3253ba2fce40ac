"""A page never claims what did not happen."""

import pytest

from lens_exporter.config import Config
from lens_exporter.rules.catalogue import KINDS
from lens_exporter.rules.description import CONDITIONS, EXPECTATIONS, requirement
from tests.incidents.test_gateways import Supervised
from tests.reports.pages import column
from tests.support import HOUR, MINUTE
from tests.support.chats import Chat
from tests.support.hermes import FAILED
from tests.support.scheduler import Scheduler
from tests.support.services import Services


def test_a_runaway_that_has_stopped_says_so_and_goes_below_what_needs_attention(hermes, exporter, pages):
    cron = Scheduler(hermes)
    cron.add()
    cron.run(ok=False)
    hermes.session("hot").turn(6)
    exporter.poll()
    report = pages.json("/")
    assert report["summary"].startswith("1 critical problem and 1 warning need attention.")  # a turn may follow
    exporter.poll(after=2 * MINUTE)
    report = pages.json("/")
    assert report["summary"].startswith("1 warning needs attention. A runaway has stopped.")
    assert [bool(row["stopped_at"]) for row in report["attention"]] == [False, True]
    assert ">stopped</span>" in pages.text("/sessions/default/hot", alert="LensRunawayCost")
    exporter.poll(after=5 * MINUTE)
    assert pages.json("/sessions/default/hot", alert="LensRunawayCost")["summary"].startswith(
        "The alert LensRunawayCost no longer holds. It is not at work now, and was last active 7m"
    )


def test_a_runaway_in_a_long_tool_call_has_not_stopped_and_activity_names_it(hermes, exporter, pages):
    session = hermes.session("hot")
    session.prompt()
    session.spend(6)
    session.ask(("terminal", {}))
    hermes.session("done").turn(0.01)
    exporter.poll(after=3 * MINUTE)
    assert pages.json("/")["summary"] == "1 critical problem needs attention. 1 turn is in progress."
    activity = pages.json("/activity")
    assert "Runaway in profile default: session hot" in activity["summary"]
    assert {row["session"] for row in activity["turns"] if row["alert"]} == {"hot"}


def test_an_alert_is_not_called_over_while_its_source_cannot_be_read(hermes, exporter, pages):
    hermes.session().turn(0.01)
    exporter.poll()
    hermes.store.write_bytes(b"not a database" * 1_000)
    exporter.poll(down=[("default", "store")])
    summary = pages.json("/profiles/default", alert="LensStoreNotWriting")["summary"]
    assert "partly blind" in summary and "no longer" not in summary


def test_a_session_that_died_of_server_errors_is_failed_until_it_answers_again(hermes, exporter, pages):
    chat = Chat(hermes).receive().begin().error().fail(500)
    exporter.poll(after=20 * MINUTE)
    assert [row["outcome"] for row in pages.json("/sessions")["sessions"]] == ["failed"]
    assert pages.json(f"/sessions/default/{chat.session.id}")["session"]["outcome"] == "failed"
    assert pages.ids(q="outcome:failed") == [chat.session.id]
    chat.answered()
    exporter.poll()
    assert [row["outcome"] for row in pages.json("/sessions")["sessions"]] == ["running"]


def test_a_killed_turn_ends_at_its_last_sign_of_life(hermes, exporter, pages):
    session = hermes.session("killed")
    session.prompt()
    hermes.clock.advance(30)
    session.tool()
    exporter.poll()
    exporter.poll(after=3 * HOUR)
    _, call, end = pages.json("/sessions/default/killed")["trace"]
    assert (end["event"], end["status"], end["took_seconds"]) == ("turn_end", "abandoned", None)
    assert end["at"][:19] == call["at"][:19]


def test_a_failed_write_is_no_change(hermes, exporter, pages):
    exporter.configure(pages={"content": True})
    session = hermes.session("s")
    session.prompt()
    calls = session.ask(("write_file", {"path": "good"}), ("write_file", {"path": "bad"}))
    session.answer(calls[0], "write_file")
    session.answer(calls[1], "write_file", FAILED)
    exporter.poll()
    files = pages.json("/sessions/default/s")["files"]
    assert (column(files, "changes", "path"), column(files, "failures", "path")) == (
        {"good": 1, "bad": 0},
        {"good": 0, "bad": 1},
    )


def test_the_front_page_gives_no_verdict_before_the_first_import(hermes, exporter, pages):
    hermes.session().turn(6)
    exporter.start()
    assert "not known yet whether all is well" in pages.json("/")["summary"]


def test_the_digests_list_price_is_one_figure(hermes, exporter, pages):
    exporter.configure(subscriptions=[{"provider": "plan"}], prices=[{"model": "large", "input": 1, "output": 1}])
    hermes.session(provider="plan").turn(2.0, input_tokens=2_000_000, output_tokens=0)
    exporter.poll()
    digest = pages.json("/digest")
    assert digest["totals"]["list_price_usd"] == 2
    assert "$2.00 at list price" in digest["summary"]


def test_a_profiles_page_has_its_gateway_restarts_and_unanswered_messages(hermes, exporter, pages):
    gateway = Supervised(hermes)
    for _ in range(2):
        gateway.start()
        exporter.poll(after=MINUTE)
    Chat(hermes).answered().refused(402)
    gateway.state = "startup_failed"
    gateway.beat()
    exporter.poll(after=MINUTE)
    report = pages.json("/profiles/default")
    assert report["summary"].startswith("Profile default: the gateway fails to start")
    assert column(report["platforms"], "state", "platform") == {"telegram": "down"}
    assert [row["trigger"] for row in report["restarts"]] == ["unexplained"] * 2
    assert [row["why"] for row in report["unanswered"]] == [
        "calls to the model failed, as the account is out of credit"
    ]
    assert "Known: default" in pages.text("/profiles/nobody", 404)


def test_a_profiles_page_has_the_turn_whose_model_hangs(hermes, exporter, pages):
    Chat(hermes).receive().begin()
    hermes.clock.advance(20 * MINUTE)
    Services(hermes).beat()
    exporter.poll(after=0)
    (wait,) = pages.json("/profiles/default")["model_waits"]
    assert (wait["model"], wait["waited_seconds"]) == ("large", pytest.approx(20 * MINUTE, abs=1))


def test_a_session_is_named_by_what_it_is(hermes, exporter, pages):
    cron = Scheduler(hermes)
    cron.add(name="Nightly <report>")
    cron.session().turn(0.1)
    hermes.session("s", source="telegram").turn(0.1)
    exporter.poll()
    listing = pages.text("/sessions")
    assert "<span>cron job Nightly &lt;report&gt;</span>" in listing
    assert "<span>telegram · large</span> <small>s</small>" in listing


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"preset": "cite_when_searching"}, 'When the agent calls web_*, the agent must put "http" in its reply.'),
        (
            {"when": [{"tool_called": "patch"}], "then": [{"call_tool": "terminal"}]},
            "When the agent calls patch, the agent must call terminal.",
        ),
        (
            {"preset": {"forbid_text": {"patterns": ["s3cret", "other"]}}},
            "the agent must keep the rule's 2 phrases out of its reply.",
        ),
    ],
)
def test_a_rule_in_words(rule, words):
    (made,) = Config.model_validate({"rules": {"r": rule}}).all_rules
    assert requirement(made).endswith(words)


def test_every_kind_of_clause_has_words():
    assert {*CONDITIONS, *EXPECTATIONS} == set(KINDS)


@pytest.mark.parametrize("recording", ["0.19"], indirect=True)
def test_the_failed_writes_of_a_recorded_session_are_no_changes(recording, exporter, pages):
    exporter.configure(pages={"content": True})
    exporter.poll()
    files = pages.json("/sessions/default/20261225_173154_98b53f")["files"]
    # One of its two writes failed, and one of its two patches.
    assert {row["path"]: row["changes"] for row in files if row["changes"]} == {"app.py": 1, "notes.txt": 1}
    assert column(files, "failures", "path")["README.md/inner.txt"] == 1
