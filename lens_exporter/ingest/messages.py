"""Book one page of messages: turns, tool calls, skills and compressions."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from lens_exporter.ingest.context import ContextMeter, book_context
from lens_exporter.ingest.copies import BatchKeys, CopyFilter
from lens_exporter.ingest.resends import Resends
from lens_exporter.ingest.turn_rows import TurnBatch
from lens_exporter.judge.approval import approval_in, refusal_in
from lens_exporter.judge.faults import fault_of
from lens_exporter.judge.loops import is_unfinished_wait
from lens_exporter.judge.task_type import TaskType, commit_type, is_bare_commit, task_type_of
from lens_exporter.judge.tool_verdict import judge_result, judge_shared_result, names_no_tool, own_part
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.tool_history import Failure
from lens_exporter.ledger.transcripts import UNKNOWN_CALL, OpenCall, ToolCall
from lens_exporter.model.messages import Message, Prompt, Reply, ToolResult, Verdict
from lens_exporter.model.names import UNKNOWN
from lens_exporter.model.profiles import Profile
from lens_exporter.model.tallies import Tally
from lens_exporter.model.turns import Origin
from lens_exporter.model.usage import Pricer
from lens_exporter.sources.hermes.kanban import task_in_prompt
from lens_exporter.sources.hermes.tools import BRIDGE, SKILL_ACTIONS, tool_group

_ABANDONED_CALLS_KEPT = 16
_TASK_TYPES, _CODING = [*TaskType], TaskType.CODING  # looking a member up is slow in Python 3.11


class _Transcript(Struct, gc=False):
    """One session's part of a batch."""

    session: Session
    copies: CopyFilter
    open_calls: list[OpenCall]  # newest first: where an id is reused, a result answers the nearest call
    replies: list[float]
    context: ContextMeter


