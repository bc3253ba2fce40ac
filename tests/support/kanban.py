"""Change a kanban board in the ways that Hermes's dispatcher and workers do."""

import sqlite3
from contextlib import closing

PRIVATE = "private words"
_SCHEMA = """
    PRAGMA journal_mode = wal;
    CREATE TABLE tasks (
        id TEXT PRIMARY KEY, title, body, assignee, status, started_at, last_heartbeat_at, last_failure_error);
    CREATE TABLE task_runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, task_id, profile, outcome, started_at, ended_at, last_heartbeat_at,
        summary, error);
    CREATE TABLE task_events (id INTEGER PRIMARY KEY AUTOINCREMENT, task_id, kind, payload, created_at);
"""


class Board:
    def __init__(self, hermes, name="default"):
        self.hermes = hermes
        self.path = hermes.home / ("" if name == "default" else f"kanban/boards/{name}") / "kanban.db"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(_SCHEMA)

    @property
    def now(self):
        return int(self.hermes.clock.now)

    def sql(self, statement, *values):
        self.hermes.clock.advance(0.01)
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute(statement, values)
        self.hermes.touch(self.path)

    def add(self, task, status="ready", assignee="default", title=PRIVATE):
        self.sql(
            "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, NULL, NULL, ?)", task, title, PRIVATE, assignee, status, PRIVATE
        )
        return self

    def set_status(self, task, status, event=None):
        self.sql("UPDATE tasks SET status = ? WHERE id = ?", status, task)
        if event:
            self.note(task, event)

    def note(self, task, event, payload=PRIVATE):
        self.sql("INSERT INTO task_events VALUES (NULL, ?, ?, ?, ?)", task, event, payload, self.now)

    def start(self, task):
        self.sql("UPDATE tasks SET status = 'running', started_at = ifnull(started_at, ?) WHERE id = ?", self.now, task)
        self.sql(
            "INSERT INTO task_runs (task_id, profile, started_at) SELECT id, assignee, ? FROM tasks WHERE id = ?",
            *(self.now, task),
        )

    def beat(self, task):
        self.sql("UPDATE tasks SET last_heartbeat_at = ? WHERE id = ?", self.now, task)
        self.sql("UPDATE task_runs SET last_heartbeat_at = ? WHERE task_id = ? AND outcome IS NULL", self.now, task)

    def end(self, task, outcome):
        self.sql(
            """UPDATE task_runs SET outcome = ?, ended_at = ?, summary = ?3, error = ?3
               WHERE task_id = ? AND outcome IS NULL""",
            *(outcome, self.now, PRIVATE, task),
        )
        self.set_status(task, {"completed": "done", "blocked": "blocked", "gave_up": "blocked"}.get(outcome, "ready"))

    def run(self, task, *outcomes):
        for outcome in outcomes:
            self.start(task)
            self.end(task, outcome)
