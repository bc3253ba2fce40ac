"""Wait for a condition. The deadline only ends a test that would hang: it is no claim about speed."""

import time

DEADLINE = 180


def until(condition, what):
    """Returns the condition's first true value."""
    end = time.monotonic() + DEADLINE
    while not (value := condition()):
        if time.monotonic() > end:
            raise TimeoutError(f"waited {DEADLINE} s for {what}")
        time.sleep(0.1)
    return value
