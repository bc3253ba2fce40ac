"""Read a JSON or YAML value one field at a time, so that a field in a new format costs that fact alone.

Hermes changes its files often. Fields that nobody asks for are ignored. One that cannot be read gives None, and its
place is noted, such as `jobs.*.enabled`. A place is made of the reader's own words, never of the file's.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

import msgspec

from lens_exporter.sources.hermes.cells import plausible_time

T = TypeVar("T")
Decoder = Callable[[Any], T]  # raises ValueError or TypeError for a value that it cannot use

_MAX_COUNT = 2**53


class Fields:
    """One value of a file, usually an object. All the values of a file share one set of `unreadable` places."""

    def __init__(self, value: object, place: str = "", parent: "Fields | None" = None) -> None:
        self.value, self._place, self._parent = value, place, parent
        self.unreadable: set[str] = parent.unreadable if parent else set()
        self.is_whole = True  # false once anything in this value, however deep, could not be read
        self._failed_keys: set[str] = set()

    def get(self, key: str, decode: Decoder[T]) -> T | None:
        """A field that may be missing or null."""
        if (value := self._object().get(key)) is None:
            return None
        try:
            return decode(value)
        except (ValueError, TypeError, OverflowError, OSError):
            self.note(key)
            return None

    def expect(self, key: str, decode: Decoder[T]) -> T | None:
        """A field that Hermes always writes, though it may be null."""
        if key not in self:
            self.note(key)
        return self.get(key, decode)

    def need(self, key: str, decode: Decoder[T]) -> T | None:
        """A field that always has a value."""
        if self._object().get(key) is None:
            self.note(key)
        return self.get(key, decode)

    def child(self, key: str) -> "Fields":
        """The value of a field, to read further. Where it is missing, so are all of its own fields."""
        return Fields(self._object().get(key), self._place_of(key), self)

    def entries(self) -> list[tuple[str, "Fields"]]:
        """The members of an object whose keys are data, such as the names of platforms."""
        place = self._place_of("*")
        return [(str(key), Fields(value, place, self)) for key, value in self._object().items()]

    def elements(self) -> list["Fields"]:
        """The members of a list."""
        if isinstance(self.value, list):
            return [Fields(value, self._place_of("*"), self) for value in self.value]
        if self.value is not None:
            self.note()
        return []

    def note(self, key: str = "") -> None:
        """Records that a field cannot be read, or without a key this value as a whole."""
        if not isinstance(self.value, dict) and self.value is not None and self._place:
            key = ""  # one note for a value that is no object, not one for each field that it lacks
        self._failed_keys.add(key)
        self.unreadable.add(self._place_of(key))
        holder: Fields | None = self
        while holder:
            holder.is_whole, holder = False, holder._parent

    def failed(self, *keys: str) -> bool:
        """Whether any of these fields was asked for and could not be read. This tells unknown from absent."""
        return not self._failed_keys.isdisjoint(("", *keys))

    def __contains__(self, key: str) -> bool:
        return key in self._object()

    def _object(self) -> dict[Any, Any]:
        if isinstance(self.value, dict):
            return self.value
        if self.value is not None:
            self.note()
        return {}

    def _place_of(self, key: str) -> str:
        return ".".join(part for part in (self._place, key) if part)


def anything(value: object) -> object:
    return value


def text(value: object) -> str:
    return msgspec.convert(value, str)


def scalar(value: object) -> str:
    """For YAML, where text that looks like a number or a date arrives as one."""
    if isinstance(value, dict | list):
        raise TypeError
    return str(value)


def texts(value: object) -> list[str]:
    return msgspec.convert(value, list[str])


def flag(value: object) -> bool:
    return msgspec.convert(value, bool, strict=False)


def number(value: object) -> float:
    """Zero or more, and finite. It may be written as text."""
    result = msgspec.convert(value, float, strict=False)
    if not 0 <= result <= _MAX_COUNT:
        raise ValueError
    return result


def count(value: object) -> int:
    return msgspec.convert(number(value), int, strict=False)


def moment(value: object) -> float:
    """Epoch seconds, from those or from an ISO time. An ISO time with no offset is local."""
    seconds = datetime.fromisoformat(value).timestamp() if isinstance(value, str) else value
    if (at := plausible_time(seconds)) is None:
        raise ValueError
    return at


def one_of(meanings: dict[str, T]) -> Decoder[T]:
    """For a closed set of words, where a new word must not pass for a known one."""

    def decode(value: object) -> T:
        if (word := text(value)) not in meanings:
            raise ValueError
        return meanings[word]

    return decode
