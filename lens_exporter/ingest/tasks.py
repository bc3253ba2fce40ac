"""Record how each model did in the sessions that have changed or fallen idle, for the reliability scores."""

from collections.abc import Iterator, Mapping, Sequence

from lens_exporter.common.clock import Clock
from lens_exporter.ingest.cron_results import fail_sessions_by_their_turns
from lens_exporter.judge.task_type import TaskType
from lens_exporter.judge.tasks import IDLE_SECONDS, ModelUse, SessionWork, marked_models, task_statuses
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.model_work import Task
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.names import MAIN_TASK
from lens_exporter.model.sessions import Outcome
from lens_exporter.model.tallies import Source

_PAGE = 1_000
_TASK_TYPES = [*TaskType]


class TaskJudge:
    """Run it only when the store and the log have been read to their ends."""

    def __init__(self, ledger: Ledger, clock: Clock, profile: str) -> None:
        self._ledger, self._clock, self._profile = ledger, clock, profile

    def poll(self) -> Iterator[None]:
        """Yields after each full page. It can be dropped at any yield."""
        ledger, after = self._ledger, 0
        while due := ledger.work.due(self._profile, now := self._clock.time(), after, _PAGE):
            with ledger.batch():
                self._judge(due, now)
            after = due[-1]
            if len(due) == _PAGE:
                yield
        if (self._profile, Source.TASKS) not in ledger.profiles.imported():
            with ledger.batch():
                ledger.profiles.mark_imported(self._profile, Source.TASKS)

    def _judge(self, ids: list[int], now: float) -> None:
        work, sessions = self._ledger.work, self._ledger.sessions.get_all(ids)
        fail_sessions_by_their_turns(self._ledger, sessions, now)
        uses, models = work.uses(ids), work.models_by_task(ids)
        tasks = [task for each in sessions for task in _tasks(each, uses[each.id], models[each.id], now)]
        # An open session is judged again once it has been idle for long enough.
        idle_at = [(each.id, each.active_at + IDLE_SECONDS) for each in sessions if each.outcome is Outcome.OPEN]
        work.save_tasks(ids, tasks, [(session, at) for session, at in idle_at if at > now])


def _tasks(session: Session, uses: Sequence[ModelUse], by_task: Mapping[str, set[str]], now: float) -> Iterator[Task]:
    main = _main_models(uses) if len(uses) > 1 else uses
    task_type, idle = _TASK_TYPES[session.task_type], now - session.active_at
    statuses = task_statuses(SessionWork(main, session.outcome, idle, task_type, session.model, 0, session.was_retried))
    by_task = {**by_task, MAIN_TASK: {*statuses}}
    retried = marked_models(by_task, 0, session.was_retried)
    for model in set().union(*by_task.values()):
        yield Task(
            session.id,
            model,
            session.profile,
            session.active_at,
            session.source,
            task_type,
            statuses.get(model),
            model in retried,
        )


def _main_models(uses: Sequence[ModelUse]) -> list[ModelUse]:
    """Joins the log's models to the store's: by name, or by the part after the last slash where that is unique."""
    stored = {use.model: use for use in uses if use.last_used}
    has_usage_rows = any(use.first_used for use in uses)
    logged_only = []
    for use in uses:
        if use.model in stored:
            continue
        alike = [model for model in stored if model.rpartition("/")[2] == use.model.rpartition("/")[2]]
        if len(alike) == 1:
            own = stored[alike[0]]
            stored[own.model] = own._replace(
                last_success=_later(own.last_success, use.last_success),
                last_error=_later(own.last_error, use.last_error),
            )
        elif not (use.last_success and has_usage_rows):  # a success without a usage row served a background review
            logged_only.append(use)
    if not has_usage_rows and any(use.last_success for use in logged_only):
        # Before 0.19 the store gives all of a session's usage to its first model, so the log knows better.
        return [use._replace(last_used=None) for use in stored.values()] + logged_only
    return [*stored.values(), *logged_only]


def _later(one: float | None, other: float | None) -> float | None:
    return max(one or 0, other or 0) or None
