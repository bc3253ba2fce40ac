"""Anthropic: a subscription's windows and extra usage, or an API key's rate limits."""

import json
from collections.abc import Iterator

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.hermes.secret import Secret
from lens_exporter.sources.vendors.adapter import Adapter, Call, Credential, Method, OptIn
from lens_exporter.sources.vendors.figures import count, quota
from lens_exporter.sources.vendors.periods import FIVE_HOURS, WEEK
from lens_exporter.sources.vendors.readings import (
    USD,
    ExtraUsage,
    Quota,
    Reading,
)
from lens_exporter.sources.vendors.reply import Json, Reply, present, used_share

ADMIN_PREFIX, _KEY_PREFIX = "sk-ant-admin", "sk-ant-api"
_WINDOWS = {"five_hour": ("5h", FIVE_HOURS), "seven_day": ("7d", WEEK)}
_LISTED_WINDOWS = {"session": _WINDOWS["five_hour"], "weekly_all": _WINDOWS["seven_day"]}
_MODELS = ("opus", "sonnet", "haiku")
_TERMS = "Anthropic's terms describe subscription logins as meant for its own applications."


def is_subscription_token(secret: Secret) -> bool:
    """Judged by the secret's prefix, as any of the variables can hold any kind of credential."""
    return secret.starts_with("sk-ant-", "eyJ", "cc-") and not secret.starts_with(_KEY_PREFIX, ADMIN_PREFIX)


def usage(call: Call) -> Reading:
    headers = call.bearer() | {"anthropic-beta": "oauth-2025-04-20", "user-agent": "claude-code/2.1.0"}
    answer = call.get("/api/oauth/usage", headers=headers)
    reply = answer.json()
    extra = reply["extra_usage"]
    enabled, spent, limit = (
        extra["is_enabled"].flag(),
        extra["used_credits"].number(100),
        extra["monthly_limit"].number(100),
    )
    has_extra = (enabled, spent, limit) != (None, None, None)
    return Reading(
        owner=_owner(call, answer),
        quotas=present(*_named_windows(reply), *map(_listed_window, reply["limits"])),
        extra_usage=ExtraUsage(enabled, spent, limit, extra["currency"].currency(USD)) if has_extra else None,
    )


def _named_windows(reply: Json) -> Iterator[Quota | None]:
    for key, window in reply.members():
        scope = Json(key.removeprefix("seven_day_")).slug() if key.startswith("seven_day_") else ""
        if key in _WINDOWS or (scope and window.is_object()):
            name, span = _WINDOWS.get(key, (f"7d_{scope}", WEEK))
            # Always a percentage: 1.0 means 1%, not 100%.
            used, resets_at = window["utilization"].number(100), window["resets_at"].iso_time()
            yield quota(name, used, span, resets_at, model=scope if scope in _MODELS else "")


def _listed_window(window: Json) -> Quota | None:
    kind, model = window["kind"].text(), ""
    if kind in _LISTED_WINDOWS:
        name, span = _LISTED_WINDOWS[kind]
    elif kind == "weekly_scoped" and (scope := window["scope"]["model"]["display_name"].slug()):
        name, span, model = f"7d_{scope}", WEEK, scope.removeprefix("claude_").partition("_")[0]
    else:
        return None
    return quota(name, window["percent"].number(100), span, window["resets_at"].iso_time(), model=model)


def subscription_probe(call: Call) -> Reading:
    identity = {
        "anthropic-beta": "claude-code-20250219,oauth-2025-04-20",
        "user-agent": "claude-code/2.1.74 (external, cli)",
        "x-app": "cli",
    }
    system = [{"type": "text", "text": "You are Claude Code, Anthropic's official CLI for Claude."}]
    reply = _probe(call, call.bearer() | identity, system=system)

    def header(name: str) -> Json:
        return reply.header(f"anthropic-ratelimit-unified-{name}")

    # Unlike the usage reply, the headers give fractions.
    quotas = present(
        *(
            quota(name, header(f"{name}-utilization").number(), span, header(f"{name}-reset").epoch_time())
            for name, span in _WINDOWS.values()
        )
    )
    if not quotas:
        reply.check()
    extra = ExtraUsage(enabled=not header("overage-disabled-reason"))
    return Reading(
        owner=_owner(call, reply),
        usable=header("status").text() != "rejected" if header("status") else None,
        quotas=quotas,
        extra_usage=extra if header("overage-status") or header("overage-disabled-reason") else None,
    )


def key_probe(call: Call) -> Reading:
    reply = _probe(call, {"x-api-key": call.key})
    quotas, limits = [], []
    for kind in ("requests", "tokens", "input-tokens", "output-tokens"):
        limit, left, reset = (
            reply.header(f"anthropic-ratelimit-{kind}-{each}") for each in ("limit", "remaining", "reset")
        )
        name = f"{kind.replace('-', '_')}_1m"
        quotas.append(quota(name, used_share(left.number(), limit.number()), MINUTE, reset.iso_time()))
        limits.append(count(f"{name}_limit", limit.number()))  # outlives its window, which resets within a minute
    if not any(limits):
        reply.check()
    return Reading(owner=_owner(call, reply), quotas=present(*quotas), counts=present(*limits))


def _probe(call: Call, headers: dict[str, str], **more: object) -> Reply:
    """The figures are in the headers, also in those of a refusal."""
    body = {"model": call.options.probe_model, "max_tokens": 1, "messages": [{"role": "user", "content": "."}], **more}
    return call.post("/v1/messages", json.dumps(body), headers | {"anthropic-version": "2023-06-01"})


def _owner(call: Call, reply: Reply) -> str:
    return call.owner(reply.header("anthropic-organization-id").text())


def _is_full_login(credential: Credential) -> bool:
    """A setup token looks the same, but lacks the scope to read usage."""
    return is_subscription_token(credential.secret) and credential.renewable and credential.expires_at is not None


ADAPTER = Adapter(
    vendor="anthropic",
    title="Anthropic",
    hosts=("api.anthropic.com",),
    variables=("ANTHROPIC_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY"),
    providers=(
        "anthropic",
        "anthropic-oauth",
        "claude-subscription-directsdk",
        "claude-subscription-directsdk-experimental",
    ),
    overrides=("ANTHROPIC_BASE_URL",),
    methods=(
        Method(
            [usage],
            10 * MINUTE,
            _is_full_login,
            OptIn("anthropic_usage", f"Reads a login's usage under Claude Code's user agent. It is free. {_TERMS}"),
            title="subscription login",
        ),
        Method(
            [subscription_probe],
            15 * MINUTE,
            lambda credential: is_subscription_token(credential.secret),
            OptIn(
                "anthropic_subscription_probe",
                "Sends a one-token message as Claude Code. It uses plan quota, starts a 5-hour window on an idle "
                f"account, and may be billed as extra usage. {_TERMS}",
            ),
            title="any subscription token",
        ),
        Method(
            [key_probe],
            15 * MINUTE,
            lambda credential: credential.secret.starts_with(_KEY_PREFIX),
            OptIn(
                "anthropic_key_probe",
                "Sends a one-token message, which is billed. It shows per-minute rate limits, not spend or balance.",
            ),
            title="API key",
            providers=("anthropic",),
        ),
    ),
)
