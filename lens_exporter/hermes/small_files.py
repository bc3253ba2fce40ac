"""Hermes's small state files: read whole, and again only when they have changed."""

import json
import stat
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import msgspec

from lens_exporter.errors import SourceError
from lens_exporter.hermes.cells import plausible_time
from lens_exporter.hermes.files import FileState, file_state, unreadable

T = TypeVar("T")

SIZE_LIMIT = 16 * 2**20
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class SmallFile(Generic[T]):
    """`parse` raises ValueError for content that it cannot use."""

    def __init__(self, path: Path, parse: Callable[[bytes], T]) -> None:
        self._path, self._parse = path, parse
        self._state: FileState | None = None
        self._value: T | None = None

    def read(self) -> T | None:
        """None where there is no such file."""
        if (state := file_state(self._path)) != self._state:
            self._value, self._state = self._load(state) if state else None, state
        return self._value

    def _load(self, state: FileState) -> T | None:
        if state.size > SIZE_LIMIT or not stat.S_ISREG(state.mode):
            raise SourceError(f"{self._path} is not a regular file of at most {SIZE_LIMIT // 2**20} MiB")
        try:
            return self._parse(self._path.read_bytes())
        except FileNotFoundError:
            return None
        except OSError as error:
            raise unreadable(self._path, error) from error
        except json.JSONDecodeError as error:
            problem = f"is not valid JSON (line {error.lineno})"
        except msgspec.ValidationError as error:
            problem = f"is in an unknown format ({error})"
        except (ValueError, RecursionError):
            problem = "is in an unknown format"  # the error's own message may quote the file
        raise SourceError(f"{self._path} {problem}")


def from_json(content: bytes, shape: type[T]) -> T:
    # Hermes itself accepts raw control characters in strings.
    return msgspec.convert(json.loads(content, strict=False), shape, strict=False)


def iso_time(text: str | None) -> float | None:
    """One with no offset is local time."""
    if not text:
        return None
    try:
        at = plausible_time(datetime.fromisoformat(text).timestamp())
    except (OverflowError, OSError):
        at = None
    if at is None:
        raise ValueError
    return at
