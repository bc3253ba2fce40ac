"""The readers of one profile."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

from lens_exporter.analysis.readings import Readings
from lens_exporter.collectors.catalogue import READERS
from lens_exporter.common.clock import Clock
from lens_exporter.ingest.cron import CronFollower
from lens_exporter.ingest.gateways import GatewayFollower
from lens_exporter.ingest.grading import RuleGrader
from lens_exporter.ingest.kanban import KanbanFollower
from lens_exporter.ingest.logs import LogFollower
from lens_exporter.ingest.owners import note_job_names
from lens_exporter.ingest.store import StoreFollower
from lens_exporter.ingest.tasks import TaskJudge
from lens_exporter.ingest.turn_ends import TurnSettler
from lens_exporter.ledger import Ledger
from lens_exporter.model.chats import Delivery
from lens_exporter.model.profiles import MAIN_HOME, Profile, UnreadableFact
from lens_exporter.model.usage import Pricer
from lens_exporter.sources.hermes.deliveries import Deliveries
from lens_exporter.sources.hermes.gateway import Gateway
from lens_exporter.sources.hermes.looks import Looks
from lens_exporter.sources.hermes.observer import ObserverReader
from lens_exporter.sources.hermes.price_lists import unreadable_prices
from lens_exporter.sources.hermes.session_states import SessionStatesReader
from lens_exporter.sources.hermes.settings import SettingsReader
from lens_exporter.sources.hermes.store_columns import StoreColumns

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, ledger: Ledger, pricer: Pricer, clock: Clock, profile: Profile) -> None:
        self.profile, self._ledger, self._clock = profile, ledger, clock
        self.looks = Looks()
        self.is_resting = False  # its files are not read in this round
        self._has_read_tables = True
        self._facts: list[UnreadableFact] = []
        gateway = GatewayFollower(ledger, clock, profile)
        self._settings, self._gateway = SettingsReader(profile.home), gateway.reader
        self._observer, self.cron = ObserverReader(profile.home), CronFollower(ledger, clock, profile)
        self.store = StoreFollower(ledger, pricer, clock, profile, self._settings)
        self._store_columns = StoreColumns(profile.home)
        self._deliveries = Deliveries(profile.home)
        self._session_states, self._kanban = SessionStatesReader(profile.home), KanbanFollower(ledger, profile)
        self._logged: set[UnreadableFact] = set()
        self.logs = LogFollower(ledger, clock, profile)
        self.turns = TurnSettler(ledger, clock, profile.name)
        self.tasks = TaskJudge(ledger, clock, profile.name)
        self.rules = RuleGrader(ledger, clock, profile)
        # Those that read small files, and so never fall behind.
        self.quick: dict[str, Callable[[], None]] = {
            "profile": self._settings.refresh,
            "gateway": gateway.poll,
            "cron": self._poll_cron,
            "plugin": self._observer.refresh,
        }
        self._results: dict[str, object] = {}
        for reader in READERS:
            self.quick[reader.name] = partial(self._keep_result, reader.name, reader.start(profile.home))

    @property
    def gateway(self) -> Gateway | None:
        return self._gateway.gateway

    def begin_round(self, now: float, *, is_up: bool) -> None:
        self.is_resting = is_up and not self.looks.may_have_changed(now)
        if self.is_resting:
            self.store.note_unchanged()
            self.cron.note_up_to_date()

    def end_round(self, began_at: float, *, is_behind: bool) -> None:
        if not self.is_resting:
            self.looks.end_round(began_at)
            if is_behind or not (self.store.is_caught_up and self._has_read_tables):
                self.looks.ask_for_round()

    def due_quickly(self) -> Collection[str]:
        """Of those in `quick`. A gateway can die, or fall silent, without a change to any file."""
        if self.is_resting:
            return ["gateway"] if self.gateway else []
        return self.quick

    def _poll_cron(self) -> None:
        try:
            self.cron.poll()
        finally:  # the list of jobs may be whole though another of the files is not
            note_job_names(self._ledger, self.profile.name, self.cron.files.jobs)

    @property
    def sent_replies(self) -> Sequence[Delivery]:
        """With our names for the profiles that they are of."""
        profile, found = self.profile, self._deliveries.content
        if profile.home_name == MAIN_HOME:
            return found
        return [replace(each, profile=each.profile and profile.name_for(each.profile)) for each in found]

    def _keep_result(self, name: str, read: Callable[[], object]) -> None:
        self._results[name] = read()

    def refresh_tables(self) -> None:
        """The store's small tables. Their readers report no failure, and are only tried again."""
        self._store_columns.refresh(self._clock.time())
        self._deliveries.refresh()
        self._session_states.refresh()
        self._results["session_states"] = self._session_states.states
        self._has_read_tables = self._deliveries.is_current and self._session_states.is_current

    def follow_kanban(self, profiles: Collection[Profile]) -> None:
        """Only for a default profile, in whose folder the boards of its whole home are."""
        try:
            self._kanban.poll(profiles)
        finally:
            self._results["kanban"] = self._kanban.boards

    def readings(
        self, unreadable_credentials: Sequence[UnreadableFact], hermes_command: str, *, is_store_current: bool
    ) -> Readings:
        if not self.is_resting or self.profile.is_root:  # whose boards are read all the same
            self._facts = self._unreadable(unreadable_credentials)
        return Readings(
            self.profile,
            self._settings.settings,
            self.store.schema_version,
            self._gateway.gateway,
            self.cron.files,
            self.cron.histories,
            self.cron.read_at,
            self._observer.waits,
            self._observer.installed_version,
            is_store_current,
            self.store.swept_at,
            [*self._results.values()],
            self._facts,
            deliveries=self.sent_replies,
            hermes_command=hermes_command,
            booked_early=self.store.booked_early,
        )

    def _unreadable(self, of_credentials: Sequence[UnreadableFact]) -> list[UnreadableFact]:
        """Each fact is logged when it is first met."""
        readers = self._settings, self._gateway, self.cron, self._observer, self._store_columns, *self._results.values()
        facts = [fact for reader in readers for fact in getattr(reader, "unreadable", ())]
        facts += [*self._deliveries.unreadable, *of_credentials, *unreadable_prices(self.profile.home)]
        for fact in facts:
            if fact not in self._logged:
                self._logged.add(fact)
                message = "cannot read %s in %s, so what rests on it is unknown. Run: lens-exporter doctor"
                log.warning(message, fact.fact, fact.file, extra={"profile": self.profile.name})
        return facts
