"""How each finished turn did by each rule, and the turns that wait to be graded. A rule is known by its digest."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import compress, groupby
from operator import itemgetter
from typing import NamedTuple

from msgspec import msgpack

from lens_exporter.common.memo import Memo
from lens_exporter.ledger.changes import Changes, Topic
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list
from lens_exporter.model.sessions import Link
from lens_exporter.rules.grading import Grade, RuleVerdict

# A grade's number is its place here. Those from _FAILED on say which expectation failed.
_STORED = (RuleVerdict.NOT_APPLICABLE, RuleVerdict.PASS, RuleVerdict.CUT_OFF)
_FAILED = len(_STORED)
_WITH_GRADES = """LEFT JOIN graded_turns g
    ON (g.profile, g.at, g.thread, g.message, g.last_at) = (t.profile, t.at, t.thread, t.message, t.last_at)"""
_pack, _unpack = msgpack.Encoder().encode, msgpack.Decoder(list[int]).decode

Counts = Counter[tuple[str, str, RuleVerdict]]  # turns by digest, model and verdict


class Plan(NamedTuple):
    digests: frozenset[str]
    window: float
    generation: int  # of the store, as a restored one can hold turns that were gone


class TurnKey(NamedTuple):
    at: float
    chain: int
    message: int


class TurnGrades(NamedTuple):
    key: TurnKey
    last_at: float
    replies: int
    model: str | None  # None until it is first graded
    grades: Mapping[str, Grade]  # by digest


class FailedTurn(NamedTuple):
    key: TurnKey
    model: str
    expectation: int  # an index into the rule's


class ChainSession(NamedTuple):
    id: int
    hermes_id: str
    started_at: float
    model: str


class RuleVerdicts:
    def __init__(self, db: sqlite3.Connection, names: Names, changes: Changes) -> None:
        self._db, self._names, self._changes = db, names, changes
        self._counts: Memo[str, Counts] = Memo()

    def plan(self, profile: str) -> Plan | None:
        query = "SELECT rules, seconds, generation FROM grading_plans WHERE profile = ?"
        row = self._db.execute(query, [self._names.find(profile)]).fetchone()
        return Plan(frozenset(row[0].split()), row[1], row[2]) if row else None

    def start_plan(self, profile: str, plan: Plan, start: float) -> None:
        """Queues the finished turns that lack a grade."""
        profile_id, listed = self._names.id(profile), " ".join(sorted(plan.digests))
        self._db.execute("REPLACE INTO grading_plans VALUES (?, ?, ?, ?)", [profile_id, listed, *plan[1:]])
        self._db.execute("DELETE FROM waiting_turns WHERE profile = ?", [profile_id])
        lacking = self._lacking(profile_id, plan.digests)
        self._db.execute(
            f"INSERT INTO waiting_turns SELECT t.profile, t.at, t.thread, t.message {lacking}", [profile_id, start]
        )

    def waiting(self, profile: str, start: float, most: int) -> list[TurnGrades]:
        """Newest first. One that has gone on again is passed over until it is settled."""
        rows = self._db.execute(
            f"""SELECT w.at, w.thread, w.message, t.last_at, t.replies, g.model, g.rules, g.grades
                FROM waiting_turns w CROSS JOIN turns t USING (thread, at, message) {_WITH_GRADES}
                WHERE w.profile = ? AND w.at >= ? AND t.ending ORDER BY w.at DESC LIMIT ?""",
            [self._names.find(profile), start, most],
        ).fetchall()
        return [
            TurnGrades(
                TurnKey(*key),
                last_at,
                replies,
                model and self._names.text(model),
                self._grades(rules, grades) if rules else {},
            )
            for *key, last_at, replies, model, rules, grades in rows
        ]

    def count_waiting(self, profile: str, digests: Collection[str], start: float) -> int:
        plan, profile_id = self.plan(profile), self._names.find(profile)
        is_planned = plan and plan.digests.issuperset(digests)
        turns = "FROM waiting_turns WHERE profile = ? AND at >= ?" if is_planned else self._lacking(profile_id, digests)
        return int(self._db.execute(f"SELECT count(*) {turns}", [profile_id, start]).fetchone()[0])

    def save(self, profile: str, graded: Iterable[TurnGrades], done: Iterable[TurnKey]) -> None:
        name, profile_id = self._names.id, self._names.id(profile)
        rows = []
        for turn in graded:
            digests = sorted(turn.grades)
            numbers = _pack([_number(turn.grades[digest]) for digest in digests])
            rows.append((profile_id, *turn.key, turn.last_at, name(turn.model), name(" ".join(digests)), numbers))
        self._db.executemany("REPLACE INTO graded_turns VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._db.executemany(
            "DELETE FROM waiting_turns WHERE (profile, at, thread, message) = (?, ?, ?, ?)",
            [(profile_id, *key) for key in done],
        )

    def counts(self, profile: str, digests: frozenset[str], start: float) -> Counts:
        """They are kept, as a turn in progress has them asked for at every poll."""
        version = self._changes.version(profile, Topic.GRADES), digests, start
        return self._counts.get(profile, version, lambda: self._count(profile, digests, start))

    def failed_turns(self, profile: str, digest: str, start: float) -> list[FailedTurn]:
        """Newest first."""
        rows = self._db.execute(
            """SELECT at, thread, message, model, rules, grades FROM graded_turns WHERE profile = ? AND at >= ?
               ORDER BY at DESC""",
            [self._names.find(profile), start],
        ).fetchall()
        return [
            FailedTurn(TurnKey(*key), self._names.text(model), number - _FAILED)
            for *key, model, rules, grades in rows
            if (place := _places(self._names.text(rules)).get(digest)) is not None
            and (number := _unpack(grades)[place]) >= _FAILED
        ]

    def of_chain(self, chain: int) -> list[tuple[float, Mapping[str, Grade]]]:
        """The time of each graded turn, and its grades by digest."""
        query = f"SELECT t.at, g.rules, g.grades FROM turns t {_WITH_GRADES} WHERE t.thread = ? AND g.rules"
        return [(at, self._grades(*graded)) for at, *graded in self._db.execute(query, [chain]).fetchall()]

    def chain_sessions(self, chain: int) -> list[ChainSession]:
        """Its chain of compressions, oldest first."""
        rows = self._db.execute(
            f"""WITH RECURSIVE chain (id) AS (
                    VALUES (?) UNION SELECT s.id FROM sessions s JOIN chain ON s.parent = chain.id
                    WHERE s.link = {Link.COMPRESSION:d}
                )
                SELECT id, hermes_id, started_at, model FROM chain CROSS JOIN sessions USING (id) ORDER BY 3""",
            [chain],
        ).fetchall()
        return [ChainSession(row[0], row[1], row[2], self._names.text(row[3])) for row in rows]

    def tools_before(self, sessions: Iterable[int], at: float) -> frozenset[str]:
        query = f"SELECT DISTINCT tool FROM tool_calls WHERE session IN ({id_list(sessions)}) AND at < ?"
        return frozenset(self._names.text(tool) for (tool,) in self._db.execute(query, [at]).fetchall())

    def _count(self, profile: str, digests: frozenset[str], start: float) -> Counts:
        rows = self._db.execute(
            "SELECT model, rules, grades, count(*) FROM graded_turns WHERE profile = ? AND at >= ? GROUP BY 1, 2, 3",
            [self._names.find(profile), start],
        ).fetchall()
        counts: Counts = Counter()
        for (model, rules), group in groupby(rows, itemgetter(0, 1)):
            _, _, grades, turns = zip(*group, strict=True)
            columns = zip(*map(_unpack, grades), strict=True)
            for digest, numbers in zip(self._names.text(rules).split(), columns, strict=True):
                for number in {*numbers} if digest in digests else ():
                    key = digest, self._names.text(model), _grade(number).verdict
                    counts[key] += sum(compress(turns, map(number.__eq__, numbers)))
        return counts

    def _lacking(self, profile_id: int | None, digests: Collection[str]) -> str:
        """The end of a query that takes a profile and a start."""
        lists = self._db.execute("SELECT DISTINCT rules FROM graded_turns WHERE profile = ?", [profile_id]).fetchall()
        whole = [rules for (rules,) in lists if set(self._names.text(rules).split()).issuperset(digests)]
        return f"""FROM turns t {_WITH_GRADES}
                   WHERE t.profile = ? AND t.at >= ? AND t.ending AND ifnull(g.rules, 0) NOT IN ({id_list(whole)})"""

    def _grades(self, rules: int, grades: bytes) -> dict[str, Grade]:
        return dict(zip(self._names.text(rules).split(), map(_grade, _unpack(grades)), strict=True))


def expire(db: sqlite3.Connection, cutoff: float) -> None:
    for table in ("graded_turns", "waiting_turns"):
        db.execute(f"DELETE FROM {table} WHERE at < ?", [cutoff])


@lru_cache(maxsize=256)
def _places(listed: str) -> Mapping[str, int]:
    return {digest: place for place, digest in enumerate(listed.split())}


def _number(grade: Grade) -> int:
    return _STORED.index(grade.verdict) if grade.failed is None else _FAILED + grade.failed


def _grade(number: int) -> Grade:
    return Grade(_STORED[number]) if number < _FAILED else Grade(RuleVerdict.FAIL, number - _FAILED)
