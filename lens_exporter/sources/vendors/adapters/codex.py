"""OpenAI Codex: the windows of a ChatGPT plan, and its credits."""

from collections.abc import Iterator

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Credential, Method
from lens_exporter.sources.vendors.figures import balance, count, quota
from lens_exporter.sources.vendors.periods import span_name
from lens_exporter.sources.vendors.readings import CREDITS, Quota, Reading
from lens_exporter.sources.vendors.reply import Json, present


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
    credits = reply["credits"]
    return Reading(
        plan=reply["plan_type"].label(),
        usable=reply["rate_limit"]["allowed"].flag(),
        quotas=present(*quotas),
        balances=() if credits["unlimited"].flag() else present(balance(credits["balance"].number(), CREDITS)),
        counts=present(count("banked_resets", reply["rate_limit_reset_credits"]["available_count"].number())),
    )


def _windows(call: Call, limit: Json, prefix: str = "", model: str = "") -> Iterator[Quota | None]:
    for slot in ("primary", "secondary"):
        window = limit[f"{slot}_window"]
        span = max(window["limit_window_seconds"].number() or 0, 0) or None
        resets_at = window["reset_at"].epoch_time()
        if resets_at is None and (wait := window["reset_after_seconds"].number()) is not None:
            resets_at = call.now + wait
        # A window is named by its length, not its slot: a plan with only a weekly window has it in the first.
        name = f"{prefix}_{span_name(span) if span else slot}".lstrip("_")
        yield quota(name, window["used_percent"].number(100), span, resets_at, model=model)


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
