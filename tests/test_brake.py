"""The brake, from Hermes's store through the file of holds to the installed plugin."""

import json
import os
import re
import shutil
from types import SimpleNamespace

import pytest
import yaml
from pydantic import ValidationError

from lens_exporter.alerts.catalogue import ALERTS
from lens_exporter.alerts.evaluation import holding, unmuted
from lens_exporter.config import Config
from lens_exporter.reports.context import Context
from lens_exporter.reports.overview import overview_report
from lens_exporter.reports.status import Status
from tests.support import DAY, HOUR, MINUTE, ROOT
from tests.support.brake import MODEL_REPLY, Brake
from tests.support.chats import Chat
from tests.support.hermes import Hermes
from tests.support.live import begin, log_end, outcomes
from tests.support.scheduler import Scheduler
from tests.test_gateways import beat, record


@pytest.fixture
def brake(hermes, exporter, monkeypatch):
    return Brake(exporter, monkeypatch)


@pytest.fixture
def held(hermes, exporter, brake):
    """A session that has spent $5.40 against a limit of $5."""
    brake.install(session_hourly_cost_usd=5)
    session = hermes.session("hot")
    begin(session)
    session.spend(5.4)
    exporter.poll()
    return session


def alerts(exporter):
    raised = unmuted(holding(exporter.poller.observed.metrics))
    return {each.alert.name for each in raised if not each.alert.is_advisory}


def hold_id(reply):
    return re.search(r"`lens-exporter release (\w+)`", reply)[1]


def stop(session, brake, **context):
    """Ends the turn as Hermes does with the plugin's reply."""
    session.reply(brake.reply(session, **context))
    log_end(session)


def is_held_after(usd, session, brake):
    session.spend(usd)
    brake.exporter.poll()
    return brake.reply(session) is not None


