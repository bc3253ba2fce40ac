"""Tools and skills."""

from lens_exporter.collectors.family import counter, histogram
from lens_exporter.model.tallies import Tally

FAMILIES = [
    counter("lens_tool_calls_total", Tally.TOOL_CALLS, "tool group", "Tool calls that have a result."),
    counter("lens_tool_failures_total", Tally.TOOL_FAILURES, "tool group", "Tool calls that failed."),
    counter(
        "lens_tool_denials_total",
        Tally.TOOL_DENIALS,
        "tool group",
        "Tool calls that were blocked or not approved. They are not among the failures.",
    ),
    histogram(
        "lens_tool_duration_seconds",
        Tally.TOOL_DURATION,
        "tool",
        "Duration of logged tool calls, waits for approval included.",
    ),
    counter(
        "lens_skill_invocations_total",
        Tally.SKILLS,
        "skill action",
        "Calls that viewed or managed a skill, successful or not.",
    ),
]
