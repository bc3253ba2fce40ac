"""Tokens, prices and money."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple, Protocol

from msgspec import Struct

from lens_exporter.model.profiles import Profile

LANES = ("input", "cache_read", "cache_write", "output")
# Over three times the dearest list price, which is $600 for a million tokens.
MOST_USD_A_TOKEN = 0.002
# Far above any fee for a request or an image, which can make a tiny call dear by the token.
MOST_USD_A_CALL = 25


class Amounts(NamedTuple):
    """What Hermes accounts for. `input` excludes both caches; `reasoning` is part of `output`."""

    calls: float = 0
    input: float = 0
    cache_read: float = 0
    cache_write: float = 0
    output: float = 0
    reasoning: float = 0
    cost: float = 0

    def lanes(self) -> tuple[float, ...]:
        return self[1:5]

    def has_impossible_cost(self) -> bool:
        """True if neither a price by the token nor a fee by the call explains it. Without tokens, nobody can tell."""
        if self.cost <= MOST_USD_A_CALL * max(self.calls, 1):
            return False
        return 0 < MOST_USD_A_TOKEN * sum(self.lanes()) < self.cost

    def plus(self, other: "Amounts") -> "Amounts":
        return Amounts._make([mine + theirs for mine, theirs in zip(self, other, strict=True)])


NOTHING = Amounts()


def added_up(amounts: Iterable[Amounts]) -> Amounts:
    return Amounts._make(map(sum, zip(NOTHING, *amounts, strict=True)))


class Recorded(StrEnum):
    """What Hermes says of a cost, before the user's prices and subscription marks."""

    ACTUAL = "actual"
    ESTIMATED = "estimated"
    INCLUDED = "included"
    UNKNOWN = "unknown"
    IMPOSSIBLE = "impossible"  # a cost that cannot be true, which is treated as unknown


class Billing(StrEnum):
    METERED = "metered"
    INCLUDED = "included"
    UNPRICED = "unpriced"


class PaidBy(StrEnum):
    """What a profile's credentials for Anthropic are."""

    SUBSCRIPTION = "subscription"  # all of them
    API_KEY = "api_key"  # at least one
    NO_CREDENTIAL = "no_credential"  # any use is cash, on a key from Hermes's own environment


class Route(NamedTuple):
    model: str
    provider: str
    named_subscription: bool = False  # its provider or address says "subscription"
    subscription_token: bool = False  # at the time, its profile had only a subscription's credentials for it


class Rates(NamedTuple):
    """USD per million tokens, in the order of `LANES`."""

    input: float
    cache_read: float
    cache_write: float
    output: float

    def price(self, used: Amounts) -> float:
        return sum(tokens * rate for tokens, rate in zip(used.lanes(), self, strict=True)) / 1e6


class Charge(NamedTuple):
    """`usd` is cash when metered, otherwise the list price, or None where none is known."""

    billing: Billing
    basis: str
    usd: float | None


class Terms(NamedTuple):
    """What a route's tokens cost, whatever Hermes recorded: the user's own rates, or else the list's."""

    rates: Rates | None
    is_plan: bool


class Pricer(Protocol):
    def charge(self, profile: Profile, route: Route, recorded: Recorded, used: Amounts, at: float) -> Charge: ...
    def terms(self, profile: Profile, route: Route, at: float) -> Terms: ...


class UsageKind(NamedTuple):
    """All that usage is filed under, apart from its profile, session and time."""

    route: Route
    task: str
    source: str
    project: str
    recorded: Recorded
    billing: Billing
    basis: str


class UsageRow(Struct, gc=False):
    """Running sums in Hermes's store. `used.cost` is the estimate."""

    key: int
    route: Route
    task: str
    in_session_total: bool
    used: Amounts
    actual_cost: float
    status: Recorded  # of the latest call only
    first_seen: float | None
    last_seen: float | None
