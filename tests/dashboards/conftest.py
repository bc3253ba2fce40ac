from tests.support.process import processes  # noqa: F401
