from tests.alerts.case import PROFILE, Case, P, limit, of, simple
from tests.alerts.promtool import ago

ERRORS = of("api_recent_errors", P, 'model="m",provider="x",kind="server"')
ATTEMPTS = of("api_recent_attempts", P, 'provider="x"')
TOOL_FAILURES = of("tool_recent_failures", P, 'tool="t",cause="timeout"')
TOOL_CALLS = of("tool_recent_calls", P, 'tool="t"')
FAULT = of("failure_occurrences", P, 'tool="t",fault="f00d",cause="timeout"')
SEEN = of("failure_last_seen_timestamp_seconds", P, 'fault="f00d"')
FAILS, PASSES = (of("rule_verdicts", P, f'rule="r",model="m",verdict="{each}"') for each in ("fail", "pass"))
RULE_BOUND = of("rule_failure_bound_ratio", P, 'rule="r",model="m"')

CASES = [
    Case(
        "LensApiErrors",
        limit("api_error_ratio", 0.25, P) | limit("api_min_errors", 10, P),
        {ERRORS: 13, ATTEMPTS: 20},
        [{ATTEMPTS: 53}, {ERRORS: 9, ATTEMPTS: 9}],
        PROFILE | {"provider": "x"},
        "Profile p: 13 of 20 calls to x failed in 15 minutes. Most were to the model m, and failed as the provider "
        "has server errors.",
        "/faults?days=1&profile=p&about=x",
    ),
    Case(
        "LensToolFailing",
        limit("tool_failure_ratio", 0.5, P) | limit("tool_min_failures", 10, P),
        {TOOL_FAILURES: 7, TOOL_FAILURES.replace("timeout", "other"): 3, TOOL_CALLS: 20},
        [{TOOL_CALLS: 21}, {TOOL_FAILURES: 6, TOOL_CALLS: 9}],
        PROFILE | {"tool": "t"},
        "Profile p: 10 of 20 calls to the tool t failed in the last 30 minutes. The commonest cause: it timed out.",
        "/faults?days=1&profile=p&about=t",
    ),
    simple(
        *("LensUnreliableModel", "model_failure_bound_ratio", 0.4, of("model_failure_bound_ratio", P, 'model="m"')),
        *(
            [0.4, 0.39],
            "Profile p: up to 40% of the tasks that the model m is given may fail.",
            PROFILE | {"model": "m"},
            "/models?profile=p&about=m",
        ),
    ),
    Case(
        "LensRecurringFault",
        limit("fault_occurrences", 20, P),
        {FAULT: 20, SEEN: ago(3_600)},
        [{FAULT: 19}, {SEEN: ago(86_401)}],
        PROFILE | {"tool": "t", "fault": "f00d", "cause": "timeout"},
        "Profile p: the tool t has failed 20 times in one way (timeout) in 14 days.",
        "/faults/f00d?profile=p",
    ),
    Case(
        "LensRuleBroken",
        limit("rule_failure_ratio", 0.2, P),
        {FAILS: 2, PASSES: 8, RULE_BOUND: 0.51},
        [{PASSES: 9}, {FAILS: 1, PASSES: 1, RULE_BOUND: None}],
        PROFILE | {"rule": "r", "model": "m"},
        "Profile p: the model m breaks the rule r in 20% of its turns.",
        "/rules/r?profile=p&about=m",
    ),
]
