import sqlite3
from contextlib import closing

import pytest

from tests.support import DAY, HOUR, MINUTE
from tests.support.hermes import FAILED
from tests.verdicts.model_work import add_tasks, fail, statuses, succeed

PROMPT = "Please rename the billing module and fix its imports"
TROUBLED = {
    "0.22": {
        "recovered": {"rate-limited", "ops-retry"},
        "abandoned": {"outage", "broken-sync-run2", "bad-key", "fallback", "minute-check-run1", "minute-check-run2"},
    },
    "0.19": {
        "recovered": {"rate-limited", "ops-retry"},
        "abandoned": {"outage", "broken-sync-run2", "bad-key", "fallback"},
    },
    "0.13": {"recovered": {"rate-limited"}, "abandoned": {"outage", "broken-sync-run1", "fallback"}},
}


def session_ids(home, named):
    """The truth file knows a session by its prompts. Runs of one cron job share theirs, and are told by their order."""
    folder = home if named["profile"] == "default" else home / "profiles" / named["profile"]
    query = "SELECT DISTINCT session_id FROM messages WHERE role = 'user' AND instr(content, ?) ORDER BY 1"
    with closing(sqlite3.connect(folder / "state.db")) as db:
        ids = [session_id for (session_id,) in db.execute(query, named["prompts"][:1])]
    return ids[int(named["name"].partition("-run")[2] or 1) - 1]


def test_the_troubled_sessions_of_a_recorded_home(recording, exporter, home):
    named = {each["name"]: each for each in recording.truth["sessions"]}
    scrape = exporter.poll(after=2 * HOUR)
    query = """SELECT hermes_id FROM tasks JOIN sessions ON sessions.id = session JOIN names ON names.id = status
               WHERE text = ?"""
    (ledger_file,) = exporter.state.glob("*.db")
    for status, names in TROUBLED[recording.version].items():
        with closing(sqlite3.connect(ledger_file)) as db:
            assert {row[0] for row in db.execute(query, [status])} == {session_ids(home, named[each]) for each in names}
        assert scrape.sum("lens_model_tasks", status=status) == len(names)
        assert scrape.sum("lens_home_model_tasks", status=status) == len(names)
    assert statuses(scrape)["demo-backup"] == {"completed": 1}
    assert scrape.nonzero("model", "lens_model_api_fallbacks") == {"demo-large": 1}
    attempts = scrape.by("result", "lens_home_model_api_attempts")
    del attempts["ok"]
    assert sum(attempts.values()) == {"0.22": 14, "0.19": 10, "0.13": 8}[recording.version]


def test_a_large_profiles_verdicts_follow_within_a_minute(hermes, exporter, monkeypatch):
    monkeypatch.setattr("lens_exporter.collectors.home._MANY_SESSIONS", 1)
    counted = []
    for after in (5, 5, 5, MINUTE):
        hermes.session().turn()
        counted.append(exporter.poll(after).sum("lens_model_tasks"))
    assert counted == [1, 2, 2, 4]


def rewind(session):
    session.hermes.sql("ALTER TABLE sessions ADD COLUMN rewind_count INTEGER")
    session.set(rewind_count=1)


STEPS = {
    "ok": succeed,
    "error": fail,
    "other_ok": lambda session: succeed(session, model="small"),
    "other_error": lambda session: fail(session, "small"),
    "review_ok": lambda session: session.hermes.log_call(session, "small"),
    "unlogged": lambda session: session.spend(),
    "tie": lambda session: session.hermes.sql("UPDATE session_model_usage SET last_seen = ?", session.hermes.clock.now),
    "third_model": lambda session: session.set(model="third"),
    "delegate": lambda session: session.tool("delegate_task"),
    "tool_failure": lambda session: session.tool(result=FAILED),
    "rewind": rewind,
    "prompt": lambda session: session.prompt(PROMPT),
    "reply": lambda session: session.reply(),
    "wait": lambda session: session.hermes.clock.advance(301),
    "close": lambda session: session.end("cli_close"),
    "reset": lambda session: session.end("session_reset"),
    "cancel": lambda session: session.end("interrupted"),
    "crash": lambda session: session.end("error"),
}


