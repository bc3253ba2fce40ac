"""Make a figure where the vendor gave its value, and None where it did not."""

from lens_exporter.sources.vendors.periods import Period
from lens_exporter.sources.vendors.readings import USD, Balance, Count, Quota, Spend
from lens_exporter.sources.vendors.reply import Json


def quota(
    name: str,
    used: float | None,
    span: float | None = None,
    resets_at: float | None = None,
    *,
    limit: float | None = None,
    unit: str = "",
    model: str = "",
    of_key: bool = False,
) -> Quota | None:
    return None if used is None else Quota(name, used, span, resets_at, limit, unit, model, of_key=of_key)


def at_least_full(used: float | None) -> float:
    """The share of a quota that the vendor says is used up, whatever its figure says."""
    return max(used or 0, 1)


def balance(amount: float | None, unit: str) -> Balance | None:
    return None if amount is None else Balance(amount, unit)


def money_balance(amount: Json, currency: Json) -> Balance | None:
    return balance(amount.number(), currency.currency()) if amount else None


def spend(
    window: str, amount: float | None, period: Period | None, unit: str = USD, *, of_key: bool = False
) -> Spend | None:
    starts_at, resets_at = period or (None, None)
    return None if amount is None else Spend(window, amount, unit, starts_at, resets_at, of_key=of_key)


def count(
    name: str, value: float | None, unit: str = "", resets_at: float | None = None, *, of_key: bool = False
) -> Count | None:
    return None if value is None else Count(name, value, unit, resets_at, of_key)
