"""A profile's made-up scheduler, and the files in which it keeps its jobs and runs."""

import json
from collections import deque
from collections.abc import Callable
from contextlib import closing

from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.demo.cast import FAILING_JOB, Job
from lens_exporter.demo.files import Row, connect, iso, replace_file
from lens_exporter.demo.routine import usual_turn
from lens_exporter.demo.session import Attempt, Session, Stage
from lens_exporter.demo.timeline import Script

_KEPT_RUNS = 1_000
_ERRORS = {(FAILING_JOB.id, "failed"): "Script exited with code 1"}


class Scheduler:
    def __init__(self, stage: Stage, is_outage: Callable[[], bool]) -> None:
        self._stage, self._is_outage, self._folder = stage, is_outage, stage.files.home / "cron"
        self._jobs: dict[str, Row] = {}
        self._new_runs: deque[tuple[str, str, float, float]] = deque(maxlen=_KEPT_RUNS)
        self._folder.mkdir()
        with closing(connect(self._folder / "executions.db")) as db:
            db.execute("CREATE TABLE executions (job_id, status, claimed_at, started_at, finished_at, error)")

    def run_on_schedule(self, job: Job) -> Script:
        timeline, minutes = self._stage.timeline, job.period // MINUTE
        display = f"every {job.period // HOUR}h" if job.period >= HOUR else f"every {minutes}m"
        entry: Row = {
            "id": job.id,
            "name": job.name,
            "prompt": f"Do the usual: {job.name}.",
            "schedule": {"kind": "interval", "minutes": minutes, "display": display},
            "repeat": {"times": None, "completed": 0},
            "state": "paused" if job.paused else "scheduled",
        }
        self._jobs[job.id] = entry
        while True:
            began = timeline.now
            entry["next_run_at"] = iso(began + job.period)
            worked = yield from self._run(job)
            entry.update(last_run_at=iso(timeline.now), last_status="ok" if worked else "error")
            entry["repeat"]["completed"] += 1
            self._new_runs.append((job.id, "completed" if worked else "failed", began, timeline.now))
            if job.paused:
                return
            yield began + job.period - timeline.now

    def tick(self) -> None:
        for name in ("ticker_heartbeat", "ticker_last_success"):
            replace_file(self._folder / name, str(self._stage.timeline.now))

    def flush(self) -> None:
        if not self._new_runs:
            return
        rows = [
            (job, status, iso(began), iso(began), iso(ended), _ERRORS.get((job, status)))
            for job, status, began, ended in self._new_runs
        ]
        with closing(connect(self._folder / "executions.db")) as db, db:
            db.executemany("INSERT INTO executions VALUES (?, ?, ?, ?, ?, ?)", rows)
            db.execute("DELETE FROM executions WHERE rowid <= (SELECT max(rowid) FROM executions) - ?", [_KEPT_RUNS])
        # Last, so that a reader finds every run that jobs.json mentions.
        replace_file(self._folder / "jobs.json", json.dumps({"jobs": [*self._jobs.values()]}, indent=1))
        self._new_runs.clear()

    def _run(self, job: Job) -> Attempt:
        timeline = self._stage.timeline
        if job.work is None:
            yield timeline.about(3 if job is FAILING_JOB else 95, 0.2)
            return not (job is FAILING_JOB and self._is_outage())
        session = Session(self._stage, "cron", job.model, f"cron_{job.id}_{{}}")
        worked = yield from usual_turn(session, job.work, timeline.chance.choice(job.work.prompts))
        session.end("cron_complete")
        return worked
