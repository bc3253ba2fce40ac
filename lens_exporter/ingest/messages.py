"""Book one page of messages: turns, tool calls, skills and compressions."""

from collections import Counter
from collections.abc import Sequence

from lens_exporter.facts import UNKNOWN, Message, Origin, Role, Tally, Verdict
from lens_exporter.hermes.tools import BRIDGE, SKILL_ACTIONS, tool_group
from lens_exporter.ingest.copies import CopyFilter
from lens_exporter.ingest.sessions import SUBAGENT
from lens_exporter.judge.tool_verdict import judge_result, names_no_tool
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.transcripts import OpenCall, ToolCall, Turn

_ABANDONED_CALLS_KEPT = 16
_ORIGINS = {"cron": Origin.CRON, SUBAGENT: Origin.SUBAGENT}


class MessageBatch:
    """Feed it messages in id order within a ledger batch, then call `write`."""

    def __init__(self, ledger: Ledger, profile: str, mcp_servers: Sequence[str]) -> None:
        self._ledger, self._profile, self._mcp_servers = ledger, profile, mcp_servers
        self._filters: dict[int, CopyFilter] = {}
        self._keys: dict[int, dict[int, list[float]]] = {}
        self._open_calls: dict[int, list[OpenCall]] = {}
        self._replies: dict[int, list[float]] = {}
        self._turns: list[Turn] = []
        self._tool_calls: list[ToolCall] = []
        self._turn_counts: Counter[tuple[str, Origin]] = Counter()
        self._invented_tools: set[str] = set()

    def is_undecided(self, session: Session, message: Message) -> bool:
        return self._filter(session).is_undecided(message)

    def add(self, session: Session, message: Message, next_stamp: float | None) -> None:
        is_new, new_summary = (self._filters.get(session.id) or self._filter(session)).take(message, next_stamp)
        if new_summary:
            self._count(Tally.COMPRESSIONS)
        if not is_new:
            return
        if message.bad_cells:
            self._count(Tally.SKIPPED, "bad_cell", amount=message.bad_cells)
        if message.oversized:
            self._count(Tally.SKIPPED, "oversized")
        at = message.at or session.newest_stamp or session.active_at
        session.messages += 1
        if at > session.active_at:
            session.active_at = at

        if message.role is Role.TOOL:
            self._add_result(session, message, at)
        elif message.starts is not None:
            origin = _ORIGINS.get(session.source, Origin.HUMAN) if message.starts is Origin.HUMAN else message.starts
            self._turns.append(Turn(session.id, at, message.id, origin))
            self._turn_counts[session.source, origin] += 1
        elif message.is_reply:
            if message.at is not None:
                self._replies[session.id].append(at)
            if message.requests:
                self._add_requests(session, message, at)

    def write(self) -> None:
        transcripts = self._ledger.transcripts
        transcripts.add_keys(
            [
                (session, key, at)
                for session, keys in self._keys.items()
                for key, stamps in keys.items()
                for at in stamps
            ]
        )
        transcripts.add_open_calls(self._open_calls)
        transcripts.add_replies(self._profile, self._replies)
        transcripts.add_turns(self._profile, self._turns)
        transcripts.add_tool_calls(self._profile, self._tool_calls)
        for (source, origin), count in self._turn_counts.items():
            self._count(Tally.TURNS, self._admit("source", source), origin.value, amount=count)
        for (tool, verdict), count in Counter([(call.tool, call.verdict) for call in self._tool_calls]).items():
            doubtful = tool in self._invented_tools
            group = tool_group(tool, self._mcp_servers)
            labels = self._admit("tool", tool, doubtful), self._admit("group", group, doubtful)
            self._count(Tally.TOOL_CALLS, *labels, amount=count)
            self._count(Tally.TOOL_FAILURES, *labels, amount=count * (verdict is Verdict.FAILED))
            self._count(Tally.TOOL_DENIALS, *labels, amount=count * (verdict is Verdict.DENIED))

    def _filter(self, session: Session) -> CopyFilter:
        if session.id not in self._filters:
            self._filters[session.id] = CopyFilter(self._ledger, session, self._keys)
            self._open_calls[session.id] = (
                self._ledger.transcripts.take_open_calls(session.id) if session.messages else []
            )
            self._replies[session.id] = []
        return self._filters[session.id]

    def _add_requests(self, session: Session, message: Message, at: float) -> None:
        calls = []
        for call_id, tools, skills in message.requests:
            calls.append(OpenCall(message.id, at, call_id, tools))
            for skill in skills:
                self._count(Tally.SKILLS, self._admit("skill", skill), SKILL_ACTIONS[tools[0]])
        # Newest first: where an id is reused, a result answers the nearest call.
        self._open_calls[session.id] = calls + self._open_calls[session.id][:_ABANDONED_CALLS_KEPT]

    def _add_result(self, session: Session, message: Message, at: float) -> None:
        asked = self._close_call(session, message.call_id)
        tools: tuple[str, ...] = (message.tool or UNKNOWN,)
        if asked and (message.tool is None or message.tool == BRIDGE or len(asked.tools) > 1):
            tools = asked.tools
        text = message.text
        verdicts = [message.marked] * len(tools) if message.marked else judge_result(tools[0], text, len(tools))
        for position, tool in enumerate(tools):
            verdict, chars = verdicts[position], len(text) // len(tools)
            self._tool_calls.append(ToolCall(session.id, at, message.id, position, tool, verdict, chars, asked))
            if verdict is Verdict.FAILED and names_no_tool(text):
                self._invented_tools.add(tool)

    def _close_call(self, session: Session, call_id: str) -> OpenCall | None:
        waiting = self._open_calls[session.id]
        for wanted in (call_id, ""):  # calls stored without an id are answered in order
            for position, call in enumerate(waiting):
                if call.call_id == wanted:
                    return waiting.pop(position)
        return None

    def _admit(self, label: str, value: str, doubtful: bool = False) -> str:
        return self._ledger.labels.admit(self._profile, label, value, doubtful=doubtful)

    def _count(self, tally: Tally, *labels: str, amount: int = 1) -> None:
        self._ledger.counters.add(self._profile, tally, labels, amount)
