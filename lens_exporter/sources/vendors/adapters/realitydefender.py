"""Reality Defender: this month's scans. It has no route for a quota."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import count
from lens_exporter.sources.vendors.periods import utc_month, utc_text
from lens_exporter.sources.vendors.readings import Reading, Status, VendorError
from lens_exporter.sources.vendors.reply import present


def scans(call: Call) -> Reading:
    month = utc_month(call.now)
    query = {"size": 1, "startDate": utc_text(month.start, "%Y-%m-%d"), "endDate": utc_text(call.now, "%Y-%m-%d")}
    answer = call.get("/api/v2/media/users/pages/0", query, {"x-api-key": call.key})
    if answer.code == 400 and answer.error_field("code") in ("free-tier-not-allowed", "upload-limit-reached"):
        raise VendorError(Status.UNAUTHORIZED, "the plan does not allow this request", lacks_permission=True)
    return Reading(counts=present(count("scans_month", answer.json()["totalItems"].number(), resets_at=month.end)))


ADAPTER = Adapter(
    vendor="realitydefender",
    title="Reality Defender",
    hosts=("api.prd.realitydefender.xyz",),
    variables=("REALITY_DEFENDER_API_KEY", "REALITYDEFENDER_API_KEY", "RealityDefender_API_KEY"),
    methods=(Method([scans], 30 * MINUTE),),
)
