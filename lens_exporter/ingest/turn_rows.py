"""Book what a page of messages says of turns: their starts, their calls, and what repeats."""

from collections import Counter
from collections.abc import Sequence

from lens_exporter.common.clock import DAY, MINUTE
from lens_exporter.judge import loops
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.messages import Reply, ToolRequest
from lens_exporter.model.names import CRON, SUBAGENT
from lens_exporter.model.tallies import Tally
from lens_exporter.model.turns import CallHistory, Ending, Origin, SeenCall, Turn
from lens_exporter.sources.hermes.cells import digest
from lens_exporter.sources.hermes.tools import call_digest

# The sources in whose sessions no person writes the prompts.
_ORIGINS = {CRON: Origin.CRON, SUBAGENT: Origin.SUBAGENT, "kanban": Origin.SYSTEM}


class TurnBatch:
    def __init__(self, ledger: Ledger, profile: str, now: float) -> None:
        self._ledger, self._profile, self._now = ledger, profile, now
        self._live_after = now - DAY  # comparing calls is costly, and only a turn in progress needs it
        self._present: dict[int, Turn | None] = {}
        self._touched: list[Turn] = []
        self._begun: Counter[tuple[str, Origin]] = Counter()

    def expect_none(self, chain: int) -> None:
        """Note that a new chain has no turn yet, which saves asking the ledger."""
        self._present.setdefault(chain, None)

    def begin(self, session: Session, message: int, starts: Origin, at: float) -> Origin:
        """Start a turn, and return who started it."""
        origin = _ORIGINS.get(session.source, starts) if starts is Origin.HUMAN else starts
        # A prompt that queued behind a turn can carry the time at which it was sent.
        if (previous := self._latest(session.chain)) and at <= previous.last_at <= self._now + MINUTE:
            at = previous.last_at + 0.001
        turn = self._present[session.chain] = Turn(session.chain, at, message, origin, at)
        self._touched.append(turn)
        self._begun[session.source, origin] += 1
        return origin

    def add_reply(self, chain: int, reply: Reply, at: float) -> None:
        # Text after a turn's answer was delivered from elsewhere, such as a cron job's report.
        if (turn := self._latest(chain)) and (reply.requests or not turn.stored_ending):
            # A turn that goes on was settled too soon, as when the machine slept. It is not counted again.
            if turn.ending and (reply.requests or turn.ending is Ending.ABANDONED):
                turn.ending = None
            if at > turn.last_at:
                turn.last_at = at
            turn.last_reply, turn.stored_ending = reply.id, reply.ends
            turn.replies += reply.from_model
            for request in reply.requests:
                turn.tool_calls += len(request.tools)
            if reply.ends:
                turn.call_history = None
            elif reply.requests and at > self._live_after:
                _note_calls(turn, reply.requests)

    def add_result(self, chain: int, at: float, call_id: str, gist: bytes) -> None:
        """`gist` is the part of the result that tells whether it has changed."""
        if turn := self._latest(chain):
            if turn.call_history:
                loops.add_result(turn.call_history, _id_digest(call_id), gist)
            if turn.ending and turn.ending is Ending.ABANDONED:
                turn.ending = None
            if at > turn.last_at:
                turn.last_at = at

    def write(self) -> None:
        ledger, profile = self._ledger, self._profile
        ledger.turns.save(profile, self._touched)
        for (source, origin), count in self._begun.items():
            ledger.counters.add(
                profile, Tally.TURNS, (ledger.labels.admit(profile, "source", source), origin.value), count
            )

    def _latest(self, chain: int) -> Turn | None:
        try:
            return self._present[chain]
        except KeyError:
            turn = self._present[chain] = self._ledger.turns.latest(chain)
            if turn:
                self._touched.append(turn)
            return turn


def _note_calls(turn: Turn, requests: Sequence[ToolRequest]) -> None:
    calls = [SeenCall(each.tools[0], _id_digest(each.call_id), call_digest(each)) for each in requests]
    for call in calls:
        turn.repeats = turn.repeats + 1 if call.request == turn.repeated else 1
        turn.repeated = call.request
    turn.call_history = turn.call_history or CallHistory()
    loops.add_calls(turn.call_history, calls)


def _id_digest(call_id: str) -> int:
    return digest(call_id.encode("utf-8", "replace"))
