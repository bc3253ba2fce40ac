"""Use is charged to teams, in counters, windows and budgets, and people stay private."""

import json

import pytest
from pytest import approx

from lens_exporter.common.errors import ExporterError
from lens_exporter.config import load_config
from tests.support import DAY, HOUR
from tests.support.exporter import Exporter

COST, WINDOW = "lens_team_cost_usd_total", "lens_team_window_cost_usd"


def month(scrape):
    return scrape.nonzero("team", WINDOW, window="month")


def write_jobs(hermes, **names):
    jobs = [
        {"id": job, "name": name, "prompt": "Do it", "schedule": {"kind": "once"}, "next_run_at": None}
        for job, name in names.items()
    ]
    (hermes.home / "cron").mkdir(exist_ok=True)
    (hermes.home / "cron/jobs.json").write_text(json.dumps({"jobs": jobs}))


def test_the_first_team_that_matches_gets_a_session(hermes, exporter):
    exporter.configure(
        teams={
            "by chat": {"chats": ["slack:C01"]},
            "by user": {"users": ["telegram:502", "slack:U1"]},
            "by project": {"projects": ["API"]},
            "by job": {"cron_jobs": ["Nightly report", "b2"]},
            "by profile": {"profiles": ["billing"], "users": ["telegram:502"]},
        }
    )
    write_jobs(hermes, a1="Nightly report", b2="Backup", c3="Cleanup")
    billing = hermes.profile("billing")
    hermes.chat("U1", group="C01", platform="slack").turn(1)
    hermes.chat("502").turn(2)
    billing.chat("502").turn(4)
    billing.session(cwd="/src/api").turn(8)
    hermes.session("cron_a1_20260101_000000", "cron").turn(16)
    hermes.session("cron_b2_20260101_000000", "cron").turn(32)
    billing.session().turn(64)
    hermes.session("cron_c3_20260101_000000", "cron").turn(128)
    hermes.chat("502", platform="discord").turn(256)
    scrape = exporter.poll()
    expected = {"by chat": 1, "by user": 6, "by project": 8, "by job": 48, "by profile": 64, "other": 384}
    assert scrape.by("team", COST) == month(scrape) == expected
    assert scrape.sum("lens_team_tokens_total") == scrape.sum("lens_tokens_total")
    assert scrape.sum("lens_team_window_tokens", team="by user", window="1h") == 2 * 1_100


@pytest.mark.parametrize("members", [{"users": ["telegram:502"]}, {"projects": ["api"]}])
@pytest.mark.parametrize("is_watched", [False, True])
def test_subagents_and_continuations_go_with_their_session(hermes, exporter, members, is_watched):
    exporter.configure(teams={"first": {"projects": ["worktree"]}, "payments": members})
    session = hermes.chat("502", cwd="/src/api")
    for number in range(6):
        session.turn(1)
        session = session.subagent(cwd="/src/worktree") if number % 2 else session.compress()
        if is_watched:
            exporter.poll()
    scrape = exporter.poll()
    assert scrape.by("team", COST) == month(scrape) == {"payments": 6}


def test_a_shared_session_is_not_charged_to_its_first_user(hermes, exporter):
    exporter.configure(teams={"person": {"users": ["telegram:502"]}, "room": {"chats": ["telegram:-100"]}})
    hermes.chat("502", group="-100").turn(1)
    hermes.chat("502", group="-100", shared=True).turn(2)
    hermes.chat("502", group="-100", thread="502", shared=True).turn(4)
    hermes.chat("502", group="-100", thread="7").turn(8)
    hermes.chat("502", group="-200", shared=True).subagent().turn(16)
    # Some platforms name the member by a second id.
    hermes.chat("502", group="-200", session_key="agent:main:telegram:group:-200:a1b2").turn(32)
    assert exporter.poll().by("team", COST) == {"person": 41, "room": 6, "other": 16}


def test_a_discord_thread_counts_for_its_channel(hermes, exporter):
    exporter.configure(teams={"room": {"chats": ["discord:900"]}})
    origin = json.dumps({"parent_chat_id": "900"})
    hermes.chat("7", group="901", thread="901", shared=True, platform="discord", origin_json=origin).turn(3)
    assert month(exporter.poll()) == {"room": 3}


