"""The kanban boards, which all profiles share. A task's title is read only for a report, and no other text is."""

import os
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import SourceError
from lens_exporter.model.names import UNKNOWN
from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.sources.hermes.cells import digest_cells, name
from lens_exporter.sources.hermes.database import DatabaseState, database_state, read_database
from lens_exporter.sources.hermes.fields import Fields, count, moment, text
from lens_exporter.sources.hermes.files import unreadable
from lens_exporter.sources.hermes.large_cells import rows_of
from lens_exporter.sources.hermes.tables import Record, columns_of, records

DEFAULT_BOARD = "default"
STATUSES = ("triage", "todo", "scheduled", "ready", "running", "blocked", "review", "done", "archived")

_FILE = "kanban.db"
_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")  # of a board, and a profile's name too
_WORD = re.compile(r"[a-z_]{1,32}")
_WORKER_PROMPT = re.compile(r"work kanban task ([\w-]{1,64})", re.ASCII)
_TASK_COLUMNS = "id assignee status started_at last_heartbeat_at"
_RUN_COLUMNS = "id task_id profile outcome started_at ended_at"
_OPEN = "status IN ('running', 'ready', 'blocked')"
_OF_OPEN_TASKS = f"task_id IN (SELECT id FROM tasks WHERE {_OPEN})"
# At each tick that it holds a task back, Hermes adds an event. Only for a refused key does it do so without end.
_LAST_EVENT_OF_READY_TASKS = """WHERE rowid IN (
    SELECT max(rowid) FROM task_events WHERE task_id IN (SELECT id FROM tasks WHERE status = 'ready')
    AND NOT (kind = 'respawn_guarded' AND ifnull(payload, '') LIKE '%blocker_auth%') GROUP BY task_id)"""
_MOST_OPEN_ROWS, _RUN_PAGE, _LAST_RUNS = 2_000, 500, 50
_PAST_ALL_ROWS = 2**63 - 1


class Run(NamedTuple):
    key: int  # the same in a copy of the board, and different where a restored board gives out its id again
    profile: str
    outcome: str | None  # None while it runs
    started_at: float | None
    ended_at: float | None
    heartbeat_at: float | None


class OpenTask(NamedTuple):
    """One that is running, ready or blocked."""

    id: str
    board: str
    assignee: str
    status: str
    alive_at: float | None  # the board's last sign of its worker, while it is running
    runs: Sequence[Run]  # the newest first
    gave_up_at: float | None  # when the dispatcher blocked it, unless a person or a worker has done so since
    waiting_since: float | None  # while it is ready and its whole board is idle


class Board(NamedTuple):
    name: str
    tasks_by_status: Mapping[str, int]
    open_tasks: Sequence[OpenTask]


class Boards(NamedTuple):
    """Those that are not archived."""

    boards: Sequence[Board]
    unreadable: Sequence[UnreadableFact] = ()


class _Rows(NamedTuple):
    statuses: Sequence[tuple[object, int]] = ()
    tasks: Sequence[Record] = ()
    runs: Sequence[Record] = ()
    events: Sequence[Record] = ()
    missing: Sequence[str] = ()
    last_events: Sequence[Record] = ()  # of the tasks that are ready
    last_runs: Sequence[Record] = ()


def task_in_prompt(prompt: str) -> str | None:
    """The task that a worker's prompt names."""
    match = _WORKER_PROMPT.fullmatch(prompt)
    return name(match[1]) if match else None


def board_path(root: Path, board: str) -> Path:
    return root / _FILE if board == DEFAULT_BOARD else root / "kanban" / "boards" / board / _FILE


def find_boards(root: Path) -> dict[Path, str | None]:
    """Each file with its board's name, or None if it is archived. An archived one may have runs to count still."""
    found: dict[Path, str | None] = {board_path(root, DEFAULT_BOARD): DEFAULT_BOARD}
    folder = root / "kanban" / "boards"
    for slug in _names_in(folder):
        if slug == "_archived":
            found |= {folder / slug / each / _FILE: None for each in _names_in(folder / slug)}
        elif _SLUG.fullmatch(slug):
            found[board_path(root, slug)] = slug
    return {path: board for path, board in found.items() if os.path.lexists(path)}


