"""The turns of a chain that are not settled yet, as they stand now."""

from collections.abc import Collection
from functools import partial

from lens_exporter.judge.turns import Span, Surroundings, resolve_turns
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.transcripts import OpenCall


def resolve_chains(ledger: Ledger, profile: str, chains: Collection[int], now: float) -> dict[int, list[Span]]:
    stored, turn_events = ledger.turns.unsettled(profile, chains), ledger.turns.events(chains)
    return {
        chain: resolve_turns(stored[chain], turn_events[chain], now, partial(_surroundings, ledger, chain))
        for chain in chains
        if stored[chain] or turn_events[chain]
    }


def awaited_calls(ledger: Ledger, chain: int, span: Span) -> list[OpenCall]:
    """The calls of the turn's latest reply that have no result yet, in the order asked."""
    if span.stored is None:
        return []
    calls = ledger.transcripts.open_calls(ledger.activity.chain_tip(chain).id)
    return [call for call in calls if call.message == span.stored.last_reply]


def _surroundings(ledger: Ledger, chain: int, span: Span) -> Surroundings:
    tip = ledger.activity.chain_tip(chain)
    ended_at = None if tip.end_reason == "compression" else tip.ended_at  # its continuation may not be read yet
    return Surroundings(ledger.activity.family_active_at(chain), ended_at, bool(awaited_calls(ledger, chain, span)))
