"""Turn what Hermes recorded into values that are safe to keep. SQLite lets any cell hold anything."""

import re
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from zlib import crc32

from msgspec import msgpack

from lens_exporter.common.redaction import redact_name

NAME_LIMIT = 128
# Far above any real session, and low enough that garbage such as 5e246 never reaches the ledger.
MAX_CALLS, MAX_TOKENS, MAX_USD = 10**8, 10**12, 10**6
EARLIEST, LATEST = 1e9, 2.0**32  # the years 2001 and 2106

_NUMBERS = (int, float)
_encode = msgpack.Encoder().encode
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def digest(data: bytes) -> int:
    """A 32-bit hash. It is only fit to tell apart a few things, such as the messages of one session."""
    return crc32(data) - 2**31  # SQLite then stores it in four bytes


def wide_digest(data: bytes) -> int:
    """A 64-bit hash, for things that must be told apart across the whole ledger."""
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def digest_cells(cells: object) -> int:
    return wide_digest(_encode(cells))


def identifier(cell: object) -> str:
    """An id as text. Unlike `name`, it cuts nothing off, so two ids never become one."""
    if type(cell) is bytes:
        return cell.decode("utf-8", "backslashreplace")
    if type(cell) is str and cell.isascii():
        return cell
    return "" if cell is None else str(cell).encode("utf-8", "backslashreplace").decode()


def name(cell: object) -> str:
    """One short line of valid text without secrets, fit to be a label; empty for a cell that holds none."""
    if type(cell) is str or type(cell) is bytes:
        return _clean(cell if len(cell) < 512 else cell[:512])
    return ""


@lru_cache(maxsize=4096)
def _clean(cell: bytes | str) -> str:
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else cell
    return _UNPRINTABLE.sub("\ufffd", redact_name(text.strip())[:NAME_LIMIT])


def plausible_time(cell: object) -> float | None:
    return cell if isinstance(cell, _NUMBERS) and EARLIEST < cell < LATEST else None


class CellReader:
    """Reads the numbers of one row, and counts those that are impossible. NULL is not one of them."""

    def __init__(self, horizon: float) -> None:
        self._horizon = horizon
        self.bad = 0

    def count(self, cell: object, most: int) -> int:
        if isinstance(cell, _NUMBERS) and 0 <= cell <= most and cell == int(cell):
            return int(cell)
        self.bad += cell is not None
        return 0

    def counts(self, cells: Iterable[object], most: int) -> list[int]:
        return [cell if type(cell) is int and 0 <= cell <= most else self.count(cell, most) for cell in cells]

    def usd(self, cell: object) -> float:
        if isinstance(cell, _NUMBERS) and 0 <= cell <= MAX_USD:
            return cell
        self.bad += cell is not None
        return 0.0

    def time(self, cell: object) -> float | None:
        if isinstance(cell, _NUMBERS) and EARLIEST < cell <= self._horizon:
            return cell
        self.bad += cell is not None
        return None
