"""The cash that each vendor account says was spent in a day or month, each figure once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lens_exporter.analysis.account_record import AccountKey, AccountRecord, Trail
from lens_exporter.analysis.budget_projection import Source
from lens_exporter.facts import DAY
from lens_exporter.vendors.accounts import Account
from lens_exporter.vendors.periods import Period
from lens_exporter.vendors.readings import USD
from lens_exporter.vendors.standing import label_of


class CashFigure(NamedTuple):
    account: str  # its label
    source: Source
    spent: float
    daily_pace: float | None
    read_at: float
    is_whole: bool  # otherwise at least this much was spent
    profiles: frozenset[str]
    credentials: frozenset[str]  # the ids of those that it speaks for


def cash_figures(
    accounts: Sequence[Account],
    records: Mapping[AccountKey, AccountRecord],
    aliases: Mapping[str, str],
    period_name: str,
    period: Period,
) -> dict[str, list[CashFigure]]:
    """By vendor. A key that was replaced keeps its own figure until the period ends: its money was spent."""
    held = {(each.vendor, each.id): each for each in accounts}
    by_label: dict[tuple[str, str], list[CashFigure]] = defaultdict(list)
    for (vendor, credential), record in records.items():
        trail, account = record.trails.get(period_name, Trail()), held.get((vendor, credential))
        if trail.meter and trail.meter.total.of_key:
            label = credential
        elif account:
            label = label_of(account, record.state, aliases)
        else:
            continue  # the credential that replaced it may report the same account
        if figure := _figure(label, credential, account, record, trail, period):
            by_label[vendor, label].append(figure)

    figures: dict[str, list[CashFigure]] = defaultdict(list)
    for (vendor, label), same in sorted(by_label.items()):
        best = max(same, key=lambda each: (each.source is Source.VENDOR, each.is_whole, each.spent))
        sharing = [
            each
            for key, each in held.items()
            if each.vendor == vendor
            and label in (each.id, label_of(each, records.get(key, AccountRecord()).state, aliases))
        ]
        profiles = best.profiles.union(*(each.profiles for each in sharing))
        figures[vendor].append(best._replace(profiles=profiles, credentials=frozenset(each.id for each in sharing)))
    # What a vendor reports as spent has left a balance too.
    return {
        vendor: [each for each in found if each.source is Source.VENDOR] or found for vendor, found in figures.items()
    }


def _figure(
    label: str, credential: str, account: Account | None, record: AccountRecord, trail: Trail, period: Period
) -> CashFigure | None:
    holders = frozenset(account.profiles if account else record.profiles), frozenset([credential])
    meter, drawdown = trail.meter, trail.cash_drawdown
    if meter and period.start <= meter.read_at < period.end:
        is_whole = meter.is_whole and not meter.total.lower_bound
        pace = _pace_of_week(record) if account else 0
        if is_whole or meter.spent:
            return CashFigure(label, Source.VENDOR, meter.spent, pace, meter.read_at, is_whole, *holders)
    elif account and drawdown and drawdown.measures(period):
        # It misses what came before its first reading, and what a top-up hid.
        return CashFigure(
            label, Source.DRAWDOWN, drawdown.spent, drawdown.daily_pace(), drawdown.last_at, False, *holders
        )
    return None


def _pace_of_week(record: AccountRecord) -> float | None:
    """The vendor's week is not seven days old, so dividing by seven would understate. Its first day says too little."""
    for reading in record.state.readings:
        for spend in reading.spend:
            if (spend.window, spend.unit) == ("week", USD) and spend.starts_at and reading.at - spend.starts_at >= DAY:
                return spend.amount / ((reading.at - spend.starts_at) / DAY)
    return None
