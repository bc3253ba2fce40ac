"""Note which files some readers look at, so that the readers can be left out until one of those changes."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lens_exporter.common.clock import MINUTE
from lens_exporter.common.errors import SourceError
from lens_exporter.sources.hermes.files import FileState, Seen, file_state, noted_looks

_TICK_SECONDS = 0.05  # two changes to a folder within one tick of the file system's clock leave the same time


class Looks:
    """It learns of a file from `file_state`, and of a folder that is listed from `note_folder`."""

    def __init__(self) -> None:
        self._noted: Seen = {}
        self._last: Seen = {}
        self._steady_in_minute: float | None = None

    @contextmanager
    def noting(self) -> Iterator[None]:
        token = noted_looks.set(self._noted)
        try:
            yield
        finally:
            noted_looks.reset(token)

    def end_round(self, began_at: float) -> None:
        """Call it when all readers have run. They must have seen the same twice, as some confirm a change."""
        noted, self._noted = self._noted, {}
        last, self._last = self._last, {}
        with suppress(SourceError):
            self._last = _with_folders_for_missing_files(noted)
        is_steady = last and last == self._last and not any(map(_is_fresh_folder, last.values()))
        self._steady_in_minute = began_at // MINUTE if is_steady else None

    def ask_for_round(self) -> None:
        self._steady_in_minute = None

    def may_have_changed(self, now: float) -> bool:
        """Also once a minute, for what `stat` cannot show."""
        if self._steady_in_minute != now // MINUTE:
            return True
        try:
            return any(
                file_state(path, needs_inode=needs_inode) != state for (path, needs_inode), state in self._last.items()
            )
        except SourceError:
            return True


def note_folder(path: Path | str) -> None:
    with suppress(SourceError):  # listing it will say what is wrong
        file_state(path, needs_inode=True)


def _with_folders_for_missing_files(noted: Seen) -> Seen:
    """Most files that are looked for do not exist, and none can appear without a change to a folder above it."""
    seen: Seen = {look: state for look, state in noted.items() if state}
    missing = {path for (path, _), state in noted.items() if state is None}
    while folders := {os.path.dirname(path) for path in missing} - missing:  # noqa: PTH120 (pathlib is slower than stat)
        for folder in folders:
            if state := file_state(folder, needs_inode=True):
                seen.setdefault((folder, True), state)
        missing = {folder for folder in folders if (folder, True) not in seen}
    return seen


def _is_fresh_folder(state: FileState | None) -> bool:
    return state is not None and stat.S_ISDIR(state.mode) and abs(time.time() - state.modified) < _TICK_SECONDS
