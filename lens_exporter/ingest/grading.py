"""Grade finished turns by the user's rules: read each from Hermes again, judge it, and keep only the verdicts."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from lens_exporter.common.clock import Clock
from lens_exporter.ingest.turn_originals import originals
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.changes import Topic
from lens_exporter.ledger.rules import ChainSession, Plan, TurnGrades, TurnKey
from lens_exporter.model.profiles import Profile
from lens_exporter.rules.grading import Grade, grade
from lens_exporter.rules.model import Rule
from lens_exporter.rules.turn import TurnText, build_turn
from lens_exporter.sources.hermes.home import store_path
from lens_exporter.sources.hermes.large_cells import Row
from lens_exporter.sources.hermes.turn_text import RowPlace, TurnPlace, locate_turns, read_rows

_PAGE = 100
_STEP_SECONDS = 0.2


class RuleGrader:
    def __init__(self, ledger: Ledger, clock: Clock, profile: Profile) -> None:
        self._ledger, self._clock, self._profile = ledger, clock, profile.name
        self._path = store_path(profile.home)
        self._idle_at: object = None

    def poll(self, rules: Sequence[Rule], window: float) -> Iterator[None]:
        """Newest turns first. Yields after each committed step that leaves more, and can be dropped at any yield."""
        ledger, profile = self._ledger, self._profile
        active = {rule.digest: rule for rule in rules if rule.covers(profile)}
        state = frozenset(active), window, ledger.changes.version(profile, Topic.TURNS, Topic.SESSIONS)
        if not active or state == self._idle_at:
            return
        start, cursor = self._clock.time() - window, ledger.profiles.cursor(profile)
        plan = Plan(frozenset(active), window, cursor.generation if cursor else 0)
        if plan != ledger.rules.plan(profile):
            with ledger.batch():
                ledger.rules.start_plan(profile, plan, start)
        while turns := ledger.rules.waiting(profile, start, _PAGE):
            graded, done = self._step(turns, [*active.values()])
            with ledger.batch():
                ledger.rules.save(profile, graded, done)
            if len(done) < len(turns) or len(turns) == _PAGE:
                yield
        self._idle_at = state

    @cached_property
    def _user_home(self) -> str:
        """What `~` means to Hermes."""
        return str(next((folder.parent for folder in self._path.parents if folder.name == ".hermes"), Path.home()))

    def _step(self, turns: Sequence[TurnGrades], rules: Sequence[Rule]) -> tuple[list[TurnGrades], list[TurnKey]]:
        """Grades turns until its time is up. Returns those that got new grades, and those that are done with."""
        deadline = time.perf_counter() + _STEP_SECONDS
        chains = {chain: self._ledger.rules.chain_sessions(chain) for chain in {t.key.chain for t in turns}}
        located = locate_turns(self._path, [_place(turn, chains[turn.key.chain]) for turn in turns])
        rows = read_rows(self._path, [place for places in located for place in places])
        graded, done = [], []
        for turn, places in zip(turns, located, strict=False):
            sessions, lacking = chains[turn.key.chain], [rule for rule in rules if rule.digest not in turn.grades]
            text = self._text(turn, sessions, places, islice(rows, len(places)), lacking)
            grades = _grades(lacking, text) if text else {}
            if grades:
                # A session's model can be changed, so a turn keeps the one that it was first graded under.
                model = turn.model or sessions[places[-1].session].model
                graded.append(turn._replace(model=model, grades={**turn.grades, **grades}))
            if text is None or len(grades) == len(lacking):
                done.append(turn.key)
            if time.perf_counter() > deadline:
                break
        return graded, done

    def _text(
        self,
        turn: TurnGrades,
        sessions: Sequence[ChainSession],
        places: Sequence[RowPlace],
        rows: Iterator[Row | None],
        rules: Sequence[Rule],
    ) -> TurnText | None:
        """None if Hermes has deleted part of the turn: the rest could fail a rule that the whole turn met."""
        earlier_tools: frozenset[str] = frozenset()
        if any(clause.params.scope == "session" for rule in rules for clause in rule.expectations):
            earlier_tools = self._ledger.rules.tools_before([session.id for session in sessions], turn.key.at)
        messages = originals(self._ledger, turn, sessions, places, rows)
        text = build_turn(messages, self._profile, earlier_tools, self._user_home)
        return text if text.prompt_at is not None and text.replies >= turn.replies else None


def _place(turn: TurnGrades, sessions: Sequence[ChainSession]) -> TurnPlace:
    return TurnPlace([session.hermes_id for session in sessions], turn.key.message, turn.key.at, turn.last_at)


def _grades(rules: Sequence[Rule], text: TurnText) -> dict[str, Grade]:
    """Applies rules until its time is up, but at least one. A later step applies the rest."""
    grades, deadline = {}, time.perf_counter() + _STEP_SECONDS
    for rule in rules:
        grades[rule.digest] = grade(rule, text)
        if time.perf_counter() > deadline:
            break
    return grades
