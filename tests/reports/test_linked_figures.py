"""In Chromium, on a demo whose clock stands still: a figure leads to its rows, and a download adds up to its page."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from lens_exporter.reports.wording import usd
from tests.reports.test_browser import page  # noqa: F401
from tests.reports.test_demo import demo  # noqa: F401

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 664}
FIGURES = "links => links.map(link => [link.href, link.innerText])"


@pytest.fixture(scope="module")
def address(demo):  # noqa: F811
    with demo[0].served() as address:
        yield address


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def screen(page, request):  # noqa: F811
    page.set_viewport_size(request.param)
    return page


def visit(screen, url):
    reply = screen.goto(url)
    assert reply is None or reply.status == 200, url  # there is none if only the anchor changed
    assert screen.evaluate("document.documentElement.scrollWidth <= innerWidth"), url


def number(text):
    return int(text.replace(",", ""))


def rows_listed(screen, section):
    """By the pager, if there is one, once the last page has shown that its total is true."""
    listing = screen.locator(f"section#{section}")
    if not listing.locator(".pager").count():
        return listing.locator("tbody").count()
    if (last := listing.get_by_role("link", name="Last", exact=True)).count():
        visit(screen, last.last.evaluate("link => link.href"))
    first, _, total = map(number, re.findall(r"[\d,]+", listing.locator(".pager span").last.inner_text()))
    assert listing.locator("tbody").count() == total - first + 1
    return total


def downloaded(screen, name):
    with screen.expect_download() as started:
        screen.locator(".downloads").get_by_role("link", name=name).click()
    return started.value.path().read_text(encoding="utf-8-sig")


def downloaded_rows(screen):
    return [*csv.DictReader(downloaded(screen, "CSV").splitlines(keepends=True), strict=True)]


def added(rows, key):
    return sum(float(row[key] or 0) for row in rows)


def test_every_linked_figure_leads_to_exactly_its_rows(screen, address):
    """The phone goes through narrower selections than the desktop, which its links must keep."""
    starts = ["/", "/digest", "/faults", "/models", "/rules/no-loops", "/spend"]
    if screen.viewport_size == PHONE:
        starts = [
            "/digest?month=last&profile=coder",
            "/faults?days=3&source=cli",
            "/models?month=this&type=coding&profile=coder",
            "/rules/test-after-patching?days=7&profile=coder",
            "/spend?from=today&source=telegram",
        ]
    counts, amounts = set(), set()
    for path in starts:
        visit(screen, address + path)
        found = [{*map(tuple, screen.locator(f"a.{kind}").evaluate_all(FIGURES))} for kind in ("count", "cash")]
        assert any(found), path
        counts, amounts = counts | found[0], amounts | found[1]
    for url, text in counts:
        visit(screen, url)
        section = url.partition("#")[2] or re.findall(r"\w+", url.removeprefix(address))[0]
        assert rows_listed(screen, section) == number(text), url
    for url, text in amounts:
        visit(screen, url)
        assert f"used {text} in cash" in screen.locator(".summary").inner_text(), url


@pytest.mark.parametrize(
    ("start", "link", "section", "key", "words"),
    [
        ("/sessions?days=30", None, "sessions", "period_cost_usd", "used {} in cash"),
        ("/sessions?days=1&profile=default&sort=cost", None, "sessions", "period_list_price_usd", None),
        ("/digest?days=0", None, "days", "cost_usd", "used {} in cash"),
        ("/spend?by=day&by=model", None, "spend", "list_price_usd", "{} at list price"),
        ("/faults", None, "faults", "failures", "{} tool calls failed"),
        ("/faults", "#faults td a", "sessions", "failures", "It happened {} times"),
        ("/models", None, "models", "cost_usd", None),
        ("/models", "#rules td a", "turns", None, None),
        ("/tasks?days=7", None, "tasks", None, None),
        ("/tools", None, "tools", None, None),
        ("/conversations", None, "conversations", "cost_usd", None),
        ("/conversations", "#conversations td a", "trace", None, None),
        ("/", "#cron_jobs td a", "runs", "cost_usd", None),
        ("/", "#quotas td a", "sessions", "tokens", None),
    ],
)
def test_each_download_adds_up_to_its_page(screen, address, start, link, section, key, words):
    visit(screen, address + start)
    if link:
        visit(screen, screen.locator(link).first.evaluate("link => link.href"))
    rows, report = downloaded_rows(screen), json.loads(downloaded(screen, "JSON"))
    assert rows and [[*row] for row in rows] == [[*row] for row in report[section]]
    if key:
        assert added(rows, key) == pytest.approx(added(report[section], key))
    if words:
        whole = added(rows, key)
        figure = usd(whole) if key.endswith("usd") else f"{whole:,.0f}"
        assert words.format(figure) in screen.locator(".summary").inner_text()
    if "local_use" in report:
        assert added(rows, key) == report["local_use"][key]
    if section != "days":  # which is a chart
        assert rows_listed(screen, section) == len(rows)


@pytest.mark.parametrize(
    ("start", "link", "cases", "words"),
    [
        ("/faults", "#faults td a", "#cases td a", "failed"),
        ("/models", "#rules td a", "#turns td a", "turn"),
        ("/models", "#models a.count", "#tasks td a", "api error"),
    ],
)
def test_a_case_opens_its_trace_at_the_event(screen, address, start, link, cases, words):
    visit(screen, address + start)
    for selector in (link, cases):
        visit(screen, screen.locator(selector).first.evaluate("link => link.href"))
    expect(screen.locator("#marked")).to_be_in_viewport()
    expect(screen.locator("#marked")).to_contain_text(words)


def test_today_and_this_month_are_on_the_first_screen(screen, address, demo):  # noqa: F811
    visit(screen, address)
    for title, window in {"Cash today": "today", "Cash this month": "month"}.items():
        tile = screen.locator("#so_far div", has_text=title).locator("dd")
        box = tile.bounding_box()
        assert tile.inner_text() == usd(demo[1].cash_in(window))
        assert box["y"] + box["height"] < screen.viewport_size["height"]


def test_a_comparison_survives_a_sixth_tick_and_another_period(screen, address):
    visit(screen, f"{address}/models")
    screen.locator("#comparison input[type=checkbox]:not(:checked)").first.check()
    screen.get_by_role("button", name="Compare").click()
    screen.wait_for_url("**compare=**")
    assert "At most 5 can be compared" in screen.locator("#comparison").inner_text()
    screen.get_by_role("link", name="Today", exact=True).click()
    screen.wait_for_url("**from=today**")
    assert screen.locator("#comparison :checked").count() == 6
