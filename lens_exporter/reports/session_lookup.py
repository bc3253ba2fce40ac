"""Find the session that an id names."""

from collections.abc import Sequence

from lens_exporter.common.redaction import REDACTED
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.names import abbreviates, short_id
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import BadQuery, NotFound
from lens_exporter.reports.wording import listed, quoted
from lens_exporter.sources.hermes.cells import digest, name

_SUGGESTED = 5


def find_session(context: Context, given: str, profile: str | None) -> Session:
    """By Hermes's id, its form in a label, or the start of a long id. Of a reused id, the newest session."""
    ledger, profiles = context.ledger, context.named_profiles(profile, NotFound)
    given = given.encode(errors="replace").decode()  # an argument can hold bytes that are not UTF-8
    unchanged_start = given.strip().rsplit("~", 1)[0].partition("\ufffd")[0].partition(REDACTED)[0]
    alike = ledger.session_list.ids_from(unchanged_start)
    ids = [given, given.strip(), *(each for each in alike if _is_label_of(given, each))]
    holders = next(filter(None, map(ledger.sessions.holders, ids)), [])
    if not holders and (whole_id := _whole_id(context, given.strip(), profiles)):
        holders = ledger.sessions.holders(whole_id)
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
        known = f"The latest: {listed(map(short_id, ledger.session_list.latest_ids(profiles, _SUGGESTED)))}"
    raise NotFound(
        f"there is no session {quoted(given)}{f' in the profile {profiles[0]}' if profile else ''}. {known}."
    )


def _whole_id(context: Context, start: str, profiles: Sequence[str]) -> str | None:
    """The long id that begins so. Other profiles' ids come last, and only serve to say where the session is."""
    for searched in (profiles, None):
        ids = [each for each in context.ledger.session_list.ids_from(start, searched) if abbreviates(start, each)]
        if len(ids) == 1:
            return ids[0]
        if ids and searched:
            raise BadQuery(
                f"several sessions' ids begin with {quoted(start)}, such as {listed(ids[:_SUGGESTED])}. "
                "Give more of the id."
            )
    return None


def _is_label_of(label: str, hermes_id: str) -> bool:
    return label == name(hermes_id) or label.endswith(f"~{digest(hermes_id.encode()) % 2**32:08x}")
