"""What needs attention now: the alerts whose conditions hold."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from lens_exporter.alerts.alert import Severity
from lens_exporter.alerts.catalogue import ALERTS
from lens_exporter.alerts.climbing import STEP
from lens_exporter.alerts.evaluation import Raised, holding, unmuted
from lens_exporter.alerts.phrases import SESSION_PAGE
from lens_exporter.ledger.sessions import Session
from lens_exporter.reports.context import Context
from lens_exporter.reports.report import Data, Link, Minor, Name, State, Text
from lens_exporter.reports.wording import counted, joined

_OF_SESSIONS = [alert for alert in ALERTS if alert.page == SESSION_PAGE]


class Concern(NamedTuple):
    severity: State
    subject: Name
    problem: Text
    profile: Minor[Name] = None
    action: Minor[Text] = None
    alert: Data[Name] = None


def of_home(context: Context) -> list[Raised]:
    """The worst first."""
    return _without_steps(unmuted(holding(context.observed.metrics)))


def of_sessions(context: Context, sessions: Collection[Session]) -> list[Raised]:
    keys = {(session.profile, session.key.hermes_id) for session in sessions}
    raised = _without_steps(unmuted(holding(context.observed.metrics, _OF_SESSIONS)))
    return [each for each in raised if (each.series.labels["profile"], each.series.labels["session"]) in keys]


def _without_steps(raised: list[Raised]) -> list[Raised]:
    """Steps exist to send a message again. One is listed only if nothing else of its incident is."""
    listed = {each.incident for each in raised if STEP not in each.series.labels}
    only_steps = {each.incident: each for each in raised if each.incident not in listed}
    return [each for each in raised if STEP not in each.series.labels or only_steps.get(each.incident) is each]


def concerns(raised: Iterable[Raised]) -> list[Concern]:
    return [_concern(each) for each in raised]


def verdict(found: Iterable[Concern]) -> str:
    severities = [each.severity for each in found]
    counts = {"critical problem": severities.count(Severity.CRITICAL), "warning": severities.count(Severity.WARNING)}
    if not any(counts.values()):
        return "Nothing urgent needs attention."
    problems = joined(counted(count, noun) for noun, count in counts.items() if count)
    return f"{problems} {'needs' if sum(counts.values()) == 1 else 'need'} attention."


def _concern(raised: Raised) -> Concern:
    alert, subject = raised.alert, raised.words(raised.alert.subject)
    page = raised.words(alert.page)
    return Concern(
        severity=alert.severity,
        subject=Link(subject, f"/runbook#{alert.name.lower()}" if page == "/" else page),
        problem=raised.words(alert.summary),
        profile=raised.series.labels.get("profile"),
        action=raised.words(alert.action),
        alert=alert.name,
    )
