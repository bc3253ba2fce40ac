from contextlib import closing

import pytest

from tests.support.inbox import Inbox
from tests.support.process import PATIENCE, live_hermes, processes, state  # noqa: F401
from tests.support.vendors import stand_in  # noqa: F401


@pytest.fixture
def inbox():
    with closing(Inbox()) as inbox:
        yield inbox


@pytest.fixture
def other_inbox():
    with closing(Inbox()) as inbox:
        yield inbox


@pytest.fixture
def watch(exporter, inbox):
    """Polls for so many seconds, and lets each poll's messages go out. `inbox` is the receiver unless a test says."""
    exporter.configure(notify={"urls": [inbox.url]})

    def watch(seconds=30, each_step=lambda: None, step=30):
        for _ in range(max(1, round(seconds / step))):
            exporter.clock.advance(step)
            each_step()
            if exporter.poller is None:
                exporter.start()
            exporter.poller.poll()
            exporter.poller.notifier.wait_until_idle(PATIENCE)

    return watch
