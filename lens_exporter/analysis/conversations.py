"""The costliest conversations, and why their dearest sessions cost what they did."""

from functools import cache
from math import inf
from typing import NamedTuple

from lens_exporter.analysis.findings import Finding, LoggedCall, SessionSpend, why_it_cost
from lens_exporter.analysis.spend import PricedUsage, Spend, total, totals_by
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.names import MAIN_TASK
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import Pricer


class Conversation(NamedTuple):
    """A session with all that came from it: continuations, resets, branches and subagents, of any date."""

    first: Session
    dearest: Session
    sessions: int
    spend: Spend


def costliest(
    ledger: Ledger, pricer: Pricer, profile: Profile, start: float, most: int, end: float = inf
) -> list[Conversation]:
    usage, conversations = PricedUsage(ledger, pricer, [profile]), []
    for dollars in ledger.spending.conversations(profile.name, start, end, most):
        first = ledger.sessions.get(next(iter(dollars)))
        dearest = ledger.sessions.get(max(dollars, key=lambda session: dollars[session]))
        conversations.append(Conversation(first, dearest, len(dollars), total(usage.of_sessions(dollars))))
    return conversations


def explain(ledger: Ledger, pricer: Pricer, profile: Profile, session: Session) -> list[Finding]:
    lines = PricedUsage(ledger, pricer, [profile]).of_sessions([session.id], ["task"])
    by_task, whole = totals_by(lines, lambda line: line.task), total(lines)
    rates = cache(lambda route: pricer.terms(profile, route, session.active_at).rates)
    calls = [
        LoggedCall(prompt, cache_read, output, rates(route))
        for route, prompt, cache_read, output in ledger.spending.logged_calls(session.id)
    ]
    return why_it_cost(
        SessionSpend(
            usd=whole.dollars if any(line.has_price for line in lines) else None,
            logged_calls=calls,
            result_chars=ledger.spending.result_bytes(session.id),
            helper_usd={task: spend.dollars for task, spend in by_task.items() if task != MAIN_TASK},
            recorded_calls=int(whole.used.calls),
            seconds=session.active_at - session.key.started_at if session.key.started_at else 0,
        )
    )
