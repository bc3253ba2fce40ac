"""Trouble in one of several homes is told of that home, with a command that reaches it."""

import json

import pytest

from tests.support import MINUTE
from tests.support.hermes import Hermes
from tests.support.kanban import Board
from tests.support.services import Services, iso


@pytest.fixture
def west(hermes, exporter, tmp_path):
    exporter.configure(homes={"west": str(tmp_path / "the west")})
    return Hermes(tmp_path / "the west", hermes.clock)


def with_job(hermes):
    services = Services(hermes)
    services.add_job("j", "Report", minutes=5)
    return services


def test_a_pause_holds_for_its_own_home_alone(hermes, west, vigil):
    everyone = [*map(with_job, (hermes, hermes.profile("ops"), west, west.profile("ops")))]
    (hermes.home / "ESTOP").touch()
    hermes.touch(hermes.home / "ESTOP")
    vigil.step = MINUTE
    vigil.watch(15 * MINUTE, lambda: [each.beat() for each in everyone])
    assert {each.labels["profile"]: each.action.split("`")[1] for each in vigil.heard} == {
        "west": f"HERMES_HOME='{west.home}' hermes -p default cron status",
        "west.ops": f"HERMES_HOME='{west.home}' hermes -p ops cron status",
    }


def test_a_task_is_its_own_homes(hermes, west, exporter, vigil):
    exporter.configure(homes={"west": {"path": str(west.home), "command": "docker exec west hermes"}})
    for each in (hermes, west):
        each.profile("ops")
    Board(hermes).add("t_0", assignee="ops").run("t_0", "completed")
    board = Board(west).add("t_1", assignee="ops")
    vigil.step = 2 * MINUTE
    (heard,) = vigil.watch(10 * MINUTE, lambda: board.run("t_1", "crashed")).heard
    assert (heard.labels["profile"], heard.labels["board"]) == ("west.ops", "west.default")
    assert heard.action.startswith("Run `docker exec west hermes kanban --board default block t_1`")
    assert exporter.scrape().nonzero("profile", "lens_kanban_runs_total") == {"ops": 1, "west.ops": 5}


def test_a_task_waits_only_for_a_gateway_of_its_own_home(hermes, west, exporter):
    def waiting():
        return [*exporter.poll(MINUTE).by("profile", "lens_kanban_wait_start_timestamp_seconds")]

    Board(west).add("t_1").note("t_1", "created")
    Services(hermes).beat()
    assert waiting() == []
    Services(west).beat()
    assert waiting() == ["west"]


def test_a_gateway_serves_only_its_own_homes_profiles(hermes, west, exporter):
    for each in (hermes, west):
        each.profile("ops")
    services = Services(west, {"telegram": "connected", "ops:slack": "connected"})
    services.beat()
    state = json.loads((west.home / "gateway_state.json").read_text())
    services.write(
        "gateway_state.json", state | {"served_profiles": ["default", "ops"], "updated_at": iso(west.clock.now)}
    )
    found = exporter.poll().series("lens_platform_up")
    assert {(each.labels["profile"], each.labels["platform"]) for each in found} == {
        ("west", "telegram"),
        ("west.ops", "slack"),
    }


@pytest.mark.parametrize("leaves_mount_point", [True, False])
def test_a_volume_that_is_unmounted_is_told_as_unreadable_and_as_nothing_else(
    hermes, west, vigil, tmp_path, leaves_mount_point
):
    everyone = [Services(hermes), *(Services(each) for each in (west, west.profile("ops")))]
    for services in everyone[1:]:
        services.add_job("j", "Report", minutes=600)
        services.hermes.session().turn(0.01)
    vigil.step = MINUTE
    vigil.watch(2 * MINUTE, lambda: [each.beat() for each in everyone])
    west.home.rename(tmp_path / "away")
    if leaves_mount_point:
        west.home.mkdir()
    vigil.watch(20 * MINUTE, everyone[0].beat)
    assert vigil.names() == {"LensCollectorDown"}
    assert [each.summary for each in vigil.heard] == [
        "The home west is missing or unreadable, so nothing watches its agents."
    ]
