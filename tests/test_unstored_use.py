"""Use that only the log has is shown apart, and counts once."""

from collections import Counter

import pytest

from tests.reports.pages import Pages
from tests.support import DAY, HOUR, MINUTE
from tests.support.calls import NO_ROW, begin_review, begin_turn, logged, logged_and_stored, stored, write_fails
from tests.support.hermes import Hermes

UNSTORED = "lens_unstored_tokens"


def unstored(exporter, **options):
    return exporter.poll(after=MINUTE, **options).by("model", UNSTORED)


def reviewed(hermes):
    session = hermes.session()
    logged_and_stored(session)
    begin_review(session)
    for _ in range(8):
        logged(hermes, session, model="small")
    return session


def test_the_recordings_have_what_their_truth_says_is_only_in_the_log(recording, exporter):
    expected = Counter()
    for reply in recording.truth["ledger"]:
        if reply["in_log"] and not reply["in_db"]:
            expected.update({lane: reply.get(lane, 0) for lane in ("input", "cache_read", "output")})
    scrape = exporter.poll(after=10 * MINUTE)
    assert +Counter(scrape.by("lane", UNSTORED)) == +expected
    assert "lens_store_outage_info{" not in scrape.text


def test_a_review_is_shown_apart_with_its_price_and_in_the_reports(hermes, exporter):
    exporter.configure(prices=[{"model": "small", "input": 1, "output": 10}])
    session = reviewed(hermes)
    scrape = exporter.poll(after=MINUTE)
    assert scrape.by("model", UNSTORED) == {"small": 81_600}
    assert scrape.by("model", "lens_unstored_model_calls") == {"small": 8}
    assert scrape.by("model", "lens_unstored_price_usd") == {"small": pytest.approx(0.08 + 0.016)}
    assert scrape.by("model", "lens_tokens_total") == {"large": 10_200}
    pages = Pages(lambda: exporter.poller, exporter.clock)
    for path in ("/", "/digest", f"/sessions/default/{session.id}"):
        (row,) = pages.json(path)["unstored"]
        assert (row["model"], row["tokens"], row["reason"]) == ("small", 81_600, "a background review")
    summary = pages.json("/digest")["summary"]
    assert "Another 81.6k tokens, worth about $0.0960, were logged and never stored." in summary


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_review_that_a_later_hermes_stores_counts_once(hermes, exporter, is_watched):
    session = reviewed(hermes)
    if is_watched:
        assert unstored(exporter) == {"small": 81_600}
    hermes.clock.advance(MINUTE)
    stored(session, 80_000, 1_600, task="background_review", model="small-2026", api_call_count=8)
    assert unstored(exporter) == {}


def test_later_turns_helper_tasks_restarts_and_pruning_leave_it_as_it_is(hermes, exporter):
    session = reviewed(hermes)
    for size in (5_000, 10_000, 90_000):
        assert unstored(exporter) == {"small": 81_600}
        begin_turn(session)
        logged_and_stored(session, size)
        stored(session, task="compression")
        exporter.stop()
    assert unstored(exporter) == {"small": 81_600}
    session.delete()
    hermes.clock.advance(400 * DAY)
    assert unstored(exporter) == {"small": 81_600}


def test_a_store_that_catches_up_in_steps(hermes, exporter):
    session = hermes.session()
    for size in (1_000, 2_000, 4_000):
        logged(hermes, session, size, 0)
    for size, left in ((1_000, 7_000), (2_000, 6_000), (4_000, 4_000)):
        assert unstored(exporter) == {"large": left}
        stored(session, size, 0)
    assert unstored(exporter) == {}


def test_a_call_on_its_way_to_the_store_is_not_unstored(hermes, exporter):
    logged(hermes, hermes.session())
    assert exporter.poll().by("model", UNSTORED) == {}


@pytest.mark.parametrize("schema", [11, 22])
def test_history_from_before_the_log_hides_nothing(home, clock, exporter, schema):
    hermes = Hermes(home, clock, schema)
    session = hermes.session()
    stored(session, 5_000_000, 90_000)
    session.reply()
    clock.advance(HOUR)
    logged(hermes, session)
    assert unstored(exporter) == {"large": 10_200}
    logged_and_stored(session, 7_000)
    assert unstored(exporter) == {"large": 10_200}


def test_a_log_in_the_wrong_zone_makes_no_stored_call_unstored(hermes, exporter):
    exporter.configure(log_timezone="America/New_York")
    session = hermes.session()
    stored(session, 5_000_000)
    logged_and_stored(session)
    exporter.poll()
    hermes.clock.advance(6 * HOUR)
    assert unstored(exporter) == {}


def test_calls_that_keep_the_tag_of_a_compressed_session_are_stored(hermes, exporter):
    session = hermes.session()
    logged_and_stored(session)
    exporter.poll()
    child = session.compress()
    logged(hermes, session, 3_000)
    stored(child, 3_000)
    assert unstored(exporter) == {}


def test_a_pruned_session_and_one_in_another_profile_are_not_unstored(hermes, exporter):
    pruned, elsewhere = hermes.session(), hermes.profile("work").session()
    logged_and_stored(pruned)
    pruned.delete()
    logged(hermes, elsewhere)
    stored(elsewhere)
    assert unstored(exporter) == {}
    deleted = hermes.session()
    exporter.poll()
    logged_and_stored(deleted)
    deleted.delete()
    assert unstored(exporter) == {}


def test_a_session_that_gets_its_row_late(hermes, exporter):
    exporter.poll()
    logged(hermes, NO_ROW, 1_000, 0)
    logged(hermes, NO_ROW, 2_000, 0)
    assert unstored(exporter) == {"large": 3_000}
    stored(hermes.profile("work").session(NO_ROW.id), 2_000, 0)
    assert exporter.poll(after=MINUTE).by("profile", UNSTORED) == {"work": 1_000}


def test_a_store_that_cannot_be_read_lacks_calls_only_if_hermes_says_so(hermes, exporter):
    session = hermes.session()
    exporter.poll()
    hermes.store.write_bytes(b"not a database" * 100)
    logged(hermes, session)
    assert unstored(exporter, down=[("default", "store")]) == {}
    write_fails(hermes, session, "file is not a database")
    assert unstored(exporter, down=[("default", "store")]) == {"large": 10_200}


def test_a_cron_jobs_fallback_counts_once_and_only_if_one_was_found(hermes, exporter):
    for _ in range(2):
        hermes.log("Job '3f9a1c': primary auth failed (token expired), trying fallback", level="WARNING")
    hermes.log("Job '3f9a1c': fallback resolved to gemini model gemini-2.5-flash")
    exporter.poll()
    exporter.stop()
    assert exporter.poll().by("model", "lens_model_fallbacks_total") == {"unknown": 1}
