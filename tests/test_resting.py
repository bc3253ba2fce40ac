"""A profile whose files do not change is not read, and yet nothing shows any later for that."""

import json
import os
import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from lens_exporter.common.errors import SourceError
from lens_exporter.ingest import logs
from lens_exporter.sources.hermes.log_tail import list_logs
from lens_exporter.sources.hermes.looks import Looks
from tests.support import DAY, MINUTE, NOON
from tests.support.calls import logged, logged_and_stored
from tests.support.chats import Chat
from tests.support.exporter import Exporter
from tests.support.kanban import Board
from tests.support.live import begin, finish, outcomes
from tests.support.scheduler import Scheduler
from tests.support.services import Services

OF_THE_RUN = ("lens_exporter_collector_duration_seconds", "lens_exporter_host_info", "process_")


def age_folders(home):
    """Time stands almost still for real folders, and one that has just changed is not trusted."""
    for folder, _, _ in os.walk(home):
        if os.path.getmtime(folder) > NOON + DAY:  # noqa: PTH204
            os.utime(folder, (NOON - random.random() * DAY,) * 2)


@pytest.fixture
def listed(monkeypatch):
    """The folders that were listed, which every reading of a profile does with its `logs`."""
    folders, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: folders.append(str(folder)) or listdir(folder))
    return folders


@pytest.fixture
def rest(exporter, home, listed):
    def come_to_rest():
        for _ in range(5):
            age_folders(home)
            listed.clear()
            scrape = exporter.poll(after=3)
            if not any(folder.endswith("logs") for folder in listed):
                return scrape
        pytest.fail("it never came to rest")

    return come_to_rest


def test_only_the_profile_that_changed_is_read_and_all_stay_up_to_date(hermes, exporter, rest, listed, clock):
    work = hermes.profile("work")
    rest()
    work.session().turn(2)
    scrape = exporter.poll()
    assert [folder for folder in listed if folder.endswith("logs")] == [str(work.log_path.parent)]
    assert scrape.by("profile", "lens_cost_usd_total") == {"work": 2}
    successes = scrape.series("lens_exporter_collector_last_success_timestamp_seconds")
    assert {sample.value for sample in successes} == {clock.now}


def test_a_file_in_folders_that_did_not_exist_shows_at_the_next_poll(hermes, exporter, rest):
    assert not rest().series("lens_plugin_info")
    folder = hermes.home / "plugins" / "lens-exporter"
    folder.mkdir(parents=True)
    rest()
    (folder / "plugin.yaml").write_text("name: lens-exporter\nauthor: lens-exporter\nversion: 7\n")
    assert exporter.poll().by("version", "lens_plugin_info") == {"7": 1}


def test_a_profile_that_is_made_renamed_or_deleted_shows_at_the_next_poll(hermes, exporter, rest):
    def profiles():
        return {*exporter.poll(after=1).by("profile", "lens_profile_info")}

    (hermes.home / "profiles" / "work").mkdir(parents=True)
    rest()
    work = hermes.profile("work")
    assert profiles() == {"default", "work"}
    rest()
    work.rename("ops")
    assert profiles() == {"default", "ops"}
    (hermes.home / "profiles" / ".deleted").mkdir()
    rest()
    (hermes.home / "profiles" / ".deleted" / "ops").touch()
    assert profiles() == {"default"}


def test_a_first_named_profile_shows_at_the_next_poll(hermes, exporter, rest):
    rest()
    hermes.profile("work").session().turn(5)
    assert exporter.poll().by("profile", "lens_cost_usd_total") == {"work": 5}


def test_a_table_that_could_not_be_read_is_tried_again_at_each_poll(hermes, exporter, rest, monkeypatch):
    def locked(*_):
        raise SourceError("database is locked")

    rest()
    Chat(hermes).send("failed")
    with monkeypatch.context() as patch:
        patch.setattr("lens_exporter.sources.hermes.tables.read_database", locked)
        for _ in range(4):
            age_folders(hermes.home)
            exporter.poll(after=3)
    assert exporter.poll().sum("lens_replies_undelivered_in_a_row") == 1


def test_what_a_board_hides_shows_at_the_next_poll(hermes, exporter, rest):
    board = Board(hermes).add("t_1")
    with closing(sqlite3.connect(board.path)) as held:  # so that no file comes or goes
        held.execute("SELECT * FROM tasks").fetchall()
        assert rest().sum("lens_unreadable_facts") == 0
        board.sql("UPDATE tasks SET status = 'running', started_at = 'garbage'")
        assert exporter.poll().sum("lens_unreadable_facts") == 1


