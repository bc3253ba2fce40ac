"""Tool calls as assistant rows store them, and what a tool's name says."""

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from lens_exporter.model.messages import ToolRequest
from lens_exporter.model.names import UNKNOWN
from lens_exporter.sources.hermes.cells import digest, identifier, name

BRIDGE, QUESTION_TOOL = "tool_call", "clarify"
SKILL_ACTIONS = {"skill_view": "view", "skill_manage": "manage"}
_CONNECTOR = "connectors__"


class _Function(Struct, gc=False):
    name: Any = None
    arguments: Any = None


class _Call(_Function):
    """The name and arguments stand in `function` or, in the flat form, beside the id."""

    id: Any = None
    call_id: Any = None
    function: _Function | None = None


_decode_usual = msgspec.json.Decoder(list[_Call]).decode


def decode_requests(cell: Any) -> list[ToolRequest] | None:
    """None where the cell is not a list of calls in any form that Hermes has used."""
    try:
        calls = _decode_usual(cell)
    except (ValueError, TypeError, RecursionError):
        listed = decoded(identifier(cell))
        listed = [listed] if isinstance(listed, dict) else listed
        if not isinstance(listed, list):
            return None
        calls = [_lenient(call) for call in listed if isinstance(call, dict)]
    if len(calls) == 1:  # the usual case, and quicker so
        return [_request(calls[0])]
    return [*map(_request, calls)]


def call_digest(request: ToolRequest) -> int:
    """A hash of what a call asks for. It ignores the id, and the order and spacing of the arguments."""
    arguments = decoded(request.arguments)
    try:
        return digest(
            json.dumps([request.tools, request.arguments if arguments is None else arguments], sort_keys=True).encode()
        )
    except RecursionError:
        return digest(request.call_id.encode())


def server_key(server: str) -> str:
    """An MCP server's name as it appears in the names of its tools."""
    return re.sub(r"[^A-Za-z0-9_]", "_", server)


def tool_group(tool: str, mcp_servers: Iterable[str]) -> str:
    for prefix, kind in (("mcp__", "mcp"), (_CONNECTOR, "connector")):
        if tool.startswith(prefix):
            return f"{kind}:{tool.removeprefix(prefix).partition('__')[0]}"
    if tool.startswith("mcp_"):
        # Through 0.18.0 one underscore parts server from tool, so only the config can tell where.
        rest = tool.removeprefix("mcp_")
        servers = map(server_key, mcp_servers)
        known = [server for server in servers if rest.startswith(f"{server}_")]
        return f"mcp:{max(known, key=len, default=rest.partition('_')[0])}"
    return "builtin"


def _lenient(call: dict[str, Any]) -> _Call:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    return _Call(function.get("name"), function.get("arguments"), call.get("id"), call.get("call_id"))


def _request(call: _Call) -> ToolRequest:
    call_id, function = identifier(call.id or call.call_id), call.function or call
    tool, arguments = name(function.name) or UNKNOWN, function.arguments
    if tool == BRIDGE:
        inner = _objects(arguments, "calls")
        tools = tuple(name(each.get("name")) or BRIDGE for each in inner)
        if len(tools) == 1:
            tool, arguments = tools[0], inner[0].get("arguments")
        elif tools and all(each.startswith(_CONNECTOR) for each in tools):
            return ToolRequest(call_id, tools, arguments)
    if tool in SKILL_ACTIONS:
        skills = [name(each.get("name")) for each in _objects(arguments, "operations")]
        return ToolRequest(call_id, (tool,), arguments, tuple(dict.fromkeys(filter(None, skills))) or (UNKNOWN,))
    return ToolRequest(call_id, (tool,), arguments)


def _objects(arguments: object, list_key: str) -> list[dict[str, Any]]:
    """The objects listed under `list_key`, or the arguments themselves. Entries inherit a top-level name."""
    outer = decoded(arguments)
    if not isinstance(outer, dict):
        return []
    inner = decoded(outer.get(list_key))
    listed = inner if isinstance(inner, list) else [inner]
    return [{"name": outer.get("name"), **each} for each in listed if isinstance(each, dict)] or [outer]


def decoded(value: object) -> object:
    """JSON text as its value, also where it was encoded twice."""
    try:
        if isinstance(value, str):
            value = json.loads(value)
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None
