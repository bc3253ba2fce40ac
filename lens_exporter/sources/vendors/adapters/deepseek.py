"""DeepSeek: a balance in each currency."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import money_balance
from lens_exporter.sources.vendors.readings import Reading
from lens_exporter.sources.vendors.reply import present


def balances(call: Call) -> Reading:
    reply = call.get("/user/balance").json()
    return Reading(
        usable=reply["is_available"].flag(),
        balances=present(*(money_balance(each["total_balance"], each["currency"]) for each in reply["balance_infos"])),
    )


ADAPTER = Adapter(
    vendor="deepseek",
    title="DeepSeek",
    hosts=("api.deepseek.com",),
    variables=("DEEPSEEK_API_KEY",),
    providers=("deepseek",),
    overrides=("DEEPSEEK_BASE_URL",),
    methods=(Method([balances], 5 * MINUTE),),
)
