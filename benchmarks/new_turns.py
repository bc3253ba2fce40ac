"""Go on with the newest chat in a made-up home's default profile, as Hermes would, and keep truth.json true."""

import json
import random
import sqlite3
from pathlib import Path

from benchmarks.make_home import Profile, log_line, make_prose

_TOOL_CALLS = 5
_MESSAGES = 2 * _TOOL_CALLS + 2
_STEP_SECONDS = 0.3
_CALL = {"api_call_count": 1, "input_tokens": 2_000, "output_tokens": 300}
TOKENS_A_TURN = (_TOOL_CALLS + 1) * (_CALL["input_tokens"] + _CALL["output_tokens"])


class Chat:
    def __init__(self, root: Path) -> None:
        self._root, rng = root, random.Random(1)
        self._profile = Profile(sqlite3.connect(root / "state.db"), rng, make_prose(rng), jobs=[])
        query = """SELECT id, model, billing_provider, cost_status FROM sessions WHERE source = 'telegram'
                   ORDER BY started_at DESC LIMIT 1"""
        self.id, self._model, provider, status = self._profile.db.execute(query).fetchone()
        self._route = f"model={self._model} provider={provider}"
        self._usd_a_call = 0.01 if status == "estimated" else 0
        self._at = 0.0

    def add_turn(self, start: float) -> None:
        """It takes about four seconds."""
        profile, self._at = self._profile, start
        self._log(f"conversation turn: session={self.id} {self._route} platform=telegram history=0 msg='x'")
        self._message(role="user", content=profile.text(200))
        for _ in range(_TOOL_CALLS):
            call_id, result = f"call_{profile.rng.getrandbits(48):012x}", profile.tool_result("terminal", failed=False)
            function = {"name": "terminal", "arguments": json.dumps({"command": profile.text(160)})}
            self._reply(tool_calls=json.dumps([{"id": call_id, "function": function}]), finish_reason="tool_calls")
            self._message(role="tool", content=result, tool_name="terminal", tool_call_id=call_id)
            self._log(f"tool terminal completed ({_STEP_SECONDS}s, {len(result)} chars)")
        self._reply(content=profile.text(700), finish_reason="stop")
        self._log(f"Turn ended: reason=text_response(finish_reason=stop) model={self._model} session={self.id}")
        counts = f"tool_call_count = tool_call_count + {_TOOL_CALLS}, message_count = message_count + {_MESSAGES}"
        profile.db.execute(f"UPDATE sessions SET {counts} WHERE id = ?", [self.id])
        profile.truth.update(turns=1, tool_calls=_TOOL_CALLS, messages=_MESSAGES)
        profile.db.commit()

    def close(self) -> None:
        self._profile.db.close()
        path = self._root / "truth.json"
        truth = json.loads(path.read_text())
        self._profile.truth.update(truth["default"])
        path.write_text(json.dumps(truth | {"default": self._profile.truth}))

    def _reply(self, **columns: object) -> None:
        self._message(role="assistant", **columns)
        self._log(f"API call #1: {self._route} in=2000 out=300 total=2300 latency={_STEP_SECONDS}s")
        db, added = self._profile.db, _CALL | {"estimated_cost_usd": self._usd_a_call}
        sums = ", ".join(f"{column} = {column} + {amount}" for column, amount in added.items())
        db.execute(f"UPDATE sessions SET {sums}, ended_at = NULL, end_reason = NULL WHERE id = ?", [self.id])
        query = f"UPDATE session_model_usage SET {sums}, last_seen = ? WHERE session_id = ? AND task = ''"
        db.execute(query, [self._at, self.id])
        self._profile.truth.update(_CALL, cost_usd=self._usd_a_call)

    def _message(self, **columns: object) -> None:
        self._at += _STEP_SECONDS
        self._profile.insert("messages", session_id=self.id, timestamp=self._at, **columns)

    def _log(self, message: str) -> None:
        with (self._root / "logs" / "agent.log").open("a") as log:
            log.write(log_line(self._at, f"INFO [{self.id}] agent.conversation_loop: {message}"))
