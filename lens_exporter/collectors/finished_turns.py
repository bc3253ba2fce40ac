"""Finished turns, and approvals."""

from lens_exporter.collectors.collector import Collector
from lens_exporter.model.tallies import Tally

collector = Collector("Finished turns and approvals")

collector.counter(
    "lens_turns_finished_total",
    Tally.TURN_ENDINGS,
    "Turns that are over: `completed`, `failed`, `interrupted`, `limited` or `abandoned`. "
    'With `origin="subagent"`, the outcomes of subagents.',
)
collector.histogram("lens_turn_duration_seconds", Tally.TURN_DURATION, "Duration of finished turns, where known.")
collector.histogram(
    "lens_turn_cost_usd",
    Tally.TURN_COST,
    "Cash for the main task of finished turns that were metered. A subagent's turn is one of its own.",
)
collector.histogram("lens_turn_tool_calls", Tally.TURN_TOOL_CALLS, "Tool calls asked for in finished turns.")
collector.counter("lens_approvals_total", Tally.APPROVALS, "Decisions on tool calls that needed approval.")
