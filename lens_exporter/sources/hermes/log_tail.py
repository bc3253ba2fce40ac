"""Read `agent.log` and its backups in whole lines, holding no file open between reads.

A file is known by its first line: names shift on rotation, and inodes are reused.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lens_exporter.sources.hermes.cells import wide_digest
from lens_exporter.sources.hermes.files import FileState, file_state, open_shared, require_regular, unreadable
from lens_exporter.sources.hermes.looks import note_folder

LINE_LIMIT = 2**20
_HEAD_BYTES, _TAIL_BYTES = 4096, 256
_LOG_NAME = re.compile(r"agent\.log(?:\.([0-9]{1,6}))?")


class LogFile(NamedTuple):
    path: str
    state: FileState


class Position(NamedTuple):
    head: int  # a digest of the file's first line
    offset: int
    tail: int  # a digest of the bytes before the offset, which tells apart files that begin alike


class Chunk(NamedTuple):
    start: Position | None  # the known position that it continues from
    end: Position
    text: str
    oversized: bool


def list_logs(home: Path) -> list[LogFile]:
    """Oldest first."""
    folder = f"{home}/logs"
    try:
        note_folder(folder)
        names = os.listdir(folder)  # noqa: PTH208 (pathlib is slower)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise unreadable(folder, error) from error
    ages = {f"{folder}/{name}": int(match[1] or 0) for name in names if (match := _LOG_NAME.fullmatch(name))}
    paths = sorted(ages, key=ages.__getitem__, reverse=True)
    logs = [LogFile(path, state) for path in paths if (state := file_state(path, needs_inode=True))]
    for log in logs:
        require_regular(*log)
    return logs


def read_chunk(log: LogFile, known: Iterable[Position]) -> Chunk | None:
    """The next whole lines within the size that was listed. None if the file has none, or has just moved."""
    try:
        with open_shared(log.path) as file:
            if os.fstat(file.fileno()).st_ino != log.state.inode:
                return None
            first_line = file.readline(_HEAD_BYTES)
            if len(first_line) < _HEAD_BYTES and not first_line.endswith(b"\n"):
                return None
            head = wide_digest(first_line)
            in_this_file = [at for at in known if at.head == head and at.tail == _tail(file, at.offset)]
            start = max(in_this_file, default=None)
            offset = start.offset if start else 0
            data, end, oversized = _whole_lines(file, offset, log.state.size)
            position = Position(head, end, _tail(file, end))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise unreadable(log.path, error) from error
    return Chunk(start, position, data.decode(errors="replace"), oversized)


def _whole_lines(file: BinaryIO, offset: int, size: int) -> tuple[bytes, int, bool]:
    """The lines, the offset after them, and whether one was cut for its length."""
    file.seek(offset)
    data = file.read(max(0, min(LINE_LIMIT, size - offset)))
    length = data.rfind(b"\n") + 1
    if length or len(data) < LINE_LIMIT:
        return data[:length], offset + length, False
    # The facts of a line stand at its start, so the rest of an endless one can go.
    while rest := file.readline(LINE_LIMIT):
        if rest.endswith(b"\n"):
            return data[:_HEAD_BYTES] + b"\n", file.tell(), True
    return b"", offset, False


def _tail(file: BinaryIO, offset: int) -> int:
    start = max(0, offset - _TAIL_BYTES)
    file.seek(start)
    return wide_digest(file.read(offset - start))
