"""The rules, dashboards and example configs that ship with the package, and how they are written out."""

import json
import os
import socket
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path
from tempfile import TemporaryDirectory

import lens_exporter

PACKAGE = Path(lens_exporter.__file__).parent
# A wheel has them in the package, and an editable install beside it.
_SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
# These come to hold the user's own settings and secrets.
_SETTINGS = "config.yaml", "web.yml", "alerts/alertmanager.yml", "deploy/prometheus/*"


class Outcome(Enum):
    WRITTEN = auto()
    UNCHANGED = auto()  # as shipped, or the user's settings
    DIFFERS = auto()


def shipped(*patterns: str) -> dict[str, str]:
    """Each file's text by its path in the project. The layout stays, as the files name each other by relative paths."""
    paths = (path for pattern in patterns for path in sorted(_SHIPPED.glob(pattern)))
    return {path.relative_to(_SHIPPED).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def portable_files() -> dict[str, str]:
    """The files that are the same on every system."""
    files = shipped(
        "alerts/*.yml", "dashboards/grafana/*.json", "dashboards/grafana/**/*.yml", "deploy/prometheus/*.yml"
    )
    agent = "deploy/prometheus/agent.yml"
    files[agent] = files[agent].replace("name-of-this-host", json.dumps(socket.gethostname()))
    return files | {name: template(f"deploy/config/{name}") for name in ("config.yaml", "web.yml")}


def template(name: str) -> str:
    return (_SHIPPED / name).read_text(encoding="utf-8")


def write_out(files: Mapping[str, str], folder: Path, *, update: bool) -> dict[str, Outcome]:
    """The folder is private. All in it is readable, for the containers that mount parts of it under other uids."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    umask = os.umask(0o022)
    try:
        return {name: _write(folder, name, _encoded(name, text), update) for name, text in files.items()}
    finally:
        os.umask(umask)


def _encoded(name: str, text: str) -> bytes:
    """Windows's `schtasks` expects a task's XML in UTF-16."""
    return text.encode("utf-16" if name.endswith(".xml") else "utf-8")


def _write(folder: Path, name: str, content: bytes, update: bool) -> Outcome:
    path = folder / name
    if os.path.lexists(path):
        holds_settings = any(Path(name).match(pattern) for pattern in _SETTINGS)
        if holds_settings or (path.is_file() and path.read_bytes() == content):
            return Outcome.UNCHANGED
        if not update:
            return Outcome.DIFFERS
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:  # half a file would be kept by the next run
        draft = Path(scratch, "draft")
        draft.write_bytes(content)
        draft.replace(path)
    return Outcome.WRITTEN
