"""Bright Data: the balance, and charges not yet billed. The key needs admin or billing permission."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import balance, count
from lens_exporter.sources.vendors.readings import USD, Reading
from lens_exporter.sources.vendors.reply import present


def customer_balance(call: Call) -> Reading:
    reply = call.get("/customer/balance").json()
    return Reading(
        balances=present(balance(reply["balance"].number(), USD)),
        counts=present(count("pending_charges", (reply["pending_balance"] or reply["pending_costs"]).number(), USD)),
    )


ADAPTER = Adapter(
    vendor="brightdata",
    title="Bright Data",
    hosts=("api.brightdata.com",),
    variables=("BRIGHTDATA_API_KEY", "BRIGHT_DATA_API_KEY", "MCP_BRIGHTDATA_API_KEY"),
    methods=(Method([customer_balance], 15 * MINUTE),),
)
