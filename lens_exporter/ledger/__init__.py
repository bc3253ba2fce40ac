"""The exporter's own database. All SQL on it is in this package."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lens_exporter.ledger.activity import Activity
from lens_exporter.ledger.changes import Changes
from lens_exporter.ledger.chats import Chats
from lens_exporter.ledger.connection import explained
from lens_exporter.ledger.counters import Counters
from lens_exporter.ledger.cron import CronJobs
from lens_exporter.ledger.file import LOCK_WAIT_SECONDS, LedgerFile
from lens_exporter.ledger.gateways import Gateways
from lens_exporter.ledger.history import History
from lens_exporter.ledger.home import HomeRecord
from lens_exporter.ledger.kanban import Kanban
from lens_exporter.ledger.labels import Labels
from lens_exporter.ledger.levels import Levels
from lens_exporter.ledger.logs import Logs
from lens_exporter.ledger.model_work import ModelWork
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.notifier import NotifierRecord
from lens_exporter.ledger.owners import Ownership
from lens_exporter.ledger.periods import Periods
from lens_exporter.ledger.profiles import Profiles
from lens_exporter.ledger.renames import Renames
from lens_exporter.ledger.retention import expire
from lens_exporter.ledger.rules import RuleVerdicts
from lens_exporter.ledger.session_list import SessionList
from lens_exporter.ledger.sessions import Sessions
from lens_exporter.ledger.spending import Spending
from lens_exporter.ledger.tool_history import ToolHistory
from lens_exporter.ledger.traces import Traces
from lens_exporter.ledger.transcripts import Transcripts
from lens_exporter.ledger.turns import Turns
from lens_exporter.ledger.unstored import Unstored
from lens_exporter.ledger.usage import Usage
from lens_exporter.ledger.usage_sums import UsageSums
from lens_exporter.ledger.vendors import Vendors


class Ledger:
    """Writes happen inside `batch`, so that a cursor, its facts and their totals commit together."""

    def __init__(
        self,
        folder: Path,
        *,
        read_only: bool = False,
        check: Callable[[HomeRecord], None] = lambda home: None,
        lock_wait: float = LOCK_WAIT_SECONDS,
    ) -> None:
        """`check` may refuse the ledger by raising, before anything in it is changed."""
        self._file = LedgerFile(
            folder, read_only=read_only, check=lambda db: check(HomeRecord(db)), lock_wait=lock_wait
        )
        self._db = self._file.db
        self._write_lock = threading.Lock()
        self.path = self._file.path
        self.read_only = read_only
        self.commits = 0  # since it was opened
        with self.reading():
            self.names = Names(self._db)
            self.changes = Changes(self._db, read_only=read_only)
            self.profiles = Profiles(self._db, self.names)
            self.counters = Counters(self._db, self.names, self.profiles)
        self.home = HomeRecord(self._db)
        self.notifier = NotifierRecord(self._db, self._write_lock)
        self.labels = Labels(self._db, self.names, self.counters)
        self.history = History(self._db, self.names, self.counters)
        self.sessions = Sessions(self._db, self.names)
        self.transcripts = Transcripts(self._db, self.names)
        self.activity = Activity(self._db, self.names, self.sessions)
        self.turns = Turns(self._db, self.names)
        self.cron = CronJobs(self._db, self.names)
        self.gateways = Gateways(self._db, self.names)
        self.kanban = Kanban(self._db)
        self.usage = Usage(self._db, self.names)
        self.owners = Ownership(self._db, self.names)
        self.usage_sums = UsageSums(self._db, self.names, self.owners)
        self.logs = Logs(self._db, self.names)
        self.chats = Chats(self._db, self.names)
        self.unstored = Unstored(self._db, self.names)
        self.levels = Levels(self._db)
        self.work = ModelWork(self._db, self.names)
        self.periods = Periods(self._db, self.names)
        self.session_list = SessionList(self._db, self.names)
        self.traces = Traces(self._db, self.names)
        self.tools = ToolHistory(self._db, self.names)
        self.spending = Spending(self._db, self.names)
        self.rules = RuleVerdicts(self._db, self.names, self.changes)
        self.vendors = Vendors(self._db, self.names)
        self.renames = Renames(
            self._db,
            self.names,
            profiles=self.profiles,
            counters=self.counters,
            labels=self.labels,
            logs=self.logs,
            work=self.work,
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns SQLite's errors into messages that say what to do."""
        try:
            yield
        except sqlite3.Error as error:
            raise explained(error, self.path) from error

    @contextmanager
    def batch(self) -> Iterator[None]:
        """One transaction. If it fails, the caches forget what it wrote."""
        with self._write_lock, self.reading():
            self._db.execute("BEGIN IMMEDIATE")
            try:
                yield
                self.counters.write()
                self.changes.take_note()
                self._db.execute("COMMIT")
            except BaseException:
                with suppress(sqlite3.Error):  # a full disk has rolled back already
                    self._db.execute("ROLLBACK")
                for cache in (self.names, self.profiles, self.counters, self.labels, self.owners, self.usage):
                    cache.forget_batch()
                raise
            self.counters.committed()
            self.commits += 1

    def supervise_queries(self, *, before_each: Callable[[], None], must_stop: Callable[[], bool]) -> None:
        """Once `must_stop` is true, the query in progress fails, and so do later ones."""

        def begin(_statement: str) -> None:
            before_each()
            if must_stop():
                self._db.interrupt()

        self._db.set_trace_callback(begin)
        self._db.set_progress_handler(must_stop, 100_000)  # in steps of SQLite's engine: a few milliseconds

    def expire(self, now: float, retention: float) -> None:
        with self.batch():
            expire(self._db, now, retention)

    def empty_cache(self) -> None:
        """A first import fills SQLite's cache with history, which later polls do not read."""
        with self._write_lock, suppress(sqlite3.Error):
            self._db.execute("PRAGMA shrink_memory")

    def is_displaced(self) -> bool:
        """Whether its file was deleted or replaced since it was opened. Any thread may ask."""
        return self._file.is_displaced()

    def put_back_if_displaced(self) -> None:
        if self._file.is_displaced():
            with self._write_lock, self.reading():
                self._file.put_back()
                self.changes.create_triggers()

    def close(self) -> None:
        self._file.close()