class TestLimits:
    def test_with_no_brake_nothing_is_written_or_served(self, hermes, exporter):
        hermes.session().turn(20)
        assert not [family for family in exporter.poll().families if "brake" in family.name and family.samples]
        assert not [*exporter.state.glob("*.json")]

    def test_the_reply_says_which_limit_by_how_much_and_how_to_lift_it(self, hermes, held, brake, exporter):
        reply = brake.reply(held)
        assert "used $5.40 in an hour, $0.40 over its limit of $5.00 (`session_hourly_cost_usd`)" in reply
        assert exporter.scrape().by("hold", "lens_brake_hold_usage") == {hold_id(reply): pytest.approx(5.4)}
        assert brake.reply(hermes.session()) is None

    def test_it_holds_at_the_limit_and_not_below(self, hermes, brake):
        brake.install(session_hourly_cost_usd=0.8)
        session = hermes.session()
        assert [is_held_after(usd, session, brake) for usd in (0.7, 0.1)] == [False, True]

    @pytest.mark.parametrize("scope", ["session_hourly", "profile_daily", "cron_job_daily"])
    @pytest.mark.parametrize(
        ("measure", "under", "over"),
        [("list_price_usd", 2.1, 2), ("fresh_tokens", 1101, "1.1k"), ("tokens", 6101, 6100)],
    )
    def test_each_measure(self, hermes, exporter, brake, scope, measure, under, over):
        exporter.configure(subscriptions=[{"model": "*"}], prices=[{"model": "*", "input": 0, "output": 20_000}])
        brake.install(**{f"{scope}_{measure}": under, f"{scope}_cost_usd": 0.01})
        session = Scheduler(hermes).session()
        session.turn(2, cache_read_tokens=5_000)
        exporter.poll()
        assert brake.reply(session) is None
        exporter.configure(brake={f"{scope}_{measure}": over})
        exporter.poll()
        assert f"`{scope}_{measure}`" in brake.reply(session)

    def test_subagents_and_continuations_count_and_are_held(self, hermes, exporter, brake):
        brake.install(session_hourly_cost_usd=5)
        parent = hermes.session()
        parent.turn(2)
        (child := parent.subagent()).turn(2)
        (continuation := parent.compress()).turn(2)
        exporter.poll()
        assert all(brake.reply(each) for each in (parent, child, continuation))

    def test_so_are_those_that_the_exporter_has_not_seen_yet(self, hermes, held, brake):
        child, grandchild, continuation = (hermes.session() for _ in range(3))
        brake.hooks["subagent_start"](parent_session_id=held.id, child_session_id=child.id)
        brake.hooks["subagent_start"](parent_session_id=child.id, child_session_id=grandchild.id)
        assert brake.reply(grandchild)
        assert brake.reply(continuation, turn_id=f"{held.id}:task:1")
        assert brake.reply(continuation)

    def test_a_loop_stays_held_after_its_turn_and_a_restart_for_an_hour(self, hermes, exporter, brake):
        brake.install(repeated_calls=4)
        begin(session := hermes.session())
        for _ in range(4):
            exporter.poll()
            assert brake.reply(session) is None
            session.tool(arguments={"command": "ls"})
        exporter.poll()
        stop(session, brake)
        exporter.stop()
        exporter.poll(after=59 * MINUTE)
        assert "made the same calls 4 times in a row" in brake.reply(session)
        exporter.poll(after=MINUTE)
        assert brake.reply(session) is None

    def test_a_jobs_day_holds_its_next_run_and_no_other_job(self, hermes, exporter, brake, clock):
        scheduler = Scheduler(hermes)
        scheduler.add("a", name="Report")
        brake.install(cron_job_daily_cost_usd=9, cron_jobs={"Report": {"cron_job_daily_cost_usd": 1}})
        scheduler.session("a").turn(0.5)
        scheduler.session("a").subagent().turn(0.5)
        scheduler.session("a_b").turn(2)
        exporter.poll()
        assert brake.reply(scheduler.session("a"), platform="cron").startswith("[CRON_FAILURE]\n")
        assert brake.reply(scheduler.session("a_b")) is None

    def test_a_profiles_day_ends_at_its_midnight(self, hermes, exporter, brake, clock):
        ops = hermes.profile("ops")
        exporter.configure(timezone="Asia/Tokyo")
        brake.install(profile_daily_cost_usd=2, profiles={"ops": {"profile_daily_cost_usd": "off"}})
        for profile in (hermes, hermes, ops, ops):
            profile.session().turn(1)
        exporter.poll(after=15 * HOUR - clock.now % DAY - 10)
        assert (bool(brake.reply(hermes.session())), brake.reply(ops.session())) == (True, None)
        clock.advance(11)
        assert brake.reply(hermes.session()) is None
        assert exporter.poll().sum("lens_brake_hold_usage") is None

    @pytest.mark.parametrize(
        ("budget", "stopped"),
        [
            ({"all": 4}, "member other_provider outsider ops"),
            ({"all": 4.1}, ""),
            ({"openrouter": 4}, "member outsider ops"),
            ({"profiles": {"default": 4}}, "member other_provider outsider"),
            ({"teams": {"support": 4}}, "member"),
        ],
    )
    def test_a_budget_holds_what_it_counts(self, hermes, exporter, brake, budget, stopped):
        sessions = {
            "member": hermes.chat("501"),
            "other_provider": hermes.session(provider="deepseek"),
            "outsider": hermes.chat("502"),
            "ops": hermes.profile("ops").session(),
        }
        exporter.configure(budgets=budget, teams={"support": {"users": ["telegram:501"]}})
        brake.install(budget_spent_ratio="50%")
        sessions["member"].turn(2)
        exporter.poll()
        assert [name for name, session in sessions.items() if brake.reply(session)] == stopped.split()

    @pytest.mark.parametrize("limits", [{"session_hourly_cost_usd": 6}, {"repeated_calls": 5}, {}])
    def test_a_hold_ends_with_its_limit(self, held, brake, exporter, limits):
        exporter.configure(brake=limits)
        assert exporter.poll().sum("lens_brake_hold_usage") is None
        assert brake.reply(held) is None

    def test_a_dry_run_only_reports(self, held, brake, exporter):
        exporter.configure(brake={"session_hourly_cost_usd": 5, "dry_run": "true"})
        exporter.poll()
        assert brake.reply(held) is None
        assert {"LensBrakeDryRun", "LensRunawayCost"} <= alerts(exporter)

    def test_a_profile_is_found_under_another_path_and_not_taken_for_its_copy(self, hermes, exporter, brake, tmp_path):
        brake.install(profile_daily_cost_usd=1)
        hermes.session().turn(1)
        exporter.poll()
        shutil.copytree(hermes.home / "plugins", tmp_path / "data/plugins")
        assert brake.reply(SimpleNamespace(id="s", provider="", hermes=SimpleNamespace(home=tmp_path / "data")))
        clone = hermes.profile("clone")
        shutil.copytree(hermes.home / "plugins", clone.home / "plugins")
        exporter.poll()
        assert (bool(brake.reply(hermes.session())), brake.reply(clone.session())) == (True, None)

    @pytest.mark.parametrize("limits", [{"repeated_calls": 1}, {"profile_daily_cost_usd": 0}, {"session_cost": 5}])
    def test_a_limit_that_makes_no_sense_is_refused(self, limits):
        with pytest.raises(ValidationError):
            Config.model_validate({"brake": limits})

    def test_the_example_in_the_docs_loads(self):
        (example,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/brake.md").read_text(), re.DOTALL)
        assert Config.model_validate(yaml.safe_load(example)).brake.of_profile("research") == {
            "session_hourly_cost_usd": 5,
            "profile_daily_cost_usd": 50,
        }


class TestSeveralHomes:
    @pytest.fixture
    def west(self, tmp_path, clock, exporter, private_user):
        west = Hermes(tmp_path / "west", clock)
        homes = {"west": {"path": str(west.home), "command": "docker exec west hermes"}}
        (config := private_user / ".config/lens-exporter/config.yaml").parent.mkdir(parents=True)
        config.write_text(json.dumps({"homes": homes}))
        exporter.configure(homes=homes)
        return west

    def test_each_is_held_and_released_alone_though_their_ids_are_the_same(self, hermes, west, exporter, brake):
        sessions = [each.session("same") for each in (hermes, hermes.profile("ops"), west, west.profile("ops"))]
        brake.install(session_hourly_cost_usd=5, profiles={"west.ops": {"session_hourly_cost_usd": 1}})
        for session in sessions:
            session.turn(2)
        exporter.poll()
        assert [bool(brake.reply(each)) for each in sessions] == [False, False, False, True]
        assert is_held_after(3, sessions[0], brake)
        brake.run("release", hold_id(brake.reply(sessions[3])))
        exporter.poll()
        assert [bool(brake.reply(each)) for each in sessions] == [True, False, False, False]

    def test_a_copied_home_in_a_container_obeys_its_own_holds(self, hermes, west, exporter, brake, tmp_path):
        brake.install(profile_daily_cost_usd=1)
        shutil.copytree(hermes.home / "plugins", west.home / "plugins", dirs_exist_ok=True)
        west.session().turn(1)
        exporter.poll()
        inside = west.home.rename(tmp_path / "data")  # as with a mount: the same files, at another path
        assert brake.reply(SimpleNamespace(id="s", provider="", hermes=SimpleNamespace(home=inside)))
        assert brake.reply(hermes.session()) is None

    def test_the_cure_reaches_that_home(self, west, exporter, brake):
        brake.install(profile_daily_cost_usd=1)
        (west.home / "config.yaml").write_text("{}")
        exporter.poll()
        (raised,) = holding(exporter.poller.observed.metrics, [each for each in ALERTS if "Brake" in each.name])
        command = "docker exec west hermes -p default plugins enable lens-exporter-brake"
        assert command in raised.words(raised.alert.action)
        assert command in brake.run("install", "brake").output

    @pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a file away")
    def test_another_users_home_must_be_let_into_the_state_folder(self, west, exporter, brake):
        os.chown(west.home, 10_000, 10_000)
        brake.install(profile_daily_cost_usd=1)
        assert exporter.poll().by("profile", "lens_brake_fault_info", reason="closed") == {"west": 1}
        exporter.state.chmod(0o701)
        assert exporter.poll().sum("lens_brake_armed") == 2


class TestFailingOpen:
    def test_a_hold_lapses_unless_it_is_renewed(self, held, brake, exporter, clock):
        exporter.poll(after=20)
        clock.advance(29)
        assert brake.reply(held)
        clock.advance(2)
        assert brake.reply(held) is None

    def test_a_file_from_the_future_holds_nothing(self, held, brake, clock):
        clock.advance(-HOUR)
        assert brake.reply(held) is None

    @pytest.mark.parametrize(
        "damage",
        [
            lambda text: "",
            lambda text: text[: len(text) // 2],
            lambda text: "[]",
            lambda text: "[" * 100_000,
            lambda text: text + " " * 2**20 + "x",
            lambda text: text.replace('"format":1', '"format":2'),
            lambda text: re.sub('"key":"[0-9a-f]{16}"', '"key":"another"', text),
            lambda text: re.sub('"lapses_at":[0-9.]+', '"lapses_at":NaN', text),
        ],
    )
    def test_a_damaged_or_foreign_file_holds_nothing_until_the_next_poll(self, held, brake, exporter, damage):
        brake.file.write_text(damage(brake.file.read_text()))
        assert brake.reply(held) is None
        exporter.poll()
        assert brake.reply(held)

    @pytest.mark.parametrize("make", [lambda path: None, os.mkdir, getattr(os, "mkfifo", os.mkdir)])
    def test_nor_does_anything_else_in_its_place(self, held, brake, make):
        brake.file.unlink()
        make(brake.file)
        assert brake.call(held) is MODEL_REPLY

    def test_the_providers_own_error_reaches_hermes(self, held, brake):
        with pytest.raises(ZeroDivisionError):
            brake.hooks["llm_execution"](request={}, next_call=lambda _: 1 / 0, session_id="other")


class TestRelease:
    @pytest.mark.parametrize("name", [hold_id, lambda reply: "hot", lambda reply: "--all"])
    def test_it_works_at_once_survives_a_restart_and_allows_the_limit_again(self, held, brake, exporter, name):
        assert "the session hot may use another $5.00" in brake.run("release", name(brake.reply(held))).output
        assert brake.reply(held) is None
        exporter.stop()
        exporter.poll()
        assert [is_held_after(usd, held, brake) for usd in (4.9, 0.1)] == [False, True]

    @pytest.mark.parametrize(
        "limits",
        [{f"{scope}_cost_usd": 1} for scope in ("session_hourly", "profile_daily", "cron_job_daily")]
        + [{"budget_spent_ratio": 1}, {"session_hourly_cost_usd": 1, "session_hourly_tokens": 2_300}],
    )
    def test_for_an_amount(self, hermes, exporter, brake, limits):
        exporter.configure(daily_budgets={"all": 1})
        brake.install(**limits)
        session = Scheduler(hermes).session()
        assert is_held_after(1.5, session, brake)
        brake.run("release", "--all", "--amount", "3")
        assert [is_held_after(usd, session, brake) for usd in (2.9, 0.1)] == [False, True]

    def test_for_a_time(self, held, brake, exporter):
        brake.run("release", "hot", "--for", "10m")
        assert not is_held_after(20, held, brake)
        exporter.poll(after=10 * MINUTE)
        assert brake.reply(held)

    def test_a_loop_that_is_still_running_gets_its_rounds_again(self, hermes, exporter, brake):
        brake.install(repeated_calls=2)
        begin(session := hermes.session())
        verdicts = []
        for _ in range(4):
            session.tool(arguments={"command": "ls"})
            exporter.poll()
            verdicts.append(bool(brake.reply(session)))
            brake.run("release", "--all")
        assert verdicts == [False, True, False, True]

    def test_a_bad_config_does_not_stand_in_its_way(self, held, brake, tmp_path):
        (tmp_path / "bad.yaml").write_text("brake: [")
        assert brake.run("release", "hot", "--config.file", str(tmp_path / "bad.yaml")).exit_code == 0
        assert brake.reply(held) is None

    def test_with_no_id_or_a_wrong_one_it_lists_the_holds_and_lifts_none(self, held, brake):
        listed, wrong = brake.run("release"), brake.run("release", "cold")
        assert (listed.exit_code, wrong.exit_code) == (0, 1)
        assert "in profile default" in listed.output
        assert all(hold_id(brake.reply(held)) in each.output for each in (listed, wrong))


class TestNeverSilent:
    def test_one_alert_tells_the_story_and_the_turn_is_limited(self, held, brake, exporter):
        assert alerts(exporter) == {"LensBrakeHoldsSession"}
        stop(held, brake)
        begin(held)
        held.hermes.log("API call #1: model=m provider=p in=? out=? total=? latency=0.0s usage=unavailable", held)
        stop(held, brake)
        scrape = exporter.poll()
        assert outcomes(scrape) == {"limited": 2}
        assert scrape.sum("lens_model_calls_total") == 1
        assert not scrape.sum("lens_api_latency_seconds_count")

    def test_status_and_the_front_page_lead_with_the_hold(self, held, brake, exporter, clock):
        context = Context(exporter.ledger, exporter.poller.observed, clock.now, with_content=False)
        summary, line, *_ = Status(context, polling=None).text().splitlines()
        assert summary == "1 critical problem needs attention. The brake has 1 hold in force."
        assert "the brake has stopped session hot" in line
        assert f"`lens-exporter release {hold_id(brake.reply(held))}`" in line
        assert overview_report(context).summary.startswith(summary)

    def test_a_stopped_cron_run_fails_with_no_second_alarm(self, hermes, exporter, brake):
        scheduler = Scheduler(hermes)
        scheduler.add()
        brake.install(profile_daily_cost_usd=0.5)
        hermes.session().turn(0.5)
        exporter.poll()
        row = scheduler.begin()
        begin(session := scheduler.session())
        stop(session, brake, platform="cron")
        session.end("cron_complete")
        scheduler.mark()
        scheduler.finish(row)
        assert exporter.poll().sum("lens_cron_job_failure_streak") == 1
        assert alerts(exporter) == {"LensBrakeHoldsProfile"}

    def test_a_chat_message_is_neither_answered_nor_unanswered(self, hermes, exporter, brake):
        brake.install(profile_daily_cost_usd=0.5)
        hermes.session().turn(0.5)
        chat = Chat(hermes)
        for _ in range(3):
            exporter.poll()
            chat.receive()
            chat.begin()
            stop(chat.session, brake)
            chat.ready()
            chat.send()
        scrape = exporter.poll()
        assert scrape.nonzero("reason", "lens_messages_skipped_total") == {"held": 3}
        assert scrape.sum("lens_messages_answered_total") == 0
        assert alerts(exporter) == {"LensBrakeHoldsProfile"}

    @pytest.mark.parametrize(
        ("reason", "words", "spoil"),
        [
            ("not_installed", "not installed", lambda brake: brake.run("install", "brake", "--remove")),
            ("other_state_dir", "another state folder", lambda brake: brake.run("install", "brake")),
            ("not_enabled", "not enabled", lambda brake: (brake.exporter.home / "config.yaml").write_text("{}")),
        ],
    )
    def test_limits_with_no_working_plugin(self, held, brake, exporter, tmp_path, reason, words, spoil):
        def errors():
            (tmp_path / "config.yaml").write_text("brake: {session_hourly_cost_usd: 5}")
            flags = "--state.dir", str(exporter.state), "--config.file", str(tmp_path / "config.yaml")
            findings = json.loads(brake.run("doctor", "--format", "json", *flags).stdout)["findings"]
            return [each["message"] for each in findings if each["severity"] == "error"]

        assert errors() == []
        spoil(brake)
        assert exporter.poll().by("reason", "lens_brake_fault_info") == {reason: 1}
        assert alerts(exporter) == {"LensBrakeFailed", "LensRunawayCost"}
        assert [words in each for each in errors()] == [True]

    def test_calls_during_a_hold_show_that_the_plugin_is_not_loaded(self, held, exporter, clock):
        for _ in range(3):
            held.spend(0.1)  # before the poll had ended
        exporter.poll()
        clock.advance(11)
        held.spend(0.1)  # it was in flight
        assert exporter.poll().sum("lens_brake_armed") == 1
        held.spend(0.1)
        held.spend(0.1)
        exporter.stop()
        assert exporter.poll().by("reason", "lens_brake_fault_info") == {"ignored": 1}
        assert "LensBrakeFailed" in alerts(exporter)

    def test_a_gateway_must_have_loaded_it_in_the_profile_that_started_it(self, hermes, exporter, brake, clock):
        def faults(started):
            record(hermes, served_profiles=["default", "ops"])
            beat(hermes, started=started)
            return exporter.poll().by("reason", "lens_brake_fault_info", profile="ops")

        hermes.profile("ops")
        brake.install(profiles={"ops": {"repeated_calls": 5}})
        assert faults(started=clock.now - HOUR) == {"not_loaded": 1}
        clock.advance(MINUTE)
        assert faults(started=clock.now) == {}
        brake.run("install", "brake", "--remove", "--profile", "default")
        assert faults(started=clock.now) == {"not_in_gateway": 1}

    def test_calls_while_the_exporter_was_away_show_no_fault(self, held, exporter, clock):
        clock.advance(MINUTE)
        for _ in range(5):
            held.spend(0.1)
        assert exporter.poll().sum("lens_brake_armed") == 1

    def test_a_file_that_cannot_be_written(self, held, brake, exporter):
        brake.file.unlink()
        brake.file.mkdir()
        assert exporter.poll().by("reason", "lens_brake_fault_info") == {"unwritable": 1}


@pytest.mark.parametrize(
    ("mode", "text_of"),
    [
        ("anthropic_messages", lambda response: response.content[0].text),
        ("codex_responses", lambda response: response.output[0].content[0].text),
    ],
)
def test_the_reply_has_the_shape_of_each_api_and_no_usage(held, brake, mode, text_of):
    response = brake.call(held, api_mode=mode)
    assert (text_of(response), response.usage) == (brake.reply(held), None)


def test_installing_twice_changes_nothing_and_removing_leaves_nothing(hermes, brake, clock):
    brake.run("install", "brake")
    clock.advance(HOUR)
    assert "up to date" in brake.run("install", "brake").output
    brake.run("install", "brake", "--remove")
    assert not [*(hermes.home / "plugins").iterdir()]
