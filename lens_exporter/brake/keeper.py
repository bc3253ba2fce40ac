"""After each poll, decide the holds and renew their file."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lens_exporter.brake.files import BrakeFiles, HoldList, ProfileHolds
from lens_exporter.brake.holds import decide, is_ignored
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import MINUTE
from lens_exporter.common.memo import Memo
from lens_exporter.ledger.changes import Topic
from lens_exporter.model.holds import BUDGET_LIMIT, BrakeFault, BrakeState, Hold
from lens_exporter.model.tallies import Source
from lens_exporter.sources.hermes.brake import BrakeSetup, InstalledBrake, setup_fault

_LEAST_LIFE_SECONDS = 30  # of the file; enough for a restart of the exporter
_POLLS_OF_LIFE = 3


class HoldKeeper:
    def __init__(self, state_dir: Path, interval: float | None, *, may_write: bool) -> None:
        """With no interval, it expects to be run each minute."""
        self._state_dir, self._files, self._may_write = state_dir, BrakeFiles(state_dir), may_write
        self._life = max(_LEAST_LIFE_SECONDS, _POLLS_OF_LIFE * (interval or MINUTE))
        self._listed: HoldList | None = None
        self._installed: Memo[Path, InstalledBrake] = Memo()
        self._decided: Memo[str, list[Hold]] = Memo()
        self._ignored: Memo[str, bool] = Memo()

    def turn_off(self) -> None:
        """Ends the holds that an earlier config made."""
        if self._may_write and self._listed != HoldList():
            self._listed = HoldList()
            with suppress(OSError):  # they lapse anyway
                self._files.holds_path.unlink()

    def renew(self, home: Home) -> BrakeState:
        earlier = self._listed = self._listed or self._files.hold_list()
        setups = {
            profile: BrakeSetup(self._plugin(home, profile), readings.settings, home.gateway(profile))
            for profile, readings in home.readings.items()
        }
        faults = {
            profile: setup_fault(profile, setups, self._state_dir, home.now)
            for profile in setups
            if _must_stop(home, profile)
        }
        holds = {profile: self._holds(home, profile, earlier) for profile in home.readings}
        for profile in [profile for profile, fault in faults.items() if fault is None]:
            holds[profile] = _enforced(holds[profile], earlier, home.now)
            faults[profile] = self._enforcement_fault(home, profile, holds[profile])

        listed = self._listed = HoldList(home.now, home.now + self._life, _entries(setups, holds))
        if not self._save(listed):
            faults = dict.fromkeys(faults, BrakeFault.UNWRITABLE)
        return BrakeState(tuple(listed.holds), tuple(faults.items()))

    def _holds(self, home: Home, profile: str, earlier: HoldList) -> list[Hold]:
        releases = self._files.releases()
        own = [hold for hold in earlier.holds if hold.subject.profile == profile]
        version = [
            home,  # there is a new one for each config
            home.usage(profile),
            home.changes(profile, Topic.SESSIONS, Topic.TURNS),
            [profile in home.imported(source) for source in Source],
            [(release, home.now < release.until) for release in releases],
            [home.now < hold.ends_at for hold in own],
        ]
        if BUDGET_LIMIT in home.config.brake.of_profile(profile):
            version += [home.vendors, home.all_usage(), home.has_usage_and_accounts()]
        return self._decided.get(profile, version, lambda: decide(home, profile, own, releases))

    def _save(self, listed: HoldList) -> bool:
        """A list with no hold needs no renewing."""
        try:
            if self._may_write and (listed.holds or listed.profiles != self._files.hold_list().profiles):
                self._files.save_holds(listed)
        except OSError:
            return False
        return True

    def _enforcement_fault(self, home: Home, profile: str, holds: list[Hold]) -> BrakeFault | None:
        if holds and not self._may_write and home.now >= self._files.hold_list().lapses_at:
            return BrakeFault.NOT_RENEWED
        version = home.usage(profile), holds
        if self._ignored.get(profile, version, lambda: any(is_ignored(home, hold) for hold in holds)):
            return BrakeFault.IGNORED
        return None

    def _plugin(self, home: Home, profile: str) -> InstalledBrake:
        folder = home.profile(profile).home
        return self._installed.get(folder, folder, lambda: InstalledBrake(folder))


def _entries(setups: dict[str, BrakeSetup], holds: dict[str, list[Hold]]) -> tuple[ProfileHolds, ...]:
    """The plugin reads the file at each call, so it has only held profiles, and copies that share their key."""
    if not any(holds.values()):
        return ()
    keys = {name: settings.key if (settings := each.plugin.settings()) else "" for name, each in setups.items()}
    held_keys = {keys[name] for name in holds if holds[name]}
    return tuple(
        ProfileHolds(key, setups[name].plugin.stamp(), tuple(holds[name]))
        for name, key in keys.items()
        if key in held_keys
    )


def _must_stop(home: Home, profile: str) -> bool:
    job_names = {name for job in home.readings[profile].cron.jobs for name in (job.id, job.name)}
    return home.config.brake.must_stop(profile, job_names)


def _enforced(holds: list[Hold], earlier: HoldList, now: float) -> list[Hold]:
    """Calls during a dry run, or while the exporter was away, are no sign of a broken plugin."""
    unbroken = earlier.holds if now < earlier.lapses_at else []
    starts = {(hold.id, hold.subject, hold.since): hold.enforced_since for hold in unbroken}
    return [replace(hold, enforced_since=starts.get((hold.id, hold.subject, hold.since)) or now) for hold in holds]
