from tests.process.conftest import cli  # noqa: F401
from tests.support.process import processes, state  # noqa: F401
