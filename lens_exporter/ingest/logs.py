"""Follow one profile's `agent.log` through its rotations."""

from collections.abc import Iterator
from datetime import tzinfo

from lens_exporter.common.clock import DAY, QUARTER, Clock
from lens_exporter.common.errors import SourceError
from lens_exporter.ingest.log_events import EventBatch
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.logs import LogCursor
from lens_exporter.model.profiles import HomeNameOf, Profile
from lens_exporter.model.tallies import Source, Tally
from lens_exporter.sources.hermes.log_grammar import parse_lines
from lens_exporter.sources.hermes.log_tail import Chunk, LogFile, Position, list_logs, read_chunk
from lens_exporter.sources.hermes.log_time import log_time, zone_error

_REPEAT_MILLISECONDS = 2_000
_TYPICAL_LINE_BYTES = 180
_SPARE_CURSORS = 8
_FRESH_SECONDS = QUARTER
UNREAD_REASONS = ("unknown_format", "oversized")


class LogFollower:
    def __init__(self, ledger: Ledger, clock: Clock, profile: Profile) -> None:
        self._ledger, self._clock, self._profile = ledger, clock, profile
        self._cursors = {Position(*cursor.position): cursor for cursor in ledger.logs.cursors(profile.name)}
        self._listed: list[LogFile] = []
        self._offsets: dict[LogFile, int] = {}
        self._finished: set[LogFile] = set()
        self._survey_error: SourceError | None = None
        self.zone_error = 0.0  # seconds that new lines are ahead of the clock, if a wrong time zone explains it

    @property
    def is_caught_up(self) -> bool:
        return self._survey_error is None and self._finished.issuperset(self._listed)

    @property
    def remaining(self) -> int:
        """Roughly, in lines."""
        unfinished = [log for log in self._listed if log not in self._finished]
        return sum(log.state.size - self._offsets.get(log, 0) for log in unfinished) // _TYPICAL_LINE_BYTES

    def survey(self) -> None:
        """List the files and their sizes. Call it before reading the stores, so that each line's session is known."""
        try:
            self._listed, self._survey_error = list_logs(self._profile.home), None
        except SourceError as error:
            self._listed, self._survey_error = [], error
        self._finished &= {*self._listed}
        self._offsets = {log: offset for log, offset in self._offsets.items() if log in self._listed}

    def poll(self, zone: tzinfo | None, home_name_of: HomeNameOf) -> Iterator[None]:
        """Yields after each committed chunk. It can be dropped at any yield."""
        if self._survey_error:
            raise self._survey_error
        for log in self._listed:
            while log not in self._finished:
                chunk = read_chunk(log, self._cursors)
                if chunk is None or not chunk.text:
                    self._finished.add(log)
                    break
                self._book(log, chunk, zone, home_name_of)
                self._offsets[log] = min(chunk.end.offset, log.state.size)
                if chunk.end.offset < log.state.size:
                    yield
                else:
                    self._finished.add(log)

    def finish_import(self) -> None:
        ledger, profile = self._ledger, self._profile.name
        with ledger.batch():
            for reason in UNREAD_REASONS:
                ledger.counters.add(profile, Tally.UNREAD_LINES, (reason,), 0)
            ledger.profiles.mark_imported(profile, Source.LOG)

    def _book(self, log: LogFile, chunk: Chunk, zone: tzinfo | None, home_name_of: HomeNameOf) -> None:
        ledger, owner = self._ledger, self._profile.name
        latest = max((cursor.not_before for cursor in self._cursors.values()), default=0)
        cursor = self._cursors[chunk.start] if chunk.start else LogCursor(chunk.end, not_before=latest)
        events, unread, may_continue, last_stamp = parse_lines(chunk.text, cursor.may_continue)
        not_before, repeats_stamp, repeats = cursor.not_before, cursor.repeats_stamp, dict(cursor.repeats)
        now, modified = self._clock.time(), log.state.modified
        horizon = max(now, modified) + 2 * DAY  # a wrong zone is off by 26 hours at most

        with ledger.batch():
            batch = EventBatch(ledger, owner, now, {event.session for event in events if event.session}, home_name_of)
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
                batch.add(event, occurrence, at)
            batch.write()
            ledger.counters.add(owner, Tally.UNREAD_LINES, ("unknown_format",), unread)
            ledger.counters.add(owner, Tally.UNREAD_LINES, ("oversized",), chunk.oversized)

            if chunk.end.offset >= log.state.size:
                not_before = max(not_before, min(modified, now))
            cursors = {position: each for position, each in self._cursors.items() if position != chunk.start}
            cursors[chunk.end] = LogCursor(chunk.end, not_before, may_continue, repeats_stamp, (*repeats.items(),))
            # Drop the cursors that moved longest ago: their files have rotated away.
            cursors = dict([*cursors.items()][-len(self._listed) - _SPARE_CURSORS :])
            ledger.logs.save_cursors(owner, cursors.values())
        self._cursors = cursors
        if last_stamp and chunk.end.offset == log.state.size and abs(now - modified) < _FRESH_SECONDS:
            self.zone_error = zone_error(log_time(last_stamp, zone, modified, modified), modified)
