"""Label values that several layers share."""

UNKNOWN = "unknown"
MAIN_TASK = "main"
SUBAGENT = "subagent"  # a source
