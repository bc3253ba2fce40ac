"""What the end of `agent.log` says of its format and its zone."""

from pathlib import Path
from typing import NamedTuple

from lens_exporter.sources.hermes.files import read_bytes, unreadable
from lens_exporter.sources.hermes.log_grammar import parse_lines
from lens_exporter.sources.hermes.log_tail import list_logs

_SAMPLE_BYTES = 2**16


class LogSample(NamedTuple):
    written_at: float
    last_stamp: int | None
    lines: int
    unread: int


def sample_log(home: Path) -> LogSample | None:
    """Of the newest file that has anything. The older ones are only opened, to see that they can be."""
    end, written_at = b"", 0.0
    for log in [log for log in list_logs(home) if log.state.size]:
        start = max(0, log.state.size - _SAMPLE_BYTES)
        try:
            end, written_at = read_bytes(log.path, start, limit=log.state.size - start), log.state.modified
        except FileNotFoundError:  # it has just been rotated
            continue
        except OSError as error:
            raise unreadable(log.path, error) from error
        end = end.partition(b"\n")[2] if start else end
    if not written_at:
        return None
    parsed = parse_lines(end.decode(errors="replace"), may_continue=True)
    return LogSample(written_at, parsed.last_stamp, end.count(b"\n"), parsed.unread)
