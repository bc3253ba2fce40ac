"""Sessions, the profiles whose stores hold each one, and its usage as last read in each."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

from msgspec import Struct, msgpack

from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list, insert_rows, placeholders
from lens_exporter.model.profiles import HomeNameOf
from lens_exporter.model.sessions import Distress, Link, Outcome, SessionKey
from lens_exporter.model.usage import NOTHING, Amounts

_LINKS, _OUTCOMES = {link.value: link for link in Link}, {outcome.value: outcome for outcome in Outcome}
_pack, _unpack = msgpack.Encoder().encode, msgpack.Decoder().decode


class Session(Struct, gc=False):
    id: int
    key: SessionKey
    profile: str
    source: str
    project: str | None
    model: str
    provider: str
    parent: int | None = None
    link: Link = Link.NONE
    ended_at: float | None = None
    end_reason: str | None = None
    outcome: Outcome = Outcome.OPEN
    active_at: float = 0
    messages: int = 0
    last_stamp: float | None = None  # of the row read last, which need not be the newest
    newest_stamp: float = 0
    opening: bool = True  # all its rows so far were copied from its parent
    sealed_until: float | None = None  # its copy keys were dropped, so a row up to this stamp is taken for a copy
    high: Amounts = NOTHING  # the all-time high of each amount, in any store
    chain: int = 0  # the first session of its chain of compressions
    cron_job: str | None = None
    room: str | None = None
    distress: Distress | None = None
    task_type: int = 0
    was_retried: bool = False  # by a rewind, or by a prompt that was sent again
    is_on_plan: bool = False
    context: bytes | None = None  # packed by its meter: the bytes of each tool's results that the prompt now carries
    user: str | None = None  # a code, or `SHARED`
    chat: str | None = None  # a code
    head: int | None = None  # of a subagent or a continuation: the session whose work it does


class RowBaseline(Struct, gc=False, array_like=True):
    """A usage row as last read. `used.cost` is its cash."""

    used: Amounts
    actual_cost: float
    estimate_at_actual: float
    impossible_cost: float = 0  # the part of its cash that was not believed


class Baseline(Struct, gc=False, array_like=True):
    """A session's usage in one store, as last read. Only what exceeds `total` is new."""

    total: Amounts
    rows: dict[int, RowBaseline]
    bad_cells: int


class Holding(Struct, gc=False):
    """One profile's copy of a session. It tells whether the session's usage must be measured again."""

    session: int
    generation: int | None  # of the store that the baseline came from
    digest: int | None  # of the session's rows at that time
    has_unbooked_replies: bool


_unpack_baseline = msgpack.Decoder(Baseline).decode
_CHANGING = (*["thread" if field == "chain" else field for field in Session.__struct_fields__[2:]], "tokens")
_SAVE = f"""INSERT INTO sessions VALUES {{}} ON CONFLICT (id)
            DO UPDATE SET {", ".join(f"{column} = excluded.{column}" for column in _CHANGING)}"""


class Holder(Struct, gc=False, frozen=True, cache_hash=True):
    """A session, and a profile that has or had it."""

    profile: str
    session: int
    chain: int
    started_at: float


