"""Cron jobs and their runs, from files written in the order that Hermes writes them."""

import json
import random
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support import DAY, HOUR, MINUTE, NOON, fingerprint
from tests.support.scheduler import MARK, ONCE, Scheduler, every, expression, iso

BROKEN = [("default", "cron")]


@pytest.fixture
def cron(hermes):
    return Scheduler(hermes)


@pytest.fixture(params=[True, False], ids=["with executions", "before 0.19"])
def any_cron(request, hermes):
    return Scheduler(hermes, keeps_runs=request.param)


def gauge(scrape, name, job="a"):
    return scrape.sum(f"lens_cron_job_{name}", cron_job=job)


def counts(scrape, job="a"):
    """Runs and failures."""
    return tuple(scrape.sum(f"lens_cron_{name}_total", cron_job=job) for name in ("runs", "run_failures"))


def result(scrape, job="a"):
    return gauge(scrape, "last_run_failed", job), gauge(scrape, "failure_streak", job)


def shown_name(scrape):
    (sample,) = scrape.series("lens_cron_job_info")
    return sample.labels["name"]


def test_recorded_jobs_agree_with_the_truth(recording, exporter, home):
    before, truth = fingerprint(home), recording.truth
    exporter.poll(after=10 * MINUTE)
    exporter.stop()
    scrape = exporter.poll()
    listed = {(each.labels["profile"], each.labels["name"]) for each in scrape.series("lens_cron_job_info")}
    assert listed == {(job["profile"], job["name"]) for job in truth["cron_jobs"]}
    for job in truth["cron_jobs"]:
        key, runs = job["id"], job["runs"]
        assert counts(scrape, key) == (len(runs), runs.count("error"))
        streak = runs[::-1].index("ok") if "ok" in runs else len(runs)
        assert result(scrape, key) == (streak > 0, streak)
        assert gauge(scrape, "enabled", key) == (not job["paused"])
        if job["schedule"] != "* * * * *":  # no other has come due since the recording's end
            assert gauge(scrape, "overdue", key) == 0
        assert (gauge(scrape, "last_success_timestamp_seconds", key) is not None) == ("ok" in runs)
        assert (gauge(scrape, "last_run_duration_seconds", key) is not None) == bool(runs)
        calls = [call for call in truth["ledger"] if call["session"].startswith(f"{job['name']}-run") and call["in_db"]]
        tokens = sum(call["input"] + call["cache_read"] + call["output"] for call in calls)
        assert (scrape.sum("lens_cron_tokens_total", cron_job=key) or 0) == tokens
    assert fingerprint(home) == before


def test_missing_files_mean_not_set_up(cron, exporter):
    assert not [each for each in exporter.poll().families if each.samples and each.name.startswith("lens_cron")]
    cron.add()
    cron.executions.touch()  # as Hermes creates it
    assert gauge(exporter.poll(), "enabled") == 1
    shutil.rmtree(cron.folder)
    assert gauge(exporter.poll(), "enabled") is None


def test_new_job_has_zeros_and_no_results(cron, exporter):
    cron.add(next_run_at="2026-06-15T15:00:00+02:00")
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((0, 0), (0, 0))
    assert gauge(scrape, "next_run_timestamp_seconds") == NOON + HOUR
    assert (shown_name(scrape), scrape.by("schedule", "lens_cron_job_info")) == ("job a", {"every 60m": 1})
    for absent in ("last_run_timestamp_seconds", "last_success_timestamp_seconds", "last_run_duration_seconds"):
        assert gauge(scrape, absent) is None


