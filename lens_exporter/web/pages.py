"""The pages. Each is a report, shown as HTML or downloaded as a command would print it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any

from flask import Blueprint, Response, request
from werkzeug.exceptions import HTTPException

from lens_exporter.common.clock import Clock
from lens_exporter.common.errors import OUT_OF_MEMORY, LedgerError
from lens_exporter.common.right_of_way import give_way
from lens_exporter.ledger import Ledger
from lens_exporter.reports import alert_headline
from lens_exporter.reports.accounts import account_report
from lens_exporter.reports.activity import activity_report
from lens_exporter.reports.context import Context
from lens_exporter.reports.conversations import conversations_report
from lens_exporter.reports.cron import cron_report
from lens_exporter.reports.digest import digest_report
from lens_exporter.reports.faults import failures_report, fault_report
from lens_exporter.reports.formats import FORMATS
from lens_exporter.reports.links import PARAMETERS
from lens_exporter.reports.models import models_report
from lens_exporter.reports.overview import overview_report
from lens_exporter.reports.profile import profile_report
from lens_exporter.reports.prompt import fault_prompt, session_prompt
from lens_exporter.reports.query import BadQuery, NotFound, Query, unknown
from lens_exporter.reports.report import Report
from lens_exporter.reports.rules import rule_report
from lens_exporter.reports.session import session_report
from lens_exporter.reports.session_lookup import find_session
from lens_exporter.reports.sessions import sessions_report
from lens_exporter.reports.spend import spend_report
from lens_exporter.reports.tasks import tasks_report
from lens_exporter.reports.tools import tools_report
from lens_exporter.reports.wording import quoted
from lens_exporter.runtime.observed import Observed
from lens_exporter.web.access import is_known_host
from lens_exporter.web.connections import HAS_HUNG_UP, PROLONG_REPLY
from lens_exporter.web.downloads import download
from lens_exporter.web.html import error_page, report_page, runbook_page
from lens_exporter.web.page_queue import RETRY_SECONDS, Client, PageQueue, Shed
from lens_exporter.web.site import Site

View = Callable[..., Report | str]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_SELECTION, _PAGING = "days month from to profile source", "page limit"
_VIEWS: list[tuple[str, list[str], View]] = []


def _page(rule: str, parameters: str = "") -> Callable[[View], View]:
    def register(view: View) -> View:
        _VIEWS.append((rule, parameters.split(), view))
        return view

    return register


def _given(name: str) -> str | None:
    """A parameter's value, or None if it is absent or empty. A form sends its empty fields too."""
    return request.args.get(name, "").strip() or None


@_page("/")
def overview(context: Context, query: Query) -> Report:
    return overview_report(context)


@_page("/activity", "by profile")
def activity(context: Context, query: Query) -> Report:
    return activity_report(context, query, _given("by"))


@_page("/profiles/<name>")
def profile(context: Context, query: Query, name: str) -> Report:
    return profile_report(context, name)


@_page("/sessions", f"q sort {_SELECTION} {_PAGING}")
def sessions(context: Context, query: Query) -> Report:
    return sessions_report(context, query, _given("q") or "", _given("sort"))


@_page("/sessions/<profile>/<anything:session_id>", f"event {_PAGING}")
def session(context: Context, query: Query, profile: str, session_id: str) -> Report | str:
    found = find_session(context, session_id, profile)
    return session_prompt(context, found) if _given("format") == "prompt" else session_report(context, found, query)


@_page("/faults", f"{_SELECTION} {_PAGING}")
def faults(context: Context, query: Query) -> Report:
    return failures_report(context, query)


@_page("/faults/<fault_id>", f"{_SELECTION} {_PAGING}")
def fault(context: Context, query: Query, fault_id: str) -> Report | str:
    return (fault_prompt if _given("format") == "prompt" else fault_report)(context, fault_id, query)


@_page("/models", f"compare type {_SELECTION} {_PAGING}")
def models(context: Context, query: Query) -> Report:
    return models_report(context, query, request.args.getlist("compare"), _given("type"))


@_page("/tasks", f"model status type {_SELECTION} {_PAGING}")
def tasks(context: Context, query: Query) -> Report:
    return tasks_report(context, query, _given("model"), _given("status"), _given("type"))


@_page("/digest", _SELECTION)
def digest(context: Context, query: Query) -> Report:
    return digest_report(context, query)


@_page("/spend", f"by {_SELECTION} {_PAGING}")
def spend(context: Context, query: Query) -> Report:
    return spend_report(context, query, request.args.getlist("by"))


@_page("/tools", f"profile {_PAGING}")
def tools(context: Context, query: Query) -> Report:
    return tools_report(context, query)


@_page("/conversations", "days month from to profile")
def conversations(context: Context, query: Query) -> Report:
    return conversations_report(context, query)


@_page("/cron/<profile>/<anything:job>", f"result days month from to {_PAGING}")
def cron(context: Context, query: Query, profile: str, job: str) -> Report:
    return cron_report(context, profile, job, query, _given("result"))


@_page("/accounts/<vendor>/<anything:name>", f"quota {_PAGING}")
def account(context: Context, query: Query, vendor: str, name: str) -> Report:
    return account_report(context, vendor, name, _given("quota"), query)


