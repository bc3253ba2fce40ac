import json

import pytest

from lens_exporter.judge.faults import NO_TEXT, Cause, fault_of


def terminal(output, code=2, after=""):
    return fault_of("terminal", (json.dumps({"output": output, "exit_code": code, "error": None}) + after).encode())


def error(message, tool="tool"):
    return fault_of(tool, json.dumps({"error": message}).encode())


@pytest.mark.parametrize(
    ("message", "signature", "cause"),
    [
        ("HTTP 503 from https://example.com/a (req 9f3a77c01b)", "http 503 from <url> (req <id>)", Cause.SERVER),
        ("File not found: missing.txt", "file not found: <path>", Cause.NOT_FOUND),
        ("cat: diary: No such file or directory", "cat: <path>: no such file or directory", Cause.NOT_FOUND),
        (r"Access is denied: C:\Users\me\a.txt", "access is denied: <path>", Cause.PERMISSION),
        ("can't read 'my file' in ~/a or src/b", "can't read '…' in <path> or <path>", Cause.OTHER),
        ("Timed out after 1.5s", "timed out after #s", Cause.TIMEOUT),
        ("429 Too Many Requests", "429 too many requests", Cause.RATE_LIMIT),
        ("status code 401", "status code 401", Cause.AUTH),
        ("Connection refused on port 503", "connection refused on port #", Cause.CONNECTION),
        ("No space left on device", "no space left on device", Cause.RESOURCES),
        ("job 123e4567-e89b-12d3-a456-426614174000 invalid", "job <id> invalid", Cause.INVALID),
        ({"message": "Bad  luck"}, "bad luck", Cause.OTHER),
        ('{"error": {"detail": "Bad luck"}}', "bad luck", Cause.OTHER),
        ("word " * 50, "word " * 24, Cause.OTHER),
    ],
)
def test_signature_and_cause(message, signature, cause):
    assert error(message)[1:] == (cause, signature)


@pytest.mark.parametrize(
    ("content", "signature"),
    [
        (b"", NO_TEXT),
        (b"---\nError: first\nError: second", "error: first"),
        (b"Traceback (most recent call last):\n  x\nValueError: no\nbye", "valueerror: no"),
        (b'<untrusted_tool_result source="x">\nnotice\n\n{"error": "Down"}\n</untrusted_tool_result>', "down"),
        (b'{"error": "Down\\nmore", "output": "cut sho', "down"),
        (b'{"output": "", "exit_code": -9}', f"exit -9: {NO_TEXT}"),
        (b'{"stderr": "fatal: no\\n\\nbye", "returncode": 1}', "exit 1: fatal: no"),
    ],
)
def test_the_telling_line(content, signature):
    assert fault_of("tool", content).signature == signature


def test_paths_numbers_and_earlier_output_make_no_new_fault():
    endings = ["No such file or directory", "Permission denied", "connection timed out", "invalid syntax"]
    faults = {terminal(f"error {'x' * n}\n/srv/app/{n}.py: {ending}") for n in range(0, 999, 7) for ending in endings}
    assert sorted(fault.cause for fault in faults) == ["invalid", "not_found", "permission", "timeout"]
    assert error("row 5 failed").id == error("row 123456789 failed").id
    assert terminal("no", after="\n\n[Tool loop warning: count=3]") == terminal("no")


def test_codes_and_tools_part_faults():
    faults = [terminal("no", 1), terminal("no", 2), error("HTTP 502"), error("HTTP 503"), error("HTTP 503", "other")]
    assert len({fault.id for fault in faults}) == 5
    assert faults[0].cause is Cause.EXIT_CODE


def test_huge_and_deep_results():
    assert terminal("line\n" * 2**22 + "fatal: no\nbye").signature == "exit 2: fatal: no"
    assert terminal("x" * 2**24).signature == f"exit 2: {NO_TEXT}"
    assert fault_of("tool", b'{"error":' * 100_000).signature == NO_TEXT
