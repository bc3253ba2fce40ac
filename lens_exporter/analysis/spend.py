"""What booked usage costs at the config's present prices. Every sum of money outside the counters comes from here."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from datetime import tzinfo
from typing import NamedTuple, TypeVar

from lens_exporter.common.clock import DAY
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.usage_sums import Dimension, UsageSum
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import NOTHING, Amounts, Billing, Pricer, added_up

K = TypeVar("K", bound=Hashable)


class Line(NamedTuple):
    """One line of a bill. The dimensions from `task` to `day` are empty unless they were asked for."""

    profile: str
    model: str
    provider: str
    task: str
    source: str
    project: str
    session: int
    cron_job: str
    user: str
    chat: str
    team: str
    day: str
    billing: Billing
    basis: str
    has_price: bool
    subscription_token: bool  # see `Route`
    used: Amounts
    usd: float  # cash where it is metered, and otherwise the list price; 0 with no price

    @property
    def tokens(self) -> float:
        return sum(self.used.lanes())

    @property
    def cash(self) -> float:
        return self.usd if self.billing is Billing.METERED else 0


class Spend(NamedTuple):
    """Lines added up, with cash and list price kept apart. A price is None where no line has one of that kind."""

    cash: float | None = None
    list_price: float | None = None  # of subscription use and unpriced use
    used: Amounts = NOTHING
    priceless_tokens: float = 0  # for which not even a list price is known

    @property
    def tokens(self) -> float:
        return sum(self.used.lanes())

    @property
    def dollars(self) -> float:
        """Cash and list price together: good for ranking, but not a sum that anyone paid."""
        return (self.cash or 0) + (self.list_price or 0)

    @property
    def cache_hit_ratio(self) -> float | None:
        prompt = self.tokens - self.used.output
        return self.used.cache_read / prompt if prompt else None

    def plus(self, other: "Spend") -> "Spend":
        return Spend(
            sum_of_known([self.cash, other.cash]),
            sum_of_known([self.list_price, other.list_price]),
            self.used.plus(other.used),
            self.priceless_tokens + other.priceless_tokens,
        )


class PricedUsage:
    """Lines of booked usage, always split by profile, model and provider, and also by the dimensions in `by`."""

    def __init__(self, ledger: Ledger, pricer: Pricer, profiles: Sequence[Profile], zone: tzinfo | None = None) -> None:
        """A profile that is not among `profiles` gets the first one's price lists. `zone` is that of the `day`."""
        self._sums, self._pricer, self._zone = ledger.usage_sums, pricer, zone
        self._profiles = {profile.name: profile for profile in profiles}

    def in_period(
        self,
        period: Selection,
        by: Collection[Dimension] = (),
        *,
        by_call: bool = False,
        sessions: Iterable[int] | None = None,
    ) -> list[Line]:
        """See `UsageSums.in_period` for how exact the period is."""
        return self._priced(self._sums.in_period(period, by, by_call=by_call, zone=self._zone, sessions=sessions))

    def of_sessions(self, sessions: Iterable[int], by: Collection[Dimension] = ()) -> list[Line]:
        return self._priced(self._sums.of_sessions(sessions, by))

    def of_family(self, session: int, since: float | None = None) -> Spend:
        """A session with its subagents and continuations: for all time, or since a time within the last day."""
        return total(self._priced(self._sums.of_family(session, since)))

    def _priced(self, sums: Iterable[UsageSum]) -> list[Line]:
        lines = []
        for name, route, recorded, price_day, split, used in sums:
            profile = self._profiles.get(name) or next(iter(self._profiles.values()))._replace(name=name)
            billing, basis, usd = self._pricer.charge(profile, route, recorded, used, price_day * DAY)
            terms = billing, basis, usd is not None, route.subscription_token
            lines.append(Line(name, route.model, route.provider, *split, *terms, used, usd or 0))
        return merged(lines)


def merged(lines: Iterable[Line]) -> list[Line]:
    """Adds up the lines that differ only in their amounts."""
    alike: dict[Hashable, list[Line]] = defaultdict(list)
    for line in lines:
        alike[line[:-2]].append(line)
    return [group[0] if len(group) == 1 else _as_one(group) for group in alike.values()]


def _as_one(lines: Sequence[Line]) -> Line:
    return Line(*lines[0][:-2], added_up([line.used for line in lines]), sum([line.usd for line in lines]))


def total(lines: Iterable[Line]) -> Spend:
    amounts, cash, list_prices, priceless_tokens = [], [], [], 0.0
    for line in lines:
        amounts.append(line.used)
        if not line.has_price:
            priceless_tokens += line.tokens
        elif line.billing is Billing.METERED:
            cash.append(line.usd)
        else:
            list_prices.append(line.usd)
    used = added_up(amounts)
    return Spend(sum(cash) if cash else None, sum(list_prices) if list_prices else None, used, priceless_tokens)


def sum_of_known(figures: Iterable[float | None]) -> float | None:
    known = [each for each in figures if each is not None]
    return sum(known) if known else None


def totals_by(lines: Iterable[Line], key: Callable[[Line], K]) -> dict[K, Spend]:
    """The most expensive first. Looking up a key that has no lines gives an empty `Spend`."""
    groups = defaultdict(list)
    for line in lines:
        groups[key(line)].append(line)
    totals = {name: total(group) for name, group in groups.items()}
    ranked = sorted(totals, key=lambda name: (-totals[name].dollars, -totals[name].tokens))
    return defaultdict(Spend, {name: totals[name] for name in ranked})
