"""When the short digest is sent."""

import re
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FORM = re.compile(
    r"(?P<period>daily|weekly)? ?(?:on )?(?P<day>[a-z]{3,})? ?(?:at )?"
    r"(?:(?P<hour>[01]?[0-9]|2[0-3])(?::(?P<minute>[0-5][0-9]))? ?(?P<half>am|pm)?)?"
)
_ADVICE = 'write a day and a time, as in "daily 09:00" or "weekly monday 09:00", or off'


class DigestTime(NamedTuple):
    weekday: int | None  # 0 is Monday; None for every day
    at: time

    def __str__(self) -> str:
        day = "daily" if self.weekday is None else f"weekly {_WEEKDAYS[self.weekday]}"
        return f"{day} {self.at:%H:%M}"

    @property
    def days(self) -> int:
        return 1 if self.weekday is None else 7

    def last_due(self, now: float, zone: tzinfo | None) -> float:
        """A time that comes twice as the clocks go back counts the first time. One that is skipped is an hour later."""
        day = datetime.fromtimestamp(now, zone).date()
        while (due := datetime.combine(day, self.at, zone).timestamp()) > now or self.weekday not in (
            None,
            day.weekday(),
        ):
            day -= timedelta(days=1)
        return due


def digest_time(value: object) -> DigestTime | None:
    text = " ".join(str(value).lower().replace(",", " ").split())
    if text in ("off", "false", "no"):
        return None
    match = _FORM.fullmatch("daily" if text in ("on", "true", "yes") else text)
    if not text or not match:
        raise ValueError(_ADVICE)
    weekday = 0 if match["period"] == "weekly" else None
    if day := match["day"]:
        weekday = next((number for number, name in enumerate(_WEEKDAYS) if f"{name}s".startswith(day)), None)
        if weekday is None or match["period"] == "daily":
            raise ValueError(_ADVICE)
    hour = int(match["hour"] or 9)
    if match["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(_ADVICE)
        hour = hour % 12 + (12 if match["half"] == "pm" else 0)
    return DigestTime(weekday, time(hour, int(match["minute"] or 0)))
