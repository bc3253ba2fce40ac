"""Take figures out of a reply. What is missing gives None; what is there but malformed fails the reply."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from lens_exporter.sources.hermes.cells import EARLIEST, LATEST
from lens_exporter.sources.vendors.readings import Status, VendorError

Figure = TypeVar("Figure")
_LARGEST = 1e18
_LABEL = re.compile(r"[\w .+()-]{1,40}", re.ASCII)
_CURRENCY = re.compile(r"[A-Za-z]{3}")


def bad_reply(problem: str) -> VendorError:
    return VendorError(Status.BAD_REPLY, problem)


class Json:
    """One value in a vendor's JSON reply. It is false where there is none, and never prints its content."""

    __slots__ = ("_value",)

    def __init__(self, value: object) -> None:
        self._value = value

    @classmethod
    def parse(cls, body: bytes) -> "Json":
        with suppress(ValueError, RecursionError):
            return cls(json.loads(body))
        raise bad_reply("the reply is not JSON")

    def __bool__(self) -> bool:
        return self._value is not None

    def __getitem__(self, key: str) -> "Json":
        return Json(self._members().get(key))

    def __iter__(self) -> Iterator["Json"]:
        if not isinstance(self._value, list | None):
            raise bad_reply("the reply has something else in place of a list")
        return map(Json, self._value or ())

    def members(self) -> Iterator[tuple[str, "Json"]]:
        return ((key, Json(value)) for key, value in self._members().items())

    def is_list(self) -> bool:
        return isinstance(self._value, list)

    def is_object(self) -> bool:
        return isinstance(self._value, dict)

    def flag(self) -> bool | None:
        return self._value if isinstance(self._value, bool) else None

    def text(self) -> str:
        """Raw text, for comparing only. Use `label` or `currency` for text that is kept."""
        return self._value if isinstance(self._value, str) else ""

    def label(self) -> str:
        """A short name, such as a plan's. An email address or a message is not one."""
        return self.text().strip() if _LABEL.fullmatch(self.text()) else ""

    def slug(self) -> str:
        return "_".join(re.findall(r"[a-z0-9]+", self.label().lower()))

    def currency(self, default: str = "") -> str:
        code = self.text() if self else default
        if not _CURRENCY.fullmatch(code):
            raise bad_reply("the reply names no currency for an amount")
        return code.upper()

    def number(self, per_unit: float = 1) -> float | None:
        """`per_unit` is 100 for percent or cents."""
        if self._value is None:
            return None
        if isinstance(self._value, int | float | str) and not isinstance(self._value, bool):
            with suppress(ValueError, OverflowError):
                if abs(number := float(self._value)) < _LARGEST:  # false for NaN too
                    return number / per_unit
        raise bad_reply("the reply has something else in place of a number")

    def epoch_time(self, per_second: int = 1) -> float | None:
        seconds = self.number(per_second)
        return _plausible(seconds) if seconds else None

    def time_after(self, now: float) -> float | None:
        """For a number of seconds from now."""
        seconds = self.number()
        return None if seconds is None else _plausible(now + seconds)

    def iso_time(self) -> float | None:
        if self._value in (None, ""):
            return None
        with suppress(ValueError):
            moment = datetime.fromisoformat(self.text())
            return _plausible(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        raise bad_reply("the reply has something else in place of a time")

    def _members(self) -> dict[str, object]:
        if not isinstance(self._value, dict | None):
            raise bad_reply("the reply has something else in place of an object")
        return self._value or {}


@dataclass(frozen=True, slots=True)
class Reply:
    code: int
    headers: Mapping[str, str] = field(repr=False)  # names in lower case
    body: bytes = field(repr=False)

    def header(self, name: str) -> Json:
        return Json(self.headers.get(name))

    def check(self) -> None:
        if 200 <= self.code < 300:
            return
        if self.code in (401, 402, 403):
            status = Status.UNAUTHORIZED
        elif self.code == 429:
            status = Status.RATE_LIMITED
        else:
            status = Status.UNREACHABLE if self.code >= 500 or self.code == 408 else Status.BAD_REPLY
        raise VendorError(
            status,
            f"the vendor answered HTTP {self.code}",
            refused=self.code in range(401, 405),
            lacks_permission=self.code == 403,
        )

    def json(self) -> Json:
        """The JSON body. Raises VendorError unless the request succeeded."""
        self.check()
        return Json.parse(self.body)

    def error_field(self, key: str) -> str:
        """A field of an error's body, or empty text, as that body need not be JSON."""
        try:
            return Json.parse(self.body)[key].text()
        except VendorError:
            return ""


def share(used: float | None, limit: float | None) -> float | None:
    """The fraction of the limit that is used. It can be over 1."""
    if used is None or limit is None or limit <= 0:
        return None
    return used / limit if math.isfinite(used / limit) else None


def used_share(left: float | None, limit: float | None) -> float | None:
    """The fraction used, from what is left. None if a top-up or a rollover left more than the limit."""
    return None if left is None or limit is None or left > limit else share(limit - left, limit)


def present(*figures: Figure | None) -> tuple[Figure, ...]:
    return tuple(figure for figure in figures if figure is not None)


def _plausible(seconds: float) -> float:
    if not EARLIEST < seconds < LATEST:
        raise bad_reply("the reply has a time in another scale")
    return seconds
