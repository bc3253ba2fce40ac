"""Follow each job's schedule, to find slots that got no run and jobs that are gone.

Hermes moves `next_run_at` on before a run begins, so a slot that it loses leaves no trace in its files. The slot
that is awaited is therefore kept in the ledger, where it also outlasts a stop of the exporter.
"""

from collections.abc import Mapping
from typing import NamedTuple

from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.cron import JobHistory, JobSlot
from lens_exporter.sources.hermes.cron import CronFiles, CronJob
from lens_exporter.sources.hermes.cron_expression import parse_expression

_GRACE_SECONDS = 2 * MINUTE  # two ticks of the scheduler
_GRACE_WITHOUT_RECORDS = 10 * MINUTE  # before 0.19, a script's run shows only once it has ended
_TICKER_SILENCE_SECONDS = 5 * MINUTE
_SLACK_SECONDS = 1
_SESSION_SILENCE_SECONDS = 2 * HOUR  # after which an open session is taken for dead


class Downtime(NamedTuple):
    """Why the scheduler could not have filled a slot."""

    is_held: bool  # the owner has paused the profile, or stopped its gateway
    woke_at: float  # when the machine last woke from sleep, or 0
    gateway_started_at: float  # or 0

    def excuses_until(self, now: float) -> float:
        # A gateway that dies as it starts a run, and is back at once, has lost that slot.
        return now if self.is_held else max(self.woke_at, self.gateway_started_at - _GRACE_SECONDS)


def follow_slots(
    ledger: Ledger, profile: str, files: CronFiles, histories: Mapping[str, JobHistory], downtime: Downtime, now: float
) -> None:
    before = ledger.cron.slots(profile)
    # A scheduler that is silent has an alert of its own, unless the machine slept.
    is_silent = files.ticked_at is not None and now - files.ticked_at > _TICKER_SILENCE_SECONDS
    down_until = now if is_silent else downtime.excuses_until(now)
    grace = _GRACE_SECONDS if files.runs else _GRACE_WITHOUT_RECORDS
    after = {}
    for job in files.jobs:
        history, slot = histories.get(job.id, JobHistory()), before.get(job.id)
        ran_until = max(history.finished_at, job.last_run_at or 0, files.activity.last_claims.get(job.id, 0))
        if job.id in files.activity.running:
            ran_until = now
        elif slot and slot.due_at and ran_until < slot.due_at < now:
            ran_until = max(ran_until, _session_ran_until(ledger, job, now))
        excused_until = max(down_until, min(job.held_until or 0, now))
        final_run_after = (job.last_run_at or 0) if job.has_one_run_left else None
        after[job.id] = _follow(slot, job, ran_until, excused_until, grace, now)._replace(
            name=job.shown_name(history.hidden_name), final_run_after=final_run_after, gone_at=None
        )
    if files.has_every_job:
        after |= {job: slot._replace(gone_at=slot.gone_at or now) for job, slot in before.items() if job not in after}
    if changed := {job: slot for job, slot in after.items() if slot != before.get(job)}:
        with ledger.batch():
            ledger.cron.save_slots(profile, changed)


def _session_ran_until(ledger: Ledger, job: CronJob, now: float) -> float:
    """Before 0.19, only its session shows a run that is still going."""
    if (session := ledger.activity.last_cron_session(job.id, now)) is None:
        return 0
    active_at = max(session.key.started_at, ledger.activity.family_active_at(session.id))
    is_unreported = session.key.started_at > (job.last_run_at or 0)
    is_open = ledger.activity.chain_tip(session.chain).ended_at is None
    return now if is_unreported and is_open and now - active_at < _SESSION_SILENCE_SECONDS else active_at


def _follow(
    slot: JobSlot | None, job: CronJob, ran_until: float, excused_until: float, grace: float, now: float
) -> JobSlot:
    schedule = str(job.expression or job.interval or job.schedule)
    is_enabled = job.enabled is not False
    if slot is None or slot.gone_at or (slot.schedule, slot.is_enabled) != (schedule, is_enabled):
        # Nothing is known of its earlier slots, or the owner has just changed them.
        first_seen_at = slot.first_seen_at if slot else now
        slot = JobSlot(job.name, schedule, is_enabled, first_seen_at)
        slot = slot._replace(due_at=job.next_run_at, utc_offset=job.utc_offset)
    if not (job.enabled and job.is_due_time_known) or job.cannot_schedule:
        return slot._replace(due_at=None, missed_at=None, noticed_at=None)
    if slot.missed_at and ran_until >= slot.missed_at:
        slot = slot._replace(missed_at=None, noticed_at=None)

    settled_until = max(ran_until, excused_until)
    if slot.due_at is None:
        slot = _take_announced(slot, job, now)
    elif settled_until >= slot.due_at - _SLACK_SECONDS:
        following = _slot_after(slot, job, max(settled_until, slot.due_at)) if settled_until < now else None
        slot = slot._replace(due_at=following) if following else _take_announced(slot, job, now)

    if slot.due_at is None:
        return slot
    if _was_rescheduled(slot, job, now):
        return _take_announced(slot, job, now)
    # While Hermes still has the slot as its next run, the job is only late.
    has_moved_on = job.is_once if job.next_run_at is None else job.next_run_at > slot.due_at + _SLACK_SECONDS
    if has_moved_on and now >= slot.due_at + grace:
        return _take_announced(slot._replace(missed_at=slot.due_at, noticed_at=now), job, now)
    return slot


def _take_announced(slot: JobSlot, job: CronJob, now: float) -> JobSlot:
    """Await the run that Hermes has announced. One that is already late may be left over from a pause."""
    is_upcoming = job.next_run_at is not None and job.next_run_at > now
    return slot._replace(due_at=job.next_run_at if is_upcoming else None, utc_offset=job.utc_offset)


def _slot_after(slot: JobSlot, job: CronJob, at: float) -> float | None:
    """By the job's schedule. None unless that explains the run that Hermes has announced, in an unchanged time zone."""
    if job.interval:
        return at + job.interval
    expression = parse_expression(job.expression) if job.expression else None
    if expression is None or job.next_run_at is None or job.utc_offset is None or job.utc_offset != slot.utc_offset:
        return None
    if expression.next_after(job.next_run_at - _SLACK_SECONDS, job.utc_offset) != job.next_run_at:
        return None
    return expression.next_after(at, job.utc_offset)


def _was_rescheduled(slot: JobSlot, job: CronJob, now: float) -> bool:
    """Whether Hermes has put the awaited run at another time, rather than dropped it."""
    due_at, announced = slot.due_at, job.next_run_at
    if due_at is None or announced is None or announced == due_at:
        return False
    if announced < due_at:
        return announced > now
    if job.is_once:
        return True
    if job.interval:  # it starts again at each edit, resumption and run by hand
        return announced - job.interval < due_at - _SLACK_SECONDS
    # After a change of the clocks or of the time zone, Hermes keeps to the time on the wall.
    return announced + (job.utc_offset or 0) <= due_at + (slot.utc_offset or 0)
