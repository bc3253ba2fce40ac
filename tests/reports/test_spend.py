"""The report of what a period cost, calendar months, and the filters by owner."""

import csv
import io
import json
import re
from datetime import UTC, datetime
from html import unescape
from itertools import combinations

import pytest
from pytest import approx

from lens_exporter.reports.spend import SPLITS
from tests.reports.pages import column
from tests.support import DAY, HOUR
from tests.test_teams import write_jobs

NOVEMBER_30 = datetime(2026, 11, 30, 22, tzinfo=UTC).timestamp()
TEAMS = {"payments": {"users": ["telegram:502"], "cron_jobs": ["Nightly report"]}, "help": {"chats": ["telegram:-100"]}}


@pytest.fixture
def two_months(hermes, exporter, clock):
    """November cost $3, and December $252. One session spans both, and one has been pruned."""
    clock.now = NOVEMBER_30
    exporter.configure(teams=TEAMS, subscriptions=[{"model": "plan"}], pages={"content": True})
    write_jobs(hermes, a1="Nightly report")
    spanning, pruned = hermes.chat("502", "First"), hermes.chat("504")
    spanning.turn(1)
    pruned.turn(2)
    exporter.poll()
    clock.advance(3 * HOUR)
    spanning.turn(4)
    pruned.turn(8)
    spanning.subagent(model="small").turn(16)
    exporter.poll()
    pruned.delete()
    clock.advance(2 * DAY)
    hermes.chat("503", "Second", group="-100").turn(32)
    hermes.chat("502", "First", group="-100", shared=True).turn(64)
    hermes.session("cron_a1_20261203_000000", "cron").turn(128)
    coder = hermes.profile("coder")
    coder.session(cwd="/src/api", model="plan").turn(7)
    coder.session(model="local").turn(0, status="unknown")
    exporter.poll()
    exporter.poll(after=2 * DAY)


def costs(pages, by, month="2026-12"):
    return column(pages.json("/spend", by=by, month=month)["spend"], "cost_usd", by)


def test_each_split_of_a_month(two_months, pages):
    users = costs(pages, "user")
    (code,) = (name for name in users if name.startswith("telegram-"))  # Hermes no longer has the name
    assert users == {"none": 128, "shared": 64, "Second (telegram:503)": 32, "First (telegram:502)": 20, code: 8}
    assert costs(pages, "user", "last") == {code: 2, "First (telegram:502)": 1}
    assert costs(pages, "chat") == {"none": 128, "Group -100 (telegram:-100)": 96, "First (telegram:502)": 20, code: 8}
    assert costs(pages, "team", "this") == {"payments": 148, "help": 96, "other": 8}
    assert costs(pages, "job") == {"Nightly report": 128, "none": 124}
    assert costs(pages, "profile") == {"default": 252, "coder": None}
    assert [*costs(pages, "day").items()] == [("2026-12-01", 28), ("2026-12-03", 224)]


@pytest.mark.parametrize("period", [{"month": "this"}, {"from": "2026-11-30T23:07"}])
def test_every_split_adds_up_to_the_digest(two_months, pages, period):
    assert pages.json("/digest", **period)["totals"]["cost_usd"] == 252
    for by in [*SPLITS, *map(",".join, combinations(SPLITS, 2))]:
        rows = [*csv.DictReader(io.StringIO(pages.text("/spend", by=by, format="csv", **period)))]
        sums = [sum(float(row[key] or 0) for row in rows) for key in ("cost_usd", "list_price_usd", "unpriced_tokens")]
        assert sums == approx([252, 7, 1_100]), by


@pytest.mark.parametrize("by", [*SPLITS, "team,day"])
def test_each_row_leads_to_its_sessions(two_months, pages, by):
    table = pages.text("/spend", by=by, month="this").partition('id="spend"')[2]
    paths = dict.fromkeys(map(unescape, re.findall(r'href="(/sessions\?[^"]+)"', table)))
    found = [row["session"] for path in paths for row in json.loads(pages.text(f"{path}&format=json"))["sessions"]]
    assert len(found) == len(set(found)) == (1 if by == "job" else 8)


def test_without_content_people_are_codes(two_months, exporter, pages):
    with_content = pages.json("/spend", by="user", month="this")["spend"]
    exporter.configure(pages={"content": False})
    exporter.poll()
    assert [*costs(pages, "user")] == [row["user_code"] or "none" for row in with_content]
    for path in ("/spend?by=user,chat", "/spend?by=user,chat&format=json"):
        assert not re.search("First|Second|Group|:50[23]|-100\\b", pages.text(path))
    assert "needs content" in pages.text("/sessions", 400, q="user:First")


