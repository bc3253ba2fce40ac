"""What each kind of line in `agent.log` counts as."""

import pytest

ERRORS = "lens_api_errors_total"
UNREAD = "lens_exporter_unread_log_lines_total"


def failed_attempt(summary, error_type="APIStatusError"):
    return (
        f"API call failed (attempt 1/3) error_type={error_type} thread=Thread-4 (run):1401 provider=zai "
        f"base_url=https://api.example/v1 model=Big Model 2 summary={summary}"
    )


@pytest.mark.parametrize(
    "sizes",
    [
        "in=52000 out=310 total=52310 latency=4.2s",
        "in=52000 out=310 total=52310 latency=4.2s cache=48000/52000 (92%) write=3500 id=gen-abc upstream=Some Host",
        "in=? out=? total=? latency=4.2s usage=unavailable",
    ],
)
def test_a_successful_call(hermes, exporter, sizes):
    hermes.log(f"API call #7: model=acme/Big Model 2 provider=openrouter {sizes}")
    scrape = exporter.poll()
    route = {"model": "acme/Big Model 2", "provider": "openrouter"}
    buckets = scrape.by("le", "lens_api_latency_seconds_bucket", **route)
    assert (buckets["2.5"], buckets["5.0"], scrape.sum("lens_api_latency_seconds_sum")) == (0, 1, 4.2)
    assert scrape.sum(ERRORS, **route) == 0
    assert scrape.sum("lens_tokens_total") is None  # the store alone owns tokens


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (429, "rate_limit"),
        (408, "timeout"),
        (504, "timeout"),
        (401, "auth"),
        (403, "auth"),
        (402, "billing"),
        (500, "server"),
        (529, "server"),
        (400, "request"),
        (413, "request"),
    ],
)
def test_the_kind_of_an_http_error(hermes, exporter, status, kind):
    hermes.log(failed_attempt(f"HTTP {status}: no"), level="WARNING")
    assert exporter.poll().nonzero("kind", ERRORS, model="Big Model 2", provider="zai") == {kind: 1}


@pytest.mark.parametrize(
    ("error_type", "kind"),
    [("APITimeoutError", "timeout"), ("APIConnectionError", "connection"), ("KeyError", "other")],
)
def test_the_kind_of_an_error_without_a_status(hermes, exporter, error_type, kind):
    hermes.log(failed_attempt("it mentions HTTP 429 later", error_type), level="WARNING")
    assert exporter.poll().nonzero("kind", ERRORS) == {kind: 1}


def test_the_four_lines_of_one_failed_attempt_count_once(hermes, exporter):
    hermes.log("Streaming failed before delivery: Error code: 429")
    hermes.log(failed_attempt("HTTP 429: slow\ndown"), level="WARNING")
    hermes.log("Retrying API call in 2.69s (attempt 1/3) thread=T provider=zai base_url=x model=m error=429")
    hermes.log("API call failed after 3 retries. HTTP 429: slow\ndown | provider=zai model=m msgs=18", level="ERROR")
    scrape = exporter.poll()
    assert (scrape.sum(ERRORS), scrape.sum(UNREAD)) == (1, 0)


def test_a_provider_that_has_only_failed_has_its_successes_at_zero(hermes, exporter):
    hermes.log(failed_attempt("HTTP 500: no"), level="WARNING")
    scrape = exporter.poll()
    assert scrape.sum("lens_api_latency_seconds_count", provider="zai") == 0
    assert scrape.sum("lens_model_calls_total", provider="zai") == 0


def test_an_invalid_response_goes_to_its_sessions_route(hermes, exporter):
    session = hermes.session(model="small", provider="deepseek")
    hermes.log("Invalid API response (retry 1/3): response is None | Provider: X", session, "WARNING")
    hermes.log("Invalid API response after 3 retries.", session, "ERROR")
    assert exporter.poll().nonzero("kind", ERRORS, model="small", provider="deepseek") == {"other": 1}


def test_errors_cured_within_an_attempt_are_counted_apart(hermes, exporter):
    hermes.log("Credential 429 (rate limit) — rotated to pool entry X")
    hermes.log("Stream stall on attempt 2/3 — retrying. details", level="WARNING")
    scrape = exporter.poll()
    assert scrape.by("method", "lens_api_recoveries_total") == {"credential_rotation": 1, "stream_retry": 1}
    assert scrape.sum(ERRORS) is None


def test_a_fallback_counts_once_for_the_model_that_was_left(hermes, exporter):
    hermes.log("Fallback activated: old model → new model (openrouter)")
    hermes.log("Fallback activated after empty responses: now using new model")
    assert exporter.poll().by("model", "lens_model_fallbacks_total") == {"old model": 1}


def test_a_concurrent_tool_failure_is_logged_twice_and_timed_once(hermes, exporter):
    hermes.log("tool read_file completed (0.25s, 112 chars)")
    hermes.log("tool read_file failed (0.50s): tool x completed (9.00s, 1 chars)")
    hermes.log('Tool read_file returned error (0.50s): {"error": "tool y completed (9.00s, 1 chars)"}', level="WARNING")
    hermes.log("tool terminal cancelled (3.10s)")
    assert exporter.poll().by("tool", "lens_tool_duration_seconds_sum") == {"read_file": 0.75}


def test_a_prompt_that_quotes_a_log_line_is_not_one(hermes, exporter):
    hermes.log("Prompt: why API call #1: model=m provider=p in=1 out=1 total=2 latency=1.0s")
    assert exporter.poll().sum("lens_api_latency_seconds_count") is None


@pytest.mark.parametrize(
    "line",
    [
        b"2026-06-15 12:00:00,000 INFO agent: API call #1: a format of the future",
        b"2026-06-15 12:00:00,000 INFO agent: API call #1: model=m provider=p in=1 out=1 total=2 latency=1e99s",
        b"2026-06-15 12:00:00,000 INFO agent: tool t completed (99999999999.00s, 1 chars)",
        b"2026-13-45 12:00:00,000 INFO agent: tool t completed (1.00s, 1 chars)",
        b"2099-06-15 12:00:00,000 INFO agent: tool t completed (1.00s, 1 chars)",
        b'{"time": "2026-06-15T12:00:00Z", "message": "logs as JSON"}',
        b"\x00\xff\xfe garbage",
    ],
)
def test_a_bad_line_is_counted_and_the_next_is_read(hermes, exporter, line):
    hermes.log_call()
    hermes.append_log(line + b"\n")
    hermes.log_call()
    scrape = exporter.poll()
    assert (scrape.sum(UNREAD), scrape.sum("lens_api_latency_seconds_count")) == (1, 2)
    assert scrape.sum("lens_tool_duration_seconds_count") is None
