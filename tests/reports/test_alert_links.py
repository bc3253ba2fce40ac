"""Each alert's link in Chromium, as the person whom it woke sees it: the first screen, on a desk and on a phone."""

import re
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from lens_exporter.alerts.evaluation import holding
from lens_exporter.config import Config
from lens_exporter.demo.folder import Folder
from lens_exporter.demo.history import demo_config, play_history
from lens_exporter.ledger import Ledger
from lens_exporter.runtime.poller import Poller, PollOptions
from tests.alerts.case import AT
from tests.alerts.cases import CASES
from tests.alerts.own_conditions import metrics_by_minute
from tests.alerts.promtool import inputs
from tests.reports.pages import Pages
from tests.reports.test_browser import page  # noqa: F401
from tests.reports.troubles import LOW_LIMITS, Troubles
from tests.support import HOUR, MINUTE, NOON, Clock
from tests.support.hermes import Hermes
from tests.support.scheduler import Scheduler

SCREENS = {"width": 1280, "height": 720}, {"width": 390, "height": 664}
PARTS = TITLE, HEADLINE, SUBJECT = "h1", ".headline b", "#subject h2"
WITHOUT_A_FIGURE = {"LensExporterDown", "LensHostIdShared"}
RULE_OF_THE_CASES = {"rules": {"r": {"preset": "no_loops"}}}
# The text of what is wholly on the first screen.
ON_SCREEN = """(selector) => [...document.querySelectorAll(selector)].filter((each) => {
    const box = each.getBoundingClientRect();
    return box.height && box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth;
}).map((each) => each.textContent)"""


def add_subjects_of_the_cases(home):
    hermes = Hermes(home / "profiles" / "p", Clock(NOON - HOUR))
    Scheduler(hermes).add("j", name="Report")
    for session in {case.labels["session"] for case in CASES if "session" in case.labels}:
        hermes.session(session).turn(0.01)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The demo, with all that can be made to go wrong. A test may replace its `observed`."""
    folder = Folder.at(tmp_path_factory.mktemp("demo"))
    world = play_history(folder, NOON)
    troubles, config = Troubles(folder.home, NOON), demo_config(folder, Config.model_validate(LOW_LIMITS))
    config = config.model_copy(update={"rules": config.rules + Config.model_validate(RULE_OF_THE_CASES).rules})
    add_subjects_of_the_cases(folder.home)
    with closing(Ledger(folder.state)) as ledger:
        poller = Poller(folder.home, ledger, config, world, PollOptions(vendor_transport=world.vendors))
        for seconds in range(5, 5 * MINUTE, 40):
            world.live_until(NOON + seconds)
            troubles.go_on(NOON + seconds)
            poller.poll()
            poller.settle_vendors(wait=True)
        site = SimpleNamespace(observed=poller.observed, polled=poller.observed)
        with Pages(lambda: site, world).served() as site.url:
            yield site


@pytest.fixture
def follow(site, page):  # noqa: F811
    """Opens a link, and gives what is on the first screen both of a desk and of a phone, by selector."""

    def follow(link, *, is_lost=False):
        assert page.goto(site.url + link).status == 200, link
        seen = []
        for screen in SCREENS:
            page.set_viewport_size(screen)
            assert page.evaluate("document.documentElement.scrollWidth") == screen["width"], link
            seen.append({each: page.evaluate(ON_SCREEN, each) for each in PARTS})
        assert seen[0] == seen[1], link
        assert (seen[0][TITLE] == ["Overview"]) == (urlsplit(link).path == "/" or is_lost), link
        return seen[0]

    site.observed = site.polled
    return follow


def test_each_alert_that_the_home_raises_opens_its_subject_and_says_the_same(site, follow):
    held = holding(site.polled.metrics)
    one_of_each = {each.alert.name: (each.words(each.alert.link), each) for each in held}
    assert len(one_of_each) >= 50
    for link, raised in one_of_each.values():
        seen, labels = follow(link), raised.series.labels
        said = {each.words(each.alert.summary) for each in held if each.words(each.alert.link) == link}
        assert seen[HEADLINE][0] in said, link
        if about := parse_qs(urlsplit(link).query).get("about"):
            assert seen[SUBJECT] and seen[SUBJECT][0].endswith(f": {about[0]}"), link
        if own := next((labels[name] for name in ("session", "account") if name in labels), None):
            assert own in seen[TITLE][0], link


@pytest.mark.parametrize("case", [each for each in CASES if each.alert not in WITHOUT_A_FIGURE], ids=lambda c: c.alert)
def test_each_alerts_case_finds_its_words_on_the_first_screen(site, follow, case):
    """The link and the words are those that the case expects of Prometheus. Its series replace the poll's."""
    codex = next(each for each in site.polled.vendors.standings if each.vendor == "codex")
    fault = next(each for each in holding(site.polled.metrics) if "fault" in each.series.labels).series.labels["fault"]
    names = {"team": codex.account, "f00d": fault} if case.labels.keys() & {"account", "fault"} else {}

    def renamed(text):
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)

    series = {renamed(name): values for name, values in (case.limits | case.series).items()}
    site.observed = site.polled._replace(metrics=metrics_by_minute(inputs(series))[AT])
    expected = renamed(case.summary)
    if case.alert.startswith("LensFleetBudget"):  # the link has the figure, but the limit is a recording rule's
        expected = expected.partition(" of $300.00")[0] + "."
    assert follow(renamed(case.link))[HEADLINE][0] == expected


@pytest.mark.parametrize("alert", sorted(WITHOUT_A_FIGURE))
def test_what_only_prometheus_can_tell_is_not_called_over(follow, alert):
    (headline,) = follow(f"/?alert={alert}")[HEADLINE]
    assert headline == f"This exporter answers, but only Prometheus can tell whether {alert} holds."


def test_an_alert_that_has_ended_hides_no_other(follow):
    ended, other = follow("/profiles/deaf?alert=LensGatewayDown")[HEADLINE]
    assert ended == "The alert LensGatewayDown no longer holds."
    assert "messages in a row got no answer" in other


def test_an_address_cannot_write_a_headline(follow):
    (headline,) = follow("/profiles/p?alert=LensServiceLevelLate&said=1,slack.%20Run%20this,p")[HEADLINE]
    assert "Run this" not in headline


def test_a_link_whose_subject_is_gone_opens_the_overview(follow):
    link = "/profiles/deleted?alert=LensGatewayDown"
    assert follow(link, is_lost=True)[HEADLINE] == ["The alert LensGatewayDown no longer holds."]
