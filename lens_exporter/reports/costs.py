"""Usage added up, with the three kinds of cost kept apart."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from lens_exporter.ledger.periods import Booked
from lens_exporter.model.usage import NOTHING, Amounts, Billing, Charge
from lens_exporter.reports.wording import joined, tokens, usd

K = TypeVar("K", bound=Hashable)


class Priced(NamedTuple):
    booked: Booked
    charge: Charge


class Costs(NamedTuple):
    """A price is None where none of the usage has one of that kind."""

    used: Amounts = NOTHING
    cash: float | None = None
    list_price: float | None = None  # of subscription and unpriced use
    priceless_tokens: float = 0  # for which not even a list price is known

    @property
    def tokens(self) -> float:
        return sum(self.used.lanes())

    @property
    def dollars(self) -> float:
        """Only to rank by."""
        return (self.cash or 0) + (self.list_price or 0)

    @property
    def cache_hit_ratio(self) -> float | None:
        prompt = self.tokens - self.used.output
        return self.used.cache_read / prompt if prompt else None

    def __str__(self) -> str:
        return (
            joined(
                [
                    "" if self.cash is None else f"{usd(self.cash)} in cash",
                    f"{usd(self.list_price)} at list price (not cash)" if self.list_price else "",
                    f"{tokens(self.priceless_tokens)} tokens with no known price" if self.priceless_tokens else "",
                ]
            )
            or "nothing that Hermes recorded"
        )


def total(usage: Iterable[Priced]) -> Costs:
    amounts, cash, list_prices, priceless = [NOTHING], [], [], 0.0
    for booked, (billing, _, dollars) in usage:
        amounts.append(booked.used)
        if dollars is None:
            priceless += sum(booked.used.lanes())
        elif billing is Billing.METERED:
            cash.append(dollars)
        else:
            list_prices.append(dollars)
    used = Amounts._make(map(sum, zip(*amounts, strict=True)))
    return Costs(used, sum(cash) if cash else None, sum(list_prices) if list_prices else None, priceless)


def totals_by(usage: Iterable[Priced], key: Callable[[Priced], K]) -> dict[K, Costs]:
    """The dearest first. A key with no usage has empty costs."""
    groups = defaultdict(list)
    for each in usage:
        groups[key(each)].append(each)
    sums = [(name, total(group)) for name, group in groups.items()]
    return defaultdict(Costs, sorted(sums, key=lambda each: (-each[1].dollars, -each[1].tokens)))
