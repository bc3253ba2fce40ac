"""Cron jobs, and the runs of one."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from lens_exporter.analysis.cron import JobStatus, job_statuses
from lens_exporter.common.clock import MINUTE
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.session_list import Listed
from lens_exporter.model.sessions import Outcome
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import NotFound, Query, unknown
from lens_exporter.reports.report import (
    Aside,
    Cash,
    Clock,
    Count,
    Data,
    Facts,
    Minor,
    Name,
    Report,
    Seconds,
    State,
    Table,
    Text,
    Time,
    Tokens,
    Usd,
)
from lens_exporter.reports.wording import counted
from lens_exporter.sources.hermes.cron import CronRun

_DEFAULT_DAYS = 30


class JobRow(NamedTuple):
    job: Text
    state: State
    last_run_at: Time
    profile: Aside[Name]
    schedule: Aside[Name]
    next_run_at: Minor[Time]
    failure_streak: Annotated[Minor[Count], "Failures in a row"]
    id: Data[Name]
    is_overdue: Data[bool | None]
    is_undelivered: Data[bool]


class Run(NamedTuple):
    started_at: Clock
    result: State
    session: Name
    took_seconds: Minor[Seconds]
    cost_usd: Cash
    list_price_usd: Minor[Usd]
    tokens: Minor[Tokens]


def job_rows(context: Context, profile: str) -> list[JobRow]:
    if (readings := context.readings.get(profile)) is None:
        return []
    return [
        JobRow(
            job=links.to(job.name, "cron", profile, job.id),
            state=_state(job),
            last_run_at=job.last_run_at,
            profile=profile,
            schedule=job.schedule,
            next_run_at=job.next_run_at,
            failure_streak=job.failure_streak,
            id=job.id,
            is_overdue=job.is_overdue,
            is_undelivered=job.is_undelivered,
        )
        for job in job_statuses(context.ledger, readings)
    ]


def _state(job: JobStatus) -> str:
    worst_first = {
        "paused": job.enabled is False,
        "failed": job.failure_streak,
        "overdue": job.is_overdue,
        "undelivered": job.is_undelivered,
        "unknown": None in (job.enabled, job.failure_streak, job.is_overdue),
        "ok": job.last_run_at,
    }
    return next((state for state, holds in worst_first.items() if holds), "new")


def cron_report(context: Context, profile: str, job: str, query: Query) -> Report:
    (profile,) = context.named_profiles(profile, NotFound)
    jobs = {str(row.id): row for row in job_rows(context, profile)}
    selection, label = context.select(query._replace(profile=profile), _DEFAULT_DAYS)
    of_job = [("job", job.__eq__)]
    if job not in jobs and not context.ledger.session_list.find(selection._replace(start=0), of_job):
        raise unknown(f"cron job in the profile {profile} with the id", job, jobs, NotFound)
    runs = _joined(context.ledger.session_list.find(selection, of_job), _records(context, selection, job))
    page, paging = query.paged(runs)
    failed = sum(_result(*each) in ("failed", "crashed") for each in runs)
    summary = f"{counted(len(runs), 'run')} {label}, of which {failed:,} failed."
    if job in jobs and (streak := jobs[job].failure_streak):
        summary = f"Its last {'run has' if streak == 1 else f'{streak:.0f} runs have'} failed. {summary}"
    rows = [_run(context, *each) for each in page]
    sections = [
        *([Facts("job", "About it", jobs[job])] if job in jobs else []),
        Table("runs", "Runs", Run, rows, "The cost of a run includes its subagents.", paging=paging),
    ]
    has_every_job = (readings := context.readings.get(profile)) is None or readings.cron.has_every_job
    notes = [] if job in jobs or not has_every_job else ["Hermes no longer has this job."]
    title = f"Cron job: {jobs[job].job if job in jobs else job}"
    return context.report("cron_job", title, summary, sections, selection, csv="runs", notes=notes)


def _records(context: Context, selection: Selection, job: str) -> list[CronRun]:
    runs = readings.cron.runs if (readings := context.readings.get(selection.profiles[0])) else ()
    return [run for run in runs if run.job == job and selection.start <= run.started_at < selection.end]


def _joined(sessions: Sequence[Listed], records: Sequence[CronRun]) -> list[tuple[Listed | None, CronRun | None]]:
    """Newest first. A script's run has no session, and before Hermes 0.19 no run has a record."""
    left = sorted((each for each in sessions if each.starts_its_work), key=lambda each: each.started_at)
    runs: list[tuple[float, Listed | None, CronRun | None]] = []
    for record in sorted(records, key=lambda each: -each.started_at):
        place = bisect_left(left, record.started_at - 1, key=lambda each: each.started_at)
        is_its = place < len(left) and left[place].started_at <= (record.finished_at or record.started_at + MINUTE)
        runs.append((record.started_at, left.pop(place) if is_its else None, record))
    runs += [(each.started_at, each, None) for each in left]
    return [(session, record) for _, session, record in sorted(runs, key=lambda run: -run[0])]


def _result(session: Listed | None, record: CronRun | None) -> str:
    """Hermes ends the session of a failed run as it does any other."""
    if record and record.failed is None:
        return "not_recorded"
    if record and (record.finished_at or record.failed or record.crashed):
        return "crashed" if record.crashed else "failed" if record.failed else "ok"
    if session and session.has_failed:
        return "failed"
    return "unfinished" if record or (session and session.outcome == Outcome.OPEN) else "not_recorded"


def _run(context: Context, listed: Listed | None, record: CronRun | None) -> Run:
    seconds = record.finished_at - record.started_at if record and record.finished_at and not record.crashed else None
    if listed is None:
        return Run(record and record.started_at, _result(None, record), None, seconds, None, None, None)
    session, spent = context.ledger.sessions.get(listed.id), context.priced.of_family(listed.id)
    seconds = seconds or (session.ended_at and max(0, session.ended_at - listed.started_at))
    return Run(
        listed.started_at,
        _result(listed, record),
        links.session(session),
        seconds,
        spent.cash,
        spent.list_price,
        spent.tokens,
    )
