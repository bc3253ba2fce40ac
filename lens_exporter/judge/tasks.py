"""The work ledger: how a session went for each of its main models. Tool failures play no part."""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from lens_exporter.common.clock import HOUR
from lens_exporter.judge.task_type import TaskType
from lens_exporter.model.names import MAIN_TASK
from lens_exporter.model.sessions import Outcome

IDLE_SECONDS = HOUR  # most sessions are never closed
_LEAD_SECONDS = 300


class TaskStatus(StrEnum):
    CLEAN = "clean"
    RECOVERED = "recovered"
    COMPLETED = "completed"
    ABANDONED = "abandoned"
    SWITCHED_AWAY = "switched_away"
    EXCLUDED = "excluded"
    UNKNOWN = "unknown"


class ModelUse(NamedTuple):
    """One main model in one session. A model whose every call failed is known from the log alone."""

    model: str
    first_used: float | None = None  # by the store, which records only successful calls
    last_used: float | None = None
    last_success: float | None = None  # by the log
    last_error: float | None = None


class SessionWork(NamedTuple):
    models: Sequence[ModelUse]
    outcome: Outcome
    idle_seconds: float = 0
    task_type: TaskType = TaskType.GENERAL
    session_model: str = ""
    rewinds: int = 0
    has_resend: bool = False


def task_statuses(session: SessionWork) -> dict[str, TaskStatus]:
    """The status of each model. In an open session they change after `IDLE_SECONDS` of silence, or if it resumes."""
    names = [use.model for use in session.models]
    if session.task_type is TaskType.ORCHESTRATION:
        return dict.fromkeys(names, TaskStatus.EXCLUDED)
    if (final := _final_model(session)) is None:
        return dict.fromkeys(names, TaskStatus.UNKNOWN)
    is_marked = final in marked_models({MAIN_TASK: names}, session.rewinds, session.has_resend)
    return {
        use.model: _final_status(session, use, is_marked) if use.model == final else _left_status(use)
        for use in session.models
    }


def marked_models(models_by_task: Mapping[str, Collection[str]], rewinds: int, has_resend: bool) -> set[str]:
    """The models for which this session counts as a retry or a switch."""
    marked = {model for models in models_by_task.values() if len(models) > 1 for model in models}
    return marked.union(models_by_task.get(MAIN_TASK, ())) if rewinds or has_resend else marked


def _final_model(session: SessionWork) -> str | None:
    if len(session.models) == 1:
        return session.models[0].model
    tried = {use.model: max(use.last_used or use.last_success or 0, use.last_error or 0) for use in session.models}
    latest = [model for model, at in tried.items() if at == max(tried.values())]
    if len(latest) == 1:
        return latest[0]
    return session.session_model if session.session_model in latest else None


def _left_status(use: ModelUse) -> TaskStatus:
    return TaskStatus.ABANDONED if _ends_failing(use) else TaskStatus.SWITCHED_AWAY


def _final_status(session: SessionWork, use: ModelUse, is_marked: bool) -> TaskStatus:
    is_in_progress = session.outcome is Outcome.OPEN and session.idle_seconds < IDLE_SECONDS
    if is_in_progress or session.outcome is Outcome.CANCELLED:
        return TaskStatus.EXCLUDED
    if _ends_failing(use):
        return TaskStatus.ABANDONED
    has_error = _is_during(use, use.last_error)
    if session.outcome is Outcome.FAILED or not (has_error or _is_during(use, use.last_success)):
        return TaskStatus.UNKNOWN
    if has_error:
        return TaskStatus.RECOVERED
    return TaskStatus.COMPLETED if is_marked else TaskStatus.CLEAN


def _is_during(use: ModelUse, at: float | None) -> bool:
    return at is not None and (use.first_used is None or at >= use.first_used - _LEAD_SECONDS)


def _ends_failing(use: ModelUse) -> bool:
    # At level WARNING the log has no successes, and the store's last one stands in.
    return use.last_error is not None and use.last_error >= (use.last_success or use.last_used or 0)
