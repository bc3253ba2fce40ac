import threading
from datetime import UTC, datetime, timedelta
from queue import SimpleQueue

from lens_exporter.commands.daemon import Schedule
from tests.support import DAY
from tests.support.process import PATIENCE, eventually


def test_a_poll_that_is_asked_for_during_another_follows_it():
    threads, may_end = SimpleQueue(), threading.Event()

    def poll():
        threads.put(threading.get_ident())
        may_end.wait()

    schedule = Schedule(poll, DAY)

    def wait_until_handed_over():
        eventually(lambda: schedule.job.next_run_time > datetime.now(UTC) + timedelta(hours=1))

    schedule.start()
    try:
        first = threads.get(timeout=PATIENCE)
        wait_until_handed_over()
        schedule.run_now()
        wait_until_handed_over()
        may_end.set()
        assert threads.get(timeout=PATIENCE) == first  # the same thread, so the two cannot overlap
    finally:
        may_end.set()
        schedule.stop()
