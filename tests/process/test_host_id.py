"""The id by which a fleet knows a host."""

import shutil

from tests.process.conftest import CommandLine


def host_id(command_line, *flags):
    (sample,) = command_line.once(*flags).series("lens_exporter_host_info")
    return sample.labels["host_id"]


def test_it_outlasts_pruning_and_a_lost_ledger_but_a_copied_home_has_its_own(live_hermes, cli, state, tmp_path):
    live_hermes.session().turn(1)
    first = host_id(cli)
    shutil.rmtree(state)
    live_hermes.session().turn(1)
    assert host_id(cli) == first

    copy = live_hermes.copy_to(tmp_path / "copy")
    assert host_id(CommandLine(copy.home, tmp_path / "its state")) != first

    live_hermes.sql("DELETE FROM sessions WHERE rowid = 1")
    assert host_id(cli) == first


def test_the_config_can_set_it(live_hermes, cli, tmp_path):
    (tmp_path / "config.yaml").write_text("host_id: 007")
    assert host_id(cli, "--config.file", tmp_path / "config.yaml") == "007"
