"""The exporter's own log, on standard error or in a file."""

import json
import logging
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

from lens_exporter.common.errors import ExporterError

LEVELS = ("debug", "info", "warn", "error")
_FILE_SIZE_LIMIT = 10 * 2**20
_FIELDS = ("collector", "profile")
_NEEDS_NO_QUOTES = re.compile(r"[\w./:+-]+", re.ASCII)


class _Handler(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.replace("WARNING", "WARN"),
            "msg": record.getMessage(),
            **{name: str(getattr(record, name)) for name in _FIELDS if hasattr(record, name)},
        }
        if record.exc_info and record.exc_info[0]:
            fields["error"] = record.exc_info[0].__name__
        line = json.dumps(fields) if self._as_json else " ".join(f"{k}={_quoted(v)}" for k, v in fields.items())
        try:
            # Looked up each time, as a progress bar swaps the stream to keep lines above itself.
            sys.stderr.write(f"{line}\n")
        except OSError:
            self.handleError(record)


def _quoted(value: str) -> str:
    return value if _NEEDS_NO_QUOTES.fullmatch(value) else json.dumps(value, ensure_ascii=not value.isprintable())


def redirect_stderr(path: Path) -> None:
    """All of it, and not only the log: the message or traceback with which a service dies must be found there too."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file() and path.stat().st_size > _FILE_SIZE_LIMIT:
            path.replace(f"{path}.1")
        sys.stderr = path.open("a", buffering=1, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise ExporterError(f"cannot write the log {path}: {error.strerror}. Check --log.file.") from error


def configure_logging(level: str, log_format: str) -> None:
    logging.basicConfig(level=level.upper(), handlers=[_Handler(log_format == "json")], force=True)
    # It warns of each run that a long import makes it skip.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
