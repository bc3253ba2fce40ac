from tests.alerts.case import PROFILE, Case, P, limit


def recorded(objective, window, level, misses=20):
    labels = f'{{{P},platform="slack",objective="{objective}",window="{window}"}}'
    return {
        f"platform:lens_service_level:ratio{labels}": level,
        f"platform:lens_messages_missed:increase{labels}": misses,
    }


def cases(alert, objective, limits, words):
    """With a target of 99%, a rate of 14.4 is 14.4% missed, and a rate of 1 is 1%."""
    for severity, long, short, level, good, percent in (
        ("critical", "1h", "5m", 0.85, 0.86, 15),
        ("warning", "3d", "6h", 0.98, 0.991, 2),
    ):
        yield Case(
            alert,
            limit(f"{objective}_target_ratio", 0.99, P) | limit("service_level_misses", 5, P) | limits,
            recorded(objective, long, level) | recorded(objective, short, level),
            [recorded(objective, long, good), recorded(objective, short, good), recorded(objective, long, level, 4)],
            PROFILE | {"platform": "slack"},
            f"Profile p: {percent}% of recent messages on slack {words}, which is more than its service level allows.",
            f"/profiles/p?about=slack&said={percent / 100:.5f},slack,p",
            severity,
        )


CASES = [
    *cases("LensServiceLevelUnanswered", "answered", {}, "got no answer"),
    *cases("LensServiceLevelLate", "in_time", limit("in_time_seconds", 120, P), "were not answered within 2m"),
]
