"""Hand the short digest to the notifier when it falls due."""

from lens_exporter.common.clock import DAY
from lens_exporter.config.digest import DigestTime
from lens_exporter.ledger import Ledger
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import Query
from lens_exporter.reports.short_digest import short_digest
from lens_exporter.runtime.poller import Poller

_TOPIC = "digest"


def send_digest_if_due(poller: Poller, ledger: Ledger) -> None:
    """After a poll, on its thread. However many fell due while the exporter was away, one is sent."""
    notifier, observed = poller.notifier, poller.observed
    if notifier is None or not poller.is_caught_up:
        return
    if (schedule := observed.config.notify.digest) is None:
        poller.health.by_profile[""].pop(_TOPIC, None)
        notifier.skip(_TOPIC, None)
        return
    with poller.health.running(_TOPIC), ledger.reading():
        now = observed.metrics.now
        due, last = (
            schedule.last_due(now, observed.config.timezone),
            _last_due(notifier.last_occasion(_TOPIC), schedule),
        )
        occasion = f"{schedule}@{due:.0f}"
        if last is None or last > now + DAY:  # the schedule is new, or the clock was wrong
            notifier.skip(_TOPIC, occasion)
        elif due > last:
            lines = short_digest(Context(ledger, observed, now, with_content=False), Query(), schedule.days)
            title = "Daily digest" if schedule.days == 1 else "Weekly digest"
            notifier.post(_TOPIC, occasion, title, lines, f"/digest?days={schedule.days}")


def _last_due(occasion: str | None, schedule: DigestTime) -> float | None:
    """None if it was under another schedule."""
    earlier_schedule, _, due = (occasion or "").partition("@")
    return float(due) if earlier_schedule == str(schedule) else None
