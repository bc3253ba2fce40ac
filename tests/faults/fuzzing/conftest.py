import random

import pytest

from tests.faults import sized
from tests.reports.conftest import cli, command, pages  # noqa: F401
from tests.support.vendors import stand_in  # noqa: F401
from tests.vendors.conftest import asked, household  # noqa: F401


@pytest.fixture(params=range(sized(1, 3)), ids="seed{}".format)
def rng(request):
    return random.Random(request.param)
