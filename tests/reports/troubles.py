"""Adds profiles to the demo's home, in which those things go wrong that the demo does not stage."""

import shutil

from tests.incidents.test_gateways import RECONNECT_FAILED, Supervised
from tests.incidents.test_key_pools import key, write_pool
from tests.incidents.test_session_states import admit
from tests.support import DAY, HOUR, MINUTE, Clock
from tests.support.calls import logged, write_fails
from tests.support.chats import Chat
from tests.support.hermes import Hermes
from tests.support.kanban import Board
from tests.support.observer import PLUGIN_SOURCE
from tests.support.scheduler import ONCE, Scheduler, every
from tests.support.services import iso

# Low enough for the demo's own use and accounts to pass them.
LOW_LIMITS = {
    "thresholds": {
        "session_hourly_cost_usd": 0.2,
        "session_hourly_list_price_usd": 0.2,
        "session_hourly_fresh_tokens": 50_000,
        "session_hourly_tokens": 100_000,
        "profile_daily_cost_usd": 1,
        "tool_running_seconds": "2m",
        "store_outage_seconds": "2m",
        "quota_used_ratio": "10%",
        "quota_exhaustion_seconds": "7d",
        "balance_amount": 20,
        "balance_exhaustion_seconds": "90d",
        "model_failure_bound_ratio": "10%",
        "budget_spent_ratio": ["50%", "100%", "200%"],
    },
    "budgets": {"all": 250, "openrouter": 20, "profiles": {"coder": 5}, "teams": {"payments": 5}},
    "daily_budgets": {"all": 1},
}


class Troubles:
    """Call `go_on` before each poll, for five minutes."""

    def __init__(self, home, now):
        self._home, self.clock, self._polls = home, Clock(now - 2 * DAY), 0
        self._stage_the_past(now)
        self._stage_gateways()
        self._stage_cron()

        self._deaf, self._locked = self._profile("deaf"), self._profile("locked")
        self._chats = Chat(self._deaf), Chat(self._profile("mute"))
        self._unsaved = self._locked.session()

        newest = self._profile("newest", schema=32)
        newest.sql("UPDATE schema_version SET version = 99")
        admit(newest.session(source="telegram"), "unknown")
        plugin = shutil.copytree(PLUGIN_SOURCE, newest.home / "plugins" / "lens-exporter")
        (plugin / "plugin.yaml").write_text("{name: lens-exporter, version: '0.0'}")
        newest.session(model="dear").turn(331_825.5, input_tokens=440_000, output_tokens=2_434)
        write_pool(newest, key(newest, "a", "exhausted", 402, last_error_reset_at=now + DAY))
        write_pool(self._deaf, key(self._deaf, "b", "dead", 401), key(self._deaf, "c"))

    def _profile(self, name, **options):
        return Hermes(self._home / "profiles" / name, self.clock, **options)

    def _stage_the_past(self, now):
        paused = self._profile("paused")
        (paused.home / "ESTOP").touch()
        paused.touch(paused.home / "ESTOP")

        self.clock.now = now - HOUR
        board = Board(self._profile("workers").moved_to(self._home), "shop")
        board.add("t_silent").start("t_silent")
        board.add("t_lost").run("t_lost", "crashed", "crashed")
        board.set_status("t_lost", "blocked", event="gave_up")

        self.clock.now = now - 15 * MINUTE
        Chat(self._profile("hung")).receive().begin()
        self.clock.now = now - MINUTE
        board.add("t_again").run("t_again", "crashed", "crashed", "crashed")

    def _stage_gateways(self):
        self._gateways = {name: Supervised(self._profile(name)) for name in ("crashing", "stopped", "cut-off")}
        self._gateways["crashing"].state, self._gateways["stopped"].state = "startup_failed", "stopped"
        self._gateways["cut-off"].platforms["slack"] = "fatal"

    def _stage_cron(self):
        now, hermes = self.clock.now, self._profile("timers")
        self._cron = Scheduler(hermes)
        self._cron.add("late", next_run_at=iso(now - 3 * HOUR))
        self._cron.add("unsent", last_run_at=iso(now), last_status="ok", last_delivery_error="Forbidden")
        self._cron.add("slow", schedule=every(30))
        began = iso(now - 3 * HOUR)
        self._cron.sql(
            "UPDATE executions SET started_at = ?, claimed_at = ? WHERE rowid = ?",
            began,
            began,
            self._cron.begin("slow"),
        )
        self._cron.add("once", schedule=ONCE, next_run_at=iso(now + MINUTE))
        self._cron.write("ticker_heartbeat", now - HOUR)

    def go_on(self, now):
        self.clock.now, self._polls = now - 10, self._polls + 1
        self._gateways["crashing"].start()
        self._gateways["cut-off"].hermes.log(RECONNECT_FAILED, level="WARNING")
        for gateway in self._gateways.values():
            gateway.beat()

        refused, unsent = self._chats
        refused.receive().begin().error().error().fail(402).ready().send()
        unsent.receive().begin().complete().ready().send("failed")
        logged(self._locked, self._unsaved)
        write_fails(self._locked, self._unsaved)
        for _ in range(5):
            self._locked.log("API call #1: in a new format")

        if "once" in self._cron.jobs and self._polls > 1:
            run = self._cron.begin("once")
            self._cron.remove("once")
            self._cron.finish(run, "failed", "RuntimeError: HTTP 401: bad key")
