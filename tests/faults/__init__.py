"""One module a fault. Each runs at a quick size, or at its full one under FAULTS=full."""

import os

IS_FULL = os.environ.get("FAULTS") == "full"


def sized(quick, full):
    return full if IS_FULL else quick
