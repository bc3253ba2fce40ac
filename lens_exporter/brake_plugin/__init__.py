"""The brake that runs inside Hermes. It decides nothing: it obeys the holds that the exporter lists in a file.

This file is copied into a profile and runs on Hermes's Python, so it may import the standard library only.
It writes nothing, and whatever goes wrong in it lets the call through.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

NAME = "lens-exporter-brake"
FORMAT = 1
SETTINGS = "settings.json"  # beside this file: where the holds are, and the profile's key in them
HOLDS = "holds.json"  # in the exporter's state folder
SIZE_LIMIT = 2**20

_NOTICE = "Stopped by the lens-exporter brake."
_CRON_NOTICE = f"[CRON_FAILURE]\n{_NOTICE}"  # from 0.22, that first line makes Hermes count the run as failed
NOTICES = (_NOTICE, _CRON_NOTICE)  # the exporter knows a stopped turn by them, so they must never change

_CLOCK_SLACK_SECONDS = 60
_CRON_SESSION = re.compile(r"cron_(.+)_\d{8}_\d{6}")
_MOST_PARENTS = 10_000
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)  # a pipe in a file's place must not make Hermes wait

# For each subagent and continuation, the session that it came from. The exporter learns of them only a poll later.
_parents: dict[str, str] = {}


def register(ctx: Any) -> None:
    ctx.register_middleware("llm_execution", on_model_call)
    ctx.register_hook("subagent_start", on_subagent_start)


def on_subagent_start(*_: object, **hook: Any) -> None:
    with suppress(Exception):
        _note_parent(hook["child_session_id"], hook["parent_session_id"])


def on_model_call(request: object, next_call: Callable[[object], object], **call: Any) -> object:
    with suppress(Exception):
        if reasons := _reasons_to_stop(call):
            notice = _CRON_NOTICE if call.get("platform") == "cron" else _NOTICE
            return _reply("\n\n".join([notice, *reasons]), call)
    return next_call(request)


def _reasons_to_stop(call: dict[str, Any]) -> list[str]:
    session, turn = call.get("session_id") or "", call.get("turn_id") or ""
    # A turn's id starts with that of the session in which it began, though compression may since have changed that.
    if turn and not turn.startswith(f"{session}:"):
        _note_parent(session, turn.partition(":")[0])
    return [hold["reply"] for hold in _holds_in_force() if _covers(hold, _lineage(session), call.get("provider"))]


def _holds_in_force() -> list[dict[str, Any]]:
    settings_file = f"{_home()}/plugins/{NAME}/{SETTINGS}"
    settings = _read_json(settings_file)
    listed = _read_json(f"{settings['state_dir']}/{HOLDS}")
    is_fresh = listed["written_at"] - _CLOCK_SLACK_SECONDS <= (now := time.time()) < listed["lapses_at"]
    if listed["format"] != FORMAT or not is_fresh:
        return []
    profiles = [each for each in listed["profiles"] if each["key"] == settings["key"]]
    if len(profiles) > 1:  # a copy of a profile has its key too
        profiles = [each for each in profiles if each["stamp"] == stamp(settings_file)]
    return [hold for each in profiles for hold in each["holds"] if not hold["is_dry_run"] and now < hold["ends_at"]]


def stamp(file: str | Path) -> str:
    """The same through a container's mount, and different for a copy."""
    status = Path(file).stat()
    return f"{status.st_ino}:{status.st_ctime_ns}"


def _home() -> str:
    """Asked at each call, as one gateway can serve several profiles."""
    constants = sys.modules.get("hermes_constants")
    return os.fspath(constants.get_hermes_home() if constants else Path(__file__).parents[2])


def _read_json(path: str) -> Any:
    with os.fdopen(os.open(path, _FLAGS), "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        return json.loads(file.read(size)) if size <= SIZE_LIMIT else None


def _covers(hold: dict[str, Any], lineage: list[str], provider: object) -> bool:
    cover = hold["cover"]
    jobs = [match[1] for session in lineage if (match := _CRON_SESSION.fullmatch(session))]
    return (
        cover["everything"] is True
        or provider in cover["providers"]
        or cover["cron_job"] in jobs
        or not set(lineage).isdisjoint(cover["sessions"])
    )


def _note_parent(child: str, parent: str) -> None:
    if child and parent:
        _parents[child] = parent
        if len(_parents) > _MOST_PARENTS:
            del _parents[next(iter(_parents))]


def _lineage(session: str) -> list[str]:
    lineage = [session]
    while (parent := _parents.get(lineage[-1])) and parent not in lineage:
        lineage.append(parent)
    return lineage


def _reply(text: str, call: dict[str, Any]) -> SimpleNamespace:
    """A final answer, in the shape of the provider's API. Its usage is None, as Hermes would book zeros as a call."""
    common = {"id": NAME, "model": call.get("model"), "usage": None}
    if call.get("api_mode") == "anthropic_messages":
        return SimpleNamespace(content=[SimpleNamespace(type="text", text=text)], stop_reason="end_turn", **common)
    if call.get("api_mode") == "codex_responses":
        parts = [SimpleNamespace(type="output_text", text=text)]
        message = SimpleNamespace(type="message", role="assistant", status="completed", content=parts)
        return SimpleNamespace(status="completed", output=[message], output_text=text, **common)
    message = SimpleNamespace(role="assistant", content=text, tool_calls=None)
    return SimpleNamespace(choices=[SimpleNamespace(index=0, finish_reason="stop", message=message)], **common)
