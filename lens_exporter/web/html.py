"""Reports, errors and the runbook as HTML. The templates escape all that they are given."""

import re
from collections.abc import Sequence
from functools import cache, partial
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote, urlencode

from flask import render_template, request
from markdown_it import MarkdownIt
from markupsafe import Markup

from lens_exporter import __version__
from lens_exporter.common.clock import DAY
from lens_exporter.reports.alert_headline import PARAMETERS as ALERT_PARAMETERS
from lens_exporter.reports.context import Context
from lens_exporter.reports.models import TASK_TYPES
from lens_exporter.reports.query import TODAY
from lens_exporter.reports.report import Chart, Facts, Linked, Rank, Report, Unit
from lens_exporter.reports.session_names import session_name
from lens_exporter.reports.sessions import ORDERS
from lens_exporter.reports.spend import SPLITS
from lens_exporter.reports.tasks import REASONS
from lens_exporter.reports.tones import tone_of
from lens_exporter.reports.wording import plain
from lens_exporter.runtime.observed import Observed

_PERIOD_PARAMETERS = ("days", "month", "from", "to")
_PERIODS = {
    "Today": {"from": TODAY},
    "24 hours": {"days": "1"},
    "7 days": {"days": "7"},
    "14 days": {"days": "14"},
    "30 days": {"days": "30"},
    "90 days": {"days": "90"},
    "This month": {"month": "this"},
    "Last month": {"month": "last"},
    "All time": {"days": "0"},
}


class PeriodChoice(NamedTuple):
    title: str
    address: str
    is_current: bool


def report_page(context: Context, report: Report, parameters: Sequence[str], formats: Sequence[str]) -> str:
    return _render(
        [f"{report.name}.html", "report.html"],
        context.observed,
        report=report,
        wording=context.wording,
        alert_parameters=ALERT_PARAMETERS,
        name_of=partial(session_name, context),
        parameters=parameters,
        formats=formats,
        periods=_period_choices(report) if "days" in parameters else (),
        has_content=context.content.is_on,
        profiles=context.profiles,
        sources=context.ledger.periods.sources() if "source" in parameters else (),
    )


def error_page(observed: Observed, status: int, message: str) -> str:
    return _render(["error.html"], observed, status=status, message=message)


def runbook_page(observed: Observed) -> str:
    return _render(["runbook.html"], observed, runbook=_runbook())


def _render(templates: Sequence[str], observed: Observed, **values: object) -> str:
    page = render_template(
        [*templates],
        version=__version__,
        is_demo=observed.is_demo,
        root=request.script_root,
        here=_here,
        tone_of=tone_of,
        period_parameters=_PERIOD_PARAMETERS,
        orders=ORDERS,
        splits=SPLITS,
        task_types=TASK_TYPES,
        task_statuses=REASONS,
        Rank=Rank,
        Unit=Unit,
        is_link=Linked.__instancecheck__,
        is_chart=Chart.__instancecheck__,
        is_facts=Facts.__instancecheck__,
        **values,
    )
    return plain(page)


def _period_choices(report: Report) -> list[PeriodChoice]:
    current = {name: request.args[name] for name in _PERIOD_PARAMETERS if request.args.get(name)}
    if not current and report.selection:  # the page's own default
        days = (report.now - report.selection.start) / DAY if report.selection.start else 0
        current = {"days": f"{days:.0f}"}
    cleared = dict.fromkeys([*_PERIOD_PARAMETERS, "page"])
    return [PeriodChoice(title, _here(**cleared | given), given == current) for title, given in _PERIODS.items()]


def _here(**changes: object) -> str:
    """The address of this page, with some parameters changed."""
    if "format" not in changes:  # with another selection it is no longer the alert's page
        changes = {**dict.fromkeys(ALERT_PARAMETERS), **changes}
    kept = [(name, value) for name, value in request.args.items(multi=True) if value and name not in changes]
    search = urlencode([*kept, *((name, value) for name, value in changes.items() if value)])
    return request.script_root + quote(request.path) + (f"?{search}" if search else "")


@cache
def _runbook() -> Markup:
    """The runbook as HTML. Each heading gets an id, as alerts link to them."""
    markdown = MarkdownIt("js-default")
    parsed = markdown.parse(files(__package__).joinpath("runbook.md").read_text(encoding="utf-8"))
    for opening, text in pairwise(parsed):
        if opening.type == "heading_open":
            opening.attrSet("id", re.sub(r"\W+", "-", text.content.lower()))
    return Markup(markdown.renderer.render(parsed, markdown.options, {}))
