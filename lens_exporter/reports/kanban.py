"""Tables of kanban tasks: what each has cost, and those that are open."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from lens_exporter.analysis.kanban import TaskHealth, boards_in, open_tasks
from lens_exporter.analysis.spend import totals_by
from lens_exporter.ledger.periods import Selection
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.report import Aside, Cash, Count, Minor, Name, State, Table, Text, Time, Tokens, Usd

_MOST_TASKS = 25
_ORDER = ("running", "ready", "blocked")


class TaskCost(NamedTuple):
    task: Name
    cost_usd: Cash
    list_price_usd: Minor[Usd]
    tokens: Tokens
    sessions: Minor[Count]
    last_session: Minor[Name]
    profile: Aside[Name]
    title: Aside[Text]


class OpenTaskRow(NamedTuple):
    task: Name
    status: State
    cost_usd: Cash
    list_price_usd: Minor[Usd]
    runs: Count
    failures_in_a_row: Minor[Count]
    last_heartbeat_at: Minor[Time]
    profile: Aside[Name]
    board: Aside[Name]
    title: Aside[Text]


def task_costs(context: Context, selection: Selection) -> Table:
    task_of = context.ledger.kanban.all_tasks()
    lines = [line for line in context.usage(selection, "session") if line.session in task_of] if task_of else []
    costs = totals_by(lines, lambda line: task_of[line.session])
    top = [*costs][:_MOST_TASKS]
    titles, rows = _titles(context, top), []
    for task in top:
        ids = {line.session for line in lines if task_of[line.session] == task}
        workers = context.ledger.kanban.tasks_of(ids)
        last = max(context.sessions(workers or ids).values(), key=lambda each: each.key.started_at)
        cost = costs[task]
        spent = cost.cash, cost.list_price, cost.tokens
        rows.append(TaskCost(task, *spent, len(ids), links.session(last), last.profile, titles.get(task)))
    note = "With all runs and subagents." + _more(len(costs), "costliest")
    return Table("kanban_tasks", "Cost by kanban task", TaskCost, rows, note)


def open_task_table(context: Context, profiles: Collection[str]) -> Table:
    found = [each for each in open_tasks(context.ledger, context.readings, context.now) if each.profile in profiles]
    shown = sorted(found, key=lambda each: (_ORDER.index(each.task.status), each.task.id))[:_MOST_TASKS]
    ids = [each.task.id for each in shown]
    task_of = {key: task for key, task in context.ledger.kanban.all_tasks().items() if task in ids} if ids else {}
    costs = totals_by(context.priced.of_sessions(task_of, ["session"]), lambda line: task_of[line.session])
    titles = _titles(context, ids)

    def row(health: TaskHealth) -> OpenTaskRow:
        task, cost = health.task, costs[health.task.id]
        return OpenTaskRow(
            task.id,
            "given_up" if health.gave_up_at else task.status,
            cost.cash,
            cost.list_price,
            len(task.runs),
            len(health.failures) or None,
            health.alive_at,
            task.assignee,
            task.board,
            titles.get(task.id),
        )

    note = "Those that are running, ready or blocked." + _more(len(found), "first")
    return Table("kanban_tasks", "Kanban tasks", OpenTaskRow, [*map(row, shown)], note)


def _titles(context: Context, tasks: Collection[str]) -> Mapping[str, str]:
    return context.content.task_titles([board.name for board in boards_in(context.readings)], tasks)


def _more(tasks: int, which: str) -> str:
    return f" The {which} {_MOST_TASKS} of {tasks:,}." if tasks > _MOST_TASKS else ""
