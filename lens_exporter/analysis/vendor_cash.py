"""The cash that each vendor account says was spent in a day or month, each figure once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lens_exporter.analysis.account_record import AccountKey, AccountRecord, Trail
from lens_exporter.analysis.budget_projection import Source
from lens_exporter.analysis.meter import Meter
from lens_exporter.common.clock import DAY
from lens_exporter.sources.vendors.accounts import Account
from lens_exporter.sources.vendors.periods import Period
from lens_exporter.sources.vendors.readings import USD
from lens_exporter.sources.vendors.standing import label_of


class CashFigure(NamedTuple):
    account: str  # its label
    source: Source
    spent: float
    daily_pace: float | None
    read_at: float
    is_whole: bool  # otherwise at least this much was spent
    profiles: frozenset[str] = frozenset()
    credentials: frozenset[str] = frozenset()  # the ids of those that it covers


def cash_figures(
    accounts: Sequence[Account],
    records: Mapping[AccountKey, AccountRecord],
    aliases: Mapping[str, str],
    period_name: str,
    period: Period,
) -> dict[str, list[CashFigure]]:
    """By vendor. A key that was replaced keeps its own figure until the period ends: its money was spent."""
    held = {(each.vendor, each.id): each for each in accounts}
    labels = {key: label_of(each, records.get(key, AccountRecord()).state, aliases) for key, each in held.items()}
    by_key: dict[str, list[CashFigure]] = defaultdict(list)
    by_account: dict[tuple[str, str], list[CashFigure]] = defaultdict(list)
    for key, record in sorted(records.items()):
        (vendor, credential), trail = key, record.trails.get(period_name, Trail())
        if trail.meter and trail.meter.total.of_key and period.start <= trail.meter.read_at < period.end:
            if figure := _metered(credential, record, trail.meter):
                by_key[vendor].append(_held_by(figure, [held[key]]) if key in held else figure._replace(daily_pace=0))
        # Any other credential that is gone is left out, as the one that replaced it may report the same account.
        elif key in held and (figure := _of_account(labels[key], record, trail, period)):
            by_account[vendor, labels[key]].append(figure)

    figures: dict[str, list[CashFigure]] = defaultdict(list)
    for (vendor, label), same in by_account.items():
        best = max(same, key=lambda each: (each.is_whole, each.spent))
        members = [each for key, each in held.items() if each.vendor == vendor and labels[key] == label]
        figures[vendor].append(_held_by(best, members))
    # A vendor's figures by key replace those by account, or the same spend would count twice.
    return {**figures, **by_key}


def _held_by(figure: CashFigure, accounts: Sequence[Account]) -> CashFigure:
    profiles = frozenset(name for each in accounts for name in each.profiles)
    return figure._replace(profiles=profiles, credentials=frozenset(each.id for each in accounts))


def _of_account(label: str, record: AccountRecord, trail: Trail, period: Period) -> CashFigure | None:
    meter, drawdown = trail.meter, trail.cash_drawdown
    metered = _metered(label, record, meter) if meter and period.start <= meter.read_at < period.end else None
    if not (drawdown and drawdown.measures(period)):
        return metered
    # A plan's extra usage may or may not include what was drawn from its wallet, so the larger counts, never both.
    has_wallet = any(each.extra_usage for each in record.state.readings)
    if metered and not (has_wallet and drawdown.spent > metered.spent):
        return metered
    # Never whole: it misses what came before its first reading, and what a top-up hid.
    return CashFigure(label, Source.DRAWDOWN, drawdown.spent, drawdown.daily_pace(), drawdown.last_at, False)


def _metered(label: str, record: AccountRecord, meter: Meter) -> CashFigure | None:
    is_whole = meter.is_whole and not meter.total.lower_bound
    if not (is_whole or meter.spent):
        return None
    pace = _pace_of_week(record)
    return CashFigure(label, Source.VENDOR, meter.spent, pace, meter.read_at, is_whole, frozenset(record.profiles))


def _pace_of_week(record: AccountRecord) -> float | None:
    """The vendor's spend this week, divided by the days that have passed. None on the week's first day."""
    for reading in record.state.readings:
        for spend in reading.spend:
            if (spend.window, spend.unit) == ("week", USD) and spend.starts_at and reading.at - spend.starts_at >= DAY:
                return spend.amount / ((reading.at - spend.starts_at) / DAY)
    return None
