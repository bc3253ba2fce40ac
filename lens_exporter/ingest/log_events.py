"""Book one chunk of log events: latency, errors, fallbacks, tool durations, and the starts and ends of turns."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from lens_exporter.common.clock import DAY, MINUTE
from lens_exporter.ingest.answers import ChatEventBatch
from lens_exporter.ingest.api_results import ApiResultBatch
from lens_exporter.ingest.gateways import GATEWAY_KINDS, book_gateway_lines
from lens_exporter.ingest.unstored import LoggedCallBatch
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.logs import PlacedEvent
from lens_exporter.ledger.sessions import Holder
from lens_exporter.model.logs import ErrorKind, LogEvent, LogKind
from lens_exporter.model.names import MAIN_TASK, UNKNOWN
from lens_exporter.model.profiles import HomeNameOf
from lens_exporter.model.tallies import Tally

_API_CALL, _TOOL = LogKind.API_CALL, LogKind.TOOL  # looking a member up is slow in Python 3.11
_MESSAGE = LogKind.MESSAGE
_TURN_KINDS = frozenset([LogKind.TURN_START, LogKind.TURN_END, LogKind.REVIEW_START])


class EventBatch:
    """Use it within a ledger batch, and end with `write`. `sessions` are the ids that its events name."""

    def __init__(
        self, ledger: Ledger, owner: str, now: float, sessions: Collection[str], home_name_of: HomeNameOf
    ) -> None:
        self._ledger, self._no_session, self._now = ledger, Holder(owner, 0, 0, 0), now
        # A line from the future was read in the wrong zone, and says nothing of when the session was at work.
        self._timed_until = now + MINUTE
        self._holders = ledger.sessions.holders_in_home(sessions, owner, home_name_of)
        self._expired_until = ledger.logs.expired_until()
        self._placed: list[PlacedEvent] = []
        self._latencies: dict[tuple[str, str, str], list[float]] = defaultdict(list)
        self._durations: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._results = ApiResultBatch(ledger)
        self._gateway_lines: list[tuple[LogEvent, float]] = []
        self._chats = ChatEventBatch(ledger, owner)
        self._calls = LoggedCallBatch(ledger, owner, now, self._holders.values())
        self._active: dict[Holder, float] = {}
        self._turn_events: list[tuple[int, float, LogKind, int, str]] = []

    def add(self, event: LogEvent, occurrence: int, at: float) -> None:
        if event.stamp <= self._expired_until:
            return
        if event.kind in GATEWAY_KINDS:
            self._gateway_lines.append((event, at))
            self._chats.add(event, at, self._no_session)
            return
        if event.kind is _MESSAGE:
            self._gateway_lines.append((event, at))
        holders = self._holders[event.session] if event.session else ()
        holder = holders[0] if len(holders) == 1 else self._choose(holders, at)
        is_timed = holder.session and at <= self._timed_until
        if is_timed:
            self._active[holder] = at
        if holder.session and event.kind in _TURN_KINDS:
            self._calls.note_turn(holder.chain, event.kind)
        self._placed.append(PlacedEvent(event, occurrence, at, holder, holder.chain in self._calls.in_review))
        if is_timed and event.kind in _TURN_KINDS:
            self._turn_events.append((holder.chain, at, event.kind, event.digest, event.detail))

    def _count(self, new: Sequence[PlacedEvent]) -> None:
        recent = self._now - DAY
        for each in new:
            event, at, holder = each.event, each.at, each.holder
            kind, profile = event.kind, holder.profile
            self._chats.add(event, at, holder)
            if kind is _API_CALL:
                self._latencies[profile, event.name, event.provider].append(event.seconds)
                self._results.add_success(holder, event.name, at, event.seconds)
                self._calls.add(each)
            elif kind is _TOOL:
                self._durations[profile, event.name].append(event.seconds)
                # Before 0.18, only the log has a running turn's calls.
                if recent < at <= self._timed_until and holder.session:
                    self._turn_events.append((holder.chain, at, kind, event.digest, ""))
            elif kind is LogKind.API_ERROR:
                self._add_error(event, holder, at)
            elif kind is LogKind.FALLBACK:
                self._ledger.counters.add(profile, Tally.FALLBACKS, (self._admit(profile, "model", event.name),))
                if event.name != UNKNOWN:  # a cron job's fallback does not name the model that it left
                    self._results.add_fallback(holder, event.name, at)
            elif kind is LogKind.RECOVERY:
                self._ledger.counters.add(profile, Tally.API_RECOVERIES, (str(event.detail),))

    def _choose(self, holders: Sequence[Holder], at: float) -> Holder:
        """One process can log for several profiles, so a line belongs to the profile that has its session."""
        owner = self._no_session.profile
        return min(
            holders,
            key=lambda each: (each.started_at > at + MINUTE, -each.started_at, each.profile != owner),
            default=self._no_session,
        )

    def write(self) -> None:
        self._count(self._ledger.logs.add(self._placed))
        self._ledger.sessions.mark_active(self._active)
        self._ledger.work.ask_to_judge({holder.session for holder in self._active})
        self._results.write()
        book_gateway_lines(self._ledger, self._no_session.profile, self._gateway_lines, self._now)
        self._chats.write()
        self._calls.write()
        self._ledger.turns.add_events(self._turn_events)
        for (profile, model, provider), seconds in self._latencies.items():
            self._observe_route(profile, model, provider, seconds)
        for (profile, tool), seconds in self._durations.items():
            self._ledger.counters.observe(profile, Tally.TOOL_DURATION, (self._admit(profile, "tool", tool),), seconds)

    def _add_error(self, event: LogEvent, holder: Holder, at: float) -> None:
        profile, session = holder.profile, self._ledger.sessions.get(holder.session) if holder.session else None
        model, provider = event.name, event.provider
        if not model and session:  # an invalid response is logged without its route
            model, provider = session.model, session.provider
        self._results.add_error(holder, model, at, str(event.detail))
        route = self._observe_route(profile, model, provider, [])
        self._ledger.counters.add(profile, Tally.API_ERRORS, (*route, str(event.detail)))
        source = self._admit(profile, "source", session.source if session else UNKNOWN)
        self._ledger.counters.add(profile, Tally.MODEL_CALLS, (*route, source, MAIN_TASK), 0)

    def _observe_route(self, profile: str, model: str, provider: str, latencies: list[float]) -> tuple[str, str]:
        """An error rate needs both families, so each route gets its series in both."""
        route = self._admit(profile, "model", model), self._admit(profile, "provider", provider)
        self._ledger.counters.observe(profile, Tally.API_LATENCY, route, latencies)
        for kind in ErrorKind:
            self._ledger.counters.add(profile, Tally.API_ERRORS, (*route, kind.value), 0)
        self._ledger.counters.add(profile, Tally.FALLBACKS, route[:1], 0)
        return route

    def _admit(self, profile: str, label: str, value: str) -> str:
        return self._ledger.labels.admit(profile, label, value)
