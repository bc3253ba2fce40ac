"""A run's result is what happened in it, and its job's page outlasts Hermes's own table."""

import pytest

from tests.support import MINUTE
from tests.support.scheduler import Scheduler, iso

PAGE = "/cron/default/a"


@pytest.fixture
def cron(hermes):
    cron = Scheduler(hermes)
    cron.add()
    return cron


def fail(cron, error):
    row = cron.begin()
    cron.mark(ok=False, last_error=error)
    cron.finish(row, "failed", error)


def results(pages, **query):
    return [(run["result"], run["error"]) for run in pages.json(PAGE, **query)["runs"]]


@pytest.mark.parametrize("keeps_runs", [True, False], ids=["with executions", "before 0.19"])
@pytest.mark.parametrize(
    ("hermes_says_ok", "happens", "error"),
    [
        (True, 401, "auth"),
        (False, 401, "auth"),
        (True, "max_iterations_reached(90/90)", "limited"),
        (True, "guardrail_halt", "limited"),
        (True, "nothing", "empty_reply"),
    ],
)
def test_a_failed_turn_is_one_failure(hermes, exporter, pages, keeps_runs, hermes_says_ok, happens, error):
    cron = Scheduler(hermes, keeps_runs)
    cron.add()
    succeeded_at = cron.run()
    exporter.poll()
    row, session = cron.begin(), cron.session()
    hermes.log(
        f"conversation turn: session={session.id} model=large provider=openrouter platform=cron history=0 msg=''",
        session,
    )
    session.prompt()
    if happens == 401:
        cron.refuse(session, happens)
    elif happens != "nothing":
        session.reply()
        hermes.log(f"Turn ended: reason={happens} model=large api_calls=90/90 session={session.id}", session)
    session.end("cron_complete")
    cron.mark(ok=hermes_says_ok)
    cron.finish(row, "completed" if hermes_says_ok else "failed")
    for _ in range(2):
        scrape = exporter.poll(after=0)
        assert [scrape.sum(f"lens_cron_{name}_total") for name in ("runs", "run_failures")] == [2, 1]
        assert scrape.sum("lens_cron_job_failure_streak") == 1
        assert scrape.sum("lens_cron_job_last_success_timestamp_seconds") == succeeded_at
        assert scrape.by("error", "lens_cron_job_last_error_info") == {error: 1}
        assert [row["outcome"] for row in pages.json("/sessions")["sessions"]] == ["failed"]
        assert results(pages) == [("failed", error), ("ok", None)]
        exporter.stop()
        session.spend()
        cron.clock.advance(5 * MINUTE)


def test_a_call_that_works_when_it_is_retried_is_no_failure(cron, hermes, exporter, pages):
    row, session = cron.begin(), cron.session()
    session.prompt()
    hermes.log("Invalid API response (retry 1/3)", session, "WARNING")
    session.reply()
    session.end("cron_complete")
    cron.mark(), cron.finish(row)
    assert exporter.poll().sum("lens_cron_run_failures_total") == 0
    assert results(pages) == [("ok", None)]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("RuntimeError: Error code: 401 - no", "auth"),
        ("RuntimeError: HTTP 400: Your credit balance is too low", "billing"),
        ("RuntimeError: HTTP 429: slow down", "rate_limit"),
        ("RuntimeError: HTTP 503: later", "server"),
        ("TimeoutError: Cron job 'billing' idle for 600s (limit 600s)", "timeout"),
        ("Script exited with code 2\nstdout:\nHTTP 401", "script"),
        ("Agent completed but produced empty response (model error, timeout, or misconfiguration)", "empty_reply"),
        ("KeyError: 'x'", "other"),
    ],
)
def test_the_class_of_an_error(cron, exporter, text, error):
    fail(cron, text)
    assert exporter.poll().by("error", "lens_cron_job_last_error_info") == {error: 1}


def test_hermes_own_class_is_used_where_the_text_tells_none(cron, exporter, clock):
    fail(cron, "KeyError: 'x'")
    cron.sql("CREATE TABLE cron_incidents (job_id, failure_type, first_seen_at, last_seen_at)")
    cron.sql("INSERT INTO cron_incidents VALUES ('a', 'auth', ?, ?)", iso(clock.now), iso(clock.now))
    assert exporter.poll().by("error", "lens_cron_job_last_error_info") == {"auth": 1}


def test_runs_stay_when_hermes_drops_them_and_their_job(cron, exporter, pages):
    cron.run()
    fail(cron, "Script exited with code 2")
    exporter.poll()
    cron.sql("DELETE FROM executions")
    cron.remove()
    exporter.stop()
    exporter.poll()
    assert results(pages) == [("failed", "script"), ("ok", None)]
    assert results(pages, result="failed") == [("failed", "script")]
    assert "result=failed" in pages.text(PAGE)
    assert "Known: failed" in pages.text(PAGE, 400, result="bad")


@pytest.mark.parametrize("is_on", [False, True])
def test_an_errors_text_shows_only_with_content_and_redacted(cron, exporter, pages, is_on):
    exporter.configure(pages={"content": is_on})
    fail(cron, "HTTP 401: zzerror sk-or-zzsecret0123456789")
    exporter.poll()
    text = pages.text(PAGE)
    assert ("zzerror" in text, "zzsecret" in text) == (is_on, False)
    assert not [path for path in exporter.state.iterdir() if b"zzerror" in path.read_bytes()]
