"""A time zone, as the config names it."""

from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BeforeValidator


def _zone(value: object) -> ZoneInfo:
    if name := _zone_names().get(str(value).strip().lower()):
        return ZoneInfo(name)
    raise ValueError(f"{value!r} is not a time zone; write an IANA name, as in Europe/Berlin or UTC")


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


Zone = Annotated[ZoneInfo, BeforeValidator(_zone)]
