import json
import subprocess
import sys
import time
from string import ascii_lowercase

import pytest

from tests.support import DAY, HOUR, ROOT
from tests.verdicts.model_work import fail
from tests.verdicts.test_redaction import FORMS


def exited(output, code=1):
    return json.dumps({"output": output, "exit_code": code, "error": None})


def labels_of(scrape, label, name="lens_failure_info"):
    return sorted(sample.labels[label] for sample in scrape.series(name))


def test_one_fault_is_one_series_with_one_id_in_every_profile(hermes, exporter, clock):
    work = hermes.profile("work")
    first, second = hermes.session(), hermes.session()
    for session, path in [(first, "/srv/a1.txt"), (first, "~/b/c.md"), (second, r"C:\Users\x\d.txt")]:
        session.tool(result=exited(f"cat: {path}: No such file or directory"))
    last_seen = clock.now
    exporter.poll()
    work.session().tool(result=exited("cat: notes: No such file or directory") + "\n\n[Tool loop warning: again]")
    scrape = exporter.poll()
    (fault,) = scrape.by("fault", "lens_failure_occurrences")
    occurrences = scrape.by("profile", "lens_failure_occurrences", tool="terminal", cause="not_found")
    assert occurrences == {"default": 3, "work": 1}
    assert scrape.by("profile", "lens_failure_sessions", fault=fault) == {"default": 2, "work": 1}
    assert scrape.sum("lens_failure_last_seen_timestamp_seconds", profile="default") == pytest.approx(
        last_seen, abs=1e-3
    )


def test_tools_exit_codes_and_http_codes_keep_faults_apart(hermes, exporter):
    session = hermes.session()
    for tool, result in [
        ("terminal", exited("broke", 1)),
        ("terminal", exited("broke", 2)),
        ("process", exited("broke", 2)),
        ("web_extract", json.dumps({"error": "HTTP 503 from https://example.com/a (req 9f3a77c01b)"})),
        ("web_extract", json.dumps({"error": "HTTP 503 from https://example.org/b (req 0000aaaa11)"})),
        ("web_extract", json.dumps({"error": "HTTP 404 from https://example.com/a (req 9f3a77c01b)"})),
    ]:
        session.tool(tool, result)
    scrape = exporter.poll()
    assert len(scrape.series("lens_failure_occurrences")) == 5
    assert scrape.by("cause", "lens_failure_occurrences") == {"exit_code": 3, "server": 2, "not_found": 1}


def test_the_pattern_follows_the_failures_and_they_age_out(hermes, exporter):
    session, patterns = hermes.session(), []
    for failures, wait in [(1, 5), (3, 5), (1, DAY), (1, DAY), (1, 5)]:
        for _ in range(failures):
            session.tool(result=exited("broke"))
        patterns += labels_of(exporter.poll(after=wait), "pattern")
    assert patterns == ["once", "occasional", "burst", "burst", "recurring"]
    assert exporter.poll(after=12 * DAY + HOUR).sum("lens_failure_occurrences") == 2
    assert exporter.poll(after=2 * DAY).sum("lens_failure_occurrences") is None


def test_the_top_twenty_are_ranked_by_count_and_then_recency(hermes, exporter):
    exporter.configure(fault_signatures=True)
    session = hermes.session()
    for letter in "aa" + ascii_lowercase[1:22]:
        session.tool(result=json.dumps({"error": f"broke {letter}"}))
    assert labels_of(exporter.poll(), "signature") == [f"broke {letter}" for letter in "a" + ascii_lowercase[3:22]]


def test_the_signature_is_a_label_only_on_opt_in(hermes, exporter):
    hermes.session().tool(result=exited("The walrus broke on line 12 of /srv/app.py"))
    assert "walrus" not in exporter.poll().text
    exporter.configure(fault_signatures=True)
    assert labels_of(exporter.poll(), "signature") == ["exit 1: the walrus broke on line # of <path>"]
    exporter.configure(fault_signatures=False)
    assert "walrus" not in exporter.poll().text


def test_a_copied_failure_counts_once(hermes, exporter):
    session = hermes.session()
    session.prompt()
    session.tool(result=exited("broke"))
    exporter.poll()
    session.compact()
    session.branch()
    hermes.restore(hermes.backup())
    assert exporter.poll().sum("lens_failure_occurrences") == 1


