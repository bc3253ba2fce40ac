"""Cron says that all is well, but a slot got no good run. And the states that look like that, but are intended."""

import pytest

from tests.support import DAY, HOUR, MINUTE, NOON
from tests.support.scheduler import ONCE, Scheduler, every, expression, iso
from tests.support.services import Services

SLOT = NOON + 2 * MINUTE
WEEKLY = expression("2 12 * * 1")  # NOON is on a Monday


class Gateway(Services):
    """It beats, and leaves jobs.json to the test."""

    def write(self, name, content):
        if name != "cron/jobs.json":
            super().write(name, content)


@pytest.fixture
def cron(hermes, vigil):
    vigil.step = MINUTE
    return Scheduler(hermes)


@pytest.fixture
def beat(hermes):
    return Gateway(hermes).beat


@pytest.fixture
def weekly(cron, vigil, beat):
    """A job that has run before, watched until just before its slot."""
    cron.add(schedule=WEEKLY)
    cron.past_run(NOON - 7 * DAY + 2 * MINUTE)
    cron.edit(next_run_at=iso(SLOT))
    vigil.watch(2 * MINUTE, beat)


def drop_slot(cron, **fields):
    cron.edit(next_run_at=iso(SLOT + 7 * DAY), **fields)


@pytest.mark.parametrize("is_once", [False, True], ids=["daemon", "once"])
def test_a_slot_passes_without_a_run(weekly, cron, vigil, beat, exporter, is_once):
    drop_slot(cron)
    vigil.watch(6 * MINUTE, lambda: (beat(), is_once and exporter.stop()))
    (heard,) = vigil.heard
    assert heard.summary == "Profile default: cron job job a was due 3m ago and never ran. Hermes has skipped that run."
    cron.run(next_run_at=iso(SLOT + 7 * DAY))
    assert vigil.watch(7 * MINUTE, beat).firing_now() == set()


@pytest.mark.parametrize(
    "reason",
    ["ran", "still running", "lost claim", "paused", "edited", "quota", "hermes pause", "clocks changed"],
)
def test_a_slot_that_is_accounted_for(weekly, cron, vigil, beat, home, reason):
    fields = {
        "paused": {"state": "paused", "enabled": False},
        "edited": {"schedule": expression("2 12 22 * *")},
        "quota": {"quota_hold_until": iso(SLOT + DAY)},
    }
    drop_slot(cron, **fields.get(reason, {}))
    if reason in ("ran", "still running", "lost claim"):
        cron.clock.now = SLOT
        row = cron.begin()
    if reason == "ran":
        cron.finish(row)
    if reason == "lost claim":
        cron.finish(row, "failed")
        cron.sql("UPDATE executions SET started_at = NULL, error = 'Fire claim lost' WHERE rowid = ?", row)
    if reason == "hermes pause":
        (home / "ESTOP").touch()
    if reason == "clocks changed":
        cron.edit(next_run_at="2026-06-15T12:02:00-01:00")
    vigil.watch(4 * MINUTE, beat)
    (home / "ESTOP").unlink(missing_ok=True)
    cron.edit(state="scheduled", enabled=True)
    assert vigil.watch(8 * MINUTE, beat).heard == []


