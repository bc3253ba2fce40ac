"""Cron jobs, and the runs of one."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from math import inf
from typing import Annotated, NamedTuple

from lens_exporter.analysis.cron import JobStatus, job_statuses
from lens_exporter.common.clock import MINUTE
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.session_list import Listed
from lens_exporter.model.cron import CronRun
from lens_exporter.model.sessions import Outcome
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import NotFound, Query, unknown
from lens_exporter.reports.report import (
    Aside,
    Body,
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

_DEFAULT_DAYS = 30
_FAILURES = ("failed", "crashed")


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
    error: Minor[Name]
    missed_at: Minor[Time]


class Run(NamedTuple):
    started_at: Clock
    result: State
    session: Name
    took_seconds: Minor[Seconds]
    cost_usd: Cash
    list_price_usd: Minor[Usd]
    tokens: Minor[Tokens]
    error: Name
    error_text: Body


class Shortcut(NamedTuple):
    show: Text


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
            error=job.error,
            missed_at=job.missed_at,
        )
        for job in job_statuses(context.ledger, readings)
    ]


def _state(job: JobStatus) -> str:
    worst_first = {
        "paused": job.enabled is False,
        "failed": job.failure_streak,
        "missed": job.missed_at,
        "overdue": job.is_overdue,
        "undelivered": job.is_undelivered,
        "unknown": None in (job.enabled, job.failure_streak, job.is_overdue),
        "ok": job.last_run_at,
    }
    return next((state for state, holds in worst_first.items() if holds), "new")


def cron_report(context: Context, profile: str, job: str, query: Query, result: str | None = None) -> Report:
    """With the `result` "failed", it lists the failed runs alone."""
    if result not in (None, "failed"):
        raise unknown("result to filter by called", str(result), ["failed"])
    (profile,) = context.named_profiles(profile, NotFound)
    jobs = {str(row.id): row for row in job_rows(context, profile)}
    selection, label = context.select(query._replace(profile=profile), _DEFAULT_DAYS)
    of_job = [("job", job.__eq__)]
    is_known = job in jobs or context.ledger.cron.histories(profile, [job])
    if not is_known and not context.ledger.session_list.find(selection._replace(start=0, end=inf), of_job):
        raise unknown(f"cron job in the profile {profile} with the id", job, jobs, NotFound)
    runs = _joined(context.ledger.session_list.find(selection, of_job), _records(context, selection, job))
    failed = [each for each in runs if _result(*each) in _FAILURES]
    page, paging = query.paged(failed if result else runs)
    summary = f"{counted(len(runs), 'run')} {label}, of which {len(failed):,} failed."
    if job in jobs and (streak := jobs[job].failure_streak):
        summary = f"Its last {'run has' if streak == 1 else f'{streak:.0f} runs have'} failed. {summary}"
    failed_at = [record.finished_at for _, record in page if record and record.failed and record.finished_at]
    errors = context.content.cron_errors(profile, job, failed_at)
    rows = [_run(context, session, record, errors) for session, record in page]
    words, other_result = ("All runs", None) if result else ("Failed runs only", "failed")
    shortcut = Shortcut(links.to(words, "cron", profile, job, query=query, result=other_result))
    sections = [
        *([Facts("job", "About it", jobs[job])] if job in jobs else []),
        Table("filters", "Filter", Shortcut, [shortcut] if failed or result else []),
        Table(
            "runs",
            "Failed runs" if result else "Runs",
            Run,
            rows,
            "The cost of a run includes its subagents.",
            paging=paging,
        ),
    ]
    has_every_job = (readings := context.readings.get(profile)) is None or readings.cron.has_every_job
    notes = [] if job in jobs or not has_every_job else ["Hermes no longer has this job."]
    title = f"Cron job: {jobs[job].job if job in jobs else job}"
    return context.report("cron_job", title, summary, sections, selection, csv="runs", notes=notes)


def _records(context: Context, selection: Selection, job: str) -> list[CronRun]:
    """The finished runs are the ledger's, as Hermes drops its older ones."""
    (profile,) = selection.profiles
    in_hermes = readings.cron.runs if (readings := context.readings.get(profile)) else ()
    unfinished = [
        run
        for run in in_hermes
        if run.job == job and run.finished_at is None and selection.start <= run.started_at < selection.end
    ]
    return context.ledger.cron.runs(profile, job, selection.start, selection.end) + unfinished


def _joined(sessions: Sequence[Listed], records: Sequence[CronRun]) -> list[tuple[Listed | None, CronRun | None]]:
    """Newest first. A script's run has no session, and a run that no poll saw may have no record."""
    by_id = {each.id: each for each in sessions if each.starts_its_work}
    runs: list[tuple[float, Listed | None, CronRun | None]] = [
        (record.started_at, by_id.pop(record.session, None), record) for record in records if record.session
    ]
    # The ledger has no session yet for a run that is still going, or that has only just ended.
    left = sorted(by_id.values(), key=lambda each: each.started_at)
    for record in sorted((each for each in records if not each.session), key=lambda each: -each.started_at):
        place = bisect_left(left, record.started_at - 1, key=lambda each: each.started_at)
        is_its = place < len(left) and left[place].started_at <= (record.finished_at or record.started_at + MINUTE)
        runs.append((record.started_at, left.pop(place) if is_its else None, record))
    runs += [(each.started_at, each, None) for each in left]
    return [(session, record) for _, session, record in sorted(runs, key=lambda run: -run[0])]


def _result(session: Listed | None, record: CronRun | None) -> str:
    if record and record.failed is None:
        return "not_recorded"
    if record and (record.finished_at or record.failed or record.crashed):
        return "crashed" if record.crashed else "failed" if record.failed else "ok"
    if session and session.has_failed:
        return "failed"
    return "unfinished" if record or (session and session.outcome == Outcome.OPEN) else "not_recorded"


def _run(context: Context, listed: Listed | None, record: CronRun | None, errors: Mapping[float, str]) -> Run:
    run = Run(
        started_at=record.started_at if record else None,
        result=_result(listed, record),
        session=None,
        took_seconds=record.seconds if record else None,
        cost_usd=None,
        list_price_usd=None,
        tokens=None,
        error=record.error if record else None,
        error_text=errors.get(record.finished_at or 0) if record else None,
    )
    if listed is None:
        return run
    session, spent = context.ledger.sessions.get(listed.id), context.priced.of_family(listed.id)
    return run._replace(
        started_at=listed.started_at,
        session=links.session(session),
        took_seconds=run.took_seconds or (session.ended_at and max(0, session.ended_at - listed.started_at)),
        cost_usd=spent.cash,
        list_price_usd=spent.list_price,
        tokens=spent.tokens,
    )
