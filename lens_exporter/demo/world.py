"""The whole made-up Hermes: who does what, and when."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.demo import incidents, routine
from lens_exporter.demo.cast import BOTS, FAILING_JOB, SONNET, Habit
from lens_exporter.demo.cron import Scheduler
from lens_exporter.demo.files import ProfileFiles
from lens_exporter.demo.kanban import beat_workers, set_up_board
from lens_exporter.demo.session import Stage
from lens_exporter.demo.setup import beat_gateway, home_of, set_up_profile
from lens_exporter.demo.timeline import Script, Timeline
from lens_exporter.demo.vendors import Vendors
from lens_exporter.demo.work import CHAT

HISTORY = 42 * DAY
_PRUNED_AFTER = 45 * DAY
_BEAT_SECONDS = 15
_GATEWAY_SOURCES = {"cron", *(name for bot in BOTS for name in bot.platforms)}
_OUTAGE_SECONDS, _OUTAGE_PERIOD = 20 * MINUTE, 3 * HOUR


class World:
    """It begins `HISTORY` before `opening`, the moment at which someone starts to watch."""

    def __init__(self, root: Path, opening: float) -> None:
        self.root, self.opening = root, opening
        self._timeline = Timeline(opening - HISTORY)
        self.vendors = Vendors(self._timeline, opening)
        self._stages = [
            Stage(bot, self._timeline, ProfileFiles(home_of(root, bot)), self.vendors, [], set()) for bot in BOTS
        ]
        self._schedulers: list[Scheduler] = []
        self._beat_at = self._pruned_at = self._timeline.now
        for stage in self._stages:
            set_up_profile(stage.files.home, stage.bot, opening)
            self._schedule_routine(stage)
        set_up_board(root, opening)
        self._schedule_incidents()

    def time(self) -> float:
        return self._timeline.now

    monotonic = time

    def live_until(self, end: float) -> None:
        """Plays and writes out all that happens until `end`, a day at a time so that no write is large."""
        while self.time() < end:
            self._timeline.run_until(min(end, self.time() + DAY))
            for stage in self._stages:
                stage.files.flush()
            for scheduler in self._schedulers:
                scheduler.flush()
            self._beat_and_prune()

    def _beat_and_prune(self) -> None:
        now = self.time()
        if now >= self._beat_at + _BEAT_SECONDS:
            self._beat_at = now
            active = sum(source in _GATEWAY_SOURCES for stage in self._stages for source in stage.turn_sources)
            beat_gateway(self.root, self.opening - 6.3 * DAY, now, active)
            beat_workers(self.root, now)
            for scheduler in self._schedulers:
                scheduler.tick()
        if now >= max(self._pruned_at, self.opening) + DAY:
            self._pruned_at = now
            for stage in self._stages:
                stage.files.prune(now - _PRUNED_AFTER)

    def _schedule_routine(self, stage: Stage) -> None:
        timeline = self._timeline
        for habit in stage.bot.habits:
            timeline.start(routine.follow_habit(stage, habit))
        if stage.bot.jobs:
            scheduler = Scheduler(stage, self._is_outage)
            self._schedulers.append(scheduler)
            for job in stage.bot.jobs:
                first_run = timeline.now + timeline.chance.uniform(0, job.period)
                if job is FAILING_JOB:
                    first_run = self.opening - DAY + 20
                timeline.start(scheduler.run_on_schedule(job), first_run)

    def _is_outage(self) -> bool:
        since = self.time() - self.opening
        return since > 0 and since % _OUTAGE_PERIOD < _OUTAGE_SECONDS

    def _schedule_incidents(self) -> None:
        timeline, opening = self._timeline, self.opening
        assistant, builder, scout, night_watch, trip_planner, help_desk = self._stages
        trip = Habit(CHAT, 1, ["desktop"], {trip_planner.bot.model: 1})
        for days in range(12, 19):
            timeline.start(routine.conversation(trip_planner, trip), opening - days * DAY)
        timeline.start(routine.bot_chat(assistant, SONNET), opening - 41 * DAY)
        for age, calls in incidents.PAST_RUNAWAYS.items():
            timeline.start(incidents.runaway(builder, calls), opening - age)
        busy = [assistant, builder, scout, night_watch]
        timeline.start(incidents.rush(busy, opening + 30 * MINUTE), opening - 4 * MINUTE)
        scenes: list[tuple[Callable[[], Script], float, float]] = [
            # Each with how long before the opening it first plays, and the time until it plays again.
            (partial(incidents.runaway, builder), 70, 6 * HOUR),
            (partial(incidents.loop, scout), 10, 2 * HOUR),
            (partial(incidents.unanswered_approval, night_watch), 8 * MINUTE, 5 * HOUR),
            (partial(incidents.no_credit, help_desk), 5 * MINUTE, 4 * HOUR),
            (partial(incidents.large_refactoring, builder), 100, DAY),
            (partial(incidents.orphaned_marathon, builder), 39 * DAY, 12 * DAY),
            (partial(routine.group_chat, [assistant, builder, scout]), 40 * DAY + 3 * MINUTE, DAY),
        ]
        for scene, before, period in scenes:
            timeline.start(incidents.recurring(timeline, scene, period), opening - before)
