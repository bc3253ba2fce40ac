"""Tell a new message from a copy.

Compaction, branching, retries and imports all insert old messages again under new ids. A row is a copy
if its uid was seen, or if its key was seen in the session or the sessions that it was copied from, and

1. a row with that key had the same stamp, or
2. it was inserted in bulk: a neighbour's stamp lies within 10 µs, or
3. it is in the run of rows that opens a branch or a compression child.

The key alone is not enough, as people repeat themselves and providers reuse call ids.
"""

from lens_exporter.facts import Link, Message, Role
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session

_BULK_SECONDS = 10e-6
_OPENING_GAP_SECONDS = 0.5


class CopyFilter:
    """For one session within one batch. `batch_keys` is shared by all the sessions of the batch."""

    def __init__(self, ledger: Ledger, session: Session, batch_keys: dict[int, dict[int, list[float]]]) -> None:
        self._transcripts = ledger.transcripts
        self._session = session
        ancestors = ledger.sessions.copied_from(session)
        self._inherits = session.link in (Link.BRANCH, Link.COMPRESSION)
        self._own_keys = batch_keys.setdefault(session.id, {})
        self._batch_keys = [self._own_keys, *[batch_keys.setdefault(each, {}) for each in ancestors]]
        self._stored_in = ancestors if session.last_stamp is None else [session.id, *ancestors]

    def is_undecided(self, message: Message) -> bool:
        """Whether the next row, if it follows at once, would make this one a copy."""
        keys = [key for key in (message.key, message.summary) if key is not None]
        return any(self._seen(key, message.stamp) == (True, False) for key in keys) and not self._is_bulk(message, None)

    def take(self, message: Message, next_stamp: float | None) -> tuple[bool, bool]:
        """Remember a row. Returns whether its message is new, and whether it carries a new summary."""
        session, stamp = self._session, message.stamp
        if session.opening:
            session.opening = self._continues_opening(message)
        is_new = self._is_first(message.key, message, next_stamp)
        new_summary = message.summary is not None and self._is_first(message.summary, message, next_stamp)
        if message.uid is not None:
            if self._seen(message.uid, 0)[0]:
                is_new = new_summary = False
            self._own_keys[message.uid] = [0]
        # A branch made in the TUI drops call ids, so its copies of calls and results have unseen keys.
        if session.opening and session.link is Link.BRANCH and message.key is not None:
            is_new = False
        if session.sealed_until is not None and stamp <= session.sealed_until:
            is_new = new_summary = False
        session.last_stamp = stamp
        if message.at is not None and stamp > (session.newest_stamp or 0):
            session.newest_stamp = stamp
        return is_new, new_summary

    def _is_first(self, key: int | None, message: Message, next_stamp: float | None) -> bool:
        if key is None:
            return False
        seen, same_stamp = self._seen(key, message.stamp)
        if not same_stamp or self._inherits:
            self._own_keys.setdefault(key, []).append(message.stamp)
        return not (seen and (same_stamp or self._session.opening or self._is_bulk(message, next_stamp)))

    def _seen(self, key: int, stamp: float) -> tuple[bool, bool]:
        seen = False
        for keys in self._batch_keys:
            if stamps := keys.get(key):
                if stamp in stamps:
                    return True, True
                seen = True
        if self._stored_in:
            stored, same_stamp = self._transcripts.stamps(self._stored_in, key, stamp)
            return seen or stored, same_stamp
        return seen, False

    def _is_bulk(self, message: Message, next_stamp: float | None) -> bool:
        neighbours = (self._session.last_stamp, next_stamp)
        return any(other is not None and abs(other - message.stamp) <= _BULK_SECONDS for other in neighbours)

    def _continues_opening(self, message: Message) -> bool:
        session = self._session
        if not self._inherits:
            return False
        # Copies that kept their stamps are older than the session, and their gaps mean nothing.
        if session.last_stamp is not None and (
            message.stamp - max(session.last_stamp, session.key.started_at) >= _OPENING_GAP_SECONDS
        ):
            return False
        if message.key is None or self._seen(message.key, message.stamp)[0]:
            return True
        return session.link is Link.BRANCH and message.role is not Role.USER and session.last_stamp is not None
