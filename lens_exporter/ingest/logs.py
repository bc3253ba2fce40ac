"""Follow one profile's `agent.log`, and book latency, errors, fallbacks and tool durations."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import tzinfo
from functools import cache

from lens_exporter.errors import SourceError
from lens_exporter.facts import (
    DAY,
    MAIN_TASK,
    MINUTE,
    UNKNOWN,
    Clock,
    ErrorKind,
    LogEvent,
    LogKind,
    Profile,
    Source,
    Tally,
)
from lens_exporter.hermes.log_grammar import parse_lines
from lens_exporter.hermes.log_tail import Chunk, LogFile, Position, list_logs, read_chunk
from lens_exporter.hermes.log_time import log_time
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.logs import LogCursor

_REPEAT_MILLISECONDS = 2_000
_TYPICAL_LINE_BYTES = 180
_SPARE_CURSORS = 8
_API_CALL, _TOOL = LogKind.API_CALL, LogKind.TOOL  # looking a member up is slow in Python 3.11
UNREAD_REASONS = ("unknown_format", "oversized")


class LogFollower:
    def __init__(self, ledger: Ledger, clock: Clock, profile: Profile) -> None:
        self._ledger, self._clock, self._profile = ledger, clock, profile
        self._cursors = {Position(*cursor.position): cursor for cursor in ledger.logs.cursors(profile.name)}
        self._listed: list[LogFile] = []
        self._offsets: dict[LogFile, int] = {}
        self._finished: set[LogFile] = set()
        self._survey_error: SourceError | None = None

    @property
    def is_caught_up(self) -> bool:
        return self._survey_error is None and self._finished.issuperset(self._listed)

    @property
    def remaining(self) -> int:
        """Roughly, in lines."""
        unfinished = [log for log in self._listed if log not in self._finished]
        return sum(log.state.size - self._offsets.get(log, 0) for log in unfinished) // _TYPICAL_LINE_BYTES

    def survey(self) -> None:
        """Fix how far `poll` will read. Done before the stores are read, it makes each line's session known."""
        try:
            self._listed, self._survey_error = list_logs(self._profile.home), None
        except SourceError as error:
            self._listed, self._survey_error = [], error
        self._finished &= {*self._listed}
        self._offsets = {log: offset for log, offset in self._offsets.items() if log in self._listed}

    def poll(self, zone: tzinfo | None) -> Iterator[None]:
        """Yields after each committed chunk. It can be dropped at any yield."""
        if self._survey_error:
            raise self._survey_error
        for log in self._listed:
            while log not in self._finished:
                chunk = read_chunk(log, self._cursors)
                if chunk and chunk.text:
                    self._book(log, chunk, zone)
                    self._offsets[log] = min(chunk.end.offset, log.state.size)
                if chunk and chunk.text and chunk.end.offset < log.state.size:
                    yield
                else:
                    self._finished.add(log)

    def finish_import(self) -> None:
        ledger, profile = self._ledger, self._profile.name
        with ledger.batch():
            for reason in UNREAD_REASONS:
                ledger.counters.add(profile, Tally.UNREAD_LINES, (reason,), 0)
            ledger.profiles.mark_imported(profile, Source.LOG)

    def _book(self, log: LogFile, chunk: Chunk, zone: tzinfo | None) -> None:
        ledger, owner = self._ledger, self._profile.name
        latest = max((cursor.not_before for cursor in self._cursors.values()), default=0)
        cursor = self._cursors[chunk.start] if chunk.start else LogCursor(chunk.end, not_before=latest)
        events, unread, may_continue = parse_lines(chunk.text, cursor.may_continue)
        not_before, repeats_stamp, repeats = cursor.not_before, cursor.repeats_stamp, dict(cursor.repeats)
        now, modified = self._clock.time(), log.state.modified
        horizon = max(now, modified) + 2 * DAY  # a wrong zone is off by 26 hours at most

        with ledger.batch():
            batch, expired_until = _EventBatch(ledger, owner), ledger.logs.expired_until()
            for event in events:
                stamp = event.stamp
                at = log_time(stamp, zone, not_before, modified)
                if at > horizon:
                    unread += 1
                    continue
                not_before = at
                # Identical lines share a stamp, so only the last moments need remembering.
                if not -_REPEAT_MILLISECONDS <= stamp - repeats_stamp <= _REPEAT_MILLISECONDS:
                    repeats_stamp, repeats = stamp, {}
                occurrence = repeats[event.digest] = repeats.get(event.digest, -1) + 1
                profile, session = batch.holder(event.session, at)
                if stamp > expired_until and ledger.logs.add(event, occurrence, at, profile, session):
                    batch.add(event, profile, session, at if at < now else now)
            batch.write()
            ledger.counters.add(owner, Tally.UNREAD_LINES, ("unknown_format",), unread)
            ledger.counters.add(owner, Tally.UNREAD_LINES, ("oversized",), chunk.oversized)

            if chunk.end.offset >= log.state.size:
                not_before = max(not_before, min(modified, now))
            cursors = {position: each for position, each in self._cursors.items() if position != chunk.start}
            cursors[chunk.end] = LogCursor(chunk.end, not_before, may_continue, repeats_stamp, (*repeats.items(),))
            # Those of files that rotated away are the longest untouched.
            cursors = dict([*cursors.items()][-len(self._listed) - _SPARE_CURSORS :])
            ledger.logs.save_cursors(owner, cursors.values())
        self._cursors = cursors


class _EventBatch:
    def __init__(self, ledger: Ledger, owner: str) -> None:
        self._ledger, self._owner = ledger, owner
        self._holders = cache(ledger.sessions.holders)
        self._latencies: dict[tuple[str, str, str], list[float]] = defaultdict(list)
        self._durations: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._active: dict[int, float] = {}

    def holder(self, hermes_id: str | None, at: float) -> tuple[str, int]:
        """One process can log for several profiles, so a line belongs to the profile that has its session."""
        holders = self._holders(hermes_id) if hermes_id else None
        if not holders:
            return self._owner, 0
        if len(holders) > 1:
            holders = sorted(holders, key=lambda each: (each[1] > at + MINUTE, -each[1], each[2] != self._owner))
        return holders[0][2], holders[0][0]

    def add(self, event: LogEvent, profile: str, session: int, at: float) -> None:
        if event.kind is _API_CALL:
            self._latencies[profile, event.name, event.provider].append(event.seconds)
            if session:
                self._active[session] = at
        elif event.kind is _TOOL:
            self._durations[profile, event.name].append(event.seconds)
        elif event.kind is LogKind.API_ERROR:
            self._add_error(event, profile, session)
        elif event.kind is LogKind.FALLBACK:
            self._ledger.counters.add(profile, Tally.FALLBACKS, (self._admit(profile, "model", event.name),))
        else:
            self._ledger.counters.add(profile, Tally.API_RECOVERIES, (str(event.detail),))

    def write(self) -> None:
        self._ledger.sessions.mark_active(self._active.items())
        for (profile, model, provider), seconds in self._latencies.items():
            self._observe_route(profile, model, provider, seconds)
        for (profile, tool), seconds in self._durations.items():
            self._ledger.counters.observe(profile, Tally.TOOL_DURATION, (self._admit(profile, "tool", tool),), seconds)

    def _add_error(self, event: LogEvent, profile: str, session_id: int) -> None:
        session = self._ledger.sessions.get(session_id) if session_id else None
        model, provider = event.name, event.provider
        if not model and session:  # an invalid response is logged without its route
            model, provider = session.model, session.provider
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
