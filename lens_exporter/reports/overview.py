"""The home page: what needs attention, the fleet, the collectors, and the hosts that may be contacted."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from lens_exporter.alerts.alert import Severity
from lens_exporter.analysis.agents import profile_status
from lens_exporter.analysis.pauses import PauseReason, pauses
from lens_exporter.analysis.spend import total, totals_by
from lens_exporter.common.clock import DAY, SKEW_SECONDS
from lens_exporter.ledger.periods import Selection
from lens_exporter.model.profiles import CollectorHealth
from lens_exporter.model.usage import Billing
from lens_exporter.reports import attention, links
from lens_exporter.reports.accounts import Accounts
from lens_exporter.reports.attention import Concern
from lens_exporter.reports.budgets import budgets_table
from lens_exporter.reports.context import Context
from lens_exporter.reports.cron import JobRow, job_rows
from lens_exporter.reports.providers import Providers
from lens_exporter.reports.query import TODAY, Query
from lens_exporter.reports.report import (
    Aside,
    Cash,
    Count,
    Facts,
    Minor,
    Name,
    Report,
    State,
    Table,
    Text,
    Time,
    Tokens,
    Usd,
)
from lens_exporter.reports.unstored import unstored_table
from lens_exporter.reports.wording import counted, listed

_MOST_JOBS = 200
_PAUSES = {PauseReason.ESTOP: "paused", PauseReason.PARKED: "parked"}


class SoFar(NamedTuple):
    today_cost_usd: Annotated[Usd, "Cash today"]
    month_cost_usd: Annotated[Usd, "Cash this month"]
    today_list_price_usd: Annotated[Minor[Usd], "List price today"]
    month_list_price_usd: Annotated[Minor[Usd], "List price this month"]


class LastDay(NamedTuple):
    cost_usd: Annotated[Usd, "Cash, 24 hours"]
    list_price_usd: Annotated[Usd, "List price, 24 hours"]
    tokens: Annotated[Tokens, "Tokens, 24 hours"]
    running_sessions: Annotated[Count, "Sessions, 15 minutes"]
    unstored_tokens: Annotated[Tokens, "Tokens not stored, 24 hours"]


class ProfileRow(NamedTuple):
    profile: Name
    state: State
    gateway: State
    cost_usd: Annotated[Cash, "Cash, 24h"]
    list_price_usd: Annotated[Minor[Usd], "List price, 24h"]
    running_sessions: Annotated[Minor[Count], "Sessions, 15m"]
    last_active_at: Minor[Time]
    main_model: Minor[Name]
    title: Aside[Text]
    paused: Annotated[Aside[Text], "Paused"]


class CollectorRow(NamedTuple):
    collector: Name
    state: State
    last_success_at: Time
    problem: Text


class HostRow(NamedTuple):
    host: Name
    vendor: Name
    profiles: Minor[Text]


class ReceiverRow(NamedTuple):
    receiver: Name
    service: Name
    state: State
    waiting_messages: Annotated[Count, "Waiting"]
    last_success_at: Time
    problem: Text


def overview_report(context: Context) -> Report:
    ledger, now = context.ledger, context.now
    last_day = Selection(context.profiles, None, now - DAY + 1e-3, now + SKEW_SECONDS)
    usage, unstored = context.usage(last_day), unstored_table(context, last_day)
    costs, whole = totals_by(usage, lambda line: line.profile), total(usage)
    concerns, profiles, jobs = attention.concerns(context, attention.of_home(context)), [], []
    turns = 0
    for name, readings in context.readings.items():
        (agents, survey), gateway = context.survey(name), context.gateway(name)
        turns += survey.turns_in_progress
        profiles.append(
            ProfileRow(
                links.profile(name),
                profile_status(agents, now).state,
                gateway.state if gateway else None,
                links.cash(costs[name].cash, Query(days="1", profile=name)),
                costs[name].list_price,
                survey.running,
                ledger.activity.latest(name),
                ledger.usage.main_model(name, now - DAY),
                readings.settings.title or None,
                pause_words(context, name),
            )
        )
        jobs += job_rows(context, name)

    accounts = Accounts(context, context.profiles)
    paused = [name for name in context.readings if pauses(name, context.readings, now)]
    running = sum(row.running_sessions or 0 for row in profiles)
    jobs.sort(key=lambda row: row.state in ("ok", "new", "paused"))
    unstored_tokens = sum(row.tokens for row in unstored.rows) or None
    cash = links.cash(whole.cash, Query(days="1"))
    sections = [
        _so_far(context),
        Table("attention", "Needs attention", Concern, concerns),
        Facts("last_day", "Last 24 hours", LastDay(cash, whole.list_price, whole.tokens, running, unstored_tokens)),
        unstored,
        Table("fleet", "Fleet", ProfileRow, profiles),
        Table("cron_jobs", "Cron jobs", JobRow, jobs[:_MOST_JOBS]),
        budgets_table(context, with_month=False),
        accounts.quotas(with_use=False),
        accounts.accounts(),
        Providers(context).without_account(),
        collectors_table(context.observed.health),
        _hosts(context),
        _receivers(context),
    ]
    return context.report(
        "overview", "Overview", _summary(context, concerns, turns, paused), sections, notes=context.observed.silences
    )


def _so_far(context: Context) -> Facts:
    cash, list_prices = [], []
    for query in (Query(start=TODAY), Query(month="this")):
        usage = context.usage(context.select(query, 0)[0])
        spend = total(usage)
        may_lack_cash = any(line.billing is Billing.UNPRICED for line in usage) or any(context.gaps())
        cash.append(links.cash(spend.cash, query) or (spend.cash if may_lack_cash else 0.0))
        list_prices.append(spend.list_price)
    return Facts("so_far", "Today and this month", SoFar(*cash, *list_prices))


def _summary(context: Context, concerns: list[Concern], turns: int, paused: list[str]) -> str:
    is_urgent = any(each.severity != Severity.INFO for each in concerns)
    if not is_urgent and context.is_importing(context.profiles):
        return "Hermes's history is still being read, so it is not known yet whether all is well."
    summary = f"{attention.verdict(concerns)} {counted(turns, 'turn')} {'is' if turns == 1 else 'are'} in progress."
    return f"{summary} Paused on purpose: {listed(paused)}." if paused else summary


def pause_words(context: Context, profile: str) -> str | None:
    return ", ".join(_PAUSES[reason] for reason in pauses(profile, context.readings, context.now)) or None


def collectors_table(by_profile: Mapping[str, Mapping[str, CollectorHealth]]) -> Table:
    by_name, rows = defaultdict(list), []
    for profile, collectors in by_profile.items():
        for name, health in collectors.items():
            by_name[name].append((profile, health))
    for name, runs in sorted(by_name.items()):
        problem = " ".join(
            f"{profile}: {each.error}" if profile else str(each.error) for profile, each in runs if each.error
        )
        oldest = min(each.last_success for _, each in runs)
        rows.append(CollectorRow(name, "down" if problem else "up", oldest or None, problem or None))
    return Table("collectors", "Collectors", CollectorRow, rows)


def _hosts(context: Context) -> Table:
    holders: dict[tuple[str, str], set[str]] = defaultdict(set)
    for each in view.found.accounts if (view := context.observed.vendors) else ():
        if each.method:
            holders[each.credential.host or "(by its own program)", each.vendor] |= {*each.profiles}
    rows = [HostRow(*key, ", ".join(sorted(profiles))) for key, profiles in sorted(holders.items())]
    rest = "is sent anywhere but to the receivers below" if context.config.notify.is_on else "is sent anywhere"
    note = f"A key goes only to its own vendor, to ask for quotas and balances. Nothing else {rest}."
    if context.observed.is_demo:
        note = "The demo contacts none of them: their answers are made up."
    return Table("hosts", "Hosts that may be contacted", HostRow, rows, note if rows else "", f"None. Nothing {rest}.")


def _receivers(context: Context) -> Table:
    rows = []
    for each in context.observed.receivers or ():
        state = "down" if each.problem else "up" if each.last_success else "not tried yet"
        rows.append(
            ReceiverRow(each.name, each.service or None, state, each.waiting, each.last_success, each.problem or None)
        )
    note = "The exporter itself sends alerts to these. Their URLs are secret." if rows else ""
    return Table("receivers", "Receivers", ReceiverRow, rows, note)
