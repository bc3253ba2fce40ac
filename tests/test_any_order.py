"""Whatever Hermes and its owner do, in any order, the totals equal what was done and no counter falls.

The model only adds up. Where docs/counting.md states a limit, it polls first and so stays within it.
LENS_TEST_STORIES sets how many stories are played.
"""

import copy
import os
import shutil
from collections import Counter, defaultdict
from contextlib import ExitStack
from itertools import count
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support import DAY, HOUR, Clock
from tests.support.exporter import Exporter, small_batches
from tests.support.hermes import FAILED, OK, Hermes, Session
from tests.test_cron import Scheduler

NAMES = ("work", "office", "play", "lab")
CASH = "lens_cost_usd_total"
picks, flags = st.integers(0, 11), st.booleans()


def one_of(items, pick):
    return items[pick % len(items)]


class Profile:
    def __init__(self, hermes, keeps_runs):
        self.hermes, self.cron = hermes, Scheduler(hermes, keeps_runs)
        self.sessions, self.backups = [], []
        self.polled_as = None
        self.unpolled_spend = []  # times and dollars

    @property
    def name(self):
        return self.hermes.home.name if self.hermes.home.parent.name == "profiles" else "default"

    def copy_to(self, home):
        other = Profile(self.hermes.copy_to(home), self.cron.keeps_runs)
        other.cron.jobs = copy.deepcopy(self.cron.jobs)
        other.sessions = other.own(self.sessions)
        return other

    def own(self, sessions):
        return [Session(self.hermes, each.id, each.model, each.provider) for each in sessions]


