"""The paths of the pages. Alerts and dashboards link to them, so they never change."""

from typing import Literal
from urllib.parse import quote, urlencode

from lens_exporter.ledger.sessions import Session
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import Link, LinkedCount, LinkedUsd
from lens_exporter.reports.session_filter import as_term

PARAMETERS = {name: name for name in Query._fields} | {"start": "from", "end": "to"}
_ANY = Query()


def to(text: str, *segments: str, query: Query = _ANY, **parameters: str | None) -> Link:
    """A link to a page. It keeps the period, profile and source of `query`."""
    kept = query._replace(page=None, limit=None, event=None)
    given = {PARAMETERS[name]: value for name, value in kept._asdict().items()}
    search = urlencode({name: value for name, value in (given | parameters).items() if value})
    path = "/" + "/".join(quote(each, safe="") for each in segments)
    return Link(text, f"{path}?{search}" if search else path)


def session(session: Session) -> Link:
    link = to(session.key.hermes_id, "sessions", session.profile, session.key.hermes_id)
    link.session = session
    return link


def event_key(kind: Literal["turn", "call", "error"], message: int, at: float) -> str:
    """Names an event of a trace. A restored store can use a message's id again, so the time is part of it."""
    return f"{kind}-{message}-{at:.0f}"


def event(of: Session, key: str) -> Link:
    """To a session's trace, at that event."""
    link = session(of)
    link.path += f"?event={key}#marked"
    return link


def count(number: int, link: Link, section: str = "") -> int:
    """The number as a link to the list of its rows. Zero has none."""
    return LinkedCount(number, f"{link.path}#{section}" if section else link.path) if number else 0


def cash(usd: float | None, query: Query) -> float | None:
    """A period's cash as a link to the sessions that spent it."""
    return usd and LinkedUsd(usd, to("", "sessions", query=query, sort="period_cost").path)


def sessions(text: str, facet: str, query: Query) -> Link:
    """To the sessions that have exactly this model, tool or the like."""
    return to(text, "sessions", query=query, q=as_term(f"{facet}:={text}"))


def profile(name: str) -> Link:
    return to(name, "profiles", name)


def tasks(number: int, model: str, query: Query, kind: str | None = None, status: str | None = None) -> int:
    return count(number, to("", "tasks", query=query, model=model, type=kind, status=status))


def fault(fault_id: str, query: Query = _ANY) -> Link:
    return to(fault_id, "faults", fault_id, query=query)