@pytest.mark.parametrize("is_followed", [False, True], ids=["at_once", "followed"])
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("ok delegate error close", "excluded"),
        ("ok other_ok tie third_model close", "unknown unknown"),
        ("ok other_ok tie close", "completed switched_away"),
        ("ok other_ok close", "switched_away completed"),
        ("ok error other_ok close", "abandoned completed"),
        ("error other_ok close", "abandoned completed"),
        ("ok other_error close", "switched_away abandoned"),
        ("ok error", "excluded"),
        ("ok error cancel", "excluded"),
        ("unlogged close", "unknown"),
        ("ok error reset", "abandoned"),
        ("ok error crash", "abandoned"),
        ("ok error close", "abandoned"),
        ("ok wait wait error close", "abandoned"),
        ("error close", "abandoned"),
        ("ok crash", "unknown"),
        ("error ok rewind close", "recovered"),
        ("ok rewind close", "completed"),
        ("prompt ok reply prompt ok reply close", "completed"),
        ("prompt ok reply wait prompt ok reply close", "clean"),
        ("ok tool_failure close", "clean"),
        ("ok review_ok close", "clean"),
        ("ok other_error review_ok close", "clean"),
    ],
)
def test_each_row_of_the_work_ledger(hermes, exporter, steps, expected, is_followed):
    session = hermes.session()
    for step in steps.split():
        STEPS[step](session)
        if is_followed:
            exporter.poll()
    wanted = {model: {status: 1} for model, status in zip(["large", "small"], expected.split(), strict=False)}
    assert statuses(exporter.poll()) == wanted


def test_an_idle_session_is_judged_and_judged_again_when_it_resumes(hermes, exporter):
    session = hermes.session()
    succeed(session)
    fail(session)
    assert statuses(exporter.poll(after=59 * MINUTE)) == {"large": {"excluded": 1}}
    exporter.stop()
    assert statuses(exporter.poll(after=2 * MINUTE)) == {"large": {"abandoned": 1}}
    succeed(session)
    assert statuses(exporter.poll()) == {"large": {"excluded": 1}}
    assert statuses(exporter.poll(after=HOUR)) == {"large": {"recovered": 1}}


@pytest.mark.parametrize(
    ("source", "second", "retried"),
    [
        ("cli", PROMPT.upper() + " now!", 1),
        ("cli", "Now write the release notes for all of that work", 0),
        ("cron", PROMPT, 0),
    ],
)
def test_a_resend_is_seen_across_a_restart(hermes, exporter, source, second, retried):
    session = hermes.session(source=source)
    session.turn(prompt=PROMPT)
    assert exporter.poll().sum("lens_model_retried_sessions") == 0
    exporter.stop()
    session.turn(prompt=second)
    scrape = exporter.poll()
    assert (scrape.sum("lens_model_retried_sessions"), scrape.sum("lens_model_sessions")) == (retried, 1)


def test_the_copies_of_a_compaction_are_no_resend(hermes, exporter):
    session = hermes.session()
    session.turn(prompt=PROMPT)
    exporter.poll()
    session.compact()
    assert exporter.poll().sum("lens_model_retried_sessions") == 0


def test_the_task_type_rises_with_later_calls(hermes, exporter):
    session = hermes.session()
    succeed(session)
    assert exporter.poll().by("task_type", "lens_model_tasks") == {"general": 1}
    session.tool("patch", arguments={"path": "app.py"})
    assert exporter.poll().by("task_type", "lens_model_tasks") == {"coding": 1}
    session.tool("read_file", arguments={"path": "app.py"})
    assert exporter.poll().by("task_type", "lens_model_tasks") == {"coding": 1}


def test_a_helper_model_has_sessions_but_no_tasks(hermes, exporter):
    session = hermes.session()
    succeed(session)
    session.spend(task="compression", model="small")
    session.spend(task="compression", model="tiny")
    scrape = exporter.poll(after=2 * HOUR)
    assert statuses(scrape) == {"large": {"clean": 1}}
    assert scrape.by("model", "lens_model_retried_sessions") == {"large": 0, "small": 1, "tiny": 1}


RATES = ["failure_bound_ratio", "retry_ratio", "api_error_ratio", "api_median_latency_seconds"]


def rates(scrape, prefix):
    return [scrape.sum(f"{prefix}_{rate}") for rate in RATES]


def test_the_home_can_reach_the_floor_before_any_profile(hermes, exporter):
    work = hermes.profile("work")
    add_tasks(hermes, "large", clean=10, abandoned=1)
    add_tasks(work, "large", clean=8)
    scrape = exporter.poll()
    assert statuses(scrape, "lens_home_model_tasks") == {"large": {"clean": 18, "abandoned": 1}}
    assert rates(scrape, "lens_home_model") == [None] * 4

    add_tasks(work, "large", clean=1)
    scrape = exporter.poll()
    assert rates(scrape, "lens_home_model") == [pytest.approx(0.236136, abs=1e-6), 0, 0.05, None]
    assert rates(scrape, "lens_model") == [None] * 4
    assert scrape.by("profile", "lens_model_tasks") == {"default": 11, "work": 9}
    assert "profile" not in scrape.series("lens_home_model_failure_bound_ratio")[0].labels


