import random

import pytest

from tests.faults import sized
from tests.reports.conftest import cli, command, pages  # noqa: F401


@pytest.fixture(params=range(sized(1, 5)), ids="seed{}".format)
def rng(request):
    return random.Random(request.param)
