import shutil
import sys

import pytest

from tests_platforms.machine import Machine, make_image
from tests_platforms.parts import build_wheel, run

collect_ignore = [] if sys.platform == "win32" else ["on_windows"]


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def image(wheel, tmp_path_factory):
    root = make_image(tmp_path_factory.mktemp("image") / "root", wheel)
    yield root
    shutil.rmtree(root)


@pytest.fixture
def machine(image, tmp_path):
    """A freshly booted machine, on which the user has `lens-exporter` and nothing else of ours."""
    run("cp", "--archive", image, tmp_path / "root")
    with Machine(tmp_path / "root") as booted:
        yield booted
    shutil.rmtree(booted.root)
