import re
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache

from lens_exporter.model.logs import NOT_LOGGED, LogKind
from lens_exporter.sources.hermes.log_grammar import parse_lines
from tests.faults import sized
from tests.faults.fuzzing.checks import SECRET, check_scrape, kept_by
from tests.faults.fuzzing.mutation import as_bytes, spoiled_text
from tests.support import DAY, HOMES
from tests.support.exporter import Exporter

ROUNDS, LINES = sized(3, 10), 500
UNRECORDED = [
    "Fallback activated: large → small (openrouter)",
    "Credential 429 (rate limit) — rotated to pool entry a1b2c3",
    "Stream drop on attempt 1/3 — retrying",
    "Session DB append_message failed: database is locked",
    "Job '3f9a': fallback resolved to gemini model flash",
    "Invalid API response (retry 1/3): empty",
]
OF_THE_GATEWAY = [
    "Starting Hermes Gateway...",
    "Received SIGTERM — initiating shutdown",
    "[Telegram] Telegram network error (attempt 1/10), reconnecting in 5s. Error: Bad Gateway",
    "[Telegram] Telegram polling restarted after network error (attempt 1)",
    "Reconnect telegram failed, next retry in 60s",
    "✓ telegram connected",
    "inbound message: platform=telegram user=Person 101 chat=101 msg='Hello'",
    "response ready: platform=telegram chat=101 time=7.0s api_calls=1 response=19 chars",
    "Suppressing intentional silence marker for session s",
    "Invalidated run generation for agent:main:telegram:dm:101 → 2 (stop_command)",
    "[Telegram] Fallback send also failed: Forbidden",
]
# In the places where Hermes logs what a person, a tool or a vendor said.
QUOTING = [
    "conversation turn: session=s model=large provider=openrouter platform=cli history=0 msg='{}'",
    "Tool terminal returned error (0.50s): {}",
    "API call failed (attempt 1/3) error_type=E thread=T provider=p base_url=u model=m summary=HTTP 500: {}",
]


@cache
def messages_by_kind():
    """So that a rare kind of line is drawn as often as a common one."""
    kinds = defaultdict(list)
    for path in sorted(HOMES.glob("*/logs/agent.log")):
        for message in re.findall(r"^\S+ \S+ [A-Z]+ (?:\[\S+\] )?\S+: (.*)", path.read_text("utf-8"), re.M):
            if kind := re.match("API call .|[Tt]ool |conversation turn|Turn ended|Non-retryable", message):
                kinds[kind[0]].append(message)
    return [*kinds.values(), UNRECORDED, OF_THE_GATEWAY]


def line(rng, clock, message, session):
    stamp = datetime.fromtimestamp(clock.advance(0.01), UTC).strftime("%Y-%m-%d %H:%M:%S,%f")[:-3]
    return f"{stamp} {rng.choice(['INFO', 'INFO', 'WARNING', 'ERROR'])} [{session.id}] agent.loop: {message}"


def spoiled_lines(rng, clock, session):
    """With one sound call after each ten."""
    for number in range(LINES):
        message = re.sub(r"session=\S+", f"session={session.id}", rng.choice(rng.choice(messages_by_kind())))
        yield spoiled_text(rng, line(rng, clock, message, session))
        if number % 10 == 0:
            said = f"{SECRET} {spoiled_text(rng, message)} {SECRET}".replace("\n", " ")
            yield line(rng, clock, rng.choice(QUOTING).format(said), session)
            sound = "API call #1: model=sound provider=sound in=1 out=1 total=2 latency=2.0s"
            yield line(rng, clock, sound, session).replace(" ERROR ", " INFO ")


def test_every_event_has_short_names_and_possible_figures(rng, hermes, clock):
    session, kinds = hermes.session(), set()
    for _ in range(sized(20, 200)):
        text = as_bytes("\n".join(spoiled_lines(rng, clock, session))).decode(errors="replace")
        parsed = parse_lines(text, may_continue=False)
        assert len(parsed.events) + parsed.unread <= text.count("\n") + 1
        for event in parsed.events:
            kinds.add(event.kind)
            for name in (event.name, event.provider, event.detail):
                assert re.fullmatch(r"[^\x00-\x1f\x7f-\x9f]{0,128}", name), event
            assert event.seconds == NOT_LOGGED or 0 <= event.seconds <= 7 * DAY, event
            assert max(event.prompt_tokens, event.cache_read_tokens, event.output_tokens) < 10**12, event
            assert 1e12 < event.stamp < 5e12, event
    assert kinds == set(LogKind)


def test_sound_lines_among_spoiled_ones_count_once_however_they_arrive(rng, hermes, exporter, clock, tmp_path, pages):
    session = hermes.session()
    session.prompt()
    hermes.log_call(session, model="sound", provider="sound")
    exporter.configure(label_limits=(limits := dict.fromkeys(["model", "provider", "tool"], 100)))
    exporter.poll()  # so that the sound model keeps its name
    for number in range(1, ROUNDS + 1):
        written = as_bytes("".join(f"{each}\n" for each in spoiled_lines(rng, clock, session)))
        cut = rng.randrange(len(written))
        hermes.append_log(written[:cut])
        exporter.poll()
        hermes.append_log(written[cut:])
        scrape = check_scrape(exporter.poll())
        assert scrape.sum("lens_api_latency_seconds_count", model="sound") == 1 + number * LINES // 10
    assert scrape.sum("lens_exporter_unread_log_lines_total") > 0
    assert SECRET not in kept_by(exporter)
    for path in ("/", "/activity", "/models", "/tools", "/digest", f"/sessions/default/{session.id}"):
        assert SECRET not in pages.text(path)

    at_once = Exporter(hermes.home, tmp_path / "at-once", clock, label_limits=limits)
    totals = at_once.poll()
    at_once.stop()
    for name in (
        "api_latency_seconds_count",
        "api_errors_total",
        "tool_duration_seconds_count",
        "model_fallbacks_total",
    ):
        assert totals.sum(f"lens_{name}") == scrape.sum(f"lens_{name}") > 0, name