def test_a_lower_floor_takes_effect_on_reload(hermes, exporter):
    add_tasks(hermes, "large", clean=5)
    assert rates(exporter.poll(), "lens_model") == [None] * 4
    exporter.configure(reliability={"sample_floor": 5})
    assert rates(exporter.poll(), "lens_model") == [pytest.approx(0.434491, abs=1e-6), 0, 0, 2]


def test_the_api_layer(hermes, exporter):
    exporter.configure(reliability={"sample_floor": 4})
    session = hermes.session()
    for latency in (1, 2, 4, 60):
        hermes.log_call(session, latency=latency)
        exporter.poll(after=DAY / 2)
    for status in (429, 429, 401, 503):
        fail(session, status=status)
    hermes.log("Fallback activated: large → small (openrouter)", session)
    scrape = exporter.poll()
    assert scrape.by("result", "lens_model_api_attempts") == {"ok": 4, "rate_limit": 2, "auth": 1, "server": 1}
    assert rates(scrape, "lens_model")[2:] == [0.5, 3]
    assert scrape.by("model", "lens_model_api_fallbacks") == {"large": 1}


def test_tasks_leave_the_window_with_nothing_written(hermes, exporter):
    exporter.configure(reliability={"window": "7d"})
    add_tasks(hermes, "large", clean=1)
    exporter.poll(after=3 * DAY)
    add_tasks(hermes, "small", clean=1)
    assert statuses(exporter.poll(after=4 * DAY - HOUR)).keys() == {"large", "small"}
    scrape = exporter.poll(after=3 * HOUR)
    assert statuses(scrape).keys() == statuses(scrape, "lens_home_model_tasks").keys() == {"small"}
    assert exporter.poll(after=DAY).by("model", "lens_model_api_attempts") == {"small": 1}
    exporter.configure(reliability={"window": "30d"})
    assert statuses(exporter.poll()).keys() == {"large", "small"}


def test_the_log_may_name_a_model_without_its_vendor(hermes, exporter):
    worked, failed = hermes.session(model="acme/large"), hermes.session(model="acme/large")
    worked.spend()
    hermes.log_call(worked, "large")
    fail(failed, "large")
    scrape = exporter.poll(after=2 * HOUR)
    assert statuses(scrape) == {"acme/large": {"clean": 1, "abandoned": 1}}
    assert scrape.by("model", "lens_model_api_attempts") == {"acme/large": 2}


def test_models_that_only_the_log_knows_stay_apart(hermes, exporter):
    hermes.log_call(model="acme/large")
    hermes.log_call(model="zenith/large")
    assert exporter.poll().by("model", "lens_model_api_attempts") == {"acme/large": 1, "zenith/large": 1}


def test_route_labels(hermes, exporter):
    add_tasks(hermes, "large", clean=1, provider="nous")
    add_tasks(hermes, "large", clean=2, provider="custom")
    add_tasks(hermes, "Qwen3:32b", clean=1)

    def routes():
        return {each.labels["model"]: each.labels["route"] for each in exporter.poll().series("lens_model_route_info")}

    assert routes() == {"large": "custom", "Qwen3:32b": "custom"}
    exporter.configure(route_labels=[{"model": "qwen*", "label": "Attic GPU"}, {"model": "q*", "label": "later"}])
    assert routes() == {"large": "custom", "Qwen3:32b": "Attic GPU"}


def test_models_beyond_the_cap_fold_and_sums_hold(hermes, exporter):
    exporter.configure(label_limits={"model": 2})
    for model, clean in {"a": 4, "b": 3, "c": 2, "d": 1}.items():
        add_tasks(hermes, model, clean)
        scrape = exporter.poll()
    for name in ("lens_model_tasks", "lens_home_model_tasks", "lens_model_api_attempts"):
        assert scrape.by("model", name) == {"a": 4, "b": 3, "other": 3}


def test_a_removed_profile_leaves_the_home(hermes, exporter, tmp_path):
    work = hermes.profile("work")
    add_tasks(hermes, "large", clean=1)
    add_tasks(work, "large", clean=2)
    assert exporter.poll().sum("lens_home_model_tasks") == 3
    work.home.rename(tmp_path / "gone")
    scrape = exporter.poll()
    assert (scrape.sum("lens_home_model_tasks"), scrape.by("profile", "lens_model_tasks")) == (1, {"default": 1})
