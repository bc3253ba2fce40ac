"""The work ledger: what each session says of its models, the verdicts on that, and each day's API results."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, msgpack

from lens_exporter.common.clock import DAY
from lens_exporter.judge.task_type import TaskType
from lens_exporter.judge.tasks import ModelUse, TaskStatus
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list, insert_rows


class ApiResults(Struct, array_like=True):
    latencies: dict[float, int] = {}
    errors: dict[str, int] = {}
    fallbacks: int = 0

    def add(self, other: "ApiResults") -> None:
        latencies = self.latencies
        for seconds, count in other.latencies.items():
            latencies[seconds] = latencies.get(seconds, 0) + count
        for kind, count in other.errors.items():
            self.errors[kind] = self.errors.get(kind, 0) + count
        self.fallbacks += other.fallbacks


class Task(Struct, gc=False):
    session: int
    model: str
    profile: str
    at: float
    source: str
    task_type: int
    status: TaskStatus | None
    retried: bool


class SessionModel(NamedTuple):
    """When a session used one of its main models. A time is 0 where there is none. The last two are from the log."""

    session: int
    model: str
    first_used: float = 0
    last_used: float = 0
    last_success: float = 0
    last_error: float = 0


class TaskCount(NamedTuple):
    model: str
    source: str
    task_type: TaskType
    status: TaskStatus | None
    sessions: int
    retried: int


_unpack_results = msgpack.Decoder(ApiResults).decode


class ModelWork:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def note_use(self, uses: Iterable[SessionModel]) -> None:
        name = self._names.id
        insert_rows(
            self._db,
            """INSERT INTO session_models VALUES {} ON CONFLICT (session, model) DO UPDATE SET
                   first_used = CASE WHEN first_used AND excluded.first_used THEN min(first_used, excluded.first_used)
                                     ELSE max(first_used, excluded.first_used) END,
                   last_used = max(last_used, excluded.last_used),
                   last_success = max(last_success, excluded.last_success),
                   last_error = max(last_error, excluded.last_error)""",
            [(session, name(model), *times) for session, model, *times in uses],
        )

    def uses(self, sessions: Iterable[int]) -> Mapping[int, list[ModelUse]]:
        query = f"""SELECT session, model, nullif(first_used, 0), nullif(last_used, 0), nullif(last_success, 0),
                           nullif(last_error, 0) FROM session_models WHERE session IN ({id_list(sessions)})"""
        by_session = defaultdict(list)
        for session, model, *times in self._db.execute(query).fetchall():
            by_session[session].append(ModelUse(self._names.text(model), *times))
        return by_session

    def models_by_task(self, sessions: Iterable[int]) -> Mapping[int, dict[str, set[str]]]:
        query = f"""SELECT session, task, model FROM session_usage CROSS JOIN usage_kinds ON id = kind
                    WHERE session IN ({id_list(sessions)})"""
        by_session: dict[int, dict[str, set[str]]] = defaultdict(dict)
        for session, task, model in self._db.execute(query).fetchall():
            by_session[session].setdefault(self._names.text(task), set()).add(self._names.text(model))
        return by_session

    def ask_to_judge(self, sessions: Iterable[int]) -> None:
        insert_rows(self._db, "REPLACE INTO unjudged VALUES {}", [(session, 0) for session in sessions])

    def due(self, profile: str, now: float, after: int, most: int) -> list[int]:
        query = """SELECT session FROM unjudged CROSS JOIN sessions ON id = session
                   WHERE session > ? AND due <= ? AND profile = ? ORDER BY session LIMIT ?"""
        return [session for (session,) in self._db.execute(query, [after, now, self._names.find(profile), most])]

    def save_tasks(self, judged: Iterable[int], tasks: Iterable[Task], again: Iterable[tuple[int, float]]) -> None:
        """`again` has the sessions whose verdicts time alone will change, and when."""
        ids, name = id_list(judged), self._names.id
        self._db.execute(f"DELETE FROM tasks WHERE session IN ({ids})")
        self._db.execute(f"DELETE FROM unjudged WHERE session IN ({ids})")
        self._db.executemany("INSERT INTO unjudged VALUES (?, ?)", again)
        rows = [
            (
                t.session, name(t.model), name(t.profile), t.at, name(t.source), int(t.task_type), name(t.status) or 0,
                int(t.retried),
            )
            for t in tasks
        ]  # fmt: skip
        insert_rows(self._db, "INSERT INTO tasks VALUES {}", rows)

    def task_counts(self, profile: str, start: float, end: float) -> list[TaskCount]:
        query = """SELECT model, source, task_type, status, count(*), sum(retried) FROM tasks
                   WHERE profile = ? AND at >= ? AND at < ? GROUP BY 1, 2, 3, 4"""
        text, rows = self._names.text, self._db.execute(query, [self._names.find(profile), start, end]).fetchall()
        return [
            TaskCount(text(model), text(source), TaskType(kind), TaskStatus(text(status)) if status else None, *counts)
            for model, source, kind, status, *counts in rows
        ]

    def tasks_in(self, profile: str, start: float, end: float) -> list[Task]:
        return self._tasks("profile = ? AND at >= ? AND at < ?", [self._names.find(profile), start, end])

    def tasks_of(self, session: int) -> list[Task]:
        return self._tasks("session = ?", [session])

    def _tasks(self, condition: str, values: Sequence[float | None]) -> list[Task]:
        query = f"SELECT session, model, profile, at, source, task_type, status, retried FROM tasks WHERE {condition}"
        text, tasks = self._names.text, []
        for session, model, profile, at, source, kind, stored, retried in self._db.execute(query, values).fetchall():
            status = TaskStatus(text(stored)) if stored else None
            tasks.append(Task(session, text(model), text(profile), at, text(source), kind, status, bool(retried)))
        return tasks

    def models(self) -> list[str]:
        """Every model that is known to have been called, at any time."""
        query = """SELECT text FROM names WHERE id IN (
                       SELECT model FROM usage_kinds UNION SELECT model FROM api_days UNION SELECT model FROM tasks
                   ) ORDER BY 1"""
        return [model for (model,) in self._db.execute(query)]

    def sessions_of_type(self, task_type: TaskType) -> set[int]:
        query = "SELECT id FROM sessions WHERE task_type = ?"
        return {session for (session,) in self._db.execute(query, [int(task_type)])}

    def add_api_results(self, results: Mapping[tuple[str, int, str], ApiResults]) -> None:
        """By profile, day since the epoch, and model."""
        query = "SELECT results FROM api_days WHERE profile = ? AND day = ? AND model = ?"
        for (profile, day, model), added in results.items():
            key = self._names.id(profile), day, self._names.id(model)
            if earlier := self._db.execute(query, key).fetchone():
                added.add(_unpack_results(earlier[0]))
            self._db.execute("REPLACE INTO api_days VALUES (?, ?, ?, ?)", [*key, msgpack.encode(added)])

    def merge_api_results(self, profile: str, into: str) -> None:
        profile_id = self._names.id(profile)
        rows = self._db.execute("SELECT day, model, results FROM api_days WHERE profile = ?", [profile_id]).fetchall()
        self._db.execute("DELETE FROM api_days WHERE profile = ?", [profile_id])
        text = self._names.text
        self.add_api_results({(into, day, text(model)): _unpack_results(results) for day, model, results in rows})

    def api_results(self, profile: str, start: float, end: float) -> Mapping[str, ApiResults]:
        """By model, over the whole of each UTC day that the period touches."""
        by_model: dict[str, ApiResults] = defaultdict(ApiResults)
        query = "SELECT model, results FROM api_days WHERE profile = ? AND day >= ? AND day < ?"
        for model, results in self._db.execute(query, [self._names.find(profile), start // DAY, end / DAY]).fetchall():
            by_model[self._names.text(model)].add(_unpack_results(results))
        return by_model


def expire(db: sqlite3.Connection, cutoff: float) -> None:
    db.execute("DELETE FROM tasks WHERE at < ?", [cutoff])
    db.execute("DELETE FROM api_days WHERE day < ?", [int(cutoff // DAY)])
    db.execute("DELETE FROM session_models WHERE (SELECT active_at FROM sessions WHERE id = session) < ?", [cutoff])
