"""One chat with a gateway. Each step leaves the log lines and rows that Hermes 0.19's would."""

from itertools import count

NAME, TEXT = "Private Name", "private words"
_OBLIGATIONS = """CREATE TABLE IF NOT EXISTS delivery_obligations (
    obligation_id TEXT PRIMARY KEY, session_key TEXT NOT NULL, platform TEXT NOT NULL, chat_id TEXT NOT NULL,
    thread_id TEXT, content TEXT NOT NULL, state TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL, updated_at REAL NOT NULL, owner_pid INTEGER, owner_started_at INTEGER, last_error TEXT)"""

_numbers = count(1)


class Chat:
    def __init__(self, hermes, chat_id="7001002003", platform="telegram", gateway=None):
        """`gateway` is the profile whose log gets the gateway's own lines."""
        self.hermes, self.gateway, self.clock = hermes, gateway or hermes, hermes.clock
        self.id, self.platform, self.key = chat_id, platform, f"agent:main:{platform}:dm:{chat_id}"
        self.session = hermes.session(source=platform)

    def receive(self, text=TEXT):
        self.gateway.log(
            f"inbound message: platform={self.platform} user={NAME} chat={self.id} msg={text!r} "
            "reply_to_id=None reply_to_text=''"
        )
        self._received_at = self.clock.now
        return self

    def begin(self, text=TEXT):
        route = f"model=large provider=openrouter platform={self.platform}"
        self.hermes.log(f"conversation turn: session={self.session.id} {route} history=2 msg={text!r}", self.session)
        self.session.prompt(f"{text} {next(_numbers)}")
        return self

    def error(self, status=500, summary="no"):
        route = "provider=openrouter base_url=http://127.0.0.1/v1 model=large"
        line = f"API call failed (attempt 1/3) error_type=APIStatusError thread=t {route} summary=HTTP {status}: "
        self.hermes.log(line + summary, self.session, "WARNING")
        return self

    def fail(self, status=401, summary="no"):
        self.error(status, summary)
        self.hermes.log(f"Non-retryable client error: Error code: {status}", self.session, "ERROR")
        return self

    def complete(self):
        self.hermes.log_call(self.session)
        self.session.reply()
        return self.end("text_response(finish_reason=stop)")

    def end(self, reason):
        self.hermes.log(f"Turn ended: reason={reason} model=large session={self.session.id}", self.session)
        return self

    def ready(self, api_calls=1, chars=40):
        figures = f"time={self.clock.now - self._received_at:.1f}s api_calls={api_calls} response={chars} chars"
        self.gateway.log(f"response ready: platform={self.platform} chat={self.id} {figures}")
        return self

    def send(self, state="delivered"):
        self.hermes.sql(_OBLIGATIONS)
        row = next(_numbers), self.key, self.platform, self.id, TEXT, state, self.clock.now, self.clock.now
        self.hermes.sql("INSERT INTO delivery_obligations VALUES (?, ?, ?, ?, NULL, ?, ?, 0, ?, ?, 1, 1, NULL)", *row)
        return self

    def answered(self):
        return self.receive().begin().complete().ready().send()

    def refused(self, status=401, summary="no"):
        """The error text is delivered as the reply."""
        return self.receive().begin().fail(status, summary).ready().send()

    def without_credentials(self):
        self.receive()
        self.gateway.log("Primary provider auth failed: No credentials — trying fallback", level="WARNING")
        return self