@_page("/rules/<rule_id>", f"model days month from to profile {_PAGING}")
def rule(context: Context, query: Query, rule_id: str) -> Report:
    return rule_report(context, rule_id, query, _given("model"))


def pages(observe: Callable[[], Observed], site: Site, clock: Clock) -> Blueprint:
    blueprint = Blueprint("pages", __name__, static_folder="static", template_folder="templates")
    queue = PageQueue()

    def served(view: View, parameters: list[str]) -> Callable[..., Response]:
        @wraps(view)
        def respond(**path: Any) -> Response:
            if strange := [
                name for name in request.args if name not in (*parameters, *alert_headline.PARAMETERS, "format")
            ]:
                raise unknown("parameter", strange[0], [*parameters, "format"])
            query, observed = Query(*map(_given, PARAMETERS.values())), observe()
            client = Client(request.environ.get(HAS_HUNG_UP, lambda: False))
            prolong_reply = request.environ.get(PROLONG_REPLY, lambda: None)

            @contextmanager
            def working() -> Iterator[None]:
                prolong_reply()
                with queue.building(client), ledger.reading():
                    yield

            with ExitStack() as held:
                held.enter_context(queue.place())
                with queue.building(client):
                    ledger = held.enter_context(closing(Ledger(observed.state_dir, read_only=True)))
                    with ledger.reading():
                        ledger.supervise_queries(before_each=give_way, must_stop=client.is_gone)
                        context = _context(ledger, observed, clock.time())
                        try:
                            made, taken = (
                                view(context, query.whole() if _given("format") else query, **path),
                                parameters,
                            )
                        except BadQuery as error:
                            made, taken = _instead_of_a_lost_subject(context, error), []
                        response = _response(context, made, taken, working)
                if response.is_streamed:
                    response.call_on_close(held.pop_all().close)
            response.cache_control.no_store = True
            return response

        return respond

    for path, parameters, view in _VIEWS:
        blueprint.get(path)(served(view, parameters))

    @blueprint.get("/runbook")
    def runbook() -> str:
        return runbook_page(observe())

    @blueprint.before_request
    def refuse_strange_host() -> Response | None:
        if is_known_host(host := request.headers.get("Host", ""), site, observe().config.pages.hosts):
            return None
        message = f"The pages are not served to the host {quoted(host)}. Add it to pages.hosts in the config.\n"
        return Response(message, 403, mimetype="text/plain")

    @blueprint.after_app_request
    def add_headers(response: Response) -> Response:
        if request.blueprint or request.endpoint is None:
            response.headers.update(_HEADERS)
        return response

    @blueprint.errorhandler(BadQuery)
    @blueprint.errorhandler(LedgerError)
    def explain(error: Exception) -> Response:
        status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, BadQuery) else 503
        return _error(observe(), status, str(error))

    @blueprint.errorhandler(Shed)
    def ask_to_retry(_: Shed) -> Response:
        message = f"Too many pages are being asked for. Try again in {RETRY_SECONDS} seconds.\n"
        return Response(message, 503, {"Retry-After": str(RETRY_SECONDS)}, mimetype="text/plain")

    @blueprint.app_errorhandler(MemoryError)
    def out_of_memory(_: MemoryError) -> Response:
        return Response(f"{OUT_OF_MEMORY[0].upper()}{OUT_OF_MEMORY[1:]}.\n", 503, mimetype="text/plain")

    @blueprint.app_errorhandler(404)
    def no_such_page(_: HTTPException) -> Response:
        known = [path for path, _, _ in _VIEWS if "<" not in path]
        return refuse_strange_host() or _error(observe(), 404, str(unknown("page", request.path, [*known, "/metrics"])))

    return blueprint


def _context(ledger: Ledger, observed: Observed, now: float) -> Context:
    ledger.labels.limits = observed.config.label_limits.model_dump()
    is_streamed = _given("format") == "csv"
    return Context(ledger, observed, now, with_content=observed.config.pages.content, is_streamed=is_streamed)


def _instead_of_a_lost_subject(context: Context, error: BadQuery) -> Report:
    """Whoever an alert woke gets its words and the overview, even if its subject is gone or on another host."""
    if not _given("alert") or _given("format"):
        raise error
    report = overview_report(context)
    return replace(report, notes=[f"The alert's own page cannot be shown: {error}", *report.notes])


def _response(
    context: Context, made: Report | str, parameters: list[str], working: Callable[[], AbstractContextManager[None]]
) -> Response:
    if isinstance(made, str):
        return Response(made, mimetype="text/plain")
    made = alert_headline.led_by_alerts(context, made, request.path, request.args)
    formats = [name for name in FORMATS if name != "csv" or made.csv_section]
    if (wanted := _given("format")) is None:
        return Response(report_page(context, made, parameters, formats))
    if wanted not in formats:
        raise unknown("format", wanted, formats)
    return download(made, wanted, working)


def _error(observed: Observed, status: int, message: str) -> Response:
    message = message[0].upper() + message[1:]
    if _given("format"):
        return Response(f"{message}\n", status, mimetype="text/plain")
    return Response(error_page(observed, status, message), status)
