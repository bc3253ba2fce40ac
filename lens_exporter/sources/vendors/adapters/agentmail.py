"""AgentMail: what an organisation has stored, and its limits on inboxes and domains."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import count, quota
from lens_exporter.sources.vendors.readings import Reading
from lens_exporter.sources.vendors.reply import Json, present, share

_TOTALS = {"message_count": "messages", "thread_count": "threads", "inbox_count": "inboxes", "storage_bytes": "storage"}


def usage(call: Call) -> Reading:
    reply = call.get("/v0/metrics/usage", {"limit": 1, "descending": "true", "usage_types": list(_TOTALS)}).json()
    counts = []
    for key, name in _TOTALS.items():
        latest = max(reply[key], key=lambda point: point["timestamp"].iso_time() or 0, default=Json(None))
        counts.append(count(name, latest["value"].number(), "bytes" if name == "storage" else ""))
    return Reading(counts=present(*counts))


def organization(call: Call) -> Reading:
    reply = call.get("/v0/organizations").json()
    quotas = []
    for thing, name in (("inbox", "inboxes"), ("domain", "domains")):
        limit = reply[f"{thing}_limit"].number()
        quotas.append(quota(name, share(reply[f"{thing}_count"].number(), limit), limit=limit, unit=name))
    return Reading(
        owner=call.owner(reply["organization_id"].text()),
        quotas=present(*quotas),
        counts=present(count("domains", reply["domain_count"].number())),
    )


ADAPTER = Adapter(
    vendor="agentmail",
    title="AgentMail",
    hosts=("api.agentmail.to", "api.agentmail.eu"),
    variables=("AGENTMAIL_API_KEY",),
    methods=(Method([usage, organization], 30 * MINUTE),),
)
