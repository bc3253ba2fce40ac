"""Several homes in one exporter."""

import json
import shutil
from zoneinfo import ZoneInfo

import pytest

from tests.support import MINUTE
from tests.support.chats import Chat
from tests.support.hermes import Hermes


@pytest.fixture
def volume(tmp_path, clock):
    (tmp_path / "srv").mkdir()
    return lambda name: Hermes(tmp_path / "srv" / name / ".hermes", clock)


@pytest.fixture
def pattern(tmp_path):
    return str(tmp_path / "srv/*/.hermes")


def cash(scrape):
    return scrape.nonzero("profile", "lens_cost_usd_total")


def test_one_budget_covers_all_homes_though_their_ids_are_the_same(hermes, volume, exporter):
    west = volume("w")
    exporter.configure(homes={"West": str(west.home)}, budgets={"all": 100, "profiles": {"west.ops": 10}})
    for each, usd in ((hermes, 1), (hermes.profile("ops"), 2), (west, 4), (west.profile("ops"), 8)):
        each.session("same").turn(usd)
    scrape = exporter.poll()
    assert cash(scrape) == {"default": 1, "ops": 2, "west": 4, "west.ops": 8}
    assert scrape.by("name", "lens_budget_spent_usd", period="month").items() >= {"all": 15, "west.ops": 8}.items()


def test_a_team_can_have_one_profile_or_a_whole_home(hermes, volume, pattern, exporter, caplog):
    exporter.configure(homes={"*": pattern}, teams={"one": {"profiles": ["a"]}, "whole": {"profiles": ["B.*"]}})
    a, b = volume("a"), volume("b")
    for each, usd in ((a, 1), (a.profile("ops"), 2), (b, 4), (b.profile("ops"), 8), (hermes, 16)):
        each.session().turn(usd)
    assert exporter.poll().nonzero("team", "lens_team_cost_usd_total") == {"one": 1, "whole": 12, "other": 18}
    assert "teams." not in caplog.text


def test_a_pattern_finds_new_volumes_with_no_main_home(volume, pattern, exporter, tmp_path):
    exporter.configure(homes={"*": pattern})
    (tmp_path / "srv" / "not a home").mkdir()
    (tmp_path / "srv" / "a file").touch()
    assert cash(exporter.poll(down=[("", "discovery")])) == {}
    volume("Ann.B").session().turn(1)
    assert cash(exporter.poll()) == {"ann-b": 1}
    shutil.rmtree(tmp_path / "srv" / "Ann.B")
    volume("c").session().turn(2)
    scrape = exporter.poll()
    assert (cash(scrape), scrape.cash_in("30d")) == ({"ann-b": 1, "c": 2}, 3)
    assert [*scrape.by("profile", "lens_profile_info")] == ["c"]


def test_an_emptied_volume_is_missed_until_its_folder_is_removed(volume, pattern, exporter, tmp_path):
    exporter.configure(homes={"*": pattern})
    for name in "ab":
        volume(name).session().turn(1)
    exporter.poll()
    shutil.rmtree(tmp_path / "srv/a/.hermes")
    exporter.poll(down=[("a", "home"), ("a", "store")])
    (tmp_path / "srv/a").rmdir()
    exporter.poll()
    shutil.rmtree(tmp_path / "srv/b")  # as when the disk of all volumes is unmounted
    assert cash(exporter.poll(down=[("", "discovery"), ("b", "home"), ("b", "store")])) == {"a": 1, "b": 1}


def test_a_profiles_folder_leads_to_its_whole_home(volume, exporter):
    west = volume("w")
    west.session().turn(1)
    west.profile("ops").session().turn(2)
    exporter.configure(homes={"west": str(west.home / "profiles" / "ops")})
    assert cash(exporter.poll()) == {"west": 1, "west.ops": 2}


def test_a_home_that_is_reached_twice_counts_once(hermes, volume, pattern, exporter, tmp_path):
    west = volume("w")
    (tmp_path / "srv" / "a-link").symlink_to(west.home.parent)
    homes = {"bot": pattern, "again": str(hermes.home), "part": str(hermes.home / "profiles" / "ops")}
    exporter.configure(homes=homes)
    for each, usd in ((hermes, 1), (hermes.profile("ops"), 2), (west, 4)):
        each.session().turn(usd)
    scrape = exporter.poll()
    assert cash(scrape) == {"default": 1, "ops": 2, "bot-w": 4}
    assert len(scrape.series("lens_profile_info")) == 3


