"""One cause breaks many things, and wakes the owner once: through the notifier, and through the real Alertmanager."""

from contextlib import closing
from datetime import UTC, datetime
from itertools import groupby

import pytest

from lens_exporter.alerts.evaluation import unmuted
from tests.incidents.test_cron import Gateway
from tests.incidents.test_gateways import Supervised
from tests.incidents.test_key_pools import key, write_pool
from tests.support import MINUTE, NOON
from tests.support.alerting import Receiver, start_alertmanager
from tests.support.calls import logged, logged_and_stored, write_fails
from tests.support.chats import Chat
from tests.support.inbox import Inbox
from tests.support.process import processes  # noqa: F401
from tests.support.scheduler import Scheduler, every, iso


@pytest.fixture
def told(exporter, vigil, processes):  # noqa: F811
    """Gives the alerts that woke the owner, in order, once it has checked that both ways told of the same."""
    vigil.step = MINUTE
    with closing(Inbox()) as inbox, closing(Receiver()) as receiver:
        exporter.configure(notify={"urls": [inbox.url]})

        def told():
            names = [each.body.rpartition("Alert: ")[2] for each in inbox.got if each.heading != "Over"]
            replay(vigil, start_alertmanager(processes, receiver))
            assert names == [each.name for each in vigil.heard if not each.is_advisory]
            return names

        yield told


def replay(vigil, alertmanager):
    """At each change, Alertmanager must let through just those alerts that the vigil took for heard."""

    def labels(raised):
        own = {"alertname": raised.alert.name, "severity": raised.alert.severity.value, "instance": "a"}
        return frozenset((own | raised.series.labels).items())

    def let_through():
        return {frozenset(each["labels"].items()) for each in alertmanager.listed("alerts?inhibited=false")}

    before = set()
    for now, (firing, *_) in groupby(vigil.firing, lambda firing: {*map(labels, firing)}):
        ended = [{"labels": dict(each), "endsAt": datetime.now(UTC).isoformat()} for each in before - now]
        alertmanager.post(*ended, *({"labels": dict(each)} for each in now))
        alertmanager.until(lambda firing=firing: let_through() == {*map(labels, unmuted(firing))})
        before = now


@pytest.fixture
def cron(hermes):
    cron = Scheduler(hermes)
    for job in "ab":
        cron.add(job, schedule=every(2), next_run_at=iso(NOON + 2 * MINUTE))
    return cron


def run_jobs(cron, error=None, jobs="ab"):
    for job in jobs:
        row = cron.begin(job)
        cron.mark(job, ok=not error, last_error=error, next_run_at=iso(cron.clock.now + 2 * MINUTE))
        cron.finish(row, "failed" if error else "completed", error)


@pytest.mark.parametrize(("has_chats", "alert"), [(True, "LensMessagesUnanswered"), (False, "LensPoolNoKey")])
def test_no_credit(hermes, cron, vigil, told, has_chats, alert):
    chat, beat = Chat(hermes), Gateway(hermes).beat

    def refuse():
        beat()
        if has_chats:
            chat.refused(402)
        cron.refuse(cron.session(), 402, provider="acme")
        run_jobs(cron, "RuntimeError: HTTP 402: Insufficient credits")

    def work():
        beat()
        chat.answered().session.spend(0.01, provider="acme")
        run_jobs(cron)

    write_pool(hermes, key(hermes, "a", "exhausted", 402))
    vigil.watch(14 * MINUTE, refuse)
    write_pool(hermes, key(hermes, "a"))
    chat.answered().session.spend(0.01, provider="acme")
    vigil.watch(2 * MINUTE, beat)  # the jobs' next runs come a little later
    vigil.watch(8 * MINUTE, work)
    assert (told(), vigil.firing_now()) == ([alert], set())
    assert "credit" in vigil.first(alert).summary