@pytest.mark.parametrize(
    "content",
    [
        b'[{"id": "a"}]',
        b'\xef\xbb\xbf{"jobs": [{"id": "a"}]}',
        b'{"jobs": [{"id": "a", "prompt": "one\ntwo\x01"}]}',
        b'{"jobs": [{"id": "a", "name": "half \\ud83d", "prompt": "\\ud83d", "schedule": "\\ud83d"}]}',
        b'{"jobs": [{"id": "a", "name": null, "schedule": null, "repeat": null, "later": {}}], "later": 1}',
        b'{"jobs": [{"id": "a", "schedule": {"kind": "sunrise"}, "state": "later", "repeat": 3}]}',
        b'{"jobs": [{"id": "a"}, {"id": "a"}]}',
    ],
)
def test_shapes_that_hermes_accepts(cron, exporter, content):
    cron.write("jobs.json", content)
    assert exporter.poll().by("cron_job", "lens_cron_job_enabled") == {"a": 1}


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed")
def test_naive_time_is_local(cron, exporter, monkeypatch):
    cron.add(next_run_at="2026-06-15T22:00:00")
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "JST-9")
            time.tzset()
            assert gauge(exporter.poll(), "next_run_timestamp_seconds") == NOON + HOUR
    finally:
        time.tzset()


@pytest.mark.parametrize(
    ("schedule", "grace"),
    [
        (ONCE, 120),
        (every(1), 120),
        (every(30), 900),
        (every(24 * 60), 7_200),
        (expression("* * * * *"), 120),
        (expression("*/10 9-17 * * 1-5"), 300),
        (expression("15 * * * *"), 1_800),
        (expression("*/60 * * * *"), 1_800),
        (expression("@hourly"), 1_800),
        (expression("0 */3 * * *"), 5_400),
        (expression("0 3 * * 0"), 7_200),
        (expression("nonsense"), 7_200),
    ],
    ids=str,
)
def test_overdue_after_half_the_period(cron, exporter, clock, schedule, grace):
    cron.add(schedule=schedule, next_run_at=iso(clock.now))
    assert gauge(exporter.poll(after=grace - 1), "overdue") == 0
    assert gauge(exporter.poll(after=2), "overdue") == 1


@pytest.mark.parametrize("fields", [{"enabled": False}, {"state": "paused"}, {"state": "completed"}])
def test_job_that_is_off_is_never_due(cron, exporter, fields):
    cron.add(**fields)
    scrape = exporter.poll(after=DAY)
    assert [gauge(scrape, name) for name in ("enabled", "overdue", "next_run_timestamp_seconds")] == [0, 0, None]


def test_job_that_cannot_be_scheduled_is_overdue(cron, exporter):
    cron.add(state="error", next_run_at=None)
    assert gauge(exporter.poll(), "overdue") == 1


def test_long_one_off_run_is_not_overdue_while_it_renews_its_claim(cron, exporter, clock):
    cron.add(schedule=ONCE, next_run_at=iso(clock.now))
    cron.begin()
    cron.edit(run_claim={"at": iso(clock.advance(10 * MINUTE)), "by": MARK})
    assert gauge(exporter.poll(after=MINUTE), "overdue") == 0
    assert gauge(exporter.poll(after=2 * MINUTE), "overdue") == 1


@pytest.mark.parametrize("form", ["{}", "{} 4121", "\ufeff{}\t4121 more\r\n"])
def test_the_time_of_a_tick_is_the_first_field(cron, exporter, form):
    cron.write("ticker_heartbeat", form.format(NOON + 0.25).encode())
    assert exporter.poll().sum("lens_cron_ticker_heartbeat_timestamp_seconds") == NOON + 0.25


