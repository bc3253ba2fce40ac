"""Which profiles there are to watch, and which of them rest, as nothing in them has changed."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from lens_exporter.common.clock import Clock
from lens_exporter.ingest.renames import RenameFollower
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import MAIN_HOME, Profile
from lens_exporter.model.usage import Pricer
from lens_exporter.runtime.health import Health
from lens_exporter.runtime.watch import Watch
from lens_exporter.sources.hermes.home import note_profile_folders
from lens_exporter.sources.hermes.homes import Found, Place, find_homes
from lens_exporter.sources.hermes.looks import Looks


class Roster:
    def __init__(
        self,
        root: Path,
        ledger: Ledger,
        pricer: Pricer,
        clock: Clock,
        health: Health,
        *,
        collectors: Collection[str],
        on_rename: Callable[[], None],
    ) -> None:
        self._root, self._ledger, self._pricer, self._clock, self._health = root, ledger, pricer, clock, health
        self._renames, self._on_rename = RenameFollower(ledger, clock, collectors), on_rename
        self._places: Sequence[Place] = ()
        self._looks, self._began_at = Looks(), 0.0
        self.watched: dict[Profile, Watch] = {}
        self.homes = Found()

    def configure(self, places: Sequence[Place]) -> None:
        self._places = places
        self._looks.ask_for_round()
        for watched in self.watched.values():
            watched.looks.ask_for_round()

    def begin_round(self) -> None:
        self._began_at = self._clock.time()
        self._look_for_changes(self.watched.values())
        self._find_profiles()

    def look_again(self) -> None:
        """Wakes the resting profiles that have changed since the round began, in time for their stores to be read."""
        self._look_for_changes([each for each in self.watched.values() if each.is_resting])

    def end_round(self, *, is_behind: bool) -> None:
        for watched in self.watched.values():
            watched.end_round(self._began_at, is_behind=is_behind)

    def _look_for_changes(self, watches: Iterable[Watch]) -> None:
        for watched in watches:
            watched.begin_round(self._began_at, is_up=self._health.all_work(watched.profile.name))
            if watched.is_resting:
                self._health.confirm(watched.profile.name)

    def _find_profiles(self) -> None:
        """A named home's failure is its default profile's. The main home's is of the whole exporter."""
        with self._health.running("home"), self._ledger.reading():
            if not self._places and self._has_same_profiles():
                return
            self.homes = find_homes(self._root, self._places, self.homes)
            self._watch(self.homes.profiles)
            errors = {home.place.name: home.error for home in self.homes.homes}
            for name in errors.keys() - {MAIN_HOME}:
                self._report("home", name, errors[name])
            if self._places or "discovery" in self._health.by_profile[""]:
                self._report("discovery", "", next(iter(self.homes.errors), None))
            if error := errors.get(MAIN_HOME):
                raise error

    def _has_same_profiles(self) -> bool:
        """Of the main home. If it may not, its folders are noted anew."""
        if self._health.works("home", "") and not self._looks.may_have_changed(self._began_at):
            return True
        with self._looks.noting():
            note_profile_folders(self._root)
        self._looks.end_round(self._began_at)
        return False

    def _report(self, collector: str, profile: str, error: Exception | None) -> None:
        with self._health.running(collector, profile):
            if error:
                raise error

    def _watch(self, profiles: list[Profile]) -> None:
        kept = self.watched
        for vanished in kept.keys() - profiles:
            self._health.by_profile[vanished.name].clear()
        unreachable = {each.name for home in self.homes.homes if home.error for each in home.profiles}
        try:
            if changed := self._renames.poll(profiles, unreachable):
                kept = {each: watch for each, watch in kept.items() if each.name not in changed}
                self._on_rename()
        finally:  # a full disk must not hide the profiles
            self.watched = {
                each: kept.get(each) or Watch(self._ledger, self._pricer, self._clock, each) for each in profiles
            }
