"""Whatever the order of Hermes's operations, polls and restarts, totals equal a simple model's and none falls."""

import random
from collections import Counter

import pytest

from tests.support import DAY, HOUR
from tests.support.exporter import small_batches
from tests.support.hermes import FAILED, OK, Hermes, Session


class Story:
    """The model only adds up what was done. The exporter polls before Hermes destroys what it has not seen."""

    def __init__(self, seed, home, clock, exporter):
        self.random, self.clock, self.exporter = random.Random(seed), clock, exporter
        self.schema, journal = self.random.choice([17, 22, 33]), self.random.choice(["wal", "delete"])
        root = Hermes(home, clock, self.schema, journal)
        self.profiles = [root, root.profile("other", schema=self.schema, journal=journal)]
        self.sessions, self.backups, self.done = [], [], Counter()
        self.unseen_rotations = 0

    def step(self):
        steps = {
            self.turn: 10, self.helper_task: 2, self.new_session: 3, self.subagent: 1, self.compact: 2,
            self.compress: 1, self.branch: 1, self.retry: 1, self.prune: 1, self.move: 1, self.back_up: 1,
            self.restore: 1, self.vacuum: 1, self.upgrade: 0.3, self.rotate: 1, self.poll: 4, self.exporter.stop: 2,
            self.wait: 2,
        }  # fmt: skip
        self.random.choices([*steps], [*steps.values()])[0]()
        self.clock.advance(1)

    def poll(self):
        scrape = self.exporter.poll()
        self.unseen_rotations = 0
        found = {name: scrape.sum(name) or 0 for name in self.done}
        assert found == self.done

    def pick(self):
        return self.random.choice(self.sessions) if self.sessions else self.new_session()

    def begin(self, session):
        self.done["lens_sessions_started_total"] += 1
        self.sessions.append(session)
        return session

    def new_session(self):
        return self.begin(self.random.choice(self.profiles).session())

    def subagent(self):
        self.turn(self.begin(self.pick().subagent()))

    def spend(self, session, **how):
        usd, tokens = self.random.randrange(1, 20) / 4, self.random.randrange(1, 5_000)
        session.spend(usd, input_tokens=tokens, output_tokens=7, model=self.random.choice(["large", "small"]), **how)
        self.done.update(lens_cost_usd_total=usd, lens_tokens_total=tokens + 7, lens_model_calls_total=1)

    def turn(self, session=None):
        session = session or self.pick()
        session.prompt(self.random.choice(["continue", "yes", None]))
        for _ in range(self.random.randrange(3)):
            result = self.random.choice([OK, FAILED])
            self.spend(session)
            session.tool(result=result, call_id=self.random.choice(["call_0", None]))
            self.done.update(lens_tool_calls_total=1, lens_tool_failures_total=int(result == FAILED))
        self.spend(session)
        session.hermes.log_call(session)
        session.reply(self.random.choice(["Done.", None]))
        self.done.update(lens_turns_total=1, lens_api_latency_seconds_count=1)

    def helper_task(self):
        if self.schema >= 22:
            self.spend(self.pick(), task="title_generation")

    def compact(self):
        self.pick().compact(self.random.randrange(1, 6), keep_stamps=self.random.random() < 0.5)
        self.done["lens_compressions_total"] += 1

    def continue_in(self, make_child):
        session = self.pick()
        self.sessions.remove(session)
        self.begin(make_child(session))

    def compress(self):
        self.continue_in(Session.compress)
        self.done["lens_compressions_total"] += 1

    def branch(self):
        self.continue_in(Session.branch)

    def retry(self):
        session = self.pick()
        if len(session.transcript()) > 2:  # a lone survivor with a new stamp cannot be told from a repeat
            self.poll()
            session.rewrite(drop_last=1, keep_stamps=self.random.random() < 0.5)

    def prune(self):
        session = self.pick()
        self.poll()
        self.sessions.remove(session)
        session.delete()

    def move(self):
        session = self.pick()
        self.poll()
        session.move_to(next(each for each in self.profiles if each is not session.hermes))
        self.backups.clear()
        self.poll()

    def back_up(self):
        hermes = self.random.choice(self.profiles)
        self.backups.append((hermes, hermes.backup(), [each for each in self.sessions if each.hermes is hermes]))

    def restore(self):
        if self.backups:
            hermes, backup, sessions = self.random.choice(self.backups)
            self.poll()
            hermes.restore(backup, in_place=self.random.random() < 0.5)
            self.sessions = [each for each in self.sessions if each.hermes is not hermes] + sessions
            self.poll()

    def vacuum(self):
        self.random.choice(self.profiles).sql("VACUUM")

    def upgrade(self):
        self.schema = 22 if self.schema < 22 else 33
        self.backups.clear()
        for hermes in self.profiles:
            hermes.upgrade(self.schema)

    def rotate(self):
        if self.unseen_rotations == 3:
            self.poll()
        self.unseen_rotations += 1
        self.random.choice(self.profiles).rotate_log()

    def wait(self):
        self.clock.advance(self.random.choice([HOUR, DAY, 10 * DAY]))


@pytest.mark.parametrize("seed", range(25))
def test_totals_equal_what_was_done(seed, home, clock, exporter):
    story = Story(seed, home, clock, exporter)
    with small_batches(story.random.choice([3, 10, 2_000]), reads=story.random.choice([1, 3])):
        for _ in range(60):
            story.step()
        story.poll()
