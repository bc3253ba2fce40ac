"""A report as a file to save."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from datetime import datetime

from flask import Response, request

from lens_exporter.common.errors import LedgerError
from lens_exporter.reports.formats import FORMATS, csv_parts
from lens_exporter.reports.report import Report
from lens_exporter.web.page_queue import Shed

_UTF8_MARK = "\ufeff"  # without it, Excel takes a CSV to be in the machine's own code page
_CUT_SHORT = "This download is not whole, as the exporter could not finish it. Ask for it again.\r\n"
_NAMING_PARAMETERS = ("profile", "source", "q", "by", "quota", "result", "model", "status", "type")
_MOST_NAME_CHARS = 150


def download(report: Report, format_name: str, working: Callable[[], AbstractContextManager[None]]) -> Response:
    """A CSV is sent as it is made. Each of its parts is made within `working`."""
    render, media_type, suffix = FORMATS[format_name]
    body = _streamed(report, working) if format_name == "csv" else render(report)
    headers = {"Content-Disposition": f'attachment; filename="{_file_name(report)}.{suffix}"'}
    return Response(body, headers=headers, mimetype=media_type)


def _streamed(report: Report, working: Callable[[], AbstractContextManager[None]]) -> Iterator[str]:
    parts = csv_parts(report)
    yield _UTF8_MARK + next(parts)
    try:
        while True:
            with working():
                part = next(parts, None)
            if part is None:
                return
            yield part
    except (LedgerError, Shed):
        yield _CUT_SHORT  # the status was sent long ago, so only the file can say it


def _file_name(report: Report) -> str:
    """As in lens-sessions-2026-11-01-to-2026-11-30-coder-model-opus."""
    words = ["lens", report.name, *(request.view_args or {}).values()]
    if selection := report.selection:
        last_moment = min(selection.end - 1e-3, report.now)
        first, last = (f"{datetime.fromtimestamp(at, report.zone):%Y-%m-%d}" for at in (selection.start, last_moment))
        words.append(f"{first} to {last}" if selection.start else f"up to {last}")
    for name in _NAMING_PARAMETERS:
        words += request.args.getlist(name)
    for table in report.sections:
        if table.paging and table.paging.pages > 1:
            words.append(f"page {table.paging.page} of {table.paging.pages}")
    text = " ".join(words).replace(">", " over ").replace("<", " under ")
    return "-".join(re.findall(r"[\w.]+", text, re.ASCII))[:_MOST_NAME_CHARS]
