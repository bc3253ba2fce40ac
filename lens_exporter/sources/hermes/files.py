"""Look at Hermes's files and open them, without getting in its way.

Windows refuses to replace a file that any process has open. So open a file only when `file_state` says that it has
changed, and close it before you parse what you read.
"""

import os
import stat
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

from lens_exporter.common.errors import SourceError

if sys.platform == "win32":
    from lens_exporter.sources.hermes.windows_files import open_for_reading as _open
    from lens_exporter.sources.hermes.windows_files import stat_without_opening as _stat
else:
    _stat = os.stat

    def _open(path: Path | str) -> int:
        return os.open(path, os.O_RDONLY)


T = TypeVar("T")

# Windows's codes for a file that another program holds, is replacing or is deleting.
_SHARING_VIOLATION, _LOCK_VIOLATION, _DELETE_PENDING = 32, 33, 303
_IN_USE = {_SHARING_VIOLATION, _LOCK_VIOLATION, _DELETE_PENDING}
_ACCESS_DENIED = 5  # also what Windows says in the middle of a replacement
_MAY_PASS = {*_IN_USE, _ACCESS_DENIED}
_RETRY_PAUSES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
_PIECE_BYTES = 2**20
_QUIET_SECONDS, _QUIET_WAITS = 0.1, 20


class FileState(NamedTuple):
    inode: int
    size: int
    modified: float
    mode: int


Seen = dict[tuple[str, bool], FileState | None]  # by path, and whether the inode was needed
noted_looks: ContextVar[Seen | None] = ContextVar("noted_looks", default=None)  # see `looks.py`


def file_state(path: Path | str, *, needs_inode: bool = False) -> FileState | None:
    """None where there is no such file. On Windows the inode is 0 unless it is needed, as it takes an opening."""
    try:
        status = _retrying(os.stat if needs_inode else _stat, path)
        state = FileState(status.st_ino, status.st_size, status.st_mtime, status.st_mode)
    except FileNotFoundError:
        state = None
    except OSError as error:
        raise unreadable(path, error) from error
    if (noted := noted_looks.get()) is not None:
        noted.setdefault((os.fspath(path), needs_inode), state)
    return state


def open_shared(path: Path | str) -> BinaryIO:
    """Open for reading. Hermes can still write, rename or delete the file meanwhile."""
    return os.fdopen(_retrying(_open, path), "rb")


def read_bytes(path: Path | str, start: int = 0, limit: int = sys.maxsize) -> bytes:
    """Holds the file more briefly than a file object would, which makes several more system calls."""
    content = b""
    descriptor = _retrying(_open, path)
    try:
        if start:
            os.lseek(descriptor, start, os.SEEK_SET)
        while piece := os.read(descriptor, min(_PIECE_BYTES, limit - len(content))):
            content += piece
    finally:
        os.close(descriptor)
    return content


def read_between_writes(path: Path | str) -> bytes:
    """For a file that Hermes saves by replacing it, often several times in a row. On Windows, a burst passes first."""
    if sys.platform == "win32":
        for _ in range(_QUIET_WAITS):
            state = file_state(path)
            if state is None or abs(time.time() - state.modified) > _QUIET_SECONDS:
                break
            time.sleep(_QUIET_SECONDS)
    return read_bytes(path)


def require_regular(path: Path | str, state: FileState) -> None:
    """Opening a pipe would block every poll."""
    if not stat.S_ISREG(state.mode):
        raise SourceError(f"cannot read {path}: it is not a regular file")


def real_path(path: Path) -> Path:
    """`Path.resolve` raises on a loop of links. This leaves it to the `stat` that follows."""
    return Path(os.path.realpath(path))


def unreadable(path: Path | str, error: OSError) -> SourceError:
    if _windows_code(error) in _IN_USE:
        return SourceError(f"cannot read {path}: another program keeps it locked. The next poll tries again.")
    remedy = " Run the exporter as the user that runs Hermes." if isinstance(error, PermissionError) else ""
    return SourceError(f"cannot read {path}: {str(error.strerror).rstrip('.')}.{remedy}")


def _retrying(action: Callable[[Path | str], T], path: Path | str) -> T:
    """Waits out the moment for which a writer or a virus scanner has a file to itself."""
    for pause in _RETRY_PAUSES:
        try:
            return action(path)
        except OSError as error:
            if _windows_code(error) not in _MAY_PASS:
                raise
        time.sleep(pause)
    return action(path)


def _windows_code(error: OSError) -> int | None:
    return getattr(error, "winerror", None)
