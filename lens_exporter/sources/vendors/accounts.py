"""Find each account once, however many profiles and files hold it, and decide whether it may be asked."""

import platform
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lens_exporter.sources.hermes.auth_file import Held
from lens_exporter.sources.hermes.credentials import ProfileCredentials
from lens_exporter.sources.vendors.adapter import Adapter, Credential, Method, Options
from lens_exporter.sources.vendors.adapters import ADAPTERS
from lens_exporter.sources.vendors.readings import Status, public_id

FindProgram = Callable[[str], str | None]

_ROUTE_UNKNOWN = "a file or field that could point this credential at another host, or withdraw it, cannot be read"


class Obstacle(NamedTuple):
    status: Status
    detail: str


@dataclass(frozen=True, slots=True)
class Account:
    adapter: Adapter = field(repr=False)
    id: str
    profiles: tuple[str, ...]  # those that hold it, or fall back on the root's copy
    credential: Credential
    method: Method | None = field(repr=False)  # None where there is an obstacle
    obstacle: Obstacle | None
    providers: tuple[str, ...]  # the names under which Hermes records its use
    options: Options = field(repr=False)

    @property
    def vendor(self) -> str:
        return self.adapter.vendor


class Withheld(NamedTuple):
    """A credential that is never sent: Hermes uses it with another host, or the vendor has no figure for its kind."""

    vendor: str
    profile: str
    points_elsewhere: bool


class Discovery(NamedTuple):
    accounts: list[Account]
    withheld: list[Withheld]


class _Copy(NamedTuple):
    """A credential as one profile holds it."""

    profile: str
    held: Held
    credential: Credential
    identity: str
    host_is_named: bool  # by Hermes's own settings
    points_elsewhere: bool
    problem: str


def discover(
    profiles: Sequence[ProfileCredentials], options: Options, find_program: FindProgram = shutil.which
) -> Discovery:
    """Groups the profiles' credentials into accounts. It reads no file and sends nothing."""
    found = Discovery([], [])
    for adapter in ADAPTERS:
        copies = [_copy(adapter, each, held, options) for each in profiles for held in held_for(adapter, each)]
        # If any profile sends a key to another host, such as a proxy, the key is that host's and not the vendor's.
        diverted = {copy.held.fingerprint for copy in copies if copy.points_elsewhere} - {""}
        # So a key that one profile may be pointing elsewhere is held back in all of them.
        in_doubt = {copy.held.fingerprint for copy in copies if copy.problem == _ROUTE_UNKNOWN} - {""}
        sendable = []
        for copy in copies:
            if copy.held.fingerprint in in_doubt:
                copy = copy._replace(problem=_ROUTE_UNKNOWN)
            elsewhere = copy.points_elsewhere or copy.held.fingerprint in diverted
            if elsewhere or not (copy.problem or any(method.fits(copy.credential) for method in adapter.methods)):
                found.withheld.append(Withheld(adapter.vendor, copy.profile, elsewhere))
            else:
                sendable.append(copy)
        found.accounts.extend(_account(adapter, group, profiles, options) for group in _by_account(sendable))
        if profiles and not copies and adapter.program and (path := find_program(adapter.program)):
            # The vendor's program has its own key, which is the same for every profile on this machine.
            copy = _Copy("", Held("program"), Credential(program=path), f"program:{platform.node()}", False, False, "")
            everyone = [copy._replace(profile=each.profile.name) for each in profiles]
            found.accounts.append(_account(adapter, everyone, profiles, options))
    return found


def held_for(adapter: Adapter, profile: ProfileCredentials) -> list[Held]:
    """The profile's credentials for this vendor. Hermes uses all keys of a provider, but only a service's first."""
    if adapter.providers:
        return adapter.in_use(profile.held(adapter.providers[0], adapter.variables))
    return profile.held("", adapter.variables)[:1]


def falls_back_on_root(adapter: Adapter, profile: ProfileCredentials) -> bool:
    """Whether Hermes uses the default profile's `auth.json` for this profile. It never uses that one's `.env`."""
    return (
        bool(adapter.providers) and not profile.auth.pool.get(adapter.providers[0]) and not held_for(adapter, profile)
    )


def _copy(adapter: Adapter, profile: ProfileCredentials, held: Held, options: Options) -> _Copy:
    hosts = _named_hosts(adapter, profile, held)
    named = [host for host in hosts if host in adapter.hosts]
    credential = Credential(
        secret=held.secret,
        host=named[0] if named else "",
        companions={name: profile.env[name] for name in adapter.companions if profile.env.get(name)},
        is_login=held.is_login,
        renewable=held.renewable,
        expires_at=held.expires_at,
        account_id=held.account_id,
    )
    if not named:
        credential = replace(credential, host=_default_host(adapter, credential, options))
    identity = _identity(adapter, profile, held, credential)
    problem = _problem(adapter, profile, held, credential)
    is_elsewhere = _is_elsewhere(adapter, credential, hosts)
    return _Copy(profile.profile.name, held, credential, identity, bool(named), is_elsewhere, problem)


def _default_host(adapter: Adapter, credential: Credential, options: Options) -> str:
    choices, chosen = adapter.hosts_for(credential), options.hosts.get(adapter.vendor, "")
    return chosen if chosen in choices else next(iter(choices), "")


