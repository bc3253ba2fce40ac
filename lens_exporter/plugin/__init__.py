"""The observer that runs inside Hermes. It notes when a wait for approval begins and ends, which Hermes does not.

This file is copied into a profile and runs on Hermes's Python, so it may import the standard library only.

A record is appended on the caller's thread, with no lock and no sync. A queue would lose the last response,
as Hermes often leaves through `os._exit`, and its thread would not survive a fork.
"""

import json
import os
import sys
import time
from contextlib import suppress
from typing import Any

FORMAT = 1
RECORDS = "logs/lens-exporter-approvals.jsonl"
OLDER_RECORDS = f"{RECORDS}.1"
ROTATION_SIZE = 64 * 1024
SIZE_LIMIT = 2 * ROTATION_SIZE

_ID_LIMIT = 256
# Whatever else is put at that path, neither wait for it nor write through it. Windows lacks both flags.
_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)


def register(ctx: Any) -> None:
    ctx.register_hook("pre_approval_request", on_request)
    ctx.register_hook("post_approval_response", on_response)


def on_request(*_: object, **kwargs: object) -> None:
    _record("request", kwargs)


def on_response(*_: object, **kwargs: object) -> None:
    _record("response", kwargs)


def _record(event: str, hook: dict[str, object]) -> None:
    with suppress(Exception):
        if hook.get("surface") == "smart":  # a model's review, for which no person is asked
            return
        record = {
            "format": FORMAT,
            "event": event,
            "at": time.time(),
            "pid": os.getpid(),
            "turn_id": _id(hook.get("turn_id")),
            "call_id": _id(hook.get("tool_call_id")),
        }
        # Asked for each event, as one gateway can serve several profiles.
        home = sys.modules["hermes_constants"].get_hermes_home()
        # The first newline ends a record that a full disk cut short.
        _append(os.fspath(home), f"\n{json.dumps(record)}\n".encode())


def _id(value: object) -> str:
    """Whole or not at all: a cut id would match no tool call."""
    return value if isinstance(value, str) and len(value) <= _ID_LIMIT else ""


def _append(home: str, line: bytes) -> None:
    path = f"{home}/{RECORDS}"
    descriptor = os.open(path, _FLAGS, 0o640)
    try:
        if os.fstat(descriptor).st_size + len(line) > SIZE_LIMIT:  # the rotation failed
            os.ftruncate(descriptor, 0)
        written = os.write(descriptor, line)
        end = os.lseek(descriptor, 0, os.SEEK_CUR)
    finally:
        os.close(descriptor)
    # Only one write can cross the mark, so processes need no lock to agree on who rotates.
    if end - written < ROTATION_SIZE <= end:
        os.replace(path, f"{home}/{OLDER_RECORDS}")  # noqa: PTH105
