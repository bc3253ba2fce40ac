"""Have glibc give large blocks of memory back as soon as they are freed.

Left alone, it learns to keep blocks of up to 32 MiB, in a separate heap for each thread. What a poll once needed for a
large message would then count against a cap for good, and be of no use to a page.
"""

import ctypes
import sys
from collections.abc import Callable

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BYTES, _BATCH_BYTES = 2 * 2**20, 24 * 2**20


def give_back_large_blocks() -> None:
    """Call `give_back_free_memory` once the first poll is over."""
    _set(_M_MMAP_THRESHOLD, _LARGE_BYTES)
    _set(_M_TRIM_THRESHOLD, _BATCH_BYTES)  # or each batch of an import would have to get its memory anew


def give_back_free_memory() -> None:
    """After a first import, which leaves many small gaps."""
    _set(_M_TRIM_THRESHOLD, 2 * _LARGE_BYTES)
    if malloc_trim := _of_glibc("malloc_trim"):
        malloc_trim(0)


def _set(parameter: int, value: int) -> None:
    if mallopt := _of_glibc("mallopt"):
        mallopt(parameter, value)


def _of_glibc(name: str) -> Callable[..., int] | None:
    return getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None
