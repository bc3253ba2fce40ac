"""Fetch and build what these tests run on. The slow parts are kept in the user's cache folder."""

import os
import shutil
import subprocess
import sys
from hashlib import sha256

import platformdirs

from tests.support import ROOT, missing

CACHE = platformdirs.user_cache_path("lens-exporter") / "platforms"
PYTHON_VERSION = "3.11"  # Debian 12 has it, and Windows's 3.12 crashes Wine 8
PIP = sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"


def run(*command, **options):
    """Its output. Fails with all that it printed."""
    options = {"input": "", "encoding": "utf-8", "errors": "replace", **options}
    result = subprocess.run(command, capture_output=True, **options)
    assert result.returncode == 0, f"{command} ended with {result.returncode}\n{result.stdout}{result.stderr}"
    return result.stdout


def need_debian_packages(**program_of_package):
    """Installs those whose program is absent."""
    absent = [name.replace("_", "-") for name, program in program_of_package.items() if not shutil.which(program)]
    if not absent:
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        missing(f"install these Debian packages: {' '.join(absent)}")
    run("apt-get", "update")
    unattended = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    run("apt-get", "install", "--yes", "--no-install-recommends", *absent, env=unattended)


def cached(name, recipe, build):
    """The folder that `build(folder)` filled. It is built again when the recipe changes, or if it was interrupted."""
    folder, stamp = CACHE / name, CACHE / f"{name}.built"
    digest = sha256(repr(recipe).encode()).hexdigest()
    if not (folder.exists() and stamp.exists() and stamp.read_text() == digest):
        CACHE.mkdir(parents=True, exist_ok=True)
        stamp.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        build(folder)
        stamp.write_text(digest)
    return folder


def pins(file):
    return (ROOT / file).read_text().splitlines()


def build_wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=ROOT)
    (wheel,) = folder.glob("*.whl")
    return wheel
