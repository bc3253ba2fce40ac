"""Z.AI GLM Coding Plan: the windows for models and for tool calls. Failures arrive as HTTP 200."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import quota
from lens_exporter.sources.vendors.periods import FIVE_HOURS, WEEK, month_before, span_name
from lens_exporter.sources.vendors.readings import CREDITS, NO_PLAN, Quota, Reading, Status, VendorError
from lens_exporter.sources.vendors.reply import Json, present, share

_SPANS: dict[tuple[float | None, float | None], float] = {(3, 5): FIVE_HOURS, (6, 1): WEEK}  # by unit and number
_UNITS = {"TOKENS_LIMIT": "tokens", "CREDIT_LIMIT": CREDITS, "TIME_LIMIT": "calls"}
_FAILURES: dict[float | None, Status] = {401: Status.UNAUTHORIZED, 1001: Status.UNAUTHORIZED, 429: Status.RATE_LIMITED}


def limits(call: Call) -> Reading:
    reply = call.get("/api/monitor/usage/quota/limit").json()
    if (code := reply["code"].number()) != 200 or reply["success"].flag() is False:
        if code not in _FAILURES and "coding plan" in reply["msg"].text().lower():
            return Reading(plan=NO_PLAN)  # a key that pays by the token
        raise VendorError(_FAILURES.get(code, Status.BAD_REPLY), "the vendor reported a failure")
    data = reply["data"]
    if data.is_list():
        return Reading(quotas=present(*map(_window, data)))
    if data["limits"].is_list() and not list(data["limits"]):
        return Reading(plan=NO_PLAN)
    return Reading(plan=data["level"].label(), quotas=present(*map(_window, data["limits"])))


def _window(window: Json) -> Quota | None:
    if (unit := _UNITS.get(window["type"].text())) is None:
        return None
    length, resets_at = (window["unit"].number(), window["number"].number()), window["nextResetTime"].epoch_time(1000)
    span = month_before(resets_at) if (unit, length) == ("calls", (5, 1)) else _SPANS.get(length)
    name = span_name(span) if span else f"window_{length[0] or 0:.0f}_{length[1] or 0:.0f}"
    limit = window["usage"].number()  # `usage` is the limit, despite its name
    used = share(window["currentValue"].number(), limit)  # finer than the percentage, which also stops at 100
    return quota(
        f"tools_{name}" if unit == "calls" else name,
        window["percentage"].number(100) if used is None else used,
        span,
        resets_at,
        limit=limit,
        unit=unit if limit else "",
    )


ADAPTER = Adapter(
    vendor="zai",
    title="Z.AI Coding Plan",
    hosts=("api.z.ai", "open.bigmodel.cn"),
    variables=("GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY"),
    providers=("zai", "zai-coding"),
    overrides=("GLM_BASE_URL",),
    methods=(Method([limits], 5 * MINUTE),),
)
