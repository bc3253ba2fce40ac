"""Firecrawl: a team's credits, and its plan's period."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import balance, quota
from lens_exporter.sources.vendors.readings import CREDITS, Reading
from lens_exporter.sources.vendors.reply import bad_reply, present, used_share


def credit_usage(call: Call) -> Reading:
    reply = call.get("/v2/team/credit-usage").json()
    if reply["success"].flag() is False:
        raise bad_reply("the vendor reported a failure")
    data = reply["data"]
    left = (data["remainingCredits"] or data["remaining_credits"]).number()
    plan = (data["planCredits"] or data["plan_credits"]).number()
    start = (data["billingPeriodStart"] or data["billing_period_start"]).iso_time()
    end = (data["billingPeriodEnd"] or data["billing_period_end"]).iso_time()
    span = end - start if start and end and start < end else None
    return Reading(
        quotas=present(quota("plan", used_share(left, plan), span, end, limit=plan, unit=CREDITS)),
        balances=present(balance(left, CREDITS)),
    )


ADAPTER = Adapter(
    vendor="firecrawl",
    title="Firecrawl",
    hosts=("api.firecrawl.dev",),
    variables=("FIRECRAWL_API_KEY",),
    overrides=("FIRECRAWL_API_URL",),
    methods=(Method([credit_usage], 15 * MINUTE),),
)
