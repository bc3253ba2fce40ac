"""MiniMax: a Token Plan's windows, or the balance of a key that pays by the token. Failures arrive as HTTP 200."""

from collections.abc import Callable, Iterator

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Credential, Method
from lens_exporter.sources.vendors.figures import quota
from lens_exporter.sources.vendors.periods import FIVE_HOURS, WEEK, span_name
from lens_exporter.sources.vendors.readings import CNY, NO_PLAN, USD, Balance, Quota, Reading, Status, VendorError
from lens_exporter.sources.vendors.reply import Json, present

_GLOBAL_HOST, _CHINA_HOST = "api.minimax.io", "api.minimaxi.com"
_HAS_NO_PLAN = 2062
_FAILURES: dict[float, Status] = {1002: Status.RATE_LIMITED, 1004: Status.UNAUTHORIZED, 2049: Status.UNAUTHORIZED}
_WINDOW_OFF, _WINDOW_USED_UP, _WINDOW_UNLIMITED = 0, 2, 3


def remains(call: Call) -> Reading:
    reply = call.get("/v1/token_plan/remains").json()
    if reply["base_resp"]["status_code"].number() == _HAS_NO_PLAN:
        return Reading(plan=NO_PLAN)
    _check(call, reply)
    return Reading(quotas=present(*(window for pool in reply["model_remains"] for window in _windows(pool))))


def wallet(call: Call) -> Reading:
    reply = call.get("/account/query_balance").json()
    _check(call, reply)
    if (available := reply["available_amount"].number()) is None:
        return Reading()
    unit = CNY if call.credential.host == _CHINA_HOST else USD
    return Reading(balances=(Balance(available, unit, of_plan=reply["voucher_balance"].number() or 0),))


def _check(call: Call, reply: Json) -> None:
    if code := reply["base_resp"]["status_code"].number():
        status = _FAILURES.get(code, Status.BAD_REPLY)
        # Nothing confirms that this route accepts logins and the older keys, so Hermes's calls may still work.
        may_be_good = call.credential.is_login or bool(call.credential.secret.claims())
        lacks_permission = status is Status.UNAUTHORIZED and may_be_good
        raise VendorError(status, "the vendor reported a failure", lacks_permission=lacks_permission)


def _windows(pool: Json) -> Iterator[Quota | None]:
    """All text models draw on the pool `general`. Others, such as `video`, have pools of their own."""
    is_for_text = pool["model_name"].text().lower().startswith(("general", "minimax-m"))
    model = "" if is_for_text else pool["model_name"].slug() or "other"
    prefix = f"{model}_" if model else ""

    starts_at, resets_at = pool["start_time"].epoch_time(1000), pool["end_time"].epoch_time(1000)
    span = resets_at - starts_at if starts_at and resets_at and starts_at < resets_at else FIVE_HOURS
    name = span_name(max(span, FIVE_HOURS))  # a window that is cut short keeps its name
    yield quota(prefix + name, _used(pool, "current_interval"), span, resets_at, model=model)
    week_resets_at = pool["weekly_end_time"].epoch_time(1000)
    yield quota(prefix + span_name(WEEK), _used(pool, "current_weekly"), WEEK, week_resets_at, model=model)


def _used(pool: Json, window: str) -> float | None:
    """The counts are ignored, as `usage_count` has meant both what is used and what is left."""
    status = pool[f"{window}_status"].number()
    if status == _WINDOW_USED_UP:
        return 1
    percent_left = pool[f"{window}_remaining_percent"].number()
    if percent_left is None or status in (_WINDOW_OFF, _WINDOW_UNLIMITED):
        return None
    return (100 - percent_left) / 100


def _starts_with(prefix: str) -> Callable[[Credential], bool]:
    return lambda credential: credential.secret.starts_with(prefix)


_KEY_METHODS = (
    Method([remains], 5 * MINUTE, _starts_with("sk-cp-"), title="Token Plan key", is_plan=True),
    Method([wallet], 5 * MINUTE, _starts_with("sk-api-"), title="key that pays by the token", is_plan=False),
    Method([remains], 5 * MINUTE, title="any other key"),
)
ADAPTER = Adapter(
    vendor="minimax",
    title="MiniMax",
    hosts=(_GLOBAL_HOST, _CHINA_HOST),
    variables=("MINIMAX_API_KEY",),
    providers=("minimax",),
    overrides=("MINIMAX_BASE_URL",),
    methods=_KEY_METHODS,
)
CHINA_ADAPTER = Adapter(
    vendor="minimax-cn",
    title="MiniMax China",
    hosts=(_CHINA_HOST, _GLOBAL_HOST),
    variables=("MINIMAX_CN_API_KEY",),
    providers=("minimax-cn",),
    overrides=("MINIMAX_CN_BASE_URL",),
    methods=_KEY_METHODS,
)
LOGIN_ADAPTER = Adapter(
    vendor="minimax-oauth",
    title="MiniMax, login",
    hosts=(_GLOBAL_HOST, _CHINA_HOST),
    providers=("minimax-oauth",),
    follows_model_url=False,  # a login keeps the address of the region that it was made in
    methods=(Method([remains], 5 * MINUTE),),
)
