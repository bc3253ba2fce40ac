"""Made-up vendors. They answer the real adapters within the process, and bill what the made-up agents used."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping

import httpx

from lens_exporter.common.clock import DAY, HOUR
from lens_exporter.demo.files import iso
from lens_exporter.demo.timeline import Timeline, busy_seconds
from lens_exporter.sources.vendors.periods import FIVE_HOURS, WEEK, Period, utc_day, utc_month, utc_week

_WITH_OTHER_USE = 1.07  # a vendor also bills what is done with the key outside Hermes
_NOUS_PLAN_USD = 20
_ORDINARY_PACE = 0.7


class Vendors(httpx.BaseTransport):
    """Quota windows are placed relative to `opening`, the demo's start, so that every demo looks alike."""

    def __init__(self, timeline: Timeline, opening: float) -> None:
        self._timeline, self._opening = timeline, opening
        self._usd: dict[tuple[str, float], float] = defaultdict(float)  # by provider and hour
        self._routes: Mapping[str, Callable[[], object]] = {
            "/api/v1/key": self._openrouter_key,
            "/api/v1/credits": self._openrouter_credits,
            "/backend-api/wham/usage": self._codex,
            "/api/oauth/usage": self._anthropic,
            "/api/oauth/account": self._nous,
            "/user/balance": self._deepseek,
            "/v1/billing": self._grok,
            "/v1/auto-topup-rule": lambda: {"rule": {}},
            "/v2/team/credit-usage": self._firecrawl,
            "/v1/wallet/balance": lambda: {"balance": {"value": self._refilled(0.09, 25), "currency": "USD"}},
            "/v1/runs": self._monid_runs,
            "/Balance.json": lambda: {"balance": self._refilled(0.21, 40), "currency": "EUR"},
            "/ThisMonth.json": self._twilio_month,
        }

    def charge(self, provider: str, usd: float) -> None:
        self._usd[provider, self._timeline.now // HOUR * HOUR] += usd

    def billed(self, provider: str, since: float = 0) -> float:
        charges = self._usd.copy()  # requests come on threads of their own
        return _WITH_OTHER_USE * sum(usd for (name, at), usd in charges.items() if name == provider and at >= since)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        reply = next((reply for path, reply in self._routes.items() if request.url.path.endswith(path)), None)
        if reply is None:  # as for Bright Data's key, which may not read its balance
            return httpx.Response(403, stream=httpx.ByteStream(b""))
        headers = {"anthropic-organization-id": "made-up"}
        return httpx.Response(200, headers=headers, stream=httpx.ByteStream(json.dumps(reply()).encode()))

    def _window(self, span: float, gone_at_opening: float) -> Period:
        now = self._timeline.now
        start = now - (now - self._opening + gone_at_opening) % span
        return Period(start, start + span)

    def _percent(self, window: Period, pace: float) -> float:
        """How much of a quota is used. At a pace of 1, it reaches about 100% as the window resets."""
        if window.end <= self._opening:  # no quota ran short before the demo's own week
            pace = min(pace, _ORDINARY_PACE)
        return min(100, round(100 * pace * busy_seconds(window.start, self._timeline.now) / window.span, 1))

    def _refilled(self, a_day: float, top_up: float) -> float:
        """A balance that was last topped up a few hours before the opening."""
        used = a_day * busy_seconds(self._opening - 5 * HOUR, self._timeline.now) / DAY
        return round(1.5 * top_up - used % top_up, 2)

    def _this_month(self, a_day: float) -> float:
        return round(a_day * busy_seconds(utc_month(self._timeline.now).start, self._timeline.now) / DAY, 2)

    def _openrouter_key(self) -> object:
        now = self._timeline.now
        periods = {"usage_daily": utc_day(now), "usage_weekly": utc_week(now), "usage_monthly": utc_month(now)}
        spend = {name: self.billed("openrouter", period.start) for name, period in periods.items()}
        cap = {"limit": 400, "limit_remaining": 400 - spend["usage_monthly"], "limit_reset": "monthly"}
        return {"data": {"usage": self.billed("openrouter"), **spend, **cap}}

    def _openrouter_credits(self) -> object:
        used = self.billed("openrouter")
        return {"data": {"total_credits": used // 100 * 100 + 180, "total_usage": used}}

    def _deepseek(self) -> object:
        left = f"{15 - self.billed('deepseek') % 10:.2f}"
        return {"is_available": True, "balance_infos": [{"currency": "USD", "total_balance": left}]}

    def _codex(self) -> object:
        def described(window: Period, pace: float) -> object:
            used = self._percent(window, pace)
            return {"used_percent": used, "limit_window_seconds": window.span, "reset_at": window.end}

        hours, week = self._window(FIVE_HOURS, 2 * HOUR), self._window(WEEK, 4 * DAY)
        windows = {"primary_window": described(hours, 0.45), "secondary_window": described(week, 1.35)}
        return {
            "plan_type": "pro",
            "rate_limit": {"allowed": self._percent(week, 1.35) < 100, **windows},
            "rate_limit_reset_credits": {"available_count": 2},
        }

    def _anthropic(self) -> object:
        def described(window: Period, pace: float) -> object:
            return {"utilization": self._percent(window, pace), "resets_at": iso(window.end)}

        week = self._window(WEEK, 3 * DAY)
        return {
            "five_hour": described(self._window(FIVE_HOURS, 3 * HOUR), 0.35),
            "seven_day": described(week, 0.7),
            "seven_day_opus": described(week, 1.05),
            "extra_usage": {"is_enabled": True, "used_credits": 340, "monthly_limit": 5_000, "currency": "USD"},
        }

    def _nous(self) -> object:
        month = utc_month(self._timeline.now)
        left = max(0, _NOUS_PLAN_USD - self.billed("nous", month.start))
        plan = {"plan": "Plus", "monthly_credits": _NOUS_PLAN_USD, "credits_remaining": left}
        return {
            "subscription": {**plan, "current_period_end": iso(month.end)},
            "paid_service_access": {"allowed": True},
        }

    def _grok(self) -> object:
        """A plan that nobody uses, whose share the vendor therefore leaves out."""
        week = self._window(WEEK, 2 * DAY)
        period = {"start": iso(week.start), "end": iso(week.end)}
        return {"config": {"subscriptionTier": "SuperGrok", "currentPeriod": period}}

    def _firecrawl(self) -> object:
        month = self._window(30 * DAY, 18 * DAY)
        period = {"billingPeriodStart": iso(month.start), "billingPeriodEnd": iso(month.end)}
        left = round(50 * (100 - self._percent(month, 0.6)))
        return {"success": True, "data": {"planCredits": 5_000, "remainingCredits": left, **period}}

    def _monid_runs(self) -> object:
        """Its cursor never moves on, which leaves the month's spend a lower bound."""
        cost = {"value": self._this_month(0.09), "currency": "USD"}
        return {"items": [{"runId": "1", "createdAt": iso(self._timeline.now), "cost": cost}], "cursor": "more"}

    def _twilio_month(self) -> object:
        return {"usage_records": [{"category": "totalprice", "price": self._this_month(0.21), "price_unit": "eur"}]}
