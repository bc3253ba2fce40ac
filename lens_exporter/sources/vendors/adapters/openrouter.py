"""OpenRouter: a key's spend and cap, and its account's balance."""

from lens_exporter.common.clock import DAY, MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import count, quota, spend
from lens_exporter.sources.vendors.periods import utc_day, utc_month, utc_week
from lens_exporter.sources.vendors.readings import USD, Balance, Reading
from lens_exporter.sources.vendors.reply import present, share


def key(call: Call) -> Reading:
    data = call.get("/api/v1/key").json()["data"]
    periods = {"daily": utc_day(call.now), "weekly": utc_week(call.now), "monthly": utc_month(call.now)}
    limit, left = data["limit"].number(), data["limit_remaining"].number()
    used = None if limit is None or left is None else share(limit - left, limit)  # `usage` is for all time
    period = periods.get(data["limit_reset"].text())
    span, resets_at = (period.span, period.end) if period else (None, None)
    free = data["free_model_daily_requests"]
    free_limit = free["limit"].number()
    free_used = share(free["used"].number(), free_limit)
    return Reading(
        quotas=present(
            quota("key_limit", used, span, resets_at, limit=limit, unit=USD, of_key=True),
            quota(
                "free_requests_1d",
                free_used,
                DAY,
                periods["daily"].end,
                limit=free_limit,
                unit="requests",
                model=":free",
            ),
        ),
        spend=present(
            spend("today", data["usage_daily"].number(), periods["daily"], of_key=True),
            spend("week", data["usage_weekly"].number(), periods["weekly"], of_key=True),
            spend("month", data["usage_monthly"].number(), periods["monthly"], of_key=True),
            spend("lifetime", data["usage"].number(), None, of_key=True),
        ),
        # Use through the user's own upstream keys is billed by those vendors, so it is not spend at OpenRouter.
        counts=present(
            count("byok_month", data["byok_usage_monthly"].number(), USD, periods["monthly"].end, of_key=True)
        ),
    )


def credits(call: Call) -> Reading:
    data = call.get("/api/v1/credits").json()["data"]
    bought, used = data["total_credits"].number(), data["total_usage"].number()
    return Reading(balances=() if bought is None or used is None else (Balance(round(bought - used, 9), USD),))


ADAPTER = Adapter(
    vendor="openrouter",
    title="OpenRouter",
    hosts=("openrouter.ai",),
    variables=("OPENROUTER_API_KEY",),
    providers=("openrouter",),
    overrides=("OPENROUTER_BASE_URL",),
    methods=(Method([key, credits], 5 * MINUTE),),
)
