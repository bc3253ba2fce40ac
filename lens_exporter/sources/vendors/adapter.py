"""What an adapter declares, and what it is given for one poll."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlencode

from lens_exporter.sources.hermes.auth_file import Held
from lens_exporter.sources.hermes.secret import NO_SECRET, Secret
from lens_exporter.sources.vendors.client import Client, Request
from lens_exporter.sources.vendors.readings import Reading, public_id
from lens_exporter.sources.vendors.reply import Reply
from lens_exporter.sources.vendors.schedule import retry_after


@dataclass(frozen=True, slots=True)
class Options:
    """What the user's config says about vendors."""

    opt_ins: frozenset[str] = frozenset()
    probe_model: str = "claude-haiku-4-5-20251001"
    hosts: Mapping[str, str] = field(default_factory=dict)  # the host to use for a vendor, unless Hermes names one


@dataclass(frozen=True, slots=True)
class Credential:
    secret: Secret = NO_SECRET
    host: str = ""
    companions: Mapping[str, Secret] = field(default_factory=dict)
    is_login: bool = False
    renewable: bool = False
    expires_at: float | None = None
    account_id: Secret = NO_SECRET  # stored beside a login
    program: str = ""  # the path of the vendor's own program, which needs no secret from us


class OptIn(NamedTuple):
    name: str
    effect: str  # for the docs: what the user agrees to


class Method(NamedTuple):
    """One way to ask a vendor for figures. Each route is a request that can fail without the others."""

    routes: Sequence[Callable[["Call"], Reading]]
    interval: float
    fits: Callable[[Credential], bool] = lambda credential: bool(credential.secret)
    opt_in: OptIn | None = None
    title: str = ""  # for the docs, where an adapter has several
    providers: tuple[str, ...] = ()  # Hermes's names for the provider, if not the adapter's
    hosts: tuple[str, ...] = ()  # where its kind of key belongs, the usual one first, if not at all of the adapter's
    is_plan: bool | None = None  # whether a plan pays for its kind of key, where the provider sells both kinds


@dataclass(frozen=True, slots=True, kw_only=True)
class Adapter:
    vendor: str
    title: str
    hosts: tuple[str, ...]  # all that it may contact, the usual one first
    methods: tuple[Method, ...]  # the first that fits the credential and is allowed gets used
    variables: tuple[str, ...] = ()  # names in `.env` that hold its key
    shared_variables: tuple[str, ...] = ()  # those of them that people also set for other purposes
    in_use: Callable[[list[Held]], list[Held]] = list  # which of a profile's credentials Hermes would use
    companions: tuple[str, ...] = ()  # names in `.env` that must be set with the key
    providers: tuple[str, ...] = ()  # Hermes's names, the one in `auth.json` first; none for a service
    overrides: tuple[str, ...] = ()  # names in `.env` that point the key at another address
    unasked_hosts: tuple[str, ...] = ()  # official too, but never contacted
    follows_stored_url: bool = True  # whether `base_url` in `auth.json` can point the key elsewhere
    follows_model_url: bool = True  # and whether `model.base_url` in `config.yaml` can
    identity: Callable[[Credential], str] | None = None  # what names the account, where the default is not enough
    program: str = ""  # the vendor's command-line tool, which is run where no profile has a key
    if_charged: OptIn | None = None  # the opt-in that is needed once a poll turns out to cost money

    def hosts_for(self, credential: Credential) -> tuple[str, ...]:
        """The hosts that take this kind of credential, the usual one first."""
        return next((method.hosts for method in self.methods if method.fits(credential)), ()) or self.hosts

    def is_usual_host(self, host: str) -> bool:
        return any(host in (method.hosts or self.hosts)[:1] for method in self.methods)


class Call:
    """One poll of one account."""

    def __init__(self, adapter: Adapter, credential: Credential, options: Options, client: Client, now: float) -> None:
        self._adapter, self._client = adapter, client
        self.credential, self.options, self.now, self.deadline = credential, options, now, client.deadline
        self.retry_after = 0.0
        self.charged = False

    @property
    def key(self) -> str:
        return self.credential.secret.reveal()

    def bearer(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.key}"}

    def get(
        self, path: str, query: Mapping[str, object] | None = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """Sends the key as a bearer token, unless headers are given."""
        return self._send("GET", path + (f"?{urlencode(query, doseq=True)}" if query else ""), headers or self.bearer())

    def post(self, path: str, body: str, headers: Mapping[str, str], content_type: str = "application/json") -> Reply:
        return self._send("POST", path, {**headers, "content-type": content_type}, body.encode())

    def owner(self, vendors_own_id: str) -> str:
        return public_id(self._adapter.vendor, f"owner:{vendors_own_id}") if vendors_own_id else ""

    def _send(self, method: str, path: str, headers: Mapping[str, str], body: bytes | None = None) -> Reply:
        request = Request(method, f"https://{self.credential.host}{path}", headers, body)
        reply = self._client.send(request, self._adapter.hosts)
        self.retry_after = max(self.retry_after, retry_after(reply.headers.get("retry-after", ""), self.now))
        return reply