def test_a_new_map_corrects_the_past_and_counters_go_on_from_then(hermes, exporter, clock):
    session, pruned = hermes.chat("502"), hermes.chat("502")
    session.turn(1)
    pruned.turn(2)
    assert "lens_team_" not in exporter.poll().text
    pruned.delete()
    exporter.poll(after=HOUR)

    exporter.configure(teams={"A": {"users": ["telegram:502"]}}, budgets={"teams": {"a": 10}})
    scrape = exporter.poll()
    assert (month(scrape), scrape.by("team", COST)) == ({"A": 3}, {"other": 3})
    assert scrape.by("name", "lens_budget_spent_usd", scope="team") == {"A": 3}
    session.turn(4)
    exporter.poll()

    exporter.configure(teams={"A": {}, "B": {"users": ["telegram:502"]}})
    session.turn(8)
    scrape = exporter.poll()
    assert (month(scrape), scrape.by("team", COST)) == ({"B": 15}, {"other": 3, "A": 4, "B": 8})
    assert scrape.by("name", "lens_budget_spent_usd", scope="team") == {"A": 0}


def test_an_owner_that_hermes_records_late_corrects_the_windows(hermes, exporter):
    exporter.configure(teams={"payments": {"users": ["telegram:502"]}})
    session = hermes.session(source="telegram")
    session.subagent().turn(2)
    exporter.poll()
    assert month(exporter.poll(after=HOUR)) == {"other": 2}
    session.set(user_id="502")
    assert month(exporter.poll()) == {"payments": 2}


def test_a_job_keeps_its_team_once_it_is_renamed_or_deleted(hermes, exporter):
    write_jobs(hermes, a1="Nightly report")
    hermes.session("cron_a1_20260101_000000", "cron").subagent().turn(5)
    exporter.poll()
    write_jobs(hermes)
    exporter.stop()
    exporter.configure(teams={"payments": {"cron_jobs": ["Nightly report"]}})
    assert month(exporter.poll()) == {"payments": 5}


def test_a_team_follows_a_renamed_profile(hermes, exporter):
    exporter.configure(teams={"payments": {"profiles": ["billing"]}})
    billing = hermes.profile("billing")
    billing.session().turn(5)
    exporter.poll()
    billing.rename("invoices")
    assert month(exporter.poll()) == {"payments": 5}


def test_budgets_by_day_and_month_count_only_cash(hermes, exporter, clock):
    budgets = {"teams": {"payments": 5, "other": 5, "nobody": 5}}
    exporter.configure(teams={"payments": {"users": ["telegram:502"]}}, budgets=budgets, daily_budgets=budgets)
    exporter.configure(subscriptions=[{"model": "plan"}])
    session = hermes.chat("502")
    session.turn(4)
    exporter.poll()
    clock.advance(DAY)
    session.turn(2)
    hermes.chat("502", model="plan").turn(30)
    hermes.chat("503").turn(1)
    scrape = exporter.poll()
    assert scrape.by("name", "lens_budget_spent_usd", scope="team", period="month") == {"payments": 6, "other": 1}
    assert scrape.by("name", "lens_budget_spent_usd", scope="team", period="day") == {"payments": 2, "other": 1}
    assert scrape.nonzero("period", "lens_budget_state", name="payments", state="over") == {"month": 1}
    assert scrape.by("team", "lens_team_list_price_usd_total") == {"payments": 30}
    assert scrape.by("team", "lens_team_window_list_price_usd", window="today") == {"payments": 30}


def test_no_id_or_name_is_in_a_scrape_the_log_or_the_ledger(hermes, exporter, caplog):
    caplog.set_level("DEBUG")
    exporter.configure(teams={"payments": {"users": ["telegram:987654321", "telegram:555000111"]}})
    hermes.chat("987654321", "Private Name", group="-100777888999").turn(1)
    text = exporter.poll().text + caplog.text
    exporter.stop()
    stored = b"".join(path.read_bytes() for path in exporter.state.iterdir())
    for private in ("987654321", "555000111", "Private Name", "777888999"):
        assert private not in text
        assert private.encode() not in stored


def test_a_code_lasts_and_differs_from_ledger_to_ledger(hermes, exporter, home, tmp_path, clock):
    hermes.chat("502").turn(1)
    exporter.poll()
    exporter.stop()
    hermes.chat("502").turn(1)
    exporter.poll()
    another = Exporter(home, tmp_path / "another", clock)
    another.poll()
    codes, other_codes = (each.ledger.owners.codes("user") for each in (exporter, another))
    another.stop()
    assert len(codes) == len(other_codes) == 1
    assert codes != other_codes


