"""Context.dev: the credits left, which come with a page of its request log."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method, OptIn
from lens_exporter.sources.vendors.figures import balance
from lens_exporter.sources.vendors.readings import CREDITS, Reading
from lens_exporter.sources.vendors.reply import present


def logs(call: Call) -> Reading:
    metadata = call.get("/v1/org/logs", {"limit": 1}).json()["key_metadata"]
    call.charged = (metadata["credits_consumed"].number() or 0) > 0  # what this very request cost
    return Reading(balances=present(balance(metadata["credits_remaining"].number(), CREDITS)))


ADAPTER = Adapter(
    vendor="contextdev",
    title="Context.dev",
    hosts=("api.context.dev",),
    variables=("CONTEXT_DEV_API_KEY",),
    overrides=("CONTEXT_DEV_BASE_URL",),
    methods=(Method([logs], 15 * MINUTE),),
    if_charged=OptIn(
        "contextdev_charged",
        "Keeps polling Context.dev after a reply has said that the poll cost credits. It is believed to be free.",
    ),
)
