"""Vercel AI Gateway: the team's credits, which are US dollars."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import balance, spend
from lens_exporter.sources.vendors.readings import USD, Reading
from lens_exporter.sources.vendors.reply import present


def credits(call: Call) -> Reading:
    reply = call.get("/v1/credits").json()
    return Reading(
        balances=present(balance(reply["balance"].number(), USD)),
        spend=present(spend("lifetime", reply["total_used"].number(), None)),
    )


ADAPTER = Adapter(
    vendor="ai-gateway",
    title="Vercel AI Gateway",
    hosts=("ai-gateway.vercel.sh",),
    variables=("AI_GATEWAY_API_KEY",),
    providers=("ai-gateway",),
    overrides=("AI_GATEWAY_BASE_URL",),
    methods=(Method([credits], 5 * MINUTE),),
)
