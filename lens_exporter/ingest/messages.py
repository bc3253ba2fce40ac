"""Book one page of messages: turns, tool calls, skills and compressions."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from lens_exporter.facts import UNKNOWN, Message, Prompt, Reply, ToolResult, Verdict
from lens_exporter.hermes.tools import BRIDGE, SKILL_ACTIONS, tool_group
from lens_exporter.ingest.copies import BatchKeys, CopyFilter
from lens_exporter.ingest.turn_rows import TurnBatch
from lens_exporter.judge.approval import approval_in, refusal_in
from lens_exporter.judge.tool_verdict import judge_result, judge_shared_result, names_no_tool
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.transcripts import UNKNOWN_CALL, OpenCall, ToolCall
from lens_exporter.tallies import Tally

_ABANDONED_CALLS_KEPT = 16


class _Transcript(Struct, gc=False):
    """One session's part of a batch."""

    session: Session
    copies: CopyFilter
    open_calls: list[OpenCall]  # newest first: where an id is reused, a result answers the nearest call
    replies: list[float]


class MessageBatch:
    """Feed it messages in id order within a ledger batch, then call `write`."""

    def __init__(self, ledger: Ledger, profile: str, mcp_servers: Sequence[str], now: float) -> None:
        self._ledger, self._profile, self._mcp_servers = ledger, profile, mcp_servers
        self._keys = BatchKeys(ledger)
        self._transcripts: dict[int, _Transcript] = {}
        self._turns = TurnBatch(ledger, profile, now)
        self._tool_calls: list[ToolCall] = []
        self._invented_tools: set[str] = set()

    def is_undecided(self, session: Session, message: Message) -> bool:
        return (self._transcripts.get(session.id) or self._open(session)).copies.is_undecided(message)

    def add(self, session: Session, message: Message, next_stamp: float | None) -> bool:
        """False for a copy."""
        transcript = self._transcripts.get(session.id) or self._open(session)
        is_new, new_summary = transcript.copies.take(message, next_stamp)
        if new_summary:
            self._count(Tally.COMPRESSIONS)
        if not is_new:
            return False
        session.profile = self._profile
        if message.bad_cells:
            self._count(Tally.SKIPPED, "bad_cell", amount=message.bad_cells)
        at = message.at or session.newest_stamp or session.active_at
        session.messages += 1
        if at > session.active_at:
            session.active_at = at

        if type(message) is ToolResult:
            self._add_result(transcript, message, at)
            self._turns.add_result(session.thread, at)
        elif type(message) is Reply:
            self._add_reply(transcript, message, at)
            self._turns.add_reply(session.thread, message, at)
        elif type(message) is Prompt and message.starts is not None:
            self._turns.begin(session, message.id, message.starts, at)
        return True

    def write(self) -> None:
        stored, transcripts = self._ledger.transcripts, self._transcripts.items()
        self._keys.write()
        stored.add_open_calls({session: each.open_calls for session, each in transcripts})
        stored.add_replies(self._profile, {session: each.replies for session, each in transcripts})
        self._turns.write()
        stored.add_tool_calls(self._profile, self._tool_calls)
        for (tool, verdict), count in Counter([(call.tool, call.verdict) for call in self._tool_calls]).items():
            doubtful = tool in self._invented_tools
            group = tool_group(tool, self._mcp_servers)
            labels = self._admit("tool", tool, doubtful), self._admit("group", group, doubtful)
            self._count(Tally.TOOL_CALLS, *labels, amount=count)
            self._count(Tally.TOOL_FAILURES, *labels, amount=count * (verdict is Verdict.FAILED))
            self._count(Tally.TOOL_DENIALS, *labels, amount=count * (verdict is Verdict.DENIED))

    def _open(self, session: Session) -> _Transcript:
        open_calls = self._ledger.transcripts.take_open_calls(session.id) if session.messages else []
        if not session.messages and session.thread == session.id:
            self._turns.expect_none(session.thread)
        self._transcripts[session.id] = _Transcript(
            session, CopyFilter(self._ledger, session, self._keys), open_calls, []
        )
        return self._transcripts[session.id]

    def _add_reply(self, transcript: _Transcript, reply: Reply, at: float) -> None:
        if reply.from_model and reply.at is not None:
            transcript.replies.append(at)
        if reply.requests:
            calls = []
            for request in reply.requests:
                calls.append(OpenCall(reply.id, at, request.call_id, request.tools))
                for skill in request.skills:
                    self._count(Tally.SKILLS, self._admit("skill", skill), SKILL_ACTIONS[request.tools[0]])
            if transcript.open_calls:
                calls += transcript.open_calls[:_ABANDONED_CALLS_KEPT]
            transcript.open_calls = calls

    def _add_result(self, transcript: _Transcript, result: ToolResult, at: float) -> None:
        session, content, waiting = transcript.session.id, result.content, transcript.open_calls
        asked = waiting.pop(0) if waiting and waiting[0].call_id == result.call_id else _close(waiting, result.call_id)
        if len(asked.tools) > 1:
            count = len(asked.tools)
            verdicts = [result.marked] * count if result.marked else judge_shared_result(BRIDGE, content, count)
            for position, (tool, verdict) in enumerate(zip(asked.tools, verdicts, strict=True)):
                call = ToolCall(session, at, result.id, position, tool, verdict, len(content) // count, asked)
                self._tool_calls.append(call)
            return
        tool = result.tool or UNKNOWN
        if asked.tools and (result.tool is None or tool == BRIDGE):
            tool = asked.tools[0]
        verdict = result.marked or judge_result(tool, content)
        self._tool_calls.append(ToolCall(session, at, result.id, 0, tool, verdict, len(content), asked))
        if verdict and names_no_tool(content):
            self._invented_tools.add(tool)
        if decision := refusal_in(content) if verdict and verdict is Verdict.DENIED else approval_in(content):
            self._count(Tally.APPROVALS, decision.value)

    def _admit(self, label: str, value: str, doubtful: bool = False) -> str:
        return self._ledger.labels.admit(self._profile, label, value, doubtful=doubtful)

    def _count(self, tally: Tally, *labels: str, amount: int = 1) -> None:
        self._ledger.counters.add(self._profile, tally, labels, amount)


def _close(waiting: list[OpenCall], call_id: str) -> OpenCall:
    for wanted in (call_id, ""):  # calls stored without an id are answered in order
        for position, call in enumerate(waiting):
            if call.call_id == wanted:
                return waiting.pop(position)
    return UNKNOWN_CALL
