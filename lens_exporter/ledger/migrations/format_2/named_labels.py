"""Format 1 kept a counter's label values as a JSON list. Format 2 keeps a JSON object, sorted by name."""

import sqlite3

from msgspec import json

_FORMAT_1_LABELS = {
    "store.tokens": "model provider source task billing lane",
    "store.reasoning_tokens": "model provider",
    "store.model_calls": "model provider source task",
    "store.cost": "model provider source task basis",
    "store.list_price": "model provider billing",
    "store.project_tokens": "project lane",
    "store.project_cost": "project",
    "store.sessions": "source",
    "store.turns": "source origin",
    "store.compressions": "",
    "store.tool_calls": "tool group",
    "store.tool_failures": "tool group",
    "store.tool_denials": "tool group",
    "log.tool_duration": "tool",
    "store.skills": "skill action",
    "log.api_latency": "model provider",
    "log.api_errors": "model provider kind",
    "log.api_recoveries": "method",
    "log.fallbacks": "model",
    "turns.endings": "origin outcome",
    "turns.duration": "origin",
    "turns.cost": "origin",
    "turns.tool_calls": "origin",
    "store.approvals": "decision",
    "cron.runs": "cron_job",
    "cron.failures": "cron_job",
    "store.cron_cost": "cron_job",
    "store.cron_tokens": "cron_job",
    "store.context_tokens": "tool part",
    "store.context_price": "tool part",
    "store.skipped": "reason",
    "log.unread_lines": "reason",
    "store.folded": "label",
}


def name_the_labels(db: sqlite3.Connection) -> None:
    for profile, tally, labels in db.execute("SELECT profile, tally, labels FROM counters").fetchall():
        named = json.encode(_named(tally, json.decode(labels)), order="sorted").decode()
        db.execute(
            "UPDATE counters SET labels = ? WHERE (profile, tally, labels) = (?, ?, ?)", [named, profile, tally, labels]
        )
    for key, record in db.execute("SELECT key, value FROM meta WHERE key GLOB 'first_totals *'").fetchall():
        at, totals = json.decode(record)
        totals = [(tally, _named(tally, labels), value) for tally, labels, value in totals]
        db.execute("UPDATE meta SET value = ? WHERE key = ?", [json.encode((at, totals)), key])


def _named(tally: str, values: list[str]) -> dict[str, str] | list[str]:
    """Values that cannot be named stay a list, which every reader skips."""
    if tally not in _FORMAT_1_LABELS:
        return values
    names = _FORMAT_1_LABELS[tally].split()
    return dict(zip(names, values, strict=True)) if len(names) == len(values) else values
