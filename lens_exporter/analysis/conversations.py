"""The costliest conversations, and why their dearest sessions cost what they did."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from lens_exporter.analysis.findings import Finding, LoggedCall, SessionSpend, why_it_cost
from lens_exporter.analysis.spend import Spend, priced
from lens_exporter.common.clock import DAY
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.spending import TaskUsage
from lens_exporter.ledger.usage import DailyUsage
from lens_exporter.model.names import MAIN_TASK
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import Pricer


class Conversation(NamedTuple):
    """A session with all that came from it: continuations, resets, branches and subagents, of any date."""

    first: Session
    dearest: Session
    sessions: int
    spend: Spend


def costliest(ledger: Ledger, pricer: Pricer, profile: Profile, start: float, most: int) -> list[Conversation]:
    conversations = []
    for members in ledger.spending.conversations(profile.name, start, most):
        first, dearest = (
            ledger.sessions.get(each) for each in (next(iter(members)), max(members, key=members.__getitem__))
        )
        spend = _priced(ledger.spending.of_sessions(members), pricer, profile, dearest)
        conversations.append(Conversation(first, dearest, len(members), spend))
    return conversations


def explain(ledger: Ledger, pricer: Pricer, profile: Profile, session: Session) -> list[Finding]:
    usage = ledger.spending.of_sessions([session.id])
    helpers: dict[str, float] = defaultdict(float)
    for row in usage:
        if row.task != MAIN_TASK:
            helpers[row.task] += _dollars(_priced([row], pricer, profile, session)) or 0
    rates = cache(lambda route: pricer.terms(profile, route, session.active_at).rates)
    calls = [LoggedCall(call[1], call[2], call[3], rates(call[0])) for call in ledger.spending.logged_calls(session.id)]
    total = _priced(usage, pricer, profile, session)
    seconds = session.active_at - session.key.started_at if session.key.started_at else 0
    results = ledger.spending.result_bytes(session.id)
    return why_it_cost(SessionSpend(_dollars(total), calls, results, helpers, int(total.used.calls), seconds))


def _priced(usage: list[TaskUsage], pricer: Pricer, profile: Profile, session: Session) -> Spend:
    day = int(session.active_at // DAY)
    return priced([DailyUsage(day, row.route, row.recorded, row.used) for row in usage], pricer, profile)


def _dollars(spend: Spend) -> float | None:
    return None if spend.cash is None and spend.list_price is None else (spend.cash or 0) + (spend.list_price or 0)
