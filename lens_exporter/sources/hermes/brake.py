"""Read what `install brake` left in a profile."""

import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from lens_exporter import brake_plugin
from lens_exporter.common.errors import SourceError
from lens_exporter.model.holds import BrakeFault
from lens_exporter.model.profiles import ProfileSettings
from lens_exporter.sources.hermes.files import real_path
from lens_exporter.sources.hermes.gateway import Gateway
from lens_exporter.sources.hermes.observer import MANIFEST
from lens_exporter.sources.hermes.small_files import SmallFile

BRAKE_FOLDER = Path("plugins", brake_plugin.NAME)
_START_ERROR_SECONDS = 5  # the start time of a process is only roughly known
_OTHERS_MAY_ENTER = stat.S_IXGRP | stat.S_IXOTH


class BrakeSettings(msgspec.Struct, frozen=True):
    state_dir: str
    key: str  # the profile's holds go by this, as its name can change and a container has other paths
    installed_at: float

    def reads(self, state_dir: Path) -> bool:
        return real_path(Path(self.state_dir)) == real_path(state_dir)


class InstalledBrake:
    def __init__(self, home: Path) -> None:
        self._folder = home / BRAKE_FOLDER
        decode = msgspec.json.Decoder(BrakeSettings).decode
        self._file = SmallFile[BrakeSettings | None](self._folder / brake_plugin.SETTINGS, decode, None)

    def settings(self) -> BrakeSettings | None:
        """None unless the plugin is there, and whole."""
        with suppress(SourceError, OSError):
            if all((self._folder / name).is_file() for name in (MANIFEST, "__init__.py")):
                return self._file.read()
        return None

    def stamp(self) -> str:
        with suppress(OSError):
            return brake_plugin.stamp(self._folder / brake_plugin.SETTINGS)
        return ""

    def can_enter(self, folder: Path) -> bool:
        """False only if the profile's owner surely cannot. An ACL shows in the group's bits."""
        with suppress(OSError):
            status = folder.stat()
            return self._folder.stat().st_uid in (0, status.st_uid) or bool(status.st_mode & _OTHERS_MAY_ENTER)
        return True


class BrakeSetup(NamedTuple):
    """What decides whether a profile obeys its holds."""

    plugin: InstalledBrake
    config: ProfileSettings
    gateway: Gateway | None  # the one that serves it


def setup_fault(profile: str, setups: Mapping[str, BrakeSetup], state_dir: Path, now: float) -> BrakeFault | None:
    """A gateway that serves several profiles loads the plugins of the one that started it."""
    own = setups[profile]
    if fault := _own_fault(own, state_dir, now):
        return fault
    launcher = setups.get(own.gateway.launcher) if own.gateway and own.gateway.is_up else None
    if launcher and launcher is not own and _own_fault(launcher, state_dir, now):
        return BrakeFault.NOT_IN_GATEWAY
    return None


def _own_fault(setup: BrakeSetup, state_dir: Path, now: float) -> BrakeFault | None:
    plugin, config, gateway = setup
    if (settings := plugin.settings()) is None:
        return BrakeFault.NOT_INSTALLED
    if not settings.reads(state_dir):
        return BrakeFault.OTHER_STATE_DIR
    if not plugin.can_enter(state_dir):
        return BrakeFault.CLOSED
    if config.is_config_read and config.plugins is not None and brake_plugin.NAME not in config.plugins:
        return BrakeFault.NOT_ENABLED
    started_at = gateway.started_at if gateway and gateway.is_up else None
    if started_at and started_at + _START_ERROR_SECONDS < settings.installed_at <= now:
        return BrakeFault.NOT_LOADED
    return None
