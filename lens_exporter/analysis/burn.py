"""How fast money and tokens go, against the thresholds for a runaway, and which job or source leads."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from lens_exporter.analysis.spend import PricedUsage, Spend, total, totals_by
from lens_exporter.common.clock import HOUR, MINUTE, SKEW_SECONDS
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.activity import Owners
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import Pricer

PACE_SECONDS = 10 * MINUTE
_LEAST_PACE = 0.5  # of the hourly threshold


class Measure(StrEnum):
    """Each is the end of some thresholds' keys, as in `session_hourly_cost_usd`."""

    COST = "cost_usd"
    LIST_PRICE = "list_price_usd"
    FRESH_TOKENS = "fresh_tokens"
    TOKENS = "tokens"

    def of(self, spend: Spend) -> float:
        return {
            Measure.COST: spend.cash or 0,
            Measure.LIST_PRICE: spend.list_price or 0,
            Measure.FRESH_TOKENS: spend.tokens - spend.used.cache_read,
            Measure.TOKENS: spend.tokens,
        }[self]


class Spender(NamedTuple):
    source: str
    cron_job: str  # its id; empty for other work


class Burn:
    """What a profile has used in the last so many seconds, at most a day. Subagents count toward their parent."""

    def __init__(self, ledger: Ledger, pricer: Pricer, profile: Profile, seconds: float, now: float) -> None:
        self._sessions, self._kanban = ledger.sessions, ledger.kanban
        # A call exactly an hour old has left the hour.
        period = Selection([profile.name], None, now - seconds + 1e-3, now + SKEW_SECONDS)
        self._lines = PricedUsage(ledger, pricer, [profile]).in_period(period, ["session"], by_call=True)
        self.total = total(self._lines)

    @cached_property
    def _owners(self) -> dict[int, Session]:
        owners = Owners(self._sessions)
        return {each.id: owners.of(each) for each in self._sessions.get_all({line.session for line in self._lines})}

    def _kanban_tasks(self) -> Mapping[int, str]:
        return self._kanban.tasks_of({owner.id for owner in self._owners.values()})

    def by_session(self) -> dict[int, Spend]:
        return totals_by(self._lines, lambda line: self._owners[line.session].id)

    @cached_property
    def by_spender(self) -> dict[Spender, Spend]:
        """In older releases a kanban worker's session has the source `cli`."""
        workers = self._kanban_tasks()

        def spender(session: Session) -> Spender:
            return Spender("kanban" if session.id in workers else session.source, session.cron_job or "")

        return totals_by(self._lines, lambda line: spender(self._owners[line.session]))

    def by_kanban_task(self) -> dict[str, Spend]:
        tasks = self._kanban_tasks()
        lines = [line for line in self._lines if self._owners[line.session].id in tasks]
        return totals_by(lines, lambda line: tasks[self._owners[line.session].id])


def times_threshold(spend: Spend, thresholds: Mapping[str, float], prefix: str) -> float | None:
    """By the measure that is furthest past its threshold, whose key begins with `prefix`. None if all are off."""
    limits = {measure: thresholds.get(f"{prefix}_{measure}") for measure in Measure}
    return max((measure.of(spend) / limit for measure, limit in limits.items() if limit), default=None)


def profile_runaway(
    ledger: Ledger, pricer: Pricer, profile: Profile, hour: Burn, thresholds: Mapping[str, float], now: float
) -> dict[Measure, float]:
    """The hour's use over its threshold. It is 0 once that use has slowed, or if one runaway session explains it."""
    lately = Burn(ledger, pricer, profile, PACE_SECONDS, now).total
    ratios = {}
    for measure in Measure:
        if limit := thresholds.get(f"profile_hourly_{measure}"):
            used = measure.of(hour.total)
            has_slowed = measure.of(lately) * HOUR / PACE_SECONDS < _LEAST_PACE * limit
            if has_slowed or _is_explained(measure, used, limit, hour.by_session().values(), thresholds):
                used = 0
            ratios[measure] = used / limit
    return ratios


def _is_explained(
    measure: Measure, used: float, limit: float, sessions: Iterable[Spend], thresholds: Mapping[str, float]
) -> bool:
    """True if one session that has its own alert used most of it, and the rest would raise none."""
    largest = max(sessions, key=measure.of, default=Spend())
    rest = used - measure.of(largest)
    return (times_threshold(largest, thresholds, "session_hourly") or 0) >= 1 and rest < min(limit, used / 2)
