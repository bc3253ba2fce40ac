"""The tasks behind a verdict on a model, and why each counted as it did."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple

from lens_exporter.common.clock import HOUR
from lens_exporter.judge.task_type import TaskType
from lens_exporter.judge.tasks import TaskStatus
from lens_exporter.ledger.model_work import Task
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.traces import Logged
from lens_exporter.model.logs import LogKind
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.models import evidence_of, task_type_named
from lens_exporter.reports.query import Query, unknown
from lens_exporter.reports.report import Aside, Minor, Name, Report, State, Table, Text, Time
from lens_exporter.reports.wording import counted

# The statuses that count toward a verdict, and why a task has each.
REASONS = {
    TaskStatus.ABANDONED: "A call to the model failed, and none worked after it.",
    TaskStatus.RECOVERED: "A call to the model failed, and a later one worked.",
    TaskStatus.COMPLETED: "No call failed, but it had a rewind, a switch of model or a prompt that was sent again.",
    TaskStatus.CLEAN: "No call failed, and nothing was tried again.",
}
_HAD_AN_ERROR = (TaskStatus.ABANDONED, TaskStatus.RECOVERED)


class TaskRow(NamedTuple):
    session: Name
    status: Annotated[State, "Counts as"]
    why: Text
    last_error: Name
    model: Minor[Name]
    type: Minor[State]
    last_active_at: Minor[Time]
    title: Aside[Text]
    profile: Aside[Name]


def tasks_report(context: Context, query: Query, model: str | None, status: str | None, kind: str | None) -> Report:
    if status not in (None, *REASONS):
        raise unknown("status", str(status), REASONS)
    (selection, label), task_type = context.select_for_verdicts(query), task_type_named(kind)
    evidence = evidence_of(context, selection, with_api=False, task_type=task_type)
    if model and model not in evidence and model not in (known := context.ledger.work.models()):
        raise unknown("model", model, known)
    wanted = {name for each in evidence if model in (None, each) for name in evidence[each].booked_as}
    tasks = [
        task
        for profile in selection.profiles
        for task in context.ledger.work.tasks_in(profile, selection.start, selection.end)
        if (profile, task.model) in wanted
        and task.status in ([status] if status else REASONS)
        and selection.source in (None, task.source)
        and task_type in (None, task.task_type)
    ]
    page, paging = query.paged(sorted(tasks, key=lambda task: (-task.at, task.session)))
    noun = " ".join(filter(None, [status or "finished", kind and kind.lower(), "task"]))
    summary = f"{counted(len(tasks), noun)}{f' of {model}' if model else ''} {label}."
    note = "A task is a session's work on one model. Tool failures play no part."
    table = Table("tasks", "Latest first", TaskRow, [], note, "None.", paging)
    context.fill(table, page, partial(_rows, context))
    return context.report("tasks", f"Tasks of {model}" if model else "Tasks", summary, [table], selection, csv="tasks")


def troubled_tasks(context: Context, session: Session) -> Table:
    """For a session's own page: its tasks that met an API error."""
    tasks = [task for task in context.ledger.work.tasks_of(session.id) if task.status in _HAD_AN_ERROR]
    return Table("tasks", "How it counts for its model", TaskRow, _rows(context, tasks))


def _rows(context: Context, tasks: Sequence[Task]) -> list[TaskRow]:
    sessions = context.sessions(task.session for task in tasks)
    titles = context.content.titles(sessions.values())
    rows = []
    for task in tasks:
        assert task.status
        session = sessions[task.session]
        error = _last_error(context, session, task.model) if task.status in _HAD_AN_ERROR else None
        rows.append(
            TaskRow(
                links.event(session, links.event_key("error", 0, error.at)) if error else links.session(session),
                task.status,
                REASONS[task.status],
                error.detail.replace("_", " ") if error else None,
                task.model,
                TaskType(task.task_type).name.lower(),
                task.at,
                titles.get(session.id),
                session.profile,
            )
        )
    return rows


def _last_error(context: Context, session: Session, model: str) -> Logged | None:
    """The log may name a model without its vendor."""
    lines = context.ledger.traces.logged([session.id], session.key.started_at, session.active_at + HOUR)
    own_name = model.rpartition("/")[2]
    errors = (each for each in reversed(lines) if each.kind is LogKind.API_ERROR)
    return next((each for each in errors if each.model.rpartition("/")[2] == own_name), None)
