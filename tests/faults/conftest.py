from tests.support.process import processes, state  # noqa: F401
