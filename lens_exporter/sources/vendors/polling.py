"""Ask one account, and work out its next state. The caller keeps the state and decides when to run."""

import logging
from collections.abc import Callable, Iterable
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from lens_exporter.sources.vendors.accounts import Account, Obstacle
from lens_exporter.sources.vendors.adapter import Call
from lens_exporter.sources.vendors.client import Client
from lens_exporter.sources.vendors.readings import NO_PLAN, Reading, Status, VendorError, public_id
from lens_exporter.sources.vendors.reply import bad_reply
from lens_exporter.sources.vendors.schedule import next_due

log = logging.getLogger(__name__)

Figure = TypeVar("Figure")
MOST_FIGURES = 32  # of a kind in one reply, as their names become labels
_EXPIRY_MARGIN = 30  # seconds, so that a token does not expire on its way


class AccountState(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is kept of an account across restarts. It holds no secret, and `msgspec.json` stores it."""

    status: Status | None = None  # of the last poll
    detail: str = ""
    readings: tuple[Reading, ...] = ()  # the last good one of each route
    asked_at: float = 0
    due_at: float = 0
    failures: int = 0
    asked_with: str = ""  # tells whether the credential has changed since
    charged: bool = False
    lacks_permission: bool = False


def obstacle(account: Account, state: AccountState, now: float) -> Obstacle | None:
    """The reason why no request may be sent now, if there is one."""
    if account.obstacle:
        return account.obstacle
    if state.charged and (opt_in := account.adapter.if_charged) and opt_in.name not in account.options.opt_ins:
        return Obstacle(Status.OPT_IN_NEEDED, f"a poll was charged, so it needs the opt-in {opt_in.name}")
    expires_at = account.credential.expires_at
    if expires_at is not None and expires_at <= now + _EXPIRY_MARGIN:
        return Obstacle(Status.EXPIRED, "the login has expired; Hermes renews it when it next uses it")
    return None


def is_due(account: Account, state: AccountState, now: float) -> bool:
    if account.method is None or obstacle(account, state, now):
        return False
    if state.asked_with != _version(account):
        mended = state.status in (Status.UNAUTHORIZED, Status.UNREADABLE) and not account.method.opt_in
        if mended or not account.adapter.hosts:
            return True
    # A last poll in the future counts too. Otherwise a clock that was once a year ahead would stop polls for a year.
    return abs(now - state.asked_at) >= state.due_at - state.asked_at


def claim(account: Account, state: AccountState, now: float) -> AccountState:
    """Store this before `poll`, so that a crash in the middle does not repeat the request at the next start."""
    interval = account.method.interval if account.method else 0
    due_at = next_due(now, interval, state.failures, 0, 0)
    return replace(state, asked_at=now, due_at=due_at, asked_with=_version(account))


def poll(account: Account, state: AccountState, client: Client, now: float, chance: float) -> AccountState:
    """Asks the vendor, unless there is an obstacle. It never raises. `chance` is a random number from 0 to 1."""
    if account.method is None or obstacle(account, state, now):
        return state
    call = Call(account.adapter, account.credential, account.options, client, now)
    routes = {route.__name__: route for route in account.method.routes}
    fresh: dict[str, Reading] = {}
    errors: dict[str, VendorError] = {}
    for name, route in routes.items():
        try:
            fresh[name] = _read(route, call)
        except VendorError as error:
            errors[name] = error
            if error.status is Status.RATE_LIMITED:
                break

    # It is no failure if a key may read one route but not another.
    closed = {name for name, error in errors.items() if error.refused and fresh}
    failed = [error for name, error in errors.items() if name not in closed]
    failure = next((error for error in failed if error.status is Status.RATE_LIMITED), failed[0] if failed else None)
    kept = {
        each.route: each for each in state.readings if each.route not in closed and (each.route in routes or not fresh)
    }
    failures = state.failures + 1 if failure else 0
    state = AccountState(
        status=failure.status if failure else Status.OK,
        detail="; ".join(f"{name}: {error}" for name, error in errors.items()),
        readings=tuple((kept | fresh).values()),
        asked_at=now,
        due_at=next_due(now, account.method.interval, failures, call.retry_after, chance),
        failures=failures,
        asked_with=_version(account),
        charged=state.charged or call.charged,
        lacks_permission=bool(failed) and all(error.lacks_permission for error in failed),
    )
    log.debug("polled %s account %s: %s %s", account.vendor, account.id, state.status, state.detail)
    return state


def _read(route: Callable[[Call], Reading], call: Call) -> Reading:
    try:
        reading = route(call)
    except VendorError:
        raise
    except Exception as error:  # its message may quote the reply or the key
        raise bad_reply(f"a bug in lens-exporter, please report it: {type(error).__name__}") from None
    if not reading.has_figures() and reading.plan != NO_PLAN:
        raise bad_reply("the reply has no figure that this version knows")
    if len(call.key) >= 16 and _letters(call.key) in _letters(msgspec.json.encode(reading).decode()):
        raise bad_reply("the reply repeats the credential")
    reading = replace(reading, route=route.__name__, at=call.now).current(call.now)
    # Where a reply describes one window twice, the larger share is the true one.
    quotas = sorted(reading.quotas, key=lambda each: (-each.used, each.resets_at is None))
    return replace(
        reading,
        quotas=_distinct(quotas, lambda each: each.name),
        balances=_distinct(reading.balances, lambda each: each.unit),
        spend=_distinct(reading.spend, lambda each: f"{each.window} {each.unit}"),
        counts=_distinct(reading.counts, lambda each: each.name),
    )


def _distinct(figures: Iterable[Figure], name_of: Callable[[Figure], str]) -> tuple[Figure, ...]:
    first: dict[str, Figure] = {}
    for figure in figures:
        first.setdefault(name_of(figure), figure)
    return tuple(first.values())[:MOST_FIGURES]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _version(account: Account) -> str:
    secrets = account.credential.secret, *account.credential.companions.values()
    return public_id(account.vendor, " ".join([account.credential.host, *(each.fingerprint() for each in secrets)]))
