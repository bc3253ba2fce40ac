"""Move all that the ledger has of a profile to its new name, except for its counters.

A counter stays with the name that it was served under, and the new name counts on from its own total. Otherwise
Prometheus would see one series fall and another jump.
"""

import sqlite3
from collections import Counter
from collections.abc import Collection, Mapping

from lens_exporter.ledger.counters import Counters
from lens_exporter.ledger.labels import Labels
from lens_exporter.ledger.logs import Logs
from lens_exporter.ledger.model_work import ModelWork
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.profiles import Profiles, StoreCursor
from lens_exporter.ledger.sql import placeholders
from lens_exporter.model.profiles import Folder
from lens_exporter.model.sessions import SessionKey
from lens_exporter.model.tallies import Tally
from lens_exporter.model.usage import Amounts
from lens_exporter.sources.hermes.log_tail import Position

# Every table with a `profile` column moves, except for these. A trigger keeps `session_counts` in step.
_STAYING = ("counters", "imports", "admitted_labels", "session_counts")
# The new name may have rows from a deleted profile. In these tables they are dropped; in the others they are kept.
_STATE = ("store_cursors", "log_cursors", "grading_plans", "anthropic_payers", "platform_outages", "cron_slots")
_SUMS = ("usage_quarters", "usage_recent")
_ADD = ", ".join(f"{column} = {column} + excluded.{column}" for column in (*Amounts._fields, "charged"))
_SERVED_AT_ZERO = (Tally.CRON_RUNS, Tally.CRON_FAILURES, Tally.COMPRESSIONS, Tally.SKIPPED, Tally.UNREAD_LINES)
_PARKED = "(being renamed)"  # no profile can have this name


class Renames:
    def __init__(
        self,
        db: sqlite3.Connection,
        names: Names,
        *,
        profiles: Profiles,
        counters: Counters,
        labels: Labels,
        logs: Logs,
        work: ModelWork,
    ) -> None:
        self._db, self._names = db, names
        self._profiles, self._counters, self._labels, self._logs, self._work = profiles, counters, labels, logs, work

    def new_names(self) -> dict[str, str]:
        """The present name of each renamed profile, by each old name that no other profile has taken."""
        return dict(self._db.execute("SELECT old_name, new_name FROM profile_renames"))

    def folders(self) -> dict[str, Folder]:
        rows = self._db.execute("SELECT name, inode, settings_changed FROM profile_folders")
        return {name: Folder(int(inode), settings_changed) for name, inode, settings_changed in rows}

    def save_folders(self, folders: Mapping[str, Folder]) -> None:
        """Of all the named profiles that there are now."""
        self._db.execute("DELETE FROM profile_folders")
        self._db.executemany(
            "INSERT INTO profile_folders VALUES (?, ?, ?)",
            [(name, str(folder.inode), folder.settings_changed) for name, folder in folders.items()],
        )
        self._db.execute("DELETE FROM profile_renames WHERE old_name IN (SELECT name FROM profile_folders)")

    def profiles_with(
        self, sessions: Collection[SessionKey], logs: Collection[int], cron_runs: Collection[tuple[str, float]]
    ) -> Counter[str]:
        """For each profile, how many of these it had when it was last read."""
        db, text = self._db, self._names.text
        holdings = db.execute(
            f"""SELECT h.profile, hermes_id, started_at FROM sessions CROSS JOIN holdings h ON h.session = id
                WHERE hermes_id IN ({placeholders(sessions)}) AND gone_at IS NULL""",
            [key.hermes_id for key in sessions],
        ).fetchall()
        found = Counter(text(profile) for profile, *key in holdings if tuple(key) in sessions)
        jobs = db.execute("SELECT profile, job, finished_at FROM cron_jobs").fetchall()
        found.update(text(profile) for profile, *run in jobs if tuple(run) in cron_runs)
        for (profile,) in db.execute("SELECT profile FROM log_cursors").fetchall():
            cursors = self._logs.cursors(text(profile))
            found.update(text(profile) for cursor in cursors if Position(*cursor.position).head in logs)
        return found

    def apply(self, renames: Mapping[str, str], now: float) -> None:
        """From old names to new ones. They happen at once, so two profiles can swap their names."""
        self._serve_under_new_names(renames)
        new_names = {old: renames.get(new, new) for old, new in self.new_names().items()} | dict(renames)
        self._db.executemany("REPLACE INTO profile_renames VALUES (?, ?)", new_names.items())

        waiting = dict(renames)
        while waiting:
            if old := next((old for old, new in waiting.items() if new not in waiting), None):
                self._move(old, waiting.pop(old), now)
            else:  # each waits for another's name
                old, new = waiting.popitem()
                self._move(old, _PARKED, now)
                waiting[_PARKED] = new

    def forget_store(self, profile: str, now: float) -> bool:
        """For a profile that has taken a deleted one's name. False if no store was read under that name."""
        self._db.execute("DELETE FROM cron_slots WHERE profile = ?", [self._names.find(profile)])
        cursor = self._profiles.cursor(profile)
        if cursor is None or not cursor.inode:
            return False
        self._profiles.save_cursor(profile, StoreCursor(inode=0, generation=cursor.generation + 1))
        self._mark_all_gone(self._names.id(profile), now)
        return True

    def _serve_under_new_names(self, renames: Mapping[str, str]) -> None:
        profiles, counters = self._profiles, self._counters
        for profile, source in [*profiles.imported()]:
            if profile in renames:
                profiles.mark_imported(renames[profile], source)
        for old, new in renames.items():
            self._labels.copy(old, new)
            for tally in Tally:
                series = counters.series(old, tally)
                if series:  # an import that was under way goes on under the new name
                    profiles.mark_imported(old, tally.source)
                if tally in _SERVED_AT_ZERO:
                    for labels in series:
                        counters.add(new, tally, labels, 0)

    def _move(self, old_name: str, new_name: str, now: float) -> None:
        db, old, new = self._db, self._names.id(old_name), self._names.id(new_name)
        self._mark_all_gone(new, now)
        self._work.merge_api_results(old_name, new_name)
        for table in self._tables_by_profile():
            if table in _STAYING:
                continue
            if table in _STATE:
                db.execute(f"DELETE FROM {table} WHERE profile = ?", [new])
            if table in _SUMS:
                self._add_rows(table, old, new)
            else:
                db.execute(f"UPDATE OR REPLACE {table} SET profile = ? WHERE profile = ?", [new, old])
        db.execute("DELETE FROM session_counts WHERE profile = ?", [old])

    def _add_rows(self, table: str, old: int | None, new: int | None) -> None:
        columns = [column for (column,) in self._db.execute("SELECT name FROM pragma_table_info(?)", [table])]
        values = ", ".join("?1" if column == "profile" else column for column in columns)
        self._db.execute(
            f"INSERT INTO {table} SELECT {values} FROM {table} WHERE profile = ?2 ON CONFLICT DO UPDATE SET {_ADD}",
            [new, old],
        )
        self._db.execute(f"DELETE FROM {table} WHERE profile = ?", [old])

    def _mark_all_gone(self, profile: int | None, now: float) -> None:
        query = "UPDATE holdings SET gone_at = ?, generation = NULL WHERE profile = ? AND gone_at IS NULL"
        self._db.execute(query, [now, profile])

    def _tables_by_profile(self) -> list[str]:
        query = """SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c
                   WHERE t.type = 'table' AND c.name = 'profile'"""
        return [table for (table,) in self._db.execute(query)]
