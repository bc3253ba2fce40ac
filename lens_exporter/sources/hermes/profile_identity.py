"""What a profile can be recognised by under another name. Hermes gives it no id: a rename only renames its folder."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import SourceError
from lens_exporter.model.profiles import Folder
from lens_exporter.model.sessions import SessionKey
from lens_exporter.model.tallies import Source
from lens_exporter.sources.hermes.cron import CronReader
from lens_exporter.sources.hermes.home import SETTINGS_FILES
from lens_exporter.sources.hermes.log_tail import list_logs, read_chunk
from lens_exporter.sources.hermes.session_rows import SessionRows
from lens_exporter.sources.hermes.sessions import session_key
from lens_exporter.sources.hermes.store import StoreView, read_store

_SESSIONS_AT_EACH_END = 100


class Contents(NamedTuple):
    """A sample of what has happened in a profile. Only a copy of the profile has the same."""

    sessions: list[SessionKey]
    logs: set[int]  # digests of their first lines
    cron_runs: set[tuple[str, float]]  # a job, and when it finished


def folder_of(home: Path) -> Folder | None:
    """None if it cannot be read."""
    changed = []
    try:
        for name in SETTINGS_FILES:
            with suppress(FileNotFoundError):
                changed.append(os.lstat(f"{home}/{name}").st_ctime_ns)
        return Folder(home.stat().st_ino, min(changed, default=0))
    except OSError:
        return None


def has_store(home: Path) -> bool:
    return os.path.lexists(home / "state.db")


def contents_of(home: Path, sources: Collection[str]) -> Contents:
    """Leaves out what cannot be read. The profile's own collectors report that."""
    contents = Contents([], set(), set())
    if Source.STORE in sources:
        with suppress(SourceError):
            contents.sessions.extend(map(session_key, read_store(home / "state.db", _oldest_and_newest_sessions)))
    if Source.LOG in sources:
        with suppress(SourceError):
            contents.logs.update(chunk.end.head for log in list_logs(home) if (chunk := read_chunk(log, known=())))
    if Source.CRON in sources:
        contents.cron_runs.update(_cron_runs(home))
    return contents


def _cron_runs(home: Path) -> list[tuple[str, float]]:
    reader = CronReader(home)
    with suppress(SourceError):
        reader.refresh()
    files = reader.files
    last_runs = [(job.id, job.last_run_at) for job in files.jobs if job.last_run_at]
    return last_runs + [(run.job, run.finished_at) for run in files.runs if run.finished_at]


def _oldest_and_newest_sessions(view: StoreView) -> list[SessionRows]:
    count = _SESSIONS_AT_EACH_END
    return view.sessions({*view.oldest_session_ids(count), *view.newest_session_ids(count)})
