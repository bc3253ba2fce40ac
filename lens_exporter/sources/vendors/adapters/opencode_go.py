"""OpenCode Go: the plan's three windows."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import at_least_full, quota
from lens_exporter.sources.vendors.periods import FIVE_HOURS, WEEK, month_before, span_name
from lens_exporter.sources.vendors.readings import Quota, Reading
from lens_exporter.sources.vendors.reply import Json, present


def usage(call: Call) -> Reading:
    reply = call.get("/zen/go/v1/usage").json()
    windows = reply["usage"]
    user, workspace = reply["userID"].text(), reply["workspaceID"].text()
    return Reading(
        owner=call.owner(f"{user} {workspace}" if user else ""),  # each user of a workspace has a plan of their own
        quotas=present(
            _window(windows["rolling"], FIVE_HOURS),
            _window(windows["weekly"], WEEK),
            _window(windows["monthly"], month_before(windows["monthly"]["resetsAt"].iso_time())),
        ),
    )


def _window(window: Json, span: float) -> Quota | None:
    used = window["percent"].number(100)
    if window["status"].text() == "rate-limited":
        used = at_least_full(used)
    return quota(span_name(span), used, span, window["resetsAt"].iso_time())


ADAPTER = Adapter(
    vendor="opencode-go",
    title="OpenCode Go",
    hosts=("opencode.ai",),
    variables=("OPENCODE_GO_API_KEY",),
    providers=("opencode-go",),
    overrides=("OPENCODE_GO_BASE_URL",),
    methods=(Method([usage], 5 * MINUTE),),
)
