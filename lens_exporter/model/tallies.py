"""The all-time totals that the ledger keeps. Their names are stored in it, so a name never changes its meaning."""

from enum import StrEnum
from functools import cached_property
from typing import Self


class Source(StrEnum):
    """Where a tally comes from. A profile's tallies are served only after the source's history has been read."""

    STORE = "store"
    LOG = "log"
    TURNS = "turns"
    CRON = "cron"
    TASKS = "tasks"
    KANBAN = "kanban"


class Early(StrEnum):
    """What a store's first import books ahead of the rest, in this order."""

    WORK = "work"  # the usage of the sessions that were active in the last hour
    USAGE = "usage"  # that of all sessions


class Tally(StrEnum):
    """An all-time total: its stored name, which begins with its source, and the names of its labels.

    Code passes label values as a tuple, in the order given here. The ledger stores them by name.
    """

    labels: tuple[str, ...]

    def __new__(cls, stored_name: str, labels: str = "") -> Self:
        tally = str.__new__(cls, stored_name)
        tally._value_ = stored_name
        tally.labels = tuple(labels.split())
        return tally

    TOKENS = "store.tokens", "model provider source task billing lane"
    REASONING_TOKENS = "store.reasoning_tokens", "model provider"
    MODEL_CALLS = "store.model_calls", "model provider source task"
    COST = "store.cost", "model provider source task basis"
    LIST_PRICE = "store.list_price", "model provider billing"
    PROJECT_TOKENS = "store.project_tokens", "project lane"
    PROJECT_COST = "store.project_cost", "project"
    TEAM_TOKENS = "store.team_tokens", "team lane"
    TEAM_COST = "store.team_cost", "team"
    TEAM_LIST_PRICE = "store.team_list_price", "team"
    SESSIONS = "store.sessions", "source"
    TURNS = "store.turns", "source origin"
    COMPRESSIONS = "store.compressions", ""
    TOOL_CALLS = "store.tool_calls", "tool group"
    TOOL_FAILURES = "store.tool_failures", "tool group"
    TOOL_DENIALS = "store.tool_denials", "tool group"
    SKILLS = "store.skills", "skill action"
    CONTEXT_TOKENS = "store.context_tokens", "tool part"
    CONTEXT_PRICE = "store.context_price", "tool part"
    APPROVALS = "store.approvals", "decision"
    CRON_COST = "store.cron_cost", "cron_job"
    CRON_TOKENS = "store.cron_tokens", "cron_job"
    SKIPPED = "store.skipped", "reason"
    FOLDED = "store.folded", "label"
    API_LATENCY = "log.api_latency", "model provider"
    API_ERRORS = "log.api_errors", "model provider kind"
    API_RECOVERIES = "log.api_recoveries", "method"
    FALLBACKS = "log.fallbacks", "model"
    TOOL_DURATION = "log.tool_duration", "tool"
    MESSAGES = "log.messages", "platform"
    ANSWERED = "log.answered", "platform"
    UNANSWERED = "log.unanswered", "platform reason"
    NO_ANSWER_OWED = "log.no_answer_owed", "platform reason"
    ANSWER_WAIT = "log.answer_wait", "platform"
    UNREAD_LINES = "log.unread_lines", "reason"
    TURN_ENDINGS = "turns.endings", "origin outcome"
    TURN_DURATION = "turns.duration", "origin"
    TURN_COST = "turns.cost", "origin"
    TURN_TOOL_CALLS = "turns.tool_calls", "origin"
    CRON_RUNS = "cron.runs", "cron_job"
    CRON_FAILURES = "cron.failures", "cron_job"
    KANBAN_RUNS = "kanban.runs", "outcome"

    @cached_property
    def source(self) -> Source:
        return Source(self.partition(".")[0])


# Part of the ledger's format: changing a bound needs a migration.
BUCKETS: dict[Tally, tuple[float, ...]] = {
    Tally.API_LATENCY: (0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 900, 3600),
    Tally.TOOL_DURATION: (0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600),
    Tally.ANSWER_WAIT: (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600),
    Tally.TURN_DURATION: (5, 15, 30, 60, 120, 300, 900, 1800, 3600),
    Tally.TURN_COST: (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10),
    Tally.TURN_TOOL_CALLS: (0, 2, 5, 10, 20, 40, 80, 160),
}
