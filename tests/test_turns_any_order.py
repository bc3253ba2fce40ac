"""Finished turns equal a simple model's, whether Hermes was watched through restarts or read afterwards."""

import random
from collections import Counter

import pytest

from tests.support import HOUR
from tests.support.exporter import Exporter, small_batches
from tests.support.live import (
    REVIEW,
    active,
    begin,
    finish,
    log_end,
    log_error,
    log_start,
    log_tool,
    observed,
    outcomes,
)


class Chat:
    def __init__(self, story):
        self.story, self.session = story, story.hermes.session()
        self.is_logged = story.random.random() < 0.7
        self.started_at = self.tool_calls = None

    def step(self):
        if self.started_at is None:
            return self.begin()
        steps = {self.tool: 6, self.answer: 4, self.fail: 1, self.kill: 1, self.compact: 1, self.compress: 1}
        if self.is_logged:
            steps[self.interrupt] = 1
        return self.story.random.choices([*steps], [*steps.values()])[0]()

    def begin(self):
        self.started_at, self.tool_calls = self.story.clock.now, 0
        if self.is_logged:
            begin(self.session, timestamp=self.started_at + self.story.random.choice([0.02, -30]))
        else:
            self.session.prompt()

    def tool(self):
        self.session.spend(0.25)
        self.session.tool()
        self.tool_calls += 1
        if self.is_logged:
            log_tool(self.session)

    def answer(self):
        if self.is_logged:
            finish(self.session)
            if self.story.random.random() < 0.3:
                log_start(self.session, REVIEW)
                log_end(self.session, tail=self.story.random.choice(["", " origin=review"]))
        else:
            self.session.spend(0.25)
            self.session.reply()
        self.end("completed")

    def fail(self):
        log_error(self.session)
        self.end("failed")

    def interrupt(self):
        log_end(self.session, "interrupted_by_user")
        self.end("interrupted")

    def kill(self):
        self.end("abandoned")
        self.begin()

    def compact(self):
        self.session.compact()

    def compress(self):
        self.session = self.session.compress()

    def end(self, outcome):
        self.story.outcomes[outcome] += 1
        self.story.tool_calls += self.tool_calls
        if outcome != "abandoned":
            self.story.durations.append(self.story.clock.now - self.started_at)
        self.started_at = None


class Story:
    def __init__(self, seed, hermes):
        self.random, self.hermes, self.clock = random.Random(seed), hermes, hermes.clock
        self.outcomes, self.tool_calls, self.durations = Counter(), 0, []
        self.chats = [Chat(self) for _ in range(3)]

    def check(self, scrape):
        assert outcomes(scrape) == self.outcomes
        assert len(active(scrape)) == sum(chat.started_at is not None for chat in self.chats)
        assert self.outcomes.total() + len(active(scrape)) == (scrape.turns or 0)
        assert (observed(scrape, "tool_calls")[1] or 0) == self.tool_calls
        count, seconds = observed(scrape, "duration_seconds")
        assert (count or 0, seconds or 0) == (len(self.durations), pytest.approx(sum(self.durations), abs=1))


def turn_counters(scrape):
    """The store has only running totals, so a late reader knows the sum of the costs but not each turn's."""
    return {
        key: value
        for key, value in scrape.counters().items()
        if key[0].startswith("lens_turn") and key[0] != "lens_turn_cost_usd_bucket"
    }


@pytest.mark.parametrize("seed", range(8))
def test_finished_turns_equal_what_was_done(seed, hermes, exporter, clock, tmp_path):
    story = Story(seed, hermes)
    with small_batches(story.random.choice([3, 2_000])):
        for _ in range(50):
            story.random.choice(story.chats).step()
            clock.advance(story.random.choice([1, 7]))
            if story.random.random() < 0.1:
                exporter.stop()
            if story.random.random() < 0.3:
                story.check(exporter.poll())
        for chat in story.chats:
            if chat.started_at is not None:
                chat.end("abandoned")
        story.check(watched := exporter.poll(HOUR))

    late = Exporter(hermes.home, tmp_path / "late", clock)
    story.check(afterwards := late.poll())
    late.stop()
    assert turn_counters(afterwards) == pytest.approx(turn_counters(watched))
