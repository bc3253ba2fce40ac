"""Tool calls as assistant rows store them, and what a tool's name says."""

import json
import re
from collections.abc import Iterable
from typing import Any

from lens_exporter.facts import UNKNOWN, ToolRequest
from lens_exporter.hermes.cells import identifier, name

BRIDGE = "tool_call"
SKILL_ACTIONS = {"skill_view": "view", "skill_manage": "manage"}
_CONNECTOR = "connectors__"


def decode_requests(cell: bytes) -> tuple[ToolRequest, ...] | None:
    """None where the cell is not a list of calls in any form that Hermes has used."""
    calls = _decoded(cell.decode(errors="replace"))
    if isinstance(calls, dict):
        calls = [calls]
    if not isinstance(calls, list):
        return None
    return tuple([_request(call) for call in calls if isinstance(call, dict)])


def tool_group(tool: str, mcp_servers: Iterable[str]) -> str:
    for prefix, kind in (("mcp__", "mcp"), (_CONNECTOR, "connector")):
        if tool.startswith(prefix):
            return f"{kind}:{tool.removeprefix(prefix).partition('__')[0]}"
    if tool.startswith("mcp_"):
        # Through 0.18.0 one underscore parts server from tool, so only the config can tell where.
        rest = tool.removeprefix("mcp_")
        servers = [re.sub(r"[^A-Za-z0-9_]", "_", server) for server in mcp_servers]
        known = [server for server in servers if rest.startswith(f"{server}_")]
        return f"mcp:{max(known, key=len, default=rest.partition('_')[0])}"
    return "builtin"


def _request(call: dict[str, Any]) -> ToolRequest:
    call_id = identifier(call.get("id") or call.get("call_id"))
    function = call.get("function")
    if not isinstance(function, dict):
        function = call
    tool, arguments = name(function.get("name")) or UNKNOWN, function.get("arguments")
    if tool == BRIDGE:
        inner = _objects(arguments, "calls")
        tools = tuple(name(each.get("name")) or BRIDGE for each in inner)
        if len(tools) == 1:
            tool, arguments = tools[0], inner[0].get("arguments")
        elif tools and all(each.startswith(_CONNECTOR) for each in tools):
            return ToolRequest(call_id, tools)
    if tool in SKILL_ACTIONS:
        skills = [name(each.get("name")) for each in _objects(arguments, "operations")]
        return ToolRequest(call_id, (tool,), tuple(dict.fromkeys(filter(None, skills))) or (UNKNOWN,))
    return ToolRequest(call_id, (tool,))


def _objects(arguments: object, list_key: str) -> list[dict[str, Any]]:
    """The objects listed under `list_key`, or the arguments themselves. Entries inherit a top-level name."""
    outer = _decoded(arguments)
    if not isinstance(outer, dict):
        return []
    inner = _decoded(outer.get(list_key))
    listed = inner if isinstance(inner, list) else [inner]
    return [{"name": outer.get("name"), **each} for each in listed if isinstance(each, dict)] or [outer]


def _decoded(value: object) -> object:
    """JSON text as its value, also where it was encoded twice."""
    try:
        if isinstance(value, str):
            value = json.loads(value)
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None
