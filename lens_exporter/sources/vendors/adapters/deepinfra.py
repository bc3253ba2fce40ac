"""DeepInfra: prepaid funds or what is owed, the spending limit, and this month's spend."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import quota, spend
from lens_exporter.sources.vendors.periods import Period, utc_month
from lens_exporter.sources.vendors.readings import USD, Balance, Count, Reading
from lens_exporter.sources.vendors.reply import present, share


def checklist(call: Call) -> Reading:
    reply = call.get("/payment/checklist", {"compute_owed": "true"}).json()
    invoiced, not_yet_invoiced = reply["stripe_balance"].number(), reply["recent"].number()
    if invoiced is None or not_yet_invoiced is None:
        return Reading()
    owed, limit = round(invoiced + not_yet_invoiced, 9), reply["limit"].number()
    suspended = reply["suspended"].flag()
    # Prepaid funds are a negative debt. An account that pays afterwards has no balance that could run out.
    has_balance = invoiced < 0 or suspended
    return Reading(
        usable=None if suspended is None else not suspended,
        quotas=present(quota("spend_cap", share(not_yet_invoiced, limit), limit=limit, unit=USD)),
        balances=(Balance(0 - owed, USD),) if has_balance else (),
        counts=() if has_balance else (Count("owed", owed, USD),),
    )


def usage(call: Call) -> Reading:
    months = call.get("/payment/usage", {"from": "current"}).json()["months"]
    if not months:
        return Reading()
    if not (listed := list(months)):
        return Reading(spend=present(spend("month", 0, utc_month(call.now))))
    month = listed[-1]
    start, end = month["interval"]["fr"].epoch_time(1000), month["interval"]["to"].epoch_time(1000)
    period = Period(start, end) if start and end and start <= call.now < end else utc_month(call.now)
    return Reading(spend=present(spend("month", month["total_cost"].number(100), period)))


ADAPTER = Adapter(
    vendor="deepinfra",
    title="DeepInfra",
    hosts=("api.deepinfra.com",),
    variables=("DEEPINFRA_API_KEY",),
    providers=("deepinfra",),
    overrides=("DEEPINFRA_BASE_URL",),
    methods=(Method([checklist, usage], 15 * MINUTE),),
)
