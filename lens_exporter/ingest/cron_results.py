"""A cron run's result is what happened in it. Hermes can call a run `ok` although its turn failed."""

from collections.abc import Iterable
from dataclasses import replace

from lens_exporter.common.clock import MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.session_chains import resolve_chains
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.cron import CronError, CronRun
from lens_exporter.model.names import SUBAGENT
from lens_exporter.model.sessions import Outcome
from lens_exporter.model.turns import Ending

# Hermes writes a run's session before its result, so this is only for a store that is written late.
_PATIENCE_SECONDS = 2 * MINUTE
_DELIVERY_SECONDS = 5 * MINUTE  # the most that lies between the end of a session and that of its run


def judge_run(ledger: Ledger, run: CronRun, now: float) -> CronRun | None:
    """The run with its session, and the result that this shows. None if it is too early to tell."""
    can_wait = abs(now - (run.finished_at or 0)) < _PATIENCE_SECONDS
    if (session := _session_of(ledger, run)) is None:
        return None if can_wait else run
    error = _turn_error(ledger, session, now)
    if can_wait and not error and ledger.activity.chain_tip(session.chain).ended_at is None:
        return None
    if error and run.error in (None, CronError.OTHER):
        run = run._replace(failed=True, error=error)
    return run._replace(session=session.id, started_at=min(run.started_at, session.key.started_at))


def fail_session(ledger: Ledger, run: CronRun) -> None:
    """Hermes ends the session of a failed run as it does any other."""
    if run.failed and run.session:
        session = ledger.activity.chain_tip(run.session)
        if session.outcome is Outcome.COMPLETED:
            session.outcome = Outcome.FAILED
            ledger.sessions.save([session])
            ledger.work.ask_to_judge([session.id])


def fail_sessions_by_their_turns(ledger: Ledger, sessions: Iterable[Session], now: float) -> None:
    """This also reaches the sessions of runs that Hermes has kept no record of."""
    for session in sessions:
        is_completed_run = session.cron_job and session.source != SUBAGENT and session.outcome is Outcome.COMPLETED
        if is_completed_run and _turn_error(ledger, session, now):
            session.outcome = Outcome.FAILED
            ledger.sessions.save([session])


def recount_streak(ledger: Ledger, profile: str, job: str) -> None:
    """After a run that was counted as a success has turned out to be none."""
    successes = ledger.cron.last_runs(profile, job, 1, failed=False)
    succeeded_at = successes[0].finished_at if successes else None
    streak = ledger.cron.failures_begun_after(profile, job, succeeded_at or 0)
    for history in ledger.cron.histories(profile, [job]).values():
        ledger.cron.save(profile, {job: replace(history, failure_streak=streak, succeeded_at=succeeded_at)})


def _session_of(ledger: Ledger, run: CronRun) -> Session | None:
    finished_at = run.finished_at or 0
    if run.started_at < finished_at:
        session = ledger.activity.first_cron_session(run.job, run.started_at - 1)
        latest_start = run.started_at + MINUTE if run.crashed else finished_at
        return session if session and session.key.started_at <= latest_start else None
    if (session := ledger.activity.last_cron_session(run.job, finished_at)) is None:
        return None
    tip = ledger.activity.chain_tip(session.chain)
    return session if (tip.ended_at or tip.active_at) > finished_at - _DELIVERY_SECONDS else None


def _turn_error(ledger: Ledger, session: Session, now: float) -> CronError | None:
    """Why the run's turn did not complete. None if it did, or if that is unknown."""
    chain = session.chain
    turn = ledger.turns.latest(chain)
    if turn and turn.ending:
        ending: Ending | None = turn.ending
    else:  # it is not settled yet, or only the log has it
        spans = resolve_chains(ledger, session.profile, [chain], now).get(chain)
        ending = spans[-1].ending if spans else None
    if ending in (None, Ending.COMPLETED):
        return None
    if ending is Ending.LIMITED:
        return CronError.LIMITED
    if ending is Ending.INTERRUPTED:
        return CronError.INTERRUPTED
    if error := ledger.cron.last_call_error(chain, session.key.started_at, session.active_at):
        return error
    if ending is Ending.FAILED:
        return CronError.OTHER
    return CronError.EMPTY_REPLY if turn and not turn.replies and session.ended_at else None
