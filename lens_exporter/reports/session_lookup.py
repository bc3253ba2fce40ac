"""Find the session that an id names."""

from lens_exporter.ledger.sessions import Session
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import BadQuery, NotFound
from lens_exporter.reports.wording import listed, quoted
from lens_exporter.sources.hermes.cells import digest, name

_SUGGESTED = 5


def find_session(context: Context, given: str, profile: str | None) -> Session:
    """By Hermes's id, or the form that it has in a label. Of a reused id, the newest session."""
    ledger, profiles = context.ledger, context.named_profiles(profile, NotFound)
    given = given.encode(errors="replace").decode()  # an argument can hold bytes that are not UTF-8
    alike = ledger.session_list.ids_from(given.strip().rsplit("~", 1)[0].partition("\ufffd")[0])
    ids = [given, given.strip(), *(each for each in alike if _is_label_of(given, each))]
    holders = next(filter(None, map(ledger.sessions.holders, ids)), [])
    newest = {each.profile: each.session for each in reversed(holders) if each.profile in profiles}
    if len({*newest.values()}) == 1:
        return ledger.sessions.get(newest.popitem()[1])
    if newest:
        raise BadQuery(f"several profiles have a session {quoted(given)}: {listed(sorted(newest))}. Add --profile.")
    if holders:
        known = f"It is in: {listed(sorted({each.profile for each in holders}))}"
    elif alike and given.strip():
        known = f"These begin like it: {listed(alike[-_SUGGESTED:])}"
    else:
        known = f"The latest: {listed(ledger.session_list.latest_ids(profiles, _SUGGESTED))}"
    raise NotFound(
        f"there is no session {quoted(given)}{f' in the profile {profiles[0]}' if profile else ''}. {known}."
    )


def _is_label_of(label: str, hermes_id: str) -> bool:
    return label == name(hermes_id) or label.endswith(f"~{digest(hermes_id.encode()) % 2**32:08x}")
