"""Installed outside the checkout, it serves. Dependencies come from this environment, so nothing is downloaded."""

import os
import shutil
import subprocess
import sys

import pytest

from lens_exporter import __version__
from tests.support import HOMES, ROOT, fingerprint, program
from tests.support.process import EXPORTER, recorded_cash

PIP = sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir", "--quiet"
OFFLINE = "--no-index", "--no-deps", "--no-build-isolation"
MARKED_VERSION = f"{__version__}+installed"


@pytest.fixture
def source(tmp_path):
    """A copy of the project with a version of its own, which tells its code from the checkout's."""
    ignored = shutil.ignore_patterns(".git", ".venv*", ".*_cache", ".hypothesis", "__pycache__", "dist", "homes")
    copy = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    package = copy / "lens_exporter" / "__init__.py"
    package.write_text(package.read_text().replace(__version__, MARKED_VERSION))
    return copy


def wheel(source):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "--target", "wheel"], cwd=source, check=True)
    (built,) = source.glob("dist/*.whl")
    return built


def git_url(source):
    git = program("git"), "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "All"]):
        subprocess.run([*git, *step], cwd=source, check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_it_serves_and_has_all_that_install_writes(package, source, processes, home, state, tmp_path, monkeypatch):
    for variable in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(variable)  # in a git hook, they point at the real repository
    target = tmp_path / "installed"
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", target, package(source)], check=True)
    shutil.rmtree(source)
    shutil.copytree(HOMES / "hermes-0.19", home)

    monkeypatch.setenv("PYTHONPATH", str(target))
    scrape = processes.serve(home, state, command=[target / "bin" / "lens-exporter"], cwd=tmp_path).ready().scrape()
    assert scrape.by("version", "lens_exporter_build_info") == {MARKED_VERSION: 1}
    assert scrape.cash == recorded_cash("0.19")

    out = tmp_path / "written"
    install = target / "bin" / "lens-exporter", "install", "--hermes.home", home, "--output.dir"
    subprocess.run([*install, out], cwd=tmp_path, check=True)
    assert f'LENS_PACKAGE_DIR="{target}/lens_exporter"' in (out / "deploy" / "compose" / ".env").read_text()
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    subprocess.run([*EXPORTER, *install[1:], tmp_path / "from-checkout"], check=True)
    assert fingerprint(out).keys() == fingerprint(tmp_path / "from-checkout").keys()
    assert {path.name for path in target.iterdir() if path.suffix != ".dist-info"} == {"bin", "lens_exporter"}
