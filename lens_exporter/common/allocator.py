"""Have glibc give large blocks of memory back as soon as they are freed.

Left alone, it learns to keep blocks of up to 32 MiB, in a separate heap for each thread. What a poll once needed for a
large message would then count against a cap for good, and be of no use to a page.
"""

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BYTES = 2 * 2**20


def give_back_large_blocks() -> None:
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BYTES)  # or it would stay at 128 KiB, and each batch would pay for that
