"""A scripted model behind the chat completions API, with its own ledger of what it served."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from uuid import uuid4

MAIN_MODEL, SMALL_MODEL = "scripted-large", "scripted-small"
CONTEXT_LENGTH = 200_000
USD_PER_MILLION = {
    MAIN_MODEL: {"input": 3, "cache_read": 0.3, "output": 15},
    SMALL_MODEL: {"input": 0.25, "cache_read": 0.025, "output": 2},
}
_PRICE_KEYS = {"input": "prompt", "cache_read": "input_cache_read", "output": "completion"}
# What Hermes asks by itself: a phrase of its prompt, the task, and our answer.
_HELPERS = [("descriptive title", "title_generation", "Title {}"), ("security reviewer", "approval", "ESCALATE")]


@dataclass
class Reply:
    """Text, one tool call, or an HTTP error. A held reply keeps Hermes waiting from `asked` until `released`."""

    text: str = ""
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    status: int = 200
    held: bool = False
    seconds: float = 0  # that the model takes
    tokens: dict | None = None  # by lane
    history: list = field(default_factory=list)  # the messages of the request that it answered
    pace: Callable[[], object] = lambda: None  # may make it take longer
    call_id: str = field(default_factory=lambda: f"call_{uuid4().hex[:12]}")
    asked: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Turn:
    profile: str
    prompt: str
    origin: str
    replies: list


@dataclass(frozen=True)
class Served:
    profile: str
    model: str
    task: str
    tokens: dict
    tool: str
    prompt: str

    @property
    def usd(self):
        return sum(self.tokens[lane] * rate for lane, rate in USD_PER_MILLION[self.model].items()) / 1e6


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.turns, self.ledger, self.unscripted = [], [], []
        self._numbers = count(1)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def script(self, profile, prompt, *replies, origin="human"):
        """The replies go, in order, to the requests whose last user message holds the prompt."""
        self.turns.append(Turn(profile, prompt, origin, list(replies)))
        return prompt

    def answer(self, profile, request):
        number = next(self._numbers)
        task, prompt, reply = self._choose(profile, request, number)
        reply.history = request["messages"]
        reply.asked.set()
        time.sleep(reply.seconds)
        reply.pace()
        if reply.held:
            reply.released.wait()
        if reply.status != 200:
            return reply, None
        # No two calls and no two lanes are alike, so a mix-up cannot cancel out.
        tokens = {"input": 1_000 + 37 * number, "cache_read": 4_096 + 64 * number, "output": 50 + 7 * number}
        tokens = reply.tokens or tokens
        self.ledger.append(Served(profile, request["model"], task, tokens, reply.tool, prompt))
        return reply, tokens

    def _choose(self, profile, request, number):
        messages = request["messages"]
        if not request.get("tools"):
            for phrase, task, text in _HELPERS:
                if phrase in str(messages[0]["content"]):
                    return task, "", Reply(text.format(number))
        said = next(str(message["content"]) for message in reversed(messages) if message["role"] == "user")
        for turn in self.turns:
            if turn.profile == profile and turn.replies and turn.prompt in said:
                return "main", turn.prompt, turn.replies.pop(0)
        self.unscripted.append(said[:200])
        return "main", "", Reply("That is not in the script.")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/v1/models":
            return self.send_error(404)
        models = [
            {
                "id": model,
                "context_length": CONTEXT_LENGTH,
                "pricing": {_PRICE_KEYS[lane]: f"{rate / 1e6:.12f}" for lane, rate in rates.items()},
            }
            for model, rates in USD_PER_MILLION.items()
        ]
        return self._send(json.dumps({"data": models}))

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/v1/chat/completions":
            return self.send_error(404)
        request = json.loads(body)
        reply, tokens = self.server.answer(self.headers["Authorization"].removeprefix("Bearer key-of-"), request)
        if reply.status != 200:
            return self._send(json.dumps({"error": {"message": reply.text, "code": reply.status}}), status=reply.status)
        completion = {"id": uuid4().hex, "model": request["model"], "usage": _usage(tokens)}
        choice = {"index": 0, "finish_reason": "tool_calls" if reply.tool else "stop"}
        if not request.get("stream"):
            return self._send(json.dumps(completion | {"choices": [choice | {"message": _message(reply)}]}))
        chunk = json.dumps(completion | {"choices": [choice | {"delta": _message(reply)}]})
        return self._send(f"data: {chunk}\n\ndata: [DONE]\n\n", "text/event-stream")

    def log_message(self, *args):
        """The ledger is the log."""

    def _send(self, text, content_type="application/json", status=200):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def _message(reply):
    if not reply.tool:
        return {"role": "assistant", "content": reply.text}
    function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
    call = {"index": 0, "id": reply.call_id, "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def _usage(tokens):
    prompt = tokens["input"] + tokens["cache_read"]
    return {
        "prompt_tokens": prompt,
        "prompt_tokens_details": {"cached_tokens": tokens["cache_read"]},
        "completion_tokens": tokens["output"],
        "total_tokens": prompt + tokens["output"],
    }
