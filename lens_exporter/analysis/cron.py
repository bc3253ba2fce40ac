"""Whether a cron job is overdue, by Hermes's own rule."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise

from apscheduler.triggers.cron import CronTrigger

from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.sources.hermes.cron import CronJob

_LEAST_GRACE, _MOST_GRACE = 2 * MINUTE, 2 * HOUR
_STEP_PAST_THE_HOUR = re.compile(r"^\*/([6-9]\d|\d{3,})$")  # hourly to Hermes, but the trigger refuses it


def is_overdue(job: CronJob, now: float) -> bool:
    """Late by more than half its period, within limits. So is a job whose next run Hermes cannot work out."""
    if not job.enabled or job.next_run_at is None:
        return job.enabled and job.cannot_schedule
    period = job.interval or (_period(job.expression) if job.expression else 0)
    # A one-off job keeps its next run while it runs.
    return now - max(job.next_run_at, job.claimed_at or 0) > min(max(period / 2, _LEAST_GRACE), _MOST_GRACE)


@lru_cache(maxsize=1024)
def _period(expression: str) -> float:
    """The shortest gap. The day fields are left out, as a gap of a day is past the most grace anyway."""
    try:
        minute, hour, *_ = expression.split()
        trigger = CronTrigger(minute=_STEP_PAST_THE_HOUR.sub("0", minute), hour=hour, timezone=UTC)
    except ValueError:
        return HOUR if expression.strip() == "@hourly" else 2 * _MOST_GRACE
    times = [trigger.get_next_fire_time(None, datetime(2026, 1, 1, tzinfo=UTC))]
    for _ in range(60):
        times.append(trigger.get_next_fire_time(times[-1], times[-1]))
    return float(min(later - earlier for earlier, later in pairwise(times)).total_seconds())
