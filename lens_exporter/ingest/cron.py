"""Count each cron run once, and keep it.

From 0.19 Hermes keeps its newest runs in `executions.db`. Before that, a job shows only its last run and a count.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from lens_exporter.common.clock import MINUTE, Clock
from lens_exporter.ingest.cron_results import fail_session, judge_run, recount_streak
from lens_exporter.ingest.cron_slots import Downtime, follow_slots
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.cron import JobHistory
from lens_exporter.model.cron import CronError, CronRun
from lens_exporter.model.profiles import Profile, UnreadableFact
from lens_exporter.model.tallies import Source, Tally
from lens_exporter.sources.hermes.cron import CronFiles, CronJob, CronReader
from lens_exporter.sources.hermes.cron_errors import read_incidents


class CronFollower:
    """Reads one profile's cron files, and books the runs that are new."""

    def __init__(self, ledger: Ledger, clock: Clock, profile: Profile) -> None:
        self._ledger, self._profile, self._reader = ledger, profile.name, CronReader(profile.home)
        self._clock, self._home = clock, profile.home
        self.read_at = 0.0  # when the jobs were last read, which is when they are judged late or not
        self._booked: object = None
        self.files = CronFiles()
        self.histories: Mapping[str, JobHistory] = {}  # only of the jobs that the files still have

    @property
    def unreadable(self) -> list[UnreadableFact]:
        return self._reader.unreadable

    def poll(self) -> None:
        try:
            self._reader.refresh()
        finally:  # what the other files hold is still taken
            self.files = self._reader.files
            self.note_up_to_date()
            if (self.files.jobs, self.files.runs) != self._booked:
                self._book_all(self.files)

    def note_up_to_date(self) -> None:
        """After a poll, or in place of one where no file has changed."""
        if self._reader.are_jobs_current:
            self.read_at = self._clock.time()

    def judge_runs(self) -> None:
        """Compare new runs with their sessions. Run it only when the store and the log have been read to their ends."""
        ledger, profile, now = self._ledger, self._profile, self._clock.time()
        verdicts = [(run, judge_run(ledger, run, now)) for run in ledger.cron.unjudged_runs(profile)]
        judged = [verdict for _, verdict in verdicts if verdict]
        if not judged:
            return
        new_failures = Counter(run.job for run, verdict in verdicts if verdict and verdict.failed and not run.failed)
        with ledger.batch():
            self._save_judged(judged)
            for job, failures in new_failures.items():
                label = ledger.labels.admit(profile, "cron_job", job, doubtful=True)
                ledger.counters.add(profile, Tally.CRON_FAILURES, (label,), failures)
                recount_streak(ledger, profile, job)
        self.histories = {**self.histories, **ledger.cron.histories(profile, new_failures)}

    def follow_slots(self, downtime: Downtime) -> None:
        """Only files that could be read tell that a run or a job is missing."""
        if self._reader.are_jobs_current and self._reader.are_runs_current:
            follow_slots(self._ledger, self._profile, self.files, self.histories, downtime, self.read_at)

    def _save_judged(self, runs: Sequence[CronRun]) -> None:
        self._ledger.cron.save_judged(runs)
        for run in runs:
            fail_session(self._ledger, run)

    def _book_all(self, files: CronFiles) -> None:
        ledger = self._ledger
        runs = defaultdict(list)
        for run in files.runs:
            runs[run.job].append(run)
        jobs = {job.id: job for job in files.jobs}
        ids = dict.fromkeys([*jobs, *runs])
        with ledger.reading():
            self.histories = ledger.cron.histories(self._profile, ids)
        # Counted from the jobs alone, runs would lose their results for good. They are counted once the file is back.
        if ledger.read_only or not self._reader.are_runs_current:
            return
        with ledger.batch():
            after = {job: self._book(job, jobs.get(job), runs[job]) for job in ids}
            ledger.cron.save(self._profile, {job: new for job, new in after.items() if new != self.histories.get(job)})
            ledger.profiles.mark_imported(self._profile, Source.CRON)
        self.histories, self._booked = after, (files.jobs, files.runs)

    def _book(self, job_id: str, job: CronJob | None, runs: Sequence[CronRun]) -> JobHistory:
        unfinished = sum(run.finished_at is None for run in runs)  # the job's count rises a moment earlier
        history = earlier = self._counted_already(job_id, job, runs, unfinished)
        new = _new_runs(job, runs, earlier.finished_at)
        if self._booked is None and self._ledger.cron.lacks_earlier_runs(self._profile, job_id, earlier.finished_at):
            self._keep_earlier_runs(job_id, _new_runs(job, runs, 0), earlier.finished_at)
        self._ledger.cron.add_runs(self._profile, self._with_incidents(new))
        if new and job and job.last_run_at and job.last_run_at <= (new[-1].finished_at or 0):
            self._ledger.cron.note_marked(new[-1], job.last_run_at)
        if job and (missed := job.completed - earlier.recorded - earlier.unrecorded - len(new) - unfinished) > 0:
            # A run without a record may have ended the streak. If none is newer, the clock was set back.
            streak = 0 if new else int(job.last_run_failed is True)
            history = replace(history, unrecorded=history.unrecorded + missed, failure_streak=streak)
        for run in new:
            history = _after(history, run)
        if job and job.name == job.id and job.name_digest is not None:
            history = replace(history, hidden_name=job.name_digest)

        ledger, profile = self._ledger, self._profile
        if job_id not in self.histories or history != earlier:
            label = (ledger.labels.admit(profile, "cron_job", job_id, doubtful=job is None or job.is_once),)
            ledger.counters.add(profile, Tally.CRON_RUNS, label, len(new) + history.unrecorded - earlier.unrecorded)
            ledger.counters.add(profile, Tally.CRON_FAILURES, label, sum(run.failed is True for run in new))
        return history

    def _keep_earlier_runs(self, job_id: str, runs: Sequence[CronRun], counted_until: float) -> None:
        """Keep the runs that an earlier release counted, without counting them again."""
        earlier = {counted_until: CronRun(job_id, counted_until, counted_until, failed=None)}
        earlier |= {run.finished_at: run for run in runs if run.finished_at and run.finished_at <= counted_until}
        self._ledger.cron.add_runs(self._profile, earlier.values())
        self._save_judged([judge_run(self._ledger, run, self._clock.time()) or run for run in earlier.values()])

    def _with_incidents(self, runs: Sequence[CronRun]) -> Iterator[CronRun]:
        """Where an error's text does not tell its class, Hermes's own may."""
        incidents = read_incidents(self._home) if any(run.error is CronError.OTHER for run in runs) else []
        for run in runs:
            errors = (
                each.error
                for each in incidents
                if each.job == run.job
                and each.first_seen_at - MINUTE <= (run.finished_at or 0)
                and run.started_at - MINUTE <= each.last_seen_at
            )
            yield run._replace(error=next(errors, run.error)) if run.error is CronError.OTHER else run

    def _counted_already(
        self, job_id: str, job: CronJob | None, runs: Sequence[CronRun], unfinished: int
    ) -> JobHistory:
        """The job's history in this profile. A copied profile brings runs along that were counted in the original."""
        own = self.histories.get(job_id, JobHistory())
        finish_times = [run.finished_at or 0 for run in _new_runs(job, runs, own.finished_at)]
        copied_until = next((at for at in reversed(finish_times) if self._ledger.cron.was_counted(job_id, at)), None)
        if copied_until is None:
            return own
        all_runs = _new_runs(job, runs, 0)
        copied = [run for run in all_runs if (run.finished_at or 0) <= copied_until]
        unrecorded = max(0, job.completed - len(all_runs) - unfinished) if job else 0
        return reduce(_after, copied, JobHistory(unrecorded=unrecorded, hidden_name=own.hidden_name))


