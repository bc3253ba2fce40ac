import pytest

from lens_exporter.analysis.reliability import Sample, WorkRecord, rank_by_rule, rank_models, wilson_upper_bound
from lens_exporter.judge.task_type import TaskType
from lens_exporter.judge.tasks import ModelUse, SessionWork, TaskStatus, marked_models, task_statuses
from lens_exporter.model.sessions import Outcome

DONE = Outcome.COMPLETED
FINE = ModelUse("a", 1000, 2000, last_success=2000)
FAILING = FINE._replace(last_error=9000)  # long after its last success
LATER = ModelUse("b", 9100, 9500, last_success=9500)
TWIN = FINE._replace(model="b")


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        (SessionWork([FAILING], DONE, task_type=TaskType.ORCHESTRATION), "excluded"),
        (SessionWork([FINE, TWIN], DONE), "unknown unknown"),
        (SessionWork([FINE, TWIN], DONE, session_model="a"), "completed switched_away"),
        (SessionWork([FINE, LATER], DONE), "switched_away completed"),
        (SessionWork([FAILING, LATER], DONE), "abandoned completed"),
        (SessionWork([ModelUse("a", last_error=9000), LATER], DONE), "abandoned completed"),
        (SessionWork([FINE, ModelUse("b", last_error=9000)], DONE), "switched_away abandoned"),
        (SessionWork([FAILING], Outcome.OPEN, idle_seconds=3599), "excluded"),
        (SessionWork([FAILING], Outcome.OPEN, idle_seconds=3600), "abandoned"),
        (SessionWork([FINE], Outcome.OPEN, idle_seconds=3600), "clean"),
        (SessionWork([FAILING], Outcome.CANCELLED), "excluded"),
        (SessionWork([ModelUse("a", 1000, 2000)], DONE), "unknown"),
        (SessionWork([FAILING], Outcome.CLOSED), "abandoned"),
        (SessionWork([FAILING], Outcome.FAILED), "abandoned"),
        (SessionWork([FAILING], DONE), "abandoned"),
        (SessionWork([ModelUse("a", last_error=9000)], DONE), "abandoned"),
        (SessionWork([FINE], Outcome.FAILED), "unknown"),
        (SessionWork([FINE._replace(last_error=700)], DONE, rewinds=1), "recovered"),
        (SessionWork([FINE._replace(last_error=699)], DONE), "clean"),
        (SessionWork([ModelUse("a", 1000, 2000, last_error=1500)], DONE), "recovered"),
        (SessionWork([FINE], DONE, rewinds=1), "completed"),
        (SessionWork([FINE], DONE, has_resend=True), "completed"),
        (SessionWork([FINE], DONE), "clean"),
        (SessionWork([], DONE), ""),
    ],
)
def test_status(session, expected):
    assert list(task_statuses(session).values()) == expected.split()


def test_models_that_share_a_helper_task_are_marked():
    models = {"main": ["a"], "compression": ["b", "c"], "vision": ["d"]}
    assert marked_models(models, 0, False) == {"b", "c"}
    assert marked_models(models, 1, False) == {"a", "b", "c"}


@pytest.mark.parametrize(
    ("failures", "trials", "bound"),
    [(0, 5, 0.434491), (0, 20, 0.161130), (1, 20, 0.236136), (5, 100, 0.111752), (20, 20, 1), (1, 40, 0.128817)],
)
def test_wilson(failures, trials, bound):
    assert wilson_upper_bound(failures, trials) == pytest.approx(bound, abs=1e-6)


def test_no_rate_below_the_floor():
    assert wilson_upper_bound(0, 0) is None
    assert (Sample(1, 19).rate(20), Sample(1, 19).bound(20), Sample(1, 20).rate(20)) == (None, None, 0.05)


def test_a_record():
    counts = {"clean": 15, "recovered": 2, "completed": 2, "abandoned": 1, "switched_away": 3}
    record = WorkRecord.of({TaskStatus(status): count for status, count in counts.items()})
    assert (record.sample, record.finished, record.recovery_rate) == ((1, 20), 19, 2 / 3)


def test_ranks():
    samples = {"few": Sample(0, 5), "c": Sample(0, 20), "b": Sample(0, 20), "a": Sample(1, 20), "z": Sample(5, 100)}
    assert rank_models(samples) == ["z", "b", "c", "a"]
    assert rank_by_rule(samples) == ["z", "b", "c", "a", "few"]
