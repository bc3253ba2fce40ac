"""Writes cron's files, in the order that Hermes writes them."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.support import HOUR, NOON
from tests.support.services import iso

MARK = "s3cret"
TABLE = """CREATE TABLE IF NOT EXISTS executions (
    id TEXT PRIMARY KEY, job_id TEXT, source TEXT, status TEXT, claimed_at TEXT, started_at TEXT, finished_at TEXT,
    error TEXT)"""


def every(minutes):
    return {"kind": "interval", "minutes": minutes, "display": f"every {minutes}m"}


def expression(text):
    return {"kind": "cron", "expr": text, "display": text}


ONCE = {"kind": "once", "run_at": iso(NOON), "display": "once in 30m"}


class Scheduler:
    """Without `keeps_runs` it is one from before Hermes 0.19."""

    def __init__(self, hermes, keeps_runs=True):
        self.hermes, self.clock, self.keeps_runs = hermes, hermes.clock, keeps_runs
        self.jobs = {}
        self.folder.mkdir(exist_ok=True)

    @property
    def folder(self):
        return self.hermes.home / "cron"

    @property
    def executions(self):
        return self.folder / "executions.db"

    def write(self, file, content):
        (self.folder / file).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        self.clock.advance(0.001)
        self.hermes.touch(self.folder / file)

    def save(self):
        self.write("jobs.json", {"jobs": [*self.jobs.values()], "updated_at": iso(self.clock.now)})

    def add(self, job="a", **fields):
        self.jobs[job] = {"id": job, "name": f"job {job}", "prompt": "Write the report.", "schedule": every(60)}
        self.jobs[job] |= {"enabled": True, "state": "scheduled", "repeat": {"times": None, "completed": 0}}
        self.edit(job, **{"next_run_at": iso(self.clock.now + HOUR), **fields})

    def edit(self, job="a", **fields):
        self.jobs[job] |= fields
        self.save()

    def remove(self, job="a"):
        del self.jobs[job]
        self.save()

    def sql(self, statement, *values):
        self.clock.advance(0.001)
        if self.keeps_runs:
            with closing(sqlite3.connect(self.executions, isolation_level=None)) as db:
                db.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; {TABLE}")
                row = db.execute(statement, values).lastrowid
            self.hermes.touch(self.executions)
            return row
        return None

    def begin(self, job="a"):
        now = iso(self.clock.advance(1))
        return self.sql(
            "INSERT INTO executions VALUES (?, ?, 'builtin', 'running', ?, ?, NULL, NULL)", now, job, now, now
        )

    def mark(self, job="a", ok=True, **fields):
        repeat = {"completed": self.jobs[job]["repeat"]["completed"] + 1}
        result = {"last_status": "ok" if ok else "error", "last_error": None if ok else MARK}
        result |= {"last_run_at": iso(self.clock.now), "last_delivery_error": None}
        self.edit(job, repeat=repeat, **{"next_run_at": iso(self.clock.now + HOUR)} | result | fields)

    def finish(self, row, status="completed", error=MARK):
        statement = "UPDATE executions SET status = ?, finished_at = ?, error = ? WHERE rowid = ?"
        self.sql(statement, status, iso(self.clock.now), None if status == "completed" else error, row)

    def run(self, job="a", ok=True, seconds=10, **fields):
        row = self.begin(job)
        self.clock.advance(seconds)
        self.mark(job, ok, **fields)
        self.finish(row, "completed" if ok else "failed")
        return pytest.approx(self.clock.now, abs=0.01)

    def session(self, job="a"):
        stamp = datetime.fromtimestamp(self.clock.advance(1), UTC).strftime("%Y%m%d_%H%M%S")
        return self.hermes.session(f"cron_{job}_{stamp}", source="cron")

    def past_run(self, at, seconds=10, job="a", status="completed"):
        times = iso(at), iso(at), iso(at + seconds)
        self.sql("INSERT INTO executions VALUES (?, ?, 'builtin', ?, ?, ?, ?, NULL)", f"{job}{at}", job, status, *times)

    def refuse(self, session, status, provider="openrouter"):
        """Logs a turn whose only call the provider refuses."""
        route = f"provider={provider} base_url=http://127.0.0.1 model=large"
        failed = f"API call failed (attempt 1/3) error_type=APIStatusError thread=t {route} summary=HTTP {status}: no"
        self.hermes.log(failed, session, "WARNING")
        self.hermes.log(f"Non-retryable client error: Error code: {status}", session, "ERROR")
