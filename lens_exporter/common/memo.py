"""Keep a result until what it was computed from has changed."""

from collections.abc import Callable
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Memo(Generic[Key, Value]):
    def __init__(self) -> None:
        self._kept: dict[Key, tuple[object, Value]] = {}

    def get(self, key: Key, version: object, compute: Callable[[], Value]) -> Value:
        """If `compute` raises, nothing is kept, so the next call tries again."""
        kept = self._kept.get(key)
        if kept is None or kept[0] != version:
            kept = self._kept[key] = version, compute()
        return kept[1]

    def last(self, key: Key) -> Value | None:
        return self._kept[key][1] if key in self._kept else None
