from contextlib import closing

import pytest

from tests.support.alerting import Receiver
from tests.support.process import live_hermes, processes, state  # noqa: F401
from tests.support.vendors import stand_in  # noqa: F401


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiver:
        yield receiver