class MessageBatch:
    """Feed it messages in id order within a ledger batch, then call `write`."""

    def __init__(
        self, ledger: Ledger, pricer: Pricer, profile: Profile, mcp_servers: Sequence[str], resends: Resends, now: float
    ) -> None:
        self._ledger, self._profile, self._mcp_servers, self._resends = ledger, profile.name, mcp_servers, resends
        self._book_context = partial(book_context, ledger, pricer, profile)
        self._failures: list[Failure] = []
        self._keys = BatchKeys(ledger)
        self._transcripts: dict[int, _Transcript] = {}
        self._turns = TurnBatch(ledger, profile.name, now)
        self._tool_calls: list[ToolCall] = []
        self._invented_tools: set[str] = set()

    def is_undecided(self, session: Session, message: Message) -> bool:
        return (self._transcripts.get(session.id) or self._open(session)).copies.is_undecided(message)

    def add(self, session: Session, message: Message, next_stamp: float | None) -> bool:
        """Book a message. Returns False if it is a copy, which is not booked."""
        transcript = self._transcripts.get(session.id) or self._open(session)
        is_new, new_summary = transcript.copies.take(message, next_stamp)
        if new_summary:
            self._count(Tally.COMPRESSIONS)
            transcript.context.compact()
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
            gist = self._add_result(transcript, message, at)
            self._turns.add_result(session.chain, at, message.call_id, gist)
        elif type(message) is Reply:
            self._add_reply(transcript, message, at)
            self._turns.add_reply(session.chain, message, at)
        elif type(message) is Prompt and message.starts is not None:
            origin = self._turns.begin(session, message.id, message.starts, at)
            if origin is Origin.HUMAN:
                session.was_retried |= self._resends.take(session.chain, at, message.text)
            elif origin is Origin.SYSTEM and (task := task_in_prompt(message.text)):
                self._ledger.kanban.set_task(session.id, task)
        return True

    def write(self, dated_until: float) -> None:
        """Replies up to `dated_until` are not kept for dating usage, as theirs is booked."""
        stored, transcripts = self._ledger.transcripts, self._transcripts.items()
        self._keys.write()
        stored.add_open_calls({session: each.open_calls for session, each in transcripts})
        replies = {session: [at for at in each.replies if at > dated_until] for session, each in transcripts}
        stored.add_replies(self._profile, replies)
        self._turns.write()
        stored.add_tool_calls(self._profile, self._tool_calls)
        self._count_tool_calls()
        self._ledger.tools.add_failures(self._profile, self._failures)
        self._ledger.work.ask_to_judge(self._transcripts)
        shown = partial(self._ledger.labels.shown, self._profile, "tool")
        self._book_context([each.context for _, each in transcripts], shown)

    def _count_tool_calls(self) -> None:
        times: dict[tuple[str, Verdict], list[float]] = defaultdict(list)
        for call in self._tool_calls:
            times[call.tool, call.verdict].append(call.at)
        last_use: dict[tuple[str, str], float] = {}
        for (tool, verdict), of_verdict in times.items():
            count, doubtful = len(of_verdict), tool in self._invented_tools
            group = tool_group(tool, self._mcp_servers)
            labels = self._admit("tool", tool, doubtful), self._admit("group", group, doubtful)
            self._count(Tally.TOOL_CALLS, *labels, amount=count)
            self._count(Tally.TOOL_FAILURES, *labels, amount=count if verdict is Verdict.FAILED else 0)
            self._count(Tally.TOOL_DENIALS, *labels, amount=count if verdict is Verdict.DENIED else 0)
            used = [("tool", labels[0])]
            if not doubtful:
                used.append(("group", group))
            for key in used:
                last_use[key] = max(last_use.get(key, 0), max(of_verdict))
        self._ledger.tools.note_use(self._profile, last_use)

    def _open(self, session: Session) -> _Transcript:
        open_calls = self._ledger.transcripts.take_open_calls(session.id) if session.messages else []
        if not session.messages and session.chain == session.id:
            self._turns.expect_none(session.chain)
        self._transcripts[session.id] = _Transcript(
            session, CopyFilter(session, self._keys), open_calls, [], ContextMeter(session)
        )
        return self._transcripts[session.id]

    def _add_reply(self, transcript: _Transcript, reply: Reply, at: float) -> None:
        if reply.from_model and reply.at is not None:
            transcript.replies.append(at)
            transcript.context.replies += 1
        if reply.requests:
            session, calls = transcript.session, []
            for request in reply.requests:
                session.task_type = task_type_of(request, _TASK_TYPES[session.task_type], defer_commit=True)
                is_commit = session.task_type < _CODING and is_bare_commit(request)
                calls.append(OpenCall(reply.id, at, request.call_id, request.tools, is_commit))
                for skill in request.skills:
                    self._count(Tally.SKILLS, self._admit("skill", skill), SKILL_ACTIONS[request.tools[0]])
            if transcript.open_calls:
                calls += transcript.open_calls[:_ABANDONED_CALLS_KEPT]
            transcript.open_calls = calls

    def _add_result(self, transcript: _Transcript, result: ToolResult, at: float) -> bytes:
        """Returns its gist. That of a failure is its fault, as the words of one error can differ each time."""
        session, content, waiting = transcript.session.id, result.content, transcript.open_calls
        asked = waiting.pop(0) if waiting and waiting[0].call_id == result.call_id else _close(waiting, result.call_id)
        if len(asked.tools) > 1:
            count = len(asked.tools)
            verdicts = [result.marked] * count if result.marked else judge_shared_result(BRIDGE, content, count)
            for position, (tool, verdict) in enumerate(zip(asked.tools, verdicts, strict=True)):
                call = ToolCall(session, at, result.id, position, tool, verdict, len(content) // count, asked)
                self._tool_calls.append(call)
                transcript.context.add(tool, call.result_bytes)
                if verdict is Verdict.FAILED:
                    self._failures.append(
                        Failure(at, session, result.id, tool, fault_of(tool, own_part(content, position)))
                    )
            return content
        tool = result.tool or UNKNOWN
        if asked.tools and (result.tool is None or tool == BRIDGE):
            tool = asked.tools[0]
        verdict = result.marked or judge_result(tool, content)
        self._tool_calls.append(ToolCall(session, at, result.id, 0, tool, verdict, len(content), asked))
        transcript.context.add(tool, len(content))
        if asked.is_commit:
            transcript.session.task_type = max(transcript.session.task_type, commit_type(content))
        gist = verdict.name.encode() if verdict and verdict is Verdict.DENIED else content
        if is_unfinished_wait(tool, content):
            gist = b"wait %d." % result.id  # unlike any other
        if verdict and verdict is Verdict.FAILED:
            fault = fault_of(tool, content)
            gist = fault.id.encode()
            self._failures.append(Failure(at, session, result.id, tool, fault))
            if names_no_tool(content):
                self._invented_tools.add(tool)
        may_be_refusal = verdict and (verdict is Verdict.DENIED or tool == "execute_code")  # whose status is "error"
        if decision := refusal_in(content) if may_be_refusal else approval_in(content):
            self._count(Tally.APPROVALS, decision.value)
        return gist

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
