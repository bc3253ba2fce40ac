"""Fireworks: this month's spend. It has no route for a balance."""

import re
from collections import defaultdict

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import spend
from lens_exporter.sources.vendors.periods import utc_day, utc_month, utc_text
from lens_exporter.sources.vendors.readings import USD, Reading, Status, VendorError
from lens_exporter.sources.vendors.reply import bad_reply, present

_ACCOUNT_NAME = re.compile(r"accounts/[\w-]{1,64}", re.ASCII)  # it goes into a path


def billing_summary(call: Call) -> Reading:
    account, month = _account_name(call), utc_month(call.now)
    # Only the dates count, and the last is left out, so today needs tomorrow as the end.
    dates = {"startTime": utc_text(month.start), "endTime": utc_text(utc_day(call.now).end)}
    items = call.get(f"/v1/{account}/billing/summary", dates).json()["lineItems"]
    if not items:
        return Reading()
    totals: dict[str, float] = defaultdict(float)
    for item in items:
        if cost := item["totalCost"]:
            amount = (cost["units"].number() or 0) + (cost["nanos"].number(1e9) or 0)
            totals[cost["currencyCode"].currency(USD)] += amount
    spent = (spend("month", round(amount, 9), month, unit) for unit, amount in (totals or {USD: 0}).items())
    return Reading(owner=call.owner(account), spend=present(*spent))


def _account_name(call: Call) -> str:
    names = [each["name"].text() for each in call.get("/v1/accounts").json()["accounts"]]
    if len(names) > 1:
        message = "the key can see several accounts, and the vendor does not say which one it bills"
        raise VendorError(Status.UNAUTHORIZED, message, lacks_permission=True)
    if not names or not _ACCOUNT_NAME.fullmatch(names[0]):
        raise bad_reply("the reply names no account")
    return names[0]


ADAPTER = Adapter(
    vendor="fireworks",
    title="Fireworks",
    hosts=("api.fireworks.ai",),
    variables=("FIREWORKS_API_KEY",),
    providers=("fireworks",),
    methods=(Method([billing_summary], 15 * MINUTE),),
)
