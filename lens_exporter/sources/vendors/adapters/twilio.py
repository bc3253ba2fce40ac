"""Twilio: the balance, which a subaccount lacks, and this month's spend."""

import base64
import re

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Credential, Method
from lens_exporter.sources.vendors.figures import money_balance, spend
from lens_exporter.sources.vendors.periods import (
    utc_month,
)
from lens_exporter.sources.vendors.readings import (
    Reading,
    Status,
    VendorError,
)
from lens_exporter.sources.vendors.reply import Json, present

_SID = "TWILIO_ACCOUNT_SID"


def account_balance(call: Call) -> Reading:
    reply = _get(call, "Balance.json", {})
    return Reading(balances=present(money_balance(reply["balance"], reply["currency"])))


def this_month(call: Call) -> Reading:
    for record in _get(call, "Usage/Records/ThisMonth.json", {"Category": "totalprice"})["usage_records"]:
        if record["category"].text() == "totalprice":
            month = utc_month(record["start_date"].iso_time() or call.now)  # the record can lag into a new month
            return Reading(
                spend=present(spend("month", record["price"].number(), month, record["price_unit"].currency()))
            )
    return Reading()


def _get(call: Call, path: str, query: dict[str, str]) -> Json:
    if not re.fullmatch(r"AC[0-9a-fA-F]{32}", sid := _sid(call.credential)):  # it goes into the path
        raise VendorError(Status.UNREADABLE, f"{_SID} is not AC and 32 hexadecimal digits")
    basic = base64.b64encode(f"{sid}:{call.key}".encode()).decode()
    return call.get(f"/2010-04-01/Accounts/{sid}/{path}", query, {"authorization": f"Basic {basic}"}).json()


def _sid(credential: Credential) -> str:
    return credential.companions[_SID].as_key().reveal() if _SID in credential.companions else ""


ADAPTER = Adapter(
    vendor="twilio",
    title="Twilio",
    hosts=("api.twilio.com",),
    variables=("TWILIO_AUTH_TOKEN",),
    companions=(_SID,),
    identity=_sid,
    methods=(Method([account_balance, this_month], 15 * MINUTE),),
)
