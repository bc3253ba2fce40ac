"""Book the usage of a page of sessions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from lens_exporter.facts import LANES, Amounts, Billing, Pricer, Profile, StoredSession, Tally, UsageKind
from lens_exporter.hermes.cells import digest_text
from lens_exporter.hermes.sessions import decode_session, session_key
from lens_exporter.hermes.store import SessionRows
from lens_exporter.ingest.dating import Interval, call_times, split
from lens_exporter.ingest.increases import measure
from lens_exporter.ingest.sessions import register
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.profiles import StoreCursor
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.usage import RECENT_SECONDS, Booking


class UsageBatch:
    """Use it within a ledger batch."""

    def __init__(self, ledger: Ledger, pricer: Pricer, profile: Profile, cursor: StoreCursor, now: float) -> None:
        self._ledger, self._pricer, self._profile, self._cursor, self._now = (ledger, pricer, profile, cursor, now)
        self._bookings: list[Booking] = []
        self._list_priced: set[UsageKind] = set()

    def book(self, page: Iterable[SessionRows], horizon: float) -> set[int]:
        """Returns the ledger's ids of all the sessions on the page."""
        ledger, profile = self._ledger, self._profile.name
        unchanged, changed = set(), []
        for rows in page:
            digest = digest_text(repr(rows))
            holding = ledger.sessions.holding(profile, session_key(rows))
            same_store = holding is not None and holding.generation == self._cursor.generation
            if holding and same_store and holding.digest == digest and not holding.has_unbooked_replies:
                unchanged.add(holding.session)
            else:
                changed.append((decode_session(rows, horizon), digest, same_store))

        sessions = register(ledger, profile, [stored for stored, _, _ in changed])
        for stored, digest, same_store in changed:
            self._measure(sessions[stored.key], stored, digest, same_store)
        ledger.sessions.save(sessions.values())
        ledger.usage.book(profile, self._bookings, self._now)
        by_kind = defaultdict(list)
        for booking in self._bookings:
            by_kind[booking.kind].append(booking)
        for kind, bookings in by_kind.items():
            self._count(kind, bookings)
        return unchanged | {session.id for session in sessions.values()}

    def _measure(self, session: Session, stored: StoredSession, digest: int, same_store: bool) -> None:
        ledger, profile, cursor, now = self._ledger, self._profile.name, self._cursor, self._now
        earlier = ledger.sessions.marks(profile, session.id)
        increases, marks, session.high = measure(stored, earlier, session.high, same_store=same_store)
        # A bad cell is counted when it is first met, not each time that its session changes.
        if (new_bad_cells := stored.bad_cells - (earlier.bad_cells if earlier else 0)) > 0:
            ledger.counters.add(profile, Tally.SKIPPED, ("bad_cell",), new_bad_cells)
        ledger.sessions.save_marks(profile, session.id, cursor.generation, digest, marks)

        # Taken even with no increase: these replies' usage is then booked already, or has its own stamp.
        replies = ledger.transcripts.take_replies(profile, session.id)
        watched = Interval(min(cursor.swept_at, now), now) if same_store and cursor.swept_at else None
        project = session.project or session.source
        for increase in increases:
            route, task, recorded = increase.row.route, increase.row.task, increase.recorded
            points = call_times(increase, stored, replies, watched, session.active_at)
            if watched:
                session.active_at = max(session.active_at, points[-1].at)
            for at, used in split(increase.used, points, now - RECENT_SECONDS):
                billing, basis, usd = self._pricer.charge(self._profile, route, recorded, used, at)
                kind = UsageKind(route, task, session.source, project, recorded, billing, basis)
                self._bookings.append(Booking(session.id, kind, at, used, usd or 0.0))
                if billing is not Billing.METERED and usd is not None:
                    self._list_priced.add(kind)

    def _count(self, kind: UsageKind, bookings: Sequence[Booking]) -> None:
        profile, admit = self._profile.name, self._ledger.labels.admit
        used = Amounts._make(map(sum, zip(*[booking.used for booking in bookings], strict=True)))
        charged = sum([booking.charged for booking in bookings])
        route = admit(profile, "model", kind.route.model), admit(profile, "provider", kind.route.provider)
        work = (*route, admit(profile, "source", kind.source), admit(profile, "task", kind.task))
        project = admit(profile, "project", kind.project)

        add = self._ledger.counters.add
        add(profile, Tally.MODEL_CALLS, work, used.calls)
        add(profile, Tally.REASONING_TOKENS, route, used.reasoning)
        for lane, tokens in zip(LANES, used.lanes(), strict=True):
            add(profile, Tally.TOKENS, (*work, kind.billing.value, lane), tokens)
            add(profile, Tally.PROJECT_TOKENS, (project, lane), tokens)
        if kind.billing is Billing.METERED:
            add(profile, Tally.COST, (*work, kind.basis), charged)
            add(profile, Tally.PROJECT_COST, (project,), charged)
        elif kind in self._list_priced:
            add(profile, Tally.LIST_PRICE, (*route, kind.billing.value), charged)
