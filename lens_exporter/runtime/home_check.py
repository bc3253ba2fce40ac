"""Open a ledger for a home, and refuse one that holds another home's totals.

A path does not identify a home: it can be moved, restored, or mounted elsewhere. Its sessions do. The exporter writes
nothing in a home, so it cannot leave a mark there.
"""

import logging
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import LedgerError, SourceError
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.file import LOCK_WAIT_SECONDS
from lens_exporter.ledger.home import HomeFolder, HomeRecord
from lens_exporter.model.sessions import SessionKey
from lens_exporter.sources.hermes.home import find_profiles
from lens_exporter.sources.hermes.sessions import session_key
from lens_exporter.sources.hermes.store import StoreView, read_store

log = logging.getLogger(__name__)

_SESSIONS_COMPARED = 200


class _Sample(NamedTuple):
    """Of a home's stores."""

    sessions: list[SessionKey]
    inodes: set[int]


def open_for_home(
    root: Path, folder: Path, *, read_only: bool = False, adopt: bool = False, lock_wait: float = LOCK_WAIT_SECONDS
) -> Ledger:
    """With `adopt`, the ledger becomes this home's whatever it was before."""
    here = HomeFolder(str(root), _inode(root))
    check = (lambda record: None) if adopt else partial(_refuse_other_home, here, folder)
    ledger = Ledger(folder, read_only=read_only, check=check, lock_wait=lock_wait)
    with ExitStack() as on_failure, ledger.reading():
        on_failure.callback(ledger.close)
        if not read_only and (before := ledger.home.folder()) != here and (here.inode or not before):
            with ledger.batch():
                ledger.home.save(here)
            if before and before.path != here.path:
                log.info("the ledger's home has moved from %s to %s", before.path, here.path)
        on_failure.pop_all()
    return ledger


def _refuse_other_home(here: HomeFolder, folder: Path, record: HomeRecord) -> None:
    before = record.folder()
    if before and not before.inode:
        return  # it has had no main home, only those of the config
    if before == here or (before and before.path != here.path and _is_same_folder(before.path, here.path)):
        return
    if reason := _why_not_its_home(here, before, record):
        raise LedgerError(
            f"the ledger in {folder} belongs to another Hermes home: {reason}. Give this home its own --state.dir. "
            "If it does take the other's place, start once with --state.adopt-home."
        )


def _why_not_its_home(here: HomeFolder, before: HomeFolder | None, record: HomeRecord) -> str | None:
    found, last_active_at = _sample(Path(here.path), record), record.last_active_at()
    old_home = Path(before.path) if before and before.path != here.path else None
    if record.has_any(found.sessions):
        if old_home and record.has_any(_sample(old_home, record).sessions):
            return f"{here.path} is a copy of {old_home}, which is still there"
        return None
    if old_home and _sample(old_home, record).inodes:
        return f"it counts {old_home}, not {here.path}"
    if last_active_at is None or not found.sessions:
        return None  # one of the two has no history, so nothing can be mixed up

    # From here on, both have sessions, and none in common. Hermes may have pruned all that the ledger knows.
    if before is None and found.inodes & record.store_inodes():
        return None
    is_all_newer = min(key.started_at for key in found.sessions) >= last_active_at
    if before and not old_home and is_all_newer:
        return None  # Hermes was installed afresh in the same place
    return f"{here.path} has none of the sessions that it counted" + (f" in {old_home}" if old_home else "")


def _sample(root: Path, record: HomeRecord) -> _Sample:
    """Each store's newest sessions, and those that it has of the ledger's newest. What cannot be read is left out."""
    wanted = [hermes_id.encode() for hermes_id in record.latest_session_ids(_SESSIONS_COMPARED)]
    found = _Sample([], set())

    def fetch(view: StoreView) -> tuple[list[SessionKey], int]:
        rows = view.sessions(view.newest_session_ids(_SESSIONS_COMPARED)) + view.sessions(wanted)
        return [session_key(each) for each in rows], view.inode

    with suppress(SourceError):
        for profile in find_profiles(root):
            with suppress(SourceError):
                sessions, inode = read_store(profile.home / "state.db", fetch)
                found.sessions.extend(sessions)
                found.inodes.add(inode)
    return found


def _inode(folder: Path) -> int:
    with suppress(OSError):  # the poll reports a home that has gone
        return folder.stat().st_ino
    return 0


def _is_same_folder(first: str, second: str) -> bool:
    """As through a link or a bind mount."""
    with suppress(OSError):
        return Path(first).samefile(second)
    return False
