"""Kanban boards, and the tasks that run or keep failing."""

from scripts.dashboards.promql import BY_PROFILE, By, past_threshold, series, since, worst_in_words
from scripts.dashboards.style import BAD, COUNT, GOOD, NOTABLE, PLAIN, SECONDS
from scripts.dashboards.tables import INSTANCE, PROFILE, Figure, Label, table

_BOARD, _TASK = By("instance, board"), BY_PROFILE.plus("board, kanban_task")
_COLUMNS = {
    "Queued": "triage|todo|scheduled|ready",
    "Running": "running",
    "Blocked": "blocked",
    "Review": "review",
    "Done": "done",
}


def _tasks(statuses: str) -> str:
    return _BOARD.sum(series("lens_kanban_tasks", f'status=~"{statuses}"'))


def _task(name: str) -> str:
    return _TASK.max(series(f"lens_kanban_task_{name}"))


BOARDS = table(
    "Kanban boards",
    "Tasks by status, the board with most blocked tasks first. The choice of profile does not narrow it.",
    _BOARD,
    _tasks("blocked"),
    [
        Label("Board", "board"),
        *(Figure(title, _tasks(statuses), COUNT, width=80) for title, statuses in _COLUMNS.items()),
        INSTANCE,
    ],
    empty="Hermes has no kanban board, or the exporter uses the lean preset.",
)

_SILENT_FOR = since(_task("heartbeat_timestamp_seconds"))
_READY_FOR = since(_TASK.max(series("lens_kanban_wait_start_timestamp_seconds")))
_STATE, _STATES = worst_in_words(
    _TASK,
    {
        ("Given up", BAD): f"{_task('given_up')} == 1",
        ("Keeps failing", BAD): past_threshold(_task("failure_streak"), "kanban_failure_streak"),
        ("Stuck", BAD): past_threshold(_SILENT_FOR, "kanban_silence_seconds"),
        ("Not started", NOTABLE): past_threshold(_READY_FOR, "kanban_wait_seconds"),
        ("Under way", GOOD): _task("failure_streak"),
    },
)
TASKS = table(
    "Kanban tasks that run or fail",
    "Those in trouble come first. A task is stuck if its worker has given no sign of life for too long.",
    _TASK,
    _STATE,
    [
        Label("Task", "kanban_task", width=105),
        Label("Board", "board"),
        PROFILE,
        Figure("State", _STATE, COUNT, words=_STATES, width=110),
        Figure("Failed in a row", _task("failure_streak"), COUNT, scale={None: PLAIN, 1: BAD}, width=120),
        Label("Last failure", "outcome", source=series("lens_kanban_task_failure_info"), width=105),
        Figure("Silent for", _SILENT_FOR, SECONDS),
        INSTANCE,
    ],
    empty="No kanban task runs, keeps failing or was given up.",
)
