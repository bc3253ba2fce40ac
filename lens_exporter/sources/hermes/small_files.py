"""Hermes's small files: read whole, and again only when they have changed. They may hold secrets."""

import json
import stat
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import msgspec
import yaml

from lens_exporter.common.errors import SourceError
from lens_exporter.sources.hermes.cells import plausible_time
from lens_exporter.sources.hermes.files import FileState, file_state, read_bytes, unreadable

T = TypeVar("T")

SIZE_LIMIT = 16 * 2**20
TEXT_SIZE_LIMIT = 4 * 2**20  # for formats that are parsed in Python, and so slowly
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class _NotYaml(ValueError):
    """Its message says what is wrong, without quoting the file."""


class SmallFile(Generic[T]):
    """`content` is the last good parse, or `missing`. `parse` raises ValueError for bytes that it cannot use."""

    def __init__(
        self, path: Path, parse: Callable[[bytes], T], missing: T, size_limit: int = SIZE_LIMIT, remedy: str = ""
    ) -> None:
        self._path, self._parse, self._missing = path, parse, missing
        self._size_limit, self._remedy = size_limit, remedy
        self._state: FileState | None = None
        self._problem = ""  # with the file as it was in that state
        self.content = missing
        self.known = False  # whether it has ever been read, or seen to be missing

    def read(self) -> T:
        self.refresh()
        return self.content

    def refresh(self) -> bool:
        """True if it has changed."""
        state = file_state(self._path)
        has_changed = state != self._state or not (self.known or self._problem)
        if has_changed:
            self._problem, self._state = self._load(state), state
        if self._problem:  # raised out here, so that it has no link to the parser's error, which holds the file's text
            raise SourceError(f"{self._path} {self._problem}")
        self.known = True
        return has_changed

    def _load(self, state: FileState | None) -> str:
        """What is wrong with the file, if anything."""
        # A secret manager may put a pipe here. Reading it would block, or take what was meant for Hermes.
        if state and not stat.S_ISREG(state.mode):
            return f"is not a regular file. {self._remedy}".rstrip()
        if state and state.size > self._size_limit:
            return f"is larger than {self._size_limit // 2**20} MiB"
        try:
            self.content = self._parse(read_bytes(self._path)) if state else self._missing
        except FileNotFoundError:
            self.content = self._missing
        except OSError as error:
            raise unreadable(self._path, error) from error
        except json.JSONDecodeError as error:
            return f"is not valid JSON (line {error.lineno})"
        except _NotYaml as error:
            return str(error)
        except msgspec.ValidationError as error:
            return f"is in an unknown format ({error})"
        except (ValueError, RecursionError):
            return "is in an unknown format"
        return ""


def refresh_all(files: Iterable[SmallFile[Any]], on_change: Callable[[], None]) -> None:
    """One broken file must not hide the others, so SourceError is raised only after `on_change` has taken them."""
    problems, has_changed = [], False
    for file in files:
        try:
            has_changed |= file.refresh()
        except SourceError as error:
            problems.append(str(error))
    if has_changed:
        on_change()
    if problems:
        raise SourceError("; ".join(problems))


def from_yaml(content: bytes) -> object:
    try:
        return yaml.safe_load(content)
    except Exception as error:  # for a bad value, PyYAML lets its converters' own exceptions through
        mark = getattr(error, "problem_mark", None)
        raise _NotYaml("is not valid YAML" + (f" (line {mark.line + 1})" if mark else "")) from None


def dig(value: object, *keys: str) -> object:
    """None where a key is missing, or its place holds no mapping."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def entries(value: object, *keys: str) -> list[tuple[Any, object]]:
    """Those of the mapping under the keys; none where there is no mapping."""
    return [*found.items()] if isinstance(found := dig(value, *keys), dict) else []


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
