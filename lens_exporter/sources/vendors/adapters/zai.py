"""Z.AI GLM Coding Plan: the windows for models and for tool calls. Failures arrive as HTTP 200."""

from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import quota
from lens_exporter.sources.vendors.periods import FIVE_HOURS, WEEK, month_before, span_name
from lens_exporter.sources.vendors.readings import CREDITS, NO_PLAN, Quota, Reading, Status, VendorError
from lens_exporter.sources.vendors.reply import Json, present, share

_SECONDS_IN: dict[float | None, float] = {1: DAY, 3: HOUR, 6: WEEK}  # by the code in `unit`
_ONE_MONTH = (5, 1)  # as `unit` and `number`, on a limit of tool calls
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
    time_unit, number = window["unit"].number(), window["number"].number()
    resets_at = window["nextResetTime"].epoch_time(1000)
    span = _span(time_unit, number, resets_at, is_for_tools=unit == "calls")
    name = span_name(span) if span else f"window_{time_unit or 0:.0f}_{number or 0:.0f}"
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


def _span(
    time_unit: float | None, number: float | None, resets_at: float | None, *, is_for_tools: bool
) -> float | None:
    """Where the reply gives no length, it is the one that Z.AI's own plugin assumes."""
    if is_for_tools and (time_unit is None or (time_unit, number) == _ONE_MONTH):
        return month_before(resets_at)
    if time_unit is None:
        return FIVE_HOURS
    if time_unit in _SECONDS_IN and number and number >= 1:
        return number * _SECONDS_IN[time_unit]
    return None


ADAPTER = Adapter(
    vendor="zai",
    title="Z.AI Coding Plan",
    hosts=("api.z.ai", "open.bigmodel.cn"),
    variables=("GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY"),
    providers=("zai", "zai-coding"),
    overrides=("GLM_BASE_URL",),
    methods=(Method([limits], 5 * MINUTE),),
)
