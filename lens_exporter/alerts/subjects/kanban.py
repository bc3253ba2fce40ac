"""Tasks on the kanban boards."""

from lens_exporter.alerts.alert import Alert, Incident, Kind, Symptom, Threshold, switch
from lens_exporter.alerts.metrics import Metrics, Series, summed
from lens_exporter.alerts.phrases import KANBAN, KANBAN_TASK, RESTART_WORKER
from lens_exporter.alerts.subjects.answers import MODEL_WAIT_START
from lens_exporter.alerts.subjects.gateways import GATEWAY_EXPLAINS
from lens_exporter.alerts.text import Choice, Lookup, Text
from lens_exporter.common.clock import DAY

TITLE = "Kanban"
_TASK_PAGE = "/activity?about={kanban_task:url}"

_STREAK = Threshold("kanban_failure_streak", "3")
_SILENCE = Threshold("kanban_silence_seconds", "30m", Kind.SECONDS)
_WAIT = Threshold("kanban_wait_seconds", "30m", Kind.SECONDS)
_GIVEN_UP = switch("kanban_given_up")

_LABELS = "board", "kanban_task"
_INCIDENT = Incident("kanban_task", ("profile", *_LABELS))
_HEARTBEAT = "lens_kanban_task_heartbeat_timestamp_seconds"
_WAIT_START = "lens_kanban_wait_start_timestamp_seconds"
_TASK = "Profile {profile}: kanban task {kanban_task}"
_LOG = f"`{KANBAN} log {KANBAN_TASK}`"
_CAUSE = Lookup(
    "lens_kanban_task_failure_info",
    "profile board kanban_task",
    Choice(
        "outcome",
        {
            "crashed": " Its last worker ended without closing the task.",
            "timed_out": " Its last run passed the task's time limit.",
            **dict.fromkeys(("spawn_failed", "gave_up"), " Its last worker could not start."),
            **dict.fromkeys(("stale", "reclaimed"), " Its last worker fell silent."),
        },
    ),
)
# The gateway starts the workers, and takes tasks back from silent ones.
_UNLESS_HELD = """unless ignoring (state, board, kanban_task) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, board, kanban_task) lens_profile_paused == 1"""


def _is_paused(metrics: Metrics, task: Series) -> bool:
    return any(pause.value for pause in metrics.related("lens_profile_paused", task))


def _respawning(metrics: Metrics) -> list[Series]:
    failing = metrics.reaching(_STREAK.key, metrics.series("lens_kanban_task_failure_streak"))
    return [each for each in failing if not _is_paused(metrics, each)]


def _stuck(metrics: Metrics) -> list[Series]:
    return [
        each
        for each in metrics.reaching(_SILENCE.key, metrics.ages(_HEARTBEAT))
        if not metrics.reaching(_SILENCE.key, [each.with_value(each.value - 2 * DAY)])
        and not _is_paused(metrics, each)
        and not metrics.value("lens_gateway_state", each, state="stopped")
    ]


def _unstarted(metrics: Metrics) -> list[Series]:
    waiting = metrics.reaching(_WAIT.key, summed(metrics.ages(_WAIT_START), *_LABELS))
    return [each for each in waiting if not _is_paused(metrics, each)]


