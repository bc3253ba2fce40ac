"""What has been counted of each cron job's runs."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass

from lens_exporter.ledger.names import Names


@dataclass(frozen=True)
class JobHistory:
    recorded: int = 0  # runs whose own record was read
    unrecorded: int = 0  # runs known only from the job's count of them
    failure_streak: int = 0
    finished_at: float = 0
    succeeded_at: float | None = None
    seconds: float | None = None  # of the last run
    hidden_name: int | None = None  # a digest of a name that was once seen to be cut from the prompt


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

    def was_counted(self, job: str, finished_at: float) -> bool:
        """In any profile."""
        query = "SELECT 1 FROM cron_runs WHERE job = ? AND finished_at = ?"
        return self._db.execute(query, [job, finished_at]).fetchone() is not None

    def note_counted(self, job: str, finish_times: Iterable[float]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO cron_runs VALUES (?, ?)", [(job, at) for at in finish_times])


def expire(db: sqlite3.Connection, cutoff: float) -> None:
    """Each job's last run stays."""
    db.execute(
        """DELETE FROM cron_runs
           WHERE finished_at < ? AND (job, finished_at) NOT IN (SELECT job, finished_at FROM cron_jobs)""",
        [cutoff],
    )
