"""The messages of one turn that is read again, without the copies that a compression put among them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf

from msgspec.structs import replace

from lens_exporter.ingest.copies import BULK_SECONDS, BatchKeys, CopyFilter, SessionKeys
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.rules import ChainSession, TurnGrades
from lens_exporter.ledger.transcripts import CopyKeys
from lens_exporter.model.messages import Message, Prompt
from lens_exporter.sources.hermes.large_cells import Row
from lens_exporter.sources.hermes.transcript import BadRow, decode_message
from lens_exporter.sources.hermes.turn_text import RowPlace, message_text


def originals(
    ledger: Ledger,
    turn: TurnGrades,
    sessions: Sequence[ChainSession],
    places: Sequence[RowPlace],
    rows: Iterable[Row | None],
) -> Iterator[tuple[Message, str]]:
    """Yield each message that is no copy, with its text. `rows` has one for each place, and is read to its end."""
    filters = _copy_filters(ledger, turn, sessions, places) if _may_have_copies(places) else {}
    is_over = False
    for place, following, row in zip(places, [*places[1:], None], rows, strict=False):
        if is_over or row is None or (message := _decoded(row)) is None:
            continue
        is_new, is_first = True, place is places[0]
        if filters:
            message.uid = None  # the ledger knows every uid by now, and not since when
            next_stamp = following.stamp if following and following.session == place.session else None
            is_new, _ = filters[place.session].take(message, next_stamp)
        if is_first:
            is_over = not (isinstance(message, Prompt) and message.starts)
        elif is_new and isinstance(message, Prompt) and message.starts and place.stamp >= turn.last_at:
            is_over = True  # the next turn has the same stamp
        if (is_new or is_first) and not is_over:
            yield message, message_text(row)


def _decoded(row: Row) -> Message | None:
    try:
        return decode_message(row, inf)
    except BadRow:
        return None  # counted when it was first read


def _may_have_copies(places: Sequence[RowPlace]) -> bool:
    """A copy opens a session, was inserted in bulk, or has its original's stamp. Most turns have none of these."""
    stamps = sorted(place.stamp for place in places)
    is_in_bulk = any(later - earlier <= BULK_SECONDS for earlier, later in pairwise(stamps))
    return is_in_bulk or len({place.session for place in places}) > 1


def _copy_filters(
    ledger: Ledger, turn: TurnGrades, sessions: Sequence[ChainSession], places: Sequence[RowPlace]
) -> dict[int, CopyFilter]:
    """A filter for each session that has rows, which knows only what was seen before the turn began."""
    keys, filters = _KeysBefore(ledger, turn.key.at), {}
    for position in {place.session for place in places}:
        session = ledger.sessions.get(sessions[position].id)
        rewound = replace(session, opening=position != places[0].session, last_stamp=None, sealed_until=None)
        filters[position] = CopyFilter(rewound, keys)
    return filters


class _KeysBefore(BatchKeys):
    def __init__(self, ledger: Ledger, at: float) -> None:
        super().__init__(ledger)
        self._at = at

    def of(self, session: int, *, is_empty: bool = False) -> SessionKeys:
        if session not in self._by_session:
            stored = self._transcripts.copy_keys(session)
            pairs = [(key, at) for key, at in zip(stored.keys, stored.stamps, strict=True) if at < self._at]
            self._by_session[session] = SessionKeys(CopyKeys([key for key, _ in pairs], [stamp for _, stamp in pairs]))
        return self._by_session[session]
