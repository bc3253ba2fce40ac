"""What needs attention now, by the thresholds that the alerts use."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from lens_exporter.analysis.budget_projection import Outlook
from lens_exporter.analysis.spend import Spend
from lens_exporter.analysis.work import LONG_OPEN, Work
from lens_exporter.reports import links
from lens_exporter.reports.accounts import AccountRow, BalanceRow, QuotaRow
from lens_exporter.reports.budgets import BudgetRow
from lens_exporter.reports.context import Context
from lens_exporter.reports.cron import JobRow
from lens_exporter.reports.report import Link, Minor, Name, State, Text
from lens_exporter.reports.wording import duration, percent, tokens, usd
from lens_exporter.sources.hermes.gateway import Gateway, GatewayState
from lens_exporter.sources.vendors.readings import Status

CRITICAL, WARNING, INFO = SEVERITIES = "critical", "warning", "info"
_CRITICAL_TIMES = 5


class Concern(NamedTuple):
    severity: State
    subject: Name
    problem: Text
    profile: Minor[Name] = None


def worst_first(concerns: Iterable[Concern]) -> list[Concern]:
    return sorted(concerns, key=lambda each: SEVERITIES.index(str(each.severity)))


def burn_over_threshold(last_hour: Spend, limits: Mapping[str, float]) -> tuple[str, str] | None:
    """The severity, and words for the measure that is furthest over."""
    every = sum(last_hour.used.lanes())
    measures = [
        ("session_hourly_cost_usd", last_hour.cash or 0, usd, "in cash"),
        ("session_hourly_list_price_usd", last_hour.list_price or 0, usd, "at list price"),
        ("session_hourly_fresh_tokens", every - last_hour.used.cache_read, tokens, "uncached tokens"),
        ("session_hourly_tokens", every, tokens, "tokens"),
    ]
    over = [
        (
            figure / limits[key],
            f"{written(figure)} {what} in the last hour, against a threshold of {written(limits[key])}",
        )
        for key, figure, written, what in measures
        if key in limits and figure >= limits[key]
    ]
    times, words = max(over, default=(0, ""))
    return (CRITICAL if times >= _CRITICAL_TIMES else WARNING, words) if over else None


def repeats_over_threshold(work: Work, limits: Mapping[str, float]) -> int | None:
    return work.turn.repeats if work.turn and work.turn.repeats >= limits.get("repeated_calls", inf) else None


def of_work(context: Context, work: Work) -> Iterator[Concern]:
    profile = work.session.profile
    limits, link = context.config.thresholds.of_profile(profile), links.session(work.session)
    if work.is_running and (burn := burn_over_threshold(work.last_hour, limits)):
        yield Concern(burn[0], link, f"Runaway: {burn[1]}.", profile)
    if repeats := repeats_over_threshold(work, limits):
        yield Concern(WARNING, link, f"Loop: it has made the same tool call {repeats} times in a row.", profile)
    waited = max((context.now - since for each in work.agents if (since := each.waiting_since)), default=0)
    if waited and waited >= limits.get("waiting_seconds", inf):
        yield Concern(WARNING, link, f"It has waited {duration(waited)} for a person.", profile)
    size = sum(work.total.used.lanes())
    if work.flag and size >= limits.get("open_session_tokens", inf):
        fate = (
            "has been open for over a day" if work.flag == LONG_OPEN else "was ended by Hermes, as orphaned or too long"
        )
        yield Concern(INFO, link, f"It has used {tokens(size)} tokens, and {fate}.", profile)


def of_profile(context: Context, profile: str, day_cash: float, gateway: Gateway | None) -> Iterator[Concern]:
    limits, cron = context.config.thresholds.of_profile(profile), context.readings[profile].cron
    if day_cash >= (limit := limits.get("profile_daily_cost_usd", inf)):
        link = links.to(profile, "sessions", profile=profile, days="1", sort="cost")
        yield Concern(
            WARNING, link, f"It spent {usd(day_cash)} in 24 hours, and the threshold is {usd(limit)}.", profile
        )
    if gateway is None or gateway.state is GatewayState.STOPPED:
        return
    if "gateway_down" in limits and gateway.state and (not gateway.is_up or gateway.state is GatewayState.UNRESPONSIVE):
        yield Concern(CRITICAL, "gateway", f"Its state is {gateway.state.replace('_', ' ')}.", profile)
    for name, platform in gateway.platforms.items() if gateway.is_up and "platform_down" in limits else ():
        if platform.needs_attention or platform.state not in ("connected", "disabled", None):
            yield Concern(WARNING, name, f"The platform is {platform.state or 'in need of attention'}.", profile)
    silence = context.now - (cron.ticked_at or context.now)
    if any(job.enabled for job in cron.jobs) and silence > limits.get("cron_ticker_silence_seconds", silence):
        yield Concern(WARNING, "cron", f"Its ticker has been silent for {duration(silence)}.", profile)


def of_job(context: Context, row: JobRow) -> Iterator[Concern]:
    limits = context.config.thresholds.of_job(str(row.profile), str(row.id), str(row.job))
    streak = row.failure_streak or 0
    runs = "run has" if streak == 1 else f"{streak:,.0f} runs have"
    problems = {
        f"This cron job's last {runs} failed.": streak >= limits.get("cron_failure_streak", inf),
        "This cron job is overdue.": row.is_overdue and "cron_overdue" in limits,
        "This cron job's last result was not delivered.": row.is_undelivered and "cron_undelivered" in limits,
    }
    if row.state != "paused":
        yield from (Concern(WARNING, row.job, words, row.profile) for words, holds in problems.items() if holds)


def of_budget(row: BudgetRow) -> Iterator[Concern]:
    link, budget = Link(f"{row.budget} budget", "/digest#budgets"), f"this {row.period}'s {usd(row.limit_usd or 0)}"
    if row.state is Outlook.OVER:
        yield Concern(CRITICAL, link, f"{usd(row.spent_usd or 0)} is spent, of {budget}.")
    elif row.state is Outlook.AT_RISK:
        yield Concern(WARNING, link, f"At this pace, {usd(row.projected_usd or 0)} will be spent, of {budget}.")


def of_accounts(
    context: Context, accounts: Sequence[AccountRow], quotas: Sequence[QuotaRow], balances: Sequence[BalanceRow]
) -> Iterator[Concern]:
    def limits(row: AccountRow | QuotaRow | BalanceRow) -> dict[str, float]:
        return context.config.thresholds.of_account(str(row.vendor), str(row.account))

    def ends_soon(row: QuotaRow | BalanceRow, key: str) -> str | None:
        left = row.runs_out_at and key in limits(row) and row.runs_out_at - context.now < limits(row)[key]
        return duration(max(0, (row.runs_out_at or 0) - context.now)) if left else None

    view = context.observed.vendors
    intended = {each.account for each in view.standings if each.lacks_permission} if view else ()
    for account in accounts:
        if (
            account.status is Status.UNAUTHORIZED
            and "credential_refused" in limits(account)
            and account.account not in intended
        ):
            yield Concern(WARNING, account.account, f"{account.vendor} refuses this credential.")
    for quota in quotas:
        used = quota.used_ratio or 0
        if used >= limits(quota).get("quota_used_ratio", inf):
            yield Concern(WARNING, quota.vendor, f"{percent(used)} of the quota {quota.quota} is used.")
        elif left := ends_soon(quota, "quota_exhaustion_seconds"):
            yield Concern(WARNING, quota.vendor, f"The quota {quota.quota} will run out in {left}, before it resets.")
    for balance in balances:
        amount = balance.balance or 0
        if left := ends_soon(balance, "balance_exhaustion_seconds"):
            yield Concern(
                WARNING, balance.vendor, f"Its balance of {amount:,.2f} {balance.unit} will run out in {left}."
            )
        elif amount < limits(balance).get("balance_amount", amount):
            yield Concern(WARNING, balance.vendor, f"Its balance is down to {amount:,.2f} {balance.unit}.")