class Sessions:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def find(self, keys: Collection[SessionKey]) -> dict[SessionKey, Session]:
        found = self.where(f"hermes_id IN ({placeholders(keys)})", [key.hermes_id for key in keys])
        return {session.key: session for session in found}

    def get(self, session_id: int) -> Session:
        return self.where("id = ?", [session_id])[0]

    def get_all(self, session_ids: Iterable[int]) -> list[Session]:
        return self.where(f"id IN ({id_list(session_ids)})")

    def where(self, condition: str, values: Iterable[object] = ()) -> list[Session]:
        """For the other parts of the ledger."""
        rows = self._db.execute(f"SELECT * FROM sessions WHERE {condition}", [*values]).fetchall()
        return [self._session(row) for row in rows]

    def next_id(self) -> int:
        return int(self._db.execute("SELECT ifnull(max(id), 0) + 1 FROM sessions").fetchone()[0])

    def save(self, sessions: Collection[Session]) -> None:
        insert_rows(self._db, _SAVE, [*map(self._row, sessions)])

    def lineage(self, session_id: int) -> tuple[int | None, Link]:
        """A session's parent, and how it came from it."""
        parent, link = self._db.execute("SELECT parent, link FROM sessions WHERE id = ?", [session_id]).fetchone()
        return parent, _LINKS[link]

    def mark_active(self, times: Mapping[Holder, float]) -> None:
        rows = [(holder.session, at) for holder, at in times.items()]
        self._db.executemany("UPDATE sessions SET active_at = ?2 WHERE id = ?1 AND active_at < ?2", rows)

    def holdings(self, profile: str, keys: Collection[SessionKey]) -> dict[tuple[str, float], Holding]:
        rows = self._db.execute(
            f"""SELECT hermes_id, started_at, id, generation, digest,
                       EXISTS (SELECT 1 FROM unbooked_replies r WHERE r.session = id AND r.profile = h.profile)
                FROM sessions CROSS JOIN holdings h ON h.session = id
                WHERE h.profile = ? AND hermes_id IN ({placeholders(keys)})""",
            [self._names.id(profile), *[key.hermes_id for key in keys]],
        )
        return {(hermes_id, started_at): Holding(*holding) for hermes_id, started_at, *holding in rows}

    def hold(self, profile: str, session_ids: Iterable[int]) -> None:
        """Notes that the profile's store has these sessions."""
        profile_id = self._names.id(profile)
        insert_rows(
            self._db,
            """INSERT INTO holdings (session, profile) VALUES {}
               ON CONFLICT (session, profile) DO UPDATE SET gone_at = NULL WHERE gone_at IS NOT NULL""",
            [(session_id, profile_id) for session_id in session_ids],
        )

    def baselines(self, profile: str, session_ids: Iterable[int]) -> dict[int, Baseline]:
        """This profile's, or else those of a profile that the session came from."""
        rows = self._db.execute(
            f"""SELECT session, marks FROM holdings WHERE session IN ({id_list(session_ids)}) AND marks NOT NULL
                ORDER BY profile = ?""",
            [self._names.id(profile)],
        )
        return {session: _unpack_baseline(packed) for session, packed in rows}

    def save_baselines(self, profile: str, generation: int, measured: Iterable[tuple[int, int, Baseline]]) -> None:
        """Each is a session, the digest of its rows, and its baseline."""
        profile_id = self._names.id(profile)
        insert_rows(
            self._db,
            "REPLACE INTO holdings (session, profile, generation, digest, marks) VALUES {}",
            [(session, profile_id, generation, digest, _pack(baseline)) for session, digest, baseline in measured],
        )

    def held_ids(self, profile: str) -> set[int]:
        query = "SELECT session FROM holdings WHERE profile = ? AND gone_at IS NULL"
        return {session for (session,) in self._db.execute(query, [self._names.find(profile)])}

    def mark_gone(self, profile: str, session_ids: Iterable[int], now: float) -> None:
        """Without a generation, a session that comes back is measured as if it were new to the profile."""
        self._db.executemany(
            "UPDATE holdings SET gone_at = ?, generation = NULL WHERE session = ? AND profile = ?",
            [(now, session_id, self._names.id(profile)) for session_id in session_ids],
        )

    def holders(self, hermes_id: str) -> list[Holder]:
        """Each session with this id, and a profile that has had it; present ones first."""
        return self.holders_by_id([hermes_id])[hermes_id]

    def holders_by_id(self, hermes_ids: Collection[str]) -> Mapping[str, list[Holder]]:
        rows = self._db.execute(
            f"""SELECT hermes_id, h.profile, id, thread, started_at FROM sessions JOIN holdings h ON h.session = id
                WHERE hermes_id IN ({placeholders(hermes_ids)}) ORDER BY started_at DESC, gone_at NOT NULL""",
            [*hermes_ids],
        ).fetchall()
        found = defaultdict(list)
        for hermes_id, profile, session, chain, started_at in rows:
            found[hermes_id].append(Holder(self._names.text(profile), session, chain, started_at))
        return found

    def holders_in_home(
        self, hermes_ids: Collection[str], profile: str, home_name_of: HomeNameOf
    ) -> Mapping[str, list[Holder]]:
        """Only those in that profile's home, as no Hermes logs for another home."""
        is_near = cache(lambda other: home_name_of(other) == home_name_of(profile))
        found = defaultdict(list)
        for hermes_id, holders in self.holders_by_id(hermes_ids).items():
            found[hermes_id] = [each for each in holders if is_near(each.profile)]
        return found

    def _row(self, s: Session) -> tuple[object, ...]:
        name = self._names.id
        return (
            s.id, *s.key, name(s.profile), name(s.source), name(s.project), name(s.model), name(s.provider), s.parent,
            int(s.link), s.ended_at, name(s.end_reason), name(s.outcome), s.active_at, s.messages, s.last_stamp,
            s.newest_stamp, int(s.opening), s.sealed_until, _pack(s.high) if any(s.high) else None, s.chain,
            name(s.cron_job), name(s.room), s.distress and _pack(s.distress), int(s.task_type),
            int(s.was_retried), int(s.is_on_plan), s.context, sum(s.high.lanes()),
            name(s.user), name(s.chat), s.head,
        )  # fmt: skip

    def _session(self, row: tuple[Any, ...]) -> Session:
        text = self._names.text
        (
            session_id, hermes_id, started_at, profile, source, project, model, provider, parent, link, ended_at,
            end_reason, outcome, active_at, messages, last_stamp, newest_stamp, opening, sealed_until, high,
            chain, cron_job, room, distress, task_type, was_retried, is_on_plan, context, _, user, chat, head,
        ) = row  # fmt: skip
        return Session(
            session_id, SessionKey(hermes_id, started_at), text(profile), text(source), project and text(project),
            text(model), text(provider), parent, _LINKS[link], ended_at, end_reason and text(end_reason),
            _OUTCOMES[text(outcome)], active_at, messages, last_stamp, newest_stamp, bool(opening), sealed_until,
            Amounts(*_unpack(high)) if high else NOTHING, chain, cron_job and text(cron_job), room and text(room),
            distress and Distress(*_unpack(distress)), task_type, bool(was_retried), bool(is_on_plan),
            context, user and text(user), chat and text(chat), head,
        )  # fmt: skip
