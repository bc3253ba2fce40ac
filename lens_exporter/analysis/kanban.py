"""How each open task of the kanban boards is doing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lens_exporter.analysis.readings import Readings
from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.sources.hermes.kanban import Board, Boards, OpenTask, Run

FAILED_OUTCOMES = ("crashed", "timed_out", "spawn_failed", "gave_up", "stale")
_PROGRESS = ("completed", "blocked", "scheduled", "review", "review_requested", "changes_requested")
_WAIT_NEWS_SECONDS = 2 * DAY
_CLAIM_SECONDS = 15 * MINUTE  # Hermes takes a task back only from a worker that has been silent for so long


class TaskHealth(NamedTuple):
    task: OpenTask
    profile: str  # its assignee; its home's default profile where there is no such profile
    failures: Sequence[Run]  # in a row, the newest first. Empty once it has recovered or is no longer tried
    alive_at: float | None  # the last sign of its worker, while it is running
    gave_up_at: float | None  # within the last day


def boards_in(readings: Mapping[str, Readings]) -> Sequence[Board]:
    return [board for each in readings.values() for board in _boards_of(each)]


def _boards_of(readings: Readings) -> Sequence[Board]:
    found = readings.of(Boards) if readings.profile.is_root else None
    return found.boards if found else ()


def open_tasks(ledger: Ledger, readings: Mapping[str, Readings], now: float) -> Iterator[TaskHealth]:
    for root, board in ((each.profile, board) for each in readings.values() for board in _boards_of(each)):
        for task in board.open_tasks:
            assignee = readings.get(task.assignee)
            profile = task.assignee if assignee and assignee.profile.home_name == root.home_name else root.name
            failures = _failures_in_a_row(task.runs)
            is_given_up = task.status == "blocked" and task.gave_up_at and now - task.gave_up_at < DAY
            yield TaskHealth(
                task,
                profile,
                failures if failures and _is_still_failing(task, failures, now) else [],
                task.alive_at and max(task.alive_at, _last_work(ledger, task.id)),
                task.gave_up_at if is_given_up else None,
            )


def unstarted_tasks(readings: Mapping[str, Readings], profile: str, since: float, now: float) -> list[OpenTask]:
    """Ready ones that no dispatcher has taken `since`, the longest wait first. Hermes starts only a profile's own."""
    tasks = [
        task._replace(waiting_since=max(task.waiting_since, since))
        for board in boards_in(readings)
        for task in board.open_tasks
        if task.assignee == profile and task.waiting_since and now - task.waiting_since < _WAIT_NEWS_SECONDS
    ]
    return sorted(tasks, key=lambda task: (task.waiting_since, task.id))


def _failures_in_a_row(runs: Sequence[Run]) -> list[Run]:
    """A run that a person took back, or that met a rate limit, neither counts nor ends the row."""
    failures = []
    for run in runs:
        if run.outcome in _PROGRESS:
            break
        if run.outcome in FAILED_OUTCOMES or (run.outcome == "reclaimed" and _final_silence(run) >= _CLAIM_SECONDS):
            failures.append(run)
    return failures


def _final_silence(run: Run) -> float:
    last_sign = run.heartbeat_at or run.started_at
    return run.ended_at - last_sign if run.ended_at and last_sign else 0


def _is_still_failing(task: OpenTask, failures: Sequence[Run], now: float) -> bool:
    """Not once a run has lasted well beyond those that failed, nor when none has begun for an hour."""
    if task.status == "blocked":
        return False
    since_last = now - (failures[0].ended_at or failures[0].started_at or 0)
    if task.status == "ready":
        return since_last < HOUR
    longest = max((run.ended_at - run.started_at for run in failures if run.ended_at and run.started_at), default=0)
    return since_last < 2 * longest + 15 * MINUTE


def _last_work(ledger: Ledger, task: str) -> float:
    """In older releases a worker beats only when its model thinks of it, so its session's work counts too."""
    session = ledger.kanban.newest_session(task)
    return ledger.activity.family_active_at(session) if session else 0
