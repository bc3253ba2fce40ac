"""The turns of a thread that are not settled yet, as they stand now."""

from collections.abc import Collection
from functools import partial

from lens_exporter.judge.turns import Span, Surroundings, resolve_turns
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.transcripts import OpenCall


def resolve_threads(ledger: Ledger, profile: str, threads: Collection[int], now: float) -> dict[int, list[Span]]:
    stored, marks = ledger.turns.unsettled(profile, threads), ledger.turns.marks(threads)
    return {
        thread: resolve_turns(stored[thread], marks[thread], now, partial(_surroundings, ledger, thread))
        for thread in threads
        if stored[thread] or marks[thread]
    }


def awaited_calls(ledger: Ledger, thread: int, span: Span) -> list[OpenCall]:
    """The calls of the turn's latest reply that have no result yet, in the order asked."""
    if span.stored is None:
        return []
    calls = ledger.transcripts.open_calls(ledger.activity.thread_tip(thread).id)
    return [call for call in calls if call.message == span.stored.last_reply]


def _surroundings(ledger: Ledger, thread: int, span: Span) -> Surroundings:
    tip = ledger.activity.thread_tip(thread)
    ended_at = None if tip.end_reason == "compression" else tip.ended_at  # its continuation may not be read yet
    return Surroundings(ledger.activity.family_active_at(thread), ended_at, bool(awaited_calls(ledger, thread, span)))