def test_a_home_that_vanishes_is_down_at_the_next_poll(hermes, exporter, rest):
    rest()
    shutil.rmtree(hermes.home)
    exporter.poll(down=[("", "home"), ("default", "store")])


def test_a_gateway_that_falls_silent_is_down_on_time(hermes, exporter, rest, clock):
    Services(hermes).beat()
    exporter.poll(after=65)
    assert rest().sum("lens_gateway_up") == 1
    assert exporter.poll(after=NOON + 92 - clock.now).sum("lens_gateway_up") == 0


def test_a_silent_turn_is_abandoned_on_time(hermes, exporter, rest, clock):
    clock.advance(40)
    begin(hermes.session())
    exporter.poll(after=14 * MINUTE + 20)
    assert not outcomes(rest())
    assert outcomes(exporter.poll(after=NOON + 15 * MINUTE + 45 - clock.now)) == {"abandoned": 1}


def test_a_call_in_the_log_of_another_profile_is_checked_against_a_resting_store(hermes, exporter, rest):
    session = hermes.profile("work").session()
    rest()
    logged(hermes, session, prompt=700, output=0)
    assert exporter.poll(after=35).nonzero("profile", "lens_unstored_tokens") == {"work": 700}


def test_a_session_that_begins_during_a_poll_keeps_its_lines_in_another_log(hermes, exporter, rest, monkeypatch):
    def begin_and_list(home):
        monkeypatch.setattr(logs, "list_logs", list_logs)
        hermes.log_call(work.session())
        return list_logs(home)

    work = hermes.profile("work")
    rest()
    hermes.log("anything")
    monkeypatch.setattr(logs, "list_logs", begin_and_list)
    assert exporter.poll().nonzero("profile", "lens_api_latency_seconds_count") == {"work": 1}


def test_a_change_that_no_folder_shows_is_found_when_the_minute_turns(hermes, exporter, rest, tmp_path, clock):
    (hermes.home / "ESTOP").symlink_to(tmp_path / "elsewhere")
    rest()
    (tmp_path / "elsewhere").write_text("{}")
    assert exporter.poll(after=NOON + MINUTE - clock.now).sum("lens_profile_paused") == 1


def test_a_file_that_a_new_config_names_is_read_at_the_next_poll(hermes, exporter, rest, tmp_path):
    rest()
    exporter.configure(vendors={"keys": [{"name": "DEEPSEEK_API_KEY", "file": str(tmp_path)}]})
    exporter.poll(down=[("default", "credentials")])


@pytest.mark.parametrize("seed", range(4))
def test_any_story_gives_the_scrapes_of_an_exporter_that_never_rests(
    hermes, exporter, home, clock, tmp_path, listed, monkeypatch, seed
):
    def figures(scrape):
        return [line for line in scrape.text.splitlines() if not line.startswith(OF_THE_RUN)]

    def toggle_pause(profile):
        with suppress(FileNotFoundError):
            return (profile.home / "ESTOP").unlink()
        return (profile.home / "ESTOP").write_text(json.dumps({}))

    def whole_turn(profile):
        begin(session := profile.session())
        finish(session)

    chance, restless = random.Random(seed), Exporter(home, tmp_path / "restless", clock)
    profiles = [hermes, hermes.profile("work")]
    schedulers = {profile: Scheduler(profile) for profile in profiles}
    for scheduler in schedulers.values():
        scheduler.add()
    steps = [
        whole_turn,
        toggle_pause,
        lambda profile: begin(profile.session()),
        lambda profile: logged_and_stored(profile.session()),
        lambda profile: logged(hermes, profile.session()),
        lambda profile: Chat(profile).refused(),
        lambda profile: profile.rotate_log(),
        lambda profile: schedulers[profile].run(ok=False),
    ]
    rested = 0
    for _ in range(70):
        if chance.random() < 0.2:
            chance.choice(steps)(chance.choice(profiles))
        age_folders(home)
        listed.clear()
        found = exporter.poll(after=chance.choice([4] * 9 + [5 * MINUTE]))
        rested += len(profiles) - sum(folder.endswith("logs") for folder in listed)
        with monkeypatch.context() as patch:
            patch.setattr(Looks, "may_have_changed", lambda looks, now: True)
            assert figures(found) == figures(restless.poll(after=0))
    restless.stop()
    assert rested > 30
