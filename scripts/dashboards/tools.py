"""What keeps breaking, and which tools are used, slow or heavy."""

from grafana_foundation_sdk.builders.table import Panel

from scripts.dashboards.layout import Dashboard, Line
from scripts.dashboards.panels import NOT_SERVED, graph, tile
from scripts.dashboards.promql import ALL, FULL_EXPORTERS, By, increase, or_zero, series, since
from scripts.dashboards.style import (
    AMOUNT,
    ANY_IS_NOTABLE,
    BAD,
    COUNT,
    FAILURE_SHARE,
    FINE_SHARE,
    GOOD,
    NOTABLE,
    PLAIN,
    SECONDS,
    TOKENS,
)
from scripts.dashboards.tables import INSTANCE, PROFILE, Figure, Label, Page, table

_TOOL, _FAULT = By("tool"), By("fault")
_CALLS, _FAILURES, _DENIALS = (increase(f"lens_tool_{name}_total") for name in ("calls", "failures", "denials"))
_OCCURRENCES, _FAULT_INFO = series("lens_failure_occurrences"), series("lens_failure_info")
_RECURRING = series("lens_failure_info", 'pattern="recurring"')
_NO_CALLS = "No tool was called in this time range."


def _worst_pattern() -> str:
    """Profiles can differ on a fault's pattern."""
    burst = series("lens_failure_info", 'pattern="burst"')
    return f"3 * {_RECURRING} or 2 * {burst} or {_FAULT_INFO}"


_FAULTS = table(
    "What keeps breaking, last 14 days",
    "A fault is one tool failing in one way, and has the same id on every instance. Its link leads to the instance "
    "where it is commonest. The message is shown only with `fault_signatures: true` in the exporter's config.",
    _FAULT,
    _FAULT.sum(_OCCURRENCES),
    [
        Label("Fault", "fault", page=Page("/faults/{fault}", _OCCURRENCES), width=125),
        Label("Tool", "tool", source=_OCCURRENCES, width=240),
        Label("Cause", "cause", source=_OCCURRENCES, width=110),
        Label(
            "Pattern",
            "pattern",
            source=_worst_pattern(),
            words={
                "recurring": ("Recurring", BAD),
                "burst": ("Burst", NOTABLE),
                "occasional": ("Occasional", PLAIN),
                "once": ("Once", PLAIN),
            },
            width=110,
        ),
        Figure("Times", _FAULT.sum(_OCCURRENCES), COUNT, width=80),
        Figure("Sessions", _FAULT.sum(series("lens_failure_sessions")), COUNT, width=90),
        Figure("Since last", since(_FAULT.max(series("lens_failure_last_seen_timestamp_seconds"))), SECONDS, width=110),
        Label("Message", "signature", source=_worst_pattern()),
    ],
    empty="No tool has failed in the last 14 days, or the exporter uses the lean preset.",
)


def _context(part: str) -> str:
    return _TOOL.sum(increase("lens_tool_context_tokens_total", f'part="{part}"'))


_TOOLS = table(
    "Tools",
    "The one with most failures comes first. A denied call is not a failure. Result tokens are the size of the "
    "results as they enter the prompt; each later call reads them again, until a compaction. Both are estimates, as "
    "is the time that 95% of calls stay under.",
    _TOOL,
    f"{_TOOL.sum(_FAILURES)} and {_TOOL.sum(_CALLS)} > 0",
    [
        Label("Tool", "tool", width=260),
        Figure("Calls", _TOOL.sum(_CALLS), COUNT),
        Figure("Failures", _TOOL.sum(_FAILURES), COUNT),
        Figure("Failure rate", _TOOL.share(_FAILURES, _CALLS), FINE_SHARE, bar=1, scale=FAILURE_SHARE, width=220),
        Figure("Denied", _TOOL.sum(_DENIALS), COUNT),
        Figure("95% take under", _TOOL.quantile(0.95, increase("lens_tool_duration_seconds_bucket")), SECONDS),
        Figure("Result tokens", _context("direct"), TOKENS),
        Figure("Read again", _context("carried"), TOKENS),
    ],
    empty=_NO_CALLS,
)

