"""The kanban boards: their tasks, their runs, and the tasks that are at work or in trouble."""

from collections.abc import Iterator

from lens_exporter.analysis.kanban import boards_in, open_tasks, unstarted_tasks
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.collectors.live import session_label
from lens_exporter.model.tallies import Source, Tally

_MOST_TASKS = 50

collector = Collector("Kanban", rests_on="kanban")

TASKS = collector.gauge("lens_kanban_tasks", "board status", "Tasks on each board.", by_profile=False)
RUNS = collector.counter(
    "lens_kanban_runs_total",
    Tally.KANBAN_RUNS,
    "Finished runs of workers, by Hermes's word for how they ended, such as `completed`, `crashed` or `timed_out`.",
)
STREAK = collector.gauge(
    "lens_kanban_task_failure_streak",
    "board kanban_task",
    f"Failed runs in a row. Only tasks that run, keep failing or were given up have series, {_MOST_TASKS} at most.",
    lean=NONZERO,
)
FAILURE = collector.gauge(
    "lens_kanban_task_failure_info", "board kanban_task outcome", "Always 1. How its last failed run ended.", lean=WHOLE
)
ALIVE = collector.gauge(
    "lens_kanban_task_heartbeat_timestamp_seconds",
    "board kanban_task",
    "The last sign of life of a running task's worker.",
    lean=WHOLE,
)
GIVEN_UP = collector.gauge(
    "lens_kanban_task_given_up",
    "board kanban_task",
    "1 if Hermes has blocked it in the last day, as its runs failed.",
    lean=NONZERO,
)
WAITING = collector.gauge(
    "lens_kanban_wait_start_timestamp_seconds",
    "board kanban_task",
    "Since when a ready task has waited for a worker, with a gateway up and its board idle. Only the longest wait of "
    "the last two days has a series.",
    lean=WHOLE,
)
SESSION_TASK = collector.gauge(
    "lens_session_kanban_task_info",
    "session board kanban_task",
    "Always 1. The task of a worker's session.",
    lean=WHOLE,
)


@collector.for_home(lambda home: boards_in(home.readings))
def count_tasks(home: Home) -> Iterator[Sample]:
    for board in boards_in(home.readings):
        for status, tasks in board.tasks_by_status.items():
            yield TASKS.sample(tasks, board=board.name, status=status)


@collector.for_each_profile(lambda home, profile: (home.boards(profile), home.minute))
def watch_tasks(home: Home, profile: str) -> Iterator[Sample]:
    own = [each for each in open_tasks(home.ledger, home.neighbours(profile), home.now) if each.profile == profile]
    shown = [each for each in own if each.alive_at or each.failures or each.gave_up_at]
    shown.sort(key=lambda each: (-len(each.failures), not each.gave_up_at, each.alive_at or 0))
    for task, _, failures, alive_at, gave_up_at in shown[:_MOST_TASKS]:
        labels = {"board": task.board, "kanban_task": task.id}
        yield STREAK.sample(len(failures), **labels)
        yield ALIVE.sample(alive_at, **labels)
        yield GIVEN_UP.sample(gave_up_at is not None, **labels)
        for run in failures[:1] or (task.runs[:1] if gave_up_at else []):
            yield FAILURE.sample(1, **labels, outcome=run.outcome or "")


def _dispatching_since(home: Home, profile: str) -> float | None:
    """Any profile's gateway starts the workers of its whole home. With none, the owner starts them by hand."""
    gateways = [home.gateway(name) for name in home.neighbours(profile)]
    return min((each.started_at or 0 for each in gateways if each and each.is_up), default=None)


@collector.for_each_profile(lambda home, profile: (home.boards(profile), home.minute))
def watch_queue(home: Home, profile: str) -> Iterator[Sample]:
    if home.boards(profile) and (since := _dispatching_since(home, profile)) is not None:
        for task in unstarted_tasks(home.neighbours(profile), profile, since, home.now)[:1]:
            yield WAITING.sample(task.waiting_since, board=task.board, kanban_task=task.id)


@collector.for_each_profile(lambda home, profile: (home.work(profile), home.boards(profile)), after_import=Source.TURNS)
def join_sessions(home: Home, profile: str) -> Iterator[Sample]:
    _, survey = home.work(profile)
    sessions = {work.session.id: work.session for work in survey.shown}
    boards = {task.id: board.name for board in home.boards(profile) for task in board.open_tasks}
    for session, task in home.ledger.kanban.tasks_of(sessions).items():
        label = session_label(sessions[session].key.hermes_id)
        yield SESSION_TASK.sample(1, session=label, board=boards.get(task, ""), kanban_task=task)