def _new_runs(job: CronJob | None, runs: Sequence[CronRun], counted_until: float) -> list[CronRun]:
    """The runs that finished after `counted_until`, oldest first. The job adds its last run if no record has it."""
    if job and (at := job.last_run_at):
        marked = max((run for run in runs if _was_marked_at(run, at)), key=lambda run: run.started_at, default=None)
        if marked is None:
            runs = [*runs, CronRun(job.id, at, at, job.last_run_failed, job.last_error)]
        elif marked.failed is None:
            told_by_job = marked._replace(failed=job.last_run_failed, error=job.last_error)
            runs = [told_by_job if run is marked else run for run in runs]
    new = [run for run in runs if (run.finished_at or 0) > counted_until]
    if all(run.finished_at != counted_until for run in runs):  # the last may have been counted from the job alone
        new = [run for run in new if max(run.started_at, (run.finished_at or 0) - MINUTE) > counted_until]
    return sorted(new, key=lambda run: run.finished_at or 0)


def _was_marked_at(run: CronRun, at: float) -> bool:
    """Hermes notes a run's end in the job, and then in the executions."""
    return run.started_at <= at <= (run.finished_at or at) + MINUTE


def _after(history: JobHistory, run: CronRun) -> JobHistory:
    finished_at = run.finished_at or 0
    history = replace(history, recorded=history.recorded + 1, finished_at=finished_at)
    if run.crashed and run.started_at < (history.succeeded_at or 0):  # found only after a later run went well
        return history
    return replace(
        history,
        failure_streak=history.failure_streak + 1 if run.failed else 0,
        succeeded_at=finished_at if run.failed is False else history.succeeded_at,
        seconds=run.seconds,
    )
