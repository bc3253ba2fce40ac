"""What may show of recorded text, and that it stays text."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from lens_exporter.reports.excerpts import excerpt, legible
from lens_exporter.sources.hermes import database
from tests.support.hermes import FAILED

SECRET = "sk-or-zzsecret0123456789"
NEVER = ("zzsecret", "zzsystem", "zzcron", "zzsummary")
SHOWN = ("zztitle", "zzprompt", "zzreply", "zzreasoning", "zzargument", "zzpath", "zzresult", "zzerror")
HOSTILE = '=1+1<script>alert(1)</script>"><img src=x>|[a](http://x.example) www.x.example **b**\x1b[31m\x9b\u202e\n# h'


@pytest.fixture
def marked(hermes):
    hermes.sql("ALTER TABLE messages ADD COLUMN reasoning TEXT")
    session = hermes.session("s", title=f"zztitle {SECRET}", system_prompt="zzsystem")
    session.message("system", "zzsystem")
    session.prompt(f"zzprompt {SECRET}")
    session.spend()
    session.tool("read_file", json.dumps({"content": f"zzresult\n{SECRET}"}), {"path": "/zzpath"})
    result = json.dumps({"output": f"error zzerror: key\t{SECRET}", "exit_code": 1})
    session.tool("terminal", result, {"command": f"zzargument API_KEY={SECRET}"})
    session.tool("cronjob", json.dumps({"error": "bad zzcron"}), {"action": "create", "prompt": "zzcron"})
    session.tool("delegate_task", json.dumps({"error": "zzreply failed"}), {"goal": "zzprompt"})
    session.message("user", "[System: zzsystem]")
    session.message("user", "[CONTEXT COMPACTION] zzsummary\n--- END OF CONTEXT SUMMARY ---")
    session.reply(f"zzreply {SECRET}", reasoning=f"zzreasoning {SECRET}")
    run = hermes.session("cron_abc_20260615_120000", source="cron", title="zzcron · Jun 15")
    run.turn(prompt="zzcron")
    run.compress().turn(prompt="zzcron again")


def marks(*texts):
    return set(re.findall("zz[a-z]+", "".join(texts)))


def test_by_default_no_page_has_any_text(marked, exporter, pages, monkeypatch):
    exporter.poll()
    monkeypatch.setattr(database, "_fetch", lambda *_: pytest.fail("it read Hermes's store"))
    found = pages.crawl()
    assert {"/sessions/default/s?format=prompt", "/activity", "/cron/default/abc"} <= found.keys()
    assert marks(*found.values()) == set()
    assert "pages.content" in pages.text("/sessions", 400, q="zzprompt")


def test_with_content_on_secrets_and_system_and_cron_prompts_stay_in(marked, exporter, pages):
    exporter.configure(pages={"content": True})
    exporter.poll()
    assert marks(*pages.crawl().values()) == set(SHOWN)
    assert [word for word in (*SHOWN, *NEVER) if pages.ids(q=word)] == [*SHOWN]


def test_the_commands_show_the_same(marked, command):
    faults = [row["fault"] for row in json.loads(command("failures", "--format", "json"))["faults"]]
    reports = [("sessions",), ("session", "s"), ("session", "cron_abc_20260615_120000"), ("digest",), ("failures",)]
    reports += [("failures", fault) for fault in faults]
    for output_format in ("table", "json"):
        assert marks(*[command(*each, "--format", output_format) for each in reports]) == set(SHOWN)
    assert marks(*[command(*each, "--no-content") for each in reports]) == set()

    prompts = [command("session", "s", "--prompt"), *[command("failures", fault, "--prompt") for fault in faults]]
    assert marks(prompts[0]) == {"zzargument", "zzpath", "zzerror"}
    assert marks(*prompts[1:]) == {"zzargument", "zzerror"}


def test_a_prompt_stays_under_its_limit(hermes, command):
    session = hermes.session("s" * 500)
    for number in range(60):
        result = json.dumps({"error": f"failed {'ab'[number % 2] * (number // 2 + 1)} " + '"wide" ' * 500})
        session.tool(f"{'t' * 100}{number % 12}", result, {"command": '"\\' * 5_000})
    prompt = command("session", session.id, "--prompt")
    assert 10_000 < len(prompt) < 12_000
    assert json.loads(prompt.splitlines()[-1])["status"] == "failed"


@pytest.mark.parametrize(
    "recorded",
    [
        json.dumps({"output": f"one\n{SECRET}"}) + "\n[Tool loop warning: this breaks the JSON]",
        json.dumps({"output": f"\x1b[32m{SECRET}"})[:-2],
        json.dumps({"result": json.dumps({"password": 'two, "quoted" zzsecret'})}),
        json.dumps({"credentials": {"login": "zzsecret"}, "api_key": ["zzsecret"]}),
        "-----BEGIN PRIVATE KEY-----\nzzsecret\n" + "zzsecret\n" * 2_000,
        "password:\n  zzsecret",
        "x" * 1_970 + " https://me:zzsecret-and-a-long-way-past-the-cut@example.org",
        f"token={'k' * 5_960} https://me:zzsecret-and-a-long-way-past-the-cut@example.org",
    ],
)
def test_no_form_or_cut_lets_a_secret_through(recorded):
    shown = excerpt(legible(recorded), 2_000)
    assert "zzsec" not in shown and len(shown) <= 2_001


def test_a_huge_or_broken_message_is_cut(hermes, exporter, pages):
    exporter.configure(pages={"content": True})
    session = hermes.session("s")
    session.message("user", "\0json:" + json.dumps([{"type": "text", "text": "see the 図"}]))
    session.tool(result="漢字" * 1_000_000)
    session.tool(result=b"\xff\xfe bytes")
    session.tool(result="[" * 100_000)
    exporter.poll()
    trace = pages.json("/sessions/default/s")["trace"]
    assert [trace[0]["prompt"], trace[1]["result"], trace[2]["result"]] == [
        "see the 図",
        "漢字" * 1_000 + "…",
        "\ufffd\ufffd bytes",
    ]
    assert pages.ids(q="図") == ["s"]


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes).get("src") or dict(attributes).get("href") or ""))


@pytest.fixture
def hostile(hermes):
    session = hermes.session(HOSTILE, source=HOSTILE, model=HOSTILE, cwd="=cmd<b>", title=HOSTILE)
    session.turn(prompt=HOSTILE)
    session.tool(HOSTILE, FAILED, {HOSTILE: HOSTILE})
    session.tool("read_file", HOSTILE, {"path": HOSTILE})


def test_recorded_text_stays_text_on_pages_and_in_downloads(hostile, exporter, pages):
    exporter.configure(pages={"content": True})
    exporter.poll()
    found = {path: text for path, text in pages.crawl(alike=2).items() if not path.startswith(("/static", "/metrics"))}
    assert sum("alert(1)" in text for text in found.values()) > 20
    for path, text in found.items():
        assert not re.search("[\x1b\x9b\u202e]", text), path
        if "format=csv" in path:
            assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if re.match(r"\s*[=+@-]", cell)]
        elif "format=markdown" in path:
            tags = Tags(MarkdownIt("commonmark").enable("table").render(text)).found
            assert not {tag for tag, _ in tags} & {"a", "img", "script", "strong", "b"} and tags.count(("h1", "")) == 1
            assert not re.search(r"(?<!\\)://|www\.", text)
        elif "format=" not in path:
            assert all(link.startswith("/static/") for tag, link in Tags(text).found if tag in ("script", "img")), path


def test_and_in_a_terminal(hostile, command):
    for arguments in [("sessions",), ("session", HOSTILE), ("session", HOSTILE, "--prompt"), ("digest",), ("models",)]:
        text = command(*arguments)
        assert "<script>" in text and not re.search("[\x1b\x9b\u202e]", text)
    assert not re.search("[\x1b\x9b\u202e]", command("session", "\x1b[2J", status=1))
