"""Tools and skills."""

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE
from lens_exporter.model.tallies import Tally

collector = Collector("Tools")

collector.counter("lens_tool_calls_total", Tally.TOOL_CALLS, "tool group", "Tool calls that have a result.", lean=WHOLE)
collector.counter("lens_tool_failures_total", Tally.TOOL_FAILURES, "tool group", "Tool calls that failed.", lean=WHOLE)
collector.counter(
    "lens_tool_denials_total",
    Tally.TOOL_DENIALS,
    "tool group",
    "Tool calls that were blocked or not approved. They are not among the failures.",
)
collector.histogram(
    "lens_tool_duration_seconds",
    Tally.TOOL_DURATION,
    "tool",
    "Duration of logged tool calls, waits for approval included.",
)
collector.counter(
    "lens_skill_invocations_total",
    Tally.SKILLS,
    "skill action",
    "Calls that viewed or managed a skill, successful or not.",
)
