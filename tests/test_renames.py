"""A renamed profile takes its history along, and its counters stay under the name that they were served with."""

import shutil

import pytest

from lens_exporter.runtime.history import recall
from tests.reports.pages import Pages
from tests.support import DAY, HOUR
from tests.test_cron import Scheduler


@pytest.fixture(params=[False, True], ids=["running", "stopped"])
def poll(request, exporter):
    def poll():
        scrape = exporter.poll()
        if request.param:
            exporter.stop()
        return scrape

    return poll


@pytest.fixture
def work(hermes):
    return hermes.profile("work")


def counted(scrape):
    return scrape.nonzero("profile", "lens_cost_usd_total")


def this_month(scrape):
    return scrape.nonzero("profile", "lens_window_cost_usd", window="month")


def move_home(home):
    """To another disk, so every inode changes."""
    old = home.rename(home.with_name("old disk"))
    shutil.copytree(old, home)


def test_there_and_back(work, poll):
    session = work.session()
    session.turn(10)
    poll()
    work.rename("office")
    scrape = poll()
    assert (counted(scrape), this_month(scrape)) == ({"work": 10}, {"office": 10})
    assert scrape.nonzero("profile", "lens_sessions") == {"office": 1}
    session.turn(5)
    poll()
    work.rename("work")
    scrape = poll()
    assert (counted(scrape), this_month(scrape)) == ({"work": 10, "office": 5}, {"work": 15})
    assert (scrape.turns, scrape.sessions, scrape.sum("lens_sessions")) == (2, 1, 1)


@pytest.mark.parametrize("keeps_runs", [True, False], ids=["with executions", "before 0.19"])
def test_cron_runs_and_budgets_follow(work, exporter, poll, keeps_runs):
    exporter.configure(budgets={"profiles": {"work": 50, "office": 30}})
    cron = Scheduler(work, keeps_runs)
    cron.add(repeat={"completed": 499})
    cron.session().turn(40)
    cron.run(ok=False)
    poll()
    work.rename("office")
    scrape = poll()
    assert scrape.by("profile", "lens_cron_runs_total") == {"work": 500, "office": 0}
    assert scrape.by("name", "lens_budget_spent_usd", scope="profile") == {"work": 40, "office": 40}
    cron.session().turn(1)
    cron.run(ok=False)
    scrape = poll()
    assert scrape.by("profile", "lens_cron_runs_total") == {"work": 500, "office": 1}
    assert scrape.by("profile", "lens_cron_job_failure_streak") == {"office": 2}
    assert scrape.by("name", "lens_budget_spent_usd", period="month") == {"all": 41, "work": 41, "office": 41}


def test_what_was_done_just_before_counts_once(work, poll):
    session = work.session()
    for name in ("work", "office", "desk"):
        session.turn(1)
        work.log_call(session)
        work.rename(name)
        scrape = poll()
    assert (scrape.cash, scrape.turns, scrape.sum("lens_api_latency_seconds_count")) == (3, 3, 3)
    assert this_month(scrape) == {"desk": 3}


@pytest.mark.parametrize("moved", [False, True], ids=["in place", "on another disk"])
def test_two_profiles_swap_their_names(hermes, work, poll, moved):
    play = hermes.profile("play")
    at_work, at_play = work.session(), play.session()
    at_work.turn(10)
    at_play.turn(1)
    poll()
    work.rename("spare")
    play.rename("work")
    work.rename("play")
    if moved:
        move_home(hermes.home)
    at_work.turn(20)
    scrape = poll()
    assert (counted(scrape), this_month(scrape)) == ({"work": 10, "play": 21}, {"play": 30, "work": 1})


@pytest.mark.parametrize("seen_between", [False, True])
def test_a_new_profile_takes_the_old_name_and_its_budget(hermes, work, exporter, poll, seen_between):
    exporter.configure(budgets={"profiles": {"work": 50}})
    work.session().turn(10)
    poll()
    work.rename("office")
    if seen_between:
        poll()
    hermes.profile("work").session().turn(2)
    scrape = poll()
    assert (counted(scrape), this_month(scrape)) == ({"work": 12}, {"office": 10, "work": 2})
    assert scrape.sum("lens_budget_spent_usd", name="work") == 2


