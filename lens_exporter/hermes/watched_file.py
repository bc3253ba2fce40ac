"""A small file that holds secrets, parsed again when it changes."""

import stat
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from lens_exporter.errors import SourceError
from lens_exporter.hermes.files import FileState, file_state, unreadable

Parsed = TypeVar("Parsed")
_SIZE_LIMIT = 4 * 2**20


class WatchedFile(Generic[Parsed]):
    """Keeps the last good parse. `parse` raises ValueError for content that is not in the format."""

    def __init__(self, path: Path, parse: Callable[[bytes], Parsed], missing: Parsed) -> None:
        self._path, self._parse, self._missing = path, parse, missing
        self._state: FileState | None = None
        self.content = missing
        self.known = False  # whether it has ever been read, or seen to be missing

    def refresh(self) -> bool:
        """True if it has changed."""
        state = file_state(self._path)
        if self.known and state == self._state:
            return False
        self.content = self._read(state) if state else self._missing
        self._state, self.known = state, True
        return True

    def _read(self, state: FileState) -> Parsed:
        # A secret manager may put a pipe here. Reading it would block, or take what was meant for Hermes.
        if not stat.S_ISREG(state.mode):
            raise SourceError(f"{self._path} is not a regular file. Name its keys in the exporter's config.")
        if state.size > _SIZE_LIMIT:
            raise SourceError(f"{self._path} is larger than {_SIZE_LIMIT // 2**20} MiB")
        try:
            return self._parse(self._path.read_bytes())
        except OSError as error:
            raise unreadable(self._path, error) from error
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", None)
        # Raised out here, so that it has no link to the parser's error, which holds the file's text.
        raise SourceError(f"{self._path} is damaged" + (f" (line {line})" if line else ""))
