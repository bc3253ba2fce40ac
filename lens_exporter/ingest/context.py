"""Book the weight of tool results in the context."""

from collections import defaultdict
from collections.abc import Callable

from msgspec import msgpack

from lens_exporter.common.clock import DAY
from lens_exporter.ingest.subscriptions import SubscriptionMarker
from lens_exporter.judge.context_weight import CHARS_PER_TOKEN, ContextWeight, price_weight
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.profiles import Profile
from lens_exporter.model.tallies import Tally
from lens_exporter.model.usage import Pricer, Recorded, Route

_PARTS = ("direct", "carried")
_pack, _unpack = msgpack.Encoder().encode, msgpack.Decoder(dict[str, int]).decode


class ContextMeter:
    """One session's tool results within one batch. Each later reply carries them, until a compaction."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.replies = 0
        self._held = _unpack(session.context) if session.context else {}
        self.direct: dict[str, int] = {}
        self.carried: dict[str, int] = {}

    def add(self, tool: str, size: int) -> None:
        self._held[tool] = self._held.get(tool, 0) + size
        self.direct[tool] = self.direct.get(tool, 0) + size
        # `close` charges each result for all of the batch's replies, so take off those that came before this one.
        self.carried[tool] = self.carried.get(tool, 0) - size * self.replies

    def compact(self) -> None:
        self.close()
        self._held = {}

    def close(self) -> None:
        for tool, size in self._held.items():
            self.carried[tool] = self.carried.get(tool, 0) + size * self.replies
        self.replies = 0
        self.session.context = _pack(self._held) if self._held else None


def book_context(
    ledger: Ledger, pricer: Pricer, profile: Profile, meters: list[ContextMeter], labels: Callable[[str], str]
) -> None:
    """`labels` gives a tool's label."""
    by_terms: dict[tuple[Route, float], dict[str, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0, 0]))
    subscriptions = SubscriptionMarker(ledger, pricer, profile)
    for meter in meters:
        meter.close()
        session = meter.session
        route = Route(session.model, session.provider, session.is_on_plan)
        route = subscriptions.marked(route, Recorded.ESTIMATED, session.active_at)
        by_tool = by_terms[route, session.key.started_at // DAY * DAY]
        for tool, carried in meter.carried.items():
            sizes = by_tool[tool]
            sizes[0] += meter.direct.get(tool, 0)
            sizes[1] += carried
    for (route, day), by_tool in by_terms.items():
        terms = pricer.terms(profile, route, day) if by_tool else None
        for tool, sizes in by_tool.items():
            weight, label = ContextWeight(sizes[0] / CHARS_PER_TOKEN, sizes[1] / CHARS_PER_TOKEN), labels(tool)
            for part, tokens in zip(_PARTS, weight, strict=True):
                ledger.counters.add(profile.name, Tally.CONTEXT_TOKENS, (label, part), tokens)
            if terms and (cost := price_weight(weight, *terms)):
                for part, usd in zip(_PARTS, cost, strict=True):
                    ledger.counters.add(profile.name, Tally.CONTEXT_PRICE, (label, part), usd)
