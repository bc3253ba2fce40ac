"""`lens-exporter install plugin`."""

import errno
import os
import stat
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from lens_exporter.commands import main
from lens_exporter.sources.hermes.observer import PLUGIN_FOLDER, ObserverReader
from tests.support import fingerprint
from tests.support.observer import PLUGIN_SOURCE, PluginHost

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
SHIPPED = {name: (PLUGIN_SOURCE / name).read_bytes() for name in ("__init__.py", "plugin.yaml")}


@pytest.fixture
def ops(home):
    for profile in (home, home / "profiles/ops"):
        (profile / "logs").mkdir(parents=True)
        (profile / "config.yaml").write_text("model: large  # as the user wrote it\n")
    return home / "profiles/ops"


@pytest.fixture
def install(home, ops):
    def run(*flags):
        return CliRunner().invoke(
            main, ["install", "plugin", "--hermes.home", str(home), *flags], catch_exceptions=False
        )

    return run


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_adds_two_files_to_every_profile_and_changes_nothing_else(install, home):
    before = contents(home)
    assert install().exit_code == 0
    added = {f"{at}plugins/lens-exporter/{name}": SHIPPED[name] for at in ("", "profiles/ops/") for name in SHIPPED}
    assert contents(home) == before | added
    assert [path.name for path in (home / "plugins").iterdir()] == ["lens-exporter"]


def test_it_says_how_to_enable_the_plugin(install):
    output = install().stdout
    assert "hermes -p default plugins enable lens-exporter" in output
    assert "hermes -p ops plugins enable lens-exporter" in output
    assert "restart Hermes" in output


def test_the_installed_plugin_works_and_is_found(install, home, monkeypatch):
    install()
    PluginHost(home, monkeypatch, home / PLUGIN_FOLDER).request("call_1")
    reader = ObserverReader(home)
    reader.refresh()
    assert reader.installed_version == yaml.safe_load(SHIPPED["plugin.yaml"])["version"]
    assert [wait.call_id for wait in reader.waits] == ["call_1"]


def test_one_profile(install, home, ops):
    assert "-p default" not in install("--profile", "ops").stdout
    assert contents(ops / PLUGIN_FOLDER) == SHIPPED
    assert not (home / "plugins").exists()


@pytest.mark.parametrize("name", ["nobody", "", "../ops"])
def test_an_unknown_profile_is_an_error_that_lists_the_known_ones(install, home, name):
    before = fingerprint(home)
    result = install("--profile", name)
    assert result.exit_code == 1
    assert f"no profile {name!r}. The profiles are: default, ops." in result.stderr
    assert fingerprint(home) == before


def test_a_second_run_touches_nothing(install, home):
    install()
    before = fingerprint(home)
    assert "default: up to date" in install().stdout
    assert fingerprint(home) == before


def test_an_upgrade_is_in_place(install, home):
    install()
    (home / PLUGIN_FOLDER / "plugin.yaml").write_text("{name: lens-exporter, author: lens-exporter, version: 0.1}")
    (home / PLUGIN_FOLDER / "__init__.py").write_text("# older")
    assert "default: upgraded" in install().stdout
    assert contents(home / PLUGIN_FOLDER) == SHIPPED


@pytest.mark.parametrize("left", [[], ["plugin.yaml"]])
def test_an_interrupted_run_can_be_repeated(install, home, left):
    (home / PLUGIN_FOLDER).mkdir(parents=True)
    for name in left:
        (home / PLUGIN_FOLDER / name).write_bytes(SHIPPED[name])
    assert install().exit_code == 0
    assert contents(home / PLUGIN_FOLDER) == SHIPPED


def test_removal_takes_the_records_and_the_cache_too(install, home, monkeypatch):
    before = contents(home)
    install()
    PluginHost(home, monkeypatch).request("call_1")
    (home / PLUGIN_FOLDER / "__pycache__").mkdir()
    (home / PLUGIN_FOLDER / "__pycache__/__init__.pyc").touch()
    assert "default: removed" in install("--remove").stdout
    assert contents(home) == before
    assert not (home / PLUGIN_FOLDER).exists()
    again = install("--remove")
    assert (again.exit_code, "default: not installed" in again.stdout) == (0, True)


def test_removal_from_one_profile_keeps_what_the_user_added(install, home, ops):
    install()
    (ops / PLUGIN_FOLDER / "notes.txt").write_text("mine")
    assert install("--remove", "--profile", "ops").exit_code == 0
    assert contents(ops / PLUGIN_FOLDER) == {"notes.txt": b"mine"}
    assert contents(home / PLUGIN_FOLDER) == SHIPPED


@pytest.mark.parametrize("flags", [[], ["--remove"]])
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("lens-exporter/plugin.yaml", "{name: lens-exporter, author: someone, version: 2}"),
        ("lens-exporter/plugin.yaml", "name: ["),
        ("lens-exporter/__init__.py", "# someone's"),
        ("lens-exporter", "a file"),
    ],
)
def test_what_is_not_ours_is_left_alone_and_holds_up_no_other_profile(install, home, ops, path, text, flags):
    (home / "plugins" / path).parent.mkdir(parents=True)
    (home / "plugins" / path).write_text(text)
    before = fingerprint(home / "plugins")
    result = install(*flags)
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: default: {home / PLUGIN_FOLDER}")
    assert fingerprint(home / "plugins") == before
    assert (ops / PLUGIN_FOLDER).exists() == (not flags)


@posix
def test_nothing_is_removed_through_a_link(install, home, ops):
    install("--profile", "ops")
    (home / "plugins").mkdir()
    (home / PLUGIN_FOLDER).symlink_to(ops / PLUGIN_FOLDER)
    assert install("--remove", "--profile", "default").exit_code == 1
    assert contents(ops / PLUGIN_FOLDER) == SHIPPED


def test_no_permission_is_a_message_with_the_remedy(install, monkeypatch):
    def refuse(path):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(Path, "mkdir", refuse)
    result = install()
    assert (result.exit_code, result.stdout) == (1, "")
    assert "Permission denied. Run this as the user that runs Hermes." in result.stderr


@posix
def test_hermes_can_read_it_whatever_the_umask_and_after_sudo(install, home):
    if os.geteuid() == 0:
        os.chown(home, 4_321, 4_321)
    umask = os.umask(0o077)
    try:
        install()
    finally:
        os.umask(umask)
    made = [path.stat() for path in sorted([home / "plugins", *(home / "plugins").rglob("*")])]
    assert [stat.S_IMODE(each.st_mode) for each in made] == [0o755, 0o755, 0o644, 0o644]
    assert {each.st_uid for each in made} == {home.stat().st_uid}
