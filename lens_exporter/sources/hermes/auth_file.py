"""A profile's `auth.json` and `.anthropic_oauth.json`. Refresh tokens and labels are never kept."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from lens_exporter.sources.hermes.cells import name
from lens_exporter.sources.hermes.secret import NO_SECRET, Secret, https_host

OWN_LOGIN, ANTHROPIC_LOGIN, CLAUDE_CODE_LOGIN = "device_code", "hermes_pkce", "claude_code"


class Held(NamedTuple):
    """A key or login as one profile holds it."""

    source: str
    secret: Secret = NO_SECRET  # empty where Hermes gets it from a place that we cannot read
    fingerprint: str = ""
    pool_id: str = ""
    is_login: bool = False
    renewable: bool = False
    expires_at: float | None = None
    hosts: tuple[str, ...] = ()  # where Hermes sends it
    account_id: Secret = NO_SECRET
    dead: bool = False


@dataclass(frozen=True, slots=True)
class AuthStore:
    """Each by provider."""

    logins: dict[str, Held] = field(default_factory=dict)
    pool: dict[str, list[Held]] = field(default_factory=dict)
    suppressed: dict[str, set[str]] = field(default_factory=dict)
    detected_hosts: dict[tuple[str, str], str] = field(default_factory=dict)  # and by the key's fingerprint


def parse_auth(content: bytes) -> AuthStore:
    document, store = _document(content), AuthStore()
    for provider, entry in _object(document, "providers").items():
        login = _held(provider, OWN_LOGIN, _object(entry) | _object(entry, "tokens") | {"auth_type": "oauth"})
        if login.secret:
            store.logins[provider] = login
        detected = _object(entry, "detected_endpoint")
        if address := _text(detected, "base_url"):
            store.detected_hosts[provider, _text(detected, "key_hash")] = https_host(address)
    for provider, rows in _object(document, "credential_pool").items():
        if isinstance(rows, list):
            store.pool[provider] = [
                _held(provider, name(row.get("source")) or "manual", row) for row in rows if _object(row)
            ]
    for provider, sources in _object(document, "suppressed_sources").items():
        if isinstance(sources, list):
            store.suppressed[provider] = set(map(name, sources))
    return store


def parse_anthropic_login(content: bytes) -> Held | None:
    document = _document(content)
    names = {"access_token": "accessToken", "refresh_token": "refreshToken", "expires_at_ms": "expiresAt"}
    row = {ours: document.get(theirs) for ours, theirs in names.items()}
    login = _held("anthropic", ANTHROPIC_LOGIN, row | {"auth_type": "oauth"})
    return login if login.secret else None


def token_expiry(token: Secret) -> float | None:
    return _seconds(token.claims().get("exp"))


def _held(provider: str, source: str, row: dict[str, Any]) -> Held:
    # Old versions left a copy of a borrowed secret in its row, which may since have been withdrawn.
    borrowed = source.startswith("env:") or source == CLAUDE_CODE_LOGIN
    secret = NO_SECRET if borrowed else Secret(_text(row, "access_token")).as_key()
    expiries = token_expiry(secret), _seconds(row.get("expires_at_ms"), 1000), _iso_time(_text(row, "expires_at"))
    # Nous's `base_url` is for inference. Its login belongs to the portal.
    address = _text(row, "portal_base_url" if provider == "nous" else "base_url")
    return Held(
        source=source,
        secret=secret,
        fingerprint=secret.fingerprint() if secret else _text(row, "secret_fingerprint").removeprefix("sha256:"),
        pool_id=_text(row, "id"),
        is_login=row.get("auth_type") == "oauth" or source in (OWN_LOGIN, ANTHROPIC_LOGIN, CLAUDE_CODE_LOGIN),
        renewable=bool(row.get("refresh_token")),
        expires_at=min((at for at in expiries if at is not None), default=None),
        hosts=(https_host(address),) if address else (),
        account_id=Secret(_text(row, "account_id")),
        dead=row.get("last_status") == "dead",
    )


def _document(content: bytes) -> dict[str, Any]:
    document = json.loads(content)
    if not isinstance(document, dict):
        raise ValueError("not an object")
    return document


def _object(value: object, key: str | None = None) -> dict[str, Any]:
    if key and isinstance(value, dict):
        value = value.get(key)
    return value if isinstance(value, dict) else {}


def _text(row: dict[str, Any], key: str) -> str:
    return value.strip() if isinstance(value := row.get(key), str) else ""


def _seconds(value: object, per_second: int = 1) -> float | None:
    if isinstance(value, int | float | str):
        with suppress(ValueError, OverflowError):
            return seconds if (seconds := float(value) / per_second) > 0 else None
    return None


def _iso_time(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