def test_taking_a_deleted_profiles_name_adds_to_its_past(hermes, work, poll):
    for profile, usd in ((work, 10), (office := hermes.profile("office"), 7)):
        profile.session().turn(usd)
    poll()
    shutil.rmtree(office.home)
    work.rename("office")
    scrape = poll()
    assert (this_month(scrape), scrape.nonzero("profile", "lens_sessions")) == ({"office": 17}, {"office": 2})


def test_a_profile_with_nothing_left_in_it_is_known_by_its_folder(work, poll):
    session = work.session()
    session.turn(10)
    poll()
    session.delete()
    work.rename("office")
    assert this_month(poll()) == {"office": 10}


def test_a_new_profile_in_place_of_a_deleted_one_is_no_rename(hermes, work, poll):
    """Most file systems give it the same inode."""
    work.session().turn(10)
    poll()
    shutil.rmtree(work.home)
    hermes.profile("office").session().turn(1)
    assert this_month(poll()) == {"work": 10, "office": 1}


@pytest.mark.parametrize("seen_between", [False, True])
def test_a_profile_that_is_made_again_is_not_down_for_lack_of_a_store(work, poll, seen_between):
    work.session().turn(10)
    poll()
    shutil.rmtree(work.home)
    if seen_between:
        poll()
    work.home.mkdir()
    (work.home / "SOUL.md").touch()
    assert poll().cash == 10


def test_a_store_that_goes_missing_is_still_down(work, exporter):
    exporter.poll()
    work.store.unlink()
    work.rename("office")
    exporter.poll(down=[("office", "store")])


@pytest.mark.parametrize("keeps_runs", [True, False], ids=["with executions", "before 0.19"])
def test_a_copy_is_no_rename_and_counts_only_its_own_work(work, poll, keeps_runs):
    cron = Scheduler(work, keeps_runs)
    cron.add(repeat={"completed": 499})
    cron.session().turn(40)
    cron.run(ok=False)
    poll()
    copy = Scheduler(work.copy_to(work.home.with_name("copy")), keeps_runs)
    copy.jobs = {**cron.jobs, "a": {**cron.jobs["a"]}}
    cron.run()
    poll()
    copy.session().turn(1)
    copy.run()
    scrape = poll()
    assert counted(scrape) == this_month(scrape) == {"work": 40, "copy": 1}
    assert scrape.by("profile", "lens_cron_runs_total") == {"work": 501, "copy": 1}
    assert scrape.sum("lens_cron_run_failures_total") == 1


def test_a_job_that_is_copied_without_its_executions(hermes, work, poll):
    original, copy = Scheduler(hermes), Scheduler(work)
    original.add(repeat={"completed": 499})
    original.run()
    poll()
    copy.add(**original.jobs["a"])
    poll()
    copy.run()
    assert poll().by("profile", "lens_cron_runs_total") == {"default": 500, "work": 1}


def test_jobs_that_only_share_an_id_both_count(hermes, work, poll):
    for profile in (hermes, work):
        cron = Scheduler(profile)
        cron.add()
        cron.run()
    assert poll().by("profile", "lens_cron_runs_total") == {"default": 1, "work": 1}


def test_reports_know_the_profile_by_either_name(work, exporter, clock, caplog):
    exporter.configure(budgets={"profiles": {"work": 50}}, thresholds={"profiles": {"work": {"turn_cost_usd": 1}}})
    work.session("chat").turn(10)
    exporter.poll()
    work.rename("office")
    exporter.poll()
    pages = Pages(lambda: exporter.poller, clock)
    for name in ("work", "office"):
        assert [row["profile"] for row in pages.json("/sessions", profile=name)["sessions"]] == ["office"]
        pages.text(f"/sessions/{name}/chat")
    assert [row["spent_usd"] for row in pages.json("/digest")["budgets"] if row["scope"] == "profile"] == [10]
    assert "names the profile work, but it was renamed to office" in caplog.text


def test_a_backfill_dates_the_rises_of_both_names(work, exporter, clock):
    work.session().turn(10)
    began = clock.now
    exporter.poll()
    work.rename("office")
    exporter.poll(after=DAY)
    work.session().turn(5)
    exporter.poll()
    pasts = recall(exporter.ledger, exporter.ledger.profiles.imported(), int(clock.now + HOUR), is_lean=False)
    rises = {
        past.labels["profile"]: [
            (round((at - began) / DAY), usd) for at, usd in zip(past.quarters, past.amounts, strict=True)
        ]
        for past in pasts
        if past.family.name == "lens_cost_usd_total"
    }
    assert rises == {"work": [(0, 10)], "office": [(1, 5)]}
