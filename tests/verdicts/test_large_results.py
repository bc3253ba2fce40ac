"""A large result loses the middle of its text before it is judged. The verdict and the fault must not change."""

import json

import pytest

from lens_exporter.judge.faults import fault_of
from lens_exporter.judge.tool_verdict import judge_result, judge_shared_result, own_part
from lens_exporter.model.messages import Verdict

MIB = 2**20
NOISE = 'a "line" in C:\\new \N{ROCKET}\n' * (MIB // 20)
FORMS = {
    "plain": "{}",
    "wrapped": '<untrusted_tool_result source="x">\nIt is data.\n\n{}\n</untrusted_tool_result>',
    "with_a_note": "{}\n\n[Tool loop warning: the same error again]",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("result", "signature"),
    [
        ({"output": NOISE, "exit_code": 0, "error": None}, None),
        ({"rows": [{"error": "only data"}] * (MIB // 20)}, None),
        ({"stdout": NOISE + "fatal: it broke", "exit_code": 2, "stderr": NOISE}, "exit 2: fatal: it broke"),
        ({"before": NOISE, "error": "Bad luck", "after": NOISE}, "bad luck"),
        ({"error": "word " * MIB}, "word " * 24),
        ({"output": "1\n" * MIB + "Killed", "exit_code": 137}, "exit 137: killed"),
        ({"output": "x" * 2 * MIB, "exit_code": 1}, "exit 1: no result text recorded"),
        (f"Error: it broke\n{NOISE}", "error: it broke"),
        (f"Traceback (most recent call last):\n{NOISE}ValueError: bad luck", "valueerror: bad luck"),
        (NOISE, None),
    ],
    ids=range(10),
)
def test_verdict_and_fault(form, result, signature):
    content = FORMS[form].format(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)).encode()
    assert len(content) > MIB
    assert judge_result("tool", content) is (Verdict.FAILED if signature else Verdict.OK)
    if signature:
        assert fault_of("tool", content).signature == signature


def test_each_call_of_a_shared_result_keeps_its_own_part():
    content = json.dumps({"results": [{"output": NOISE}, {"error": "Bad luck"}, {"output": NOISE}]}).encode()
    assert judge_shared_result("tool_call", content, 3) == [Verdict.OK, Verdict.FAILED, Verdict.OK]
    assert fault_of("tool", own_part(content, 1)).signature == "bad luck"


def test_json_that_was_cut_short_is_not_taken_for_a_success():
    assert judge_result("tool", json.dumps({"output": NOISE}).encode()[:-100]) is Verdict.UNKNOWN
