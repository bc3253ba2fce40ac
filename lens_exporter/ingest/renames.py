"""Notice that profiles were renamed, also while the exporter was stopped, and have the ledger follow them.

There are three signs that a folder is a profile that the ledger knows: its name, its inode and its contents. None is
enough alone. Names are swapped and reused, inodes are reused and change when the home moves, and a copy has the same
contents. So each folder is paired with the profile for which most signs speak.
"""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from lens_exporter.common.clock import Clock
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import DEFAULT_PROFILE, Folder, Profile
from lens_exporter.sources.hermes.profile_identity import contents_of, folder_of, has_store

log = logging.getLogger(__name__)


class _Pairing(NamedTuple):
    """The evidence that the folder now called `name` is the ledger's profile `known`. The greater is the likelier."""

    is_same_folder: bool  # by its inode and the age of its files, which is proof
    signs: int
    has_same_inode: bool
    shared: int  # how many of its sessions, logs and cron runs the ledger has under `known`
    name: str
    known: str


class RenameFollower:
    def __init__(self, ledger: Ledger, clock: Clock, sources: Collection[str]) -> None:
        self._ledger, self._clock, self._sources = ledger, clock, sources
        self._folders: dict[str, Folder] | None = None  # as in the ledger

    def poll(self, profiles: Sequence[Profile], unreachable: Collection[str]) -> set[str]:
        """Call it before any of them is read. Returns the names whose cursors and sums in the ledger have changed."""
        ledger = self._ledger
        if ledger.read_only:
            return set()
        if self._folders is None:
            self._folders = ledger.renames.folders()
        before = self._folders
        homes = {each.name: each.home for each in profiles if each.name != DEFAULT_PROFILE}  # it cannot be renamed
        seen = {name: folder_of(home) for name, home in homes.items() if name not in unreachable}
        now = {name: folder for name in homes if (folder := seen.get(name) or before.get(name))}
        if now == before:
            return set()

        changed = [name for name in now if now[name] != before.get(name)]
        unchanged = {DEFAULT_PROFILE, *homes}.difference(changed)
        by_name, pairings = {each.name: each for each in profiles}, []
        for name in changed:
            shared = ledger.renames.profiles_with(*contents_of(homes[name], self._sources))
            found = _pairings(name, now[name], before, shared)
            pairings += [each for each in found if each.is_same_folder or _may_be_one_home(each.known, by_name[name])]
        renames = _choose_renames(pairings, unchanged)
        old_names = {new: old for old, new in renames.items()}
        # A new profile has no store until Hermes runs in it, so that of its name's last owner is not missing.
        empty = [
            name
            for name in changed
            if now[name] != before.get(old_names.get(name, name)) and not has_store(homes[name])
        ]

        with ledger.batch():
            ledger.renames.apply(renames, self._clock.time())
            ledger.renames.save_folders(now)
            forgotten = [name for name in empty if ledger.renames.forget_store(name, self._clock.time())]
        self._folders = now
        for old, new in renames.items():
            log.info("the profile %s was renamed to %s. Its counters so far stay under the old name.", old, new)
        return {*renames, *old_names, *forgotten}


def _may_be_one_home(known: str, profile: Profile) -> bool:
    """Volumes that were made from one template have the same contents, and often the same inodes."""
    if known == profile.name:
        return True
    if profile.is_root:
        return False
    return known.rpartition(".")[0] == profile.home_name


def _pairings(name: str, folder: Folder, known: Mapping[str, Folder], shared: Counter[str]) -> list[_Pairing]:
    pairings = []
    for profile in {name, *shared, *known}:
        is_same_folder = known.get(profile) == folder and folder.settings_changed > 0
        has_same_inode = profile in known and known[profile].inode == folder.inode
        has_same_contents = is_same_folder or shared[profile] > 0
        if has_same_contents or profile == name:
            signs = sum([profile == name, has_same_inode, has_same_contents])
            pairings.append(_Pairing(is_same_folder, signs, has_same_inode, shared[profile], name, profile))
    return pairings


def _choose_renames(pairings: Sequence[_Pairing], unchanged: set[str]) -> dict[str, str]:
    """From old names to new ones."""
    names = {name: name for name in unchanged}
    for pairing in sorted(pairings, reverse=True):
        if pairing.known in names or pairing.name in names.values():
            continue
        is_copy_of_another = any(
            other.name == pairing.name and other.known in names and other.shared >= pairing.shared for other in pairings
        )
        if pairing.is_same_folder or pairing.name == pairing.known or not is_copy_of_another:
            names[pairing.known] = pairing.name
    return {old: new for old, new in names.items() if old != new}
