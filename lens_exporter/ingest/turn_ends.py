"""Settle the turns that are over, and count each once: its ending, duration, cost and tool calls."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from operator import itemgetter

from lens_exporter.common.clock import DAY, Clock
from lens_exporter.judge.turns import Span
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.session_chains import resolve_chains
from lens_exporter.model.tallies import Source, Tally
from lens_exporter.model.turns import Ending, Origin, Turn

_PAGE = 1_000
_INSTANT = 1e-4
_GRACE_SECONDS = 3  # for the other source's word on the end, and for the last call's usage


class TurnSettler:
    """Run it only when the store and the log have been read to their ends."""

    def __init__(self, ledger: Ledger, clock: Clock, profile: str) -> None:
        self._ledger, self._clock, self._profile = ledger, clock, profile

    def poll(self) -> Iterator[None]:
        """Yields after each committed page. It can be dropped at any yield."""
        ledger, profile, after = self._ledger, self._profile, 0
        while chains := ledger.turns.unsettled_chains(profile, after, _PAGE):
            now = self._clock.time()
            spans = resolve_chains(ledger, profile, chains, now)
            if any(span.stored and _is_due(span, now) for each in spans.values() for span in each):
                with ledger.batch():
                    self._settle(spans, now)
                if len(chains) == _PAGE:
                    yield
            after = chains[-1]
        if (profile, Source.TURNS) not in ledger.profiles.imported():
            with ledger.batch():
                ledger.profiles.mark_imported(profile, Source.TURNS)

    def _settle(self, spans: Mapping[int, Sequence[Span]], now: float) -> None:
        ledger = self._ledger
        cash_per_call = ledger.usage.cash_per_call(spans)
        counts, settled, used_events = _Counts(), [], {}
        for chain, of_chain in spans.items():
            recent_cash = _ChainCash(ledger, chain)
            for span, next_start in zip(of_chain, [*[each.started_at for each in of_chain[1:]], inf], strict=True):
                if not _is_due(span, now):
                    break
                if (turn := span.stored) is None:
                    continue  # its rows may yet come
                if not turn.is_counted:
                    if span.started_at > now - DAY:
                        cash = recent_cash.between(self._spending_start(turn, span), next_start)
                    else:  # only the last day's usage is kept by call
                        cash = cash_per_call[chain] * turn.replies if chain in cash_per_call else None
                    counts.add(turn, span, cash if turn.replies else None)
                turn.started_at, turn.ended_at, turn.ending = span.started_at, span.closed_at, span.ending
                turn.is_counted = True
                used_events[chain] = chain, min(span.last_at + _INSTANT, next_start), span.review_at
                settled.append(turn)
        ledger.turns.save(self._profile, settled)
        ledger.turns.drop_events(used_events.values())
        counts.write(ledger, self._profile)

    def _spending_start(self, turn: Turn, span: Span) -> float:
        """Before 0.18, an unlogged turn's calls are booked before any of its rows is stamped."""
        if span.duration is not None or span.abandoned_at:
            return span.started_at
        previous = self._ledger.turns.latest(turn.chain, turn.at - _INSTANT)
        return previous.last_at + _INSTANT if previous else 0


def _is_due(span: Span, now: float) -> bool:
    return span.ending is not None and span.closed_at + _GRACE_SECONDS <= now


class _ChainCash:
    """Reads a chain's calls once for all its turns, as each query has to walk the whole chain."""

    def __init__(self, ledger: Ledger, chain: int) -> None:
        self._usage, self._chain = ledger.usage, chain
        self._read_from = inf
        self._calls: list[tuple[float, float]] = []

    def between(self, start: float, end: float) -> float | None:
        """None where no call in [start, end) was metered."""
        if start < self._read_from:
            self._read_from, self._calls = start, self._usage.chain_cash(self._chain, start)
        first, stop = (bisect_left(self._calls, at, key=itemgetter(0)) for at in (start, end))
        return sum(cash for _, cash in self._calls[first:stop]) if first < stop else None


class _Counts:
    def __init__(self) -> None:
        self._endings: dict[Origin, list[Ending | None]] = defaultdict(list)
        self._durations: dict[Origin, list[float]] = defaultdict(list)
        self._costs: dict[Origin, list[float]] = defaultdict(list)
        self._tool_calls: dict[Origin, list[float]] = defaultdict(list)

    def add(self, turn: Turn, span: Span, cash: float | None) -> None:
        self._endings[turn.origin].append(span.ending)
        self._tool_calls[turn.origin].append(turn.tool_calls)
        if (duration := span.duration) is not None:
            self._durations[turn.origin].append(duration)
        if cash is not None:
            self._costs[turn.origin].append(cash)

    def write(self, ledger: Ledger, profile: str) -> None:
        for origin, endings in self._endings.items():
            for ending in Ending:
                ledger.counters.add(profile, Tally.TURN_ENDINGS, (origin.value, ending.value), endings.count(ending))
        for tally, by_origin in [
            (Tally.TURN_DURATION, self._durations),
            (Tally.TURN_COST, self._costs),
            (Tally.TURN_TOOL_CALLS, self._tool_calls),
        ]:
            for origin, values in by_origin.items():
                ledger.counters.observe(profile, tally, (origin.value,), values)
