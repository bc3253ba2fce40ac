"""From the counters, through the recording rules, to the alerts."""

from tests.alerts.case import P, limit, of
from tests.alerts.promtool import case, equals, firing, inputs, rising, run, steps

SLACK = P, 'platform="slack"'
UNANSWERED, LATE = "LensServiceLevelUnanswered", "LensServiceLevelLate"


def traffic(answered, unanswered=0, late=0, target=0.99, reason=('reason="server"',)):
    limits = {"answered_target_ratio": target, "in_time_target_ratio": 0.95, "in_time_seconds": 120}
    series = {
        of("messages_answered_total", *SLACK): answered,
        of("messages_unanswered_total", *SLACK, *reason): unanswered,
        of("messages_answered_late_total", *SLACK, 'after_seconds="120"'): late,
    }
    for key, value in (limits | {"service_level_misses": 5}).items():
        series |= limit(key, value, P)
    return inputs(series)


def by_objective(name, answered, in_time):
    query = f'round(sum by (objective) (platform:lens_{name}:ratio{{window="1h"}}), 0.25)'
    return equals(query, 70, ({"objective": "answered"}, answered), ({"objective": "in_time"}, in_time))


def test_the_shares_and_burn_rates_also_under_lean(tmp_path):
    """Of 4 messages a minute, 1 gets no answer and 1 a late one."""
    checks = by_objective("service_level", 0.75, 0.5), by_objective("error_budget_burn", 25, 10)
    counts = rising(3), rising(1), rising(1)
    run(
        tmp_path,
        case("full", traffic(*counts), *checks, firing(UNANSWERED, 70, 2), firing(LATE, 70, 2)),
        case("lean", traffic(*counts, reason=()), *checks),
    )


def test_what_is_quiet_and_what_is_not(tmp_path):
    quiet = firing(UNANSWERED, 40, 0), firing(LATE, 40, 0)
    run(
        tmp_path,
        case("no traffic", traffic(7), *quiet),
        case("two messages, both lost", traffic(0, steps(0, 30, 1, 3, 2, 60)), *quiet),
        case("within the targets", traffic(rising(200), rising(1), rising(5)), *quiet),
        case("only slow", traffic(rising(2), 0, rising(2)), firing(UNANSWERED, 40, 0), firing(LATE, 40, 2)),
        case("all lost, with a low target", traffic(0, rising(1), target=0.5), firing(UNANSWERED, 40, 2)),
    )