def test_faults_of_tools_beyond_the_cap_fold(hermes, exporter):
    exporter.configure(label_limits={"tool": 1})
    session = hermes.session()
    for tool in ("terminal", "patch", "process"):
        session.tool(tool, exited("broke"))
        scrape = exporter.poll()
    assert scrape.by("tool", "lens_failure_occurrences") == {"terminal": 1, "other": 2}
    for name in ("lens_tool_last_use_timestamp_seconds", "lens_tool_context_tokens_total"):
        assert scrape.by("tool", name).keys() == {"terminal", "other"}


def test_the_benchmark_home_has_four_terminal_faults_and_no_path_in_a_label(exporter, home, clock):
    subprocess.run([sys.executable, ROOT / "benchmarks" / "make_home.py", home, "--size", "tiny"], check=True)
    clock.now = time.time()  # its sessions lead up to the real present
    exporter.configure(fault_signatures=True)
    scrape = exporter.poll()
    faults = {
        (s.labels["fault"], s.labels["cause"]) for s in scrape.series("lens_failure_occurrences", tool="terminal")
    }
    assert sorted(cause for _, cause in faults) == ["invalid", "not_found", "permission", "timeout"]
    samples = [sample for family in scrape.families for sample in family.samples]
    assert {value for each in samples for value in each.labels.values() if "/" in value} == {
        "anthropic/claude-sonnet-4.6"
    }


SHAPES = {
    "text": lambda secret: f"Error: {secret}",
    "error": lambda secret: json.dumps({"error": secret}),
    "nested": lambda secret: json.dumps({"error": json.dumps({"error": {"message": secret}})}),
    "output": lambda secret: exited(f"starting\n{secret}\n"),
    "traceback": lambda secret: f"Traceback (most recent call last):\n  File x\nValueError: {secret}",
    "wrapped": lambda secret: (
        f"<untrusted_tool_result>\nData.\n\n{json.dumps({'error': secret})}\n</untrusted_tool_result>"
    ),
    "at_the_signature's_end": lambda secret: exited("x " * 46 + secret),
    "at_the_line's_end": lambda secret: exited("/a " * 660 + secret),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_secret_reaches_a_label_or_the_state_folder(hermes, exporter, shape):
    exporter.configure(fault_signatures=True)
    session = hermes.session()
    for number, (secret, _) in enumerate(FORMS):
        session.prompt(secret)
        session.tool(f"tool_{number}", SHAPES[shape](secret), {"command": secret})
        fail(session, summary=secret)
    scrape = exporter.poll()
    assert scrape.sum("lens_tool_failures_total") == len(FORMS)
    assert len(scrape.series("lens_failure_info")) == 20
    kept = b"".join(path.read_bytes() for path in exporter.state.rglob("*") if path.is_file())
    assert labels_of(scrape, "signature")[0].encode() in kept
    assert b"sword" not in (kept + scrape.text.encode()).lower().replace(b"password", b"")


HUGE = {
    "long_output": lambda: exited("line\n" * 400_000 + "fatal: broke"),
    "one_word": lambda: json.dumps({"error": "a" * 2_000_000}),
    "quotes": lambda: "Error: " + "'\"`/" * 500_000,
    "blank_lines": lambda: exited("broke" + "\n" * 1_000_000),
    "deep_lists": lambda: '{"exit_code": 1, "error": ' + "[" * 200_000 + '"x"' + "]" * 200_000 + "}",
    "deep_objects": lambda: '{"error": ' * 100_000 + '"x"' + "}" * 100_000,
    "deep_within_a_string": lambda: json.dumps({"error": '{"error": ' * 100_000}),
    "long_exit_code": lambda: '{"error": "broke", "exit_code": ' + "9" * 10_000 + "}",
    "half_a_character": lambda: '{"error": "broke \\ud83d \\u0000"}',
}


@pytest.mark.parametrize("result", HUGE)
def test_an_outlandish_failure_is_one_short_fault(hermes, exporter, result):
    exporter.configure(fault_signatures=True)
    hermes.session().tool(result=HUGE[result]())
    scrape = exporter.poll()
    assert (scrape.sum("lens_tool_failures_total"), scrape.sum("lens_failure_occurrences")) == (1, 1)
    assert 0 < len(labels_of(scrape, "signature")[0]) <= 120
