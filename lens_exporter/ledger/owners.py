"""Whose a session's use is: which person's, chat's and team's.

The ledger knows a person or a chat only by a code, which is a hash of the id under a random key of its own. Teams are
not stored at all, so a change of the map applies to the past too.
"""

import secrets
import sqlite3
from base64 import b32encode
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Literal, NamedTuple

from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list
from lens_exporter.model.owners import NO_TEAM, SHARED, WHOLE_HOME, Member, Team
from lens_exporter.sources.hermes.cron import digest_of_name

Party = Literal["user", "chat"]

_CODE_CHARS = 10  # 50 bits: two of 10,000 people share a code in one home out of 20 million
_CACHED_OWNERS = 16_384
# SQL for the `sessions s`. Subagents and continuations go by the session whose work they do.
WITH_HEAD = "LEFT JOIN sessions head ON head.id = s.head"
USER, CHAT = "ifnull(head.user, s.user)", "ifnull(head.chat, s.chat)"
_PROJECT = "coalesce(head.project, head.source, s.project, s.source)"


def team_in(profile: str) -> str:
    """SQL for the team of the session's use in that profile. Call `Ownership.prepare_teams` first."""
    return f"team_of({profile}, {USER}, {CHAT}, {_PROJECT}, s.cron_job)"


class Owner(NamedTuple):
    user: str  # a code, `SHARED`, or empty
    chat: str  # a code, or empty
    team: str


class _Places(NamedTuple):
    """For each thing that the teams list, the position of the first team that does."""

    users: dict[str, int]  # by code
    chats: dict[str, int]
    profiles: dict[str, int]
    projects: dict[str, int]
    job_ids: dict[str, int]
    job_names: dict[int, int]  # by digest