def test_sessions_are_filtered_by_owner(two_months, pages):
    def cash(q):
        return sorted(row["cost_usd"] or 0 for row in pages.json("/sessions", q=q)["sessions"])

    code = column(pages.json("/spend", by="user")["spend"], "user_code", "user")["First (telegram:502)"]
    assert cash("user:telegram:502") == cash("user:502") == cash("user:firs") == cash(f"user:{code}") == [5, 16]
    assert cash("user:shared") == [64]
    assert cash("chat:telegram:-100") == cash("chat:-100") == cash("team:help") == [32, 64]
    assert cash("team:payments user:none") == [128]
    assert "there is no user" in pages.text("/sessions", 400, q="user:telegram:50").lower()
    assert "payments, help, other" in pages.text("/sessions", 400, q="team:sales")


def test_a_shared_session_says_so(two_months, pages):
    (shared,) = pages.ids(q="user:shared")
    report = pages.json(f"/sessions/default/{shared}")
    assert (report["session"]["team"], report["session"]["user_code"]) == ("help", "shared")
    assert "Several people share this session, so it is charged to none of them." in report["notes"]


def test_a_name_stays_text(hermes, exporter, pages, command):
    exporter.configure(pages={"content": True})
    hermes.chat("502", '=SUM(A1)\n<script>\x1b[31m[bold]x"').turn(1)
    exporter.poll()
    assert "<script>" not in pages.text("/spend", by="user")
    (row,) = csv.DictReader(io.StringIO(command("spend", "--by", "user", "--format", "csv")))
    assert row["user"].startswith("'=SUM(A1) <script>")
    table = command("spend", "--by", "user")
    assert "\x1b" not in table
    assert "[bold]" in table


def test_a_download_has_every_row(hermes, exporter, pages, command):
    for person in range(60):
        hermes.chat(str(person + 1)).spend(1)
    exporter.poll()
    assert "1 to 50 of 60" in pages.text("/spend", by="user")
    assert len(pages.text("/spend", by="user", format="csv").splitlines()) == 61
    assert len(command("spend", "--by", "user", "--by", "model", "--format", "csv").splitlines()) == 61


def test_a_month_is_that_of_the_zone(hermes, exporter, pages, clock):
    clock.now = datetime(2026, 12, 31, 18, 10, tzinfo=UTC).timestamp()  # five minutes before the new year in Nepal
    exporter.configure(timezone="Asia/Kathmandu")
    session = hermes.session()
    session.turn(1)
    exporter.poll()
    clock.advance(600)
    session.turn(2)
    for after in (5, 3 * DAY):
        exporter.poll(after)
        assert [costs(pages, "profile", month) for month in ("last", "2026-12", "THIS", "2027-1")] == [
            {"default": usd} for usd in (1, 1, 2, 2)
        ]


@pytest.mark.parametrize("report", ["digest", "spend", "sessions", "failures", "models"])
def test_every_report_takes_a_month(two_months, command, report):
    selection = json.loads(command(report, "--month", "2026-11", "--format", "json"))["selection"]
    assert (selection["from"][:16], selection["to"][:16]) == ("2026-11-01T00:00", "2026-12-01T00:00")


def test_the_digest_sets_a_month_against_the_whole_month_before(hermes, exporter, pages, clock):
    for month, day, usd in ((9, 30, 4), (10, 1, 1), (11, 30, 2)):
        clock.now = datetime(2026, month, day, 12, tzinfo=UTC).timestamp()
        hermes.session().turn(usd)
    exporter.poll(after=5 * DAY)
    cash, *_ = pages.json("/digest", month="last")["changes"]
    assert (cash["value"], cash["previous_value"]) == (2, 1)


def test_conversations_of_a_month_had_begun_by_its_end(two_months, pages):
    assert [row["cost_usd"] for row in pages.json("/conversations", month="last")["conversations"]] == [21, 10]


@pytest.mark.parametrize(
    ("parameters", "problem"),
    [
        ({"month": "2026-13"}, "not a month"),
        ({"month": "2999-01"}, "in the future"),
        ({"month": "last", "days": "7"}, "either month"),
        ({"by": "person"}, "Known: user, chat"),
        ({"by": "user,chat,team"}, "one or two"),
    ],
)
def test_a_bad_request_is_explained(hermes, exporter, pages, parameters, problem):
    exporter.poll()
    assert problem in pages.text("/spend", 400, **parameters)