def read_titles(path: Path, tasks: Collection[str]) -> dict[str, str]:
    """By task. Nothing here is redacted yet."""
    where = f"WHERE id IN ({', '.join('?' * len(tasks))})"

    def fetch(db: sqlite3.Connection, _: DatabaseState) -> list[Record]:
        return records(db, "tasks", "id title", where, *tasks) if "id" in columns_of(db, "tasks") else []

    return {str(row["id"]): str(row.get("title") or "") for row in read_database(path, fetch)}


class BoardFile:
    """`board` is as of the last good read. `finished` gathers runs until its reader has counted and cleared them."""

    def __init__(self, path: Path, board: str | None) -> None:
        self._path, self._name = path, board
        self._state: DatabaseState | None = None
        self._is_settled = False
        self._seen_runs: set[int] = set()  # digests of their rows
        self._oldest_running = _PAST_ALL_ROWS
        self._task_places: set[str] = set()
        self._run_places: set[str] = set()
        self.board: Board | None = None
        self.finished: list[Run] = []

    @property
    def unreadable(self) -> list[UnreadableFact]:
        return [UnreadableFact(self._path, place) for place in sorted(self._task_places | self._run_places)]

    def refresh(self) -> bool:
        """True if it was read again."""
        try:
            return self._read_if_changed()
        except SourceError:
            # Its workers' heartbeats cannot be seen now, which must not look like silence.
            self.board, self._state = self.board and self.board._replace(open_tasks=()), None
            raise

    def _read_if_changed(self) -> bool:
        state = database_state(self._path)
        if state is None or (state == self._state and self._is_settled):
            return False
        if self._name:
            self.board = self._decode(self._name, read_database(self._path, _fetch_tasks))
        self._take_runs()
        # Read once more after a change, as `stat` can miss a commit that follows at once.
        self._is_settled, self._state = state == self._state, state
        return True

    def _take_runs(self) -> None:
        seen, oldest_running = set(), _PAST_ALL_ROWS
        for row_id, row in self._changed_runs():
            seen.add(digest_cells(row))
            fields = Fields(row, "task_runs.*")
            if (run := _run(fields)).outcome:
                self.finished.append(run)
            else:
                oldest_running = row_id
            self._run_places |= fields.unreadable
        self._seen_runs |= seen
        self._oldest_running = oldest_running

    def _changed_runs(self) -> Iterator[tuple[int, Record]]:
        """The newest first, in short reads, and back to the oldest that was running: runs end in any order."""
        before = _PAST_ALL_ROWS
        while page := read_database(self._path, partial(_fetch_runs, before=before)):
            before, _ = page[-1]
            changed = [(at, row) for at, row in page if _is_running(row) or digest_cells(row) not in self._seen_runs]
            yield from changed
            is_known_from_here = page[-1] not in changed and before <= self._oldest_running
            if len(page) < _RUN_PAGE or is_known_from_here:
                return

    def _decode(self, board: str, rows: _Rows) -> Board:
        file = Fields({"tasks": rows.tasks, "task_runs": rows.runs, "task_events": rows.events})
        runs = defaultdict(list)
        for row in file.child("task_runs").elements():
            runs[row.get("task_id", name)].append(_run(row))
        gave_up: dict[str | None, float | None] = {}
        for row in file.child("task_events").elements():  # the newest first
            at = row.get("created_at", moment) if row.get("kind", text) == "gave_up" else None
            gave_up.setdefault(row.get("task_id", name), at)
        waiting_since, tasks = _waiting_since(rows), []
        for row in file.child("tasks").elements():
            if task := row.need("id", name):
                by_last_run = next((run.ended_at for run in runs[task][:1] if run.outcome == "gave_up"), None)
                tasks.append(
                    _task(row, task, board, runs[task], gave_up.get(task, by_last_run), waiting_since.get(task))
                )
        by_status: Counter[str] = Counter()
        for cell, number in rows.statuses:
            by_status[name(cell) if name(cell) in STATUSES else "other"] += number
        self._task_places = file.unreadable | {*rows.missing}
        return Board(board, {} if "tasks.status" in rows.missing else dict.fromkeys(STATUSES, 0) | by_status, tasks)


