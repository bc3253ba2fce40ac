"""Count each finished run of every kanban board once."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from lens_exporter.common.errors import SourceError
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.labels import OTHER
from lens_exporter.model.profiles import MAIN_HOME, Profile
from lens_exporter.model.tallies import Source, Tally
from lens_exporter.sources.hermes.content import read_first_prompts
from lens_exporter.sources.hermes.home import store_path
from lens_exporter.sources.hermes.kanban import Board, BoardFile, Boards, Run, find_boards, task_in_prompt
from lens_exporter.sources.hermes.small_files import refresh_all

# A run can name a profile that does not exist, and later releases add outcomes.
_MOST_PROFILES, _MOST_OUTCOMES = 100, 20


class KanbanFollower:
    def __init__(self, ledger: Ledger, root: Profile) -> None:
        self._ledger, self._root = ledger, root
        self._files: dict[Path, BoardFile] = {}
        self._has_joined_old_sessions = False
        self.boards = Boards([])

    def poll(self, profiles: Collection[Profile]) -> None:
        found = find_boards(self._root.home)
        self._files = {path: self._files.get(path) or BoardFile(path, board) for path, board in found.items()}
        files = self._files.values()
        try:
            refresh_all(files)
        finally:  # what the other boards hold is still taken
            unreadable = [fact for file in files for fact in file.unreadable]
            self.boards = Boards([self._with_our_names(file.board) for file in files if file.board], unreadable)
            if files and not self._ledger.read_only:
                self._book([run for file in files for run in file.finished], {each.name for each in profiles})
                self._join_old_sessions(profiles)
            for file in files:
                file.finished.clear()

    def _with_our_names(self, board: Board) -> Board:
        """In the home `west`, the board `default` is `west.default`."""
        root = self._root
        if root.home_name == MAIN_HOME:
            return board
        name = f"{root.home_name}.{board.name}"
        tasks = [task._replace(board=name, assignee=root.name_for(task.assignee)) for task in board.open_tasks]
        return board._replace(name=name, open_tasks=tasks)

    def _book(self, runs: Sequence[Run], profiles: set[str]) -> None:
        ledger = self._ledger
        with ledger.reading():
            served = {name for name, source in ledger.profiles.imported() if source is Source.KANBAN}
        is_first_import = self._root.name not in served
        if not (is_first_import or runs):
            return
        with ledger.batch():
            for run in runs:
                if run.outcome and ledger.kanban.note_run(run.key):
                    worker = self._root.name_for(run.profile)
                    has_room = worker in served or worker in profiles or len(served) < _MOST_PROFILES
                    profile = worker if has_room else OTHER
                    served.add(profile)
                    if not is_first_import:  # so that Prometheus sees the new series rise from 0
                        ledger.profiles.mark_imported(profile, Source.KANBAN)
                    self._count(profile, run.outcome)
            for profile in served | {self._root.name}:
                ledger.profiles.mark_imported(profile, Source.KANBAN)

    def _count(self, profile: str, outcome: str) -> None:
        known = self._ledger.counters.series(profile, Tally.KANBAN_RUNS)
        has_room = (outcome,) in known or len(known) < _MOST_OUTCOMES
        self._ledger.counters.add(profile, Tally.KANBAN_RUNS, (outcome if has_room else OTHER,))

    def _join_old_sessions(self, profiles: Collection[Profile]) -> None:
        """An earlier release read their prompts without noting the task. A store that fails waits for a restart."""
        if self._has_joined_old_sessions:
            return
        ledger, by_profile = self._ledger, defaultdict(list)
        with ledger.reading():
            for session in ledger.sessions.get_all(ledger.kanban.sessions_to_look_at()):
                by_profile[session.profile].append(session)
        for profile in profiles:
            if sessions := by_profile[profile.name]:
                with suppress(SourceError):  # the store's own collector reports that
                    prompts = read_first_prompts(store_path(profile.home), [each.key for each in sessions])
                    tasks = [*map(task_in_prompt, prompts)]
                    with ledger.batch():
                        for session, task in zip(sessions, tasks, strict=True):
                            ledger.kanban.set_task(session.id, task)
        self._has_joined_old_sessions = True