def test_ticker_dies_under_a_live_gateway(cron, exporter, clock, home):
    cron.add(schedule=every(5), next_run_at=iso(NOON + 5 * MINUTE))
    cron.write("ticker_heartbeat", NOON)
    cron.write("ticker_last_success", NOON - MINUTE)
    beat = json.dumps({"pid": 2**22 + 1, "gateway_state": "running", "updated_at": iso(clock.advance(HOUR))})
    (home / "state").mkdir()
    for file in ("gateway_state.json", "state/gateway.heartbeat"):
        (home / file).write_text(beat)
    scrape = exporter.poll()
    assert (scrape.sum("lens_gateway_up"), gauge(scrape, "overdue")) == (1, 1)
    assert scrape.sum("lens_cron_ticker_heartbeat_timestamp_seconds") == NOON
    assert scrape.sum("lens_cron_ticker_last_success_timestamp_seconds") == NOON - MINUTE
    cron.write("ticker_heartbeat", NOON + HOUR)
    assert exporter.poll().sum("lens_cron_ticker_heartbeat_timestamp_seconds") == NOON + HOUR


@pytest.mark.parametrize("fields", [{"last_delivery_error": MARK}, {"last_status": "delivery_failed"}])
def test_failed_delivery_of_a_good_run(any_cron, exporter, fields):
    any_cron.add()
    any_cron.run(**fields)
    scrape = exporter.poll()
    assert (gauge(scrape, "last_delivery_failed"), result(scrape), counts(scrape)) == (1, (0, 0), (1, 0))
    any_cron.run()
    assert gauge(exporter.poll(), "last_delivery_failed") == 0


def test_streak_and_last_success_across_restarts(any_cron, exporter):
    any_cron.add()
    succeeded_at = any_cron.run()
    for failures in (1, 2, 3):
        exporter.poll()
        exporter.stop()
        failed_at = any_cron.run(ok=False)
        scrape = exporter.poll()
        assert (counts(scrape), result(scrape)) == ((1 + failures, failures), (1, failures))
        assert gauge(scrape, "last_success_timestamp_seconds") == succeeded_at
        assert gauge(scrape, "last_run_timestamp_seconds") == failed_at
    any_cron.run()
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((5, 3), (0, 0))


def test_runs_between_two_polls(cron, exporter):
    cron.add()
    for ok in (False, True, False):
        cron.run(ok=ok)
    cron.run(ok=False, seconds=42)
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((4, 3), (1, 2))
    assert gauge(scrape, "last_run_duration_seconds") == pytest.approx(42, abs=0.01)


def test_unseen_runs_count_but_do_not_extend_a_streak(hermes, exporter):
    cron = Scheduler(hermes, keeps_runs=False)
    cron.add()
    cron.run(ok=False)
    exporter.poll()
    cron.run(), cron.run(ok=False)
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((3, 2), (1, 1))


def test_streak_that_hermes_keeps_is_used(cron, exporter):
    cron.add()
    cron.run(ok=False, failure_streak=7)
    assert result(exporter.poll()) == (1, 7)


def test_trimmed_runs_count_once(cron, exporter):
    cron.add()
    for _ in range(3):
        cron.run()
    cron.sql("DELETE FROM executions WHERE rowid < 3")
    assert counts(exporter.poll()) == (3, 0)
    cron.run(ok=False)
    assert counts(exporter.poll()) == (4, 1)
    cron.sql("DELETE FROM executions")
    exporter.stop()
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((4, 1), (1, 1))
    cron.run()
    assert counts(exporter.poll()) == (5, 1)


def test_upgrade_to_executions(hermes, exporter):
    cron = Scheduler(hermes, keeps_runs=False)
    cron.add()
    cron.run(), cron.run(ok=False)
    assert counts(exporter.poll()) == (2, 1)
    cron.keeps_runs = True
    cron.run(ok=False)
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((3, 2), (1, 2))


