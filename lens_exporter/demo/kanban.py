"""A kanban board with a few tasks, of which one is always at work."""

from contextlib import closing
from pathlib import Path

from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.demo.cast import BUILDER
from lens_exporter.demo.files import connect

_SCHEMA = """
    CREATE TABLE tasks (id TEXT PRIMARY KEY, title, assignee, status, last_heartbeat_at);
    CREATE TABLE task_runs (id INTEGER PRIMARY KEY, task_id, profile, outcome, started_at, ended_at);
"""
# Each with its status, and how its runs ended.
_TASKS = {
    "t_5d1c09a2": ("Update the dependencies", "done", ["crashed", "completed"]),
    "t_8e47b3f0": ("Write the release notes", "done", ["completed"]),
    "t_2a96c4d8": ("Choose a licence for the icons", "blocked", ["blocked"]),
    "t_c03f7e15": ("Translate the help pages", "todo", []),
    "t_71b8d2e6": ("Move the tests to the new runner", "running", ["crashed"]),
}


def set_up_board(root: Path, opening: float) -> None:
    with closing(connect(root / "kanban.db")) as db, db:
        db.executescript(_SCHEMA)
        for task, (title, status, outcomes) in _TASKS.items():
            db.execute("INSERT INTO tasks VALUES (?, ?, ?, ?, NULL)", [task, title, BUILDER.profile, status])
            first_start = opening - (25 * MINUTE if status == "running" else 2 * DAY)
            for number, outcome in enumerate(outcomes):
                start = first_start + number * HOUR
                run = [task, BUILDER.profile, outcome, start, start + 20 * MINUTE]
                db.execute("INSERT INTO task_runs VALUES (NULL, ?, ?, ?, ?, ?)", run)


def beat_workers(root: Path, now: float) -> None:
    with closing(connect(root / "kanban.db")) as db, db:
        db.execute("UPDATE tasks SET last_heartbeat_at = ? WHERE status = 'running'", [int(now)])
