"""Count each cron run once.

From 0.19 Hermes keeps its newest runs in `executions.db`. Before that, a job shows only its last run and a count.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lens_exporter.facts import MINUTE, Profile
from lens_exporter.hermes.cron import CronFiles, CronJob, CronReader, CronRun
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.cron import JobHistory
from lens_exporter.tallies import Source, Tally


class CronFollower:
    """Keeps the last good reading of one profile."""

    def __init__(self, ledger: Ledger, profile: Profile) -> None:
        self._ledger, self._profile, self._reader = ledger, profile.name, CronReader(profile.home)
        self._booked: object = None
        self.files = CronFiles()
        self.histories: Mapping[str, JobHistory] = ledger.cron.histories(profile.name)

    def poll(self) -> None:
        ledger = self._ledger
        self.files = files = self._reader.read()
        if files[:2] == self._booked or ledger.read_only:
            return
        runs = defaultdict(list)
        for run in files.runs:
            runs[run.job].append(run)
        jobs = {job.id: job for job in files.jobs}
        with ledger.batch():
            after = {job: self._book(job, jobs.get(job), runs[job]) for job in dict.fromkeys([*jobs, *runs])}
            ledger.cron.save(self._profile, {job: new for job, new in after.items() if new != self.histories.get(job)})
            ledger.profiles.mark_imported(self._profile, Source.CRON)
        self.histories, self._booked = {**self.histories, **after}, files[:2]

    def _book(self, job_id: str, job: CronJob | None, runs: Sequence[CronRun]) -> JobHistory:
        history = earlier = self.histories.get(job_id, JobHistory())
        new = [run for run in [*runs, *_run_in_job_alone(job, runs)] if (run.finished_at or 0) > earlier.finished_at]
        for run in sorted(new, key=lambda run: run.finished_at or 0):
            history = _after(history, run)
        if job:
            unfinished = sum(run.finished_at is None for run in runs)  # the job's count rises a moment earlier
            history = replace(
                history, unrecorded=max(history.unrecorded, job.completed - history.recorded - unfinished)
            )

        ledger, profile = self._ledger, self._profile
        if new or job_id not in self.histories or history != earlier:
            label = (ledger.labels.admit(profile, "cron_job", job_id, doubtful=job is None or job.is_once),)
            ledger.counters.add(profile, Tally.CRON_RUNS, label, len(new) + history.unrecorded - earlier.unrecorded)
            ledger.counters.add(profile, Tally.CRON_FAILURES, label, sum(run.failed for run in new))
        return history


def _run_in_job_alone(job: CronJob | None, runs: Sequence[CronRun]) -> list[CronRun]:
    if job is None or (at := job.last_run_at) is None:
        return []
    if any(run.started_at <= at <= (run.finished_at or at) + MINUTE for run in runs):
        return []
    return [CronRun(job.id, at, at, job.last_run_failed, False)]


def _after(history: JobHistory, run: CronRun) -> JobHistory:
    finished_at = run.finished_at or 0
    return JobHistory(
        recorded=history.recorded + (not run.crashed),
        unrecorded=history.unrecorded,
        failure_streak=history.failure_streak + 1 if run.failed else 0,
        finished_at=finished_at,
        succeeded_at=history.succeeded_at if run.failed else finished_at,
        seconds=finished_at - run.started_at if finished_at > run.started_at and not run.crashed else None,
    )
