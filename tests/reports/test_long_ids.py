"""From schema 32 a session's id is `local-` and 64 hex digits, and a cron session's no longer names its job."""

import json
import re
from html import unescape

import pytest

from tests.support.hermes import FAILED, Hermes
from tests.test_cron import Scheduler, gauge

FIRST, TWIN, OTHER = (f"local-{start:0<64}" for start in ("abcdef0123451", "abcdef0123452", "fedcba9876543"))
SHORT = "local-fedcba987654"


@pytest.fixture
def hermes(home, clock):
    return Hermes(home, clock, schema=33)


def admit(session, request="cron:a:0f3c", principal="cron-owner"):
    statement = "INSERT INTO session_admissions VALUES (NULL, ?, ?, ?, '{\"text\": \"private\"}', 'started')"
    session.hermes.sql(statement, request, principal, session.id)


def cash_by_job(scrape):
    return scrape.by("cron_job", "lens_cron_cost_usd_total")


class TestCronJob:
    @pytest.mark.parametrize("sources", [{"source": "cron"}, {"source": "local", "created_source": "cron"}])
    @pytest.mark.parametrize("admitted", ["at once", "after a poll", "after its work"])
    def test_a_run_belongs_to_the_job_that_was_admitted(self, hermes, exporter, pages, admitted, sources):
        cron = Scheduler(hermes, keeps_runs=False)  # so only the session tells how long the run took
        cron.add()
        run = hermes.session(FIRST, **sources)
        if admitted == "at once":
            admit(run)
        exporter.poll()
        if admitted == "after a poll":
            admit(run)
        run.turn(1)
        helper = run.subagent()
        helper.turn(2)
        helper.subagent().turn(4)
        exporter.poll()
        if admitted == "after its work":
            exporter.stop()
            admit(run)
        assert cash_by_job(exporter.poll()) == {"a": 7}

        run.spend(8)
        helper.end()
        run.end("cron_complete")
        cron.mark()
        scrape = exporter.poll()
        assert (cash_by_job(scrape), scrape.cash) == ({"a": 15}, 15)
        assert scrape.sum("lens_cron_tokens_total", cron_job="a") == 4 * 1_100
        assert gauge(scrape, "last_run_duration_seconds") == pytest.approx(15, abs=0.5)
        assert [(each["session"], each["cost_usd"]) for each in pages.json("/cron/default/a")["runs"]] == [(FIRST, 15)]
        assert len(pages.ids(q="job:=a")) == 3
        assert 'href="/cron/default/a"' in pages.text(f"/sessions/default/{FIRST}")

    @pytest.mark.parametrize(
        ("source", "request_id", "principal"),
        [
            ("cron", "cron:a:1", "someone"),
            ("cron", "retry-17", "cron-owner"),
            ("cron", "cron:two words:1", "cron-owner"),
            ("cron", None, "cron-owner"),
            ("cron", 7, "cron-owner"),
            ("telegram", "cron:a:1", "cron-owner"),
        ],
    )
    def test_other_admissions_name_no_job(self, hermes, exporter, source, request_id, principal):
        session = hermes.session(FIRST, source)
        admit(session, request_id, principal)
        session.turn(1)
        scrape = exporter.poll()
        assert (cash_by_job(scrape), scrape.cash) == ({}, 1)

    def test_a_changed_table_costs_only_the_job(self, hermes, exporter):
        session = hermes.session(FIRST, "cron")
        admit(session)
        session.turn(1)
        assert cash_by_job(exporter.poll()) == {"a": 1}
        hermes.sql("ALTER TABLE session_admissions RENAME request_id TO request")
        session.spend(2)
        hermes.session(OTHER, "cron").turn(4)
        scrape = exporter.poll()
        assert (cash_by_job(scrape), scrape.cash) == ({"a": 3}, 7)


class TestShortForm:
    @pytest.fixture(autouse=True)
    def sessions(self, hermes, exporter):
        for session_id in (FIRST, TWIN):
            hermes.session(session_id).turn()
        busy = hermes.session(OTHER)
        busy.prompt()
        busy.spend(50)
        busy.tool(result=FAILED)
        busy.subagent(session_id=f"local-{'1' * 64}").prompt()
        hermes.profile("ops").session(f"local-{'2' * 64}").turn()
        exporter.poll()

    def test_pages_show_a_whole_id_only_among_the_sessions_own_facts(self, pages):
        shown = {
            path: unescape(re.sub("<[^>]*>", " ", page))
            for path, page in pages.crawl(alike=5).items()
            if page.startswith("<!")
        }
        assert SHORT in shown["/sessions"].split() and SHORT in shown["/activity"].split()
        for path, text in shown.items():
            own = re.findall("^/sessions/.*/(local-[0-9a-f]{64})", path)
            assert re.findall("local-[0-9a-f]{13,}", text) == own, path

    def test_data_keeps_the_whole_id(self, exporter, pages):
        assert OTHER in pages.ids() and OTHER in pages.text("/sessions", format="csv")
        assert OTHER in exporter.scrape().by("session", "lens_session_info")
        assert OTHER in pages.text(f"/sessions/default/{SHORT}", format="prompt")

    def test_an_id_from_a_table_can_be_pasted_into_a_command(self, command):
        table = command("sessions")
        assert SHORT in table.split() and OTHER not in table
        assert json.loads(command("session", SHORT, "--format", "json"))["session"]["id"] == OTHER
        assert "Give more of the id" in command("session", "local-abcdef012345", status=1)

    @pytest.mark.parametrize("start", [SHORT, "local-f", OTHER[:-1], OTHER])
    def test_routes_and_filters_take_a_start_that_is_unique(self, pages, start):
        assert pages.json(f"/sessions/default/{start}")["session"]["id"] == OTHER
        assert [pages.ids(q=f"{key}{start}") for key in ("", "id:", "id:=")] == [[OTHER]] * 3

    def test_a_start_that_is_not_unique_lists_the_choices(self, pages):
        message = pages.text("/sessions/default/local-abcdef012345", 400, format="json")
        assert FIRST in message and TWIN in message and OTHER not in message
        assert {*pages.ids(q="local-abcdef012345")} == {FIRST, TWIN}

    def test_only_the_named_profile_counts(self, pages):
        assert pages.json("/sessions/ops/local-")["session"]["id"] == f"local-{'2' * 64}"
        assert "It is in: default" in pages.text(f"/sessions/ops/{SHORT}", 404)
        assert "no session" in pages.text("/sessions/default/local-999", 404)
