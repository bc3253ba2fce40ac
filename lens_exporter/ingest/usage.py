"""Book the usage of a page of sessions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from lens_exporter.ingest.dating import Interval, call_times, split
from lens_exporter.ingest.increases import measure
from lens_exporter.ingest.sessions import count_for_job, register
from lens_exporter.ingest.subscriptions import SubscriptionMarker
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.model_work import SessionModel
from lens_exporter.ledger.profiles import StoreCursor
from lens_exporter.ledger.sessions import Baseline, Session
from lens_exporter.ledger.usage import RECENT_SECONDS, Booking
from lens_exporter.model.owners import NO_TEAM
from lens_exporter.model.profiles import Profile
from lens_exporter.model.sessions import SessionKey, StoredUsage
from lens_exporter.model.tallies import Tally
from lens_exporter.model.usage import LANES, Amounts, Billing, Pricer, UsageKind, added_up
from lens_exporter.sources.hermes.cells import digest_cells
from lens_exporter.sources.hermes.session_rows import SessionRows
from lens_exporter.sources.hermes.sessions import decode_session, decode_usage, session_key


class _Changed(NamedTuple):
    key: SessionKey
    rows: SessionRows
    digest: int
    same_store: bool  # as the one that its baseline came from


def _summed(bookings: Sequence[Booking]) -> tuple[Amounts, list[float]]:
    """What they used together, and the price of each that has one."""
    used = added_up([booking.used for booking in bookings])
    return used, [booking.charged for booking in bookings if booking.charged is not None]


class UsageBatch:
    """Use it within a ledger batch."""

    def __init__(self, ledger: Ledger, pricer: Pricer, profile: Profile, cursor: StoreCursor, now: float) -> None:
        self._ledger, self._pricer, self._profile, self._cursor, self._now = (ledger, pricer, profile, cursor, now)
        self._subscriptions = SubscriptionMarker(ledger, pricer, profile)
        self._bookings: dict[UsageKind, list[Booking]] = defaultdict(list)
        self._uses: list[SessionModel] = []
        self._cron_tokens: dict[str, float] = defaultdict(float)
        self._cron_cash: dict[str, float] = defaultdict(float)

    def book(self, page: Sequence[SessionRows], horizon: float) -> set[int]:
        """Returns the ledger's ids of all the sessions on the page."""
        ledger, profile = self._ledger, self._profile.name
        keys = [session_key(rows) for rows in page]
        holdings = ledger.sessions.holdings(profile, keys)
        unchanged, changed = set(), []
        for key, rows in zip(keys, page, strict=True):
            holding, digest = holdings.get(key), digest_cells(rows)
            same_store = holding is not None and holding.generation == self._cursor.generation
            if holding and same_store and holding.digest == digest and not holding.has_unbooked_replies:
                unchanged.add(holding.session)
            else:
                changed.append(_Changed(key, rows, digest, same_store))
        if not changed:
            return unchanged

        sessions = register(ledger, profile, [decode_session(each.rows, horizon) for each in changed])
        ids = {session.id for session in sessions.values()}
        earlier = ledger.sessions.baselines(profile, ids)
        # They date the increases. Without one they are dropped: their usage is booked, or will have its own time.
        replies = ledger.transcripts.take_replies(profile, ids)
        measured = []
        for key, rows, digest, same_store in changed:
            session, stored = sessions[key], decode_usage(rows, horizon)
            baseline = self._measure(session, stored, earlier.get(session.id), replies[session.id], same_store)
            measured.append((session.id, digest, baseline))
        ledger.sessions.save_baselines(profile, self._cursor.generation, measured)
        ledger.sessions.save(sessions.values())
        ledger.work.note_use(self._uses)
        ledger.work.ask_to_judge(ids)
        ledger.unstored.ask_to_compare(sessions.values())
        ledger.usage.book(profile, self._bookings, self._now)
        for kind, bookings in self._bookings.items():
            self._count(kind, bookings)
        self._count_for_teams()
        for job, tokens in self._cron_tokens.items():
            count_for_job(ledger, profile, job, tokens, self._cron_cash.get(job))
        return unchanged | ids

    def _measure(
        self, session: Session, stored: StoredUsage, earlier: Baseline | None, replies: list[float], same_store: bool
    ) -> Baseline:
        swept_at, now = self._cursor.swept_at, self._now
        increases, baseline, session.high = measure(stored, earlier, session.high, same_store=same_store)
        # A bad cell is counted when it is first met, not each time that its session changes.
        if (new_bad_cells := stored.bad_cells - (earlier.bad_cells if earlier else 0)) > 0:
            self._ledger.counters.add(self._profile.name, Tally.SKIPPED, ("bad_cell",), new_bad_cells)
        for row in stored.rows:
            session.active_at = max(session.active_at, row.last_seen or 0)
            if row.in_session_total and any(row.used):
                self._uses.append(SessionModel(session.id, row.route.model, row.first_seen or 0, row.last_seen or 0))

        watched = Interval(min(swept_at, now), now) if same_store and swept_at else None
        project = session.project or session.source
        if increases:
            session.profile = self._profile.name
        for increase in increases:
            route, task, recorded = increase.row.route, increase.row.task, increase.recorded
            calls = call_times(increase, stored, replies, watched, session)
            if increase.row is stored.totals:
                self._uses.append(SessionModel(session.id, route.model, last_used=calls[-1]))
            if watched:
                session.active_at = max(session.active_at, calls[-1])
            for at, used in split(increase.used, calls, now - RECENT_SECONDS):
                marked_route = self._subscriptions.marked(route, recorded, at)
                billing, basis, usd = self._pricer.charge(self._profile, marked_route, recorded, used, at)
                kind = UsageKind(marked_route, task, session.source, project, recorded, billing, basis)
                self._bookings[kind].append(Booking(session.id, at, used, usd))
                if session.cron_job:
                    self._cron_tokens[session.cron_job] += sum(used.lanes())
                    if billing is Billing.METERED:
                        self._cron_cash[session.cron_job] += usd or 0
        return baseline

    def _count_for_teams(self) -> None:
        """Also while there are no teams, so that the teams' counters always add up to the whole."""
        owners, profile, add = self._ledger.owners, self._profile.name, self._ledger.counters.add
        sessions = {booking.session for bookings in self._bookings.values() for booking in bookings}
        owner_of = owners.of_sessions(sessions) if owners.has_teams and sessions else {}
        for kind, bookings in self._bookings.items():
            by_team = defaultdict(list)
            for booking in bookings:
                by_team[owner_of[booking.session].team if owner_of else NO_TEAM].append(booking)
            for team, of_team in by_team.items():
                used, prices = _summed(of_team)
                for lane, tokens in zip(LANES, used.lanes(), strict=True):
                    add(profile, Tally.TEAM_TOKENS, (team, lane), tokens)
                if kind.billing is Billing.METERED:
                    add(profile, Tally.TEAM_COST, (team,), sum(prices))
                elif prices:
                    add(profile, Tally.TEAM_LIST_PRICE, (team,), sum(prices))

    def _count(self, kind: UsageKind, bookings: Sequence[Booking]) -> None:
        profile, admit = self._profile.name, self._ledger.labels.admit
        used, prices = _summed(bookings)
        charged = sum(prices)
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
        elif prices:
            add(profile, Tally.LIST_PRICE, (*route, kind.billing.value), charged)
