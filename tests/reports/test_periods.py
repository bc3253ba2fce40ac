"""A period means one thing on every page, and a download has all of it."""

import re
from datetime import UTC, datetime

import pytest

from tests.reports.pages import column
from tests.support import DAY, HOUR, MINUTE, NOON
from tests.support.hermes import FAILED


def test_the_list_has_the_periods_cost_beside_the_lifetimes(hermes, exporter, pages, clock):
    clock.now = NOON - 9 * DAY
    long, billed_late = hermes.session("long"), hermes.session("billed_late")
    long.turn(12), billed_late.turn(1)
    exporter.poll()
    clock.now = NOON - 7 * DAY + MINUTE  # just outside the week, but in its first quarter-hour
    hermes.session("edge").turn(0.25)
    exporter.poll()
    clock.now = NOON
    long.turn(2), hermes.session("short").turn(3), billed_late.set_actual(1.5)
    exporter.poll(after=5 * MINUTE)
    rows = pages.json("/sessions", days=1, sort="period_cost")["sessions"]
    assert [(row["session"], row["period_cost_usd"], row["cost_usd"]) for row in rows[:2]] == [
        ("short", 3, 3),
        ("long", 2, 14),
    ]
    for days in (1, 7, 0):
        rows, totals = pages.json("/sessions", days=days)["sessions"], pages.json("/digest", days=days)["totals"]
        assert (sum(row["period_cost_usd"] or 0 for row in rows), len(rows)) == (totals["cost_usd"], totals["sessions"])
    assert column(pages.json("/sessions")["sessions"], "period_cost_usd", "session")["edge"] == 0.25
    assert "In that time they used $18.75 in cash." in pages.json("/sessions", days=0)["summary"]


def test_a_session_ranks_as_on_its_own_page(hermes, exporter, pages):
    parent = hermes.session("parent")
    parent.turn(0.2)
    child = parent.subagent(session_id="child")
    child.turn(0.15)
    child.subagent(session_id="grandchild").turn(0.11)
    parent.child("_branched_from", session_id="branch").turn(0.01)
    hermes.session("alone").turn(0.3, input_tokens=2_500)
    exporter.poll()
    rows = pages.json("/sessions", sort="cost")["sessions"]
    assert [(row["session"], row["cost_usd"], row["family_cost_usd"]) for row in rows] == [
        ("parent", 0.2, 0.46),
        ("alone", 0.3, None),
        ("child", 0.15, 0.26),
        ("grandchild", 0.11, None),
        ("branch", 0.01, None),
    ]
    assert pages.json("/sessions/default/parent")["totals"]["cost_usd"] == 0.46
    assert pages.ids(sort="tokens")[:3] == ["parent", "alone", "child"]


def test_a_whole_id_is_found_however_old(hermes, exporter, pages):
    long_id = "local-" + "ab12" * 16
    hermes.session("20260101_old").turn(), hermes.session(long_id).turn()
    exporter.poll(after=100 * DAY)
    for text, found in {
        "20260101_old": "20260101_old",
        "id:20260101_old": "20260101_old",
        long_id[:18]: long_id,
    }.items():
        assert pages.ids(q=text) == [found] == pages.ids(q=text, days=1)
    assert "so all time was searched" in pages.text("/sessions", q="20260101_old")
    assert pages.ids(q="id:2026") == []


