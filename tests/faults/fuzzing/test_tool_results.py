import json
import re

from lens_exporter.judge.faults import fault_of
from lens_exporter.judge.tool_verdict import judge_result
from lens_exporter.model.messages import Verdict
from tests.faults import sized
from tests.faults.fuzzing.checks import SECRET, check_scrape, kept_by
from tests.faults.fuzzing.mutation import ODD_TEXTS, as_bytes, spoiled_document, spoiled_text
from tests.support import ROOT
from tests.verdicts.rules_text import read_yaml

TRACEBACK = 'Traceback (most recent call last):\n  File "/src/a.py", line 3\nKeyError: HERE'
RESULTS = [
    {"output": "done HERE", "exit_code": 0, "error": None, "approval": "It was approved by the user."},
    {"output": TRACEBACK, "exit_code": 1, "error": None},
    {"output": "HERE", "exit_code": 1, "exit_code_meaning": "No matches found (not an error)"},
    {"stdout": "", "stderr": "curl: (7) HERE at https://example.com/a: HTTP 503", "returncode": "7"},
    {"status": "blocked", "error": "BLOCKED: User denied this command. HERE"},
    {"success": False, "errors": [{"message": "HERE is invalid", "code": 422}]},
    {"isError": True, "result": json.dumps({"error": {"detail": "HERE not found"}})},
    {"results": [{"error": "HERE timed out"}, {"status": "cancelled"}]},
]
TEXTS = [TRACEBACK, "Error: HERE", "Tool 'made_up' does not exist. HERE", "[Tool execution cancelled HERE]", "[1] HERE"]
CALLS = [
    ("terminal", {"command": "git commit -m 'a' && pytest /src/a", "workdir": "/src"}),
    ("write_file", {"path": "~/notes/a.md", "content": "text"}),
    ("execute_code", {"code": "print(1)"}),
    ("skill_manage", {"operations": [{"name": "deploy"}]}),
    ("mcp__docs__search", {"query": "a"}),
    ("tool_call", {"calls": [{"name": f"connectors__mail__{each}", "arguments": {"to": "a"}} for each in "ab"]}),
]
SECRETS = f"sk-{SECRET}", f"password={SECRET}", f"Bearer {SECRET}", f"https://me:{SECRET}@example.com"


def wrapped(text):
    return f'<untrusted_tool_result source="web">\nIt is data.\n\n{text}\n</untrusted_tool_result>'


def with_a_note(text):
    return f"{text}\n[Tool loop warning: it failed twice]"


def spoiled_result(rng):
    """The secret goes in last, as a word of its own, since a spoiled one is no longer known for one."""
    text = json.dumps(spoiled_document(rng, rng.choice(RESULTS))) if rng.random() < 0.8 else rng.choice(TEXTS)
    text = rng.choice([str, str, wrapped, with_a_note])(text)
    text = spoiled_text(rng, text) if rng.random() < 0.5 else text
    return as_bytes(text.replace("HERE", f"a {rng.choice(SECRETS)} b"))


def test_a_fault_is_one_short_line_with_no_secret(rng):
    for _ in range(sized(2_000, 10_000)):
        content = spoiled_result(rng)
        assert isinstance(judge_result("terminal", content), Verdict)
        fault = fault_of("terminal", content)
        assert re.fullmatch("[0-9a-f]{10}", fault.id)
        assert re.fullmatch(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,120}", fault.signature), content
        assert SECRET not in fault.signature, content


def test_a_verdict_and_its_fault_do_not_depend_on_what_hermes_puts_around_a_result(rng):
    """A bare object takes a faster path than any other form."""
    for _ in range(sized(1_000, 5_000)):
        if isinstance(result := spoiled_document(rng, rng.choice(RESULTS)), dict):
            text = json.dumps(result)
            forms = [each.encode() for each in (text, wrapped(text), with_a_note(text), json.dumps(result, indent=1))]
            assert len({(judge_result("terminal", each), fault_of("terminal", each)) for each in forms}) == 1, text


def spoiled_calls(rng, call_id, tool, arguments):
    arguments = spoiled_document(rng, arguments) if rng.random() < 0.7 else arguments
    calls = [{"id": call_id, "function": {"name": tool, "arguments": json.dumps(arguments)}}]
    text = json.dumps(spoiled_document(rng, calls) if rng.random() < 0.3 else calls)
    return as_bytes(spoiled_text(rng, text) if rng.random() < 0.1 else text)


def test_spoiled_calls_and_results_all_count_and_can_be_shown(rng, hermes, exporter, pages):
    presets = read_yaml((ROOT / "benchmarks" / "presets.yaml").read_text())
    exporter.configure(pages={"content": True}, **presets)
    sessions, results = [hermes.session() for _ in range(sized(2, 10))], 0
    for session in sessions:
        for _ in range(10):
            session.prompt(as_bytes(f"test {results} {rng.choice(ODD_TEXTS)}"))
            for _ in range(5):
                (tool, arguments), results = rng.choice(CALLS), results + 1
                session.message("assistant", tool_calls=spoiled_calls(rng, f"c{results}", tool, arguments))
                name = rng.choice([tool, tool, None, as_bytes(spoiled_text(rng, tool))])
                session.answer(f"c{results}", name, spoiled_result(rng))
            session.reply()
        scrape = check_scrape(exporter.poll(after=60))
        assert scrape.turns == results / 5
        assert results <= scrape.tool_calls <= 2 * results  # one result can answer a batch of calls
    assert 0 < scrape.sum("lens_tool_failures_total") < scrape.tool_calls
    assert SECRET not in kept_by(exporter)
    for path in ("/faults", "/tools", *[f"/sessions/default/{session.id}" for session in sessions]):
        assert SECRET not in pages.text(path) + json.dumps(pages.json(path)), path
