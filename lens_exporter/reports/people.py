"""People and chats as reports show them: by name where content is on, and otherwise by the ledger's code."""

from collections.abc import Callable, Collection

from lens_exporter.ledger.owners import Owner, Party
from lens_exporter.model.owners import NO_TEAM, SHARED
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import BadQuery, unknown
from lens_exporter.reports.session_filter import NameTest
from lens_exporter.reports.wording import quoted

NONE = "none"  # for use that has no person, chat or job


def names_of(context: Context, party: Party, codes: Collection[str] | None = None) -> dict[str, str]:
    """By code, as in `Ada (telegram:502)`. Those that Hermes no longer has are left out, and all with content off."""
    if not context.content.is_on:
        return {}
    owners, names = context.ledger.owners, {}
    latest = {
        session: code for code, session in owners.latest_sessions(party).items() if codes is None or code in codes
    }
    for session, found in context.content.senders(context.sessions(latest).values()).items():
        code = latest[session]
        platform = code.rpartition("-")[0]
        its_id, name = (found.user_id, found.user_name) if party == "user" else (found.chat_id, found.chat_name)
        if owners.code(platform, its_id) == code:  # not so once the session has been resumed elsewhere
            names[code] = f"{name} ({platform}:{its_id})" if name else f"{platform}:{its_id}"
    return names


def owner_test(context: Context, part: str, test: NameTest) -> Callable[[Owner], bool]:
    """For the filter `user:`, `chat:` or `team:`."""
    if part == "user":
        users = _codes(context, "user", test)
        return lambda owner: owner.user in users
    if part == "chat":
        chats = _codes(context, "chat", test)
        return lambda owner: owner.chat in chats
    known, given = context.config.team_names or [NO_TEAM], test.given.removeprefix("=")
    teams = [name for name in known if name.casefold() == given.casefold()] or [*filter(test, known)]
    if not teams:
        raise unknown("team", given, known)
    return lambda owner: owner.team in teams


def _codes(context: Context, party: Party, test: NameTest) -> set[str]:
    """A filter gives a code, an id with or without its platform, or with content a part of a name."""
    owners, given = context.ledger.owners, test.given.removeprefix("=")
    if given.lower() == NONE:
        return {""}
    if given.lower() == SHARED and party == "user":
        return {SHARED}
    known = owners.codes(party)
    by_id = {owners.code(platform, given) for platform in {code.rpartition("-")[0] for code in known}}
    codes = known & {given.lower(), owners.code_of(given), *by_id}
    if not codes:
        names = {code: text.rpartition(" (")[0] for code, text in names_of(context, party).items()}
        codes = {code for code, name in names.items() if name and test(name)}
    if not codes:
        raise BadQuery(
            f"there is no {party} {quoted(given)}. Give an id such as telegram:502, a code as `spend --by {party}` "
            f"shows it, or a name{'' if context.content.is_on else ', which needs content'}."
        )
    return codes
