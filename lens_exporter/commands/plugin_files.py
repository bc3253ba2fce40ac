"""Put a plugin's files in a profile, and take them out. Nothing else writes in a Hermes home."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import NamedTuple

import msgspec

from lens_exporter import brake_plugin, plugin
from lens_exporter.common.errors import ExporterError
from lens_exporter.sources.hermes.brake import BRAKE_FOLDER, BrakeSettings, InstalledBrake
from lens_exporter.sources.hermes.files import real_path
from lens_exporter.sources.hermes.observer import MANIFEST, PLUGIN_FOLDER, plugin_version

# The manifest marks the folder as ours. It comes first and goes last, so an interrupted run can be repeated.
_FILES = MANIFEST, "__init__.py"


class Plugin(NamedTuple):
    folder: Path  # within a profile's, and named as the plugin is
    package: ModuleType
    records: Sequence[str] = ()  # what it writes in the profile
    settings: Mapping[str, Callable[[Path], bytes]] = {}  # further files, each made for a profile's folder


OBSERVER = Plugin(PLUGIN_FOLDER, plugin, records=(plugin.RECORDS, plugin.OLDER_RECORDS))


def brake_for(state_dir: Path) -> Plugin:
    def settings(home: Path) -> bytes:
        earlier = InstalledBrake(home).settings()
        key = sha256(os.fsencode(real_path(home))).hexdigest()[:16]
        return msgspec.json.encode(BrakeSettings(str(state_dir), key, earlier.installed_at if earlier else time.time()))

    return Plugin(BRAKE_FOLDER, brake_plugin, settings={brake_plugin.SETTINGS: settings})


def add_plugin(which: Plugin, home: Path) -> str:
    """Returns what was done."""
    folder = home / which.folder
    was_there = _holds_ours(folder)
    for each in (folder.parent, folder):
        if not each.is_dir():
            each.mkdir()
            _give_to_owner(each, 0o755, home)
    contents = {name: files(which.package).joinpath(name).read_bytes() for name in _FILES}
    contents |= {name: make(home) for name, make in which.settings.items()}
    changed = [_write(folder / name, content, home) for name, content in contents.items()]
    if not was_there:
        return "installed"
    return "upgraded" if any(changed) else "up to date"


def remove_plugin(which: Plugin, home: Path) -> str:
    """Returns what was done. Files that someone else added to the folder stay."""
    folder = home / which.folder
    was_there = _holds_ours(folder)
    # A gateway that serves several profiles also leaves records in those without the plugin.
    for records in which.records:
        (home / records).unlink(missing_ok=True)
    if not was_there:
        return "not installed"
    if (cache := folder / "__pycache__").is_dir():
        shutil.rmtree(cache)
    for name in (*which.settings, *reversed(_FILES)):
        (folder / name).unlink(missing_ok=True)
    if any(folder.iterdir()):
        return "removed, except for files that are not ours"
    folder.rmdir()
    return "removed"


def _holds_ours(folder: Path) -> bool:
    """Whether the folder has our plugin. False if it is missing or empty, and an error if it has anything else."""
    if not folder.is_symlink():
        if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
            return False
        if folder.is_dir() and plugin_version(folder, folder.name) is not None:
            return True
    raise ExporterError(f"{folder} was not put there by lens-exporter, so it is left alone. Move it away first.")


def _write(path: Path, content: bytes, home: Path) -> bool:
    """Atomic, as Hermes may be starting. False if the file was right already."""
    if path.is_file() and path.read_bytes() == content:
        return False
    with TemporaryDirectory(dir=path.parents[1], prefix=".lens-exporter-") as scratch:
        draft = Path(scratch, "draft")
        draft.write_bytes(content)
        _give_to_owner(draft, 0o644, home)
        draft.replace(path)
    return True


def _give_to_owner(path: Path, mode: int, home: Path) -> None:
    """Hermes's user must be able to read it, whatever our umask, and also after sudo."""
    path.chmod(mode)
    if sys.platform != "win32" and os.geteuid() == 0:
        owner = home.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
