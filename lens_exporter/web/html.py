"""Reports, errors and the runbook as HTML. The templates escape all that they are given."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from urllib.parse import quote, urlencode

from flask import render_template, request
from markdown_it import MarkdownIt
from markupsafe import Markup

from lens_exporter import __version__
from lens_exporter.reports.context import Context
from lens_exporter.reports.report import Chart, Facts, Link, Rank, Report, Unit
from lens_exporter.reports.sessions import ORDERS
from lens_exporter.reports.spend import SPLITS
from lens_exporter.reports.tones import tone_of
from lens_exporter.reports.wording import plain
from lens_exporter.runtime.observed import Observed

_PERIODS = {"1": "24 hours", "7": "7 days", "14": "14 days", "30": "30 days", "90": "90 days", "0": "All time"}


def report_page(context: Context, report: Report, parameters: Sequence[str], formats: Sequence[str]) -> str:
    return _render(
        [f"{report.name}.html", "report.html"],
        context.observed,
        report=report,
        wording=context.wording,
        parameters=parameters,
        formats=formats,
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
        periods=_PERIODS,
        orders=ORDERS,
        splits=SPLITS,
        Rank=Rank,
        Unit=Unit,
        is_link=Link.__instancecheck__,
        is_chart=Chart.__instancecheck__,
        is_facts=Facts.__instancecheck__,
        **values,
    )
    return plain(page)


def _here(**changes: object) -> str:
    """The address of this page, with some parameters changed."""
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