def _fetch_tasks(db: sqlite3.Connection, _: DatabaseState) -> _Rows:
    if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
        return _Rows()  # Hermes is creating the file
    if missing := {"id", "status"} - columns_of(db, "tasks"):
        return _Rows(missing=[f"tasks.{column}" for column in missing])
    newest = f"ORDER BY rowid DESC LIMIT {_MOST_OPEN_ROWS}"
    runs, events = [], []
    if "task_id" in columns_of(db, "task_runs"):
        runs = records(db, "task_runs", f"{_RUN_COLUMNS} last_heartbeat_at", f"WHERE {_OF_OPEN_TASKS} {newest}")
    if columns_of(db, "task_events") >= {"task_id", "kind"}:
        blockings = f"WHERE {_OF_OPEN_TASKS} AND kind IN ('gave_up', 'blocked', 'unblocked') {newest}"
        events = records(db, "task_events", "task_id kind created_at", blockings)
    running_first = f"WHERE {_OPEN} ORDER BY status = 'running' DESC, rowid DESC LIMIT {_MOST_OPEN_ROWS}"
    statuses = db.execute("SELECT status, count(*) FROM tasks GROUP BY status").fetchall()
    rows = _Rows(statuses, records(db, "tasks", _TASK_COLUMNS, running_first), runs, events)
    # Hermes limits how many tasks of a board run at once, so behind a running one the others only queue.
    is_busy = any(task["status"] == "running" for task in rows.tasks)
    if is_busy or not columns_of(db, "task_events") >= {"task_id", "kind", "payload"}:
        return rows
    return rows._replace(
        last_events=records(db, "task_events", "task_id created_at", f"{_LAST_EVENT_OF_READY_TASKS} {newest}"),
        last_runs=records(db, "task_runs", "ended_at", f"ORDER BY rowid DESC LIMIT {_LAST_RUNS}"),
    )


def _fetch_runs(db: sqlite3.Connection, _: DatabaseState, before: int) -> list[tuple[int, Record]]:
    """Each with its row id."""
    clauses = f"WHERE rowid < ? ORDER BY rowid DESC LIMIT {_RUN_PAGE}"
    if not (rows := records(db, "task_runs", _RUN_COLUMNS, clauses, before)):
        return []
    row_ids = [row_id for (row_id,) in rows_of(db, "task_runs", "rowid", clauses, before)]
    return [*zip(row_ids, rows, strict=True)]


def _waiting_since(rows: _Rows) -> dict[str | None, float]:
    """For each ready task: its last event, or the end of the board's last run if that is later."""
    ends = [row.get("ended_at", moment) or 0 for row in Fields(rows.last_runs, "task_runs").elements()]
    return {
        row.get("task_id", name): max([at, *ends])
        for row in Fields(rows.last_events, "task_events").elements()
        if (at := row.get("created_at", moment))
    }


def _task(
    row: Fields, task: str, board: str, runs: Sequence[Run], gave_up_at: float | None, waiting_since: float | None
) -> OpenTask:
    status = row.get("status", text) or ""
    # The task's own times can be those of an earlier run.
    signs = [row.get("started_at", moment), row.get("last_heartbeat_at", moment)]
    for run in runs[:1]:
        signs += [run.started_at, run.heartbeat_at, run.ended_at]
    has_heartbeats = "last_heartbeat_at" in row or any(run.heartbeat_at for run in runs)
    is_known = status == "running" and has_heartbeats and not row.failed("last_heartbeat_at")
    alive_at = max(filter(None, signs), default=None) if is_known else None
    return OpenTask(
        task, board, row.get("assignee", _profile) or UNKNOWN, status, alive_at, runs, gave_up_at, waiting_since
    )


def _is_running(row: Record) -> bool:
    return row.get("outcome") is None


def _run(row: Fields) -> Run:
    started_at = row.expect("started_at", moment)
    return Run(
        digest_cells([row.expect("task_id", name), row.get("id", count), started_at and int(started_at)]),
        row.get("profile", _profile) or UNKNOWN,
        row.expect("outcome", _outcome) or ("other" if row.failed("outcome") and "outcome" in row else None),
        started_at,
        row.get("ended_at", moment),
        row.get("last_heartbeat_at", moment),
    )


def _profile(value: object) -> str:
    """A task can be assigned to any text."""
    written = name(value).lower()
    return written if _SLUG.fullmatch(written) else UNKNOWN


def _outcome(value: object) -> str:
    if not _WORD.fullmatch(word := text(value)):
        raise ValueError
    return word


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(each.name for each in folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise unreadable(folder, error) from error
