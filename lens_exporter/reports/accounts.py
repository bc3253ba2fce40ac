"""Vendor accounts: their quotas and balances, and what on this host used them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Annotated, NamedTuple

from lens_exporter.analysis.account_record import drawdown_in
from lens_exporter.analysis.consumption import Consumption, shares
from lens_exporter.analysis.quota_forecast import counts_model_use, exhaustion_time, pace, window_start
from lens_exporter.analysis.spend import Line, total, totals_by
from lens_exporter.analysis.windows import calendar_periods
from lens_exporter.common.clock import DAY, QUARTER
from lens_exporter.ledger.usage_sums import Dimension
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.providers import LOCAL, Providers
from lens_exporter.reports.query import NotFound, Query, unknown
from lens_exporter.reports.report import (
    Amount,
    Aside,
    Beside,
    Cash,
    Count,
    Data,
    Facts,
    Minor,
    Name,
    Ratio,
    Report,
    State,
    Table,
    Text,
    Time,
    Tokens,
    Usd,
)
from lens_exporter.reports.wording import duration, joined, listed, percent
from lens_exporter.sources.vendors.adapters import providers_of, vendor_of
from lens_exporter.sources.vendors.readings import CREDITS, USD, Quota
from lens_exporter.sources.vendors.standing import Standing

_BY = {by: attrgetter(by) for by in ("profile", "project", "model")}


class Measure(NamedTuple):
    """What a quota counts, or the nearest that Hermes records."""

    name: str
    size_of: Callable[[Line], float]


_TOKENS = Measure("tokens", attrgetter("tokens"))
_DOLLARS = Measure("spend", attrgetter("usd"))
_MEASURES = {USD: _DOLLARS, CREDITS: _DOLLARS, "requests": Measure("calls", attrgetter("used.calls"))}


class AccountRow(NamedTuple):
    vendor: Name
    account: Name
    status: Annotated[State, "Last request"]
    read_at: Time
    plan: Minor[Name]
    profiles: Minor[Text]
    detail: Minor[Text]


class QuotaRow(NamedTuple):
    vendor: Name
    quota: Name
    used_ratio: Ratio
    pace: State
    resets_at: Minor[Time]
    runs_out_at: Minor[Time]
    mostly_by: Minor[Text]
    account: Data[Name]


class BalanceRow(NamedTuple):
    vendor: Name
    balance: Amount
    unit: Name
    month_drawdown: Annotated[Minor[Amount], "Drawn this month"]
    runs_out_at: Time
    account: Data[Name]


class SpendRow(NamedTuple):
    vendor: Name
    window: Name
    spent: Amount
    unit: Name
    account: Data[Name]


class LocalUse(NamedTuple):
    tokens: Annotated[Tokens, "This host's tokens"]
    cost_usd: Annotated[Usd, "This host's cash"]
    list_price_usd: Annotated[Usd, "This host's list price"]


class ShareRow(NamedTuple):
    by: State
    name: Name
    share_ratio: Ratio


class Consumer(NamedTuple):
    session: Name
    share_ratio: Ratio
    tokens: Tokens
    cost_usd: Minor[Cash]
    list_price_usd: Minor[Usd]
    title: Aside[Text]
    profile: Aside[Name]
    project: Aside[Name]
    last_active_at: Minor[Time]
    model_calls: Annotated[Minor[Count], "Calls", Beside("tokens")]


class Accounts:
    def __init__(self, context: Context, profiles: Sequence[str], by: Sequence[Dimension] = ("project",)) -> None:
        self._context, self._view = context, context.observed.vendors
        self.standings = [
            each for each in (self._view.standings if self._view else ()) if {*each.profiles} & {*profiles}
        ]
        self.consumption = Consumption(
            context.ledger, context.tariff, {name: context.profile(name) for name in context.profiles}, by
        )

    def accounts(self) -> Table:
        return Table("accounts", "Vendor accounts", AccountRow, [*map(_account_row, self.standings)])

    def gaps(self) -> Iterator[str]:
        """Notes on missing or old readings. A report asks no vendor, so it has what `serve` or `once` last read."""
        now, asked = self._context.now, [each for each in self.standings if each.interval]
        if unread := sorted({each.vendor for each in asked if each.status is None}):
            yield f"There is no reading yet from {listed(unread)}. `serve` and `once` ask vendors, and reports do not."
        old = {}
        for each in asked:
            age = now - (each.last_success or now)
            if age > 3 * (each.interval or 0):
                old[each.vendor] = age
        if old:
            yield f"The last readings from {listed(sorted(old))} are up to {duration(max(old.values()))} old."

    def quotas(self, *, with_use: bool = True) -> Table:
        rows = [
            QuotaRow(
                _link(each.vendor, each, quota.name),
                quota.name,
                quota.used,
                pace(quota, reading.at),
                quota.resets_at,
                exhaustion_time(quota, reading.at),
                self._mostly_by(each, quota) if with_use else None,
                each.account,
            )
            for each in self.standings
            for reading in each.readings
            for quota in reading.quotas
        ]
        return Table("quotas", "Quotas", QuotaRow, sorted(rows, key=lambda row: -(row.used_ratio or 0)))

    def balances(self) -> Table:
        return Table(
            "balances", "Balances", BalanceRow, [row for each in self.standings for row in self._balances(each)]
        )

    def spend(self) -> Table:
        rows = [
            SpendRow(_link(each.vendor, each), spend.window, spend.amount, spend.unit, each.account)
            for each in self.standings
            for reading in each.readings
            for spend in reading.spend
        ]
        return Table("vendor_spend", "Spend as vendors report it", SpendRow, rows, "Each in its own calendar.")

    def uses(self, standing: Standing, quota: Quota | None) -> list[Line]:
        now = self._context.now
        uses = self.consumption.since(_start(quota, now), standing.profiles, standing.providers, now)
        return [use for use in uses if not quota or quota.model in use.model.lower()]

    def _mostly_by(self, standing: Standing, quota: Quota) -> str | None:
        uses = self.uses(standing, quota) if counts_model_use(quota) else []
        size_of = _measure(standing, quota, uses).size_of
        leaders = [next(iter(shares(uses, _BY[by], size_of).items()), None) for by in ("project", "model")]
        return ", ".join(f"{name} {percent(share)}" for name, share in filter(None, leaders)) or None

    def _balances(self, standing: Standing) -> Iterator[BalanceRow]:
        assert self._view
        month = calendar_periods(self._context.now, self._context.zone)["month"]
        for each in (each for reading in standing.readings for each in reading.balances):
            drawdown = drawdown_in(self._view.records_of(standing), each.unit, "month", month)
            drawn, ends = (drawdown.spent, drawdown.runs_out_at()) if drawdown else (None, None)
            yield BalanceRow(_link(standing.vendor, standing), each.amount, each.unit, drawn, ends, standing.account)


def account_report(context: Context, vendor: str, account: str, quota_name: str | None, query: Query) -> Report:
    accounts, providers = Accounts(context, context.profiles, ["project", "session"]), Providers(context)
    candidates = [*(_local_standing(context, providers, name) for name in providers.names), *accounts.standings]
    known = {f"{each.vendor}/{each.account}": each for each in candidates}
    if (standing := known.get(f"{vendor_of(vendor)}/{account}")) is None:
        raise unknown("account", f"{vendor}/{account}", known, NotFound)
    accounts.standings = [standing]
    quotas = {quota.name: quota for reading in standing.readings for quota in reading.quotas}
    if quota_name is not None and quota_name not in quotas:
        raise unknown("quota", quota_name, quotas, NotFound)
    quota = quotas[quota_name] if quota_name else max(quotas.values(), key=lambda each: each.used, default=None)
    is_attributable = bool(standing.providers) and (quota is None or counts_model_use(quota))
    uses = accounts.uses(standing, quota) if is_attributable else []
    measure = _measure(standing, quota, uses)
    parts = [ShareRow(by, *each) for by in _BY for each in shares(uses, _BY[by], measure.size_of).items()]
    window = f"the window of {quota.name}" if quota and window_start(quota) else "the last 7 days"

    if quota:
        summary = f"{percent(quota.used)} of its quota {quota.name} is used."
    elif standing.members:
        status = f"status is {(standing.status or 'not known yet').replace('_', ' ')}"
        balances = [f"{each.amount:,.2f} {each.unit}" for reading in standing.readings for each in reading.balances]
        summary = f"Its balance is {joined(balances)}." if balances else f"Its {status}."
        if balances and standing.status != "ok":
            summary += f" That is the last reading, and its {status}."
    elif standing.detail:
        summary = f"{standing.detail}, so this is only what this host knows."
    else:
        summary = "This is only what this host knows."
    if leader := next((row for row in parts if row.by == "project"), None):
        share = percent(leader.share_ratio or 0)
        summary += f" Of this host's {measure.name} on it in {window}, {share} went to {leader.name}."
    else:
        summary += (
            f" This host did not use it in {window}." if is_attributable else " Hermes keeps no record of what uses it."
        )
    if not standing.members and (key_counts := providers.key_counts(standing.vendor)):
        summary += f" Its keys in Hermes's pool: {key_counts}."
    spent = total(uses)
    local_use = LocalUse(spent.tokens, spent.cash, spent.list_price) if is_attributable else LocalUse(None, None, None)
    sections = [
        Facts("account", "About it", _account_row(standing)),
        Facts("local_use", f"This host's use in {window}", local_use),
        providers.keys(standing.vendor, standing.profiles),
        accounts.quotas(),
        accounts.balances(),
        accounts.spend(),
        Table("shares", f"This host's {measure.name} in {window}", ShareRow, parts),
        _consumers(context, uses, measure, query),
    ]
    return context.report("account", f"Account: {vendor} {account}", summary, sections, csv="sessions")


def _local_standing(context: Context, providers: Providers, vendor: str) -> Standing:
    """A provider's use by all profiles, in the form of an account with no credential and no reading."""
    return Standing(
        vendor,
        LOCAL,
        status=None,
        detail=providers.why_no_figure(vendor) or "",
        last_success=None,
        readings=(),
        profiles=tuple(context.profiles),
        providers=providers_of(vendor) or (vendor,),
        interval=None,
        members=(),
        lacks_permission=False,
    )


