"""Tools and skills."""

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE
from lens_exporter.model.tallies import Tally

collector = Collector("Tools")

collector.counter("lens_tool_calls_total", Tally.TOOL_CALLS, "Tool calls that have a result.", lean=WHOLE)
collector.counter("lens_tool_failures_total", Tally.TOOL_FAILURES, "Tool calls that failed.", lean=WHOLE)
collector.counter(
    "lens_tool_denials_total",
    Tally.TOOL_DENIALS,
    "Tool calls that were blocked or not approved. They are not among the failures.",
)
collector.histogram(
    "lens_tool_duration_seconds",
    Tally.TOOL_DURATION,
    "Duration of logged tool calls, waits for approval included.",
)
collector.counter(
    "lens_skill_invocations_total",
    Tally.SKILLS,
    "Calls that viewed or managed a skill, successful or not.",
)
