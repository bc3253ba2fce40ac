"""The all-time totals that the ledger keeps. It stores their values, so a value never changes its meaning."""

from enum import StrEnum


class Source(StrEnum):
    """Its tallies are served once its first import is whole."""

    STORE = "store"
    LOG = "log"
    TURNS = "turns"
    CRON = "cron"
    TASKS = "tasks"


class Tally(StrEnum):
    """An all-time total in the ledger. The metric that serves it names its labels."""

    TOKENS = "store.tokens"
    REASONING_TOKENS = "store.reasoning_tokens"
    MODEL_CALLS = "store.model_calls"
    COST = "store.cost"
    LIST_PRICE = "store.list_price"
    PROJECT_TOKENS = "store.project_tokens"
    PROJECT_COST = "store.project_cost"
    SESSIONS = "store.sessions"
    TURNS = "store.turns"
    COMPRESSIONS = "store.compressions"
    TOOL_CALLS = "store.tool_calls"
    TOOL_FAILURES = "store.tool_failures"
    TOOL_DENIALS = "store.tool_denials"
    SKILLS = "store.skills"
    CONTEXT_TOKENS = "store.context_tokens"
    CONTEXT_PRICE = "store.context_price"
    APPROVALS = "store.approvals"
    CRON_COST = "store.cron_cost"
    CRON_TOKENS = "store.cron_tokens"
    SKIPPED = "store.skipped"
    FOLDED = "store.folded"
    API_LATENCY = "log.api_latency"
    API_ERRORS = "log.api_errors"
    API_RECOVERIES = "log.api_recoveries"
    FALLBACKS = "log.fallbacks"
    TOOL_DURATION = "log.tool_duration"
    UNREAD_LINES = "log.unread_lines"
    TURN_ENDINGS = "turns.endings"
    TURN_DURATION = "turns.duration"
    TURN_COST = "turns.cost"
    TURN_TOOL_CALLS = "turns.tool_calls"
    CRON_RUNS = "cron.runs"
    CRON_FAILURES = "cron.failures"

    @property
    def source(self) -> Source:
        return Source(self.partition(".")[0])


# Part of the ledger's format: changing a bound needs a migration.
BUCKETS: dict[Tally, tuple[float, ...]] = {
    Tally.API_LATENCY: (0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 900, 3600),
    Tally.TOOL_DURATION: (0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600),
    Tally.TURN_DURATION: (5, 15, 30, 60, 120, 300, 900, 1800, 3600),
    Tally.TURN_COST: (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10),
    Tally.TURN_TOOL_CALLS: (0, 2, 5, 10, 20, 40, 80, 160),
}
