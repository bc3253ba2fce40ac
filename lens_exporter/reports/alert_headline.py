"""A page leads with the alerts whose link it is, in their own words."""

import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import parse_qsl, unquote, urlsplit

from lens_exporter.alerts.alert import Alert
from lens_exporter.alerts.catalogue import ALERTS
from lens_exporter.alerts.climbing import STEP
from lens_exporter.alerts.evaluation import Raised, holding
from lens_exporter.alerts.metrics import Series
from lens_exporter.reports import attention
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import unknown
from lens_exporter.reports.report import Headline, Report, Table

PARAMETERS = ("alert", "about", "said")  # which every page takes
_MOST_ROWS = 3
_NONE: Mapping[str, str] = {}
_BY_NAME = {alert.name: alert for alert in ALERTS}
# A figure and then single words, so that an address cannot put a sentence of its own on the page.
_SAID = re.compile(r"\d{1,12}(\.\d+)?(,[\w.:-]{0,64})*")


def led_by_alerts(context: Context, report: Report, path: str = "", parameters: Mapping[str, str] = _NONE) -> Report:
    """The alert that `parameters` names comes first, even if another mutes it. If it has ended, that is said."""
    name = parameters.get("alert")
    if name and name not in _BY_NAME:
        raise unknown("alert", name, _BY_NAME)
    path = unquote(report.path) if report.path else path
    if not name and path.count("/") < 2:  # a general page, which was not opened from an alert
        return report
    held = holding(context.observed.metrics)
    followed = [each for each in held if each.alert.name == name and _is_link_of(each, path, parameters)]
    # The front page has its own list of them all.
    listed = [each for each in attention.worth_listing(held) if path != "/" and _is_page_of(each, path, parameters)]

    headlines = []
    if name and not followed:
        headlines.append(_not_held(context, _BY_NAME[name], parameters.get("said", "")))
    # Of the steps of a budget, the highest was sent last.
    lead = max(followed, key=_urgency, default=None)
    lead = lead or next((each for each in listed if not each.alert.is_advisory), None)
    if lead:
        headlines.append(_headline(context, lead))
    # One alert speaks for its incident.
    incidents = {each.incident: each for each in reversed(listed) if not lead or each.incident != lead.incident}
    others = attention.concerns(context, [each for each in listed if incidents.get(each.incident) is each])
    first = [Table("alerts", "Other alerts" if lead else "Alerts", attention.Concern, others)] if others else []
    subject = _subject_rows(report, parameters.get("about"))
    return replace(report, headlines=headlines, subject=subject, sections=[*first, *report.sections])


def _urgency(raised: Raised) -> tuple[int, float]:
    step = re.match(r"[\d.]*", raised.series.labels.get(STEP, ""))
    return raised.alert.severity.rank, float(step[0]) if step and step[0] else 0


def _is_link_of(raised: Raised, path: str, parameters: Mapping[str, str]) -> bool:
    own_path, own = _address(raised)
    return own_path == path and all(parameters.get(key) == value for key, value in own.items())


def _is_page_of(raised: Raised, path: str, parameters: Mapping[str, str]) -> bool:
    """A page of one subject has all of that subject's alerts. A general page has those of its own selection."""
    if path.count("/") < 2:
        return _is_link_of(raised, path, parameters)
    own_path, own = _address(raised)
    return own_path == path and all(parameters.get(key) in (None, "", own[key]) for key in own.keys() - {"about"})


def _address(raised: Raised) -> tuple[str, dict[str, str]]:
    page = urlsplit(raised.words(raised.alert.page))
    return unquote(page.path), dict(parse_qsl(page.query))


def _headline(context: Context, raised: Raised) -> Headline:
    (concern,) = attention.concerns(context, [raised])
    return Headline(concern.state, concern.problem or "", concern.action or "", raised.alert.name)


def _not_held(context: Context, alert: Alert, said: str) -> Headline:
    if raised := _as_reported(context, alert, said):
        advice = f"{raised.words(alert.action)} Only Prometheus can tell whether it still holds."
        return Headline("reported", raised.words(alert.summary), advice, alert.name)
    if alert.condition is None:
        state, text = "unknown", f"This exporter answers, but only Prometheus can tell whether {alert.name} holds."
    elif context.is_importing(context.profiles):
        state, text = "unknown", f"Hermes's history is still being read, so whether {alert.name} holds is not known."
    elif failure := next(iter(context.failures()), None):
        state, text = "unknown", f"{alert.name} is not seen to hold, but the exporter is partly blind. {failure}"
    else:
        state, text = "ended", f"The alert {alert.name} no longer holds."
    return Headline(state, text, "", alert.name)


def _as_reported(context: Context, alert: Alert, said: str) -> Raised | None:
    """An alert that only Prometheus can work out, from the figure and labels in its link."""
    value, *labels = said.split(",")
    if alert.reported_labels is None or not _SAID.fullmatch(said) or len(labels) != len(alert.reported_labels):
        return None
    given = {name: text for name, text in zip(alert.reported_labels, labels, strict=True) if text}
    return Raised(alert, Series(given, float(value)), context.observed.metrics)


def _subject_rows(report: Report, about: str | None) -> Table | None:
    """Of the first table whose rows it names, or else of the first that mentions it."""
    tables = [each for each in report.sections if about and type(each) is Table and each.key != "attention"]
    for cells in (slice(1), slice(None)):
        for table in tables:
            if rows := [row for row in table.rows if about in row[cells]]:
                note = f"The first {_MOST_ROWS} of {len(rows):,}." if len(rows) > _MOST_ROWS else ""
                return Table("subject", f"{table.title}: {about}", table.row_type, rows[:_MOST_ROWS], note)
    return None