def test_a_missing_home_takes_down_only_itself_and_loses_nothing(hermes, volume, exporter, tmp_path):
    exporter.configure(homes={"west": str(tmp_path / "srv/w/.hermes")})
    hermes.session().turn(1)
    assert cash(exporter.poll(down=[("west", "home")])) == {"default": 1}
    session = volume("w").profile("ops").session()
    session.turn(2)
    assert cash(exporter.poll()) == {"default": 1, "west.ops": 2}

    session.turn(4)
    (tmp_path / "srv").rename(tmp_path / "away")
    hermes.session().turn(8)
    down = [("west", "home"), ("west", "store")]
    assert cash(exporter.poll(down=[*down, ("west.ops", "store")])) == {"default": 9, "west.ops": 2}
    exporter.stop()
    assert cash(exporter.poll(down=down)) == {"default": 9, "west.ops": 2}
    (tmp_path / "away").rename(tmp_path / "srv")
    assert cash(exporter.poll()) == {"default": 9, "west.ops": 6}


def test_a_newcomer_cannot_take_a_name(hermes, volume, pattern, exporter):
    exporter.configure(homes={"*": pattern})
    volume("west").session().turn(1)
    hermes.profile("east").session().turn(2)
    exporter.poll()
    hermes.profile("west").session().turn(4)
    volume("east").session().turn(8)
    assert cash(exporter.poll(down=[("", "discovery")])) == {"west": 1, "east": 2}


def test_renames_are_followed_but_a_copy_of_a_template_is_no_rename(hermes, volume, pattern, exporter, tmp_path):
    def month():
        return exporter.poll().nonzero("profile", "lens_window_cost_usd", window="30d")

    exporter.configure(homes={"*": pattern})
    first = volume("a")
    first.log_call()
    first.copy_to(tmp_path / "template")
    first.session().turn(1)
    ops = first.profile("ops")
    ops.session().turn(2)
    exporter.poll()
    ops.rename("work")
    assert month() == {"a": 1, "a.work": 2}
    first.home.parent.rename(tmp_path / "srv" / "b")
    assert month() == {"b": 1, "b.work": 2}
    shutil.rmtree(tmp_path / "srv" / "b")
    shutil.copytree(tmp_path / "template", tmp_path / "srv/c/.hermes")
    assert month() == {"b": 1, "b.work": 2}


def test_a_log_line_stays_in_its_home_and_is_read_in_its_zone(hermes, volume, exporter, caplog):
    west = volume("w")
    exporter.configure(homes={"west": {"path": str(west.home), "log_timezone": "Asia/Tokyo"}})
    own = west.session("same")
    hermes.session("same")
    west.log_call(own, zone=ZoneInfo("Asia/Tokyo"))
    assert exporter.poll().nonzero("profile", "lens_api_latency_seconds_count") == {"west": 1}
    assert "log_timezone" not in caplog.text


def test_a_turn_in_one_home_does_not_answer_a_message_to_another(hermes, volume, exporter):
    west = volume("w")
    exporter.configure(homes={"west": str(west.home)})
    Chat(hermes).receive()
    Chat(west).begin().complete()
    exporter.poll()
    scrape = exporter.poll(120 * MINUTE)
    assert scrape.nonzero("profile", "lens_messages_unanswered_total", reason="abandoned")["default"] == 1


def test_a_profile_falls_back_on_its_own_homes_login(hermes, volume, exporter):
    west = volume("w")
    exporter.configure(homes={"west": str(west.home)})
    login = {"id": "1", "auth_type": "oauth", "source": "manual", "access_token": "sk-ant-oat01-made-up"}
    (west.home / "auth.json").write_text(json.dumps({"credential_pool": {"anthropic": [login]}}))
    for each in (hermes, west):
        each.profile("ops").session(provider="anthropic").turn(1)
    scrape = exporter.poll()
    assert cash(scrape) == {"ops": 1}
    assert scrape.by("profile", "lens_vendor_profile_info", vendor="anthropic").keys() == {"west", "west.ops"}
