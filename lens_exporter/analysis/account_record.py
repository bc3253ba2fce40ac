"""All that the ledger keeps of one vendor account, and how a poll's readings add to it."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from lens_exporter.analysis.drawdown import Drawdown, follow
from lens_exporter.analysis.meter import Meter, Total, follow_total
from lens_exporter.analysis.windows import WINDOW_OF_PERIOD
from lens_exporter.common.clock import HOUR
from lens_exporter.sources.vendors.periods import Period
from lens_exporter.sources.vendors.polling import MOST_FIGURES, AccountState
from lens_exporter.sources.vendors.readings import USD, Balance, Reading

_LONGEST_GAP_SECONDS = 2 * HOUR

AccountKey = tuple[str, str]  # the vendor, and the credential's id


class Trail(Struct, frozen=True, omit_defaults=True):
    """How the account's balances and spend moved in one day or month."""

    drawdowns: dict[str, Drawdown] = {}  # by unit
    cash_drawdown: Drawdown | None = None  # of the dollars that were bought, not granted by a plan
    meter: Meter | None = None


class AccountRecord(Struct, frozen=True, omit_defaults=True):
    state: AccountState = AccountState()
    profiles: tuple[str, ...] = ()  # that held it when it was last asked
    trails: dict[str, Trail] = {}  # by period
    extra_charges: tuple[tuple[float, float], ...] = ()  # when extra usage was lately seen to rise, and by how much


def after_poll(record: AccountRecord, state: AccountState, periods: Mapping[str, Period]) -> AccountRecord:
    """The record with a poll's new readings added. `periods` are the day and the month of that poll."""
    trails = dict(record.trails)
    for reading in state.readings:
        if reading.at == state.asked_at:
            for name, period in periods.items():
                trails[name] = _followed(trails.get(name, Trail()), reading, WINDOW_OF_PERIOD[name], period)
    return AccountRecord(state, record.profiles, trails, _extra_charges(record, state))


def hourly_extra_usage(records: Iterable[AccountRecord], now: float) -> float:
    """Keys that share an account saw the same rises, so the one that saw most counts."""
    return max((sum(rise for at, rise in each.extra_charges if at > now - HOUR) for each in records), default=0)


def _extra_charges(record: AccountRecord, state: AccountState) -> tuple[tuple[float, float], ...]:
    before, after = _extra_spent(record.state), _extra_spent(state)
    if not (before and after):
        return record.extra_charges
    (then, earlier), (now, spent) = before, after
    charges = [(at, rise) for at, rise in record.extra_charges if at > now - HOUR]
    # After a long gap the rise may be days old.
    if spent > earlier and now - then <= _LONGEST_GAP_SECONDS:
        charges.append((now, spent - earlier))
    return tuple(charges)


def _extra_spent(state: AccountState) -> tuple[float, float] | None:
    """The time of its reading, and the amount."""
    for reading in state.readings:
        if reading.extra_usage and reading.extra_usage.spent is not None:
            return reading.at, reading.extra_usage.spent
    return None


def _followed(trail: Trail, reading: Reading, window: str, period: Period) -> Trail:
    drawdowns, cash, meter = dict(trail.drawdowns), trail.cash_drawdown, trail.meter
    for balance in reading.balances:
        drawdowns[balance.unit] = follow(drawdowns.pop(balance.unit, None), balance, reading.at, period)
        if balance.unit == USD and balance.of_plan is not None:
            cash = follow(cash, Balance(balance.amount - balance.of_plan, USD), reading.at, period)
    if total := _running_total(reading, window):
        meter = follow_total(meter, total, reading.at, period)
    return Trail(dict([*drawdowns.items()][-MOST_FIGURES:]), cash, meter)


def _running_total(reading: Reading, window: str) -> Total | None:
    dollars = {each.window: each for each in reading.spend if each.unit == USD}
    if spend := dollars.get(window) or dollars.get("month"):
        return Total(spend.amount, spend.starts_at, spend.lower_bound, spend.of_key)
    if (extra := reading.extra_usage) and extra.spent is not None and extra.unit == USD:
        starts = (
            each.resets_at - each.span
            for each in reading.quotas
            if each.span and each.resets_at and each.resets_at == extra.resets_at
        )
        return Total(extra.spent, next(starts, None))
    return None


def drawdown_in(records: Iterable[AccountRecord], unit: str, period_name: str, period: Period) -> Drawdown | None:
    """How one account's balance moved. Keys that share it saw the same moves, so the one that saw most counts."""
    followed = (each.trails[period_name].drawdowns.get(unit) for each in records if period_name in each.trails)
    measured = [each for each in followed if each and each.measures(period)]
    return max(measured, key=lambda each: (each.spent, each.last_at), default=None)