class Ownership:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names
        self._teams: Sequence[Team] = ()
        self._noted_jobs: set[tuple[str, str, int]] = set()
        self._team_of: Callable[..., str] = lambda *cells: NO_TEAM
        self._prepared_for: object = None
        # Defined only once, as defining a function again makes SQLite compile every statement anew.
        db.create_function("team_of", 5, lambda *cells: self._team_of(*cells))
        self.revision = 0  # rises whenever use that is already booked may have changed hands

    @property
    def has_teams(self) -> bool:
        return bool(self._teams)

    @property
    def teams_version(self) -> int:
        """Differs whenever a sum by team may, though no new use was booked."""
        return self.revision if self._teams else 0

    def use_teams(self, teams: Sequence[Team]) -> None:
        self._teams = teams
        self.__dict__.pop("_places", None)
        self.revision += 1

    def make_key(self) -> None:
        """Within a batch, before a code is stored."""
        if not self._key:
            self._db.execute("INSERT INTO meta VALUES ('code_key', ?)", [secrets.token_bytes(32)])
            self.forget_batch()

    def code(self, platform: str, platform_id: str) -> str:
        """Such as `telegram-k3m7x2ab5q`."""
        platform = platform.lower()
        digest = blake2b(f"{platform}:{platform_id}".encode(errors="replace"), key=self._key).digest()
        return f"{platform}-{b32encode(digest[:10])[:_CODE_CHARS].decode().lower()}"

    def code_of(self, written: str) -> str:
        """Of an id that is written as in `telegram:502`. A Matrix id has further colons."""
        platform, _, platform_id = written.partition(":")
        return self.code(platform, platform_id)

    def codes(self, party: Party) -> set[str]:
        query = f"SELECT text FROM names WHERE id IN (SELECT {party} FROM sessions) AND text != ?"
        return {code for (code,) in self._db.execute(query, [SHARED])}

    def seen(self, teams: Sequence[Team]) -> set[Member]:
        """Those of the teams' users, chats, projects and cron jobs that the ledger has met."""
        if not teams:
            return set()
        users, chats = self.codes("user"), self.codes("chat")
        query = "SELECT text FROM names WHERE id IN (SELECT ifnull(project, source) FROM sessions)"
        projects = {project.casefold() for (project,) in self._db.execute(query)}
        tests: dict[str, Callable[[str], bool]] = {
            "users": lambda user: self.code_of(user) in users,
            "chats": lambda chat: self.code_of(chat) in chats,
            "projects": lambda project: project.casefold() in projects,
            "cron_jobs": self._has_had_job,
        }
        return {
            Member(key, each)
            for key, test in tests.items()
            for team in teams
            for each in getattr(team, key)
            if test(each)
        }

    def latest_sessions(self, party: Party) -> dict[str, int]:
        """For each code, the newest of its sessions that Hermes still has."""
        query = f"""SELECT text, s.id, max(started_at) FROM sessions s JOIN names ON names.id = {party}
                    WHERE EXISTS (SELECT 1 FROM holdings WHERE session = s.id AND gone_at IS NULL) GROUP BY {party}"""
        return {code: session for code, session, _ in self._db.execute(query) if code != SHARED}

    def of_sessions(self, sessions: Iterable[int]) -> dict[int, Owner]:
        self.prepare_teams()
        query = f"""SELECT s.id, {USER}, {CHAT}, {team_in("s.profile")} FROM sessions s {WITH_HEAD}
                    WHERE s.id IN ({id_list(sessions)})"""
        rows = self._db.execute(query).fetchall()
        return {session: Owner(self._text(user), self._text(chat), team) for session, user, chat, team in rows}

    def _has_had_job(self, name_or_id: str) -> bool:
        query = """SELECT EXISTS (SELECT 1 FROM cron_job_names WHERE job = ?1 OR name = ?2)
                   OR EXISTS (SELECT 1 FROM sessions WHERE cron_job = ?3)"""
        values = [name_or_id, digest_of_name(name_or_id), self._names.find(name_or_id)]
        return bool(self._db.execute(query, values).fetchone()[0])

    def unnoted_jobs(self, jobs: Iterable[tuple[str, str, int]]) -> set[tuple[str, str, int]]:
        """Each is a profile, a job's id, and the digest of its name."""
        self._noted_jobs = self._noted_jobs or set(self._job_names())
        return set(jobs) - self._noted_jobs

    def note_jobs(self, jobs: set[tuple[str, str, int]]) -> None:
        rows = [(self._names.id(profile), job, name) for profile, job, name in jobs]
        self._db.executemany("INSERT OR IGNORE INTO cron_job_names VALUES (?, ?, ?)", rows)
        self._noted_jobs |= jobs
        self.revision += 1

    def prepare_teams(self) -> None:
        """Brings the SQL function `team_of` up to date with the teams, and the names of profiles and jobs."""
        renames = self._db.execute("SELECT old_name, new_name FROM profile_renames").fetchall()
        if self._prepared_for != (self.revision, renames):
            self._team_of = self._team_finder(renames)
            self._prepared_for = self.revision, renames

    def _team_finder(self, renames: Sequence[tuple[str, str]]) -> Callable[..., str]:
        places, text, nowhere = self._places, self._text, len(self._teams)
        team_names = [*(team.name for team in self._teams), NO_TEAM]
        # A profile that the config has under its old name keeps its team.
        renames = [*renames, *((old + WHOLE_HOME, new + WHOLE_HOME) for old, new in renames)]
        profiles = {new: places.profiles[old] for old, new in renames if old in places.profiles} | places.profiles
        named_jobs: dict[tuple[str, str], int] = {}
        for profile, job, name in self._job_names() if places.job_names else ():
            named_jobs[profile, job] = min(places.job_names.get(name, nowhere), named_jobs.get((profile, job), nowhere))

        @lru_cache(_CACHED_OWNERS)
        def team_of(profile: int, user: int | None, chat: int | None, project: int | None, job: int | None) -> str:
            first = min(
                places.users.get(text(user), nowhere),
                places.chats.get(text(chat), nowhere),
                profiles.get(text(profile).lower(), nowhere),
                profiles.get(text(profile).partition(".")[0] + WHOLE_HOME, nowhere),
                places.projects.get(text(project).casefold(), nowhere),
                places.job_ids.get(text(job), nowhere),
                named_jobs.get((text(profile), text(job)), nowhere),
            )
            return team_names[first]

        return team_of

    def forget_batch(self) -> None:
        for kept in ("_key", "_places"):
            self.__dict__.pop(kept, None)
        self._noted_jobs, self._prepared_for = set(), None

    @cached_property
    def _key(self) -> bytes:
        """Empty until the first code is stored."""
        row = self._db.execute("SELECT value FROM meta WHERE key = 'code_key'").fetchone()
        return bytes(row[0]) if row else b""

    @cached_property
    def _places(self) -> _Places:
        last_first = [*enumerate(self._teams)][::-1]
        return _Places(
            users={self.code_of(user): place for place, team in last_first for user in team.users},
            chats={self.code_of(chat): place for place, team in last_first for chat in team.chats},
            profiles={name.lower(): place for place, team in last_first for name in team.profiles},
            projects={name.casefold(): place for place, team in last_first for name in team.projects},
            job_ids={job: place for place, team in last_first for job in team.cron_jobs},
            job_names={digest_of_name(job): place for place, team in last_first for job in team.cron_jobs},
        )

    def _job_names(self) -> list[tuple[str, str, int]]:
        return self._db.execute("SELECT text, job, name FROM cron_job_names JOIN names ON id = profile").fetchall()

    def _text(self, name_id: int | None) -> str:
        return self._names.text(name_id) if name_id else ""
