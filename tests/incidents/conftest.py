import pytest

from tests.support.vigil import Vigil


@pytest.fixture
def vigil(exporter, tmp_path):
    """Set its `step` before it first watches. When the test is over, promtool must have the same verdicts."""
    vigil = Vigil(exporter)
    yield vigil
    vigil.check_with_promtool(tmp_path)
