"""Grok: the allowance that its products share, prepaid credit and on-demand use. Its replies omit zero and false."""

from msgspec.structs import replace

from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method, OptIn
from lens_exporter.sources.vendors.figures import balance, count
from lens_exporter.sources.vendors.periods import Period, span_name
from lens_exporter.sources.vendors.readings import USD, Count, ExtraUsage, Quota, Reading
from lens_exporter.sources.vendors.reply import Json, present, share

_TOP_UP_AMOUNTS = {"trigger": "minBeforeHittingSl", "amount": "topupAmount", "monthly_limit": "maxAmountPerMonth"}


def billing(call: Call) -> Reading:
    reply = call.get("/v1/billing", {"format": "credits"}, _headers(call)).json()
    config = reply["config"]
    allowance = _allowance(config, call.now)
    resets_at = allowance.resets_at if allowance else None
    cap, used = _usd(config["onDemandCap"]), _usd(config["onDemandUsed"])
    products = (
        count(f"{name}_used", each["usagePercent"].number(100) or 0, "ratio", resets_at)
        for each in config["productUsage"]
        if (name := each["product"].slug())
    )
    return Reading(
        plan=(config["subscriptionTier"] or reply["subscriptionTier"]).label(),
        quotas=present(allowance),
        balances=present(balance(_credit(config["prepaidBalance"]), USD)),
        extra_usage=None if cap is None and used is None else ExtraUsage(bool(cap), used, cap, USD, resets_at),
        counts=present(*products),
    )


def _allowance(config: Json, now: float) -> Quota | None:
    current = _period(config["currentPeriod"]["start"], config["currentPeriod"]["end"])
    older = _period(config["billingPeriodStart"], config["billingPeriodEnd"])
    if (used := config["creditUsagePercent"].number(100)) is not None:
        return _over(current or older, used)
    if (used := share(_usd(config["used"]) or 0, limit := _usd(config["monthlyLimit"]))) is not None:
        return replace(_over(older, used), limit=limit, unit=USD)
    if current and current.start <= now < current.end:
        return replace(_over(current, 0), inferred=True)
    return None


def _over(period: Period | None, used: float) -> Quota:
    if period is None:
        return Quota("allowance", used)
    # Rounded, as a period may end a moment before the next begins.
    return Quota(span_name(round(period.span / HOUR) * HOUR), used, period.span, period.end)


def _period(start: Json, end: Json) -> Period | None:
    starts_at, ends_at = start.iso_time(), end.iso_time()
    return Period(starts_at, ends_at) if starts_at and ends_at and starts_at < ends_at else None


def auto_top_up(call: Call) -> Reading:
    rule = call.get("/v1/auto-topup-rule", headers=_headers(call)).json()["rule"]
    amounts = (
        Count(f"auto_top_up_{name}", usd, USD)
        for name, key in _TOP_UP_AMOUNTS.items()
        if (usd := _credit(rule[key])) is not None
    )
    return Reading(counts=(Count("auto_top_up_enabled", float(bool(rule["enabled"].flag()))), *amounts))


def _usd(money: Json) -> float | None:
    return (money["val"].number(100) or 0) if money else None


def _credit(money: Json) -> float | None:
    """xAI books credit as a negative amount, and its own CLI drops the sign."""
    usd = _usd(money)
    return None if usd is None else abs(usd)


def _headers(call: Call) -> dict[str, str]:
    return call.bearer() | {"x-xai-token-auth": "xai-grok-cli"}


ADAPTER = Adapter(
    vendor="grok",
    title="Grok",
    hosts=("cli-chat-proxy.grok.com",),
    providers=("xai-oauth",),
    # Hermes ignores any address outside x.ai for this login, so the token is always xAI's.
    follows_stored_url=False,
    follows_model_url=False,
    methods=(
        Method(
            [billing, auto_top_up],
            5 * MINUTE,
            lambda credential: credential.is_login,
            OptIn("grok", "Reads billing with the header that identifies xAI's own Grok CLI. It is free."),
        ),
    ),
)