@pytest.mark.parametrize("order", [1, -1], ids=["job first", "execution first"])
def test_poll_between_the_two_writes_of_a_result(cron, exporter, clock, order):
    cron.add()
    row = cron.begin()
    assert counts(exporter.poll()) == (0, 0)
    marked_at = iso(clock.now - 0.001)
    for write in [lambda: cron.mark(ok=False, last_run_at=marked_at), lambda: cron.finish(row, "failed")][::order]:
        write()
        assert result(exporter.poll()) == (1, 1)
        exporter.stop()
    assert counts(exporter.poll()) == (1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_polls_and_restarts_at_any_step_give_the_same_totals(cron, exporter, clock, seed):
    choose = random.Random(seed).choice
    statuses = [choose(["completed", "failed", "unknown"]) for _ in range(15)]

    def anything():
        choose([exporter.poll, exporter.stop, lambda: clock.advance(choose([1, HOUR]))])()

    cron.add()
    for status in statuses:
        row = cron.begin()
        anything()
        if status != "unknown" or choose([True, False]):
            cron.mark(ok=status == "completed")
        anything()
        cron.finish(row, status)
        anything()
    assert counts(exporter.poll()) == (15, 15 - statuses.count("completed"))


def test_executions_that_arrive_late_count_once(cron, exporter, tmp_path):
    """As while a home is being copied."""
    cron.add()
    cron.run(ok=False)
    aside = cron.executions.rename(tmp_path / "aside")
    assert counts(exporter.poll()) == (1, 1)
    aside.rename(cron.executions)
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((1, 1), (1, 1))
    cron.run()
    assert counts(exporter.poll()) == (2, 1)


def test_overlapping_runs_both_count(cron, exporter):
    cron.add()
    slow = cron.begin()
    cron.run()
    exporter.poll()
    cron.mark(ok=False)
    cron.finish(slow, "failed")
    assert counts(exporter.poll()) == (2, 1)


def test_restored_backup_counts_nothing_again(any_cron, exporter, tmp_path):
    any_cron.add()
    any_cron.run()
    backup, jobs = shutil.copytree(any_cron.folder, tmp_path / "backup"), json.dumps(any_cron.jobs)
    any_cron.run(ok=False)
    exporter.poll()
    shutil.copytree(backup, any_cron.folder, dirs_exist_ok=True)
    any_cron.jobs = json.loads(jobs)
    assert counts(exporter.poll()) == (2, 1)
    any_cron.run()
    assert counts(exporter.poll()) == (3, 1)


def test_result_shows_after_the_clock_was_set_back(any_cron, exporter, clock):
    any_cron.add()
    any_cron.run()
    exporter.poll()
    clock.now -= HOUR
    any_cron.run(ok=False)
    scrape = exporter.poll()
    assert (counts(scrape)[0], result(scrape)) == (2, (1, 1))


@pytest.mark.parametrize("is_marked", [False, True], ids=["killed", "interrupted by a shutdown"])
def test_crashed_run_is_one_failure(cron, exporter, is_marked):
    cron.add()
    cron.run()
    row = cron.begin()
    if is_marked:
        cron.mark(ok=False)
    assert counts(exporter.poll(after=HOUR)) == (1, 0)
    cron.finish(row, "unknown")
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((2, 1), (1, 1))
    assert gauge(scrape, "last_run_duration_seconds") is None
    cron.run()
    assert counts(exporter.poll()) == (3, 1)


def test_crash_found_after_a_later_success_is_not_the_last_result(cron, exporter):
    cron.add()
    row = cron.begin()
    cron.run()
    exporter.poll()
    cron.finish(row, "unknown")
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((2, 1), (0, 0))


@pytest.mark.parametrize(("status", "failures"), [("completed", 0), ("failed", 1), ("unknown", 1)])
def test_one_off_job_counts_itself_before_it_runs(cron, exporter, status, failures):
    cron.add(schedule=ONCE)
    row = cron.begin()
    cron.edit(repeat={"times": 1, "completed": 1})
    assert counts(exporter.poll()) == (0, 0)
    cron.finish(row, status)
    assert counts(exporter.poll()) == (1, failures)
    cron.remove()
    assert counts(exporter.poll()) == (1, failures)


def test_one_off_job_without_executions_counts_when_it_ends(hermes, exporter, clock):
    cron = Scheduler(hermes, keeps_runs=False)
    cron.add(schedule=ONCE, repeat={"times": 2, "completed": 1})
    assert counts(exporter.poll()) == (0, 0)
    cron.edit(last_run_at=iso(clock.now), last_status="ok")
    assert counts(exporter.poll()) == (1, 0)


def test_removed_job_keeps_its_counters_and_loses_its_gauges(cron, exporter):
    cron.add()
    cron.run(ok=False)
    exporter.poll()
    row = cron.begin()
    cron.remove()
    cron.finish(row)
    scrape = exporter.poll()
    assert counts(scrape) == (2, 1)
    assert "lens_cron_job_" not in "".join(each.name for each in scrape.families if each.samples)


def test_profiles_count_a_cloned_job_apart(cron, hermes, exporter):
    clone = Scheduler(hermes.profile("ops"))
    cron.add(), clone.add()
    clone.run(), cron.run(), cron.run()
    assert exporter.poll().by("profile", "lens_cron_runs_total") == {"default": 2, "ops": 1}


def test_jobs_past_the_limit_fold_and_enabled_ones_keep_their_gauges(cron, exporter):
    exporter.configure(label_limits={"cron_job": 2})
    for job in "abcd":
        cron.add(job, enabled=job in "bd")
        cron.run(job)
    exporter.poll()
    exporter.stop()
    cron.run("d")
    scrape = exporter.poll()
    assert scrape.by("cron_job", "lens_cron_runs_total") == {"a": 1, "b": 1, "other": 3}
    assert scrape.by("cron_job", "lens_cron_job_enabled") == {"b": 1, "d": 1}


def test_one_off_jobs_leave_room_for_recurring_ones(cron, exporter):
    exporter.configure(label_limits={"cron_job": 4})
    for job in "wxyz":
        cron.add(job, schedule=ONCE)
    exporter.poll()
    cron.add()
    assert exporter.poll().by("cron_job", "lens_cron_runs_total").keys() == {"w", "x", "other", "a"}


def test_cost_includes_subagents_and_outlives_the_sessions(cron, hermes, exporter):
    cron.add(), cron.add("script", no_agent=True, prompt=None, script="backup.sh")
    session = cron.session()
    session.turn(usd=1)
    session.subagent().turn(usd=0.25)
    hermes.session().turn(usd=7)
    cron.run(), cron.run("script", seconds=3)
    exporter.poll()
    session.delete()
    scrape = exporter.poll()
    assert scrape.by("cron_job", "lens_cron_cost_usd_total") == {"a": 1.25}
    assert scrape.by("cron_job", "lens_cron_tokens_total") == {"a": 2_200}
    assert counts(scrape, "script") == (1, 0)
    assert gauge(scrape, "last_run_duration_seconds", "script") == pytest.approx(3, abs=0.01)


def test_many_small_runs_pass_the_daily_threshold(cron, exporter, clock):
    cron.add()
    for _ in range(40):
        cron.session().spend(0.5)
        clock.advance(30 * MINUTE)
    scrape = exporter.poll()
    assert scrape.sum("lens_cron_cost_usd_total") == scrape.cash_in("24h") == 20
    assert scrape.sum("lens_alert_threshold", threshold="profile_daily_cost_usd") < 20


def test_before_executions_the_session_gives_the_duration(hermes, exporter, clock):
    cron = Scheduler(hermes, keeps_runs=False)
    cron.add()
    session = cron.session()
    clock.advance(30)
    session.end("cron_complete")
    cron.mark()
    assert gauge(exporter.poll(), "last_run_duration_seconds") == pytest.approx(30, abs=0.1)


LONG = f"{MARK}: ask the clinic for the results, and then write to the whole family"


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": LONG, "name": LONG[:50]},
        {"prompt": MARK, "name": MARK},
        {"prompt": f"\n        {LONG}", "name": LONG[:41]},
        {"prompt": "Edited since.", "name": LONG[:50]},
        {"prompt": "Edited since.", "name": f"{MARK}\nand more"},
        {"prompt": None, "script": f"{MARK}.sh", "name": f"{MARK}.sh"},
    ],
)
def test_name_cut_from_the_prompt_is_replaced_by_the_id(cron, exporter, fields):
    cron.add(**fields)
    assert shown_name(exporter.poll()) == "a"


