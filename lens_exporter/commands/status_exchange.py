"""How `status` asks a running exporter, which alone knows how its polls and receivers are doing.

They talk through files beside the ledger, so that no address, certificate or password is needed.
"""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from lens_exporter.ledger import Ledger
from lens_exporter.reports.context import Context
from lens_exporter.reports.formats import as_json
from lens_exporter.reports.status import Polling, Status, Verdict
from lens_exporter.runtime.observed import Observed

log = logging.getLogger(__name__)

_REQUEST, _ANSWER = "status-request", "status.json"


class Answer(msgspec.Struct):
    verdict: Verdict
    text: str
    json: str


def as_answer(status: Status) -> Answer:
    return Answer(status.verdict, status.text(), as_json(status.report()))


def ask(state_dir: Path, seconds: float, is_hopeless: Callable[[], bool] = lambda: False) -> Answer | None:
    """None if no exporter answers in time."""
    request, answer, deadline = state_dir / _REQUEST, state_dir / _ANSWER, time.monotonic() + seconds
    with suppress(OSError):
        answer.unlink(missing_ok=True)
        while time.monotonic() < deadline and not is_hopeless():
            request.touch()  # again each time, as another command that asks may take our answer away
            time.sleep(0.1)
            with suppress(FileNotFoundError):
                return msgspec.json.decode(answer.read_bytes(), type=Answer)
    return None


def answer_if_asked(observed: Observed, polling: Polling) -> None:
    request, answer = observed.state_dir / _REQUEST, observed.state_dir / _ANSWER
    try:
        request.unlink()
    except OSError:
        return
    try:
        with closing(Ledger(observed.state_dir, read_only=True)) as ledger, ledger.reading():
            status = Status(Context(ledger, observed, time.time(), with_content=False), polling)
            draft = answer.with_suffix(".new")
            draft.write_bytes(msgspec.json.encode(as_answer(status)))
        request.unlink(missing_ok=True)
        draft.replace(answer)
    except Exception as error:  # it must not end the exporter, and its message may quote a conversation
        log.error("cannot answer `lens-exporter status`: %s", type(error).__name__)
