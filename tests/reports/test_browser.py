"""The demo in Chromium, from a real Prometheus's alert onward."""

import json

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import program
from tests.support.alerting import start_ruling_prometheus
from tests.support.process import ANY_PORT, EXPORTER, PATIENCE, Processes

STAY_LOCAL = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def page():
    expect.set_options(timeout=PATIENCE * 1_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium"), args=STAY_LOCAL).new_page()
        complaints = []  # such as that the security policy blocked something
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        yield page
    assert [each for each in complaints if "status of 400" not in each and "ERR_FAILED" not in each] == []


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Processes(tmp_path_factory) as processes:
        yield processes


@pytest.fixture(scope="module")
def demo(running):
    config = running.new_folder() / "config.yaml"
    # The staged runaway is past this from the start.
    config.write_text("{pages: {content: true}, thresholds: {session_hourly_cost_usd: 0.4}}")
    return running.start(*EXPORTER, "demo", *ANY_PORT, "--config.file", config, "--poll.interval", "1s").ready()


def visit(page, demo, path):
    assert page.goto(f"http://127.0.0.1:{demo.port}{path}").status == 200


def test_from_an_alert_to_its_cause_to_the_fault_and_the_list(page, demo, running):
    prometheus = start_ruling_prometheus(running, [demo])

    def runaway():
        alerts = json.loads(prometheus.get("/api/v1/alerts").body)["data"]["alerts"]
        return [
            each
            for each in alerts
            if {"alertname": "LensRunawayCost", "profile": "coder"}.items() <= each["labels"].items()
        ]

    alert = prometheus.until(runaway)[0]
    prometheus.close()
    page.goto(alert["annotations"]["page_url"])
    expect(page.locator("h1")).to_have_text("Get the build to pass")
    expect(page.locator("#session")).to_contain_text(alert["labels"]["session"])
    expect(page.locator(".summary")).to_contain_text("It keeps trying what fails")
    expect(page.locator("#findings")).to_contain_text("compression.proactive_prune_min_result_chars")
    expect(page.locator("#trace")).to_contain_text("npm run build")

    page.locator("#failures a").click()
    expect(page.locator("h1")).to_have_text("Fault: terminal (resources)")
    expect(page.locator("#cases")).to_contain_text("JavaScript heap out of memory")

    page.get_by_role("link", name="Sessions", exact=True).click()
    page.get_by_label("Filter").fill("modle:sonnet")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("no filter 'modle'")
    page.get_by_label("Filter").fill("model:sonnet project:storefront failed:yes outcome:running cost:>0.4 webpack")
    page.keyboard.press("Enter")
    expect(page.locator("#sessions a.session small")).to_have_text([alert["labels"]["session"]])


def test_activity_changes_by_itself_and_keeps_its_place(page, demo):
    page.set_viewport_size({"width": 390, "height": 700})
    visit(page, demo, "/activity")
    before = page.locator(".sections").inner_text()
    page.evaluate("window.isSamePage = true; scrollTo(0, 300)")
    expect(page.locator(".sections")).not_to_have_text(before, use_inner_text=True)
    assert page.evaluate("window.isSamePage && scrollY > 150")
    page.route("**/activity", lambda route: route.abort(), times=1)
    expect(page.locator("#stale")).to_be_visible()


def test_activity_stays_live_around_selected_text_and_keeps_the_focus(page, demo):
    visit(page, demo, "/activity")
    expect(page.locator(".turn .notice").first).to_be_visible()  # a runaway or a wait is named on its card
    link = page.locator(".turn h3 a").first
    address = link.get_attribute("href")
    link.focus()
    page.evaluate("getSelection().selectAllChildren(document.querySelector('#as-of'))")
    selected, before = page.evaluate("String(getSelection())"), page.locator(".sections").inner_text()
    expect(page.locator(".sections")).not_to_have_text(before, use_inner_text=True)
    expect(page.locator("#held")).to_be_visible()
    assert page.evaluate("String(getSelection())") == selected
    assert page.evaluate("document.activeElement.getAttribute('href')") == address
    page.evaluate("getSelection().removeAllRanges()")
    expect(page.locator("#held")).to_be_hidden()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_each_page_fits_its_screen(page, demo, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    paths = ["/activity", "/sessions", "/faults", "/models", "/tools", "/conversations", "/digest", "/runbook"]
    for listing, section in [
        ("/", "fleet"),
        ("/", "cron_jobs"),
        ("/", "quotas"),
        ("/faults", "faults"),
        ("/models", "rules"),
        ("/sessions", "sessions"),
    ]:
        visit(page, demo, listing)
        paths.append(page.locator(f"#{section} td a").first.get_attribute("href"))
    for path in ["/", *paths]:
        visit(page, demo, path)
        assert page.evaluate("document.documentElement.scrollWidth") == width, path
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == (scheme == "dark")
