"""Pieces of statements."""

from collections.abc import Iterable, Sized


def id_list(ids: Iterable[int]) -> str:
    return ", ".join(map(str, ids))


def placeholders(values: Sized) -> str:
    return ", ".join("?" * len(values))
