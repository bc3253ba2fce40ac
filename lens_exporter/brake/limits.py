"""Find the limits that are passed, from the same figures as the runaway and budget alerts."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from lens_exporter.analysis.budgets import Budget, Scope
from lens_exporter.analysis.burn import Burn, Measure
from lens_exporter.analysis.spend import PricedUsage, Spend, total, totals_by
from lens_exporter.analysis.windows import calendar_periods
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import HOUR, SKEW_SECONDS
from lens_exporter.config.brake import JOB_DAILY, PROFILE_DAILY, SESSION_HOURLY
from lens_exporter.judge.loops import present_loop
from lens_exporter.ledger.activity import Owners
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.holds import BUDGET_LIMIT, LOOP_LIMIT, Cover, HoldKind, Release, Subject
from lens_exporter.model.tallies import Early, Source
from lens_exporter.sources.vendors.adapters import providers_of, vendor_of

_ROUNDING = 1e-9  # five calls of $0.60 must reach $3
_MOST_SESSIONS = 500  # in one hold, the latest first


class Excess(NamedTuple):
    """A limit that is reached or passed."""

    subject: Subject
    key: str
    limit: float
    used: float
    ends_at: float
    used_since: Callable[[Release], float]


def reaches(used: float, limit: float) -> bool:
    return used >= limit - _ROUNDING


class Limits:
    """Those of one profile, at one poll."""

    def __init__(self, home: Home, profile: str) -> None:
        self._home, self._profile, self._ledger, self._now = home, profile, home.ledger, home.now
        self._limits = home.config.brake.of_profile(profile)
        self._usage = PricedUsage(home.ledger, home.tariff, [home.profile(profile)])
        self._periods = calendar_periods(home.now, home.config.timezone)

    def passed(self) -> list[Excess]:
        if self._profile not in self._home.imported(Early.USAGE):
            return []
        return [*self._of_sessions(), *self._of_loops(), *self._of_jobs(), *self._of_profile(), *self._of_budgets()]

    def cover(self, subject: Subject) -> Cover:
        """It names the sessions known so far. The plugin adds those that they start."""
        activity = self._ledger.activity
        if subject.kind is HoldKind.SESSION:
            holders = self._ledger.sessions.holders(subject.session)
            family = [member for each in holders for member in activity.family(each.session)]
            return Cover(sessions=(subject.session, *_latest_ids(family)))
        if subject.kind is HoldKind.CRON_JOB:
            # The newest releases of Hermes give a run an id that does not name its job.
            runs = [
                each for each in activity.since(self._profile, self._now - HOUR) if each.cron_job == subject.cron_job
            ]
            return Cover(sessions=_latest_ids(runs), cron_job=subject.cron_job)
        if subject.scope == Scope.PROVIDER:
            return Cover(providers=tuple(sorted({subject.name, *providers_of(vendor_of(subject.name))})))
        if subject.scope == Scope.TEAM:
            sessions = activity.since(self._profile, self._periods[subject.period].start)
            owners = self._ledger.owners.of_sessions(each.id for each in sessions)
            return Cover(sessions=_latest_ids([each for each in sessions if owners[each.id].team == subject.name]))
        return Cover(everything=True)

    def _of_sessions(self) -> Iterator[Excess]:
        if not any(key.startswith(SESSION_HOURLY) for key in self._limits):
            return
        hour = Burn(self._ledger, self._home.tariff, self._home.profile(self._profile), HOUR, self._now)
        for session, spend in hour.by_session().items():
            subject = self._subject(self._ledger.sessions.get(session))
            since = partial(self._usage.of_family, session)
            yield from _by_measure(subject, SESSION_HOURLY, self._limits, spend, self._now + HOUR, since)

    def _of_loops(self) -> Iterator[Excess]:
        if not (limit := self._limits.get(LOOP_LIMIT)) or self._profile not in self._home.imported(Source.TURNS):
            return
        agents, _ = self._home.work(self._profile)
        for agent in agents:
            turn = agent.turn.stored if agent.turn and agent.is_in_turn else None
            if turn and turn.call_history and (rounds := present_loop(turn.call_history).rounds) >= limit:
                subject = self._subject(Owners(self._ledger.sessions).of(agent.session))
                yield Excess(
                    subject, LOOP_LIMIT, limit, rounds, self._now + HOUR, partial(_new_rounds, rounds, turn.at)
                )

    def _of_jobs(self) -> Iterator[Excess]:
        brake, day = self._home.config.brake, self._periods["day"]
        if not (brake.cron_jobs or any(key.startswith(JOB_DAILY) for key in self._limits)):
            return
        names = {job.id: job.name for job in self._home.readings[self._profile].cron.jobs}
        lines = self._usage.in_period(self._since(day.start), ["cron_job"])
        for job, spend in totals_by([line for line in lines if line.cron_job], lambda line: line.cron_job).items():
            subject = Subject(HoldKind.CRON_JOB, self._profile, cron_job=job)
            limits = brake.of_job(self._profile, job, names.get(job, ""))
            yield from _by_measure(subject, JOB_DAILY, limits, spend, day.end, partial(self._used_by_job, job))

    def _of_profile(self) -> Iterator[Excess]:
        def since(at: float) -> Spend:
            return total(self._usage.in_period(self._since(at), by_call=True))

        subject, today = Subject(HoldKind.PROFILE, self._profile), total(self._home.window_sums(self._profile)["today"])
        return _by_measure(subject, PROFILE_DAILY, self._limits, today, self._periods["day"].end, since)

    def _of_budgets(self) -> Iterator[Excess]:
        if not (share := self._limits.get(BUDGET_LIMIT)) or not self._home.has_usage_and_accounts():
            return
        new_names = self._ledger.renames.new_names()
        for budget, usd in self._home.config.budget_limits().items():
            present = budget.following(new_names)
            if present.scope is not Scope.PROFILE or present.name == self._profile:
                spending = self._home.bills(budget.period).spending(present)
                if spending and reaches(spending.spent, share * usd):
                    yield self._budget_excess(budget, share * usd, spending.spent)

    def _budget_excess(self, budget: Budget, limit: float, spent: float) -> Excess:
        subject = Subject(HoldKind.BUDGET, self._profile, scope=budget.scope, name=budget.name, period=budget.period)
        ends_at = self._periods[budget.period].end
        return Excess(subject, BUDGET_LIMIT, limit, spent, ends_at, lambda release: spent - release.used)

    def _used_by_job(self, job: str, since: float) -> Spend:
        lines = self._usage.in_period(self._since(since), ["cron_job"], by_call=True)
        return total(line for line in lines if line.cron_job == job)

    def _since(self, start: float) -> Selection:
        return Selection([self._profile], None, start, self._now + SKEW_SECONDS)

    def _subject(self, session: Session) -> Subject:
        return Subject(HoldKind.SESSION, self._profile, session.key.hermes_id, session.cron_job or "")


def _by_measure(
    subject: Subject,
    prefix: str,
    limits: Mapping[str, float],
    spend: Spend,
    ends_at: float,
    spend_since: Callable[[float], Spend],
) -> Iterator[Excess]:
    def used_since(measure: Measure, release: Release) -> float:
        return measure.of(spend_since(release.at))

    for measure in Measure:
        key = f"{prefix}_{measure}"
        if key in limits and reaches(measure.of(spend), limits[key]):
            yield Excess(subject, key, limits[key], measure.of(spend), ends_at, partial(used_since, measure))


def _new_rounds(rounds: int, turn_began_at: float, release: Release) -> float:
    is_same_loop = release.key == LOOP_LIMIT and turn_began_at < release.at
    return rounds - release.used if is_same_loop else rounds


def _latest_ids(sessions: list[Session]) -> tuple[str, ...]:
    latest = sorted(sessions, key=lambda each: each.active_at, reverse=True)[:_MOST_SESSIONS]
    return tuple(sorted(each.key.hermes_id for each in latest))
