"""What needs attention now: the alerts whose conditions hold."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from lens_exporter.alerts.alert import Severity
from lens_exporter.alerts.catalogue import ALERTS
from lens_exporter.alerts.climbing import STEP
from lens_exporter.alerts.evaluation import Raised, holding, unmuted
from lens_exporter.alerts.phrases import SESSION_PAGE
from lens_exporter.alerts.subjects import brake
from lens_exporter.alerts.subjects.runaways import RUNAWAY
from lens_exporter.common.clock import MINUTE
from lens_exporter.ledger.sessions import Session
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import BadQuery
from lens_exporter.reports.report import Data, Link, Minor, Name, State, Text, Time
from lens_exporter.reports.session_lookup import find_session
from lens_exporter.reports.wording import counted, joined
from lens_exporter.sources.hermes.cells import name

_STOPPED = "It is not at work now. Unless it goes on, the alert will end by itself."
_STOPPED_AFTER_SECONDS = MINUTE
_OF_SESSIONS = [alert for alert in ALERTS if alert.page == SESSION_PAGE]
_OF_HOLDS = {alert.name for alert in brake.HOLDS}


class Concern(NamedTuple):
    severity: State
    subject: Name
    problem: Text
    profile: Minor[Name] = None
    action: Minor[Text] = None
    alert: Data[Name] = None
    stopped_at: Minor[Time] = None  # of a runaway, whose alert lasts a few minutes longer

    @property
    def state(self) -> str:
        return "stopped" if self.stopped_at else str(self.severity)


def of_home(context: Context) -> list[Raised]:
    """The brake's holds first, so that a list that is cut short has them, and then the worst."""
    raised = worth_listing(holding(context.observed.metrics))
    return sorted(raised, key=lambda each: each.alert.name not in _OF_HOLDS)


def of_sessions(context: Context, sessions: Collection[Session]) -> list[Raised]:
    keys = {(session.profile, name(session.key.hermes_id)) for session in sessions}
    raised = worth_listing(holding(context.observed.metrics, _OF_SESSIONS))
    return [each for each in raised if (each.series.labels["profile"], each.series.labels["session"]) in keys]


def worth_listing(held: list[Raised]) -> list[Raised]:
    """Without the muted. Steps exist to send a message again, so one is listed only if no more of its incident is."""
    raised = unmuted(held)
    listed = {each.incident for each in raised if STEP not in each.series.labels}
    only_steps = {each.incident: each for each in raised if each.incident not in listed}
    return [each for each in raised if STEP not in each.series.labels or only_steps.get(each.incident) is each]


def concerns(context: Context, raised: Iterable[Raised]) -> list[Concern]:
    """In the same order, but a runaway that has stopped comes after the other warnings."""
    found = [_concern(context, each) for each in raised]
    return sorted(found, key=lambda each: (each.severity == Severity.INFO, each.stopped_at is not None))


def going_on(found: Iterable[Concern]) -> list[Concern]:
    return [each for each in found if not each.stopped_at]


def verdict(found: Collection[Concern]) -> str:
    has_stopped = any(each.stopped_at for each in found)
    return _needs(going_on(found)) + (" A runaway has stopped." if has_stopped else "")


def _needs(found: Iterable[Concern]) -> str:
    severities = [each.severity for each in found]
    counts = {"critical problem": severities.count(Severity.CRITICAL), "warning": severities.count(Severity.WARNING)}
    if not any(counts.values()):
        return "Nothing urgent needs attention."
    problems = joined(counted(count, noun) for noun, count in counts.items() if count)
    summary = f"{problems} {'needs' if sum(counts.values()) == 1 else 'need'} attention."
    holds = sum(each.alert in _OF_HOLDS for each in found)
    return f"{summary} The brake has {counted(holds, 'hold')} in force." if holds else summary


def _concern(context: Context, raised: Raised) -> Concern:
    alert = raised.alert
    path = f"/runbook#{alert.name.lower()}" if alert.page == "/" else raised.words(alert.link)
    subject = Link(raised.words(alert.subject), path)
    subject.session, stopped_at = _session(context, raised), _stopped_at(raised)
    return Concern(
        severity=alert.severity,
        subject=subject,
        problem=raised.words(alert.summary),
        profile=raised.series.labels.get("profile"),
        action=_STOPPED if stopped_at else raised.words(alert.action),
        alert=alert.name,
        stopped_at=stopped_at,
    )


def _session(context: Context, raised: Raised) -> Session | None:
    if raised.alert.page != SESSION_PAGE:
        return None
    try:
        return find_session(context, raised.series.labels["session"], raised.profile)
    except BadQuery:
        return None


def _stopped_at(raised: Raised) -> float | None:
    """When a runaway was last active, if no turn has run since for longer than a pause between two turns."""
    metrics, series = raised.metrics, raised.series
    if raised.alert.incident is not RUNAWAY or metrics.related("lens_active_turn_tool_calls", series):
        return None
    active_at = metrics.value("lens_session_last_activity_timestamp_seconds", series)
    return active_at if active_at and metrics.now - active_at >= _STOPPED_AFTER_SECONDS else None
