"""ScrapeCreators: credits left."""

import re

from lens_exporter.common.clock import HOUR
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method, OptIn
from lens_exporter.sources.vendors.figures import balance
from lens_exporter.sources.vendors.readings import CREDITS, Balance, Reading
from lens_exporter.sources.vendors.reply import bad_reply, present

_RAN_OUT = re.compile(r"(out of|insufficient|not enough|no more) credits|credits? .{0,20}(ran|run) out", re.IGNORECASE)


def credit_balance(call: Call) -> Reading:
    answer = call.get("/v1/account/credit-balance", headers={"x-api-key": call.key})
    if answer.code == 402 and _RAN_OUT.search(answer.error_field("message")):  # a bad key gets a 402 too
        return Reading(usable=False, balances=(Balance(0, CREDITS),))
    reply = answer.json()
    if reply["success"].flag() is False:
        raise bad_reply("the vendor reported a failure")
    return Reading(balances=present(balance((reply["creditCount"] or reply["credits_remaining"]).number(), CREDITS)))


ADAPTER = Adapter(
    vendor="scrapecreators",
    title="ScrapeCreators",
    hosts=("api.scrapecreators.com",),
    variables=("SCRAPECREATORS_API_KEY", "SCRAPE_CREATORS_API_KEY"),
    methods=(
        Method(
            [credit_balance],
            6 * HOUR,
            opt_in=OptIn("scrapecreators", "Reads the balance, which may cost one credit each time: up to 4 a day."),
        ),
    ),
)
