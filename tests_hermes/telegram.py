"""A stand-in for Telegram's Bot API, with people who write to the bot in private or in a group."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qsl

TOKEN = "1000:a-made-up-token-for-the-test-bot-000"
BOT = {"id": 1000, "is_bot": True, "first_name": "Test bot", "username": "test_bot"}
PEOPLE = (101, 102, 103)
GROUP = -1002003
_LONGEST_POLL = 1  # second, so that a fault shows at once


class Refusal(NamedTuple):
    status: int
    description: str


BLOCKED = Refusal(403, "Forbidden: bot was blocked by the user")
BAD_GATEWAY = Refusal(502, "Bad Gateway")


class Telegram(ThreadingHTTPServer):
    """Set `refuses_replies` or `refuses_all` to a Refusal to stage a fault. `delivered` has each chat's id and text."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/bot"
        self.refuses_replies = self.refuses_all = None
        self.delivered = []
        self._updates, self._arrived, self._numbers = [], threading.Condition(), count(1)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def say(self, person, text, *, in_group=False):
        sender = {"id": person, "is_bot": False, "first_name": f"Person {person}"}
        message = self._message(GROUP if in_group else person, sender, text)
        with self._arrived:
            self._updates.append({"update_id": message["message_id"], "message": message})
            self._arrived.notify_all()

    def chats_told(self, text):
        """Hermes escapes punctuation for Telegram's Markdown."""
        return [chat for chat, said in self.delivered if text in said.replace("\\", "")]

    def answer(self, method, arguments):
        if self.refuses_all:
            return self.refuses_all
        if method == "getUpdates":
            return self._poll(int(arguments.get("offset", 0)))
        if method in ("sendMessage", "editMessageText"):
            return self._send(int(arguments["chat_id"]), arguments["text"])
        if method.startswith("sendRich"):
            return Refusal(404, "Not Found")
        webhook = {"url": "", "has_custom_certificate": False, "pending_update_count": 0}
        return {"getMe": BOT, "getWebhookInfo": webhook}.get(method, True)

    def _poll(self, offset):
        with self._arrived:
            self._updates = [each for each in self._updates if each["update_id"] >= offset]
            self._arrived.wait_for(lambda: self._updates, _LONGEST_POLL)
            return [*self._updates]

    def _send(self, chat, text):
        if refusal := self.refuses_replies:
            return refusal
        self.delivered.append((chat, text))
        return self._message(chat, BOT, text)

    def _message(self, chat_id, sender, text):
        chat = {"type": "supergroup", "title": "Test group"} if chat_id == GROUP else {"type": "private"}
        number, now = next(self._numbers), int(time.time())
        return {"message_id": number, "date": now, "chat": {"id": chat_id, **chat}, "from": sender, "text": text}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        result = self.server.answer(self.path.rpartition("/")[2], dict(parse_qsl(form)))
        if isinstance(result, Refusal):
            status, reply = result.status, {"ok": False, "error_code": result.status, "description": result.description}
        else:
            status, reply = 200, {"ok": True, "result": result}
        body = json.dumps(reply).encode()
        with suppress(ConnectionError):  # the gateway was killed while it polled
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *args):
        """`delivered` is the log."""
