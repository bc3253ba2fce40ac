"""Each cron job's runs, what has been counted of them, and the slot that it should fill next."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass
from typing import NamedTuple

from lens_exporter.common.clock import DAY, MINUTE
from lens_exporter.ledger.activity import CHAIN
from lens_exporter.ledger.names import Names
from lens_exporter.model.cron import CronError, CronRun
from lens_exporter.model.logs import LogKind

_ERRORS = {each.value: each for each in CronError}


@dataclass(frozen=True)
class JobHistory:
    recorded: int = 0  # runs whose own record was read
    unrecorded: int = 0  # runs known only from the job's count of them
    failure_streak: int = 0
    finished_at: float = 0
    succeeded_at: float | None = None
    seconds: float | None = None  # of the last run
    hidden_name: int | None = None  # a digest of a name that was once seen to be cut from the prompt


class JobSlot(NamedTuple):
    """A job as it was last listed, and when its next run is expected."""

    name: str
    schedule: str
    is_enabled: bool
    first_seen_at: float
    final_run_after: float | None = None  # for a job with one run left: the end of its last run, or 0
    due_at: float | None = None
    utc_offset: float | None = None  # of Hermes's clock at `due_at`
    missed_at: float | None = None  # the last slot that got no run, until a run follows
    noticed_at: float | None = None  # when that was found
    gone_at: float | None = None  # when the job was found to be no longer listed


class CronJobs:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def histories(self, profile: str, jobs: Iterable[str]) -> dict[str, JobHistory]:
        query, profile_id = "SELECT * FROM cron_jobs WHERE profile = ? AND job = ?", self._names.find(profile)
        rows = [row for job in jobs for row in self._db.execute(query, [profile_id, job])]
        return {job: JobHistory(*history) for _, job, *history in rows}

    def save(self, profile: str, histories: Mapping[str, JobHistory]) -> None:
        self._db.executemany(
            "REPLACE INTO cron_jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(self._names.id(profile), job, *astuple(history)) for job, history in histories.items()],
        )

    def slots(self, profile: str) -> dict[str, JobSlot]:
        rows = self._db.execute("SELECT * FROM cron_slots WHERE profile = ?", [self._names.find(profile)])
        return {job: JobSlot(*slot) for _, job, *slot in rows}

    def save_slots(self, profile: str, slots: Mapping[str, JobSlot]) -> None:
        self._db.executemany(
            "REPLACE INTO cron_slots VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(self._names.id(profile), job, *slot) for job, slot in slots.items()],
        )

    def was_counted(self, job: str, finished_at: float) -> bool:
        """In any profile."""
        query = f"""SELECT 1 FROM cron_runs
                    WHERE job = ?1 AND finished_at >= ?2 - {MINUTE} AND ?2 IN (finished_at, marked_at)"""
        return self._db.execute(query, [job, finished_at]).fetchone() is not None

    def add_runs(self, profile: str, runs: Iterable[CronRun]) -> None:
        self._db.executemany(
            "INSERT OR IGNORE INTO cron_runs VALUES (?, ?, ?, ?, NULL, ?, ?, NULL, 0)",
            [
                (run.job, run.finished_at, self._names.id(profile), run.started_at, run.failed, run.error)
                for run in runs
            ],
        )

    def note_marked(self, run: CronRun, at: float) -> None:
        """Keep the job's own time of the run's end, as `jobs.json` can be copied without the executions."""
        query = "UPDATE cron_runs SET marked_at = ? WHERE job = ? AND finished_at = ?"
        self._db.execute(query, [at, run.job, run.finished_at])

    def lacks_earlier_runs(self, profile: str, job: str, counted_until: float) -> bool:
        """True if its runs were counted in format 1, which did not keep them."""
        query = "SELECT 1 FROM cron_runs WHERE job = ? AND finished_at = ? AND profile = ? AND started_at IS NULL"
        return self._db.execute(query, [job, counted_until, self._names.find(profile)]).fetchone() is not None

    def save_judged(self, runs: Iterable[CronRun]) -> None:
        self._db.executemany(
            """UPDATE cron_runs SET started_at = ?, failed = ?, error = ?, session = ?, is_judged = 1
               WHERE job = ? AND finished_at = ?""",
            [(run.started_at, run.failed, run.error, run.session, run.job, run.finished_at) for run in runs],
        )

    def unjudged_runs(self, profile: str) -> list[CronRun]:
        """Those that have not been compared with their sessions yet."""
        return self._runs(profile, "NOT is_judged", table="cron_runs INDEXED BY unjudged_cron_runs")

    def runs(self, profile: str, job: str, start: float, end: float) -> list[CronRun]:
        return self._runs(
            profile, "job = ? AND finished_at >= ? AND started_at BETWEEN ? AND ?", job, start, start, end
        )

    def last_runs(self, profile: str, job: str, most: int, *, failed: bool) -> list[CronRun]:
        """Newest first."""
        return self._runs(profile, "job = ? AND failed = ? ORDER BY finished_at DESC LIMIT ?", job, failed, most)

    def failed_since(self, profile: str, start: float) -> list[CronRun]:
        return self._runs(profile, "failed AND finished_at > ?", start)

    def failures_begun_after(self, profile: str, job: str, start: float) -> int:
        query = """SELECT count(*) FROM cron_runs
                   WHERE profile = ?1 AND job = ?2 AND finished_at > ?3 AND started_at > ?3 AND failed"""
        return int(self._db.execute(query, [self._names.find(profile), job, start]).fetchone()[0])

    def last_call_error(self, chain: int, start: float, end: float) -> CronError | None:
        """The class of the error, if the last model call that the log has of this chain of sessions failed."""
        # A stamp is in the log's own time zone, hence the day on each side.
        query = f"""SELECT kind, detail FROM log_events
                    WHERE stamp BETWEEN ?2 AND ?3 AND session IN ({CHAIN})
                      AND kind IN ({LogKind.API_CALL:d}, {LogKind.API_ERROR:d}) ORDER BY stamp DESC LIMIT 1"""
        for kind, detail in self._db.execute(query, [chain, (start - DAY) * 1000, (end + DAY) * 1000]).fetchall():
            if kind == LogKind.API_ERROR:
                return _ERRORS.get(self._names.text(detail), CronError.OTHER)
        return None

    def _runs(self, profile: str, condition: str, *values: object, table: str = "cron_runs") -> list[CronRun]:
        query = f"""SELECT job, ifnull(started_at, finished_at), finished_at, failed, error, session FROM {table}
                    WHERE profile = ? AND {condition}"""
        rows = self._db.execute(query, [self._names.find(profile), *values])
        return [
            CronRun(job, start, end, None if failed is None else bool(failed), _ERRORS.get(error), session)
            for job, start, end, failed, error, session in rows
        ]


def expire(db: sqlite3.Connection, cutoff: float) -> None:
    """The last run of a job that is still listed stays, so that a copy of it is recognised."""
    db.execute(
        """DELETE FROM cron_runs WHERE finished_at < ? AND (job, finished_at) NOT IN (
               SELECT job, finished_at FROM cron_jobs JOIN cron_slots USING (profile, job))""",
        [cutoff],
    )
