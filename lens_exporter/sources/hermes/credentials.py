"""The keys and logins that one profile holds, and where Hermes sends them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lens_exporter.common.errors import SourceError
from lens_exporter.model.profiles import Profile, UnreadableFact
from lens_exporter.sources.hermes.auth_file import (
    AuthStore,
    Held,
    KeyMark,
    KeyStatus,
    decode_anthropic_login,
    decode_auth,
    token_expiry,
)
from lens_exporter.sources.hermes.config_file import Endpoints, config_file, provider_id
from lens_exporter.sources.hermes.env_file import as_text, decode_env, expand
from lens_exporter.sources.hermes.secret import NO_SECRET, Secret, https_host
from lens_exporter.sources.hermes.small_files import TEXT_SIZE_LIMIT, Document, SmallFile, refresh_all, unreadable_in

_PIPE_REMEDY = "Name its keys in the exporter's config."


class NamedKey(NamedTuple):
    """Where the exporter finds a value that Hermes gets from outside `.env`. As in Hermes, `.env` outranks it."""

    name: str  # as it would be in `.env`
    file: Path | None = None
    variable: str = ""  # of the exporter's own environment, where there is no file
    profile: str = ""  # empty for every profile


@dataclass(frozen=True, slots=True)
class ProfileCredentials:
    profile: Profile
    env: Mapping[str, Secret] = field(default_factory=dict)
    auth: AuthStore = field(default_factory=AuthStore)
    anthropic_login: Held | None = None
    endpoints: Endpoints = field(default_factory=Endpoints)
    environ: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    # While one of these is false, we cannot tell where Hermes sends a key.
    env_known: bool = False
    auth_known: bool = False
    routes_known: bool = False
    is_whole: bool = False  # every file that can hold a credential has been read

    def key(self, variable: str) -> Secret:
        return self.env.get(variable, NO_SECRET).as_key()

    def knows_credentials_of(self, provider: str) -> bool:
        """False if an unreadable file or field may hide one of them."""
        return self.env_known and self.auth_known and self.auth.is_sure_of(provider)

    def override_hosts(self, variables: Sequence[str]) -> list[str]:
        """Our own environment counts here, as Hermes may share it. It can hold a key back, but never supplies one."""
        addresses = (self.env.get(each, Secret(self.environ.get(each, ""))) for each in variables)
        return [https_host(address.reveal()) for address in addresses if address]

    def model_hosts(self, provider: str) -> list[str]:
        written = expand(self.endpoints.model_provider.reveal(), self.env, self.environ)
        address = expand(self.endpoints.model_address.reveal(), self.env, self.environ)
        applies = written.is_reference() or provider_id(written.reveal()) == provider
        return [https_host(address.reveal())] if address and applies else []

    def held(self, provider: str, variables: Sequence[str]) -> list[Held]:
        """The provider's credentials, each once, without those that the user removed or the vendor revoked."""
        rows = list(self.auth.pool.get(provider, ()))
        found = []
        for original in self._originals(provider, variables, rows):
            mirror = next((row for row in rows if row.source == original.source), None)
            if mirror:
                rows.remove(mirror)
            found.append(_merged(original, mirror) if mirror else original)
        suppressed = self.auth.suppressed.get(provider, ())
        return [each for each in found + rows if not each.dead and each.source not in suppressed]

    def key_marks(self, provider: str) -> list[KeyMark]:
        """The pool's keys, without those that the user removed. A key that was replaced since loses its mark."""
        marks = []
        for mark in self.auth.marks.get(provider, ()):
            if mark.source not in self.auth.suppressed.get(provider, ()):
                key = self.key(mark.source.removeprefix("env:")) if mark.source.startswith("env:") else NO_SECRET
                is_replaced = key and not key.is_reference() and mark.fingerprint not in ("", key.fingerprint())
                marks.append(mark._replace(status=KeyStatus.OK) if is_replaced else mark)
        return marks

    def _originals(self, provider: str, variables: Sequence[str], rows: Sequence[Held]) -> Iterator[Held]:
        referred = [row.source.removeprefix("env:") for row in rows if row.source.startswith("env:")]
        for variable in dict.fromkeys([*variables, *referred]):
            if key := self.key(variable):
                secret = NO_SECRET if key.is_reference() else key
                yield Held(f"env:{variable}", secret, key.fingerprint(), expires_at=token_expiry(secret))
        if login := self.anthropic_login if provider == "anthropic" else self.auth.logins.get(provider):
            yield login


