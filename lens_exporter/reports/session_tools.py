"""What a session did with its tools: calls, failures and files."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

from lens_exporter.judge.context_weight import CHARS_PER_TOKEN
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.traces import TracedCall
from lens_exporter.model.messages import Verdict
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.faults import signature_of
from lens_exporter.reports.report import (
    Count,
    Minor,
    Name,
    State,
    Table,
    Text,
    Time,
    Tokens,
)
from lens_exporter.reports.wording import counted

_MOST_ROWS, _MOST_FILE_CALLS = 50, 500
_FILE_TOOLS = ("read_file", "write_file", "patch", "edit_file", "apply_patch")


class ToolRow(NamedTuple):
    tool: Name
    calls: Count
    failures: Count
    denials: Minor[Count]
    result_tokens: Tokens


class FailureRow(NamedTuple):
    fault: Name
    tool: Name
    cause: State
    failures: Count
    last_at: Minor[Time]
    signature: Text


class FileRow(NamedTuple):
    path: Text
    reads: Count
    changes: Count
    failures: Annotated[Count, "Failed or denied"]


def tools_table(calls: Sequence[TracedCall]) -> Table:
    verdicts, sizes = Counter((call.tool, call.verdict) for call in calls), Counter[str]()
    for call in calls:
        sizes[call.tool] += call.result_bytes
    rows = [
        ToolRow(
            tool, count, verdicts[tool, Verdict.FAILED], verdicts[tool, Verdict.DENIED], sizes[tool] / CHARS_PER_TOKEN
        )
        for tool, count in Counter(call.tool for call in calls).most_common(_MOST_ROWS)
    ]
    return Table("tools", "Tool calls", ToolRow, rows)


def failures_table(context: Context, calls: Sequence[TracedCall]) -> Table:
    last = {call.fault: call.at for call in calls}
    rows = []
    for fault_id, count in Counter(call.fault for call in calls if call.fault).most_common(_MOST_ROWS):
        tool, fault = context.ledger.tools.fault(fault_id)
        signature = signature_of(context, tool, fault)
        rows.append(FailureRow(links.fault(fault_id), tool, fault.cause, count, last[fault_id], signature))
    return Table("failures", "Tool failures", FailureRow, rows)


def files_table(context: Context, family: Mapping[int, Session], calls: Sequence[TracedCall]) -> Table:
    on_files = [(family[call.session], call) for call in calls if call.tool in _FILE_TOOLS]
    touched: dict[str, Counter[str]] = defaultdict(Counter)
    for call, path in context.content.paths(on_files[-_MOST_FILE_CALLS:]):
        touched[path][_effect(call)] += 1
    rows = [FileRow(path, each["read"], each["change"], each["none"]) for path, each in touched.items()]
    rows.sort(key=lambda row: (-(row.changes or 0), -(row.reads or 0), row.path))
    is_cut = len(rows) > _MOST_ROWS or (rows and len(on_files) > _MOST_FILE_CALLS)
    note = f"The {_MOST_ROWS} most touched, in the latest {_MOST_FILE_CALLS} calls on files." if is_cut else ""
    hidden = "Hermes no longer has their paths." if context.content.is_on else "Paths are content, which is off."
    failed = sum(_effect(call) == "none" for _, call in on_files)
    others = f", and {failed:,} failed to" if failed else ""
    empty = f"{counted(len(on_files) - failed, 'call')} read or changed a file{others}. {hidden}" if on_files else ""
    return Table("files", "Files touched", FileRow, rows[:_MOST_ROWS], note, empty)


def _effect(call: TracedCall) -> str:
    if call.verdict not in (Verdict.OK, Verdict.UNKNOWN):
        return "none"
    return "read" if call.tool == "read_file" else "change"