def test_10000_people_in_20_teams_add_no_series_but_the_teams(hermes, exporter, home, tmp_path, clock):
    def add(people):
        with hermes.writing() as db:
            db.executemany(
                """INSERT INTO sessions (id, source, user_id, chat_id, chat_type, started_at, ended_at, end_reason,
                       model, api_call_count, input_tokens, estimated_cost_usd, cost_status)
                   VALUES (?1, 'telegram', ?1, ?1, 'dm', ?2, ?2, 'idle', 'large', 1, 100, 0.25, 'estimated')""",
                [(str(person), clock.now - 2 * DAY) for person in people],
            )

    def series(name, **config):
        fresh = Exporter(home, tmp_path / name, clock, **config)
        scrape = fresh.poll()
        fresh.stop()
        return scrape, {line.rpartition(" ")[0] for line in scrape.text.splitlines() if line.startswith("lens_")}

    teams = {f"team{n}": {"users": [f"telegram:{person}" for person in range(n, 10_000, 20)]} for n in range(20)}
    add(range(20))
    _, of_few = series("few", teams=teams)
    _, without_teams = series("none")
    add(range(20, 10_000))
    scrape, of_many = series("many", teams=teams)
    assert scrape.by("team", COST) == scrape.by("team", WINDOW, window="7d") == dict.fromkeys(teams, approx(125))
    assert {each for each in of_many - of_few if not each.startswith("lens_conversation")} == set()
    assert {each for each in of_few - without_teams if not each.startswith("lens_team_")} == set()


def test_what_matches_nothing_is_warned_of_once(hermes, exporter, caplog):
    write_jobs(hermes, a1="Nightly report")
    hermes.chat("502", group="-100").turn(1)
    members = {
        "users": ["telegram:502", "telegram:999"],
        "chats": ["telegram:-100", "slack:-100"],
        "cron_jobs": ["a1", "Nightly report", "Nightly"],
        "profiles": ["default", "biling"],
        "projects": ["api"],
    }
    exporter.configure(teams={"payments": members}, budgets={"teams": {"paymnts": 5}})
    exporter.poll()
    exporter.poll(after=HOUR)
    expected = [
        ("budgets", "team paymnts", "Did you mean payments?"),
        ("teams.payments.profiles", "biling"),
        ("teams.payments.users", ": entry 2."),
        ("teams.payments.chats", ": entry 2."),
        ("teams.payments.projects", ": api."),
        ("teams.payments.cron_jobs", ": Nightly."),
    ]
    warnings = [message for message in caplog.messages if "in the config" in message]
    assert len(warnings) == len(expected), warnings
    for warning, parts in zip(warnings, expected, strict=True):
        assert all(part in warning for part in parts), warning


class TestTheConfig:
    @pytest.fixture
    def load(self, tmp_path):
        def load(text):
            (tmp_path / "config.yaml").write_text(text)
            return load_config(tmp_path / "config.yaml", required=True)

        return load

    def test_ids_are_text(self, load):
        config = load(
            """teams:
              007:
                users: [telegram:502, "Slack:U01", sms:0012, x:1e5, telegram: 0503, matrix:@a:example.org]
                chats: telegram:-100200
                cron_jobs: [012345678901, 1e5, 12:30, no, Report: daily]
              empty:
            """
        )
        first, empty = config.team_list()
        assert (first.name, empty.name) == ("007", "empty")
        assert first.users == [
            "telegram:502",
            "slack:U01",
            "sms:0012",
            "x:1e5",
            "telegram:0503",
            "matrix:@a:example.org",
        ]
        assert first.chats == ["telegram:-100200"]
        assert first.cron_jobs == ["012345678901", "1e5", "12:30", "no", "Report: daily"]

    @pytest.mark.parametrize(
        ("text", "problem"),
        [
            ("teams: {a: {users: [502]}}", r"teams.a.users\[1\]: write the platform and then the id"),
            ("teams: {a: {user: [x]}}", "did you mean 'users'"),
            ("teams: {Other: {}}", "the use of no team"),
            ("teams: {a: {}, A: {}}", "repeated in another case"),
            ("teams: [a]", "must hold keys and values"),
            ("budgets: {teams: {a: -1}}", "not an amount"),
            ("fleet_budgets: {teams: {a: 1}}", "a team's goes under `budgets`"),
        ],
    )
    def test_a_mistake_is_named(self, load, text, problem):
        with pytest.raises(ExporterError, match=problem):
            load(text)
