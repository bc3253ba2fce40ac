"""Hive: a balance that the user keeps in `.env`. It has no route for one, so nothing is sent."""

import re

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Credential, Method
from lens_exporter.sources.vendors.readings import (
    USD,
    Balance,
    Reading,
)

_FIGURE = "HIVE_CREDIT_REMAINING"
# Commas only between thousands: "12,50" is not 1250.
_DOLLARS = re.compile(r"-?(\d{1,3}(,\d{3}){1,4}|\d{1,15})(\.\d*)?|-?\.\d+", re.ASCII)


def hand_kept(call: Call) -> Reading:
    dollars = _dollars(call.credential)
    return Reading(balances=() if dollars is None else (Balance(dollars, USD, hand_kept=True),))


def _dollars(credential: Credential) -> float | None:
    text = credential.companions[_FIGURE].reveal().replace("$", "", 1).strip() if credential.companions else ""
    return float(text.replace(",", "")) if _DOLLARS.fullmatch(text) else None


ADAPTER = Adapter(
    vendor="hive",
    title="Hive",
    hosts=(),
    variables=("HIVE_API_KEY",),
    companions=(_FIGURE,),
    methods=(Method([hand_kept], 15 * MINUTE, lambda credential: _dollars(credential) is not None),),
)