class Story(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()

    @initialize(
        schema=st.sampled_from([22, 17, 33]),
        journal=st.sampled_from(["wal", "delete"]),
        batch=st.sampled_from([(2_000, 1), (3, 1), (10, 3)]),
        is_busy=flags,
    )
    def begin(self, schema, journal, batch, is_busy):
        self.folder = Path(self.cleanup.enter_context(TemporaryDirectory()))
        self.cleanup.enter_context(small_batches(*batch))
        self.clock, self.home, self.schema, self.journal = Clock(), self.folder / "hermes", schema, journal
        self.exporter = Exporter(self.home, self.folder / "state", self.clock)
        self.cleanup.callback(self.exporter.stop)
        self.profiles, self.exports, self.numbers = [], [], count()
        self.done, self.spend_by_name = Counter(), defaultdict(list)
        self.unpolled = Counter()  # what has happened since the last poll
        self.forked = set()  # the sessions that have more than one version, by a restore or a copy
        self.roughly_dated_from = inf
        self.are_names_certain, self.is_busy = True, is_busy
        for home in (self.home, self.home / "profiles" / "work", self.home / "profiles" / "office"):
            profile = self.add_profile(home)
            self.turn(profile, self.begin_session(profile, profile.hermes.session()))
            self.run_job(profile)

    def teardown(self):
        with self.cleanup:
            if hasattr(self, "exporter"):
                self.poll()

    # The exporter

    @rule()
    def poll(self):
        """`Exporter.poll` checks that no collector is down, and that no counter falls or vanishes."""
        scrape = self.exporter.poll()
        self.unpolled.clear()
        assert {name: scrape.sum(name) or 0 for name in self.done} == self.done
        assert scrape.sum("lens_sessions") == self.done["lens_sessions_started_total"]

        moving = [(each, self.spend_by_name.pop(each.polled_as, [])) for each in self.profiles]
        for profile, earlier in moving:
            self.spend_by_name[profile.name] += earlier + profile.unpolled_spend
            profile.polled_as, profile.unpolled_spend = profile.name, []
        start = self.clock.now - 30 * DAY
        if start > self.roughly_dated_from:
            return
        expected = {name: sum(usd for at, usd in spend if at > start) for name, spend in self.spend_by_name.items()}
        found = scrape.nonzero("profile", "lens_window_cost_usd", window="30d")
        assert sum(found.values()) == sum(expected.values())
        if self.are_names_certain:
            assert found == {name: usd for name, usd in expected.items() if usd}

    @rule()
    def stop_exporter(self):
        self.exporter.stop()

    @rule(seconds=st.sampled_from([1, HOUR, DAY, 11 * DAY]))
    def wait(self, seconds):
        """No spend gets near the edge of the 30 days, which is rounded to a quarter-hour."""
        edge = self.clock.now + seconds - 30 * DAY
        spend = [*self.spend_by_name.values(), *[each.unpolled_spend for each in self.profiles]]
        if all(abs(at - edge) > 2 * HOUR for of_one in spend for at, _ in of_one):
            if seconds > 1:  # a session's rise is shared equally among its replies, on both sides of the wait
                unpolled = [at for each in self.profiles for at, _ in each.unpolled_spend]
                self.roughly_dated_from = min([self.roughly_dated_from, *unpolled])
            self.clock.advance(seconds)

    def poll_after(self, *events):
        if any(self.unpolled[each] for each in events):
            self.poll()

    def before_replacing_a_store(self):
        """In a replaced store, only use above a session's all-time high counts until the next poll."""
        self.poll_after("work in a fork")
        self.unpolled["replacement"] += 1

    # Work

    def add_profile(self, home):
        profile = Profile(Hermes(home, self.clock, self.schema, self.journal), keeps_runs=self.schema >= 22)
        profile.cron.add(f"job{next(self.numbers)}")
        self.profiles.append(profile)
        return profile

    def begin_session(self, profile, session):
        self.done["lens_sessions_started_total"] += 1
        self.unpolled["work"] += 1
        profile.sessions.append(session)
        return session

    def pick_session(self, pick):
        """To work in."""
        self.clock.advance(1)
        profile = one_of(self.profiles, pick)
        if not profile.sessions:
            self.begin_session(profile, profile.hermes.session())
        session = one_of(profile.sessions[::-1], pick // len(self.profiles))
        if session.id in self.forked:
            self.poll_after("replacement")
            self.unpolled["work in a fork"] += 1
        self.unpolled["work"] += 1
        return profile, session

    def spend(self, profile, session, **how):
        number = next(self.numbers)
        usd, tokens = (1 + number % 19) / 4, 100 + number
        session.spend(usd, input_tokens=tokens, output_tokens=7, model=one_of(["large", "small"], number), **how)
        self.done.update({CASH: usd, "lens_tokens_total": tokens + 7, "lens_model_calls_total": 1})
        profile.unpolled_spend.append((self.clock.now, usd))

    def turn(self, profile, session, results=(), repeats=False):
        """With `repeats`, its texts and call ids are those of other turns."""
        session.prompt("continue" if repeats else None)
        for result in results:
            self.spend(profile, session)
            session.tool(result=result, call_id="call_0" if repeats else None)
            self.done.update(lens_tool_calls_total=1, lens_tool_failures_total=int(result == FAILED))
        self.spend(profile, session)
        profile.hermes.log_call(session)
        session.reply("Done." if repeats else None)
        self.done.update(lens_turns_total=1, lens_api_latency_seconds_count=1)

    @rule(pick=picks, results=st.lists(st.sampled_from([OK, FAILED]), max_size=2), repeats=flags, titled=flags)
    def chat(self, pick, results, repeats, titled):
        profile, session = self.pick_session(pick)
        self.turn(profile, session, results, repeats)
        self.unpolled["repeat"] += repeats
        if titled and self.schema >= 22:
            self.spend(profile, session, task="title_generation")

    @invariant()
    def keep_chatting(self):
        """Hypothesis leaves most rules out of each story, so many would have no work between the other steps."""
        if self.is_busy:
            self.turn(*self.pick_session(next(self.numbers) * 7 % 12))

    @rule(pick=picks, turns=st.integers(1, 3))
    def new_chat(self, pick, turns):
        profile = one_of(self.profiles, pick)
        session = self.begin_session(profile, profile.hermes.session())
        for _ in range(turns):
            self.turn(profile, session)

    @rule(pick=picks)
    def delegate(self, pick):
        profile, parent = self.pick_session(pick)
        self.turn(profile, self.begin_session(profile, parent.subagent()))

    @rule(pick=picks, keep=st.integers(1, 5), keep_stamps=flags)
    def compact(self, pick, keep, keep_stamps):
        self.pick_session(pick)[1].compact(keep, keep_stamps)
        self.done["lens_compressions_total"] += 1

    @rule(pick=picks, how=st.sampled_from(["compress", "branch"]))
    def continue_in_a_child(self, pick, how):
        profile, session = self.pick_session(pick)
        profile.sessions.remove(session)
        self.begin_session(profile, getattr(session, how)())
        self.done["lens_compressions_total"] += how == "compress"

    @rule(pick=picks, keep_stamps=flags, drops_the_reply=flags)
    def retry(self, pick, keep_stamps, drops_the_reply):
        _, session = self.pick_session(pick)
        if len(session.transcript()) > 2:  # a lone survivor with a new stamp cannot be told from a repeat
            has_archived_rows = session.hermes.sql(
                "SELECT 1 FROM messages WHERE NOT active AND session_id = ?", session.id
            )
            if drops_the_reply or has_archived_rows:  # which are deleted too
                self.poll()
            self.poll_after("repeat")  # once it is inserted again, a repeat that no poll saw looks like a copy
            session.rewrite(drop_last=int(drops_the_reply), keep_stamps=keep_stamps)

    def run_job(self, profile, ok=True):
        self.poll_after("copy")  # before 0.19, only a job's last run tells that it is a copy
        (job,) = profile.cron.jobs
        self.turn(profile, self.begin_session(profile, profile.cron.session(job)))
        profile.cron.run(job, ok)
        self.done["lens_cron_runs_total"] += 1
        if profile.cron.keeps_runs:
            self.done["lens_cron_run_failures_total"] += not ok

    @rule(pick=picks, ok=flags)
    def cron_run(self, pick, ok):
        profile = one_of(self.profiles, pick)
        self.run_job(profile, ok or not profile.cron.keeps_runs)

    @rule(pick=picks, rotates=flags)
    def log_an_error(self, pick, rotates):
        hermes = one_of(self.profiles, pick).hermes
        if rotates:
            if self.unpolled["rotation"] == 3:  # as many as there are backups
                self.poll()
            self.unpolled["rotation"] += 1
            hermes.rotate_log()
        details = "thread=main provider=openrouter base_url=x model=large summary=HTTP 500: no"
        hermes.log(f"API call failed (attempt 1/3) error_type=InternalServerError {details}", level="WARNING")
        self.done["lens_api_errors_total"] += 1
        self.unpolled["work"] += 1

    # Upkeep of a store

    @rule(pick=picks)
    def prune(self, pick):
        profile, session = self.pick_session(pick)
        self.poll()
        profile.sessions.remove(session)
        session.delete()

    @rule(pick=picks, to=picks)
    def move_a_session(self, pick, to):
        profile, session = self.pick_session(pick)
        target = one_of(self.profiles, to)
        if not target.hermes.sql("SELECT 1 FROM sessions WHERE id = ?", session.id):
            self.poll()
            self.before_replacing_a_store()
            profile.sessions.remove(session)
            session.move_to(target.hermes)
            target.sessions.append(session)
            self.unpolled["move"] += 1
            if profile.backups:
                self.forked.add(session.id)

    @rule(pick=picks)
    def back_up(self, pick):
        profile = one_of(self.profiles, pick)
        backup = shutil.copyfile(profile.hermes.store, self.folder / f"backup{next(self.numbers)}")
        profile.backups.append((backup, profile.own(profile.sessions)))

    @precondition(lambda self: any(each.backups for each in self.profiles))
    @rule(pick=picks, which=picks, in_place=flags)
    def restore(self, pick, which, in_place):
        profile = one_of([each for each in self.profiles if each.backups], pick)
        backup, sessions = one_of(profile.backups, which)
        self.poll_after("work")
        self.before_replacing_a_store()
        profile.hermes.restore(backup, in_place)
        profile.sessions = profile.own(sessions)
        self.forked.update(each.id for each in sessions)

    @rule(pick=picks)
    def vacuum(self, pick):
        one_of(self.profiles, pick).hermes.sql("VACUUM")

    @precondition(lambda self: self.schema < 33 and not self.exports)
    @rule()
    def upgrade(self):
        self.schema = 22 if self.schema < 22 else 33
        for profile in self.profiles:
            profile.backups.clear()
            profile.hermes.upgrade(self.schema)

    # Upkeep of profiles

    def free_names(self):
        return [name for name in NAMES if name not in {each.name for each in self.profiles}]

    def free_home(self, pick):
        self.note("new name")
        return self.home / "profiles" / one_of(self.free_names(), pick)

    def note(self, event):
        """With new inodes, only a profile's contents tell its earlier name, and a copy has the same."""
        self.unpolled[event] += 1
        if self.unpolled["new name"] and self.unpolled["new disk"]:
            self.are_names_certain = False

    has_named_profiles = precondition(lambda self: len(self.profiles) > 1)
    has_free_names = precondition(lambda self: self.free_names())

    @has_named_profiles
    @has_free_names
    @rule(pick=picks, name=picks)
    def rename(self, pick, name):
        one_of(self.profiles[1:], pick).hermes.rename(self.free_home(name).name)

    @precondition(lambda self: len(self.profiles) > 2)
    @rule(pick=picks)
    def swap_names(self, pick):
        self.note("new name")
        one, other = one_of(self.profiles[1:], pick), one_of(self.profiles[1:], pick + 1)
        first, second = one.name, other.name
        one.hermes.rename("spare")
        other.hermes.rename(first)
        one.hermes.rename(second)

    @has_free_names
    @rule(name=picks, waits=flags)
    def create_a_profile(self, name, waits):
        home = self.free_home(name)
        if waits:  # there is no store until Hermes first runs in it
            home.mkdir()
            (home / "SOUL.md").touch()
            self.poll()
        profile = self.add_profile(home)
        if waits:
            profile.polled_as = home.name

    @has_named_profiles
    @rule(pick=picks)
    def delete_a_profile(self, pick):
        self.poll_after("work", "new name", "move")
        profile = one_of(self.profiles[1:], pick)
        self.profiles.remove(profile)
        shutil.rmtree(profile.hermes.home)

    def fork(self, profile, home):
        self.poll_after("work")
        self.before_replacing_a_store()
        self.unpolled["copy"] += 1
        self.forked.update(each.id for each in profile.sessions)
        return profile.copy_to(home)

    @has_free_names
    @rule(pick=picks, name=picks)
    def copy_a_profile(self, pick, name):
        self.poll_after("work")
        self.profiles.append(self.fork(one_of(self.profiles, pick), self.free_home(name)))

    @rule(pick=picks)
    def export_a_profile(self, pick):
        self.exports.append(self.fork(one_of(self.profiles, pick), self.folder / f"export{next(self.numbers)}"))

    @has_free_names
    @precondition(lambda self: self.exports)
    @rule(pick=picks, name=picks)
    def import_a_profile(self, pick, name):
        """If the original was deleted, this is a rename."""
        self.are_names_certain = False
        self.profiles.append(self.fork(one_of(self.exports, pick), self.free_home(name)))

    @rule()
    def move_the_home_to_another_disk(self):
        self.before_replacing_a_store()
        self.note("new disk")
        old = self.home.rename(self.folder / "old disk")
        shutil.copytree(old, self.home)
        shutil.rmtree(old)


def test_totals_equal_what_was_done():
    stories = int(os.environ.get("LENS_TEST_STORIES", "15"))
    seeded = settings(
        max_examples=stories,
        stateful_step_count=40,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Story, settings=seeded)
