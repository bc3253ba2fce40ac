"""Match users' globs, phrases and regexes, without regard to case. Regexes run under a time limit."""

import re
import time
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING

from lens_exporter.rules.model import Params

if TYPE_CHECKING:
    import regex

TIME_LIMIT_SECONDS = 0.25
_MOST_REPEATS = 100_000
_COUNTED_REPEAT = re.compile(r"(\)?)\{([0-9]{1,12})[,}]")


class CutOff(Exception):
    """A rule's regexes used up their time on one turn."""


def folded(text: str) -> str:
    """Lower case and in one Unicode form, as an accented letter can be saved as one character or as two."""
    return unicodedata.normalize("NFC", text).lower()


@lru_cache(maxsize=4096)
def is_tool(glob: str, tool: str) -> bool:
    return fnmatchcase(tool.lower(), glob.lower())


@lru_cache(maxsize=1024)
def compile_regex(pattern: str) -> "regex.Pattern[str]":
    """Raises ValueError, with the reason."""
    import regex  # most homes have no regex rule

    # Compiling has no time limit, and it writes counted repeats out, so nested ones multiply.
    unescaped = re.sub(r"(?s)\\.", "x", pattern)  # an escaped bracket opens nothing
    repeats = [(is_group, int(count) or 1) for is_group, count in _COUNTED_REPEAT.findall(unescaped)]
    single = max((count for is_group, count in repeats if not is_group), default=1)
    if single * prod(count for is_group, count in repeats if is_group) > _MOST_REPEATS:
        raise ValueError("its repeat counts are too large")
    try:
        return regex.compile(pattern, regex.IGNORECASE)
    except (regex.error, RecursionError, OverflowError, KeyError) as error:
        raise ValueError(str(error)) from error


class Matcher:
    """Searches for one rule in one turn. All its regexes share one time limit."""

    def __init__(self, seconds: float) -> None:
        self._seconds_left = seconds

    def finds(self, params: Params, texts: Iterable[str]) -> bool:
        if params.regex:
            return any(self._search(pattern, text) for text in texts for pattern in params.patterns)
        phrases = [folded(pattern) for pattern in params.patterns]
        return any(phrase in text for text in map(folded, texts) for phrase in phrases)

    def _search(self, pattern: str, text: str) -> bool:
        compiled = compile_regex(pattern)
        if self._seconds_left <= 0:
            raise CutOff
        started = time.thread_time()  # a busy machine must not change a verdict
        try:
            return compiled.search(text, timeout=self._seconds_left) is not None
        except (TimeoutError, MemoryError) as error:
            raise CutOff from error
        finally:
            self._seconds_left -= time.thread_time() - started