def test_a_run_that_hangs(cron, vigil, beat, clock):
    cron.add(schedule=expression("*/5 * * * *"))
    for number in range(3, 0, -1):
        cron.past_run(NOON - number * 5 * MINUTE, seconds=8)
    row = cron.begin()

    def tick():
        beat()
        cron.edit(next_run_at=iso((clock.now // 300 + 1) * 300))

    (heard,) = vigil.watch(25 * MINUTE, tick).heard
    assert (heard.name, heard.after) == ("LensCronOverrunning", pytest.approx(16 * MINUTE, abs=1))
    assert "running for 16m, and usually takes 8s at most" in heard.summary
    cron.finish(row)
    assert vigil.watch(3 * MINUTE, tick).names() == {"LensCronOverrunning"}


@pytest.mark.parametrize(
    ("usual", "running", "expected"),
    [(50, 140, set()), (50, 150, {"LensCronOverrunning"}), (None, 110, set()), (None, 120, {"LensCronOverrunning"})],
)
def test_a_run_is_judged_by_its_own_job(cron, vigil, beat, usual, running, expected):
    cron.add(schedule=every(30))
    if usual:
        cron.past_run(NOON - DAY, seconds=usual * MINUTE)
    began = iso(NOON - running * MINUTE)
    cron.sql("UPDATE executions SET started_at = ?, claimed_at = ? WHERE rowid = ?", began, began, cron.begin())
    assert vigil.watch(4 * MINUTE, beat).names() == expected


@pytest.mark.parametrize("evidence", ["an old success", "an error"])
def test_a_scheduler_that_beats_but_fails_is_one_alert(cron, vigil, beat, clock, evidence):
    for job in "abc":
        cron.add(job, schedule=every(2), next_run_at=iso(SLOT))

    def tick():
        beat()
        if evidence == "an error":
            (cron.folder / "ticker_last_success").unlink()
            cron.write("ticker_last_error", f"{clock.now}\nPermissionError: s3cret\n".encode())
        else:
            cron.write("ticker_last_success", NOON)

    (heard,) = vigil.watch(14 * MINUTE, tick).heard
    assert heard.name == "LensCronTickerFailing" and heard.after <= 6 * MINUTE + 1


def test_one_failed_tick_is_quiet(cron, vigil, beat):
    cron.add()
    cron.write("ticker_last_error", f"{NOON - 1}\nBusy\n".encode())
    assert vigil.watch(9 * MINUTE, beat).heard == []


@pytest.mark.parametrize("how", ["emptied", "deleted"])
def test_jobs_vanish_together_and_come_back(cron, vigil, beat, exporter, how):
    for number in range(17):
        cron.add(f"j{number}")
    vigil.watch(MINUTE, beat)
    exporter.stop()
    cron.write("jobs.json", {"jobs": []})
    if how == "deleted":
        (cron.folder / "jobs.json").unlink()
    (heard,) = vigil.watch(4 * MINUTE, beat).heard
    assert heard.summary.startswith("Profile default: 17 cron jobs vanished at once.")
    cron.save()
    assert vigil.watch(7 * MINUTE, beat).firing_now() == set()


@pytest.mark.parametrize(
    ("jobs", "removed", "fields"), [(1, 1, {}), (6, 3, {}), (3, 3, {"schedule": ONCE}), (3, 3, {"enabled": False})]
)
def test_jobs_that_go_on_purpose(cron, vigil, beat, jobs, removed, fields):
    for number in range(jobs):
        cron.add(f"j{number}", **fields)
    vigil.watch(MINUTE, beat)
    for number in range(removed):
        cron.remove(f"j{number}")
    assert vigil.watch(4 * MINUTE, beat).heard == []


@pytest.mark.parametrize("fate", ["removed", "completed"])
def test_a_one_off_job_fails(cron, vigil, beat, fate):
    cron.add(schedule=ONCE, next_run_at=iso(NOON + 30))
    vigil.watch(MINUTE, beat)
    row = cron.begin()
    if fate == "removed":
        cron.remove()
    else:
        cron.mark(ok=False, state="completed", enabled=False)
    cron.finish(row, "failed", "RuntimeError: HTTP 401: bad key")
    (heard,) = vigil.watch(9 * MINUTE, beat).heard
    assert (heard.name, heard.labels["name"], heard.labels["error"]) == ("LensCronOneOffFailed", "job a", "auth")


def test_a_failing_job_that_is_removed_is_quiet(cron, vigil, beat):
    cron.add(repeat={"times": 2, "completed": 0})
    cron.run(ok=False)
    vigil.watch(MINUTE, beat)
    cron.remove()
    assert vigil.watch(9 * MINUTE, beat).heard == []


def test_runs_that_hermes_calls_ok_while_each_call_is_refused(cron, vigil, beat, hermes):
    cron.add(schedule=every(1))

    def run():
        beat()
        row, session = cron.begin(), cron.session()
        session.prompt()
        cron.refuse(session, 402)
        session.end("cron_complete")
        cron.mark(next_run_at=iso(cron.clock.now + MINUTE))
        cron.finish(row)

    assert vigil.watch(8 * MINUTE, run).first("LensCronFailing").summary == (
        "Profile default: cron job job a has failed 8 times in a row. The provider's account is out of credit."
    )


def test_a_run_that_a_fallback_saves_is_counted_and_quiet(cron, vigil, beat, hermes):
    cron.add()
    hermes.log("Job 'a': primary auth failed (token expired), trying fallback", level="WARNING")
    hermes.log("Job 'a': fallback resolved to gemini model flash")
    cron.run()
    assert vigil.watch(9 * MINUTE, beat).heard == []
    assert vigil.exporter.scrape().sum("lens_model_fallbacks_total") == 1


def test_a_first_import_of_old_trouble_is_quiet(cron, vigil, beat):
    cron.add(schedule=expression("0 9 * * *"))
    cron.past_run(NOON - 9 * DAY)
    cron.past_run(NOON - 3 * DAY, job="gone", status="failed")
    cron.edit(next_run_at=iso(NOON + 21 * HOUR))
    assert vigil.watch(9 * MINUTE, beat).heard == []