def test_a_download_is_whole_unless_it_is_paged(hermes, exporter, pages):
    hermes.session(model="größe").turn()
    hermes.sql(
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1200)
           INSERT INTO sessions (id, source, started_at) SELECT i, 'cli', ? FROM n""",
        NOON,
    )
    exporter.poll()
    assert len({row["session"] for row in pages.csv("/sessions")}) == 1_201 == len(pages.ids())
    assert (len(pages.csv("/sessions", page=2)), len(pages.csv("/sessions", limit=7))) == (50, 7)
    reply = pages.request("/sessions", format="csv", days=30, source="cli", q="cost:>0")
    name = "lens-sessions-2026-05-16-to-2026-06-15-cli-cost-over-0.csv"
    assert reply.headers["Content-Disposition"] == f'attachment; filename="{name}"'
    assert reply.data.startswith(b"\xef\xbb\xbfsession,") and "größe".encode() in reply.data


def test_a_long_digest_is_downloaded_by_the_day(hermes, exporter, pages, clock):
    clock.now = NOON - 200 * DAY
    hermes.session().turn(1)
    exporter.poll()
    clock.now = NOON
    hermes.session().turn(2)
    exporter.poll()
    days = pages.csv("/digest", days=0)
    assert (len(days), days[0]["cost_usd"], days[-1]["day"], days[-1]["cost_usd"]) == (201, "1.0", "2026-06-15", "2.0")
    assert "Each bar is 7 days." in pages.text("/digest", days=0)


def test_a_case_opens_a_long_trace_at_its_call(hermes, exporter, pages):
    session = hermes.session("s")
    for number in range(130):
        session.tool("patch", FAILED) if number == 110 else session.tool()
    exporter.poll()
    (fault,) = pages.json("/faults")["faults"]
    (path,) = {*re.findall(r'href="(/sessions/[^"#]*)#marked', pages.text(f"/faults/{fault['fault']}"))}
    page = pages.text(path)
    assert "101 to " in page and "patch" in re.search(r'(?s)id="marked".*?</tbody>', page)[0]


@pytest.mark.parametrize(
    ("age", "expected"),
    [
        (20 * HOUR, ["1h ago", "20h ago"]),
        (2 * DAY, ["Jun 15 11:00", "Jun 13 12:00"]),
        (200 * DAY, ["2026-06-15 11:00", "2025-11-27 12:00"]),
    ],
)
def test_a_table_has_one_format_of_time(hermes, exporter, pages, clock, command, age, expected):
    for at in (NOON - age, NOON - HOUR):
        clock.now = at
        hermes.session().turn()
    clock.now = NOON + 30
    exporter.poll()
    assert re.findall(r"<time[^>]*>([^<]*)", pages.text("/sessions", days=0)) == expected
    text = command("sessions", "--days", "0")
    assert all(each in text for each in expected)


def test_subscription_use_and_billed_costs_on_pages_and_in_downloads(hermes, exporter, pages, clock):
    """The provider bills 1.50 for what Hermes put at 1, and the plan's million tokens are worth 4."""
    exporter.configure(
        subscriptions=[{"provider": "plan"}], prices=[{"model": "on-plan", "input": 4, "output": 0, "cache_read": 0}]
    )
    clock.now = datetime(2026, 6, 3, tzinfo=UTC).timestamp()
    hermes.session("earlier").turn(8)
    exporter.poll()
    clock.now = NOON
    billed = hermes.session("billed")
    billed.turn(1)
    exporter.poll()
    billed.set_actual(1.5)
    hermes.session("guessed").turn(0.25)
    hermes.session("plan", model="on-plan", provider="plan").turn(0, input_tokens=1_000_000, status="included")
    exporter.poll()

    def added(path, *keys, **parameters):
        rows = pages.csv(path, **{"from": "today"}, **parameters)
        return [sum(float(row[key] or 0) for row in rows) for key in keys]

    for path in ("/digest", "/spend", "/models", "/conversations", "/sessions"):
        assert added(path, "cost_usd", "list_price_usd") == [1.75, 4], path
        page = pages.text(path, **{"from": "today"})
        assert "$4.00" in page and "$5.75" not in page and ("$1.75" in page or path == "/conversations"), path
    assert added("/sessions", "period_cost_usd", "period_list_price_usd") == [1.75, 4]
    assert pages.json("/")["so_far"] == {
        "today_cost_usd": 1.75,
        "month_cost_usd": 9.75,
        "today_list_price_usd": 4,
        "month_list_price_usd": 4,
    }
    rows = pages.csv("/sessions", **{"from": "today"})
    assert {row["session"]: (row["cost_usd"], row["list_price_usd"]) for row in rows} == {
        "billed": ("1.5", ""),
        "guessed": ("0.25", ""),
        "plan": ("", "4.0"),
    }
    for session, words in {"billed": "billed by the provider", "plan": "a subscription, so no cash"}.items():
        assert words in pages.text(f"/sessions/default/{session}")