def test_name_cut_from_a_short_prompt_stays_hidden_after_an_edit(cron, exporter):
    cron.add(prompt=MARK, name=MARK)
    exporter.poll()
    exporter.stop()
    cron.edit(prompt="Edited since.")
    assert shown_name(exporter.poll()) == "a"


def test_chosen_name_is_shown_though_the_prompt_starts_with_it(cron, exporter):
    cron.add(prompt="Backup the photos", name="Backup")
    assert shown_name(exporter.poll()) == "Backup"


def test_free_text_never_leaves(cron, exporter, caplog):
    caplog.set_level("DEBUG")
    fields = "prompt name script deliver base_url workdir paused_reason manual_run_prompt last_fire_error"
    cron.add(origin={"chat_id": MARK}, **dict.fromkeys(fields.split(), MARK))
    cron.run(ok=False, last_delivery_error=MARK)
    scrape = exporter.poll()
    assert counts(scrape) == (1, 1)
    assert MARK not in scrape.text + caplog.text
    assert not [path for path in exporter.state.iterdir() if MARK.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("jobs.json", b""),
        ("jobs.json", b'{"jobs": [{"id": "a", "prompt": "s3cret'),
        ("jobs.json", b'{"jobs": [{"id": "a", "prompt": "s3cret \xe9"}]}'),
        ("jobs.json", {"schedules": [MARK]}),
        ("jobs.json", {"jobs": {MARK: {"id": "a"}}}),
        ("ticker_heartbeat", b""),
        ("ticker_heartbeat", b"nan"),
        ("ticker_heartbeat", MARK),
        pytest.param("executions.db", MARK.encode() * 100, id="executions.db"),
    ],
)
def test_bad_file_takes_down_its_own_collector_alone(cron, hermes, exporter, caplog, file, content):
    cron.add()
    cron.run(ok=False)
    cron.write("ticker_heartbeat", NOON)
    exporter.poll()
    good = (cron.folder / file).read_bytes()
    cron.write(file, content)
    hermes.session().turn(usd=2)
    exporter.poll(down=BROKEN)
    scrape = exporter.poll(down=BROKEN)
    assert (counts(scrape), result(scrape), scrape.cash) == ((1, 1), (1, 1), 2)
    assert scrape.sum("lens_cron_ticker_heartbeat_timestamp_seconds") == (None if "ticker" in file else NOON)
    assert caplog.text.count(str(cron.folder / file)) == 1
    assert MARK not in caplog.text

    cron.write(file, good)
    cron.run()
    assert counts(exporter.poll()) == (2, 1)


