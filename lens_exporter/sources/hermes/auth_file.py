"""A profile's `auth.json` and `.anthropic_oauth.json`. Refresh tokens and labels are never kept."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.sources.hermes.cells import name
from lens_exporter.sources.hermes.fields import Fields, anything, count, number, scalar, text, texts
from lens_exporter.sources.hermes.secret import NO_SECRET, Secret, https_host

OWN_LOGIN, ANTHROPIC_LOGIN, CLAUDE_CODE_LOGIN = "device_code", "hermes_pkce", "claude_code"
_LOGIN_SOURCES = {"minimax-oauth": "oauth"}  # what the pool calls a provider's own login, if not OWN_LOGIN
_LOGINS = (OWN_LOGIN, ANTHROPIC_LOGIN, CLAUDE_CODE_LOGIN, *_LOGIN_SOURCES.values())
# The fields of a row, beside its address, that can rule out sending its secret.
_GUARDS = ("access_token", "auth_type", "last_status", "expires_at", "expires_at_ms")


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
    is_in_doubt: bool = False  # a field that could forbid its use is unreadable


class KeyStatus(StrEnum):
    OK = "ok"
    EXHAUSTED = "exhausted"
    DEAD = "dead"


class KeyMark(NamedTuple):
    """How a key of the pool last fared."""

    identity: str  # the same in each profile that has the key. It is never shown
    source: str
    fingerprint: str
    status: KeyStatus
    marked_at: float | None
    resets_at: float | None
    http_status: int | None


@dataclass(frozen=True, slots=True)
class AuthStore:
    """What `auth.json` holds. Each mapping is keyed by provider."""

    logins: dict[str, Held] = field(default_factory=dict)
    pool: dict[str, list[Held]] = field(default_factory=dict)
    marks: dict[str, list[KeyMark]] = field(default_factory=dict)
    suppressed: dict[str, set[str]] = field(default_factory=dict)
    detected_hosts: dict[tuple[str, str], str] = field(default_factory=dict)  # and by the key's fingerprint
    in_doubt: set[str] = field(default_factory=set)  # providers with an unreadable part that could hold any key back
    is_all_in_doubt: bool = False

    def is_sure_of(self, provider: str) -> bool:
        return not self.is_all_in_doubt and provider not in self.in_doubt


def decode_auth(file: Fields) -> AuthStore:
    logins, pools, suppressions = (file.child(key) for key in ("providers", "credential_pool", "suppressed_sources"))
    store = AuthStore()
    for provider, entry in logins.entries():
        tokens = entry.child("tokens")
        login = _held(
            provider, _LOGIN_SOURCES.get(provider, OWN_LOGIN), entry, tokens if "access_token" in tokens else entry
        )
        if login.secret or login.is_in_doubt:
            store.logins[provider] = login
        detected = entry.child("detected_endpoint")
        if detected.value and (address := detected.need("base_url", text)):
            store.detected_hosts[provider, (detected.need("key_hash", text) or "").strip()] = https_host(address)
        if not detected.is_whole or tokens.failed() or entry.failed():
            store.in_doubt.add(provider)
    for provider, listing in pools.entries():
        rows = listing.elements()
        held = [_held(provider, name(row.get("source", text)) or "manual", row, row) for row in rows]
        store.pool[provider] = [each for each, row in zip(held, rows, strict=True) if row.value and not row.failed()]
        store.marks[provider] = [_mark(each, row) for each, row in zip(held, rows, strict=True) if row.value]
        # A row with no known source may be the one that points a key from `.env` at another host.
        if listing.failed() or any(row.failed("source") for row in rows):
            store.in_doubt.add(provider)
    for provider, sources in suppressions.entries():
        try:
            store.suppressed[provider] = set(map(name, texts(sources.value or [])))
        except ValueError:
            sources.note()
            store.in_doubt.add(provider)
    return replace(store, is_all_in_doubt=logins.failed() or pools.failed() or suppressions.failed())


def decode_anthropic_login(file: Fields) -> Held | None:
    secret = Secret(_stripped(file, "accessToken")).as_key()
    expiries = token_expiry(secret), file.get("expiresAt", _epoch_milliseconds)
    login = Held(
        source=ANTHROPIC_LOGIN,
        secret=secret,
        fingerprint=secret.fingerprint() if secret else "",
        is_login=True,
        renewable=bool(file.get("refreshToken", anything)),
        expires_at=min(filter(None, expiries), default=None),
        is_in_doubt=not file.is_whole,
    )
    return login if login.secret or login.is_in_doubt else None


def token_expiry(token: Secret) -> float | None:
    with suppress(ValueError):
        return number(token.claims().get("exp")) or None
    return None


def _held(provider: str, source: str, row: Fields, tokens: Fields) -> Held:
    """`tokens` is the row itself, or the part of it where some logins keep their tokens."""

    def holder_of(key: str) -> Fields:
        return tokens if key in tokens else row

    # Old versions left a copy of a borrowed secret in its row, which may since have been withdrawn.
    borrowed = source.startswith("env:") or source == CLAUDE_CODE_LOGIN
    secret = NO_SECRET if borrowed else Secret(_stripped(tokens, "access_token")).as_key()
    expiries = (
        token_expiry(secret),
        holder_of("expires_at_ms").get("expires_at_ms", _epoch_milliseconds),
        holder_of("expires_at").get("expires_at", _expiry),
    )
    address_key = _address_key(provider, row)
    address = _stripped(row, address_key)
    return Held(
        source=source,
        secret=secret,
        fingerprint=secret.fingerprint() if secret else _stripped(row, "secret_fingerprint").removeprefix("sha256:"),
        pool_id=(row.get("id", scalar) or "").strip(),
        is_login=row.get("auth_type", text) == "oauth" or source in _LOGINS,
        renewable=bool(holder_of("refresh_token").get("refresh_token", anything)),
        expires_at=min(filter(None, expiries), default=None),
        hosts=(https_host(address),) if address else (),
        account_id=Secret(_stripped(holder_of("account_id"), "account_id")),
        dead=row.get("last_status", text) == "dead",
        is_in_doubt=row.failed(address_key, *_GUARDS) or tokens.failed(*_GUARDS),  # last, once they have been read
    )


def _mark(key: Held, row: Fields) -> KeyMark:
    """A status that is not known counts as `ok`, so that it raises no alarm."""
    status = {each.value: each for each in KeyStatus}.get(row.get("last_status", text) or "", KeyStatus.OK)
    marked_at, http_status = row.get("last_status_at", _mark_time), row.get("last_error_code", count)
    resets_at = row.get("last_error_reset_at", _mark_time)
    if resets_at is None and marked_at:  # Hermes's own rest, where the provider named no time
        resets_at = marked_at + (5 * MINUTE if http_status == 401 else HOUR)
    identity = key.fingerprint or key.pool_id or key.source
    return KeyMark(identity, key.source, key.fingerprint, status, marked_at, resets_at, http_status)


def _mark_time(value: object) -> float | None:
    """Epoch seconds or milliseconds, or an ISO time."""
    try:
        seconds = number(value)
    except ValueError:
        return _expiry(value)
    return seconds / 1000 if seconds > 10**12 else seconds or None


def _address_key(provider: str, row: Fields) -> str:
    if provider == "nous":  # its `base_url` is for inference, and its login belongs to the portal
        return "portal_base_url"
    return "inference_base_url" if provider == "minimax-oauth" and "base_url" not in row else "base_url"


def _stripped(row: Fields, key: str) -> str:
    return (row.get(key, text) or "").strip()


def _epoch_milliseconds(value: object) -> float:
    return number(value) / 1000


def _expiry(value: object) -> float | None:
    """An ISO time, which is in UTC if it has no offset, or epoch seconds."""
    if not isinstance(value, str):
        return number(value)
    if not value.strip():
        return None
    at = datetime.fromisoformat(value.strip())
    return at.replace(tzinfo=at.tzinfo or UTC).timestamp()
