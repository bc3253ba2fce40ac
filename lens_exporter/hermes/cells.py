"""Turn what Hermes recorded into values that are safe to keep. SQLite lets any cell hold anything."""

import re
from functools import lru_cache
from hashlib import blake2b

NAME_LIMIT = 128
# Far above any real session, and low enough that garbage such as 5e246 never reaches the ledger.
MAX_CALLS, MAX_TOKENS, MAX_USD = 10**8, 10**12, 10**6
EARLIEST, LATEST = 1e9, 2.0**32  # the years 2001 and 2106

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def digest(data: bytes) -> int:
    """48 bits, which SQLite stores in six bytes."""
    return int.from_bytes(blake2b(data, digest_size=6).digest(), signed=True)


def digest_text(text: str) -> int:
    return digest(text.encode(errors="replace"))


def identifier(cell: object) -> str:
    """An id in full, so that two never merge."""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if cell is None else str(cell).encode(errors="backslashreplace").decode()


def name(cell: object) -> str:
    """One short line of valid text, fit to be a label; empty for a cell that holds none."""
    return _clean(cell[: 4 * NAME_LIMIT]) if isinstance(cell, bytes | str) else ""


@lru_cache(maxsize=4096)
def _clean(cell: bytes | str) -> str:
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else cell
    return _UNPRINTABLE.sub("\ufffd", text.strip()[:NAME_LIMIT])


def plausible_time(cell: object) -> float | None:
    return cell if isinstance(cell, float | int) and EARLIEST < cell < LATEST else None


class CellReader:
    """Reads the numbers of one row, and counts those that are impossible. NULL is not one of them."""

    def __init__(self, horizon: float) -> None:
        self._horizon = horizon
        self.bad = 0

    def count(self, cell: object, most: int) -> int:
        if isinstance(cell, int | float) and 0 <= cell <= most and cell == int(cell):
            return int(cell)
        self.bad += cell is not None
        return 0

    def usd(self, cell: object) -> float:
        if isinstance(cell, float | int) and 0 <= cell <= MAX_USD:
            return cell
        self.bad += cell is not None
        return 0.0

    def time(self, cell: object) -> float | None:
        at = plausible_time(cell)
        if at is not None and at <= self._horizon:
            return at
        self.bad += cell is not None
        return None