def _named_hosts(adapter: Adapter, profile: ProfileCredentials, held: Held) -> list[str]:
    """Every host that Hermes's settings name for this credential, the one that wins first."""
    hosts = profile.override_hosts(adapter.overrides)
    for provider in adapter.providers[:1]:
        if (detected := profile.auth.detected_hosts.get((provider, held.fingerprint))) is not None:
            hosts.append(detected)
        stored = held.hosts if adapter.follows_stored_url else ()
        # Hermes stores the usual address with a key that has no other, and lets `model.base_url` outrank that one.
        hosts += [host for host in stored if not adapter.is_usual_host(host)]
        hosts += profile.model_hosts(provider) if adapter.follows_model_url else ()
        hosts += [host for host in stored if adapter.is_usual_host(host)]
    return hosts


def _is_elsewhere(adapter: Adapter, credential: Credential, hosts: Sequence[str]) -> bool:
    return any(host not in adapter.hosts_for(credential) + adapter.unasked_hosts for host in hosts)


def _problem(adapter: Adapter, profile: ProfileCredentials, held: Held, credential: Credential) -> str:
    """Why the credential cannot be sent; empty if it can."""
    if not held.secret and not held.is_in_doubt:
        return f"Hermes gets this credential ({held.source}) from outside its home"
    if held.is_in_doubt or not _is_route_known(adapter, profile):
        return _ROUTE_UNKNOWN
    for name in adapter.companions if adapter.hosts else ():
        if name not in credential.companions or credential.companions[name].is_reference():
            return f"{name} is not in .env"
    return ""


def _is_route_known(adapter: Adapter, profile: ProfileCredentials) -> bool:
    if not adapter.providers:  # a service, which only `.env` can point elsewhere
        return profile.env_known
    if adapter.follows_model_url and not profile.endpoints.is_model_route_known:
        return False
    return profile.routes_known and profile.knows_credentials_of(adapter.providers[0])


def _identity(adapter: Adapter, profile: ProfileCredentials, held: Held, credential: Credential) -> str:
    """A name for the account. The leading digit ranks it: a lower one lasts longer, and holds on more machines."""
    if adapter.identity and (own := adapter.identity(credential)):
        return f"1 account:{own}"
    if isinstance(subject := held.secret.claims().get("sub"), str) and subject:
        return f"1 user:{subject}"
    rotates = held.is_login and (held.renewable or held.expires_at is not None or not held.secret)
    if not rotates and held.fingerprint:
        return f"4 key:{held.fingerprint}"
    return f"2 row:{held.pool_id}" if held.pool_id else f"3 place:{profile.profile.home}:{held.source}"


def _by_account(copies: Sequence[_Copy]) -> Iterator[list[_Copy]]:
    """Groups the copies. Two are of one account if they share an identity or a secret."""
    groups: list[tuple[set[str], list[_Copy]]] = []
    for copy in copies:
        names, members = {copy.identity, copy.held.fingerprint} - {""}, [copy]
        for other_names, other_members in [*groups]:
            if other_names & {copy.identity, copy.held.fingerprint}:
                groups.remove((other_names, other_members))
                names, members = names | other_names, other_members + members
        groups.append((names, members))
    return (members for _, members in groups)


def _account(
    adapter: Adapter, copies: list[_Copy], profiles: Sequence[ProfileCredentials], options: Options
) -> Account:
    best = max(copies, key=lambda copy: _preference(adapter, copy))
    names = {copy.profile for copy in copies}
    lenders = {copy.profile for copy in copies if not copy.held.source.startswith("env:")}
    names |= {
        each.profile.name
        for each in profiles
        if each.profile.root_name in lenders
        and falls_back_on_root(adapter, each)
        and not _is_elsewhere(adapter, best.credential, _named_hosts(adapter, each, best.held))
    }
    fitting = [method for method in adapter.methods if method.fits(best.credential)]
    account = Account(
        adapter=adapter,
        id=public_id(adapter.vendor, min(copy.identity for copy in copies)),
        profiles=tuple(sorted(names)),
        credential=best.credential,
        method=None,
        obstacle=None,
        providers=(fitting[0].providers if fitting else ()) or adapter.providers,
        options=options,
    )
    # Nobody is told to mend a token that may be held for another purpose, until they opt in.
    if adapter.shared_variables and not any(_is_allowed(method, options) for method in adapter.methods):
        return replace(account, obstacle=_needs_opt_in(adapter.methods))
    if best.problem:
        return replace(account, obstacle=Obstacle(Status.UNREADABLE, best.problem))
    for method in fitting:
        if _is_allowed(method, options):
            return replace(account, method=method)
    return replace(account, obstacle=_needs_opt_in(fitting))


def _preference(adapter: Adapter, copy: _Copy) -> tuple[bool, float, bool, bool]:
    """Of an account's copies, the highest is used. A host other than the usual one was somebody's choice."""
    is_unusual = not adapter.is_usual_host(copy.credential.host)
    return not copy.problem, copy.held.expires_at or 0, copy.host_is_named, is_unusual


def _is_allowed(method: Method, options: Options) -> bool:
    return method.opt_in is None or method.opt_in.name in options.opt_ins


def _needs_opt_in(methods: Sequence[Method]) -> Obstacle:
    wanted = " or ".join(method.opt_in.name for method in methods if method.opt_in)
    return Obstacle(Status.OPT_IN_NEEDED, f"it needs the opt-in {wanted}")
