"""Tell a new message from a copy.

Compaction, branching, retries and imports all insert old messages again under new ids. A row is a copy
if its uid was seen, or if its key was seen in the session or the sessions that it was copied from, and

1. a row with that key had the same stamp, or
2. it was inserted in bulk: a neighbour's stamp lies within 10 µs, or
3. it is in the run of rows that opens a branch or a compression child.

The key alone is not enough, as people repeat themselves and providers reuse call ids.

A summary has a key of its own, and is judged apart from its row: a new one can be merged into a copy, which keeps
its uid. So a uid proves a summary to be old only if the two were seen together.
"""

from functools import cache

from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.transcripts import CopyKeys
from lens_exporter.model.messages import Message, Prompt
from lens_exporter.model.sessions import Link

BULK_SECONDS = 10e-6
_OPENING_GAP_SECONDS = 0.5
_MOST_ANCESTORS = 200
_COPYING_LINKS = (Link.BRANCH, Link.COMPRESSION)


class SessionKeys:
    """One session's keys, each with the stamps that it came with."""

    def __init__(self, stored: CopyKeys) -> None:
        self.stored, self.added = stored, CopyKeys([], [])
        self.seen = set(stored.keys)
        self._pairs: set[tuple[int, float]] = set()
        self._paired: int | None = None

    def add(self, key: int, stamp: float) -> None:
        self.seen.add(key)
        self.added.keys.append(key)
        self.added.stamps.append(stamp)

    def has_stamp(self, key: int, stamp: float) -> bool:
        # Pairs are made on demand, as most sessions never repeat a key.
        if self._paired is None:
            self._pairs, self._paired = set(zip(self.stored.keys, self.stored.stamps, strict=True)), 0
        self._pairs.update(zip(self.added.keys[self._paired :], self.added.stamps[self._paired :], strict=True))
        self._paired = len(self.added.keys)
        return (key, stamp) in self._pairs


class BatchKeys:
    """The keys of all sessions that one batch touches."""

    def __init__(self, ledger: Ledger) -> None:
        self._transcripts = ledger.transcripts
        self._lineage = cache(ledger.sessions.lineage)
        self._by_session: dict[int, SessionKeys] = {}

    def of(self, session: int, *, is_empty: bool = False) -> SessionKeys:
        if session not in self._by_session:
            self._by_session[session] = SessionKeys(
                CopyKeys([], []) if is_empty else self._transcripts.copy_keys(session)
            )
        return self._by_session[session]

    def of_ancestors(self, session: Session) -> list[SessionKeys]:
        """Of those whose messages a branch or a compression may have copied into the session."""
        ancestors: dict[int, SessionKeys] = {}
        parent, link = session.parent, session.link
        while link in _COPYING_LINKS and len(ancestors) < _MOST_ANCESTORS:
            if parent is None or parent == session.id or parent in ancestors:
                break
            ancestors[parent] = self.of(parent)
            parent, link = self._lineage(parent)
        return [*ancestors.values()]

    def write(self) -> None:
        grown = {session: keys for session, keys in self._by_session.items() if keys.added.keys}
        have_earlier = [session for session, keys in grown.items() if keys.stored.keys]
        self._transcripts.add_copy_keys({session: keys.added for session, keys in grown.items()}, have_earlier)


class CopyFilter:
    """Tells the copies from the new rows of one session, within one batch."""

    def __init__(self, session: Session, keys: BatchKeys) -> None:
        self._session = session
        self._own = keys.of(session.id, is_empty=session.last_stamp is None)
        self._inherits = session.link in _COPYING_LINKS
        self._ancestors = keys.of_ancestors(session) if self._inherits else []

    def is_undecided(self, message: Message) -> bool:
        """True if this row would prove to be a copy, should the next one follow at once."""
        keys = [key for key in (message.key, message.summary) if key is not None]
        repeats = any(self._is_seen(key) and not self._has_stamp(key, message.stamp) for key in keys)
        return repeats and not self._is_bulk(message, None)

    def take(self, message: Message, next_stamp: float | None) -> tuple[bool, bool]:
        """Remember a row. Returns whether its message is new, and whether it carries a new summary."""
        session, stamp, key = self._session, message.stamp, message.key
        if session.opening:
            session.opening = self._inherits and self._continues_opening(message)
        is_new = key is not None and self._is_first(key, message, next_stamp)
        new_summary = message.summary is not None and self._is_first(message.summary, message, next_stamp)
        if message.uid is not None:
            if not self._is_first_uid(message.uid):
                is_new = False
            if message.summary is not None and not self._is_first_uid(message.uid ^ message.summary):
                new_summary = False
        # A branch made in the TUI drops call ids, so its copies of calls and results have unseen keys.
        if session.opening and session.link is Link.BRANCH:
            is_new = False
        if session.sealed_until is not None and stamp <= session.sealed_until:
            is_new = new_summary = False
        session.last_stamp = stamp
        if message.at is not None and stamp > session.newest_stamp:
            session.newest_stamp = stamp
        return is_new, new_summary

    def _is_first(self, key: int, message: Message, next_stamp: float | None) -> bool:
        own = self._own
        if key not in own.seen and not (self._ancestors and self._is_seen(key)):
            own.add(key, message.stamp)
            return True
        same_stamp = self._has_stamp(key, message.stamp)
        if not own.has_stamp(key, message.stamp):
            own.add(key, message.stamp)
        return not (same_stamp or self._session.opening or self._is_bulk(message, next_stamp))

    def _is_first_uid(self, uid: int) -> bool:
        if self._is_seen(uid):
            return False
        self._own.add(uid, 0)
        return True

    def _is_seen(self, key: int) -> bool:
        return key in self._own.seen or any(key in keys.seen for keys in self._ancestors)

    def _has_stamp(self, key: int, stamp: float) -> bool:
        return any(key in keys.seen and keys.has_stamp(key, stamp) for keys in (self._own, *self._ancestors))

    def _is_bulk(self, message: Message, next_stamp: float | None) -> bool:
        neighbours = (self._session.last_stamp, next_stamp)
        return any(other is not None and abs(other - message.stamp) <= BULK_SECONDS for other in neighbours)

    def _continues_opening(self, message: Message) -> bool:
        session = self._session
        # Copies that kept their stamps are older than the session, and their gaps mean nothing.
        if session.last_stamp is not None and (
            message.stamp - max(session.last_stamp, session.key.started_at) >= _OPENING_GAP_SECONDS
        ):
            return False
        if message.key is None or self._is_seen(message.key):
            return True
        return session.link is Link.BRANCH and not isinstance(message, Prompt) and session.last_stamp is not None