_SERVER = By("instance, profile, server")
_SERVER_INFO = series("lens_mcp_server_info")
_UNUSED = series("lens_mcp_server_info", 'status="unused"')
_SERVERS = table(
    "MCP servers",
    "Over the last 30 days, or the configured reliability window. An unused server's tools still fill every prompt.",
    _SERVER,
    _SERVER.max(f"2 * {_UNUSED} or {_SERVER_INFO}"),
    [
        Label("Server", "server"),
        Label(
            "Status",
            "status",
            source=_SERVER_INFO,
            words={
                "used": ("Used", GOOD),
                "unused": ("Unused", NOTABLE),
                "disabled": ("Disabled", PLAIN),
                "removed": ("Removed", PLAIN),
            },
        ),
        Figure("Since last use", since(_SERVER.max(series("lens_mcp_server_last_use_timestamp_seconds"))), SECONDS),
        PROFILE,
        INSTANCE,
    ],
    empty="No chosen profile has an MCP server, or the exporter uses the lean preset.",
)


def _tally(title: str, description: str, counter: str, label: Label, *, empty: str) -> Panel:
    by = By(label.name)
    ever = f"{by.sum(series(counter))} > 0"
    counts = Figure("In range", by.sum(increase(counter)), COUNT, width=80), Figure("Ever", ever, COUNT, width=70)
    return table(title, description, by, ever, [label, *counts], empty=empty)


_SKILLS = _tally(
    "Skills",
    "Calls that viewed or managed a skill, in the dashboard's time range and in all time.",
    "lens_skill_invocations_total",
    Label("Skill", "skill"),
    empty="No skill has been used, or the exporter uses the lean preset.",
)
_APPROVALS = _tally(
    "Approvals",
    "Decisions on tool calls that needed approval, in the dashboard's time range and in all time.",
    "lens_approvals_total",
    Label(
        "Decision",
        "decision",
        words={
            "approved": ("Approved by you", PLAIN),
            "denied": ("Denied by you", PLAIN),
            "timed_out": ("Nobody answered", NOTABLE),
            "auto_approved": ("Approved by Hermes", PLAIN),
            "auto_denied": ("Denied by Hermes", PLAIN),
        },
    ),
    empty="No call has needed approval, or the exporter uses the lean preset.",
)

DASHBOARD = Dashboard(
    "tools",
    "Tools and failures",
    "What keeps breaking, and which tools are slow or heavy?",
    "7d",
    [
        Line(
            4,
            tile(
                "Recurring faults",
                "Faults that a profile met on three or more of the last 14 days.",
                or_zero(f"count({_FAULT.max(_RECURRING)})", FULL_EXPORTERS),
                COUNT,
                caption="last 14 days",
                empty=NOT_SERVED,
                scale=ANY_IS_NOTABLE,
            ),
            tile(
                "Most failures",
                "The tool with the most failures in the dashboard's time range.",
                f"topk(1, {_TOOL.sum(_FAILURES)} > 0)",
                COUNT,
                empty="No failures",
                caption="{{tool}}",
            ),
            tile(
                "Tool calls that failed",
                "Their share in the dashboard's time range. A denied call is not a failure.",
                ALL.share(_FAILURES, _CALLS),
                FINE_SHARE,
                empty="No calls",
                caption="in the range",
                scale=FAILURE_SHARE,
            ),
            tile(
                "Tool calls",
                "Calls with a result, in the dashboard's time range.",
                or_zero(ALL.sum(_CALLS)),
                COUNT,
                caption="in the range",
            ),
            tile(
                "Unused MCP servers",
                "Servers that are set up, but were not called in the reliability window.",
                or_zero(f"count({_UNUSED})", FULL_EXPORTERS),
                COUNT,
                caption="set up, but not called",
                empty=NOT_SERVED,
                scale=ANY_IS_NOTABLE,
            ),
            widths=[5, 5, 5, 4, 5],
        ),
        Line(9, _FAULTS),
        "In the dashboard's time range",
        Line(
            8,
            graph(
                "Failures per hour, by tool",
                "Tool calls that failed. A denied call is not a failure.",
                {"{{tool}}": _TOOL.hourly("lens_tool_failures_total")},
                AMOUNT,
                empty="No tool failed in this time range.",
            ),
            graph(
                "Calls per hour, by where the tool comes from",
                "Hermes's own tools, each MCP server, and each connector.",
                {"{{group}}": By("group").hourly("lens_tool_calls_total")},
                AMOUNT,
                empty=_NO_CALLS,
            ),
        ),
        Line(10, _TOOLS),
        Line(7, _SERVERS, _SKILLS, _APPROVALS, widths=[12, 6, 6]),
    ],
)
