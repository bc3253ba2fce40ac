"""Hermes's small files: read whole, and again only when they have changed. They may hold secrets."""

import json
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import yaml

from lens_exporter.common.errors import SourceError
from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.sources.hermes.fields import Fields
from lens_exporter.sources.hermes.files import FileState, file_state, read_between_writes, unreadable

T = TypeVar("T")

SIZE_LIMIT = 16 * 2**20
TEXT_SIZE_LIMIT = 4 * 2**20  # for formats that are parsed in Python, and so slowly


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
        self.is_current = False  # whether the last refresh succeeded

    def read(self) -> T:
        self.refresh()
        return self.content

    def refresh(self) -> bool:
        """True if it has changed."""
        self.is_current = False
        state = file_state(self._path)
        has_changed = state != self._state or not (self.known or self._problem)
        if has_changed:
            self._problem, self._state = self._load(state), state
        if self._problem:  # raised out here, so that it has no link to the parser's error, which holds the file's text
            raise SourceError(f"{self._path} {self._problem}")
        self.known = self.is_current = True
        return has_changed

    def _load(self, state: FileState | None) -> str:
        """What is wrong with the file, if anything."""
        # A secret manager may put a pipe here. Reading it would block, or take what was meant for Hermes.
        if state and not stat.S_ISREG(state.mode):
            return f"is not a regular file. {self._remedy}".rstrip()
        if state and state.size > self._size_limit:
            return f"is larger than {self._size_limit // 2**20} MiB"
        try:
            self.content = self._parse(read_between_writes(self._path)) if state else self._missing
        except FileNotFoundError:
            self.content = self._missing
        except OSError as error:
            raise unreadable(self._path, error) from error
        except json.JSONDecodeError as error:
            return f"is not valid JSON (line {error.lineno})"
        except _NotYaml as error:
            return str(error)
        except (ValueError, RecursionError):
            return "is in an unknown format"
        return ""


def from_json(content: bytes) -> object:
    return json.loads(content, strict=False)  # Hermes itself accepts raw control characters in strings


class Document(SmallFile[T]):
    """A small file that is decoded field by field. It fails as a whole only if its top level is none of `shapes`."""

    def __init__(
        self,
        path: Path,
        decode: Callable[[Fields], T],
        missing: T,
        *,
        load: Callable[[bytes], object] = from_json,
        shapes: tuple[type, ...] = (dict,),
        size_limit: int = SIZE_LIMIT,
        remedy: str = "",
    ) -> None:
        super().__init__(path, self._parse_fields, missing, size_limit, remedy)
        self._decode, self._load_value, self._shapes = decode, load, shapes
        self._places: Iterable[str] = ()

    @property
    def unreadable(self) -> list[UnreadableFact]:
        if self._state is None or not self.is_current:
            return []
        return [UnreadableFact(self._path, place) for place in sorted(self._places)]

    def _parse_fields(self, content: bytes) -> T:
        decoded, self._places = self._decode_content(content)
        return decoded

    def _decode_content(self, content: bytes) -> tuple[T, set[str]]:
        if not isinstance(value := self._load_value(content), self._shapes):
            raise ValueError
        fields = Fields(value)
        return self._decode(fields), fields.unreadable


def unreadable_in(*documents: Document[Any]) -> list[UnreadableFact]:
    return [fact for document in documents for fact in document.unreadable]


class Refreshable(Protocol):
    def refresh(self) -> bool:
        """True if it has changed. Raises SourceError if it cannot be read."""


def refresh_all(files: Iterable[Refreshable], on_change: Callable[[], None] = lambda: None) -> None:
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
        value = yaml.safe_load(content)
    except Exception as error:  # for a bad value, PyYAML lets its converters' own exceptions through
        mark = getattr(error, "problem_mark", None)
        raise _NotYaml("is not valid YAML" + (f" (line {mark.line + 1})" if mark else "")) from None
    return {} if value is None else value  # an empty file sets nothing
