"""Find the Hermes home and its profiles."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from lens_exporter.common.errors import ExporterError
from lens_exporter.model.profiles import DEFAULT_PROFILE, MAIN_HOME, Profile
from lens_exporter.sources.hermes.files import real_path, unreadable
from lens_exporter.sources.hermes.looks import note_folder

_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
SETTINGS_FILES = ("config.yaml", ".env", "SOUL.md", "profile.yaml", "auth.json")
_HOME_FILES = ("state.db", *SETTINGS_FILES)


class NoHome(ExporterError):
    pass


def store_path(home: Path) -> Path:
    return home / "state.db"


def default_root() -> Path:
    return real_path(_platform_default())


def find_root(given: Path | None) -> Path:
    """The folder of the `default` profile. A named profile's folder leads to it too."""
    default = default_root()
    if given is None and (variable := os.environ.get("HERMES_HOME", "").strip()):
        given = Path(variable)
        if real_path(given.expanduser()).is_relative_to(default):
            given = None
    written = (given or default).expanduser().absolute()
    home = real_path(written)
    try:
        for folder in (written, home):  # a profile's folder may be a link, or the target of one
            if _is_named_profile(folder):
                return real_path(folder.parents[1])
        if is_root(home):
            return home
    except OSError as error:
        raise ExporterError(
            f"cannot read the Hermes home {home}: {error.strerror}. Run the exporter as the user that runs Hermes."
        ) from error
    found = "holds neither state.db nor config.yaml" if home.is_dir() else "is not a folder"
    raise NoHome(f"no Hermes home: {home} {found}. Name the home with --hermes.home or HERMES_HOME.")


def whole_home(folder: Path) -> Path:
    """The home that a named profile's folder is in. Any other folder stands for itself."""
    parent = folder.parent.parent
    try:
        return parent if _is_named_profile(folder) and _is_home(parent) else folder
    except OSError:
        return folder  # reading it will say what is wrong


def _is_named_profile(folder: Path) -> bool:
    return folder.parent.name == "profiles" and is_profile_name(folder.name) and _is_home(folder)


def is_root(folder: Path) -> bool:
    """Raises OSError if it cannot be entered."""
    return _is_home(folder) or (folder / "profiles").is_dir() or (folder / "logs" / "agent.log").exists()


def find_profiles(root: Path, home_name: str = MAIN_HOME) -> list[Profile]:
    """Each profile once, even where links give its store a second path."""
    default = Profile(home_name or DEFAULT_PROFILE, root, home_name)
    try:
        root.stat()
        folder = root / "profiles"
        named = [
            Profile(default.name_for(home.name), home, home_name)
            for home in (folder.iterdir() if folder.is_dir() else ())
            if is_profile_name(home.name) and not os.path.exists(folder / ".deleted" / home.name)  # noqa: PTH110
        ]
    except OSError as error:
        raise unreadable(error.filename or root, error) from error

    by_store: dict[object, Profile] = {}
    for profile in [default, *sorted(named, key=_real_folders_first)]:
        try:
            if profile.home == root or _is_home(profile.home):
                by_store.setdefault(store_identity(profile.home), profile)
        except OSError:
            by_store[profile.name] = profile  # its own collectors will say what is wrong
    return list(by_store.values())


def note_profile_folders(root: Path) -> None:
    """Those that change when a profile is made, renamed or deleted."""
    note_folder(root)
    note_folder(root / "profiles")
    with suppress(OSError):
        for folder in (root / "profiles").iterdir():
            note_folder(folder)


def is_profile_name(name: str) -> bool:
    return name != DEFAULT_PROFILE and _PROFILE_NAME.fullmatch(name) is not None


def _real_folders_first(profile: Profile) -> tuple[bool, bool, str]:
    """Of two hard links neither is the original, so a config tells. Unlike pathlib's, these calls never raise."""
    is_link = os.path.islink(profile.home) or os.path.islink(profile.home / "state.db")  # noqa: PTH114
    return is_link, not os.path.exists(profile.home / "config.yaml"), profile.name  # noqa: PTH110


def store_identity(home: Path) -> tuple[int, int]:
    store = home / "state.db"
    status = (store if store.exists() else home).stat()
    return status.st_dev, status.st_ino


def _is_home(folder: Path) -> bool:
    return any((folder / name).exists() for name in _HOME_FILES)


def _platform_default() -> Path:
    suffix = os.environ.get("HERMES_DATA_DIR_SUFFIX", "")
    if sys.platform == "win32":
        local = Path(os.environ.get("LOCALAPPDATA", Path.home()), f"hermes{suffix}")
        if local.exists():
            return local
    return Path.home() / f".hermes{suffix}"
