"""Usage added up into cash, list price and tokens, at the config's present prices."""

from collections.abc import Iterable
from typing import NamedTuple

from lens_exporter.common.clock import DAY
from lens_exporter.ledger.usage import DailyUsage
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import NOTHING, Amounts, Billing, Pricer


class Spend(NamedTuple):
    """A price is None where none of the usage has one of that kind."""

    cash: float | None = None
    list_price: float | None = None
    used: Amounts = NOTHING


def priced(usage: Iterable[DailyUsage], pricer: Pricer, profile: Profile) -> Spend:
    cash, list_price, total = Spend()
    for day, route, recorded, used in usage:
        billing, _, usd = pricer.charge(profile, route, recorded, used, day * DAY)
        total = total.plus(used)
        if usd is not None and billing is Billing.METERED:
            cash = (cash or 0) + usd
        elif usd is not None:
            list_price = (list_price or 0) + usd
    return Spend(cash, list_price, total)
