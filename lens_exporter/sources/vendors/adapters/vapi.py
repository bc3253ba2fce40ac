"""Vapi: what this month's calls cost. It has no route for a balance."""

import json

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import spend
from lens_exporter.sources.vendors.periods import utc_month, utc_text
from lens_exporter.sources.vendors.readings import (
    Count,
    Reading,
)
from lens_exporter.sources.vendors.reply import present


def analytics(call: Call) -> Reading:
    month = utc_month(call.now)
    query = {
        "name": "month",
        "table": "call",
        "timeRange": {"start": utc_text(month.start), "end": utc_text(call.now), "timezone": "UTC"},
        "operations": [{"operation": "sum", "column": "cost"}, {"operation": "count", "column": "id"}],
    }
    for answer in call.post("/analytics", json.dumps({"queries": [query]}), call.bearer()).json():
        rows = answer["result"]
        # No rows, or a null, is zero. A row without the column is a shape that we do not know.
        if answer["name"].text() == "month" and rows and all("sumCost" in dict(row.members()) for row in rows):
            cost, calls = (sum(row[column].number() or 0 for row in rows) for column in ("sumCost", "countId"))
            return Reading(
                spend=present(spend("month", cost, month)), counts=(Count("calls_month", calls, resets_at=month.end),)
            )
    return Reading()


ADAPTER = Adapter(
    vendor="vapi",
    title="Vapi",
    hosts=("api.vapi.ai",),
    variables=("VAPI_API_KEY",),
    methods=(Method([analytics], 30 * MINUTE),),
)