def test_a_job_that_fails_for_a_reason_of_its_own_is_told_beside_it(hermes, cron, vigil, told):
    chat, beat = Chat(hermes), Gateway(hermes).beat

    def fail():
        beat()
        chat.refused(402)
        run_jobs(cron, "RuntimeError: HTTP 402: Insufficient credits", "a")
        run_jobs(cron, "Script exited with code 1", "b")

    vigil.watch(10 * MINUTE, fail)
    assert told() == ["LensMessagesUnanswered", "LensCronFailing"]
    assert vigil.first("LensCronFailing").labels["cron_job"] == "b"


def test_a_job_that_stays_failed_is_told_when_the_cause_is_gone(hermes, cron, vigil, told):
    chat, beat = Chat(hermes), Gateway(hermes).beat
    cron.remove("b")
    cron.edit(schedule=every(24 * 60))
    run_jobs(cron, "RuntimeError: HTTP 402: Insufficient credits", "a")
    cron.edit(next_run_at=iso(NOON + 24 * 60 * MINUTE))
    vigil.watch(10 * MINUTE, lambda: (beat(), chat.refused(402)))
    chat.answered()
    vigil.watch(12 * MINUTE, beat)
    assert told() == ["LensMessagesUnanswered", "LensCronFailing"]
    assert vigil.first("LensCronFailing").after > 15 * MINUTE


class WithScheduler(Supervised):
    def tick(self):
        self.beat()
        for name in ("ticker_heartbeat", "ticker_last_success"):
            self.write(f"cron/{name}", self.clock.now)


@pytest.mark.parametrize("harm", ["lost slots", "no ticks", "killed runs", "cut-off chats"])
def test_a_restart_loop(hermes, cron, vigil, told, harm):
    gateway, chat = WithScheduler(hermes), Chat(hermes)

    def work():
        gateway.tick()
        run_jobs(cron)

    def restart():
        if harm == "cut-off chats" and vigil.heard:
            chat.receive().begin()
        gateway.start()
        if harm != "no ticks":
            gateway.tick()
        for job in "ab":
            if harm == "killed runs":
                cron.finish(cron.begin(job), "unknown")
            if harm != "no ticks":
                cron.edit(job, next_run_at=iso(hermes.clock.now + 2 * MINUTE))

    vigil.watch(MINUTE, work).watch(14 * MINUTE, restart).watch(20 * MINUTE, work)
    assert (told(), vigil.firing_now()) == (["LensGatewayRestarting"], set())


def test_a_dead_gateway(hermes, cron, vigil, told):
    gateway = WithScheduler(hermes)
    vigil.watch(2 * MINUTE, gateway.tick)
    gateway.state, gateway.platforms = "startup_failed", {"telegram": "disconnected"}
    gateway.beat()
    vigil.watch(15 * MINUTE)
    gateway.state, gateway.platforms = "running", {"telegram": "connected"}
    gateway.start()
    vigil.watch(8 * MINUTE, lambda: (gateway.tick(), run_jobs(cron)))
    assert (told(), vigil.firing_now()) == (["LensGatewayDown"], set())


def test_a_platform_that_is_down_beside_the_jobs_that_post_to_it(hermes, cron, vigil, told):
    gateway = WithScheduler(hermes)

    def fail():
        gateway.tick()
        hermes.log("[Telegram] Telegram polling reconnect failed: Bad Gateway", level="WARNING")
        run_jobs(cron)
        for job in "ab":
            cron.edit(job, last_delivery_error="Bad Gateway")

    vigil.watch(10 * MINUTE, fail).watch(10 * MINUTE, lambda: (gateway.tick(), run_jobs(cron)))
    assert (told(), vigil.firing_now()) == (["LensPlatformUnreachable"], set())


def test_a_corrupt_store(hermes, vigil, told):
    logged_and_stored(session := hermes.session())
    vigil.watch(2 * MINUTE)
    backup = hermes.backup()
    hermes.store.write_bytes(b"not a database" * 1_000)
    vigil.watch(12 * MINUTE, lambda: (logged(hermes, session), write_fails(hermes, session, "file is not a database")))
    hermes.restore(backup)
    vigil.watch(8 * MINUTE, lambda: logged_and_stored(session))
    assert (told(), vigil.firing_now()) == (["LensStoreNotWriting"], set())