ALERTS = [
    Alert(
        name="LensKanbanRespawning",
        thresholds=[_STREAK],
        expr=f"""
        lens_kanban_task_failure_streak {_STREAK.reached(*_LABELS)}
        unless ignoring (reason, board, kanban_task) lens_profile_paused == 1
        """,
        condition=_respawning,
        incident=_INCIDENT,
        subject="{kanban_task}",
        summary=Text(
            f"{_TASK} has failed {{value:#time}} in a row, and is started again each time.{{cause}}", cause=_CAUSE
        ),
        action=f"Run `{KANBAN} block {KANBAN_TASK}` to stop the retries. {_LOG} shows why it fails.",
        over=f"{_TASK} is no longer being restarted.",
        page=_TASK_PAGE,
        meaning="So many runs of a kanban task failed in a row, and Hermes still tries it.",
        runbook="""
        - **Look:** the Activity page has what the task has cost. `hermes kanban log TASK` has its worker's output.
        - **Stop:** `hermes kanban block TASK`. Mend the cause, and then `hermes kanban unblock TASK`.
        """,
    ),
    Alert(
        name="LensKanbanStuck",
        thresholds=[_SILENCE],
        expr=f"""
        time() - {_HEARTBEAT} {_SILENCE.reached(*_LABELS)}
        unless time() - {2 * DAY} - {_HEARTBEAT} {_SILENCE.reached(*_LABELS)}
        {_UNLESS_HELD}
        """,
        condition=_stuck,
        wait="2m",
        rests_after_waking=True,
        incident=_INCIDENT,
        muted_by=GATEWAY_EXPLAINS | {"LensKanbanRespawning": "profile board kanban_task"},
        symptoms=[Symptom(["LensModelHangs"], MODEL_WAIT_START, "profile board kanban_task")],
        subject="{kanban_task}",
        summary=f"{_TASK} is running, but its worker has been silent for {{value:duration}}. It hangs, or has died.",
        action=RESTART_WORKER,
        over=f"{_TASK} is no longer reported as stuck.",
        page=_TASK_PAGE,
        meaning="The worker of a running kanban task has sent no heartbeat for that long. It ends two days later.",
        runbook="""
        - **Look:** `hermes kanban log TASK`. If the worker has died and nothing took the task back, no gateway runs.
        - **Stop:** `hermes kanban reclaim TASK`.
        """,
    ),
    Alert(
        name="LensKanbanNotStarted",
        thresholds=[_WAIT],
        expr=f"""
        time() - sum without (board, kanban_task) ({_WAIT_START}) {_WAIT.reached()}
        unless ignoring (reason) lens_profile_paused == 1
        """,
        condition=_unstarted,
        wait="5m",
        rests_after_waking=True,
        muted_by=GATEWAY_EXPLAINS | {"LensPoolNoKey": "profile"},
        subject="kanban",
        summary=Text(
            "Profile {profile}: {task} has been ready for {value:duration}, and no worker runs. The gateway's "
            "dispatcher is off or stuck, or holds the task back after a refused key or a used-up quota.",
            task=Lookup(_WAIT_START, "profile", "kanban task {kanban_task}", "a kanban task"),
        ),
        action=Lookup(
            _WAIT_START,
            "profile",
            f"Run `{KANBAN} dispatch` to start it. If it stays ready, `{KANBAN} show {KANBAN_TASK}` says why.",
            "Run `{hermes} kanban dispatch` to start it.",
        ),
        over="Profile {profile}: no kanban task is reported as waiting for a worker.",
        page="/activity?profile={profile:url}&about=ready",
        meaning="A task of a profile has been ready that long, with a gateway up and nothing running on its board. It "
        "ends two days later.",
        runbook="""
        - **Look:** `hermes kanban show TASK`, and `kanban.dispatch_in_gateway` in Hermes's config.
        - **Stop:** `hermes kanban dispatch`. If you always start tasks by hand, turn the alert off.
        """,
    ),
    Alert(
        name="LensKanbanGivenUp",
        thresholds=[_GIVEN_UP],
        expr=f"lens_kanban_task_given_up == 1 {_GIVEN_UP.is_on(*_LABELS)}",
        condition=lambda metrics: metrics.switched_on(_GIVEN_UP.key, metrics.where("lens_kanban_task_given_up", 1)),
        incident=_INCIDENT,
        subject="{kanban_task}",
        summary=Text(f"{_TASK} kept failing, so Hermes has blocked it and will not try again.{{cause}}", cause=_CAUSE),
        action=f"See why with {_LOG}, and then run `{KANBAN} unblock {KANBAN_TASK}`.",
        over=f"{_TASK} is no longer reported as given up.",
        page=_TASK_PAGE,
        meaning="In the last day, Hermes blocked a kanban task because its runs failed.",
        runbook="""
        - **Look:** `hermes kanban show TASK` has the last error.
        - **Stop:** mend the cause and `hermes kanban unblock TASK`, or drop it with `hermes kanban archive TASK`.
        """,
    ),
]