def test_job_does_not_turn_overdue_while_its_file_cannot_be_read(cron, exporter):
    cron.add()
    exporter.poll()
    cron.write("jobs.json", {"schedules": []})
    assert gauge(exporter.poll(after=DAY, down=BROKEN), "overdue") == 0


def test_broken_file_leaves_the_others_read(cron, exporter):
    cron.add()
    cron.write("ticker_heartbeat", MARK)
    cron.run(ok=False)
    scrape = exporter.poll(down=BROKEN)
    assert (counts(scrape), result(scrape)) == ((1, 1), (1, 1))

    cron.run()
    cron.write("ticker_heartbeat", NOON)
    cron.write("jobs.json", b"{")
    scrape = exporter.poll(down=BROKEN)
    assert (counts(scrape), result(scrape)) == ((2, 1), (0, 0))
    assert scrape.sum("lens_cron_ticker_heartbeat_timestamp_seconds") == NOON


def test_job_is_judged_while_its_runs_are_unreadable_and_none_is_lost(cron, exporter):
    cron.add()
    cron.run(ok=False), cron.run(ok=False)
    good = cron.executions.read_bytes()
    cron.write("executions.db", MARK.encode() * 100)
    assert result(exporter.poll(down=BROKEN)) == (1, 1)
    cron.write("executions.db", good)
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((2, 2), (1, 2))