def _merged(original: Held, row: Held) -> Held:
    """One credential, from where Hermes got it and the row of the pool that mirrors it."""
    hosts, is_in_doubt = original.hosts + row.hosts, original.is_in_doubt or row.is_in_doubt
    original, row = original._replace(is_in_doubt=is_in_doubt), row._replace(is_in_doubt=is_in_doubt)
    if not original.secret:  # the row knows the fingerprint of the key that a reference stands for
        return row._replace(fingerprint=row.fingerprint or original.fingerprint)
    if row.secret and (row.expires_at or 0) > (original.expires_at or 0):
        same_user = row.secret.claims().get("sub") == original.secret.claims().get("sub")
        return row._replace(hosts=hosts, account_id=original.account_id if same_user else row.account_id)
    dead = row.dead and row.fingerprint in ("", original.fingerprint)  # a replacement deserves a try
    return original._replace(hosts=hosts, pool_id=row.pool_id, dead=dead)


class CredentialsReader:
    """Keeps the last good credentials of one profile."""

    def __init__(
        self, profile: Profile, named_keys: Sequence[NamedKey] = (), environ: Mapping[str, str] = os.environ
    ) -> None:
        home, self._environ = profile.home, environ
        secret_file = partial(Document, size_limit=TEXT_SIZE_LIMIT, remedy=_PIPE_REMEDY)
        self._env: Document[dict[str, Secret]] = secret_file(
            home / ".env", partial(decode_env, environ=environ), {}, load=as_text, shapes=(str,)
        )
        self._auth: Document[AuthStore] = secret_file(home / "auth.json", decode_auth, AuthStore())
        self._anthropic: Document[Held | None] = secret_file(
            home / ".anthropic_oauth.json", decode_anthropic_login, None
        )
        self._config = config_file(home)
        self._named = [key for name in (profile.name, "") for key in named_keys if key.profile == name]
        self._key_files = {
            key.file: SmallFile(key.file, _parse_key, NO_SECRET, TEXT_SIZE_LIMIT, _PIPE_REMEDY)
            for key in self._named
            if key.file
        }
        self._secret_files: list[SmallFile[Any]] = [self._env, self._auth, self._anthropic, *self._key_files.values()]
        self.credentials = ProfileCredentials(profile)

    @property
    def unreadable(self) -> list[UnreadableFact]:
        return unreadable_in(self._env, self._auth, self._anthropic)

    def refresh(self) -> None:
        """Raises SourceError for the files that cannot be read, after taking what the others hold.

        `credentials` stays the same object for as long as no file changes.
        """
        with suppress(SourceError):  # the collector of the profile's settings reports that one
            refresh_all([self._config], self._take)
        refresh_all(self._secret_files, self._take)

    def _take(self) -> None:
        self.credentials = ProfileCredentials(
            self.credentials.profile,
            self._env_with_named_keys(),
            self._auth.content,
            self._anthropic.content,
            self._config.content.endpoints,
            self._environ,
            env_known=self._env.known,
            auth_known=self._auth.known,
            routes_known=self._auth.known and self._config.known,
            is_whole=all(file.known for file in self._secret_files),
        )

    def _env_with_named_keys(self) -> dict[str, Secret]:
        env, taken = dict(self._env.content), set()
        for key in self._named:
            present = env.get(key.name, NO_SECRET).as_key()
            if key.name not in taken and (not present or present.is_reference()):
                value = self._key_files[key.file].content if key.file else Secret(self._environ.get(key.variable, ""))
                env[key.name] = value or Secret(f"${{{key.name}}}")  # configured, but unreadable
                taken.add(key.name)
        return env


def _parse_key(content: bytes) -> Secret:
    return Secret(as_text(content))
