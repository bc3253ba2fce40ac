"""OpenAI Codex: the windows of a ChatGPT plan, its credits, and the cap that a workspace sets on a member."""

from collections.abc import Iterator

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Credential, Method
from lens_exporter.sources.vendors.figures import at_least_full, balance, count, quota
from lens_exporter.sources.vendors.periods import month_before, span_name
from lens_exporter.sources.vendors.readings import CREDITS, Quota, Reading
from lens_exporter.sources.vendors.reply import Json, present, share


def usage(call: Call) -> Reading:
    claims = _claims(call.credential)
    account = {
        "chatgpt-account-id": _workspace(call.credential),
        # A workspace that is bound to a region answers 401 without this.
        "x-openai-internal-codex-residency": claims["chatgpt_data_residency"].text()
        or claims["chatgpt_compute_residency"].text(),
    }
    headers = call.bearer() | {name: value for name, value in account.items() if value}
    reply = call.get("/backend-api/wham/usage", headers=headers).json()
    quotas = [*_windows(call, reply["rate_limit"]), *_windows(call, reply["code_review_rate_limit"], "code_review")]
    for extra in reply["additional_rate_limits"]:
        name = extra["limit_name"].slug() or extra["metered_feature"].slug() or "additional"
        quotas += _windows(call, extra["rate_limit"], name, extra["limit_name"].label().lower())
    credits, control = reply["credits"], reply["spend_control"]
    return Reading(
        plan=reply["plan_type"].label(),
        usable=False if control["reached"].flag() else reply["rate_limit"]["allowed"].flag(),
        quotas=present(*quotas, _spend_cap(call, control)),
        balances=() if credits["unlimited"].flag() else present(balance(credits["balance"].number(), CREDITS)),
        counts=present(count("banked_resets", reply["rate_limit_reset_credits"]["available_count"].number())),
    )


def _windows(call: Call, limit: Json, prefix: str = "", model: str = "") -> Iterator[Quota | None]:
    for slot in ("primary", "secondary"):
        window = limit[f"{slot}_window"]
        span = max(window["limit_window_seconds"].number() or 0, 0) or None
        # A window is named by its length, not its slot: a plan with only a weekly window has it in the first.
        name = f"{prefix}_{span_name(span) if span else slot}".lstrip("_")
        yield quota(name, window["used_percent"].number(100), span, _reset(call, window), model=model)


def _spend_cap(call: Call, control: Json) -> Quota | None:
    """A member's credits for the month. The cap can be reached with no figure given."""
    cap = control["individual_limit"]
    limit, resets_at = cap["limit"].number(), _reset(call, cap)
    used = share(cap["used"].number(), limit)  # finer than the percentage, which is a whole number
    if used is None:
        used = cap["used_percent"].number(100)
    if control["reached"].flag():
        used = at_least_full(used)
    span = month_before(resets_at) if resets_at else None
    return quota("spend_cap", used, span, resets_at, limit=limit, unit="" if limit is None else CREDITS)


def _reset(call: Call, window: Json) -> float | None:
    if resets_at := window["reset_at"].epoch_time():
        return resets_at
    return window["reset_after_seconds"].time_after(call.now)


def _claims(credential: Credential) -> Json:
    claims = Json(credential.secret.claims())["https://api.openai.com/auth"]
    return claims if claims.is_object() else Json(None)


def _workspace(credential: Credential) -> str:
    return credential.account_id.reveal() or _claims(credential)["chatgpt_account_id"].text()


def _identity(credential: Credential) -> str:
    """A user has windows of their own in each workspace."""
    user = Json(credential.secret.claims())["sub"].text()
    return user and f"{user} {_workspace(credential)}"


ADAPTER = Adapter(
    vendor="codex",
    title="OpenAI Codex",
    hosts=("chatgpt.com",),
    providers=("openai-codex",),
    overrides=("HERMES_CODEX_BASE_URL",),
    identity=_identity,
    methods=(Method([usage], 5 * MINUTE, lambda credential: credential.is_login),),
)