@pytest.mark.parametrize("entry", [MARK, {"key": "a"}, {"id": " "}, {"id": [MARK]}])
def test_job_that_cannot_be_read_has_not_vanished(cron, exporter, entry):
    cron.add(), cron.add("b")
    cron.run(ok=False)
    exporter.poll()
    cron.write("jobs.json", [entry, cron.jobs["b"]])
    scrape = exporter.poll(after=DAY)
    assert (result(scrape), gauge(scrape, "overdue"), gauge(scrape, "overdue", "b")) == ((1, 1), None, 1)
    cron.remove()
    assert exporter.poll().by("cron_job", "lens_cron_job_info") == {"b": 1}


@pytest.mark.parametrize(
    ("fields", "unknown"),
    [
        ({"enabled": {"until": MARK}}, {"enabled", "overdue"}),
        ({"enabled": None}, {"enabled", "overdue"}),
        ({"next_run_at": MARK}, {"overdue"}),
        ({"last_status": "a_later_status"}, {"last_run_failed", "failure_streak"}),
        ({"repeat": {"completed": 10**30}}, set()),
        ({"schedule": {"kind": "interval", "minutes": float("nan")}}, set()),
    ],
)
def test_unreadable_field_is_unknown_and_is_logged_once(hermes, exporter, caplog, fields, unknown):
    cron = Scheduler(hermes, keeps_runs=False)
    cron.add()
    cron.run()
    cron.edit(**fields)
    exporter.poll()
    cron.save()
    scrape = exporter.poll(after=DAY)
    known = {"enabled": 1, "overdue": 1, "last_run_failed": 0, "failure_streak": 0}
    assert {name: gauge(scrape, name) for name in known} == known | dict.fromkeys(unknown)
    assert counts(scrape) == (1, 0)
    assert scrape.sum("lens_unreadable_facts") == 1
    assert caplog.text.count("jobs.json") == 1
    assert MARK not in caplog.text + scrape.text


def test_name_is_hidden_while_the_prompt_is_unreadable(cron, exporter):
    cron.add(name="Back up", prompt={"text": "Back up"})
    assert shown_name(exporter.poll()) == "a"
    cron.edit(prompt="Copy the photos.")
    assert shown_name(exporter.poll()) == "Back up"


def test_name_cut_from_a_prompt_in_a_renamed_field_is_hidden(cron, exporter):
    cron.write("jobs.json", [{"id": "a", "name": MARK, "instructions": MARK}])
    assert shown_name(exporter.poll()) == "a"


def test_job_tells_the_result_of_a_run_whose_status_is_unreadable(cron, exporter):
    cron.add()
    cron.run(), cron.run(ok=False)
    cron.sql("ALTER TABLE executions RENAME COLUMN status TO outcome")
    scrape = exporter.poll()
    assert (counts(scrape), result(scrape)) == ((2, 1), (1, 1))


def test_bad_execution_row_still_counts_through_its_job(cron, exporter):
    cron.add()
    cron.run(), cron.run()
    cron.sql("UPDATE executions SET finished_at = x'ff00' WHERE rowid = 1")
    assert counts(exporter.poll()) == (2, 0)


def test_runs_are_read_beside_an_open_writer(cron, exporter):
    cron.add()
    cron.run()
    with closing(sqlite3.connect(cron.executions)) as held:
        held.execute("SELECT * FROM executions").fetchall()
        row = cron.begin()
        cron.finish(row, "failed")
        assert (cron.folder / "executions.db-wal").stat().st_size
        assert counts(exporter.poll()) == (2, 1)
