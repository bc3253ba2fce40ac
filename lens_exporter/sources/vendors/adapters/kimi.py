"""Kimi Code Plan: its windows, in either of two shapes, and the wallet for extra usage. Its replies omit zero."""

from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Credential, Method
from lens_exporter.sources.vendors.adapters import moonshot
from lens_exporter.sources.vendors.figures import count, quota
from lens_exporter.sources.vendors.periods import FIVE_HOURS, WEEK, month_before, span_name
from lens_exporter.sources.vendors.readings import CREDITS, Balance, ExtraUsage, Quota, Reading, Status, VendorError
from lens_exporter.sources.vendors.reply import Json, present, share

_PLAN_HOSTS = ("api.kimi.com", "api.kimi.ai")
_PLATFORM_HOSTS = (moonshot.GLOBAL_HOST, moonshot.CHINA_HOST)
_TIME_UNITS = {"TIME_UNIT_MINUTE": MINUTE, "TIME_UNIT_HOUR": HOUR, "TIME_UNIT_DAY": DAY, "TIME_UNIT_WEEK": WEEK}
_RATIOS = {
    "limit_5h": ("5h", FIVE_HOURS),
    "limit_7d": ("7d", WEEK),
    "limit_month_total": ("month", None),
    "limit_month_code": ("month_code", None),
}
_WALLET_SCALE = 100_000_000


def usages(call: Call) -> Reading:
    answer = call.get("/coding/v1/usages")
    if answer.code == 404:
        raise VendorError(Status.UNAUTHORIZED, "the key seems to have no plan", lacks_permission=True)
    reply = answer.json()
    quotas = [_counter(reply["usage"], WEEK, call.now)]
    for limit in reply["limits"]:
        window, counter = limit["window"] or limit, limit["detail"] or limit  # some replies do not nest them
        span = (window["duration"].number() or 0) * _TIME_UNITS.get(window["timeUnit"].text(), 0)
        quotas.append(_counter(counter, span if span > 0 else None, call.now))
    for key, (name, fixed_span) in _RATIOS.items():
        if ratio := reply["usages"][key]:
            resets_at = _reset(ratio, call.now)
            quotas.append(
                Quota(name, ratio["used_ratio"].number() or 0, fixed_span or month_before(resets_at), resets_at)
            )
    balances, extra_usage = _wallet(reply["boosterWallet"] or reply["booster_wallet"])
    return Reading(
        plan=reply["user"]["membership"]["level"].label().removeprefix("LEVEL_").lower(),
        quotas=present(*quotas),
        balances=balances,
        extra_usage=extra_usage,
        counts=present(count("parallel_limit", reply["parallel"]["limit"].number())),
    )


def _counter(counter: Json, span: float | None, now: float) -> Quota | None:
    limit, used, left = (counter[key].number() for key in ("limit", "used", "remaining"))
    if used is None and limit is not None and left is not None:  # both cannot be zero, so one must be there
        used = limit - left
    return quota(span_name(span) if span else "window", share(used, limit), span, _reset(counter, now))


def _reset(window: Json, now: float) -> float | None:
    written = window["resetTime"] or window["resetAt"] or window["reset_time"] or window["reset_at"]
    return written.iso_time() or (window["resetIn"] or window["reset_in"]).time_after(now)


def _wallet(wallet: Json) -> tuple[tuple[Balance, ...], ExtraUsage | None]:
    if wallet["balance"]["type"].text() not in ("BOOSTER", "BALANCE_BOOSTER"):
        return (), None
    left = wallet["balance"]["amountLeft"].number(_WALLET_SCALE) or 0
    used, limit = wallet["monthlyUsed"], wallet["monthlyChargeLimit"]
    named = used["currency"] or limit["currency"]
    unit = named.currency() if named else CREDITS
    cap = None if wallet["monthlyChargeLimitEnabled"].flag() is False else limit["priceInCents"].number(100)
    # The reply does not say whether extra usage is on. It is in effect while the wallet has credit.
    extra = ExtraUsage(left > 0, used["priceInCents"].number(100) or 0, cap or None, unit)
    return (Balance(left, unit),), extra


def _is_plan_key(credential: Credential) -> bool:
    """Whether the key is a coding plan's. Other keys are for the Moonshot platform."""
    return credential.secret.starts_with(moonshot.PLAN_KEY_PREFIX) or credential.host in _PLAN_HOSTS


ADAPTER = Adapter(
    vendor="kimi",
    title="Kimi",
    hosts=_PLAN_HOSTS + _PLATFORM_HOSTS,
    variables=("KIMI_API_KEY", "KIMI_CODING_API_KEY"),
    providers=("kimi-coding",),
    overrides=("KIMI_BASE_URL",),
    methods=(
        Method([usages], 5 * MINUTE, _is_plan_key, title="Code Plan", hosts=_PLAN_HOSTS, is_plan=True),
        Method(
            [moonshot.platform_balance],
            5 * MINUTE,
            moonshot.is_platform_key,
            title="Moonshot platform",
            hosts=_PLATFORM_HOSTS,
            is_plan=False,
        ),
    ),
)
