"""GitHub Copilot: the month's allowances."""

from collections.abc import Iterator

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.hermes.auth_file import Held
from lens_exporter.sources.hermes.secret import Secret
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method, OptIn
from lens_exporter.sources.vendors.figures import count, quota
from lens_exporter.sources.vendors.periods import month_before
from lens_exporter.sources.vendors.readings import CREDITS, NO_PLAN, Quota, Reading, Status, VendorError
from lens_exporter.sources.vendors.reply import Json, present, used_share

_EDITOR = {
    "editor-version": "vscode/1.96.2",
    "editor-plugin-version": "copilot-chat/0.26.7",
    "user-agent": "GitHubCopilotChat/0.26.7",
    "x-github-api-version": "2025-04-01",
}
_QUOTA_NAMES = {"premium_interactions": "premium_month", "chat": "chat_month", "completions": "completions_month"}


def user(call: Call) -> Reading:
    answer = call.get("/copilot_internal/user", headers={"authorization": f"token {call.key}", **_EDITOR})
    if answer.code == 404:
        raise VendorError(Status.UNAUTHORIZED, "the token seems to have no plan", lacks_permission=True)
    reply = answer.json()
    resets_at = (reply["quota_reset_date"] or reply["limited_user_reset_date"]).iso_time()
    quotas, plan = present(*_allowances(reply, resets_at)), reply["copilot_plan"].label()
    if plan and not quotas and reply["quota_snapshots"].is_object():
        return Reading(plan=NO_PLAN)  # a seat with no limit of its own
    overage = reply["quota_snapshots"]["premium_interactions"]["overage_count"].number()
    return Reading(plan=plan, quotas=quotas, counts=present(count("premium_overage", overage, resets_at=resets_at)))


def _allowances(reply: Json, resets_at: float | None) -> Iterator[Quota | None]:
    for key, name in _QUOTA_NAMES.items():
        snapshot = reply["quota_snapshots"][key]
        # The free plan has an older shape.
        limit = (snapshot["entitlement"] or reply["monthly_quotas"][key]).number()
        left = (snapshot["remaining"] or reply["limited_user_quotas"][key]).number()
        if snapshot["unlimited"].flag() or (limit is not None and limit <= 0):  # or it is not part of the plan
            continue
        used = used_share(left, limit)
        if used is None:
            used = used_share(snapshot["percent_remaining"].number(), 100)
        unit = CREDITS if (snapshot["token_based_billing"] or reply["token_based_billing"]).flag() else "requests"
        if key == "completions":
            unit = "calls"  # which an editor makes, so no use by Hermes is shown beside it
        yield quota(name, used, month_before(resets_at), resets_at, limit=limit, unit=unit if limit else "")


def _is_supported(token: Secret) -> bool:
    """Copilot refuses a classic personal token. Hermes trades a token for a `tid=` one, which is only for inference."""
    return bool(token) and not token.starts_with("ghp_", "tid=")


def _in_use(held: list[Held]) -> list[Held]:
    """Hermes takes the first supported token of `.env`, so a later one is held for something else."""
    supported = [each for each in held if _is_supported(each.secret)]
    from_env = [each for each in supported if each.source.startswith("env:")]
    added_by_hand = [each for each in supported if each not in from_env]
    return from_env[:1] + added_by_hand or held[:1]


ADAPTER = Adapter(
    vendor="copilot",
    title="GitHub Copilot",
    hosts=("api.github.com",),
    unasked_hosts=(
        "api.githubcopilot.com",
        "api.individual.githubcopilot.com",
        "api.business.githubcopilot.com",
        "api.enterprise.githubcopilot.com",
    ),
    variables=("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"),
    shared_variables=("GH_TOKEN", "GITHUB_TOKEN"),
    in_use=_in_use,
    providers=("copilot",),
    overrides=("COPILOT_API_BASE_URL",),
    methods=(
        Method(
            [user],
            15 * MINUTE,
            lambda credential: _is_supported(credential.secret),
            OptIn(
                "copilot",
                "Reads Copilot's quotas with the GitHub token that Hermes would use, which you may hold for another "
                "purpose, and with the headers that identify VS Code. It is free.",
            ),
        ),
    ),
)