def _measure(standing: Standing, quota: Quota | None, uses: Sequence[Line]) -> Measure:
    """With no quota, a balance or a bill is what gets used. Tokens stand in where nothing has a price."""
    has_money = any(reading.balances or reading.spend for reading in standing.readings)
    measure = _MEASURES.get(quota.unit if quota else USD if has_money else "", _TOKENS)
    return measure if any(map(measure.size_of, uses)) else _TOKENS


def _consumers(context: Context, uses: Sequence[Line], measure: Measure, query: Query) -> Table:
    costs, whole = totals_by(uses, lambda line: line.session), sum(map(measure.size_of, uses))
    sizes: dict[int, float] = defaultdict(float)
    for use in uses:
        sizes[use.session] += measure.size_of(use)
    page, paging = query.paged(sorted(filter(None, costs), key=lambda session: -sizes[session]))
    sessions = context.sessions(page)
    titles = context.content.titles(sessions.values())
    rows = [
        Consumer(
            links.session(each),
            sizes[each.id] / whole if whole else None,
            spent.tokens,
            spent.cash,
            spent.list_price,
            titles.get(each.id),
            each.profile,
            each.project or each.source,
            each.active_at,
            spent.used.calls,
        )
        for each, spent in ((sessions[session], costs[session]) for session in page)
    ]
    return Table(
        "sessions",
        "Sessions that used it",
        Consumer,
        rows,
        f"Their use in that time, by {measure.name}.",
        paging=paging,
    )


def _start(quota: Quota | None, now: float) -> float:
    return (window_start(quota) if quota else None) or (now - 7 * DAY) // QUARTER * QUARTER


def _link(text: str, standing: Standing, quota: str | None = None) -> str:
    return links.to(text, "accounts", standing.vendor, standing.account, quota=quota)


def _account_row(each: Standing) -> AccountRow:
    plan = next((reading.plan for reading in each.readings if reading.plan), None)
    profiles = ", ".join(each.profiles) if each.members else None
    return AccountRow(
        each.vendor, _link(each.account, each), each.status, each.last_success, plan, profiles, each.detail or None
    )
