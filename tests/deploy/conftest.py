import subprocess

import pytest
from click.testing import CliRunner

from lens_exporter.commands import main
from tests.support import ROOT
from tests.support.process import live_hermes, processes  # noqa: F401

# Each of these has a meaning in a unit, a shell, a plist or a .env file.
AWKWARD = 'a b%h $HOME ${x} "it\'s" \\n <&> #é'


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The user's home folder."""
    folder = tmp_path / AWKWARD
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    return folder


@pytest.fixture
def home(user):
    return user / ".hermes"


@pytest.fixture
def folder(user):
    """Where `install` writes by default."""
    return user / ".config" / "lens-exporter"


@pytest.fixture
def installed(live_hermes, folder):  # noqa: F811
    result = install()
    assert result.exit_code == 0, result.stderr
    return folder


def install(*flags):
    return CliRunner().invoke(main, ["install", *map(str, flags)], catch_exceptions=False)


def succeeds(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result
