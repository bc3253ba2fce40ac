import json

import pytest

from lens_exporter.common.redaction import redact, redact_start
from lens_exporter.judge.faults import fault_of

KEY = "-----BEGIN RSA PRIVATE KEY-----\nswordfish\n-----END RSA PRIVATE KEY-----"
FORMS = [
    ("api key: swordfish, next", "api key: [redacted], next"),
    ("apikey=swordfish;next", "apikey=[redacted];next"),
    ("access_token=swordfish next", "access_token=[redacted] next"),
    ("Refresh-Token: swordfish", "Refresh-Token: [redacted]"),
    ("password = swordfish", "password = [redacted]"),
    ("password:\n  swordfish", "password:   [redacted]"),
    ("secret: 'a swordfish' next", "secret: [redacted] next"),
    ("sent Bearer swordfish next", "sent Bearer [redacted] next"),
    ("Authorization: Bearer swordfish1234", "Authorization: [redacted]"),
    ("Authorization: Basic swordfish==", "Authorization: [redacted]"),
    ("OPENAI_API_KEY=swordfish", "OPENAI_API_KEY=[redacted]"),
    ("AWS_SECRET_ACCESS_KEY=swordfish", "AWS_SECRET_ACCESS_KEY=[redacted]"),
    ("client_secret=swordfish", "client_secret=[redacted]"),
    ('{"api_key": "a swordfish", "n": 1}', '{"api_key": [redacted], "n": 1}'),
    (r"{\"api_key\": \"a swordfish\"}", r"{\"api_key\": [redacted]}"),
    ("login --password swordfish", "login --password [redacted]"),
    *[(f"got {start}swordfish", "got [redacted]") for start in ("sk-ant-", "ghp_", "xoxb-", "AIza", "hf_", "gsk_")],
    ("got AKIASWORDFISHSWORDFI", "got [redacted]"),
    ("got 123456789:swordfishswordfishswordfishswordfish", "got [redacted]"),
    ("got eyJhbGciOiJub25lIn0.eyJzdWIi.swordfish", "got [redacted]"),
    ("postgres://me:p@swordfish@db/app", "postgres://[redacted]@db/app"),
    ("https://me:a/b)swordfish@host", "https://[redacted]@host"),
    ("curl -u me:swordfish next", "curl -u me:[redacted] next"),
    ("password:\nswordfish is invalid", "password: [redacted] is invalid"),
    ("password:\nswordfish is invalid\nbye", "password: [redacted] is invalid bye"),
    ("sent Bearer\nswordfish", "sent Bearer [redacted]"),
    (f"{KEY} next", "[redacted] next"),
    ("-----BEGIN PRIVATE KEY-----\nswordfish", "[redacted]"),
    ("pass\x1b[31mword=\x1b[0mswordfish", "password=[redacted]"),
]


@pytest.mark.parametrize(("text", "expected"), FORMS)
def test_a_secret_is_taken_out(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize("text", [text for text, _ in FORMS])
def test_no_secret_reaches_a_signature(text):
    for content in (text, json.dumps({"error": text}), json.dumps({"output": text, "exit_code": 1})):
        assert "swordfish" not in fault_of("terminal", content.encode()).signature


@pytest.mark.parametrize(
    "text",
    ["max_tokens=500", "task-management failed", "wrong password", "https://a.example:80/@b", "https://a.example/@b"],
)
def test_plain_text_stays(text):
    assert redact(text) == text


def test_shortening_leaves_no_part_of_a_secret():
    assert redact_start("clone https://me:swordfish@host", 24) == "clone"


@pytest.mark.parametrize("unit", ["eyJ", "://", "token", "secret_", "\\", "1", "-----BEGIN ", "bearer ", " "])
def test_long_near_misses_come_through_whole(unit):
    text = f"key x{unit * 100_000}"
    assert redact(text) == text
