"""A page leads with the alerts whose link it is, in their own words."""

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import parse_qsl, unquote, urlsplit

from lens_exporter.alerts.catalogue import ALERTS
from lens_exporter.alerts.evaluation import Raised, holding
from lens_exporter.reports import attention
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import unknown
from lens_exporter.reports.report import Headline, Report, Table

PARAMETERS = ("alert", "about")  # which every page takes
_NONE: Mapping[str, str] = {}
_BY_NAME = {alert.name: alert for alert in ALERTS}


def led_by_alerts(context: Context, report: Report, path: str = "", parameters: Mapping[str, str] = _NONE) -> Report:
    """The alert that `parameters` names comes first, even if another mutes it. If it has ended, that is said."""
    name = parameters.get("alert")
    if name and name not in _BY_NAME:
        raise unknown("alert", name, _BY_NAME)
    path = unquote(report.path) if report.path else path
    if not name and path.count("/") < 2:  # a general page, which was not opened from an alert
        return report
    held = holding(context.observed.metrics)
    followed = [each for each in held if each.alert.name == name and _leads_to(each, path, parameters)]
    # The front page has its own list of them all.
    listed = [each for each in attention.worth_listing(held) if path != "/" and _leads_to(each, path, parameters)]
    urgent = [each for each in listed if not each.alert.is_advisory]
    lead = next(iter(followed if name else urgent), None)

    others = attention.concerns(context, [each for each in listed if not lead or each.key != lead.key])
    if others:
        report = replace(report, sections=[Table("alerts", "Alerts", attention.Concern, others), *report.sections])
    if lead:
        headline = Headline(lead.alert.severity, lead.words(lead.alert.summary), lead.words(lead.alert.action))
    elif name:
        headline = _without_alert(context, name)
    else:
        return report
    return replace(report, headline=headline, summary=f"{headline.text} {report.summary}")


def _leads_to(raised: Raised, path: str, parameters: Mapping[str, str]) -> bool:
    """Whether its page is this one, and is not narrowed to another subject."""
    page = urlsplit(raised.words(raised.alert.page))
    own = dict(parse_qsl(page.query))
    if parameters.get("alert"):
        is_its_subject = all(parameters.get(key) == value for key, value in own.items())
    else:
        is_its_subject = all(parameters.get(key) in (None, "", value) for key, value in own.items())
    return unquote(page.path) == path and is_its_subject


def _without_alert(context: Context, name: str) -> Headline:
    if _BY_NAME[name].condition is None:
        return Headline("unknown", f"Only Prometheus can tell whether {name} still holds. This is one exporter's view.")
    if context.is_importing(context.profiles):
        return Headline("unknown", f"It is not known yet whether {name} still holds.")
    return Headline("ended", f"The alert {name} has ended: its condition no longer holds.")
