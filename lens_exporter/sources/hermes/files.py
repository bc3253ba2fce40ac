"""Tell whether a file changed, without opening it."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import SourceError


class FileState(NamedTuple):
    inode: int
    size: int
    modified: float
    mode: int


def file_state(path: Path | str) -> FileState | None:
    """None where there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (runs for every file on every poll)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise unreadable(path, error) from error
    return FileState(status.st_ino, status.st_size, status.st_mtime, status.st_mode)


def require_regular(path: Path | str, state: FileState) -> None:
    """Opening a pipe would block every poll."""
    if not stat.S_ISREG(state.mode):
        raise SourceError(f"cannot read {path}: it is not a regular file")


def real_path(path: Path) -> Path:
    """`Path.resolve` raises on a loop of links. This leaves it to the `stat` that follows."""
    return Path(os.path.realpath(path))


def unreadable(path: Path | str, error: OSError) -> SourceError:
    remedy = " Run the exporter as the user that runs Hermes." if isinstance(error, PermissionError) else ""
    return SourceError(f"cannot read {path}: {error.strerror}.{remedy}")
