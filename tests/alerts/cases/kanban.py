from tests.alerts.case import PROFILE, Case, P, gateway, limit, of, paused
from tests.alerts.promtool import ago

T, TASK = f'{P},board="shop",kanban_task="t_1"', {**PROFILE, "board": "shop", "kanban_task": "t_1"}
STREAK, BEAT, GIVEN_UP = (
    of(f"kanban_task_{name}", T) for name in ("failure_streak", "heartbeat_timestamp_seconds", "given_up")
)
WAIT = of("kanban_wait_start_timestamp_seconds", T)
TIMED_OUT = {of("kanban_task_failure_info", T, 'outcome="timed_out"'): 1}

CASES = [
    Case(
        "LensKanbanRespawning",
        limit("kanban_failure_streak", 3, P),
        {STREAK: 3, **TIMED_OUT},
        [{STREAK: 2}, {paused("estop"): 1}],
        TASK,
        "Profile p: kanban task t_1 has failed 3 times in a row, and is started again each time. Its last run passed "
        "the task's time limit.",
        "/activity?about=t_1",
    ),
    Case(
        "LensKanbanStuck",
        limit("kanban_silence_seconds", 1_800, P),
        {BEAT: ago(3_600)},
        [{BEAT: ago(1_700)}, {BEAT: ago(200_000)}, {gateway("stopped"): 1}, {paused("parked"): 1}],
        TASK,
        "Profile p: kanban task t_1 is running, but its worker has been silent for 1h. It hangs, or has died.",
        "/activity?about=t_1",
        action="Run `hermes kanban --board shop reclaim t_1` to end the worker and start a new one.",
    ),
    Case(
        "LensKanbanNotStarted",
        limit("kanban_wait_seconds", 1_800, P),
        {WAIT: ago(3_600)},
        [{WAIT: ago(1_700)}, {paused("estop"): 1}],
        PROFILE,
        "Profile p: kanban task t_1 has been ready for 1h, and no worker runs. The gateway's dispatcher is off or "
        "stuck, or holds the task back after a refused key or a used-up quota.",
        "/activity?profile=p&about=ready",
    ),
    Case(
        "LensKanbanGivenUp",
        limit("kanban_given_up", 1, P),
        {GIVEN_UP: 1},
        [{GIVEN_UP: 0}],
        TASK,
        "Profile p: kanban task t_1 kept failing, so Hermes has blocked it and will not try again.",
        "/activity?about=t_1",
    ),
]
